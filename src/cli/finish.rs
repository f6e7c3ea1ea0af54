use std::path::PathBuf;

use anyhow::Result;

use super::args::read_verdict;
use crate::commands::finish::{self, Submission};
use crate::commands::options;
use crate::error::Hint;
use crate::pipeline::{Landing, Stop};
use crate::project::Project;
use crate::ticket::{State, TicketId};
use crate::{text, ui};

/// Verify a ticket's branch, land it, and tidy up
///
/// Work that holds any commit of an agent's is reviewed; for your own, no agent is called. If it is red, it exits with 3 and the work stays as it is.
#[derive(clap::Args)]
pub struct Args {
    /// The ticket [default: the one whose worktree this is]
    id: Option<String>,
    /// The answer of an agent that did the work ('-' for stdin); what it left uncommitted is committed
    #[arg(long, value_name = "FILE")]
    verdict: Option<PathBuf>,
    /// Run the recipe and checks even if this tree has a result; after an earlier failure, a pass earns only Testing
    #[arg(long)]
    rerun: bool,
    /// Land it in Testing despite the reviewer's objection, an undeclared change of tests or conflict markers; no reviewer is called
    #[arg(long)]
    overrule: bool,
    /// End in a pull request
    #[arg(long)]
    pr: bool,
    /// Agree to push the branch for its pull request
    #[arg(short, long)]
    yes: bool,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let id = project.ticket(args.id.as_deref())?.id;
    let answer = args.verdict.as_deref().map(|file| read_verdict(file, &id)).transpose()?;
    let mut options = options::plain(project)?;
    options.verifying.rerun = args.rerun;
    options.invocation.wants_pull_request = args.pr;
    options.invocation.may_publish = args.yes;
    options.invocation.verdict_file = args.verdict.and_then(|file| file.canonicalize().ok());
    print(&id, finish::finish(project, options, &id, Submission { answer, overrule: args.overrule })?, false)
}

pub fn print(id: &TicketId, stop: Stop, hold: bool) -> Result<()> {
    let hint = |purpose: &str, command: &str| ui::hint(&Hint::tf(purpose, [command, id.as_str()]));
    let (Stop::Landed(landing) | Stop::Already(landing) | Stop::Held(landing) | Stop::Proposed(landing, _)) =
        &stop
    else {
        ui::hint(&Hint::tf(
            "paused; to carry on",
            ["flow", id.as_str()].into_iter().chain(hold.then_some("--hold")),
        ));
        return Ok(());
    };
    let Landing { ticket, trunk, verified, commit, dollars } = landing;
    let Some(verified) = verified else {
        let when = if matches!(stop, Stop::Already(_)) { "already" } else { "now" };
        return ui::answer(format!("{id} is {when} {}", ticket.state));
    };
    let (merge, evidence) =
        (commit.as_ref().unwrap_or(&verified.candidate.merge).short(), &verified.evidence);
    let size = [Some(evidence.size.to_string()), dollars.map(text::dollars)]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(", ");
    let (headline, state) = match &stop {
        Stop::Held(_) => (
            format!("{id} is verified and held; it would land as {} ({size})", evidence.earns()),
            evidence.earns(),
        ),
        Stop::Proposed(_, pull) => {
            (format!("{id} is verified, and {} is ready ({size})", pull.url), evidence.earns())
        }
        Stop::Already(_) => {
            (format!("{id} is already {}: it landed as {merge} ({size})", ticket.state), ticket.state)
        }
        _ => (
            format!(
                "{id} landed on {trunk} as {merge} ({size}) and is {}",
                if ticket.state == State::Done { "done" } else { "in testing" }
            ),
            ticket.state,
        ),
    };
    ui::answer(format!("{headline}\n{}", ui::evidence::describe(evidence, state == State::Testing)?))?;
    if matches!(stop, Stop::Held(_)) {
        hint("to look", "diff");
        hint("to land it", "finish");
    } else if matches!(stop, Stop::Proposed(..)) {
        hint("to follow up on CI and comments, and to close it once it is merged", "flow");
    } else if state == State::Testing {
        hint("to look", "diff");
        ui::hint(&Hint::tf("if it is wrong", ["reject", id.as_str(), "REASON"]));
        hint("if it is right", "accept");
    }
    Ok(())
}
