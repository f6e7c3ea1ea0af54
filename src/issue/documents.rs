//! The stages' documents under `claude-work/<issue>/`. Only git tf writes there, and it only adds.

use std::path::Path;

use anyhow::Result;

use super::state::{is_skipped, issue_state, record};
use crate::agent::{Stage, StageAnswer};
use crate::lifecycle::{IssueEvent, IssueState, Position, Step};
use crate::project::message::Message;
use crate::project::{LockedTicket, TicketView};
use crate::pull::state::upstream;
use crate::repo::{self, Checkout, Oid, Overlay};
use crate::text;
use crate::workspace::branch::{observe_branch, off_branch};
use crate::workspace::origin::uncommitted;
use crate::workspace::rewrite::git_on_branch;

/// issue-workflow's record of the last green run. git tf writes it for that tool's readers, and never trusts it.
const CI_STATE: &str = ".local-ci-state";

/// Undoes what an agent wrote among the documents, and adds the stage's answer to its own.
pub fn file_documents(ticket: &mut LockedTicket) -> Result<()> {
    let state = issue_state(ticket)?;
    let checkout = Checkout::new(&ticket.claim()?.workspace.worktree);
    if state.is_filed
        || ticket.state.next == Step::Collect
        || off_branch(ticket)?.is_some()
        || checkout.operation()?.is_some()
        || state.answer.is_none() && !uncommitted(ticket)?.is_empty()
    {
        return Ok(());
    }
    if let Some(before) = &state.lent_at {
        restore_documents(ticket, before)?;
    }
    if let (Position::Stage(stage), Some(answer)) = (state.at, &state.answer) {
        if stage == Stage::Verify && !is_skipped() && matches!(ticket.state.next, Step::Verify | Step::Land) {
            let ci_state = (format!("{}/{CI_STATE}", state.folder()), ci_state(ticket, &ticket.tip()?)?);
            append(ticket, stage, &section(state, stage, answer), Some(ci_state))?;
        } else {
            append(ticket, stage, &section(state, stage, answer), None)?;
        }
    }
    record(ticket, IssueEvent::Filed)
}

fn restore_documents(ticket: &TicketView, before: &Oid) -> Result<()> {
    let tip = ticket.tip()?;
    let mut changes = ticket.repo.changes(before, &tip)?;
    let target = ticket.target();
    changes.retain(|change| target.is_document(&change.path));
    if changes.is_empty() {
        return Ok(());
    }
    let mut overlay = Overlay::on(ticket.repo, &tip)?;
    for change in &changes {
        overlay.take(before, &change.path)?;
        ticket.reporter.warn(format!("the agent wrote to {}, which is undone", change.path.display()));
    }
    commit_tree(ticket, &overlay.tree()?, &tip, "restore the documents")
}

/// Commits `section` at the end of the stage's document, unless it is there, along with one `other` file.
pub fn append(
    ticket: &TicketView,
    stage: Stage,
    section: &str,
    other: Option<(String, String)>,
) -> Result<()> {
    let tip = ticket.tip()?;
    let path = issue_state(ticket)?.document(stage);
    // Once it is committed, only a rewrite of the branch would get a finding past the gate.
    let upstream = upstream(ticket)?;
    let section = upstream.redacted(&path, section)?;
    let earlier = ticket.repo.read_text(&tip, &path)?;
    if earlier.ends_with(&section) {
        return Ok(());
    }
    let (verb, gap) = if earlier.is_empty() { ("write", "") } else { ("add to", "\n") };
    let mut overlay = Overlay::on(ticket.repo, &tip)?;
    overlay.write(Path::new(&path), &format!("{earlier}{gap}{section}"))?;
    if let Some((path, contents)) = other {
        overlay.write(Path::new(&path), &upstream.redacted(&path, &contents)?)?;
    }
    commit_tree(ticket, &overlay.tree()?, &tip, &format!("{verb} {}", stage.file()))
}

/// Git writes the files, so that no link that an agent left is followed.
fn commit_tree(ticket: &TicketView, tree: &Oid, tip: &Oid, what: &str) -> Result<()> {
    let message = Message { plain: issue_state(ticket)?.subject(what), ..Message::chore(what.into()) };
    let commit = ticket.repo.commit(tree, &[tip], &message.compose(ticket)?.edited)?;
    git_on_branch(ticket, &["reset", "--quiet", "--keep", commit.as_str()])?;
    observe_branch(ticket)
}

fn ci_state(ticket: &TicketView, tip: &Oid) -> Result<String> {
    let command = text::one_line(ticket.settings.recipe()?);
    let hash = repo::digest_outside(ticket.repo, tip, IssueState::DOCUMENTS)?;
    Ok(format!(
        "command={command}\ntree_hash={hash}\nstatus=green\ntimestamp={:.0}\n",
        jiff::Timestamp::now()
    ))
}

/// What a stage's answer adds to its document.
fn section(state: &IssueState, stage: Stage, answer: &StageAnswer) -> String {
    let number = state.issue.number;
    let mut section = match (state.runs_of(stage), stage) {
        (1, Stage::Setup) => {
            format!("# Issue {number}\n\n{}\n\n{}", state.issue.url, text::quoted(&state.issue.text()))
        }
        (1, _) => format!("# {} for issue {number}", stage.file().trim_end_matches(".md")),
        (run, _) => format!("## Run {run}"),
    };
    if !answer.document.trim().is_empty() {
        section += &format!("\n\n{}", answer.document.trim());
    }
    if let Some(review) = &answer.review {
        section += if review.objections().is_some() { "\n\nNot approved.\n" } else { "\n\nApproved.\n" };
        section
            .extend(review.findings.iter().map(|finding| format!("\n- {}", text::one_line(&finding.text))));
    }
    if stage == Stage::Plan && !answer.criteria.is_empty() {
        section += "\n\n## Acceptance criteria\n";
        section.extend(answer.criteria.iter().map(|criterion| format!("\n- {}", text::one_line(criterion))));
    }
    format!("{}\n", text::printable(section.trim_end()))
}
