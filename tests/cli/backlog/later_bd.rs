//! bd 1.x. No package registry has its binary, so `later-bd.py` applies its rules in front of the real 0.62.

use std::path::Path;

use super::{FIXTURES, texts, variable};
use crate::lab::{CLAIM, Lab};

fn on_later_bd() -> Lab {
    let lab = Lab::on_beads();
    let python = Path::new(&variable("TEST_BD")).with_file_name("python");
    let stand_in = shell_words::join([&python.to_string_lossy(), &*format!("{FIXTURES}/later-bd.py")]);
    lab.ok("mv ../bin/bd ../real-bd");
    lab.script("../bin/bd", &format!("exec {stand_in} \"$LAB/real-bd\" \"$@\""));
    lab
}

#[test]
#[ignore = "needs bd"]
fn notes_reach_the_agent_and_an_assigned_ticket_is_picked_up_abandoned_and_landed() {
    let lab = on_later_bd();
    let id = lab.file("Rain --check 'test -f rain.txt'");
    lab.ok(&format!("git tf note {id} 'Mind the frost'; bd update --assignee=ana -- {id}"));
    assert_eq!(texts(&lab.show(&id)["notes"]), ["Mind the frost"]);
    lab.ok("git tf export").says("Mind the frost");
    lab.ok(&format!("git tf pickup {id}; git tf abandon {id}"));
    assert_eq!(lab.show(&id)["state"], "backlog");

    lab.ok(&format!("bd update --notes='By hand' -- {id}; git tf flow {id}"));
    assert!(lab.prompt(1).contains("Mind the frost"));
    let stored = &lab.json(&format!("bd show {id} --json"))[0];
    assert_eq!(
        (&stored["status"], stored["notes"].as_str().map(str::trim)),
        (&"closed".into(), Some("By hand"))
    );
}

#[test]
#[ignore = "needs bd"]
fn a_ticket_closes_although_its_blocker_is_in_testing() {
    let lab = on_later_bd();
    lab.agent(&format!("touch rain.txt $GIT_TF_TICKET; {CLAIM}"));
    let blocker = lab.file("Valve --ac 'It is silent'");
    let id = lab.file(&format!("Rain --check 'test $(ls drip-* | wc -l) = 2' --needs {blocker}"));
    for mode in ["", "BD_SERVER_MODE=1"] {
        let ready = lab.out(&format!(": > ../bd.log; {mode} git tf ready"));
        assert!(ready.contains(&blocker) && !ready.contains(&id), "{ready}");
        assert_eq!(lab.read("../bd.log").contains("export"), mode.is_empty());
    }
    lab.run(&format!("git tf flow {blocker}"));
    lab.ok(&format!("git tf flow {id}"));
    assert_eq!((&lab.show(&blocker)["state"], &lab.show(&id)["state"]), (&"testing".into(), &"done".into()));
}

#[test]
#[ignore = "needs bd"]
fn a_newer_bd_is_warned_of_and_one_that_hides_notes_is_an_error() {
    let lab = on_later_bd();
    lab.ok("git tf status").never_says("only up to");
    lab.ok("BD_VERSION=1.10.0 git tf status").says("bd is 1.10.0, and git tf knows it only up to 1.3");
    lab.ok("BD_VERSION=2.0.0 git tf init").says("bd is 2.0.0");

    let id = lab.file("Rain");
    lab.ok(&format!("git tf note {id} Wait; mv ../bin/bd ../later-bd"));
    lab.script("../bin/bd", "[ \"$2\" = --help ] || exec \"$LAB/later-bd\" \"$@\"");
    lab.exits(4, &format!("git tf show {id}")).says("leaves out the comments");
}
