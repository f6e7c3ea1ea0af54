//! What goes into a worktree, and what is saved from it.

use crate::lab::{CLAIM, Lab};

fn with_env() -> Lab {
    let lab = Lab::with_ticket();
    lab.ok("echo KEY=secret > .env; git tf init");
    lab
}

#[test]
fn local_files_and_dependencies_are_copied_and_never_linked() {
    let lab = Lab::with_ticket();
    lab.write(".worktreeinclude", "\u{feff}# Local\r\n\r\n.env\r\nconfig/*.ini\r\nuntracked\r\n.venv\r\n");
    lab.ok(r"printf 'config/\n.venv\n' >> .gitignore; git commit -qam Ignore
             mkdir -p config .venv node_modules/dep; touch .env untracked other.log config/a.ini config/b.txt .venv/pyvenv.cfg
             echo old > node_modules/dep/index.js; touch -t 200101010000 node_modules/dep/index.js; touch -t 203701010000 node_modules/dep/future
             ln -s ../water.sh node_modules/relative; ln -s $REPO/water.sh node_modules/absolute; git tf pickup 1");
    let listed = lab.in_worktree(1, "git ls-files --others").stdout;
    assert_eq!(
        listed,
        ".env\nconfig/a.ini\nnode_modules/absolute\nnode_modules/dep/future\nnode_modules/dep/index.js\nnode_modules/relative\n"
    );
    lab.in_worktree(
        1,
        "test ! node_modules/dep/index.js -nt $REPO/node_modules/dep/index.js; test water.sh -nt node_modules/dep/future
         test node_modules/relative -ef water.sh; test node_modules/absolute -ef water.sh; echo new > node_modules/dep/index.js",
    );
    assert_eq!(lab.read("node_modules/dep/index.js"), "old\n");
}

#[test]
fn a_linked_node_modules_does_not_lead_verification_to_the_users_code() {
    let lab = Lab::project().initialized();
    lab.ok(
        r"printf 'node_modules\ninstalled\n' >> .gitignore; mkdir gauge installed; echo dry > gauge/index.js
             git add -A; git commit -qm Gauge; ln -s ../gauge installed/gauge; ln -s installed node_modules
             git tf new Wet --check 'grep wet node_modules/gauge/index.js'; echo wet > gauge/index.js",
    );
    let relink = "rm -r node_modules; ln -s $REPO/node_modules node_modules";
    lab.agent(&format!("test ! -L node_modules || test $CALL != 1; {relink}; touch rain.txt; {CLAIM}"));
    lab.exits(3, "git tf flow 1").says("the check of AC1 failed");
    assert_eq!(lab.landings(1), 0);
    lab.ok("git checkout gauge");
    lab.in_worktree(1, "echo wet > gauge/index.js; git commit -qam Wet; git tf finish");
    assert_eq!(lab.state(1), "done");
}

#[test]
fn verification_gets_the_users_local_files_as_they_are_now() {
    let lab = with_env();
    lab.agent(&format!("echo $CALL > rain.txt; {CLAIM}"));
    lab.ok("mkdir -p node_modules/a; git tf edit 1 --ac AC1 --check 'grep secret .env && test -f rain.txt'; git tf flow 1
            echo KEY=new > .env; mkdir node_modules/b; git tf new Next --check 'grep new .env && test -d node_modules/b && grep 2 rain.txt'; git tf flow 2");
    assert_eq!([lab.state(1), lab.state(2)], ["done", "done"]);
    assert!(!lab.has(".git/tf/archive"));
}

#[test]
fn a_copied_file_never_reaches_history() {
    let lab = with_env();
    lab.agent(&format!(
        "touch rain.txt; echo > .gitignore
         case $CALL in
           1) git add -A; git commit -qm All; git rm -q --cached .env; git commit -qm Hide;;
           2) git reset -q main;;
         esac; {CLAIM}"
    ));
    lab.ok("git tf flow 1").says("commits local files");
    lab.ok("git log -p --all").never_says("KEY=secret");
}

#[test]
fn an_edited_env_and_other_ignored_work_is_archived_outside_git() {
    let lab = with_env();
    lab.agent(&format!("touch rain.txt; echo KEY=edited > .env; echo plan > notes.log; mkdir node_modules; touch node_modules/x; {CLAIM}"));
    lab.ok("git tf flow 1").says(".git/tf/archive/drip-1/1");
    assert_eq!(lab.out("cd .git/tf/archive/drip-1/1; ls -A; cat .env"), ".env\nnotes.log\nKEY=edited");
    lab.ok("git log -p --all").never_says("KEY=");
    lab.assert_nothing_left_behind();
}

#[test]
fn setup_runs_once_and_what_it_leaves_is_not_the_tickets_work() {
    let lab = Lab::with_ticket();
    lab.ok("git config ticket-flow.setup 'test -f $LAB/online && echo run >> installed'; git tf edit 1 --check 'test -f installed'");
    lab.exits(4, "git tf flow 1").says("the setup command failed");
    lab.ok("touch ../online; git tf flow 1 --hold; git tf flow 1 --hold");
    assert_eq!(lab.in_worktree(1, "cat installed").stdout, "run\n");
    lab.ok("git tf finish 1").never_says("Archived");
    assert!(!lab.has("installed"));
}

#[test]
fn packages_that_setup_installed_are_not_committed_although_the_project_does_not_ignore_them() {
    let lab = Lab::with_ticket();
    lab.ok("echo {} > package.json; : > .gitignore; git add -A; git commit -qm Packages");
    lab.ok(
        "git config ticket-flow.setup 'mkdir -p env node_modules; touch env/pyvenv.cfg node_modules/pump.js'",
    );
    lab.agent(&format!("touch rain.txt; git add -A; git commit -qm All; {CLAIM}"));
    lab.ok("git tf flow 1").never_says("Archived");
    assert_eq!((lab.out("git diff --name-only main~ main"), lab.calls()), ("rain.txt".into(), 1));
}

#[test]
fn an_adopted_worktree_stays_and_its_earlier_edits_are_not_committed() {
    let lab = with_env();
    lab.ok("git worktree add -q -b theirs ../theirs; cd ../theirs; echo mine >> README; git add README; echo draft > draft; git tf flow 1 --here");
    assert_eq!(lab.out("git -C ../theirs status --porcelain --branch"), "## theirs\nM  README\n?? draft");
    assert_eq!((lab.state(1), lab.read("README"), lab.has("draft")), ("done".into(), "drip\n".into(), false));
    assert!(lab.has("../theirs/.env") && lab.prompt(1).contains("> draft"));
    assert_eq!(lab.out("git show refs/tf/archive/drip-1/1:draft"), "draft");
}

#[test]
fn if_the_agent_commits_the_users_edits_a_person_decides() {
    let lab = Lab::with_ticket();
    lab.agent(&format!("touch rain.txt; git add -A; git commit -qm All; {CLAIM}"));
    lab.ok("git worktree add -q --detach ../theirs; touch ../theirs/diary");
    lab.exits(2, "cd ../theirs; git tf flow 1 --here").says("diary");
    lab.exits(2, "git tf flow 1").says("diary");
    assert_eq!(lab.landings(1), 0);
}

#[test]
fn only_a_fresh_worktree_is_adopted_unasked_and_trunks_never() {
    let lab = Lab::with_ticket();
    lab.exits(3, "git tf pickup 1 --here").says("it is on main");
    assert!(lab.out("git worktree add -q ../fresh; cd ../fresh; git tf pickup 1").ends_with("/fresh"));
    lab.exits(3, "git tf new Two --ac x; cd ../fresh; git tf pickup 2 --here").says("belongs to drip-1");
    assert!(
        lab.out(
            "git worktree add -q ../used; cd ../used; git commit -q --allow-empty -m Mine; git tf pickup 2"
        )
        .ends_with("drip-2-two")
    );
}

#[test]
fn taken_names_are_stepped_around() {
    let lab = Lab::with_ticket();
    lab.write("../drip.worktrees/drip-1-skip-rain-2/mine", "keep");
    assert!(lab.out("git branch tf/drip-1-skip-rain; git tf pickup 1").ends_with("drip-1-skip-rain-3"));
}

#[test]
fn a_worktree_that_was_deleted_is_made_again() {
    let lab = Lab::with_ticket();
    lab.ok("cd \"$(git tf pickup 1)\"; touch first; git add .; git commit -qm First; cd $REPO; rm -rf \"$OLDPWD\"");
    lab.ok("git tf flow 1").says("making it again");
    assert!(lab.has("first") && lab.has("rain.txt"));
    lab.assert_nothing_left_behind();
}

#[test]
fn a_worktree_that_git_will_not_remove_is_reported_and_kept() {
    let lab = Lab::with_ticket();
    lab.ok("git worktree lock \"$(git tf pickup 1)\"; git tf flow 1").says("warning: the worktree stays");
    assert!(lab.state(1) == "done" && lab.has("../drip.worktrees/drip-1-skip-rain/rain.txt"));
}

#[test]
fn work_that_arrives_after_the_landing_is_kept() {
    let lab = Lab::with_ticket();
    lab.ok("git config ticket-flow.deploy 'cd ../drip-1-*; touch late; git add .; git commit -qm Late'; git tf flow 1").says("newer than the landing");
    lab.ok("git cat-file -e tf/drip-1-skip-rain:late");
    lab.agent(&format!("touch snow; {CLAIM}"));
    lab.ok("git config ticket-flow.deploy 'cd ../drip-2-*; git switch -q --detach; git commit -q --allow-empty -m Detached; touch loose'; git tf new Snow --check true; git tf flow 2")
        .says("refs/tf/archive/drip-2/1");
    lab.ok("git cat-file -e refs/tf/archive/drip-2/1:loose; git log refs/tf/archive/drip-2/1")
        .says("Detached");
}

#[test]
fn submodules_are_checked_out_and_work_in_one_is_not_deleted() {
    let lab = Lab::with_ticket();
    lab.ok("git init -q ../lib; cd ../lib; touch code; git add .; git commit -qm Lib; cd $REPO
            git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm Lib; rm -rf ../lib
            git tf edit 1 --check 'test -f lib/code'; git tf flow 1");
    lab.assert_nothing_left_behind();
    lab.ok("git tf new Lib --ac x; cd \"$(git tf pickup 2)/lib\"; git commit -q --allow-empty -m Mine; cd $REPO; git tf abandon 2").says("exists nowhere else");
    assert!(lab.has("../drip.worktrees/drip-2-lib/lib/code"));
}

#[test]
fn worktrees_inside_the_checkout_do_not_show_in_its_status() {
    let lab = with_env();
    lab.ok("git config ticket-flow.worktreeRoot .worktrees; git tf flow 1");
    assert_eq!(
        (lab.state(1), lab.out("git status --porcelain")),
        ("done".into(), "?? .worktreeinclude".into())
    );
}

#[test]
fn what_was_ignored_stays_local_when_the_agent_empties_the_ignore_rules() {
    for before in [
        "echo KEY=secret > .env; git switch -qc mine; git tf pickup 1 --here",
        "git config ticket-flow.setup 'echo KEY=secret > .env'",
    ] {
        let lab = Lab::with_ticket();
        lab.agent(&format!("touch rain.txt; echo > .gitignore; {CLAIM}"));
        lab.ok(&format!("{before}; git tf flow 1"));
        lab.ok("git log -p --all").never_says("KEY=secret");
    }
}

#[test]
fn work_that_hides_among_build_output_is_archived() {
    let lab = Lab::with_ticket();
    lab.ok(r"printf 'build/\nvendor/\n' >> .gitignore; git commit -qam Ignore; mkdir build; echo old > build/local.conf; echo local.conf > .worktreeinclude
             git config ticket-flow.setup 'git init -q tool'");
    lab.agent(&format!(
        "echo new > build/local.conf; touch build/out; git init -q vendor/fork; echo fork > vendor/fork/a
         git update-index --skip-worktree README; echo hidden > README
         mkdir -p lib tests/node_modules; touch rain.txt lib/CMakeCache.txt lib/new.c tests/package.json tests/node_modules/a; git add -f tests; {CLAIM}"
    ));
    lab.ok("git tf flow 1 --hold");
    lab.in_worktree(1, "echo tool > tool/a");
    lab.exits(2, "git tf finish 1").says("tool");
    lab.ok("git tf abandon 1");
    let saved = "git show refs/tf/archive/drip-1/1:README refs/tf/archive/drip-1/1:lib/new.c; cd .git/tf/archive/drip-1/1; cat build/* vendor/fork/a tool/a";
    assert_eq!(lab.out(saved), "hidden\nnew\nfork\ntool");
}

#[test]
fn a_worktree_that_was_moved_is_followed() {
    let lab = Lab::with_ticket();
    lab.ok("git worktree move \"$(git tf pickup 1)\" ../moved; git tf flow 1");
    assert!(lab.has("rain.txt") && !lab.has("../moved"));
}

/// A project that ignores the usual output folders, and has a `vendor` and a `node_modules` of its own.
fn with_output_folders() -> Lab {
    let lab = Lab::with_ticket();
    lab.ok(r"printf 'build/\nvendor/\ntarget/\ndist/\ngen/\n__pycache__/\n' >> .gitignore; git commit -qam Ignore
             mkdir -p vendor node_modules/dep; echo lib > vendor/lib; echo other > vendor/other; echo dep > node_modules/dep/index.js");
    lab.ok("git config ticket-flow.setup 'mkdir -p build gen; echo made > build/made; echo made > gen/made; echo made > gen/edited; echo log > setup.log'");
    lab
}

#[test]
fn what_someone_wrote_in_an_output_folder_is_archived_and_nothing_else() {
    let lab = with_output_folders();
    lab.agent(&format!(
        r"touch rain.txt; mkdir -p scripts/build target/debug dist __pycache__
          for file in scripts/build/release.sh build/notes.md vendor/lib gen/edited target/notes.md node_modules/dep/index.js; do echo mine >> $file; done
          for file in target/CACHEDIR.TAG target/debug/app.d __pycache__/a build/a.o; do echo output > $file; done
          cp /bin/sh dist/app; {CLAIM}"
    ));
    lab.ok("git tf flow 1").says("Archived ignored files");
    assert_eq!(
        lab.out("cd .git/tf/archive/drip-1/1; find . -type f | sort | xargs"),
        "./build/notes.md ./gen/edited ./node_modules/dep/index.js ./scripts/build/release.sh ./target/notes.md ./vendor/lib"
    );
}

#[test]
fn what_pickup_setup_and_an_install_wrote_is_not_archived() {
    let lab = with_output_folders();
    lab.agent(&format!(
        "touch rain.txt; mkdir node_modules/new; echo new > node_modules/new/index.js; echo {{}} > node_modules/.package-lock.json; {CLAIM}"
    ));
    lab.ok("git tf flow 1 --hold; echo updated > vendor/lib; git tf finish 1").never_says("Archived");
    lab.assert_nothing_left_behind();
}

#[test]
fn the_state_that_pnpm_writes_last_is_not_archived() {
    let lab = with_output_folders();
    let install = "echo 5 > node_modules/.modules.yaml; sleep 0.1; echo {} > node_modules/.pnpm-workspace-state-v1.json";
    lab.agent(&format!("touch rain.txt; {install}; {CLAIM}"));
    lab.ok("git tf flow 1").never_says("Archived");
}

#[test]
fn what_was_written_between_two_tries_of_setup_is_archived() {
    let lab = with_output_folders();
    lab.exits(4, "git config ticket-flow.setup 'mkdir -p build; echo made > build/made; test -f $LAB/online'; git tf pickup 1");
    lab.in_worktree(1, "echo mine > build/mine");
    lab.ok("touch ../online; git tf flow 1");
    assert_eq!(lab.out("ls .git/tf/archive/drip-1/1/build"), "mine");
}

#[test]
fn a_tools_folder_that_ignores_itself_is_not_archived() {
    let lab = Lab::with_ticket();
    lab.ok("git tf pickup 1");
    lab.in_worktree(1, "mkdir -p .venv/lib; echo '*' > .venv/.gitignore; echo home > .venv/pyvenv.cfg; echo code > .venv/lib/idna.py");
    lab.ok("git tf abandon 1").never_says("Archived");
}
