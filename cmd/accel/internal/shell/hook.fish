# `accel use` must change this shell, so its output is evaluated, and only if it succeeds.
function accel --description 'Run a program on the devices of a profile'
    set -l _accel_word ''
    set -l _accel_previous ''
    for _accel_word in $argv
        if not string match -q -- '-*' $_accel_word; and test "$_accel_previous" != --profiles
            break
        end
        set _accel_previous $_accel_word
    end
    if test "$_accel_word" = use
        set -l _accel_code (command accel --hook=fish $argv)
        or return
        printf '%s\n' $_accel_code true | source
    else
        command accel $argv
    end
end
