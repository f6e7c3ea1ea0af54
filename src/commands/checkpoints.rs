//! Every journalled step of a run is a checkpoint. Resuming from one rolls nothing back.

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde::Serialize;

use super::open_runs::open_runs;
use crate::error::Failure;
use crate::lifecycle::Event;
use crate::project::Project;
use crate::runs::{Route, RunRecord, Tally};
use crate::store::Runs;
use crate::ticket::TicketId;

#[derive(Serialize)]
pub struct Checkpoint {
    /// `<run>-<step>`.
    pub id: String,
    pub timestamp: Timestamp,
    pub command: String,
    pub epic_id: Option<TicketId>,
    pub ticket: TicketId,
    /// Agent calls so far.
    pub iteration: u32,
    pub total_cost: f64,
    pub completed_tasks: Vec<TicketId>,
    #[serde(skip)]
    pub event: Event,
}

/// The newest `most` of the steps that `counts`, newest first.
pub fn checkpoints(
    project: &Project,
    epic: Option<&TicketId>,
    most: usize,
    counts: fn(&Event) -> bool,
) -> Result<Vec<Checkpoint>> {
    let mut all = Vec::new();
    for record in RunRecord::read(&project.store, Runs::All)? {
        let epic_id = if let Route::Epic(id) = &record.route { Some(id.clone()) } else { None };
        if all.len() >= most || epic.is_some() && epic != epic_id.as_ref() {
            continue;
        }
        let entries = project.store.journal_of_run::<Event>(record.number)?;
        let mut skipped =
            entries.iter().filter(|entry| counts(&entry.event)).count().saturating_sub(most - all.len());
        let mut tally = Tally::default();
        let mut own = Vec::new();
        for (step, entry) in (1..).zip(entries) {
            tally.add(&entry.ticket, &entry.event);
            if !counts(&entry.event) {
                continue;
            } else if skipped > 0 {
                skipped -= 1;
                continue;
            }
            own.push(Checkpoint {
                id: format!("{}-{step}", record.number),
                timestamp: entry.at,
                command: record.command(),
                epic_id: epic_id.clone(),
                ticket: entry.ticket,
                iteration: tally.spend.calls,
                total_cost: tally.spend.dollars,
                completed_tasks: tally.landed().cloned().collect(),
                event: entry.event,
            });
        }
        all.extend(own.into_iter().rev());
    }
    Ok(all)
}

/// The run of a checkpoint, the run with that number, or the last one that was cut short.
pub fn run_to_resume(project: &Project, typed: Option<&str>) -> Result<Option<RunRecord>> {
    let store = &project.store;
    let Some(typed) = typed else {
        let mut open = open_runs(project)?;
        open.sort_by_key(|record| record.holder(store).is_some());
        return Ok(open.into_iter().next());
    };
    let (number, step) = typed.trim().split_once('-').unwrap_or((typed.trim(), "0"));
    if let (Ok(number), Ok(step)) = (number.parse(), step.parse::<usize>())
        && let Some(record) = RunRecord::numbered(store, number)?
        && step <= store.journal_of_run::<Event>(number)?.len()
    {
        return Ok(Some(record));
    }
    bail!(Failure::error(format!("there is no checkpoint '{typed}'")).hint("to see them", ["checkpoints"]))
}
