#!/usr/bin/env bash
# Builds git tf, and takes one ticket to a verified merge in a temporary copy of examples/tour/drip.
#
#   examples/tour.sh          the agent is a script whose first claim of success is false
#   examples/tour.sh claude   the agent is Claude Code, on your login and at your cost
#
# Runs on bash 3.2, which is what macOS has.
set -euo pipefail

case "$*" in
"") agent=scripted-agent ;;
claude) agent=claude ;;
*) echo "usage: $0 [claude]" >&2; exit 129 ;;
esac

bold="" plain=""
if [[ -t 1 && -z ${NO_COLOR:-} ]]; then bold=$'\033[1m' plain=$'\033[0m'; fi

fail() { echo "tour: $1" >&2; exit 1; }
explain() { echo; printf '# %s\n' "$@"; }

# Prints a command line and runs that very text.
run() {
    printf '\n%s$ %s%s\n' "$bold" "$1" "$plain"
    eval "$1" || fail "that command exited with $?"
}

for program in cargo git; do
    command -v "$program" >/dev/null || fail "$program is not on PATH"
done
if [[ $agent == claude ]] && ! command -v claude >/dev/null; then
    fail "claude is not on PATH; without an argument, the tour uses a scripted agent"
fi

# With no terminal to read from, nothing pauses for an answer.
exec </dev/null

case ${CARGO_TARGET_DIR:-/} in
/*) ;;
*) export CARGO_TARGET_DIR=$PWD/$CARGO_TARGET_DIR ;;
esac
unset CDPATH
cd "$(dirname "$0")/.."
tour=$PWD/examples/tour

run "cargo build --locked"
# Cargo is asked where the binary went, since its config can move that too.
binary=$(cargo build --locked --quiet --message-format=json |
    sed -n 's/.*"executable":"\([^"]*\/git-tf\)".*/\1/p')
[[ -x $binary ]] || fail "cannot find the git-tf that cargo built"

scratch=$(mktemp -d "${TMPDIR:-/tmp}/git-tf-tour.XXXXXX")
scratch=$(cd "$scratch" && pwd -P)
trap 'cd / && rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM HUP

# None of your git settings apply. HOME stays yours, because rustup and Claude Code need it.
for variable in "${!GIT_@}"; do unset "$variable"; done
export GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=$scratch/gitconfig GIT_PAGER=cat
cat >"$GIT_CONFIG_GLOBAL" <<'CONFIG'
[user]
    name = Tour
    email = tour@example.invalid
[core]
    excludesFile = /dev/null
    attributesFile = /dev/null
[maintenance]
    auto = false
CONFIG
PATH=$(dirname "$binary"):$tour:$PATH
export CARGO_TARGET_DIR=$scratch/target RUST_BACKTRACE=0 CLAUDE_FLOW_TELEMETRY_LOG=/dev/null

cp -R "$tour/drip" "$scratch/drip"
cd "$scratch/drip"
# Under its real name, the manifest would make `cargo package` leave the folder out.
mv Cargo.toml.in Cargo.toml
cargo generate-lockfile --quiet --offline
git init --quiet --initial-branch=main
git add --all
git commit --quiet --message "Work out how much water each plant needs"

explain "drip is a small Rust program with a test suite, here in a temporary folder." \
    "It waters a tomato in soil at 20% moisture even after 8 mm of rain."
run "cargo run -q -- tomato 20 8"

if [[ $agent == claude ]]; then
    explain "The agent is Claude Code."
else
    explain "The agent is a script, not a model: examples/tour/scripted-agent." \
        "To use Claude Code instead, run examples/tour.sh claude."
fi
run "git tf init --agent $agent"

explain "A ticket says what is wanted, and its check decides whether that was done."
run "git tf new 'Skip watering after 5 mm of rain' \\
    --check 'cargo run -q -- tomato 20 8 | grep -x skip'"

if [[ $agent != claude ]]; then
    explain "The script's first try breaks a test, yet it claims that all tests pass." \
        "git tf runs them itself, and hands the work back."
fi
run "git tf flow drip-1"
run "git tf show drip-1"
run "git log --graph --oneline"
run "cargo run -q -- tomato 20 8"

# The tour checks what it has shown. A real agent may well be right the first time.
if [[ $agent != claude ]]; then
    [[ $(git log --format=%s main) == *"Keep watering indoor plants"* ]] ||
        fail "the work was not handed back with the failing test"
fi
[[ $(git log -1 --merges --format=%B main) == *"Ticket: drip-1"* ]] || fail "the ticket did not land on main"
[[ $(cargo run -q -- tomato 20 8) == skip ]] || fail "main does not do what the ticket asked"
cargo test --quiet >/dev/null 2>&1 || fail "the tests fail on main"
[[ $(git for-each-ref --format='%(refname)' refs/heads) == refs/heads/main ]] || fail "a branch was left behind"
case $agent:$(git tf list) in
*:drip-1\ \ done*) explain "The ticket is Done: its merge passed the tests and the check before main moved." ;;
claude:drip-1\ \ testing*) explain "The ticket has landed in Testing, for the reason that git tf show gives above." ;;
*) fail "the ticket is not Done" ;;
esac
