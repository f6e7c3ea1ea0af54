//! What each check printed before and after a change, kept for the report. Evidence holds no output, since it can be pushed.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::trial::Trial;
use crate::repo::Oid;
use crate::store::{ResultKey, Store};

#[derive(Clone, Serialize, Deserialize)]
pub struct CheckOutput {
    pub command: String,
    /// The last lines of each run. None if there was no run before.
    pub before: Option<Vec<String>>,
    pub after: Vec<String>,
}

fn key(tree: &Oid) -> ResultKey<'_> {
    ResultKey { tree: tree.as_str(), setup: "", purpose: "outputs", command: "" }
}

pub fn keep(store: &Store, tree: &Oid, trial: &Trial) -> Result<()> {
    let mut outputs = Vec::new();
    for tried in &trial.criteria {
        let before = tried.before.as_ref().and_then(|before| Some(before.result.as_ref()?.output.clone()));
        let after = tried.after.as_ref();
        outputs.extend(after.map(|after| CheckOutput {
            command: after.task.command.clone(),
            before,
            after: after.output.clone(),
        }));
    }
    store.set_result(key(tree), &outputs)
}

pub fn of(store: &Store, tree: &Oid) -> Result<Vec<CheckOutput>> {
    Ok(store.result(key(tree))?.unwrap_or_default())
}
