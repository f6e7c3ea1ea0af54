function __git_tf_complete
    set -l words (commandline -opc) (commandline -ct | string collect -a)
    while not string match -qr '^(tf|.*git-tf)$' -- $words[1]
        set -e words[1]
    end
    git-tf complete -- $words[2..] 2>/dev/null
end
complete -c git-tf -f -a '(__git_tf_complete)'
complete -c git -f -n 'contains -- tf (commandline -opc)' -a '(__git_tf_complete)'
