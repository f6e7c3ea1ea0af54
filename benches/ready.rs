//! `git tf ready` on a large backlog, against the `git status` that people already wait for.

#![allow(clippy::unwrap_used, clippy::print_stdout)]

mod support;

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};
use support::scratch::Scratch;
use support::timing::{compare, interleave, time};

const FILES: usize = 5_000;
const TICKETS: usize = 10_000;
const TICKETS_PER_EPIC: usize = 50;
const ROUNDS: usize = 101;
const TARGET: f64 = 3.0;

/// Each state with its share of the tickets, in percent.
const STATES: [(&str, usize); 6] =
    [("backlog", 55), ("done", 33), ("inbox", 5), ("dropped", 3), ("testing", 3), ("in-progress", 1)];

/// Tickets refer to each other by index, and only to earlier ones, so there is no cycle.
struct Ticket {
    state: &'static str,
    kind: &'static str,
    priority: u8,
    epic: Option<usize>,
    needs: BTreeSet<usize>,
}

fn main() {
    let scratch = Scratch::with_files(FILES);
    scratch.git(&["tf", "init", "--verify", "true", "--agent", "true", "--prefix", "app"]);
    let tickets = backlog();
    seed(&scratch, &tickets);

    let expected: BTreeSet<_> = (0..TICKETS).filter(|&index| is_ready(&tickets, index)).map(id).collect();
    let text = scratch.git(&["tf", "ready"]);
    let listed = text.lines().map(|line| line.split(' ').next().unwrap().to_owned());
    assert_eq!(listed.collect::<BTreeSet<_>>(), expected);
    let objects: Vec<Value> = serde_json::from_str(&scratch.git(&["tf", "ready", "--json"])).unwrap();
    let listed = objects.iter().map(|ticket| ticket["id"].as_str().unwrap().to_owned());
    assert_eq!(listed.collect::<BTreeSet<_>>(), expected);

    let dependencies: usize = tickets.iter().map(|ticket| ticket.needs.len()).sum();
    println!(
        "ready: {} of {TICKETS} tickets with {dependencies} dependencies, in a repository of {FILES} files",
        expected.len()
    );
    let [status, text, json] = interleave(
        ROUNDS,
        [
            &mut || time(|| scratch.git(&["status"])),
            &mut || time(|| scratch.git(&["tf", "ready"])),
            &mut || time(|| scratch.git(&["tf", "ready", "--json"])),
        ],
    );
    compare(("git tf ready", &text), ("git status", &status), Some(TARGET));
    compare(("git tf ready --json", &json), ("git status", &status), Some(TARGET));
}

fn id(index: usize) -> String {
    format!("app-{}", index + 1)
}

fn backlog() -> Vec<Ticket> {
    let mut random = Rng::with_seed(1);
    let states: Vec<_> =
        STATES.iter().flat_map(|&(state, share)| std::iter::repeat_n(state, share)).collect();
    let ticket = |index: usize| {
        let epic = index - index % TICKETS_PER_EPIC;
        let is_epic = index == epic;
        let need_count = if index == 0 { 0 } else { random.choice([0, 0, 1, 1, 2, 3]).unwrap() };
        Ticket {
            state: if is_epic { "backlog" } else { states[random.usize(..states.len())] },
            kind: if is_epic { "epic" } else { random.choice(["task", "bug", "feature", "chore"]).unwrap() },
            priority: random.u8(0..=4),
            epic: (!is_epic && random.usize(..3) == 0).then_some(epic),
            needs: (0..need_count).map(|_| random.usize(index.saturating_sub(200)..index)).collect(),
        }
    };
    (0..TICKETS).map(ticket).collect()
}

/// The rule, worked out apart from the program under test.
fn is_ready(tickets: &[Ticket], index: usize) -> bool {
    let is_free = |index: usize| {
        tickets[index].needs.iter().all(|&need| ["done", "testing", "dropped"].contains(&tickets[need].state))
    };
    let ticket = &tickets[index];
    ticket.state == "backlog" && ticket.kind != "epic" && is_free(index) && ticket.epic.is_none_or(is_free)
}

/// Writes to the store directly, as a process for each ticket would take far longer than the timing.
fn seed(scratch: &Scratch, tickets: &[Ticket]) {
    let mut db = rusqlite::Connection::open(scratch.repo.join(".git/tf/tf.sqlite")).unwrap();
    let transaction = db.transaction().unwrap();
    let insert = "INSERT INTO tickets
        (id, state, type, priority, parent, needs, title, done_by, created_at, labels, criteria, description)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, '2026-01-01T00:00:00Z', '[]', ?, ?)";
    let description = "The importer stops at the first malformed row and does not say which. ".repeat(4);
    for (index, ticket) in tickets.iter().enumerate() {
        let is_done = ticket.state == "done";
        let status = if is_done { "proven" } else { "open" };
        let criteria = json!([
            {"id": "AC1", "text": "A malformed row is named", "check": "make test-rows", "status": status},
            {"id": "AC2", "text": "The rows after it are imported", "check": null, "status": status},
        ]);
        let row = (
            id(index),
            ticket.state,
            ticket.kind,
            ticket.priority,
            ticket.epic.map(id),
            ticket.needs.iter().copied().map(id).collect::<Vec<_>>().join(" "),
            format!("Report malformed rows when importing format {index}"),
            is_done.then_some("proven"),
            criteria.to_string(),
            &description,
        );
        transaction.prepare_cached(insert).unwrap().execute(row).unwrap();
    }
    transaction.commit().unwrap();
}
