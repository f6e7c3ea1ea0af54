//! A backlog of any size, in each form that `import` reads.

use fastrand::Rng;
use serde_json::{Value, json};

const TICKETS_PER_EPIC: usize = 50;
const STATUSES: [&str; 10] =
    ["open", "open", "open", "open", "open", "open", "closed", "closed", "closed", "in_progress"];

/// Beads records. A ticket needs only earlier ones and epics are flat, so bd and git tf agree on what is ready.
pub fn records(count: usize) -> Vec<Value> {
    let mut random = Rng::with_seed(1);
    let record = |number: usize| {
        let (id, epic) = (format!("app-{number}"), number - number % TICKETS_PER_EPIC);
        let edge = |to, kind| json!({"issue_id": id, "depends_on_id": format!("app-{to}"), "type": kind});
        let earlier = (number.saturating_sub(200)..number).filter(|to| !to.is_multiple_of(TICKETS_PER_EPIC));
        let need_count = if number == epic { 0 } else { random.choice([0, 0, 1, 1, 2, 3]).unwrap() };
        let mut edges: Vec<_> =
            random.choose_multiple(earlier, need_count).into_iter().map(|to| edge(to, "blocks")).collect();
        edges.extend((number != epic && random.usize(..3) == 0).then(|| edge(epic, "parent-child")));
        let status = if number == epic { "open" } else { random.choice(STATUSES).unwrap() };
        let time = jiff::Timestamp::from_second(1_760_000_000 + 60 * number as i64).unwrap();
        json!({
            "id": id,
            "title": format!("Report malformed rows when importing format {number}"),
            "description": "The importer stops at the first malformed row and does not say which. ".repeat(4),
            "acceptance_criteria": "- A malformed row is named\n- The rows after it are imported",
            "status": status,
            "priority": random.u8(0..=4),
            "issue_type": if number == epic { "epic" } else { random.choice(["task", "bug", "feature"]).unwrap() },
            "labels": [format!("area-{}", number % 7)],
            "created_at": time,
            "updated_at": time,
            "closed_at": (status == "closed").then_some(time),
            "dependencies": edges,
        })
    };
    (0..count).map(record).collect()
}

pub fn jsonl(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

/// The ids at the far end of a record's edges of one kind.
fn targets<'a>(record: &'a Value, kind: &str) -> Vec<&'a str> {
    let edges = record["dependencies"].as_array().unwrap().iter().filter(|edge| edge["type"] == kind);
    edges.map(|edge| edge["depends_on_id"].as_str().unwrap()).collect()
}

pub fn ticker_task(record: &Value) -> String {
    let mut task = record.clone();
    task["blocked_by"] = json!(targets(record, "blocks"));
    task["parent"] = json!(targets(record, "parent-child").first());
    task["dependencies"] = Value::Null;
    format!("{task:#}\n")
}

pub fn board(records: &[Value]) -> String {
    let row = |record: &Value| {
        let [id, tag, title] = ["id", "issue_type", "title"].map(|name| record[name].as_str().unwrap());
        let needs = targets(record, "blocks").join(", ");
        let note = if needs.is_empty() { "—".into() } else { format!("blocked by: {needs}") };
        format!("| {id} | `{tag}` | {title} | {note} |\n")
    };
    let column = |(heading, status): (&str, &str)| {
        let rows: String = records.iter().filter(|record| record["status"] == status).map(row).collect();
        format!("## {heading}\n\n| # | Tag | Title | Note |\n|---|---|---|---|\n{rows}\n")
    };
    [("Backlog", "open"), ("In Progress", "in_progress"), ("Done", "closed")].map(column).concat()
}
