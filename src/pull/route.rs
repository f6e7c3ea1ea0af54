//! The way of any ticket to its target. For a pull request that is the ordinary one, up to the landing.

use anyhow::{Context, Result};

use super::body::{self, DESCRIPTION};
use super::branch;
use super::consent::ask_to_publish;
use super::feedback::{Feedback, follow_up};
use super::merged::close_if_merged;
use super::state::{base_on, pull_of, pull_state, record_pull, upstream};
use crate::forge::{self, NewPull, PullStage};
use crate::landing::trunk::is_current;
use crate::ledger::{Candidate, VerifiedMerge};
use crate::lifecycle::{Goal, PullEvent, Ready, Step};
use crate::pipeline::{self, Checkpoint, Landing, Options, Stop, Supervisor, Train, Unattended};
use crate::project::{Action, LockedTicket, TicketView};
use crate::proof::Deadline;
use crate::repo::{Checkout, Merged, Oid, branch_ref};
use crate::text;
use crate::workspace::branch::observe_branch;
use crate::workspace::rewrite::git_on_branch;

/// Takes a ticket from wherever it is to trunk, or to a ready pull request.
pub fn take<'a>(
    ticket: &mut LockedTicket<'a>,
    options: &Options,
    train: Option<&'a Train>,
    checkpoint: Checkpoint,
) -> Result<Stop> {
    if pipeline::already_landed(ticket)? {
        return Ok(Stop::Already(Landing::of(ticket)?));
    }
    pipeline::refuse_if_from_issue(ticket)?;
    if close_if_merged(ticket, options)? {
        return Ok(Stop::Landed(Landing::of(ticket)?));
    }
    pipeline::aim(ticket, options)?;
    if !ticket.target().is_pull_request() {
        return pipeline::take_to_trunk(ticket, options, train, checkpoint);
    }
    pipeline::behind_guard(ticket, Action::Flow, |ticket| {
        if !ticket.invocation.hold {
            ask_to_publish(ticket, Action::Flow)?;
        }
        let is_ready = is_ready(ticket)? && branch::remote_tip(ticket)? == Some(ticket.tip()?);
        let has_feedback = (is_ready || is_as_on_the_forge(ticket)?) && follow_up(ticket)?;
        if is_ready && !has_feedback && !pipeline::notes::has_unread(ticket)? && !has_conflict(ticket)? {
            return proposed(ticket);
        }
        let first = pipeline::get_ready(ticket, options)?;
        let mut supervisor = UpToTheLanding { options, checkpoint, may_land: false };
        pipeline::drive_from(ticket, options, first, Goal::Landed, &mut supervisor)?;
        match ticket.state.next {
            Step::Land if supervisor.may_land => publish(ticket),
            Step::Land if ticket.invocation.hold => Ok(Stop::Held(Landing::of(ticket)?)),
            _ => Ok(Stop::Paused),
        }
    })
}

/// The same for work that a person has submitted. None if it has come back.
pub fn finish(ticket: &mut LockedTicket, options: &Options) -> Result<Option<Stop>> {
    ask_to_publish(ticket, Action::Finish)?;
    let mut supervisor = UpToTheLanding { options, checkpoint: &mut |_, _| Ok(true), may_land: false };
    let first = ticket.state.next;
    pipeline::drive_from(ticket, options, first, Goal::LandedAsItIs, &mut supervisor)?;
    supervisor.may_land.then(|| publish(ticket)).transpose()
}

struct UpToTheLanding<'s> {
    options: &'s Options,
    checkpoint: Checkpoint<'s>,
    may_land: bool,
}

impl<'a> Supervisor<'a> for UpToTheLanding<'_> {
    fn may_take(&mut self, ticket: &TicketView, step: Step) -> Result<bool> {
        if step.is_preparation() {
            return Ok(true);
        }
        if let Some(failure) = self.options.agents.budget.out_of_time() {
            return Err(failure.into());
        }
        if step == Step::Land {
            self.may_land = !ticket.invocation.hold && (self.checkpoint)(ticket, step)?;
            return Ok(false);
        }
        (self.checkpoint)(ticket, step)
    }

    fn verify(&mut self, ticket: &mut LockedTicket<'a>, options: &Options) -> Result<()> {
        // Whether someone else has pushed decides whether the branch may become one commit.
        branch::remote_tip(ticket)?;
        let trunk = upstream(ticket)?.fetch_trunk()?;
        base_on(ticket, &trunk)?;
        Unattended.verify(ticket, options)
    }
}

/// Whether the branch was last pushed as it is, with evidence for the criteria as they are.
fn is_ready(ticket: &TicketView) -> Result<bool> {
    let ready = ticket.state.pull.as_ref().and_then(|pull| pull.ready.as_ref());
    let Some(Ready { tip, verified: Some(verified) }) = ready.filter(|_| ticket.state.next == Step::Land)
    else {
        return Ok(false);
    };
    let candidate = Candidate { tip: tip.clone(), trunk: ticket.target_tip()?, ..verified.candidate.clone() };
    is_current(ticket, &VerifiedMerge { candidate, evidence: verified.evidence.clone() })
}

/// Whether the branch is what its pull request shows, as it is once a person has pulled what others pushed there.
fn is_as_on_the_forge(ticket: &TicketView) -> Result<bool> {
    Ok(ticket.state.next == Step::Land
        && ticket.state.open_pull().is_some()
        && upstream(ticket)?.tip(&ticket.claim()?.workspace.branch)? == Some(ticket.tip()?))
}

/// Whether the remote's trunk has moved into the branch's way. Any other move is left to the forge.
fn has_conflict(ticket: &TicketView) -> Result<bool> {
    Ok(matches!(ticket.repo.merge(&upstream(ticket)?.fetch_trunk()?, &ticket.tip()?)?, Merged::Conflict(_)))
}

fn proposed(ticket: &TicketView) -> Result<Stop> {
    Ok(Stop::Proposed(Landing::of(ticket)?, pull_of(ticket)?))
}

/// Pushes the verified commit, and opens the pull request or brings its description up to date.
fn publish(ticket: &mut LockedTicket) -> Result<Stop> {
    let verified = ticket.state.verified.clone().context("nothing is verified")?;
    let Candidate { tip, merge, .. } = &verified.candidate;
    // Work that is unchanged is not pushed again, so that CI and approvals stand.
    let head = if pull_state(ticket)?.tips.last() == Some(tip) { tip } else { merge };
    let upstream = upstream(ticket)?;
    let in_tracker = ticket.in_tracker()?;
    let closes = in_tracker.labels.iter().find_map(|label| label.strip_prefix(upstream.forge.issue_label()));
    let closes = closes.filter(|number| number.parse::<u32>().is_ok());
    let text = body::of_ticket(ticket, &verified, head, closes)?;
    let new = NewPull {
        base: upstream.trunk.clone(),
        head: upstream.head(&ticket.claim()?.workspace.branch),
        title: upstream.fit_to_post(
            "the pull request's title",
            &text::shorten(&ticket.repo.headline(head)?.subject, 250),
        )?,
        body: body::merged_into("", &upstream.fit_to_post(DESCRIPTION, &text)?),
        is_draft: false,
    };
    branch::push(ticket, head, |_| Ok(()))?;
    move_branch(ticket, tip, head)?;
    if pull_state(ticket)?.pull.is_none() {
        let pull = forge::open_pull_once(&*upstream.forge, &new)?;
        record_pull(ticket, PullEvent::Opened { pull })?;
    }
    // It may be one that an earlier pickup has left as a draft.
    let pull = pull_of(ticket)?;
    let status = upstream.forge.status(&pull)?;
    if !status.body.contains(head.as_str()) || pull_state(ticket)?.ready.is_some() {
        body::describe(ticket, &text)?;
    }
    if status.is_draft && pull_state(ticket)?.ready.is_none() {
        upstream.forge.set_draft(&pull, false)?;
    }
    record_pull(ticket, PullEvent::Ready(Ready { tip: head.clone(), verified: Some(verified.clone()) }))?;
    proposed(ticket)
}

/// Moves the branch from `tip` to the commit that was pushed. What that does not hold is archived.
fn move_branch(ticket: &TicketView, tip: &Oid, head: &Oid) -> Result<()> {
    // A person has committed meanwhile, and the next run takes that in.
    if head == tip || ticket.tip()? != *tip {
        return Ok(());
    }
    if !ticket.repo.contains(head, tip)? {
        ticket.ledger().archive(&ticket.id, tip)?;
    }
    let workspace = &ticket.claim()?.workspace;
    let checkout = Checkout::new(&workspace.worktree);
    if checkout.exists() && checkout.branch()?.as_ref() == Some(&workspace.branch) {
        git_on_branch(ticket, &["reset", "--quiet", "--keep", head.as_str()])?;
    } else {
        ticket.repo.git(["update-ref", &branch_ref(&workspace.branch)]).args([head, tip]).run()?;
    }
    observe_branch(ticket)
}

/// What a look at a ticket's pull request shows.
pub enum News {
    /// It is merged or closed, or has new feedback or someone else's commits.
    Some,
    CiIsRunning,
    CiHasNotStarted,
    None,
}

pub fn news_of(view: &TicketView) -> Result<News> {
    if !is_ready(view)? {
        return Ok(News::None);
    }
    let forge = upstream(view)?.forge;
    let status = forge.status(&pull_of(view)?)?;
    let feedback = Feedback::read(view, &*forge, &status)?;
    // A forge may still show an earlier push of ours for a moment.
    let is_ours = |tip: &Oid| tip.as_str() == status.head;
    let has_our_head = is_ours(&view.tip()?) || pull_state(view)?.tips.iter().any(is_ours);
    Ok(match &feedback.ci {
        _ if status.stage != PullStage::Open || feedback.is_new() || !has_our_head => News::Some,
        ci if ci.is_pending => News::CiIsRunning,
        ci if ci.is_awaited => News::CiHasNotStarted,
        _ => News::None,
    })
}
