//! `stop`: ending one ticket's agent or check, from any terminal.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use crate::error::Failure;
use crate::process::interrupt;
use crate::project::{Project, lock_name, request_stop};
use crate::ticket::TicketId;

/// An agent that ignores every signal is gone well within this.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(50);

/// Returns once no process holds the ticket. False if none did.
pub fn stop(project: &Project, id: &TicketId) -> Result<bool> {
    project.actor.must_be_person("stop a ticket")?;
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
