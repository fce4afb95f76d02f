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
        command accel --hook=fish $argv | read -l -z _accel_code
        set -l _accel_status $pipestatus[1]
        test $_accel_status -eq 0; or return $_accel_status
        printf '%s\n' "$_accel_code" true | source
    else
        command accel $argv
    end
end
