//! Ticker's `.tick/issues/`: a JSON file for each task, much like a beads record.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::Parsed;
use crate::ticket::{State, acceptance};
use crate::tracker::record::Fields;

/// bd would drop these, so they go into the metadata.
const OWN_FIELDS: [&str; 3] = ["run", "verdict", "started_at"];

pub fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|file| {
        let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        // Hidden ones are what editors and macOS leave beside a file.
        name.ends_with(".json") && !name.starts_with('.') && name != "config.json"
    });
    files.sort();
    Ok(files)
}

impl Parsed {
    pub(super) fn ticker(&mut self, folder: &Path) -> Result<()> {
        files(folder)?.iter().try_for_each(|file| self.json_file(file))
    }
}

/// Rewrites Ticker's fields as beads'. A beads record has none of them, and stays as it is.
pub fn translate(fields: &mut Fields) -> Result<()> {
    for (name, kind) in [("blocked_by", "blocks"), ("after", "after"), ("discovered_from", "discovered-from")]
    {
        for id in fields.texts(name)? {
            fields.push("dependencies", json!({"depends_on_id": id, "type": kind}))?;
        }
    }
    if let Some(reason) = fields.take("closed_reason") {
        fields.put("close_reason", reason);
    }
    let is_manual = fields.take("manual").is_some_and(|manual| manual == true || manual == "true");
    let awaited =
        Some(fields.word("awaiting")?).filter(|what| !what.is_empty()).or(is_manual.then(|| "work".into()));
    if let Some(what) = awaited {
        let status = fields.word("status")?;
        let is_closed = status == "closed" || status.parse() == Ok(State::Done);
        fields.put("status", if is_closed { status } else { format!("awaiting_{what}") }.into());
        if !is_closed {
            fields.push("labels", format!("awaiting-{what}").into())?;
        }
    }
    let gate = fields.word("requires")?;
    if !gate.is_empty() {
        // No command can show this criterion, so the ticket stops in Testing for a person.
        let (listed, description) = (fields.markdown("acceptance_criteria")?, fields.text("description")?);
        let mut criteria = Some(acceptance::items(&listed))
            .filter(|criteria| !criteria.is_empty())
            .unwrap_or_else(|| acceptance::in_description(&description));
        criteria.push(format!("A person has signed the work off ({gate})"));
        fields.put("acceptance_criteria", criteria.into());
        fields.put("description", description.into());
        fields.push("labels", format!("requires-{gate}").into())?;
    }
    let own: Map<_, _> =
        OWN_FIELDS.iter().filter_map(|&name| Some((name.into(), fields.take(name)?))).collect();
    if !own.is_empty() {
        let mut metadata = fields.object("metadata");
        metadata.extend(own);
        fields.put("metadata", Value::Object(metadata));
    }
    Ok(())
}
