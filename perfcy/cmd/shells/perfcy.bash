# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Completion of perfcy for bash. The choices come from 'perfcy complete'.

_perfcy() {
	local rest=${COMP_LINE:0:COMP_POINT} words=() starts=() index piece kind number choice

	# bash splits words at = and : too. They are joined again, and end at the cursor.
	for ((index = 0; index <= COMP_CWORD; index++)); do
		if ((index == 0)) || [[ $rest == [[:space:]]* ]]; then
			words+=("")
			starts+=("$index")
		fi
		rest=${rest#"${rest%%[![:space:]]*}"}
		piece=${rest:0:${#COMP_WORDS[index]}}
		words[-1]+=$piece
		rest=${rest:${#piece}}
	done
	words[-1]=${words[-1]#[\"\']}

	COMPREPLY=()
	{
		read -r kind number || return
		# Only $2, the end of the word, is replaced.
		local start=${words[-1]:0:number} kept=$((${#words[-1]} - ${#2}))
		while IFS=$'\t' read -r choice _; do
			choice=$start$choice
			COMPREPLY+=("${choice:kept}")
		done
	} < <("${1/#\~\//$HOME/}" complete "${words[@]:1}" 2>/dev/null)

	if [[ $kind == files ]]; then
		compopt -o default
	elif [[ $kind == program ]]; then
		if declare -F _command_offset >/dev/null; then
			_command_offset "${starts[number + 1]}"
		else
			compopt -o default
			if ((number + 2 == ${#words[@]})) && [[ $2 != */* ]]; then
				mapfile -t COMPREPLY < <(compgen -c -- "$2")
			fi
		fi
	fi
}

complete -F _perfcy perfcy
