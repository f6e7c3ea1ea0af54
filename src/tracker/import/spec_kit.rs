//! spec-kit's `tasks.md`: one feature's tasks in phases. It becomes an epic.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use regex::Regex;
use serde_json::json;

use super::kanban::{Bullet, Line, id_from, lines};
use super::{Location, Parsed, read_text};
use crate::text;
use crate::ticket::spec::Spec;
use crate::ticket::{State, acceptance};
use crate::tracker::record::{Fields, Record};

pub const FILE: &str = "tasks.md";

/// After the check box: `T012 [P] [US1] The words`.
static TASK: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r"^[*~]*(?<id>T[0-9]+[A-Za-z0-9.-]*?)[*:.]*\s+(?<marks>(?:\[[^\]]*\]\s+)*)(?<words>.+)")
});

struct Task {
    place: Location,
    id: String,
    title: String,
    is_done: bool,
    /// It is marked `[P]`, and need not wait for its marked neighbours.
    is_parallel: bool,
    phase: String,
    details: String,
}

pub fn has_tasks(content: &str) -> bool {
    let is_task = |bullet: Bullet| bullet.is_checked.is_some() && TASK.is_match(bullet.words);
    lines(content).any(|(_, line)| matches!(line, Line::Text(line) if Bullet::of(line).is_some_and(is_task)))
}

impl Parsed {
    pub(super) fn spec_kit(&mut self, file: &Path, content: &str) -> Result<()> {
        let (tasks, prose) = self.tasks_and_prose(&Location::of(file), content);
        let epic = epic(file, content, &prose)?;
        let epic_id = epic.id.clone();
        self.records.push((Location::of(file), epic));
        // The step before, which a task waits for, and the one that it is part of.
        let (mut awaited, mut step) = (Vec::new(), Vec::new());
        for (index, task) in tasks.iter().enumerate() {
            let joins = |before: &Task| before.is_parallel && task.is_parallel && before.phase == task.phase;
            if !tasks[..index].last().is_some_and(joins) && !step.is_empty() {
                awaited = std::mem::take(&mut step);
            }
            let id = self.unused_id(format!("{epic_id}.{}", task.id), &task.place);
            let details = textwrap::dedent(&task.details);
            let description = format!("{details}\n\nFrom {}, under: {}", file.display(), task.phase);
            let criteria = [vec![task.title.clone()], acceptance::in_description(&details)].concat();
            let record = Record::read(Fields::of(json!({
                "id": id,
                "title": task.title,
                "description": description.trim(),
                "acceptance_criteria": criteria,
                "status": if task.is_done { State::Done } else { State::Backlog },
                "priority": 2,
                "parent": epic_id,
                "dependencies": if task.is_done { &[][..] } else { &awaited[..] },
            }))?)?;
            self.records.push((task.place.clone(), record));
            step.extend((!task.is_done).then_some(id));
        }
        if tasks.iter().all(|task| task.is_done) {
            self.records[0].1.status = State::Done.to_string();
        }
        self.rank_in_order();
        Ok(())
    }

    /// The tasks, and the file without their lines.
    fn tasks_and_prose(&mut self, file: &Location, content: &str) -> (Vec<Task>, String) {
        let (mut tasks, mut phase) = (Vec::<Task>::new(), "");
        let mut prose: Vec<_> = content.lines().map(Some).collect();
        // The indentation of the last task, while the lines below it may be its own.
        let mut task_indent = None;
        for (number, line) in lines(content) {
            let line = match line {
                Line::Heading(_, heading) => {
                    (phase, task_indent) = (heading.trim_matches(['#', ' ']), None);
                    continue;
                }
                Line::Text(line) => line,
            };
            let indent = line.len() - line.trim_start().len();
            if let Some(last) = tasks.last_mut().filter(|_| task_indent.is_some_and(|own| indent > own)) {
                last.details += &format!("{line}\n");
                prose[number - 1] = None;
                continue;
            }
            task_indent = None;
            let Some(Bullet { is_checked: Some(is_done), words }) = Bullet::of(line) else { continue };
            let Some(parts) = TASK.captures(words) else {
                self.remarks
                    .add("left in the epic's text, as it has no number such as T001", file.at(number));
                continue;
            };
            tasks.push(Task {
                place: file.at(number),
                id: parts["id"].to_lowercase(),
                title: parts["words"].into(),
                is_done,
                is_parallel: parts["marks"].contains("[P]"),
                phase: phase.into(),
                details: String::new(),
            });
            task_indent = Some(indent);
            prose[number - 1] = None;
        }
        (tasks, prose.into_iter().flatten().collect::<Vec<_>>().join("\n"))
    }
}

/// It is named after the feature's folder. Its criteria are the scenarios of the `spec.md` there, and those in `prose`.
fn epic(file: &Path, content: &str, prose: &str) -> Result<Record> {
    let real = file.canonicalize()?;
    let folder = real.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    let heading = lines(content).find_map(|(_, line)| match line {
        Line::Heading(_, heading) => Some(heading.trim_matches(['#', ' '])),
        Line::Text(_) => None,
    });
    let title = heading.map_or(&*folder, |heading| heading.strip_prefix("Tasks:").unwrap_or(heading).trim());
    let is_features_folder = folder.starts_with(|c: char| c.is_ascii_digit());
    let (spec, mut criteria) = (file.with_file_name("spec.md"), Vec::new());
    let mut description = format!("The tasks in {}.", file.display());
    if spec.is_file() {
        let flawed = |line, why| Location::of(&spec).at(line).broken(anyhow!("{why}"));
        criteria = Spec::parse(&read_text(&spec)?).map_err(|flaw| flawed(flaw.line, flaw.why))?.criteria;
        description += &format!(" What they are for is in {}.", spec.display());
    }
    description += &format!("\n\n{prose}");
    criteria.extend(acceptance::in_description(prose));
    Record::read(Fields::of(json!({
        "id": id_from(&if is_features_folder { folder.replace('-', " ") } else { title.into() })?,
        "title": title,
        "description": description,
        "acceptance_criteria": criteria,
        "issue_type": "epic",
        "status": State::Backlog,
        "priority": 2,
    }))?)
}
