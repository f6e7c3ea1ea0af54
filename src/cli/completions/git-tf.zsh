#compdef git-tf
# Zsh's completion of git calls the function of this name for `git tf`.
_git-tf() {
    local -a found
    local first=${words[(i)(tf|*git-tf)]}
    found=(${(f)"$(git-tf complete -- "${(@Q)words[first+1,CURRENT]}" 2>/dev/null)"})
    found=("${(@)${(@)found//:/\\:}/$'\t'/:}")
    _describe 'git tf' found || _files
}
compdef _git-tf git-tf
