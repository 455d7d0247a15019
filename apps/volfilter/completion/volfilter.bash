# The command itself says what may come next. Where it says nothing, files are offered.
_volfilter() {
    local word words=() rest=${COMP_LINE:0:COMP_POINT} joins=
    # Bash cuts words at @, = and :, so pieces with no space between them are joined again.
    for word in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
        if [[ $joins && $rest != [[:space:]]* ]]; then words[-1]+=$word; else words+=("$word"); fi
        rest=${rest#*"$word"}
        joins=1
    done
    mapfile -t COMPREPLY < <("${1/#\~/$HOME}" --complete "${words[@]:1}" 2>/dev/null)
}
complete -o default -F _volfilter volfilter
