# accel answers with an action, then a line for each candidate: the word, a tab, its description.
function __accel_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l lines (command accel __complete fish $words[2..] "$current" 2>/dev/null)
    switch "$lines[1]"
        case files
            __fish_complete_path "$current"
        case 'command *'
            set -l first (math (string replace 'command ' '' $lines[1]) + 1)
            complete -C (string join ' ' -- (string escape -- $words[$first..]) "$current" | string collect --allow-empty)
        case words
            printf '%s\n' $lines[2..]
    end
end

complete -c accel -e
complete -c accel -f -a '(__accel_complete)'
