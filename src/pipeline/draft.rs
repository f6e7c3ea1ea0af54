//! Having the agent draft a ticket's spec.

use anyhow::{Result, bail};

use super::calls::{self, Request};
use super::options::Agents;
use super::{context, prompt};
use crate::agent::{Access, Outline, Template};
use crate::error::Failure;
use crate::lifecycle::{Response, SPEC_ROLE};
use crate::project::{Action, LockedTicket};
use crate::repo::Redactor;
use crate::specs::draft::{self, SpecFile};
use crate::specs::{find, readiness};
use crate::text;
use crate::ticket::spec::{Spec, Tier};

pub fn draft_if_missing(ticket: &mut LockedTicket, agents: &Agents) -> Result<()> {
    let in_tracker = ticket.in_tracker()?;
    readiness::check_ready(ticket, &in_tracker)?;
    if draft::is_missing(ticket, &in_tracker)? {
        draft_spec(ticket, agents)?;
    }
    Ok(())
}

/// Drafts the spec and saves it. What a person has written in it stays.
pub fn draft_spec(ticket: &mut LockedTicket, agents: &Agents) -> Result<SpecFile> {
    let in_tracker = ticket.in_tracker()?;
    let file = SpecFile::of(ticket, &in_tracker)?;
    let own_criteria =
        Spec::parse(&file.text).map_err(|flaw| find::flawed(ticket, &file.path, flaw))?.criteria;
    if own_criteria.iter().any(|text| !in_tracker.criteria.iter().any(|criterion| criterion.text == *text)) {
        let message = format!("{} already has a spec with criteria, {}", ticket.id, file.path);
        bail!(Failure::refused(message).with(ticket.hint("to edit it", Action::Spec)));
    }
    let agent = calls::implementer(ticket)?;
    let context = context::for_prompt(ticket.project, &in_tracker)?;
    let request = Request {
        role: SPEC_ROLE,
        doing: "drafting the spec of",
        access: Access::Read,
        agent: agent.as_ref(),
        tier: Tier::for_drafting(&in_tracker),
        tuning: &agents.tuning,
        prompt: &prompt::fill(ticket, Template::SPEC, agent.as_ref(), &[("context", &context)])?,
    };
    let trunk = ticket.target_tip()?;
    let outline = match calls::consult::<Outline>(ticket, agents, &trunk, request)? {
        Response::Given(outline) => outline,
        Response::Unusable(why) => bail!(
            Failure::refused(format!("{} has no spec: the agent {why}", ticket.id))
                .with(ticket.hint("to see what it said", Action::Log))
                .with(ticket.hint("to write it yourself", Action::Spec))
        ),
    };
    // Read again: the user may have saved the file in the meantime.
    let mut file = SpecFile::of(ticket, &in_tracker)?;
    let filled =
        draft::filled(&file.text, &outline).map_err(|flaw| find::flawed(ticket, &file.path, flaw))?;
    file.text = Redactor::for_repo(ticket.repo)?.new_lines(&file.text, &filled);
    file.save(ticket, &in_tracker)?;
    let mut message = format!("Drafted {}", file.path);
    for criterion in &outline.criteria {
        message += &format!("\n  - {}", text::one_line(criterion));
    }
    ticket.reporter.done(message);
    Ok(file)
}
