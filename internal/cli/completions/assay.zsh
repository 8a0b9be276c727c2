#compdef assay
# Completion for assay in zsh. Load it, after compinit, with: eval "$(assay completion zsh)"
_assay() {
  local -a lines
  local before=$compstate[nmatches]
  lines=("${(@f)$(${~words[1]} __complete "${(@)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
  compadd -- "${(@)lines[2,-1]}"
  if [[ $lines[1] == files ]]; then
    compset -P 1 '--*='
    _files
  fi
  (( compstate[nmatches] > before ))
}
if [[ $funcstack[1] == _assay ]]; then _assay "$@"; else compdef _assay assay; fi
