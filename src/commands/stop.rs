//! `stop`: ending one ticket's agent or check, from any terminal.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use crate::error::Failure;
use crate::lifecycle::Event;
use crate::process::interrupt;
use crate::project::{Project, lock_name, request_stop};
use crate::queue;
use crate::runs::RunRecord;
use crate::store::Runs;
use crate::ticket::{State, TicketId};

/// An agent that ignores every signal is gone well within this.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(50);

pub enum Stopped {
    /// A process was working on it.
    AtWork,
    /// A queue is going, and had not come to it.
    BeforeItsTurn,
    /// Nothing was working on it, or was about to.
    Nothing,
}

/// Returns once no process holds the ticket.
pub fn stop(project: &Project, id: &TicketId) -> Result<Stopped> {
    project.actor.must_be_person("stop a ticket")?;
    loop {
        if end_work_on(project, id)? {
            return Ok(Stopped::AtWork);
        }
        // A queue may take the ticket at this very moment.
        if let Some(_lock) = project.store.try_lock(&lock_name(id))?.acquired() {
            return keep_from_queues(project, id);
        }
    }
}

fn keep_from_queues(project: &Project, id: &TicketId) -> Result<Stopped> {
    let runs = RunRecord::read(&project.store, Runs::UnendedOrLast)?;
    let is_queue_going = runs.iter().any(|run| run.route.is_queue() && run.holder(&project.store).is_some());
    let is_open = matches!(project.tracker.get(id)?.state, State::Backlog | State::InProgress);
    if !is_queue_going || !is_open {
        return Ok(Stopped::Nothing);
    }
    project.store.append(id, &Event::Stopped)?;
    project.store.append(id, &Event::Parked { why: queue::stopped_before_its_turn(id) })?;
    Ok(Stopped::BeforeItsTurn)
}

/// False if no process held the ticket.
fn end_work_on(project: &Project, id: &TicketId) -> Result<bool> {
    let (start, mut was_running) = (Instant::now(), false);
    while let Some(pid) = project.store.holder(&lock_name(id)) {
        if start.elapsed() > LONGEST_WAIT {
            bail!(
                Failure::limit(format!(
                    "{id} has not stopped yet; process {pid} may be waiting for an answer at its terminal"
                ))
                .hint("to see whether it has since", ["status"])
            );
        }
        if !was_running {
            request_stop(&project.store, id)?;
        }
        was_running = true;
        interrupt::sleep(POLL)?;
    }
    Ok(was_running)
}
