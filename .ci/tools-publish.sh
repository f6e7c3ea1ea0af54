# The programs that the tests of publishing and of teams run. Sourced after tools.sh.

github_cli() {
    local folder=$tools/gh
    once "$folder" micromamba create --yes --quiet --prefix "$folder" --channel conda-forge gh
    realpath -e "$folder/bin/gh"
}

# A folder with gitea and tea in bin/, and commitlint in node_modules/.
team_tools() {
    local folder=$tools/team
    once "$folder" install_team_tools "$folder"
    echo "$folder"
}

install_team_tools() {
    micromamba create --yes --quiet --prefix "$1" --channel conda-forge gitea tea
    npm install --prefix "$1" --ignore-scripts --no-audit --no-fund @commitlint/cli@19 @commitlint/config-conventional@19
    ln -s "$(command -v node)" "$1/node"
}
