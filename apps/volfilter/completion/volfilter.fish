# The command itself says what may come next. Where it says nothing, files are offered.
function __volfilter_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    $words[1] --complete $words[2..] "$typed" 2>/dev/null | string match -r '.+'
end
complete -c volfilter -n '__volfilter_complete >/dev/null' -f -a '(__volfilter_complete)'
