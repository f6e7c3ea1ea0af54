use anyhow::Result;
use serde::Serialize;

use super::args::Format;
use crate::landing::trunk::present_commit;
use crate::ledger::Evidence;
use crate::project::{Invocation, Project, TicketView, UndoneLanding};
use crate::repo::Oid;
use crate::ticket::{Note, TicketId};
use crate::ui::{self, tickets::Listed};

/// Show a ticket, with its evidence and notes
#[derive(clap::Args)]
pub struct Args {
    /// The ticket [default: the one whose worktree this is]
    id: Option<String>,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Shown<'a> {
    #[serde(flatten)]
    ticket: Listed<'a>,
    waits_for: &'a [TicketId],
    notes: &'a [Note],
    /// The branch that it lands on, or has landed on. None until it is picked up.
    base: Option<&'a str>,
    /// The address of its pull request.
    pull_request: Option<&'a str>,
    merge: Option<&'a Oid>,
    evidence: Option<&'a Evidence>,
    dollars: Option<f64>,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let ticket = project.ticket(args.id.as_deref())?;
    let (state, notes) = (project.state(&ticket.id)?, project.tracker.notes(&ticket.id)?);
    let mut commit = None;
    // Following it needs the settings, and no mistake in those is to keep a ticket from being shown.
    if let Some(settings) = ticket.state.has_landed().then(|| project.settings().ok()).flatten() {
        let view = TicketView::read(project, &settings, &ticket.id, Invocation::default())?;
        commit = present_commit(&view)?;
        if let Some(undone) = UndoneLanding::in_view(&view, &ticket)? {
            ui::warn(&undone.message());
            ui::hint(&undone.to_reopen());
            ui::hint(&undone.to_get_back());
        }
    }
    let blockers = project.tracker.blockers(&ticket)?;
    if !args.format.json {
        return ui::answer(ui::tickets::detail(&ticket, &blockers, &state, commit.as_ref(), &notes)?);
    }
    let verified = state.evidence_for(&ticket);
    ui::answer_json(&Shown {
        ticket: Listed::new(&ticket, state.claim.as_ref().map(|claim| &claim.workspace)),
        waits_for: &blockers,
        notes: &notes,
        base: state.pinned_target.as_ref().map(|target| target.branch.as_str()),
        pull_request: state.open_pull().map(|pull| pull.url.as_str()),
        merge: commit
            .as_ref()
            .or(verified.filter(|_| ticket.state.has_landed()).map(|verified| &verified.candidate.merge)),
        evidence: verified.map(|verified| &verified.evidence),
        dollars: state.dollars(),
    })
}
