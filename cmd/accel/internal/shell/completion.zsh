#compdef accel
# accel answers with an action, then a line for each candidate: the word, a tab, its description.
_accel() {
	local -a lines whole unfinished
	local line word
	lines=("${(@f)$(command accel __complete zsh "${(@Q)words[2,CURRENT]}" 2>/dev/null)}")
	case $lines[1] in
	files)
		compset -P '--*='
		_files
		;;
	command\ *)
		shift ${lines[1]#command } words
		((CURRENT -= ${lines[1]#command }))
		_normal
		;;
	words)
		for line in "${(@)lines[2,-1]}"; do
			word=${${line%%$'\t'*}//:/\\:}
			[[ -n ${line#*$'\t'} ]] && line=$word:${line#*$'\t'} || line=$word
			[[ $word == *= ]] && unfinished+=("$line") || whole+=("$line")
		done
		_describe accel whole -- unfinished -S ''
		;;
	esac
}

if [[ ${funcstack[1]-} == _accel ]]; then # loaded from fpath
	_accel "$@"
elif [[ -o interactive ]]; then
	((${+functions[compdef]})) || { autoload -Uz compinit && compinit -i; }
	compdef _accel accel
fi
