//! The checkout under test is what gets tested, with the real contents of its files.

use crate::lab::{CLAIM, Lab};

#[test]
fn a_variable_that_reaches_the_checkout_through_a_symlink_is_repointed() {
    let lab = Lab::with_ticket();
    lab.agent(&format!(
        "touch rain.txt; echo \"$LIBS\" | sed \"s|$PWD|HERE|g; s|$LAB|LAB|g\" > $LAB/seen; {CLAIM}"
    ));
    lab.ok("mkdir src; ln -s $REPO $LAB/link; ln -s $REPO/src $LAB/inner; ln -s $LAB $LAB/above; ln -s /usr src/out
        LIBS=$LAB/link:$LAB/inner/new:$LAB/above/drip/src/out:$REPO/../home:/usr git tf flow 1");
    assert_eq!(lab.read("../seen"), "HERE:HERE/src/new:HERE/src/out:LAB/drip/../home:/usr\n");
}

#[test]
#[ignore = "needs python"]
fn a_project_that_is_installed_in_editable_mode_is_imported_from_the_checkout_under_test() {
    // A path entry, and a finder in the form that setuptools writes.
    let finder = r#"cat > $site/__editable___drip_finder.py <<END
import sys, importlib.util
MAPPING = {'drip': '$LAB/link/src/drip'}
class Finder:
    def find_spec(name, path=None, target=None):
        if name in MAPPING: return importlib.util.spec_from_file_location(name, MAPPING[name] + '/__init__.py')
sys.meta_path.append(Finder)
END
echo 'import __editable___drip_finder' > $site/drip.pth"#;
    for install in ["echo $REPO/src > $site/drip.pth", finder] {
        let lab = Lab::project();
        let folder = std::env::var("TEST_RUNNERS").expect("TEST_RUNNERS is set");
        lab.install("python3", format!("{folder}/bin/python3").as_ref());
        lab.write("src/drip/__init__.py", "litres = 5\n");
        lab.write("test.sh", "python3 -B -c 'import drip; assert drip.litres == 5'\n");
        lab.ok(&format!(
            "ln -s $REPO $LAB/link; site=$(python3 -m site --user-site); mkdir -p $site\n{install}"
        ));
        lab.ok("sh test.sh; git add -A; git commit -qm Package");
        let lab = lab.initialized();
        lab.ok("git tf new 'Skip rain' --check 'test -f rain.txt'; git tf pickup 1");
        lab.in_worktree(
            1,
            "touch rain.txt; echo 'litres = 6' > src/drip/__init__.py; git add -A; git commit -qm Rain",
        );
        lab.exits(3, "git tf finish 1").says("AssertionError");
    }
}

/// A project whose test reads `data.bin`, which `track` has put behind a filter.
fn filtered(track: &str) -> Lab {
    let lab = Lab::project_in("drip 100%f", "");
    let folder = std::env::var("TEST_HOOK_MANAGERS").expect("TEST_HOOK_MANAGERS is set");
    lab.install("git-lfs", format!("{folder}/bin/git-lfs").as_ref());
    lab.write("test.sh", "grep -qx real data.bin\n");
    lab.ok(&format!("{track}; echo real > data.bin; git add -A; git commit -qm Data"));
    let lab = lab.initialized();
    lab.agent(&format!("sh test.sh && echo fresh > $GIT_TF_TICKET.bin; {CLAIM}"));
    lab.ok("for n in 1 2; do git tf new Add --check \"grep -qx fresh drip-$n.bin\"; done");
    lab
}

#[test]
#[ignore = "needs git-crypt"]
fn git_crypt_files_are_readable_in_checkouts_and_stay_encrypted_in_commits() {
    let lab = filtered("git-crypt init; echo '*.bin filter=git-crypt diff=git-crypt' > .gitattributes");
    lab.ok("git tf flow 1; git cat-file blob main:drip-1.bin").says("GITCRYPT").never_says("fresh\n");
    assert_eq!((lab.state(1), lab.read("drip-1.bin")), ("done".into(), "fresh\n".into()));

    // The verification checkout follows the user's lock, and keeps no key of its own.
    lab.ok("git-crypt export-key $LAB/key; git-crypt lock; test -z \"$(find .git -type f -path '*git-crypt/keys/*')\"");
    lab.exits(1, "cd \"$(git tf pickup 2)\"; touch a; git add a; git commit -qm a; git tf verify 2");
    lab.ok("! grep -q real \"$REPO.worktrees\"/verification-*/data.bin");
}

#[test]
#[ignore = "needs git-lfs"]
fn lfs_files_are_there_even_when_smudging_is_skipped() {
    for flags in ["", "--skip-smudge"] {
        let lab = filtered(&format!("git lfs install --local {flags}; git lfs track '*.bin'"));
        lab.ok("git tf flow 1; git tf flow 2; git lfs fsck; git cat-file blob main:drip-2.bin")
            .says("oid sha256:");
        assert_eq!((lab.calls(), lab.state(1), lab.state(2)), (2, "done".into(), "done".into()));
    }
}

#[test]
fn the_include_file_is_read_and_extended_however_it_was_saved() {
    let utf16: Vec<u8> = "\u{feff}a.log\r\nb.log\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [&b"a.log\rb.log\r"[..], b"  ./a.log # mine\n\tb.log\t", &utf16] {
        let lab = Lab::with_ticket();
        lab.write(".worktreeinclude", content);
        lab.ok("touch a.log b.log c.log .env; git tf init; git tf pickup 1");
        assert_eq!(lab.in_worktree(1, "echo *.log .en*").stdout, "a.log b.log .env\n");
    }
    let lab = Lab::with_ticket();
    lab.write(".worktreeinclude", b"# caf\xe9\ncaf\xe9.log\n");
    lab.exits(4, "git tf pickup 1").says(".worktreeinclude, line 2").says("not UTF-8");
}
