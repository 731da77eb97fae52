#compdef inferometer
# Completion of inferometer for zsh. The program gives the candidates, so this script never goes stale.

_inferometer() {
  local -a answer whole sections
  local line word help
  answer=("${(@f)$(${(Q)~words[1]} completion --typed "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
  compset -P 1 '-*='
  if [[ $answer[1] == files ]]; then
    _files
    return
  fi
  for line in "${(@)answer[2,-1]}"; do
    word=${${line%%$'\t'*}//:/\\:} help=${line#*$'\t'}
    if [[ $word == *. ]]; then
      sections+=("$word${help:+:$help}")
    else
      whole+=("$word${help:+:$help}")
    fi
  done
  _describe inferometer whole -- sections -S ''
}

# From a folder of $fpath, this file is the function's body. Sourced, it must register the function.
if [[ $funcstack[1] == _inferometer ]]; then
  _inferometer "$@"
else
  compdef _inferometer inferometer
fi
