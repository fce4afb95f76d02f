# shellcheck shell=bash
# `accel use` must change this shell, so its output is evaluated, and only if it succeeds.
function accel {
	local _accel_word='' _accel_previous='' _accel_code
	for _accel_word in "$@"; do
		if [[ $_accel_word != -* && $_accel_previous != --profiles ]]; then
			break
		fi
		_accel_previous=$_accel_word
	done
	if [[ $_accel_word == use ]]; then
		_accel_code=$(command accel --hook=sh "$@") || return
		eval "$_accel_code"
	else
		command accel "$@"
	fi
}
