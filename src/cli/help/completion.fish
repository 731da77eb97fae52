# Completion of inferometer for fish. The program gives the candidates, so this script never goes stale.

function __inferometer_complete
    set -l typed (commandline -opc)
    set -l last (commandline -ct)
    set -l program (string replace -r '^~' $HOME -- $typed[1])
    set -l answer ($program completion --typed $typed[2..] "$last" 2>/dev/null)
    set -l flag (string match -r -- '^-[^=]*=' "$last")
    if test "$answer[1]" = files
        set answer files (__fish_complete_path (string replace -r -- '^-[^=]*=' '' "$last"))
    end
    string join \n -- "$flag"$answer[2..]
end

complete -c inferometer -f -a '(__inferometer_complete)'
