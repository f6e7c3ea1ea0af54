# The agents besides Claude Code that the tests run. Sourced after tools.sh.

codex_cli() {
    local version=0.177.3
    local folder=$tools/codex-$version
    once "$folder" npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund "@openai/codex@$version"
    realpath -e "$folder"/node_modules/@openai/codex-linux-*/vendor/*/bin/codex
}

# A script for node, which the tests find on PATH.
gemini_cli() {
    local version=0.72.0
    local folder=$tools/gemini-cli-$version
    once "$folder" npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund "@google/gemini-cli@$version"
    realpath -e "$folder/node_modules/.bin/gemini"
}
