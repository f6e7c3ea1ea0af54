//! `implement`: one agent call, with nothing verified.

use anyhow::{Result, bail};

use super::finish::refusal;
use crate::error::Failure;
use crate::lifecycle::{Goal, Step};
use crate::pipeline::{self, Options, Unattended};
use crate::project::{Action, Project};
use crate::ticket::TicketId;

pub fn implement(project: &Project, options: &Options, id: &TicketId) -> Result<()> {
    project.actor.must_be_person("start an agent")?;
    let mut ticket = pipeline::lock(project, options, id)?;
    ticket.claim()?;
    if ticket.state.next.is_after_landing() {
        bail!(
            Failure::refused(format!("{id} has landed"))
                .with(ticket.hint("to finish tidying up", Action::Finish))
        );
    }
    pipeline::check_agent_can_start(&ticket)?;
    pipeline::refuse_if_from_issue(&ticket)?;
    pipeline::behind_guard(&mut ticket, Action::Implement, |ticket| {
        pipeline::prepare(ticket, options)?;
        pipeline::drive(ticket, options, Goal::Collected)?;
        loop {
            let refused = ticket.refused_prompt_length;
            pipeline::drive_from(ticket, options, Step::Implement, Goal::Collected, &mut Unattended)?;
            // A prompt that was too long is followed by a shorter one.
            if ticket.refused_prompt_length == refused {
                break;
            }
        }
        if ticket.state.next != Step::Verify {
            bail!(refusal(ticket));
        }
        Ok(())
    })
}
