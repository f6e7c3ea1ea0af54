//! What only beads has: a project that was there before, other clones, and a server that can be down.

use std::collections::BTreeSet;
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};

use super::{INIT, assert_has, texts};
use crate::lab::{CLAIM, Lab, finish};

/// A project in which `bd init` was run by hand, and git tf is not set up yet.
fn beads_project() -> Lab {
    let lab = Lab::project().with_bd();
    lab.ok("git config beads.role maintainer; bd init -q --prefix drip --skip-hooks");
    lab
}

/// Makes `$LAB/other`, a clone that shares the server.
fn clone(lab: &Lab) {
    lab.ok(&format!("git clone -q . ../other; cd ../other; {INIT}"));
}

#[test]
fn a_missing_bd_is_no_reason_to_use_another_tracker() {
    let lab = Lab::project();
    lab.script("../bin/agent", "");
    // Only git is left on PATH, so that a bd of the developer's is not found.
    let init = |flags: &str| lab.exits(4, &format!("PATH=$LAB/bin; {INIT} {flags}"));
    init("--tracker beads").says("bd is not on PATH");
    assert!(!lab.has(".beads"));
    lab.write(".beads/config.yaml", "");
    init("").says("bd is not on PATH").says("git tf init --tracker builtin");
    lab.write(".beads/issues.jsonl", "");
    init("").says("git tf init --tracker builtin && git tf import");
    lab.exits(4, "git tf ready").says("git tf init");
    lab.ok(&format!("{INIT} --tracker builtin; git tf new Rain"));
}

#[test]
#[ignore = "needs bd"]
fn a_stopped_or_missing_bd_is_an_error_and_never_an_empty_queue() {
    let lab = Lab::on_beads();
    let id = lab.file("Rain --check true");
    // The near end of a connection holds a port on which nothing listens.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let held = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let port = lab.read("../port");
    lab.write("../port", held.local_addr().unwrap().port().to_string());
    let commands = ["ready --json", "list", "new T", "export", "board", "init", &format!("flow {id}")];
    for command in commands {
        let ran = lab.exits(4, &format!("git tf {command}"));
        assert_eq!(ran.says("cannot reach its server").says("bd dolt start").stdout, "");
    }
    lab.ok("git commit -q --allow-empty -m 'Hooks do not ask the tracker'; mv ../bin/bd ../bd");
    for command in commands {
        lab.exits(4, &format!("PATH=$LAB/bin; git tf {command}")).says("bd is not on PATH");
    }
    lab.write("../port", port);
    lab.ok("mv ../bd ../bin/bd; mv .beads ../away");
    lab.exits(4, "git tf ready").says(".beads is gone");
    lab.ok("mv ../away .beads");
    assert_eq!(lab.each("id", "ready"), [id]);
}

#[test]
#[ignore = "needs bd"]
fn starting_beads_commits_nothing_and_passes_its_flags_on() {
    let lab = Lab::project().with_bd();
    let head = lab.tip("HEAD");
    lab.ok(&format!("echo x > staged; git add staged; {INIT} --tracker beads --dry-run"));
    assert!(!lab.has(".beads"));
    lab.ok(&format!("{INIT} --tracker beads; git tf hooks status"));
    assert_eq!((lab.tip("HEAD"), lab.out("git diff --cached --name-only")), (head, "staged".into()));
    assert!(lab.read("AGENTS.md").contains("git tf ready") && !lab.read("AGENTS.md").contains("MEMORY.md"));
    assert!(lab.file("Rain").starts_with("drip-"));
    lab.exits(3, "git tf init --prefix other").says("start with 'drip'");

    let lab = Lab::project().with_bd();
    lab.ok(&format!("{INIT} --tracker beads --stealth --skip-agents; git tf new Rain"));
    assert!(!lab.has("AGENTS.md"));
    assert_eq!(lab.out("git status --porcelain"), "");
}

#[test]
#[ignore = "needs bd"]
fn the_tickets_go_along_when_the_tracker_is_changed() {
    let lab = Lab::with_ticket().with_bd();
    lab.ok("git tf new Next --needs 1; git tf note 1 Mind; git tf remember FACT wet");
    let before = lab.json("git tf list --json");
    lab.ok("git tf init --tracker beads; bd show drip-1").says("Imported 2 tickets").says("Mind");
    assert_eq!(lab.json("git tf list --json"), before);
    lab.ok("git tf new Last; git tf init --tracker builtin; rm ../bin/bd");
    assert_eq!(lab.each("title", "list"), ["Skip rain", "Next", "Last"]);
}

#[test]
#[ignore = "needs bd"]
fn what_changed_in_one_tracker_survives_going_back_to_the_other() {
    let lab = Lab::with_ticket().with_bd();
    lab.ok("git tf new Next --needs 1; git tf new Third; git tf note 1 Mind; git tf remember FACT wet");
    lab.ok("git tf init --tracker beads; git tf dep 2 --remove 1; git tf dep 1 --needs 2; git tf move 2 done
            git tf edit 1 --title Renamed; git tf note 1 Later; git tf remember --forget $(git tf remember --json | cut -d'\"' -f4)");
    let before = lab.json("git tf list --json");
    lab.ok("git tf init --tracker builtin").says("2 brought up to date");
    assert_eq!(lab.json("git tf list --json"), before);
    assert_eq!(texts(&lab.ticket(1)["notes"]), ["Mind", "Later"]);
    assert_eq!(lab.json("git tf remember --json"), json!([]));

    // Another clone goes on using beads meanwhile.
    lab.ok("git tf edit 1 --title Mine; git tf edit 3 --title Mine; bd update drip-2 drip-3 --title Theirs");
    lab.ok("git tf init --tracker beads").says("left as this one has them: drip-3");
    assert_eq!(lab.each("title", "list"), ["Mine", "Theirs", "Theirs"]);
}

#[test]
#[ignore = "needs bd"]
fn an_unlabelled_ticket_is_backlog_unless_the_project_has_columns() {
    let lab = beads_project();
    // Priorities give the order, since the server rounds times to seconds.
    lab.ok("bd create --id drip-aaa Plain --priority 1");
    lab.ok(INIT).says("Tracker beads");
    lab.file("Ours");
    assert_eq!(lab.each("title", "ready"), ["Plain", "Ours"]);
    lab.ok("bd create --id drip-bbb Sorted --labels backlog --priority 3");
    assert_eq!(lab.each("title", "ready"), ["Ours", "Sorted"]);
    lab.ok("git tf move bbb done");
    assert_eq!(lab.show("aaa")["state"], "inbox");
    lab.exits(4, "git tf show aa").says("there is no ticket");
}

#[test]
#[ignore = "needs bd"]
fn ticket_flows_tickets_carry_on() {
    let lab = beads_project();
    lab.ok("bd create --id drip-aaa Vents --acceptance 'They open' --labels in-progress,kanban-7
            bd update drip-aaa --claim --notes 'Mind the hinge\nbranch: worktree-7-vents'
            git worktree add -q ../vents -b worktree-7-vents; (cd ../vents; echo x > vents; git add .; git commit -qm Vents)
            bd create --id drip-bbb Drips --labels testing,kanban-8 -d '## ✅ To verify\n1. Look at the floor'
            bd create --id drip-ccc Mop --labels backlog --deps drip-bbb
            bd create --id drip-ddd Shade --labels backlog --notes 'blocked by: #7'
            bd create --id drip-eee Heat --labels backlog --acceptance Warm --notes 'decision: open' -p 4");
    lab.ok(INIT);
    assert_eq!(lab.each("title", "ready"), ["Mop", "Heat"]);
    assert_eq!(lab.show("ddd")["needs"], json!(["drip-aaa"]));
    lab.ok("git tf edit ddd --ac Dark");
    assert_eq!(lab.show("ddd")["waits_for"], json!(["drip-aaa"]));
    lab.exits(2, "git tf pickup eee").says("decision: open");
    lab.ok("git tf show 8; git tf accept 8").says("Look at the floor");
    assert_eq!(lab.json("bd show drip-bbb --json")[0]["status"], "closed");

    lab.ok("git tf flow 7; test -f vents; test ! -e ../vents");
    let in_bd = &lab.json("bd show drip-aaa --json")[0];
    assert_has(
        in_bd,
        json!({"status": "open", "labels": ["kanban-7", "testing"], "notes": "Mind the hinge"}),
    );
    assert!(in_bd["description"].as_str().unwrap().starts_with("## ✅ To verify"));
    lab.ok("git tf pickup ddd");
    assert_has(
        &lab.json("bd show drip-ddd --json")[0],
        json!({"status": "in_progress", "labels": ["in-progress"], "notes": "blocked by: #7\nbranch: tf/drip-ddd-shade"}),
    );
}

#[test]
#[ignore = "needs bd"]
fn two_clones_never_claim_the_same_ticket() {
    let lab = Lab::on_beads();
    clone(&lab);
    for round in 0..6 {
        let id = lab.file(&format!("Rain{round} --ac Dry"));
        // bd's own claim refuses an assigned ticket, so that one is taken in another way.
        if round % 2 == 1 {
            lab.ok(&format!("bd update {id} --assignee Test"));
        }
        let rivals = [".", "../other"].map(|dir| lab.spawn(&format!("cd {dir}; git tf pickup {id}")));
        let mut ends = rivals.map(finish);
        ends.sort_by_key(|ran| ran.code);
        assert_eq!(ends.each_ref().map(|ran| ran.code), [0, 3], "{ends:?}");
        ends[1].says("is claimed by Test");
    }
    assert_eq!(lab.out("git branch --list 'tf/*'; git -C ../other branch --list 'tf/*'").lines().count(), 6);
}

#[test]
#[ignore = "needs bd"]
fn clones_that_edit_one_ticket_at_once_lose_no_edit() {
    let lab = Lab::on_beads();
    clone(&lab);
    lab.ok(&format!("git clone -q . ../third; cd ../third; {INIT}"));
    let id = lab.file("Rain");
    // A slow write leaves time for the others to read what it is about to replace.
    lab.ok("mv ../bin/bd ../bd");
    lab.script("../bin/bd", "[ \"$1\" != update ] || sleep 0.5; exec \"$LAB/bd\" \"$@\"");
    let edit = |dir| format!("cd ../{dir}; git tf edit {id} --ac {dir}1; git tf edit {id} --ac {dir}2");
    for ran in ["drip", "other", "third"].map(|dir| lab.spawn(&edit(dir))).map(finish) {
        assert_eq!(ran.code, 0, "{}", ran.stderr);
    }
    let ticket = lab.show(&id);
    let criteria = BTreeSet::from_iter(texts(&ticket["criteria"]));
    assert_eq!(criteria, BTreeSet::from(["drip1", "drip2", "other1", "other2", "third1", "third2"]));
    lab.ok(&format!("bd show {id} --json")).never_says("git-tf-editing");
}

#[test]
#[ignore = "needs bd"]
fn the_lock_of_a_killed_edit_is_hidden_and_then_removed() {
    let lab = Lab::on_beads();
    clone(&lab);
    let id = lab.file("Rain");
    lab.ok("mv ../bin/bd ../bd");
    lab.script("../bin/bd", "[ \"$1$DIE\" != updateyes ] || exec kill -9 $PPID; exec \"$LAB/bd\" \"$@\"");
    // Its own clone knows that it is dead. Another has to wait.
    for dir in ["drip", "other"] {
        lab.exits(137, &format!("DIE=yes git tf edit {id} --title Lost"));
        lab.ok(&format!("bd show {id} --json")).says("git-tf-editing");
        lab.ok(&format!("git tf show {id} --json; git tf export")).never_says("git-tf-editing");
        lab.ok(&format!("cd ../{dir}; git tf edit {id} --title {dir}"));
        lab.ok(&format!("bd show {id} --json")).never_says("git-tf-editing");
        assert_eq!(lab.show(&id)["title"], dir);
    }
}

#[test]
#[ignore = "needs bd"]
fn a_ticket_that_another_clone_holds_is_neither_closed_nor_landed_here() {
    let lab = Lab::on_beads();
    clone(&lab);
    let id = lab.file("Rain --check 'test -f rain.txt'");
    lab.ok(&format!("cd \"$(git tf pickup {id})\"; touch rain.txt; git add .; git commit -qm Rain"));
    lab.exits(3, &format!("cd ../other; git tf move {id} done")).says("is claimed by");
    lab.file(&format!("Next --needs {id}"));
    assert_eq!(
        lab.out(&format!("bd close {id} >&2; cd ../other; git tf ready")),
        "",
        "closing it is only a claim"
    );
    lab.exits(3, &format!("cd ../other; git tf pickup {id}")).says("is claimed by");
    lab.ok(&format!("cd ../other; git tf move {id} backlog; git tf pickup {id}"));
    for command in ["finish", "flow"] {
        lab.exits(3, &format!("git tf {command} {id}")).says("is claimed by");
    }
    lab.ok(&format!("(cd ../other; git tf abandon {id}); git tf finish {id}; test -f rain.txt"));
}

#[test]
#[ignore = "needs bd"]
fn a_flow_that_is_killed_after_any_write_to_bd_carries_on() {
    let lab = Lab::on_beads();
    // Kills the caller once bd has done its next write, before git tf can record that.
    lab.ok("mv ../bin/bd ../bd");
    lab.script(
        "../bin/bd",
        "\"$LAB/bd\" \"$@\" || exit
         if [ \"$1\" = update ] && mkdir \"$LAB/killed$(echo \"$2\" | cut -d= -f1)$3\" 2>/dev/null; then kill -9 $PPID; fi",
    );
    let id = lab.file("Rain --check 'test -f rain.txt'");
    let kills = (0..10).take_while(|_| lab.run(&format!("git tf flow {id}")).code == 137).count();
    assert!((3..10).contains(&kills), "{kills}");
    assert_has(&lab.show(&id), json!({"state": "done", "done_by": "proven"}));
    assert_eq!((lab.calls(), lab.out("git rev-list --merges --count main")), (1, "1".into()));
    lab.assert_nothing_left_behind();
}

#[test]
#[ignore = "needs bd"]
fn an_import_that_bd_refuses_part_of_adds_nothing() {
    let lab = Lab::on_beads();
    let line = |id: &str, label: String| format!("{}\n", json!({"id": id, "title": "T", "labels": [label]}));
    lab.write("../in.jsonl", line("drip-a", "short".into()) + &line("drip-b", "long".repeat(200)));
    lab.exits(4, "git tf import ../in.jsonl").says("bd import failed");
    assert_eq!(lab.out("git tf export"), "");
}

#[test]
#[ignore = "needs bd"]
fn a_cycle_in_an_import_is_kept_and_holds_its_tickets() {
    let lab = Lab::on_beads();
    let line = |id, need| format!("{}\n", json!({"id": id, "title": "T", "blocked_by": [need]}));
    lab.write("../in.jsonl", line("drip-a", "drip-b") + &line("drip-b", "drip-a"));
    lab.ok("git tf import ../in.jsonl").says("cycle");
    assert_eq!(lab.out("git tf ready"), "");
    lab.ok("git tf dep a --remove b");
    assert_eq!(lab.each("id", "ready"), ["drip-a"]);
}

#[test]
#[ignore = "needs bd"]
fn a_blocker_that_landed_elsewhere_holds_until_it_is_pulled() {
    let lab = Lab::on_beads();
    clone(&lab);
    let blocker = lab.file("Rain --check 'test -f rain.txt'");
    let next = lab.file(&format!("Next --ac Dry --needs {blocker}"));
    lab.ok(&format!("git tf flow {blocker}"));
    assert_eq!(lab.each("title", "ready"), ["Next"]);
    assert_eq!(lab.out("cd ../other; git tf ready"), "");
    lab.exits(3, &format!("cd ../other; git tf pickup {next}"))
        .says("landed in another clone")
        .says("git pull");
    lab.exits(3, &format!("cd ../other; git commit -q --allow-empty -m Mine; git tf pickup {next}"))
        .says("git pull --rebase");
    lab.ok(&format!(
        "cd ../other; git pull -q --rebase; git tf ready; test -f \"$(git tf pickup {next})/rain.txt\""
    ))
    .says("Next");
}

#[test]
#[ignore = "needs bd"]
fn a_check_from_the_shared_tracker_needs_a_yes_here_and_again_when_it_changes() {
    let lab = Lab::on_beads();
    clone(&lab);
    let id = lab.out("cd ../other; git tf new Rain --ac Dry --check 'touch \"$LAB/first\"'");
    assert_eq!(lab.show(&id)["criteria"][0]["check"], Value::Null);
    lab.ok(&format!("git tf trust {id} --yes"));
    assert_eq!(lab.show(&id)["criteria"][0]["check"], "touch \"$LAB/first\"");
    lab.ok(&format!(
        "cd ../other; git tf edit {id} --remove-ac AC1 --ac Dry --check 'touch \"$LAB/second\"'"
    ));
    lab.ok(&format!("git tf edit {id} -p 1; git tf flow {id}"));
    assert_eq!(
        (&lab.show(&id)["state"], lab.has("../first"), lab.has("../second")),
        (&json!("testing"), false, false)
    );
}

#[test]
#[ignore = "needs bd"]
fn an_agent_that_closes_its_ticket_in_bd_has_landed_nothing() {
    let lab = Lab::on_beads();
    let id = lab.file("Rain --check 'test -f rain.txt'");
    lab.file(&format!("Next --needs {id}"));
    lab.agent(&format!(
        "bd close $GIT_TF_TICKET && git tf ready > \"$LAB/ready.$CALL\"; echo $CALL > try; [ $CALL = 1 ] || touch rain.txt; {CLAIM}"
    ));
    lab.ok(&format!("git tf flow {id}"));
    assert_eq!((lab.read("../ready.1").as_str(), lab.calls()), ("", 2));
    assert_has(&lab.show(&id), json!({"state": "done", "done_by": "proven"}));
}

#[test]
#[ignore = "needs bd"]
fn bd_imports_an_export_and_gives_it_back() {
    let source = Lab::project().initialized().with_fixtures();
    source.ok("for path in issues.jsonl KANBAN.md tick; do git tf import ../in/$path; done
               git tf new Mine --ac Dry --check true --needs 8; git tf note 130 one; git tf note 130 two");
    let lab = beads_project();
    lab.write("../export.jsonl", source.out("git tf export"));
    lab.ok("bd import ../export.jsonl; bd show drip-130; bd memories").says("two").says("200 ms");

    let back = Lab::project().initialized();
    back.write("../export.jsonl", lab.out("bd export"));
    back.ok("git tf import ../export.jsonl; git tf trust --all --yes");
    assert_eq!(back.json("git tf list --json"), source.json("git tf list --json"));
    assert_eq!(texts(&back.ticket(130)["notes"]), ["one", "two"]);
}

/// Tickets in every status, with blockers, and with parents one level deep, where bd and git tf agree.
fn random_backlog(count: usize) -> String {
    let mut random = fastrand::Rng::with_seed(7);
    let line = |n: usize| {
        let edge = |to, kind| json!({"issue_id": format!("drip-{n}"), "depends_on_id": format!("drip-{to}"), "type": kind});
        let is_epic = n.is_multiple_of(10);
        let earlier = (0..n - n % 10).filter(|to| !to.is_multiple_of(10));
        let count = random.usize(..3);
        let kinds = ["blocks", "blocks", "conditional-blocks", "related"];
        let mut edges: Vec<_> =
            random.choose_multiple(earlier, count).into_iter().map(|to| edge(to, kinds[to % 4])).collect();
        edges.extend((!is_epic && random.bool()).then(|| edge(n - n % 10, "parent-child")));
        let statuses =
            ["open", "open", "open", "closed", "closed", "in_progress", "deferred", "blocked", "pinned"];
        let status = if is_epic { "open" } else { random.choice(statuses).unwrap() };
        let ticket = json!({
            "id": format!("drip-{n}"), "title": format!("Ticket {n}"), "status": status, "priority": n % 5,
            "issue_type": if is_epic { "epic" } else { "task" }, "dependencies": edges,
            "closed_at": (status == "closed").then_some("2026-03-14T09:00:00Z"),
            "comments": [{"author": "bo", "text": "Seen", "created_at": "2026-03-14T09:00:00Z"}],
            "metadata": {"git_tf": {"criteria": [{"id": "AC1", "text": "Dry", "check": "true", "status": "open"}]}},
            "acceptance_criteria": "- Dry",
        });
        format!("{ticket}\n")
    };
    (0..count).map(line).collect()
}

#[test]
#[ignore = "needs bd"]
fn ready_agrees_with_bd_and_no_command_calls_it_for_each_ticket() {
    let (lab, builtin) = (beads_project(), Lab::project().initialized());
    for lab in [&lab, &builtin] {
        lab.write("../backlog.jsonl", random_backlog(150));
    }
    lab.ok(&format!("bd import ../backlog.jsonl; {INIT}"));
    builtin.ok("git tf import ../backlog.jsonl");
    let by_bd = lab.json("bd ready -n 0 --exclude-type epic --json");
    let by_bd: BTreeSet<_> =
        by_bd.as_array().unwrap().iter().map(|ticket| ticket["id"].as_str().unwrap().to_owned()).collect();
    assert!(by_bd.len() > 10, "{by_bd:?}");
    for lab in [&lab, &builtin] {
        assert_eq!(BTreeSet::from_iter(lab.each("id", "ready")), by_bd);
    }

    let listed = lab.json("git tf list --json");
    lab.ok("mv ../bin/bd ../bd");
    lab.script("../bin/bd", "[ \"$1\" != sql ] && exec \"$LAB/bd\" \"$@\"");
    assert_eq!(lab.json("git tf list --json"), listed, "a bd without `sql` gives the same");
    lab.ok("mv ../bd ../bin/bd");

    lab.write("../more.jsonl", random_backlog(150).replace("drip-", "more-"));
    for command in
        ["ready", "list", "show drip-149", "board", "export", "trust --all --yes", "import ../more.jsonl"]
    {
        lab.ok(&format!(": > ../bd.log; git tf {command}"));
        assert!(lab.read("../bd.log").lines().count() <= 10, "{command}: {}", lab.read("../bd.log"));
    }
}

#[test]
#[ignore = "needs bd"]
fn detox_takes_the_rule_out_of_what_the_real_bd_wrote() {
    let lab = beads_project();
    let before = lab.read("AGENTS.md");
    lab.ok("bd prime; git tf bd-detox").says("AGENTS.md");
    let kept: Vec<_> = before.lines().filter(|line| !line.contains("MEMORY.md")).collect();
    assert_eq!(kept.len() + 1, before.lines().count());
    assert!(lab.read("AGENTS.md").starts_with(&kept.join("\n")));
    lab.ok("bd prime; cat AGENTS.md").says("git tf ready").never_says("MEMORY.md");
    lab.ok(
        "echo 'Mind the valve.' >> AGENTS.md; git tf bd-detox --skip-agents; grep 'Mind the valve' AGENTS.md",
    );
    lab.ok("cp .git/tf/removed/AGENTS.md .; sed -i.old '$d' AGENTS.md; git tf bd-detox --skip-agents; test ! -e AGENTS.md");
}
