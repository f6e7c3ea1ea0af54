# Git's own completion calls the function of this name for `git tf`.
_git_tf() {
    local first=0 word
    while [[ $first -lt $COMP_CWORD && ${COMP_WORDS[first]} != tf && ${COMP_WORDS[first]} != *git-tf ]]; do
        first=$((first + 1))
    done
    COMPREPLY=()
    while IFS=$'\t' read -r word _; do
        [[ $word == */ ]] && COMPREPLY+=("$word") || COMPREPLY+=("$(printf %q "$word") ")
    done < <(git-tf complete -- "${COMP_WORDS[@]:first+1:COMP_CWORD-first}" 2>/dev/null)
}
complete -o default -o nospace -F _git_tf git-tf
