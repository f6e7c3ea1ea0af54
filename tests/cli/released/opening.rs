//! Everything that the release stored is read back.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{fixture, released_project};
use crate::lab::Lab;

const EVENTS: &str = "abandoned accepted agent_ended agent_started audited checked_out claimed closed collected
    consulted consulting deployed enlisted escalated faulted issue landed landing overridden parked planned rejected
    released repinned reviewed sent_back set_up spent submitted swept trunk_red verified worktree_lost worktree_moved";
const ISSUE_EVENTS: &str =
    "agreed answered approved based commented drafted failed filed gave_up lent merged moved
    opened pushing ready shared withdrawn";

/// Today's JSON may have more fields than the release's, and must have all of those.
#[track_caller]
fn assert_contains(today: &Value, released: &Value, place: &str) {
    match (today, released) {
        (Value::Object(today), Value::Object(released)) => {
            for (name, value) in released {
                let Some(now) = today.get(name) else { panic!("{place}.{name} is gone") };
                assert_contains(now, value, &format!("{place}.{name}"));
            }
        }
        (Value::Array(today), Value::Array(released)) => {
            assert_eq!(today.len(), released.len(), "the length of {place}");
            for (index, (now, value)) in today.iter().zip(released).enumerate() {
                assert_contains(now, value, &format!("{place}[{index}]"));
            }
        }
        _ => assert_eq!(today, released, "{place}"),
    }
}

/// The first two columns of a query on the store as the release left it. The second holds JSON.
fn released_rows(lab: &Lab, query: &str) -> Vec<(String, Value)> {
    let store = rusqlite::Connection::open_in_memory().unwrap();
    store.execute_batch(&fixture(lab, "store.sql")).unwrap();
    let mut statement = store.prepare(query).unwrap();
    let rows = statement.query_map([], |row| Ok((row.get(0)?, row.get::<_, String>(1)?))).unwrap();
    rows.map(Result::unwrap).map(|(key, json)| (key, serde_json::from_str(&json).unwrap())).collect()
}

/// Schema 2 has an event of its own for the steps of a pull request.
fn migrated(event: &Value) -> Value {
    let of_pull =
        ["based", "agreed", "pushing", "shared", "drafted", "commented", "ready", "withdrawn", "merged"];
    let mut event = event.clone();
    if of_pull.iter().any(|milestone| event["milestone"] == *milestone) {
        event["event"] = "pull".into();
    }
    event
}

#[test]
fn every_event_is_read_back() {
    let lab = released_project();
    let journal =
        released_rows(&lab, "SELECT ticket, json_set(event, '$.at', at) FROM journal ORDER BY position");
    let kinds =
        |tag: &str| journal.iter().filter_map(|(_, event)| event[tag].as_str()).collect::<BTreeSet<_>>();
    assert_eq!(kinds("event"), EVENTS.split_whitespace().collect());
    assert_eq!(kinds("milestone"), ISSUE_EVENTS.split_whitespace().collect());

    for id in journal.iter().map(|(id, _)| id).collect::<BTreeSet<_>>() {
        let stored =
            journal.iter().filter(|(ticket, _)| ticket == id).map(|(_, event)| migrated(event)).collect();
        assert_contains(&lab.json(&format!("git tf log {id} --json")), &stored, id);
        lab.ok(&format!("git tf log {id} --full"));
    }
    lab.ok("git tf log 1").says("All done.");
}

#[test]
fn every_ticket_is_shown_as_the_release_showed_it() {
    let lab = released_project();
    for line in fixture(&lab, "tickets.jsonl").lines() {
        let mut released: Value = serde_json::from_str(line).unwrap();
        let id = &released["id"].as_str().unwrap().to_owned();
        // It was merged on GitHub. The release showed the merge that it had tested, which is on no branch.
        if id == "drip-16" {
            released["merge"] = lab.ticket(16)["merge"].clone();
            lab.ok(&format!("git merge-base --is-ancestor {} main", released["merge"]));
        }
        assert_contains(&lab.json(&format!("git tf show {id} --json")), &released, id);
    }
    assert_eq!(lab.json("git tf list --json").as_array().unwrap().len(), 19);
    assert_eq!(lab.out("git tf new Next"), "drip-20");
}

#[test]
fn the_runs_are_read_back_and_the_audit_finds_nothing() {
    let lab = released_project();
    lab.ok("git tf status").says("16 (flow --serial drip-10 drip-5) was cut off").says("git tf resume 16");
    lab.ok("git tf checkpoints").says("drip-5");
    lab.ok("git tf hooks audit");
}

#[test]
fn attestations_and_archives_outlive_a_new_landing() {
    let lab = released_project();
    let attestations = released_rows(&lab, "SELECT oid, attestation FROM attestations");
    lab.ok("git tf finish 13; git gc -q --prune=now; git fsck");
    assert_eq!((lab.landings(13), attestations.len()), (1, 7));
    for (commit, attestation) in attestations {
        assert_contains(&lab.json(&format!("git notes --ref tf show {commit}")), &attestation, &commit);
    }
    // The guard lets the release's landings be undone and redone.
    lab.ok("git branch now; git reset -q --hard refs/tf/landed/drip-1^; git merge -q --ff-only now");
    assert_eq!(
        lab.out("git show refs/tf/archive/drip-8/1:second refs/tf/archive/drip-8/1:untracked"),
        "2\n3"
    );
    assert_eq!(
        lab.out("cat .git/tf/archive/drip-1/1/.env .git/tf/archive/drip-8/1/notes.log"),
        "LITRES=6\n4"
    );
}
