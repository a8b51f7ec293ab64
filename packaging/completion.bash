# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Bash completion for rdmakperf. It asks the program for its commands, options,
# choices and tests, so nothing here changes when one is added.

# _rdmakperf_words WORDS: complete the last item of a list such as a,b or a:b.
_rdmakperf_words()
{
	local item=${cur##*[,:]} head

	# Readline replaces only what follows a colon.
	head=${cur%"$item"}
	[[ $COMP_WORDBREAKS != *:* ]] || head=${head##*:}
	mapfile -t COMPREPLY < <(compgen -P "$head" -W "$1" -- "$item")
}

# _rdmakperf_value HELP OPTION: what the help calls its value; nothing for a flag.
_rdmakperf_value()
{
	awk -v option="$2" '/^  (    )?-/ {
		sub(/^ +/, ""); sub(/  .*/, ""); gsub(/,/, "")
		long = $1 ~ /^--/ ? 1 : 2
		if (option == $1 || option == $long) { print $(long + 1); exit }
	}' <<<"$1"
}

# _rdmakperf_complete_value HELP OPTION VALUE
_rdmakperf_complete_value()
{
	case $2:$3 in
	-d:* | --ib-dev:*)
		_rdmakperf_words "$(command ls /sys/class/infiniband 2>/dev/null)" ;;
	--backend:*)
		_rdmakperf_words "$(_rdmakperf_listed backends)" ;;
	*:FILE | *:DIR)
		_filedir ;;
	*:*:*)	;; # a form, such as payload:N|imm:N
	*\|*)	_rdmakperf_words "${3//|/ }" ;;
	esac
}

# _rdmakperf_listed KEY: the words under a key of "rdmakperf list".
_rdmakperf_listed()
{
	"$program" list --format json 2>/dev/null | tr -d ' \n' |
		grep -oE "\"($1)\":(\[[^]]*|\"[^\"]*)" | cut -d : -f 2 | tr -d '["' | tr , '\n' | sort -u
}

# _rdmakperf_complete_operand HELP
_rdmakperf_complete_operand()
{
	local usage=${1%%$'\n'*} first=yes i

	for ((i = 2; i < cword; i++)); do
		if [[ ${words[i]} != -* ]]; then
			first=''
		elif [ -n "$(_rdmakperf_value "$1" "${words[i]}")" ]; then
			((i++))
		fi
	done
	case $first:$usage in
	yes:*TESTS*)	_rdmakperf_words "$(_rdmakperf_listed 'name|groups')" ;;
	yes:*FILE*)	_filedir ;;
	*HOST*)		_known_hosts_real -- "$cur" ;;
	*FILE*)		_filedir ;;
	esac
}

_rdmakperf()
{
	local program=$1 cur prev words cword split help value

	_init_completion -s -n : || return
	__expand_tilde_by_ref program
	if ((cword == 1)); then
		_rdmakperf_words "--help --version $("$program" --help 2>/dev/null |
			sed -nE '/^Examples?:/Q; s/^  ([a-z_]+) .*/\1/p')"
		return
	fi
	help=$("$program" "${words[1]}" --help 2>/dev/null) || return
	value=$(_rdmakperf_value "$help" "$prev")
	if [ -n "$value" ] || $split; then
		_rdmakperf_complete_value "$help" "$prev" "$value"
	elif [[ $cur == -* ]]; then
		_rdmakperf_words "--help $(sed -nE 's/^  (-., |    )(--[[:alnum:]_-]+).*/\2/p' <<<"$help")"
	else
		_rdmakperf_complete_operand "$help"
	fi
}

complete -F _rdmakperf rdmakperf
