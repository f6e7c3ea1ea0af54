//! What `publish check` finds, and where it looks.

use serde_json::json;

use super::token;
use crate::lab::Lab;
use crate::terminal::Terminal;

#[test]
fn a_clean_history_passes_even_before_init() {
    Lab::project().ok("git tf publish check").says("1 ref, 1 commit and 4 file versions").says("No findings");
    Lab::folder("empty").ok("git init -q; git tf publish check").says("0 commits");
}

#[test]
fn a_removed_secret_is_reported_once_with_the_commit_that_brought_it() {
    let (lab, secret) = (Lab::project(), token(1));
    let first = lab.commit_file("deploy.sh", format!("#!/bin/sh\n\nlogin {secret}\n"));
    lab.commit_file("deploy.sh", format!("#!/bin/sh\nlogin {secret}\nupload\n"));
    let second = lab.commit_file("notes", &secret);
    lab.ok("git rm -q deploy.sh notes; git commit -qm Tidy");

    let [finding] = &lab.findings("")[..] else { panic!("expected one finding") };
    let place = |commit, path, line| json!({"within": "content", "commit": commit, "path": path, "line": line, "ref": "refs/heads/main"});
    assert_eq!(finding["places"], json!([place(&first, "deploy.sh", 3), place(&second, "notes", 1)]));
    let report = lab.exits(1, "git tf publish check");
    report.says(&format!("deploy.sh:3 in commit {} (main)", &first[..9])).says("github-pat").says("Revoke");
    report.says(&format!("git rebase -i --rebase-merges '{}~'", &first[..9])).never_says(&secret[..10]);
    lab.exits(1, "git tf publish check --json").never_says(&secret[..10]);
}

#[test]
fn a_secret_that_only_a_merge_holds_is_found() {
    let lab = Lab::project();
    lab.ok("git switch -qc side; echo a > a; git add a; git commit -qm A; git switch -q main; git merge -q --no-ff --no-commit side");
    let merge = lab.commit_file("README", token(1));
    lab.commit_file("README", "clean");
    assert_eq!(lab.findings("")[0]["places"][0]["commit"], merge);
}

#[test]
fn messages_paths_and_ref_names_are_searched_and_never_shown_whole() {
    let lab = Lab::project();
    let [a, b, c, d, e] = [1, 2, 3, 4, 5].map(token);
    lab.commit_file(&format!("keys/{a}.txt"), "\n");
    lab.ok(&format!(
        "git commit -q --allow-empty -m Subject -m 'With {b}'
         git tag -am 'Use {c}' inner; git -c advice.nestedTag=false tag -am Outer outer inner; git tag -d inner
         git branch {d}; git tag loose $(echo {e} | git hash-object -w --stdin)"
    ));
    let expected =
        ["commit-message:3", "content:1", &format!("keys/{}….txt", &a[..6]), "ref-name", "tag-message:1"];
    assert_eq!(lab.places(""), expected.map(|place| format!("github-pat {place}")));
    let report = lab.exits(1, "git tf publish check");
    for secret in [a, b, c, d, e] {
        report.never_says(&secret[..10]);
    }
}

#[test]
fn utf_16_and_binary_files_are_searched() {
    let lab = Lab::project();
    let wide = |number, start: &str, order: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("{start}one\r\ntoken {}", token(number)).encode_utf16().flat_map(order).collect()
    };
    lab.write("le", wide(1, "\u{feff}", u16::to_le_bytes));
    lab.write("be", wide(2, "\u{feff}", u16::to_be_bytes));
    lab.write("unmarked", wide(3, "", u16::to_be_bytes));
    lab.write(
        "program",
        [
            b"\x7fELF\0\xff\x01",
            token(4).as_bytes(),
            b"\0\x02\x03",
            &wide(5, "", u16::to_le_bytes),
            b"\0\0\xff",
        ]
        .concat(),
    );
    lab.ok("git add -A; git commit -qm Files");
    assert_eq!(
        lab.places(""),
        ["be:2", "le:2", "program:1", "program:2", "unmarked:2"].map(|place| format!("github-pat {place}"))
    );
}

#[test]
fn a_very_large_file_is_searched_to_its_end_and_across_its_pieces() {
    let lab = Lab::project();
    let mut text = [&[b'.'; 1023][..], b"\n"].concat().repeat(17 << 10);
    for (number, at) in [(1, (4 << 20) - 20), (2, text.len() - 41)] {
        text[at..at + 40].copy_from_slice(token(number).as_bytes());
    }
    lab.commit_file("dump", text);
    assert_eq!(lab.places(""), ["github-pat dump:17407", "github-pat dump:4096"]);
}

/// Packed, versions are searched by their deltas; loose, each by itself.
#[test]
fn packing_changes_no_finding() {
    for (init, repack) in [
        ("", "git repack -adfq"),
        ("--object-format=sha256", "git -c repack.useDeltaBaseOffset=false repack -adfq"),
    ] {
        let lab = Lab::project_in("drip", init);
        let mut lines: Vec<_> =
            (0..100).map(|line| format!("line {line} of a file that changes little")).collect();
        for version in 0..24 {
            // One version has the halves of a token apart, and the next joins them.
            let secret = token(version / 3);
            lines[version as usize / 3 * 11] = match version % 3 {
                0 => format!("{} {}", &secret[..20], &secret[20..]),
                1 => secret,
                _ => format!("gone {version}"),
            };
            lab.write(&format!("../versions/{version:02}"), lines.join("\n"));
        }
        lab.ok("for version in ../versions/*; do cp $version file; git add file; git commit -qm Next; done");
        let loose = lab.findings("");
        assert_eq!(loose.len(), 8);
        lab.ok(repack).never_says("error");
        lab.ok("git verify-pack -s .git/objects/pack/*.idx").says("chain length = 2");
        assert_eq!(lab.findings(""), loose);
        let report = lab.exits(1, "git clone -q --shared . ../borrower; git -C ../borrower tf publish check");
        report.says("8 findings").says("28 file versions");
    }
}

#[test]
fn ignored_files_that_were_ever_committed_are_reported_by_their_topmost_folder() {
    let lab = Lab::project();
    for path in [".env", "node_modules/a/x.js", "node_modules/b.js", "sub/kept.log", "sub/other.log"] {
        lab.commit_file(path, "x");
    }
    lab.write("sub/.gitignore", "!kept.log\n");
    lab.ok("git rm -q .env; git commit -qm Remove");
    let subjects: Vec<_> = lab.findings("").iter().map(|finding| finding["subject"].clone()).collect();
    assert_eq!(subjects, [".env", "node_modules/", "sub/other.log"]);
    lab.exits(1, "git clone -q --bare . ../bare; git -C ../bare tf publish check").says("node_modules/");
}

#[test]
fn other_refs_are_named_and_all_refs_looks_into_them() {
    let lab = Lab::with_ticket();
    lab.ok("git tf flow 1; git tag on-trunk");
    lab.ok("git tf publish check").says("of git tf's own");
    lab.ok("git switch -q --detach");
    lab.commit_file("old", token(1));
    lab.ok("git update-ref refs/archive/old HEAD; git switch -q --detach main; git commit -q --allow-empty -m X; git tag stray");
    let report = lab.exits(1, "git tf publish check");
    report.says("refs/archive/old").says("refs/tags/stray").never_says("on-trunk").never_says("github-pat");
    assert_eq!(lab.places("--all-refs"), ["github-pat old:1"]);
}

#[test]
fn a_replacement_does_not_hide_a_commit() {
    let lab = Lab::project();
    lab.commit_file("key", token(1));
    lab.ok("git replace HEAD $(git commit-tree -m Clean HEAD~^{tree})");
    assert_eq!(lab.places(""), ["github-pat key:1"]);
}

#[test]
fn a_shallow_or_partial_clone_does_not_pass() {
    let lab = Lab::project();
    lab.commit_file("README", token(1));
    lab.commit_file("README", "clean");
    lab.ok("git config uploadpack.allowFilter true");
    for (flag, gap) in [
        ("--depth=1", "shallow clone"),
        ("--filter=blob:none", "partial clone"),
        ("--filter=tree:0", "partial clone"),
    ] {
        lab.ok(&format!("rm -rf ../clone; git clone -q {flag} \"file://$REPO\" ../clone"));
        let report = lab.exits(1, "git -C ../clone tf publish check");
        report.says(gap).never_says("No findings");
        lab.exits(1, "git -C ../clone tf publish check --json").says("\"complete\":false");
        let remedy = report.stderr.split_once("to fetch the rest: ").unwrap().1.lines().next().unwrap();
        lab.exits(1, &format!("cd ../clone; {remedy}; git tf publish check"))
            .says("github-pat")
            .never_says(gap);
    }
}

#[test]
fn a_corrupt_pack_is_an_error() {
    let lab = Lab::project();
    lab.ok(
        "for n in $(seq 30); do seq $n 500 > file$n; done; git add -A; git commit -qm Files; git repack -adq",
    );
    lab.ok(r#"pack=$(echo .git/objects/pack/*.pack); chmod +w $pack
        at=$(git verify-pack -v $pack | awk '$2 == "blob" && $4 > 200 { print $5 + 100; exit }')
        printf 'broken' | dd of=$pack bs=1 seek=$at conv=notrunc 2>/dev/null"#);
    lab.exits(4, "git tf publish check").says("is corrupt").says("git fsck");
}

#[test]
fn a_path_cannot_drive_the_terminal_or_forge_a_line() {
    let lab = Lab::project();
    lab.commit_file("a\x1b[2J\nNo findings", token(1));
    lab.exits(1, "git tf publish check").says(r"a\u{1b}[2J\nNo findings:1").never_says("\x1b");
}

#[test]
fn a_long_scan_shows_its_progress_on_a_terminal() {
    let lab = Lab::project();
    lab.ok("for n in $(seq 20); do echo $n > file$n; done; git add -A");
    lab.commit_file("dump", vec![b'.'; 17 << 20]);
    // Git streams so large a file, and this git waits to be let go.
    lab.ok("mv ../bin/git ../git");
    let hold = r#"case "$*" in *"cat-file blob"*) until [ -e "$LAB/go" ]; do sleep 0.05; done ;; esac"#;
    lab.script("../bin/git", &format!("{hold}\nexec \"$LAB/git\" \"$@\""));
    let mut terminal = Terminal::run(&lab, "publish check");
    terminal.see("Searching files").see("/25");
    lab.write("../go", "");
    assert_eq!(terminal.see("No findings").exit_code(), 0);
}

#[test]
fn a_home_folder_is_private_but_nothing_to_revoke() {
    let lab = Lab::project();
    lab.commit_file("run.sh", ["cd ", "Users", "mhoffmann", "src"].join("/"));
    lab.ok("git branch aside");
    lab.exits(1, "git tf publish check").says("/Users/mhoff…").says("(main)").never_says("Revoke");
}
