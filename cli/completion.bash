# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# shellcheck shell=bash
# Completion for mfhca(1). Commands and options are read from its --help.

_mfhca_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "${cur,,}")
}

_mfhca_value() {
	local last=${cur##*,}

	case $1 in
	--card)
		mapfile -t COMPREPLY < <(compgen -P "${cur%"$last"}" \
			-W "connectx arbel tavor" -- "${last,,}")
		;;
	--ports) _mfhca_offer "1 2" ;;
	--link) _mfhca_offer "infiniband ethernet" ;;
	--netdev) _available_interfaces ;;
	--capture | --log | --log-commands) _filedir ;;
	--server) _filedir -d ;;
	esac
}

_mfhca_first_operand() {
	case $1 in
	fault) _mfhca_offer "add list clear" ;;
	card) _mfhca_offer "remove add" ;;
	link) _mfhca_offer "down up" ;;
	selftest) _mfhca_offer "$(ls /sys/class/infiniband 2>/dev/null)" ;;
	serve) _filedir -d ;;
	bind) _mfhca_offer "$(grep -ls 0x15b3 /sys/bus/pci/devices/*/vendor | cut -d/ -f6)" ;;
	esac
}

# Hands over to the completion of the program that is the word at $1. Bash has
# split the words before it at each = and :, so their number is found anew.
_mfhca_program() {
	local before offset=0

	printf -v before %s "${words[@]:0:$1}"
	while [[ $before ]] && ((offset < COMP_CWORD)); do
		before=${before#"${COMP_WORDS[offset++]}"}
	done
	_command_offset "$offset"
}

_mfhca() {
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword split program help at
	_init_completion -s -n : || return

	program=${words[0]/#\~\//$HOME/}
	if ((cword == 1)); then
		_mfhca_offer "--help --version $("$program" --help 2>/dev/null |
			sed -n '/^Commands:/,/^$/s/^  \([a-z]*\).*/\1/p')"
		return
	fi
	help=$("$program" "${words[1]}" --help 2>/dev/null) || return

	# Finds the first operand. --help shows a value one space after its option.
	for ((at = 2; at < cword; at++)); do
		if [[ ${words[at]} == -- ]]; then
			((at++))
			break
		fi
		[[ ${words[at]} == -* ]] || break
		[[ $help != *"  ${words[at],,} "[A-Z]* ]] || ((at++))
	done

	if [[ ${words[1],,} == run ]] &&
		[[ $at -lt $cword || ($at -eq $cword && ${words[cword]} != -*) ]]; then
		_mfhca_program "$at"
	elif [[ $split == true || $help == *"  ${prev,,} "[A-Z]* ]]; then
		_mfhca_value "${prev,,}"
	elif [[ $cur == -* ]]; then
		_mfhca_offer "$(grep -o -e '^  --[a-z-]*' <<<"$help")"
	elif ((at == cword)); then
		_mfhca_first_operand "${words[1],,}"
		__ltrim_colon_completions "$cur"
	fi
}

complete -F _mfhca mfhca
