#compdef volfilter
# The command itself says what may come next. Where it says nothing, files are offered.
local -a found
found=(${(f)"$(${~words[1]} --complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
if (( $#found )); then compadd -a found; else _files; fi
