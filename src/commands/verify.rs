//! `verify`: the answer that `finish` would give, with nothing landed.

use anyhow::Result;

use crate::agent::Verdict;
use crate::pipeline::verification::{self, Verified};
use crate::pipeline::{self, Options, Submitter};
use crate::process::interrupt;
use crate::project::{Project, TicketView};
use crate::ticket::TicketId;

/// `answer` is the one that an agent would give.
pub fn verify(
    project: &Project,
    mut options: Options,
    id: &TicketId,
    answer: Option<Verdict>,
) -> Result<Verified> {
    if !project.actor.is_person() {
        interrupt::catch()?;
        let view = TicketView::read(project, &options.settings, id, options.invocation.clone())?;
        return verification::preview_for_agent(&view, answer, &options.agents);
    }
    if answer.is_none() {
        options.verifying.submitter = Submitter::Person;
    }
    let mut ticket = pipeline::lock(project, &options, id)?;
    ticket.claim()?;
    ticket.refuse_standing_findings()?;
    verification::preview(&mut ticket, answer, options.verifying, &options.agents)
}
