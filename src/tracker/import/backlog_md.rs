//! The folder of Backlog.md: a Markdown file for each task, with YAML on top.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::kanban::state_named;
use super::{Location, Parsed, read_text};
use crate::text;
use crate::ticket::{ALIAS_PREFIX, State, acceptance};
use crate::tracker::record::{Fields, Record};

/// The folders that are read, and the state that each gives its tasks. `archive` holds deleted ones.
const FOLDERS: [(&str, Option<State>); 3] =
    [("tasks", None), ("completed", Some(State::Done)), ("drafts", Some(State::Inbox))];

/// The folder that holds `tasks/`, given that one, `tasks/` itself or the project's.
pub fn folder_at(path: &Path) -> Result<Option<PathBuf>> {
    let mut candidates = vec![path.join("backlog"), path.join(".backlog"), path.into()];
    candidates.extend(path.canonicalize()?.ends_with("tasks").then(|| path.join("..")));
    for folder in candidates {
        for (name, _) in FOLDERS {
            // It names each file `ID - Title.md`.
            if files(&folder.join(name))?
                .iter()
                .filter_map(|file| file.file_name()?.to_str())
                .any(|name| name.contains(" - "))
            {
                return Ok(Some(folder));
            }
        }
    }
    Ok(None)
}

fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let mut files = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|file| {
        let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        name.ends_with(".md") && !name.starts_with('.') && name != "readme.md"
    });
    files.sort();
    Ok(files)
}

impl Parsed {
    pub(super) fn backlog_md(&mut self, folder: &Path) -> Result<()> {
        for (name, state) in FOLDERS {
            for file in files(&folder.join(name))? {
                let place = Location::of(&file);
                match task(&read_text(&file)?, state).map_err(|why| place.broken(why))? {
                    Some(mut record) => {
                        record.id = self.unused_id(record.id, &place);
                        record.labels.push(format!("{ALIAS_PREFIX}{}", record.id));
                        self.records.push((place, record));
                    }
                    None => self.remarks.add("not imported, as it has no front matter", place),
                }
            }
        }
        Ok(())
    }
}

/// None for a file with no front matter.
fn task(content: &str, state_of_folder: Option<State>) -> Result<Option<Record>> {
    let parts =
        text::pattern(r"(?s)\A\s*(?:# [^\n]*\s*)?---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\z)(.*)").captures(content);
    let Some(parts) = parts else { return Ok(None) };
    // Its earlier releases wrote names with a bare @, which YAML does not allow.
    let yaml = text::pattern(r"(?m)(^\w+: +|^ *- +|^\w+: *\[|, *)@").replace_all(&parts[1], "$1");
    let front: Value = serde_saphyr::from_str(&yaml).context("its front matter is not YAML")?;
    let mut fields = Fields::of(front)?;

    let body = text::pattern(r"(?m)^<!-- [A-Z_:]+:(BEGIN|END) -->\n?").replace_all(&parts[2], "");
    let criteria: Vec<_> =
        acceptance::in_description(&body).iter().map(|item| acceptance::without_number(item)).collect();
    let id = number_of(&fields.text("id")?);
    let status = fields.text("status")?;
    let status = state_of_folder.or(state_named(&status)).map_or(status, |state| state.to_string());
    let needs: Vec<_> = fields.texts("dependencies")?.iter().map(|id| number_of(id)).collect();
    let parent = number_of(&fields.text("parent_task_id")?);
    let created_at = fields.text("created_date")?;
    let priority = fields.take("priority").unwrap_or(json!("medium"));
    for (name, value) in [
        ("id", json!(id)),
        ("status", json!(status)),
        ("description", json!(body.trim())),
        ("acceptance_criteria", json!(criteria)),
        ("dependencies", json!(needs)),
        ("parent", json!(parent)),
        ("created_at", json!(created_at)),
        ("priority", priority),
    ] {
        fields.put(name, value);
    }
    // bd has one assignee, and takes it for a claim.
    if let Some(assignees) = fields.take("assignee") {
        fields.put("assignees", assignees);
    }
    Record::read(fields).map(Some)
}

/// `12.1` for `task-12.01`. A project that has changed its prefix still has the old one in its links.
fn number_of(id: &str) -> String {
    let id = id.trim().to_lowercase();
    let number = if id.starts_with("draft-") || id.starts_with("doc-") {
        &id
    } else {
        id.rsplit('-').next().unwrap_or_default()
    };
    let parts =
        number.split('.').map(|part| part.parse::<u32>().map_or(part.into(), |number| number.to_string()));
    parts.collect::<Vec<_>>().join(".")
}
