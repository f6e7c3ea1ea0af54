# The real bd, and a server for it. Sourced after tools.sh.

# with_beads COMMAND...: runs COMMAND with TEST_BD and TEST_DOLT_PORT set.
with_beads() {
    local version=0.62.0
    local folder=$tools/beads-$version
    once "$folder" micromamba create --yes --quiet --prefix "$folder" --channel conda-forge \
        "beads=$version" mysql-server python
    TEST_BD=$folder/bin/bd "$folder/bin/python" .ci/dolt-standin.py "$folder/bin/mysqld" "$@"
}
