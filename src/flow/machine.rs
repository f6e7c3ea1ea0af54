//! The state machine: events in, the next step out. No I/O.
//!
//! A step may be cut short anywhere, so each is safe to take again until its event is recorded.

use super::event::{Claim, Event, Fingerprints, Green, ReviewRecord};
use super::fault::{Fault, FaultKind};
use crate::agent::{Outcome, Status, Verdict};
use crate::repo::Oid;
use crate::ticket::{Standing, Ticket};

pub const MOST_HAND_BACKS: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Step {
    #[default]
    Claim,
    CheckOut,
    Plan,
    SetUp,
    Implement,
    Collect,
    Verify,
    Escalate,
    Land,
    Close,
    Deploy,
    Release,
}

impl Step {
    pub fn is_preparation(self) -> bool {
        matches!(self, Self::Claim | Self::CheckOut | Self::Plan | Self::SetUp)
    }

    pub fn is_after_landing(self) -> bool {
        matches!(self, Self::Close | Self::Deploy | Self::Release)
    }
}

/// An agent call that did not get the work through.
#[derive(Clone, Debug, PartialEq)]
pub struct Attempt {
    /// The agent's own summary.
    pub claimed: Option<String>,
    pub fault: Fault,
}

/// A call whose leftovers are yet to be committed.
#[derive(Clone, Debug, PartialEq)]
pub struct OpenCall {
    tip_before: Option<Oid>,
    /// None once a person has submitted the work, whatever the agent said.
    outcome: Option<Outcome>,
    /// It did not exit by itself, so its git commands may have left locks.
    pub was_ended: bool,
}

/// Where a ticket stands since its last pickup.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Progress {
    pub next: Step,
    pub claim: Option<Claim>,
    pub copied: Vec<String>,
    /// What was ignored before work began. It stays local even if the branch changes the rules.
    pub ignored: Vec<String>,
    pub left_by_setup: Fingerprints,
    /// Agent calls in the ticket's whole life; they number its transcripts.
    pub calls: u32,
    pub agent: Option<String>,
    /// The branch's tip when an agent first worked on it.
    pub tip_before_agents: Option<Oid>,
    /// Files that held the user's uncommitted edits while an agent worked.
    pub users_files: Vec<String>,
    pub open_call: Option<OpenCall>,
    pub verdict: Option<Verdict>,
    pub attempts: Vec<Attempt>,
    /// What the next agent call is told.
    pub fault: Option<Fault>,
    /// Every file that was ever handed back as in conflict.
    pub conflicted: Vec<String>,
    pub rejected_tree: Option<Oid>,
    pub green: Option<Green>,
    /// A verified merge that trunk may have moved to.
    pub landing: Option<Green>,
    /// The last landing in the ticket's whole life.
    pub landed: Option<Green>,
    pub reviews: Vec<ReviewRecord>,
    /// The commit of trunk on which a sweep last tried it.
    pub swept_at: Option<Oid>,
    pub is_agents_turn_unjudged: bool,
    /// Set for a ticket that lands by a pull request.
    pub course: Option<Box<super::issue::Course>>,
    /// A verdict that was handed back. Its checks hold until the agent replaces them.
    earlier_verdict: Option<Verdict>,
    is_planned: bool,
    earlier_dollars: Option<f64>,
    call_dollars: Option<f64>,
    /// The dollars are those of a pickup that is over.
    is_bill_closed: bool,
}

impl Progress {
    pub fn from_events(events: impl IntoIterator<Item = Event>) -> Self {
        events.into_iter().fold(Self::default(), Self::after)
    }

    /// None if no agent has reported a cost.
    pub fn dollars(&self) -> Option<f64> {
        self.earlier_dollars.into_iter().chain(self.call_dollars).reduce(|a, b| a + b)
    }

    /// The evidence that speaks for the ticket as it is now: none once it is reopened.
    pub fn evidence_for(&self, ticket: &Ticket) -> Option<&Green> {
        let has_evidence = ticket.criteria.iter().any(|criterion| criterion.status != Standing::Open);
        if has_evidence { self.landed.as_ref() } else { self.green.as_ref() }
    }

    pub fn after(mut self, event: Event) -> Self {
        match event {
            Event::Claimed(claim) => {
                self = Self {
                    // Drafting the spec is part of the ticket's cost.
                    earlier_dollars: self.dollars().filter(|_| !self.is_bill_closed),
                    next: Step::CheckOut,
                    claim: Some(claim),
                    calls: self.calls,
                    landed: self.landed,
                    course: self.course,
                    ..Self::default()
                };
            }
            Event::CheckedOut { copied } => {
                let needs_plan =
                    !self.is_planned && self.claim.as_ref().is_some_and(|claim| claim.spec.is_some());
                (self.copied, self.next) = (copied, if needs_plan { Step::Plan } else { Step::SetUp });
            }
            Event::Planned { spec } => {
                self.claim.iter_mut().for_each(|claim| claim.spec = Some(spec.clone()));
                self.is_planned = true;
                if self.next == Step::Plan {
                    self.next = Step::SetUp;
                }
            }
            Event::Consulting { call, role, .. } => {
                let is_new_bill = role == super::drafting::ROLE && std::mem::take(&mut self.is_bill_closed);
                (self.earlier_dollars, self.call_dollars) = (self.dollars().filter(|_| !is_new_bill), None);
                self.calls = call;
            }
            Event::Consulted { dollars, .. } => self.call_dollars = dollars.or(self.call_dollars),
            Event::Reviewed(review) => self.reviews.push(review),
            Event::Swept { trunk, evidence } => {
                self.swept_at = Some(trunk);
                if let (Some(landed), Some(evidence)) = (&mut self.landed, evidence) {
                    landed.evidence = *evidence;
                }
            }
            Event::SetUp { left, ignored } => {
                (self.left_by_setup, self.ignored, self.next) = (left, ignored, Step::Implement)
            }
            Event::WorktreeMoved(workspace) => {
                self.claim.iter_mut().for_each(|claim| claim.workspace = workspace.clone())
            }
            Event::WorktreeLost => self.next = Step::CheckOut,
            Event::Repinned { criteria } => {
                if let Some(claim) = &mut self.claim {
                    claim.criteria = criteria;
                }
            }
            Event::AgentStarted { call, agent, tip, users_files } => {
                (self.earlier_dollars, self.call_dollars) = (self.dollars(), None);
                (self.calls, self.agent, self.verdict, self.green) = (call, Some(agent), None, None);
                self.tip_before_agents.get_or_insert_with(|| tip.clone());
                self.users_files.extend(users_files);
                // If nothing more is recorded, the call was killed.
                self.open_call = Some(OpenCall {
                    tip_before: Some(tip),
                    outcome: Some(Outcome::Interrupted),
                    was_ended: true,
                });
                self.is_agents_turn_unjudged = true;
                self.next = Step::Collect;
            }
            Event::Spent { dollars } => self.call_dollars = Some(dollars),
            Event::AgentEnded { outcome, dollars, was_ended, .. } => {
                self.call_dollars = dollars.or(self.call_dollars);
                if let Outcome::Answered(verdict) = &outcome {
                    self.verdict = Some(verdict.clone().following(self.earlier_verdict.as_ref()));
                }
                if let Some(call) = &mut self.open_call {
                    (call.outcome, call.was_ended) = (Some(outcome), was_ended);
                }
            }
            Event::Submitted { verdict } => {
                if verdict.is_some() {
                    self.verdict = verdict;
                    self.open_call.get_or_insert(OpenCall {
                        tip_before: None,
                        outcome: None,
                        was_ended: false,
                    });
                }
                if let Some(call) = &mut self.open_call {
                    call.outcome = None;
                }
                self.next = if self.open_call.is_some() { Step::Collect } else { Step::Verify };
            }
            Event::Collected { tip, trouble } => self.collected(&tip, trouble),
            Event::Faulted { fault } => self.faulted(fault),
            Event::SentBack { fault, tree } => {
                self.rejected_tree = Some(tree);
                self.faulted(fault);
            }
            Event::TrunkRed { fault } => (self.fault, self.next) = (Some(fault), Step::Verify),
            Event::Verified(green) => {
                (self.green, self.fault, self.is_agents_turn_unjudged) = (Some(*green), None, false);
                self.next = Step::Land;
            }
            Event::Escalated { .. } => (self.attempts, self.next) = (Vec::new(), Step::Implement),
            Event::Landing { .. } => self.landing = self.green.clone(),
            Event::Landed { .. } => (self.landed, self.next) = (self.landing.take(), Step::Close),
            Event::Closed { .. } => self.next = Step::Deploy,
            Event::Deployed => self.next = Step::Release,
            Event::Issue(milestone) => self.pass(*milestone),
            Event::Released { .. } | Event::Abandoned { .. } => {
                self.course.take_if(|_| self.next.is_after_landing());
                (self.claim, self.green, self.landing, self.next) = (None, None, None, Step::Claim);
                self.is_bill_closed = true;
            }
            Event::Audited { .. }
            | Event::Overridden { .. }
            | Event::Enlisted { .. }
            | Event::Parked { .. }
            | Event::Accepted
            | Event::Rejected { .. } => {}
        }
        self
    }

    fn collected(&mut self, tip: &Oid, trouble: Option<Fault>) {
        let Some(call) = self.open_call.take() else { return };
        let is_complete = match &call.outcome {
            None => true,
            Some(Outcome::Answered(verdict)) => verdict.status == Status::Complete,
            Some(Outcome::Unanswered { why }) => return self.faulted(Fault::no_answer(why)),
            // One that crashed half-way is worth another try; one that could not start is not.
            Some(Outcome::Crashed { why, .. }) if call.tip_before.as_ref() != Some(tip) => {
                return self.faulted(Fault::no_answer(why));
            }
            Some(_) => false,
        };
        match trouble {
            Some(fault) if is_complete => self.faulted(fault),
            _ if is_complete => self.next = Step::Verify,
            _ => (self.is_agents_turn_unjudged, self.next) = (false, Step::Implement),
        }
    }

    /// A person's own red result uses up none of the agent's tries.
    fn faulted(&mut self, fault: Fault) {
        let claimed = self.verdict.as_ref().map(|verdict| verdict.summary.clone());
        self.earlier_verdict = self.verdict.take().or(self.earlier_verdict.take());
        if std::mem::take(&mut self.is_agents_turn_unjudged) {
            self.attempts.push(Attempt { claimed, fault: fault.clone() });
        }
        if fault.kind == FaultKind::Conflict {
            self.conflicted.extend(fault.evidence.iter().cloned());
        }
        (self.fault, self.green) = (Some(fault), None);
        self.next = if self.attempts.len() > MOST_HAND_BACKS { Step::Escalate } else { Step::Implement };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Workspace;

    fn oid(digit: char) -> Oid {
        digit.to_string().repeat(40).parse().unwrap()
    }

    fn picked_up() -> Vec<Event> {
        let workspace = Workspace { branch: "tf/a-1".into(), worktree: "/w".into(), adopted: false };
        vec![
            Event::Claimed(Claim {
                workspace,
                base: oid('0'),
                criteria: vec![],
                predating: Fingerprints::new(),
                spec: None,
            }),
            Event::CheckedOut { copied: vec![] },
            Event::SetUp { left: Fingerprints::new(), ignored: vec![] },
        ]
    }

    fn call(outcome: Outcome, dollars: f64, tip_after: char) -> Vec<Event> {
        vec![
            Event::AgentStarted { call: 1, agent: "a".into(), tip: oid('0'), users_files: vec![] },
            Event::Spent { dollars },
            Event::AgentEnded { outcome, dollars: None, seconds: 1.0, was_ended: false },
            Event::Collected { tip: oid(tip_after), trouble: None },
        ]
    }

    fn progress(parts: &[Vec<Event>]) -> Progress {
        Progress::from_events([picked_up(), parts.concat()].concat())
    }

    #[test]
    fn the_fourth_failed_call_escalates() {
        let mute = || call(Outcome::Unanswered { why: "was mute".into() }, 0.25, '1');
        assert_eq!(progress(&[mute(), mute(), mute()]).next, Step::Implement);
        let last = progress(&[mute(), mute(), mute(), mute()]);
        assert_eq!((last.next, last.dollars()), (Step::Escalate, Some(1.0)));
    }

    #[test]
    fn limits_interruptions_and_a_persons_failures_use_up_no_tries() {
        let by_hand =
            vec![Event::Submitted { verdict: None }, Event::Faulted { fault: Fault::no_answer("x") }];
        let logged_out = Outcome::Unavailable { why: "is logged out".into(), said: vec![], fix: None };
        let progress = progress(&[
            call(Outcome::UsageLimit { resets_at: None }, 0.0, '1'),
            call(Outcome::Interrupted, 0.0, '1'),
            call(logged_out, 0.0, '1'),
            call(Outcome::Crashed { why: "could not start".into(), said: vec![] }, 0.0, '0'),
            by_hand,
        ]);
        assert_eq!((progress.next, progress.attempts.len()), (Step::Implement, 0));
    }

    #[test]
    fn a_killed_call_keeps_its_spend_and_is_made_again() {
        let killed = call(Outcome::Interrupted, 0.5, '1')[..2].to_vec();
        let progress = progress(&[killed]);
        assert_eq!((progress.next, progress.dollars()), (Step::Collect, Some(0.5)));
        assert_eq!(progress.after(Event::Collected { tip: oid('1'), trouble: None }).next, Step::Implement);
    }
}
