# shellcheck shell=bash
# accel answers with an action, then a line for each candidate: the word, a tab, its description.
_accel_complete() {
	local -a lines
	local line
	mapfile -t lines < <(command accel __complete bash "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
	COMPREPLY=()
	case ${lines[0]-} in
	files)
		compopt -o default
		;;
	command\ *)
		_accel_complete_target "${lines[0]#command }"
		;;
	words)
		if ((${#lines[@]} == 2)); then
			COMPREPLY=("${lines[1]%%$'\t'*}")
			[[ ${COMPREPLY[0]} == *= ]] && compopt -o nospace
			return 0
		fi
		for line in "${lines[@]:1}"; do
			# Bash has no descriptions. They can be added only when it lists, and inserts nothing.
			if [[ ${COMP_TYPE-} == 63 && -n ${line#*$'\t'} ]]; then
				printf -v line '%-16s %s' "${line%%$'\t'*}" "(${line#*$'\t'})"
			fi
			COMPREPLY+=("${line%%$'\t'*}")
		done
		;;
	esac
}

# The words from position $1 on are the target's own command line.
_accel_complete_target() {
	local offset=$1 spec
	if declare -F _command_offset >/dev/null; then # from bash-completion
		_command_offset "$offset"
	elif ((COMP_CWORD == offset)); then
		compopt -o filenames
		mapfile -t COMPREPLY < <(compgen -c -- "${COMP_WORDS[offset]}")
	elif spec=$(complete -p -- "${COMP_WORDS[offset]##*/}" 2>/dev/null) && [[ $spec == *' -F '* ]]; then
		spec=${spec#* -F }
		COMP_WORDS=("${COMP_WORDS[@]:offset}")
		COMP_CWORD=$((COMP_CWORD - offset))
		COMP_LINE=${COMP_WORDS[*]}
		COMP_POINT=${#COMP_LINE}
		"${spec%% *}" "${COMP_WORDS[0]}" "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
	else
		compopt -o default
	fi
}

complete -F _accel_complete accel
