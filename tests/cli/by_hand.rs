//! A person does the work between `pickup` and `finish`.

use crate::lab::Lab;

#[test]
fn no_agent_is_needed() {
    let lab = Lab::with_ticket();
    lab.ok("git config ticket-flow.agent no-such-agent; cd \"$(git tf pickup 1)\"; touch rain.txt; git add .; git commit -qm Rain; git tf finish")
        .says("go back with: cd ");
    assert_eq!(lab.state(1), "done");
    assert!(lab.json("git notes --ref tf show main")["agent"].is_null());
    lab.assert_nothing_left_behind();
}

#[test]
fn uncommitted_work_is_refused_by_name_and_left_alone() {
    let lab = Lab::with_ticket();
    lab.ok("cd \"$(git tf pickup 1)\"; touch rain.txt; git add .; git commit -qm Rain; echo more >> README; touch 'new file'");
    lab.exits(2, "git tf verify 1").says("README");
    lab.exits(2, "git tf finish 1").says("README").says("new file");
    lab.ok("git tf diff 1 --stat").says("new file");
    assert_eq!(lab.in_worktree(1, "git status --porcelain").stdout, " M README\n?? \"new file\"\n");
    assert_eq!(lab.landings(1), 0);
}

#[test]
fn red_is_refused_without_an_agent_or_an_escalation() {
    let lab = Lab::with_ticket();
    lab.ok("cd \"$(git tf pickup 1)\"; touch rain.txt; echo 'echo 9' > water.sh; git add .; git commit -qm Flood");
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&lab.exits(1, "git tf verify 1 --json").stdout).unwrap()["result"],
        "red"
    );
    for _ in 0..5 {
        lab.exits(3, "git tf finish 1").says("wrong amount of water");
    }
    assert_eq!((lab.calls(), lab.landings(1), lab.out("git tf list | wc -l").trim()), (0, 0, "1"));
}

#[test]
fn a_verdict_file_is_read_as_people_save_it_and_is_not_committed() {
    let lab = Lab::with_ticket();
    lab.ok("git tf edit 1 --ac 'It is quiet'; cd \"$(git tf pickup 1)\"; touch rain.txt");
    lab.write("../garbage", "{\"status\": ");
    lab.exits(4, "git tf finish 1 --verdict ../garbage").says("cannot use the verdict");
    lab.exits(4, "git tf finish 1 --verdict missing").says("cannot use the verdict");
    lab.exits(3, r#"echo '{"status": "blocked"}' | git tf finish 1 --verdict -"#);
    lab.write("../verdict", "\u{feff}# Result\r\n\r\n```json\r\n{\"status\": \"complete\",\r\n\"criteria\": [{\"id\": \"ac2\", \"manual\": \"Listen.\"}]}\r\n```\r\n");
    lab.in_worktree(1, "cp \"$LAB/verdict\" verdict.json; git tf finish --verdict verdict.json")
        .says("The agent suggests: Listen.");
    assert!(lab.has("rain.txt") && !lab.has("verdict.json"));
}

#[test]
fn a_ticket_with_unlanded_work_cannot_be_moved_past_the_landing() {
    let lab = Lab::with_ticket();
    lab.ok("cd \"$(git tf pickup 1)\"; touch rain.txt");
    lab.exits(3, "git tf move 1 done").says("unlanded work");
    lab.in_worktree(1, "git add .; git commit -qm Rain");
    for state in ["done", "testing", "dropped"] {
        lab.exits(3, &format!("git tf move 1 {state}")).says("unlanded work");
    }
    lab.exits(3, "git tf accept 1").says("git tf finish");
    lab.ok("git tf new Empty --ac x; git tf pickup 2; git tf move 2 dropped; git tf move 1 backlog; git tf pickup 1; git tf finish 1");
    lab.assert_nothing_left_behind();
}
