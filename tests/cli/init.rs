use crate::lab::Lab;

pub fn with_files(files: &[(&str, &str)]) -> Lab {
    let lab = Lab::folder("drip");
    files.iter().for_each(|(path, content)| lab.write(path, content));
    lab.ok("git init -q && git add -A && git commit -q --allow-empty -m Start");
    lab
}

#[test]
fn it_finds_the_recipe_of_each_kind_of_project() {
    let scripts = r#"{"scripts": {"test": "node --test"}}"#;
    let cases: [(&[(&str, &str)], &str); 12] = [
        (
            &[
                ("scripts/ci.sh", "#!/bin/bash\n"),
                ("README.md", "Run scripts/ci.sh"),
                ("Makefile", "test:\n"),
            ],
            "bash scripts/ci.sh",
        ),
        (&[("scripts/ci.sh", ""), ("Makefile", "X := 1\r\nall test: x\r\n")], "make test"),
        (&[("Makefile", "test = 1\ntest := 2\n"), ("Cargo.toml", "[package]")], "cargo test"),
        (&[("justfile", "test *args:\n  true\n")], "just test"),
        (&[("package.json", scripts)], "npm test"),
        (&[("package.json", &format!("\u{feff}{scripts}")), ("pnpm-lock.yaml", "")], "pnpm test"),
        (&[("package.json", scripts), ("yarn.lock", "")], "yarn test"),
        (&[("Cargo.toml", "[workspace]\n")], "cargo test --workspace"),
        (&[("pyproject.toml", "[tool.pytest.ini_options]")], "python3 -m pytest"),
        (&[("tests/test_rain.py", ""), ("uv.lock", "")], "uv run --frozen --with pytest python -m pytest"),
        (&[("go.mod", "module drip")], "go test ./..."),
        (&[("test.sh", "")], "sh test.sh"),
    ];
    for (files, recipe) in cases {
        let lab = with_files(files);
        lab.ok("git tf init").says(recipe);
        assert_eq!(lab.out("git config ticket-flow.verify"), recipe);
    }
}

#[test]
fn with_no_recipe_it_says_so_and_nothing_starts() {
    let lab = with_files(&[(
        "package.json",
        r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#,
    )]);
    lab.agent("true");
    lab.ok("git tf init --agent agent").says("git tf init --verify");
    lab.exits(4, "git tf new T --check true; git tf flow 1").says("no recipe");
    assert_eq!((lab.calls(), lab.state(1)), (0, "backlog".into()));
    lab.ok("cd \"$(git tf pickup 1)\"; touch a; git add a; git commit -qm a");
    lab.exits(4, "git tf finish 1").says("no recipe");
    assert_eq!(lab.landings(1), 0);
}

#[test]
fn a_virtualenv_or_dependencies_get_a_setup_that_stays_unset_once_removed() {
    let lab = with_files(&[("pyproject.toml", "pytest"), (".gitignore", ".venv")]);
    lab.write(".venv/pyvenv.cfg", "");
    lab.ok("git tf init").says(".venv/bin/python -m pytest").says("python3 -m venv .venv && ");
    lab.ok("git config --unset ticket-flow.setup; git tf init").never_says("Setup");
    with_files(&[("package.json", r#"{"devDependencies": {"tape": "5"}}"#)])
        .ok("git tf init")
        .says("npm install");
}

#[test]
fn it_commits_nothing_and_a_second_run_changes_nothing() {
    let lab = Lab::project();
    lab.write(".env", "KEY=1");
    lab.ok("echo edit >> README; git add README; git tf init --verify 'sh test.sh' --agent true");
    let snapshot = "cat .git/config .worktreeinclude; git for-each-ref; git status --porcelain";
    let before = lab.out(snapshot);
    assert!(before.contains("\n.env\n") && before.contains("M  README"), "{before}");
    lab.ok("git tf init").says("already set");
    assert_eq!(lab.out(snapshot), before);
    assert_eq!(lab.out("git rev-list --count --all"), "1");
}

#[test]
fn a_dry_run_writes_nothing() {
    let lab = Lab::project();
    lab.write(".env", "KEY=1");
    let snapshot = "find . -type f | sort | xargs cksum";
    let before = lab.out(snapshot);
    lab.ok("git tf init --dry-run").says("sh test.sh").says(".env");
    assert_eq!(lab.out(snapshot), before);
}

#[test]
fn the_include_file_keeps_its_lines() {
    let lab = Lab::project();
    lab.ok("echo '*.local' >> .gitignore; touch .env a.local b.local");
    lab.write(".worktreeinclude", "\u{feff}# mine\r\n.env\r\n!b.local");
    lab.ok("git tf init");
    assert_eq!(lab.read(".worktreeinclude"), "\u{feff}# mine\r\n.env\r\n!b.local\na.local\n");
}

#[test]
fn trunk_is_the_default_branch_and_not_the_one_at_hand() {
    let lab = Lab::project_in("drip", "-b master");
    lab.ok("git switch -qc feature; git tf init");
    assert_eq!(lab.out("git config ticket-flow.trunk"), "master");
    let trunk = lab.out("git branch main; git branch stable; git symbolic-ref HEAD refs/heads/stable; git clone -q . ../clone; cd ../clone; git branch -q main origin/main; git tf init >&2; git config ticket-flow.trunk");
    assert_eq!(trunk, "stable");
}

#[test]
fn no_repository_no_commits_and_no_init_each_name_the_next_command() {
    let lab = Lab::folder("drip");
    lab.exits(4, "git tf init").says("not in a git repository").says("git init");
    lab.exits(4, "git init -q; git tf init").says("no commits").says("git commit");
    lab.exits(4, "git tf list").says("git tf init");
    assert!(!lab.has(".git/tf"));
}

#[test]
fn bad_settings_are_named() {
    let lab = Lab::with_ticket();
    lab.exits(129, "git tf init --prefix '../x'").says("cannot be a prefix");
    lab.exits(129, "git tf init --verify ' '");
    lab.exits(129, "git tf init --setup ''").says("--setup needs a command");
    lab.exits(4, "git -c ticket-flow.timeout=soon tf flow 1").says("ticket-flow.timeout is 'soon'");
    lab.exits(4, "git -c ticket-flow.trunk=gone tf flow 1").says("trunk is set to 'gone'");
    lab.exits(
        4,
        "git config --global user.useConfigOnly true; git config --global --unset user.email; git tf flow 1",
    )
    .says("who you are");
    assert_eq!(lab.calls(), 0);
}
