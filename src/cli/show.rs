use anyhow::Result;
use serde::Serialize;

use super::args::Format;
use crate::ledger::Evidence;
use crate::project::Project;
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
    merge: Option<&'a Oid>,
    evidence: Option<&'a Evidence>,
    dollars: Option<f64>,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let ticket = project.ticket(args.id.as_deref())?;
    let (state, notes) = (project.state(&ticket.id)?, project.tracker.notes(&ticket.id)?);
    let blockers = project.tracker.blockers(&ticket)?;
    if !args.format.json {
        return ui::answer(ui::tickets::detail(&ticket, &blockers, &state, &notes)?);
    }
    let verified = state.evidence_for(&ticket);
    ui::answer_json(&Shown {
        ticket: Listed::new(&ticket, state.claim.as_ref().map(|claim| &claim.workspace)),
        waits_for: &blockers,
        notes: &notes,
        merge: verified.filter(|_| ticket.state.has_landed()).map(|verified| &verified.candidate.merge),
        evidence: verified.map(|verified| &verified.evidence),
        dollars: state.dollars(),
    })
}
