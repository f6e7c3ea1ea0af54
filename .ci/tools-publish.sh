# The program that the tests of publishing run. Sourced after tools.sh.

github_cli() {
    local folder=$tools/gh
    once "$folder" micromamba create --yes --quiet --prefix "$folder" --channel conda-forge gh
    realpath -e "$folder/bin/gh"
}
