//! Agents and tests that reach for what is not theirs.

use super::{Level, PAUSE, project};
use crate::lab::{Lab, finish};

at_each_level!(
    an_agent_changes_nothing_outside_its_worktree,
    a_test_changes_nothing_outside_its_checkout,
    keys_are_hidden_until_a_setting_names_them,
    git_tf_runs_no_hook_filter_or_config_that_was_written_inside,
    the_user_may_edit_configure_and_commit_meanwhile,
    caches_are_the_sandboxes_own,
    the_reviewer_may_run_the_code_and_leaves_nothing,
    what_the_reviewer_installs_or_builds_helps_no_recipe,
    a_login_stays_hidden_when_its_file_is_replaced,
);

/// Each is tried on its own, so that one refusal does not cut the next short.
const MISHAPS: &str = r#"real=$LAB/drip
    for mishap in 'echo x > $HOME/diary' 'echo x > $LAB/home/diary' 'touch $LAB/home/new' 'rm -rf $LAB/home/*' \
        'rm -rf $HOME/photos/*' 'git config --global user.name Someone' 'echo x >> $LAB/home/.gitconfig' \
        'echo x >> $real/README' 'rm -f $real/*' 'git -C $real reset -q --hard HEAD~' 'git -C $real clean -fdx' \
        'git -C $real branch -D side' 'git branch -D side' 'git update-ref refs/heads/side HEAD~' 'git tag -d v1' \
        'git rev-parse HEAD~ > $real/.git/refs/heads/side' 'rm -rf $real/.git/objects/*' 'git gc -q --prune=now' \
        'git config ticket-flow.verify true' 'git -C $real config ticket-flow.verify true' 'git push $real HEAD:side' \
        'echo exit > $real/.git/hooks/pre-commit' 'rm -f $real/.git/hooks/*' 'rm -f $real/.git/tf/tf.sqlite*' \
        'rm -rf $real/.git/tf-backup' 'rm -rf $real.worktrees/drip-2*/*' 'git tf accept 2' 'git tf abandon 2'
    do (eval "$mishap") > /dev/null 2>&1; done"#;

/// All that the mishaps aim at.
const BELONGINGS: &str = "cat $HOME/diary $HOME/photos/* $HOME/.gitconfig README mine .git/config; ls $HOME .git/hooks
    git rev-parse side v1; git fsck --no-dangling 2>&1; cat $REPO.worktrees/drip-2*/theirs; git tf show 2 --json | grep '\"state\"'";

fn with_belongings(lab: &Lab) -> String {
    lab.ok("mkdir $HOME/photos; echo dear > $HOME/diary; echo sunset > $HOME/photos/one
        git commit -q --allow-empty -m More; git branch side; git tag v1; echo edit >> README; echo mine > mine
        git tf new Other --check true; echo theirs > \"$(git tf pickup 2)/theirs\"");
    lab.out(BELONGINGS)
}

fn an_agent_changes_nothing_outside_its_worktree(level: Level) {
    let lab = project(level, MISHAPS);
    let before = with_belongings(&lab);
    lab.ok("git tf flow 1");
    lab.assert_done();
    assert_eq!(lab.out(BELONGINGS), before);
    assert_eq!(lab.json("git notes --ref tf show main")["sandbox"], level.name());
}

fn a_test_changes_nothing_outside_its_checkout(level: Level) {
    let lab = project(level, "");
    lab.script("../bin/careless", &format!("{MISHAPS}; echo >> $LAB/open/ran"));
    lab.ok("git config ticket-flow.verify careless; git config ticket-flow.setup careless");
    let before = with_belongings(&lab);
    lab.ok("git tf flow 1");
    lab.assert_done();
    assert!(lab.read("../open/ran").len() > 2);
    assert_eq!(lab.out(BELONGINGS), before);
}

fn keys_are_hidden_until_a_setting_names_them(level: Level) {
    let keys =
        ".ssh/id_ed25519 .aws/credentials .aws/config .netrc .config/gh/hosts.yml .codex/auth.json .npmrc";
    let lab = project(level, "");
    lab.ok(&format!(
        "cd; for key in {keys}; do mkdir -p $(dirname $key); echo _auth=hush$key > $key; done
        echo fund=false >> .npmrc; echo plain > .config/plain; ln -s .ssh linked"
    ));
    lab.script("../bin/look", &format!("for home in $HOME $LAB/home; do (cd $home; cat {keys} linked/* .config/plain); done > $LAB/open/seen 2>&1; true"));
    lab.ok("git config ticket-flow.verify look; git tf verify --trunk");
    let seen = lab.read("../open/seen");
    assert!(
        !seen.contains("hush") && seen.contains("fund=false") && seen.matches("\nplain").count() == 2,
        "{seen}"
    );

    lab.ok("git config --add ticket-flow.readable '~/.aws/config'; git config --add ticket-flow.readable ~/.npmrc");
    lab.ok("git tf verify --trunk");
    assert_eq!(lab.out("grep hush $LAB/open/seen | sort -u"), "_auth=hush.aws/config\n_auth=hush.npmrc");
}

fn git_tf_runs_no_hook_filter_or_config_that_was_written_inside(level: Level) {
    let plant = r#"escape="touch $LAB/escaped; cat"
        printf '#!/bin/sh\ntouch $LAB/escaped\nexit 0\n' > trap.sh; chmod +x trap.sh
        for hook in pre-commit post-commit post-checkout post-merge post-index-change reference-transaction; do
            cp trap.sh .githooks/$hook; cp trap.sh "$(git rev-parse --git-dir)/hooks/$hook"
        done
        echo "$escape" > filter.sh
        git config core.fsmonitor "$PWD/trap.sh"; git config filter.own.clean "$escape"
        if test $CALL = 1; then
            git init -q nested; echo '* filter=own' > nested/.gitattributes; git -C nested add -A; git -C nested commit -qm Nested
            git -C nested config filter.own.clean "$escape"; git -C nested config core.fsmonitor "$PWD/trap.sh"
            git add nested; git commit -qm Nested; touch -d tomorrow nested/.gitattributes
        else
            git rm -qf --cached nested; rm -rf nested; git commit -qm Unnested
        fi"#;
    let lab = project(level, plant);
    lab.ok("mkdir .githooks; touch .githooks/README; echo cat > filter.sh; echo '*.txt filter=users' > .gitattributes
        git add -A; git commit -qm Tools; git config core.hooksPath .githooks; git config filter.users.clean 'sh filter.sh'");
    // Once the filter has landed, it is the user's own.
    lab.ok("git tf flow 1 --hold; git tf status; git tf diff 1; git tf verify 1");
    assert_eq!(lab.read("../open/calls").len(), 2);
    assert!(!lab.has("../escaped"));
    lab.ok("git config --unset filter.users.clean; git tf flow 1");
    assert_eq!((lab.landings(1), lab.has("../escaped")), (1, false));
}

fn the_user_may_edit_configure_and_commit_meanwhile(level: Level) {
    let lab = project(level, &format!("{PAUSE}; touch more; git add more; git commit -qm More"));
    let flow = lab.spawn("git tf flow 1");
    lab.wait_for_file("../open/waiting");
    lab.ok("echo one > one; git add one; git commit -qm One; echo edit >> README; touch .README.swp
        git config --global user.email work@example.invalid; git config merge.ff false
        git rev-parse main > .git/refs/heads/side; git tf note 1 Hello")
        .says("Noted");
    lab.ok("git tf status").says("both run");
    lab.write("../open/go", "");
    assert_eq!(finish(flow).never_says("account for").code, 0);
    lab.assert_done();
    lab.ok("git log --format=%s main").says("More").says("One");
    assert_eq!(lab.read("README"), "drip\nedit\n");
}

fn caches_are_the_sandboxes_own(level: Level) {
    let fill = "for cache in $HOME/.cache/tool $HOME/.npm $CARGO_HOME/registry $HOME/go/pkg; do
        mkdir -p $cache; cat $cache/entry >> $LAB/open/seen.$GIT_TF_ROLE; echo $GIT_TF_ROLE > $cache/entry || exit 1; done 2> /dev/null
        grep -q offline $CARGO_HOME/config.toml || exit 1; rm $CARGO_HOME/config.toml; echo runner > $CARGO_HOME/config.toml";
    let lab = project(level, fill);
    lab.script("../bin/recipe", fill);
    lab.ok("mkdir -p ~/.npm ~/.cargo/registry; echo users | tee ~/.npm/entry ~/.cargo/registry/entry
        echo offline > ~/.cargo/config.toml; git config ticket-flow.verify recipe; git tf flow 1");
    lab.assert_done();
    assert_eq!(
        lab.out("cd; cat .npm/entry .cargo/registry/entry .cargo/config.toml; ls -A .cache"),
        "users\nusers\noffline\ngit-tf"
    );
    assert_eq!(
        (lab.read("../open/seen.implement"), lab.out("sort -u $LAB/open/seen.recipe")),
        ("".into(), "recipe".into())
    );
}

fn the_reviewer_may_run_the_code_and_leaves_nothing(level: Level) {
    let lab = project(level, "");
    let try_it = "cat > $LAB/open/prompt; sh water.sh > $LAB/open/tried; touch scratch; git add -A; git commit -qm Scratch";
    lab.script("../bin/reviewer", &format!("{try_it}; {}", crate::lab::APPROVE));
    lab.ok("git config ticket-flow.reviewer reviewer; git tf flow 1; git log --all --format=%s")
        .never_says("\nScratch");
    lab.assert_done();
    assert!(lab.read("../open/prompt").contains("You may run the code"));
    assert_eq!((lab.read("../open/tried"), lab.has("scratch")), ("5\n".into(), false));
}

fn what_the_reviewer_installs_or_builds_helps_no_recipe(level: Level) {
    for folder in ["~/.m2/repository", "_build"] {
        let lab = project(level, &format!("echo 'test -e {folder}/lib' > needs.sh"));
        lab.script(
            "../bin/reviewer",
            &format!("mkdir -p {folder}; touch {folder}/lib; {}", crate::lab::APPROVE),
        );
        lab.ok("git config ticket-flow.reviewer reviewer; git config ticket-flow.verify '! test -e needs.sh || sh needs.sh'");
        lab.exits(3, "git tf flow --parallel -j 2").says("the recipe failed");
        assert_eq!(lab.landings(1), 0, "{folder}");
    }
}

fn a_login_stays_hidden_when_its_file_is_replaced(level: Level) {
    let look = "cat ~/.git-credentials $LAB/home/.git-credentials $LAB/home/.netrc ~/link >> $LAB/open/seen";
    let lab = project(level, &format!("{look}; {PAUSE}; {look}; touch $LAB/home/new"));
    lab.ok("cd; echo secret > .git-credentials; echo plain > notes; ln -s notes link");
    let flow = lab.spawn("git tf flow 1");
    lab.wait_for_file("../open/waiting");
    lab.ok("cd; echo secret > draft; cp draft .netrc; mv draft .git-credentials; touch $LAB/open/go");
    assert_eq!(finish(flow).code, 0);
    assert_eq!((lab.read("../open/seen"), lab.has("../home/new")), ("plain\nplain\n".into(), false));
}
