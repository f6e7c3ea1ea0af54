//! Every ticket, read with `bd sql`. On a large project `bd export` takes many times as long.

use std::collections::HashMap;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Beads, bd};

/// All that a `Ticket` is made from. Named one by one, so that a bd with other tables says so.
const COLUMNS: &str = "id, title, description, acceptance_criteria, notes, status, priority, issue_type, \
    assignee, created_at, defer_until, pinned, is_template, ephemeral, metadata";

impl Beads {
    /// In the shape of `bd export`'s lines. None if this bd cannot answer in SQL.
    pub(super) fn read_tables(&self) -> Result<Option<Vec<Value>>> {
        // Tickets first, so that one which is made meanwhile is not seen without its blockers.
        let Some(mut tickets) = self.rows(&format!("SELECT {COLUMNS} FROM issues"))? else { return Ok(None) };
        let edges = self.rows("SELECT * FROM dependencies")?;
        let (Some(edges), Some(labels)) = (edges, self.rows("SELECT issue_id, label FROM labels")?) else {
            return Ok(None);
        };
        let mut edges: Vec<_> = edges.iter().map(edge).collect();
        edges.sort_by_cached_key(|edge| edge["depends_on_id"].to_string());
        let mut edges = by_ticket(edges, |edge| edge);
        let mut labels = by_ticket(labels, |row| row["label"].clone());
        for ticket in &mut tickets {
            let id = ticket["id"].to_string();
            ticket["dependencies"] = edges.remove(&id).into();
            ticket["labels"] = labels.remove(&id).into();
        }
        Ok(Some(tickets))
    }

    fn rows(&self, query: &str) -> Result<Option<Vec<Value>>> {
        Ok(match self.bd("sql")?.operands([query]).attempt()?.map(|answer| bd::parse(&answer)) {
            Ok(Ok(Value::Array(rows))) if rows.iter().all(Value::is_object) => Some(rows),
            _ => None,
        })
    }
}

/// Since bd 1.0.5 there is a column for each kind of target.
fn edge(row: &Value) -> Value {
    let columns = ["depends_on_id", "depends_on_issue_id", "depends_on_wisp_id", "depends_on_external"];
    let target = columns.into_iter().find_map(|column| row[column].as_str().filter(|id| !id.is_empty()));
    json!({"issue_id": row["issue_id"], "depends_on_id": target, "type": row["type"]})
}

fn by_ticket(rows: Vec<Value>, item: impl Fn(Value) -> Value) -> HashMap<String, Vec<Value>> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    for row in rows {
        groups.entry(row["issue_id"].to_string()).or_default().push(item(row));
    }
    groups
}
