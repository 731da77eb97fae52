# shellcheck shell=bash
# Completion of inferometer for bash. The program gives the candidates, so this script never goes stale.

_inferometer() {
  local line=${COMP_LINE:0:COMP_POINT} typed answer
  # Not COMP_WORDS, which is also split at "=" and ":".
  read -ra typed <<<"${line//\\$'\n'/}"
  [[ $line != *[[:space:]] ]] || typed+=("")
  mapfile -t answer < <("${1/#\~/$HOME}" completion --typed "${typed[@]:1}" 2>/dev/null)
  COMPREPLY=("${answer[@]:1}")
  COMPREPLY=("${COMPREPLY[@]%%$'\t'*}")
  [[ ${answer[0]-} != files ]] || compopt -o default
  [[ ${COMPREPLY[0]-} != *. ]] || compopt -o nospace
}

complete -F _inferometer inferometer
