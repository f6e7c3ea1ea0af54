//! The journal as sentences.

use std::time::Duration;

use crate::agent::{Outcome, Verdict};
use crate::lifecycle::Event;
use crate::text;

/// A line and the evidence under it; None for bookkeeping.
pub fn describe(event: &Event) -> Option<(String, &[String])> {
    let line = match event {
        Event::Claimed(claim) => {
            format!("Picked up on {} in {}", claim.workspace.branch, claim.workspace.worktree.display())
        }
        Event::CheckedOut { copied } if !copied.is_empty() => format!("Copied {}", copied.join(", ")),
        Event::WorktreeLost => "The worktree was gone".into(),
        Event::WorktreeMoved(workspace) => {
            format!("The worktree had moved to {}", workspace.worktree.display())
        }
        Event::Repinned { .. } => "The criteria were changed".into(),
        Event::AgentStarted { call, agent, .. } => format!("Call {call} to {agent}"),
        Event::AgentEnded { outcome, dollars, tokens, seconds, .. } => {
            let answer = |verdict: &Verdict| {
                format!("answered {}: {}", verdict.status, verdict.summary)
                    .trim_end_matches([':', ' '])
                    .into()
            };
            call_ended(*seconds, text::cost(*dollars, *tokens), &ending(outcome, answer))
        }
        Event::Planned { spec } => format!("Committed the spec {}", spec.path),
        Event::Consulting { call, role, agent } => format!("Call {call} to {agent}, in the role {role}"),
        Event::Consulted { outcome, dollars, tokens, seconds } => {
            call_ended(*seconds, text::cost(*dollars, *tokens), &ending(outcome, |_| "answered".into()))
        }
        Event::Reviewed(review) if review.review().is_some_and(|review| review.objections().is_none()) => {
            "The reviewer approves".into()
        }
        Event::Swept { trunk, evidence: Some(_) } => {
            format!("A sweep showed every criterion on {}", trunk.short())
        }
        Event::Parked { why } => {
            return Some((format!("Left for a person: {}", text::one_line(&why.message)), &[]));
        }
        Event::Submitted { verdict: Some(verdict) } => {
            format!("Handed in with an agent's answer: {}", verdict.summary)
        }
        Event::Submitted { verdict: None } => "A person asked to verify and land the branch".into(),
        Event::HeldForNote => "A new note holds the landing".into(),
        Event::Stopped => "Stopped by a person".into(),
        Event::HandedBack { fault }
        | Event::SentBack { fault, .. }
        | Event::TrunkRed { fault }
        | Event::Collected { trouble: Some(fault), .. } => {
            return Some((text::capitalized(&fault.summary), &fault.evidence));
        }
        Event::Verified(merge) => {
            format!("Verified the tree {} ({})", merge.candidate.tree.short(), merge.evidence.size)
        }
        Event::Escalated { to } => format!("Escalated as {to}"),
        Event::Landed { merge } => format!("Landed as {}", merge.short()),
        Event::Closed { state } => format!("Moved to {state}"),
        Event::Released { archive, kept } | Event::Abandoned { archive, kept } => {
            let verb = if matches!(event, Event::Released { .. }) { "Tidied up" } else { "Abandoned" };
            let archived = (!archive.is_empty()).then(|| format!("archived {archive}"));
            [Some(verb.to_owned()), archived, kept.clone()]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join("; ")
        }
        Event::Audited { findings } => return Some(("Stopped by the audit".into(), findings)),
        Event::Overridden { refusal } => format!("A person overrode the guard: {refusal}"),
        Event::Issue(event) => event.describe()?,
        Event::Pull(event) => event.describe()?,
        Event::Retargeted(target) => format!("It now lands on {}", target.name),
        Event::Overruled { .. } => "A person overruled the objections".into(),
        Event::Accepted => "Accepted by a person".into(),
        Event::Rejected { reason, revert: None } => format!("Rejected: {reason}"),
        Event::Rejected { reason, revert: Some(commit) } => {
            format!("Rejected, and reverted by {}: {reason}", commit.short())
        }
        Event::CheckedOut { .. }
        | Event::SetUp { .. }
        | Event::Spent { .. }
        | Event::Collected { .. }
        | Event::AwaitingReview
        | Event::Reverting { .. }
        | Event::Landing { .. }
        | Event::Reviewed(_)
        | Event::Swept { .. }
        | Event::Enlisted { .. }
        | Event::Deployed => return None,
    };
    Some((text::one_line(&line), &[]))
}

fn call_ended(seconds: f64, cost: Option<String>, ending: &str) -> String {
    let cost = cost.unwrap_or("no cost reported".into());
    format!("After {} ({cost}) the agent {ending}", text::duration(Duration::from_secs_f64(seconds)))
}

fn ending<A>(outcome: &Outcome<A>, answer: impl Fn(&A) -> String) -> String {
    match outcome {
        Outcome::Answered(answered) => answer(answered),
        Outcome::Unanswered { why }
        | Outcome::Crashed { why, .. }
        | Outcome::Unavailable { why, .. }
        | Outcome::Outage { why, .. } => why.clone(),
        Outcome::UsageLimit { .. } => "was at its usage limit".into(),
        Outcome::PromptTooLong => "found the prompt too long".into(),
        Outcome::OutOfBudget => "reached the run's limit of cost or time".into(),
        Outcome::Interrupted => "was interrupted".into(),
    }
}
