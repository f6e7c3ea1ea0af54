# The programs that the tests run. Sourced by .ci/run.
#
# Each function installs one program if it is missing, and prints its path and nothing else.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/git-tf-ci

# once FOLDER COMMAND...: runs COMMAND to fill FOLDER, unless an earlier run got to the end.
once() {
    local folder=$1
    shift
    if [[ ! -e $folder/.installed ]]; then
        rm -rf "$folder"
        "$@" >&2
        touch "$folder/.installed"
    fi
}

claude_code() {
    local version=2.1.358
    local folder=$tools/claude-code-$version
    # The binary comes in a package for each platform, so no install script has to run.
    once "$folder" npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund \
        "@anthropic-ai/claude-code@$version"
    realpath -e "$folder/node_modules/@anthropic-ai/claude-code-linux-$(node -p process.arch)/claude"
}

# A folder with shellcheck, ruff and mypy in bin/.
linters() {
    local folder=$tools/linters
    once "$folder" micromamba create --yes --quiet --prefix "$folder" --channel conda-forge \
        shellcheck=0.11 ruff=0.16 mypy=2.3
    echo "$folder"
}

# The oldest git that is supported, which is Debian 12's.
oldest_git() {
    local version=2.39 git=/usr/bin/git
    if [[ ! -x $git ]]; then
        apt-get update >&2
        apt-get install -y --no-install-recommends git >&2
    fi
    if [[ $("$git" --version) != "git version $version."* ]]; then
        echo "$git is $("$git" --version), not $version" >&2
        return 1
    fi
    echo "$git"
}

# conda-forge's newest at the time of installing. Delete the folder to get a newer one.
newest_git() {
    local folder=$tools/git-newest
    once "$folder" micromamba create --yes --quiet --prefix "$folder" --channel conda-forge git
    realpath -e "$folder/bin/git"
}

# A folder with git-lfs, lefthook and pre-commit in bin/, and husky and simple-git-hooks in node_modules/.
hook_managers() {
    local folder=$tools/hook-managers-2
    once "$folder" install_hook_managers "$folder"
    echo "$folder"
}

install_hook_managers() {
    micromamba create --yes --quiet --prefix "$1" --channel conda-forge git-lfs lefthook pre-commit
    npm install --prefix "$1" --ignore-scripts --no-audit --no-fund husky@9 simple-git-hooks@2
    ln -s "$(command -v node)" "$1/node"
}

# A folder with test runners in bin/ and node_modules/. Those that Debian packages go to /usr/bin.
test_runners() {
    local folder=$tools/runners
    local packages=(
        bats cmake elixir phpunit ruby-minitest ruby-rspec
        maven default-jdk-headless junit4 libmaven-compiler-plugin-java libmaven-resources-plugin-java libsurefire-java
    )
    if ! dpkg --status "${packages[@]}" >/dev/null 2>&1; then
        apt-get update >&2
        DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${packages[@]}" >&2
    fi
    once "$folder" install_test_runners "$folder"
    echo "$folder"
}

install_test_runners() {
    micromamba create --yes --quiet --prefix "$1" --channel conda-forge \
        pytest pytest-xdist go-nocgo 'nodejs>=22' bun deno cargo-nextest
    npm install --prefix "$1" --ignore-scripts --no-audit --no-fund \
        jest@29 vitest@3 mocha@11 tape@5 @playwright/test@1
}

# The shells that completions are tested in, and a real man: a minimised Debian has only a stub.
# And git-crypt, a browser for the report, and what the tests of the sandbox use.
system_packages() {
    local packages=(bash-completion fish git-crypt man-db zsh bubblewrap chromium curl openssh-client perl)
    if ! dpkg --status "${packages[@]}" >/dev/null 2>&1; then
        apt-get update >&2
        DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${packages[@]}" >&2
    fi
}
