# shellcheck shell=bash
# Bash completion for coppice. Commands, flags and keys come from the program's own help.

_coppice_offer() { mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2"); }

# The job's dotted keys, and its parameters under model.params.
_coppice_keys() {
  "$1" run --help 2>/dev/null |
    awk '/^Job keys:/ { on = 1 } /^Parameters/ { prefix = "model.params." } on && /^  [a-z]/ { print prefix $1 "=" }'
}

_coppice() {
  local program=${1/#\~/$HOME} word=$2 previous=$3 command=${COMP_WORDS[1]}
  COMPREPLY=()
  if ((COMP_CWORD == 1)); then
    _coppice_offer "--help --version $("$program" --help 2>/dev/null | awk '/^$/ { on = 0 } on { print $1 } /^Commands:/ { on = 1 }')" "$word"
  elif [[ $previous == --device ]]; then
    _coppice_offer "auto cpu cuda" "$word"
  elif [[ $previous == --set ]]; then
    _coppice_offer "$(_coppice_keys "$program" | sort -u)" "$word"
    compopt -o nospace 2>/dev/null
  elif [[ $word == -* ]]; then
    _coppice_offer "$("$program" "$command" --help 2>/dev/null | sed -nE 's/^ +(-h, ?)?(--[a-z-]+).*/\2/p')" "$word"
  elif [[ $previous == generate ]]; then
    _coppice_offer "dense fingerprints mortgage" "$word"
  fi
  return 0
}

complete -o default -F _coppice coppice
