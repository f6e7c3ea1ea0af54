//! The state machine: events in, the next step out.
//!
//! A step may be cut short anywhere, so each is safe to take again until its event is recorded.

use super::claim::{Claim, Fingerprints};
use super::event::{Event, SPEC_ROLE};
use super::issue::{IssueEvent, IssueState};
use super::pull::{PullEvent, PullState, Ready};
use super::review::Reviewing;
use super::step::Step;
use super::target::{Method, Target};
use crate::agent::{Outcome, Status, Verdict};
use crate::forge::Pull;
use crate::ledger::VerifiedMerge;
use crate::proof::HandBack;
use crate::repo::Oid;
use crate::ticket::{Standing, Ticket};

pub const MOST_HAND_BACKS: usize = 3;

/// An agent call that did not get the work through.
#[derive(Clone, Debug, PartialEq)]
pub struct Attempt {
    /// The agent's own summary.
    pub claimed: Option<String>,
    pub hand_back: HandBack,
}

/// A call whose leftovers are yet to be committed.
#[derive(Clone, Debug, PartialEq)]
pub struct OpenCall {
    /// None for an agent that worked outside git tf.
    tip_before: Option<Oid>,
    /// None once a person has put the work forward, whatever the agent said.
    outcome: Option<Outcome>,
    /// It did not exit by itself, so its git commands may have left locks.
    pub was_ended: bool,
}

/// What agents have cost since the ticket's spec was drafted, or else since pickup.
#[derive(Clone, Debug, Default, PartialEq)]
struct Bill {
    /// Of the calls that reported no dollars.
    tokens: u64,
    earlier_calls: Option<f64>,
    last_call: Option<f64>,
    /// It belongs to a pickup that is over.
    is_closed: bool,
}

impl Bill {
    fn total(&self) -> Option<f64> {
        self.earlier_calls.into_iter().chain(self.last_call).reduce(|a, b| a + b)
    }

    fn start_call(&mut self) {
        self.earlier_calls = self.total();
        self.last_call = None;
    }

    fn charge(&mut self, dollars: Option<f64>, tokens: Option<u64>) {
        self.last_call = dollars.or(self.last_call);
        if self.last_call.is_none() {
            self.tokens += tokens.unwrap_or(0);
        }
    }

    fn reopen(&mut self) {
        if self.is_closed {
            *self = Self::default();
        }
    }
}

/// Where a ticket stands. A pickup starts it afresh, but for the fields that say otherwise.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TicketState {
    pub next: Step,
    pub claim: Option<Claim>,
    /// The local files that were copied into the worktree.
    pub copied: Vec<String>,
    /// What was ignored before work began. It stays local even if the branch changes the rules.
    pub ignored: Vec<String>,
    pub left_by_setup: Fingerprints,
    /// Agent calls in the ticket's whole life; they number its transcripts.
    pub calls: u32,
    /// The program of the last implementer.
    pub agent: Option<String>,
    /// The program that last played any other role.
    pub consulted: Option<String>,
    /// The branch's tip when an agent first worked on it.
    pub tip_before_agents: Option<Oid>,
    /// The branch's tip when an agent last left work on it. None if no agent has.
    pub agents_tip: Option<Oid>,
    /// Files that held the user's uncommitted edits while an agent worked.
    pub users_files: Vec<String>,
    pub open_call: Option<OpenCall>,
    /// How many of a person's notes the last implementer was given.
    pub notes_read: usize,
    /// The implementer's last answer, with every check and declaration of the earlier ones that it does not replace.
    pub claims: Option<Verdict>,
    /// The last call gave a usable answer.
    pub has_answered: bool,
    /// An implementer has been called, and its work has had no verdict yet.
    pub is_call_unjudged: bool,
    pub attempts: Vec<Attempt>,
    /// What the next agent call is told.
    pub hand_back: Option<HandBack>,
    /// The branch's tree when a person rejected it.
    pub rejected_tree: Option<Oid>,
    /// The branch's tree when a person overruled the objections to it.
    pub overruled_tree: Option<Oid>,
    /// Those of the ticket's whole life.
    pub reviews: Reviewing,
    pub verified: Option<VerifiedMerge>,
    /// A verified merge that trunk may have moved to.
    pub landing: Option<VerifiedMerge>,
    /// The last landing in the ticket's whole life.
    pub landed: Option<VerifiedMerge>,
    /// A revert that trunk may have moved to, and that has not been deployed.
    pub undeployed_revert: Option<Oid>,
    /// The commit of trunk on which a sweep last asked an agent about it.
    pub swept_at: Option<Oid>,
    /// Set for a ticket that comes from an issue, until its pull request is merged.
    pub issue: Option<Box<IssueState>>,
    /// Set for a ticket that lands by a pull request, until that is merged.
    pub pull: Option<Box<PullState>>,
    /// The commit that the server made of the last landing, if it was merged there.
    pub merged_as: Option<Oid>,
    /// Holds the commits of the branch that the last landing took. After a squash, trunk does not.
    pub landed_work: Option<Oid>,
    /// The target of the last pickup. None if that was by version 0.1.
    pub pinned_target: Option<Target>,
    is_planned: bool,
    bill: Bill,
}

impl TicketState {
    pub fn from_events(events: impl IntoIterator<Item = Event>) -> Self {
        let mut state = Self::default();
        for event in events {
            state.apply(event);
        }
        state
    }

    /// None if no agent has reported a cost.
    pub fn dollars(&self) -> Option<f64> {
        self.bill.total()
    }

    /// Of the calls that reported no dollars.
    pub fn tokens(&self) -> u64 {
        self.bill.tokens
    }

    /// Where the ticket lands, or else has last landed, in a repository with this `trunk`.
    pub fn target(&self, trunk: &str) -> Target {
        let pinned = self.pinned_target.clone().unwrap_or_else(|| Target::local(trunk, Method::Merge));
        match &self.pull {
            Some(pull) if self.claim.is_some() || self.issue.is_some() => Target {
                branch: pinned.branch,
                name: pull.trunk_name.clone(),
                method: Method::PullRequest {
                    base: pull.trunk.clone(),
                    documents: self.issue.as_ref().map(|issue| issue.folder()),
                },
            },
            _ if pinned.is_pull_request() => Target::local(&pinned.branch, Method::Merge),
            _ => pinned,
        }
    }

    /// The pull request of a ticket in progress, once it has one.
    pub fn open_pull(&self) -> Option<&Pull> {
        self.pull.as_ref().filter(|_| self.claim.is_some())?.pull.as_ref()
    }

    /// The evidence that speaks for the ticket as it is now. A reopened ticket loses that of its landing.
    pub fn evidence_for(&self, ticket: &Ticket) -> Option<&VerifiedMerge> {
        let has_evidence = ticket.criteria.iter().any(|criterion| criterion.status != Standing::Open);
        if has_evidence { self.landed.as_ref() } else { self.verified.as_ref() }
    }

    pub fn apply(&mut self, event: Event) {
        match event {
            Event::Claimed(claim) => self.claimed(claim),
            Event::CheckedOut { copied } => {
                let has_spec = self.claim.as_ref().is_some_and(|claim| claim.spec.is_some());
                self.copied = copied;
                self.next = if has_spec && !self.is_planned { Step::Plan } else { Step::SetUp };
            }
            Event::Planned { spec } => {
                if let Some(claim) = &mut self.claim {
                    claim.spec = Some(spec);
                }
                self.is_planned = true;
                if self.next == Step::Plan {
                    self.next = Step::SetUp;
                }
            }
            Event::SetUp { left, ignored } => {
                self.left_by_setup = left;
                self.ignored = ignored;
                self.next = Step::Implement;
            }
            Event::WorktreeMoved(workspace) => {
                if let Some(claim) = &mut self.claim {
                    claim.workspace = workspace;
                }
            }
            Event::Retargeted(target) => self.aim_at(target),
            Event::WorktreeLost => self.next = Step::CheckOut,
            Event::Repinned { criteria } => {
                if let Some(claim) = &mut self.claim {
                    claim.criteria = criteria;
                }
            }

            Event::AgentStarted { call, agent, tip, users_files, notes_read } => {
                self.notes_read = notes_read;
                self.agent_started(call, agent, tip, users_files)
            }
            Event::Spent { dollars } => self.bill.charge(Some(dollars), None),
            Event::AgentEnded { outcome, dollars, tokens, was_ended, .. } => {
                self.bill.charge(dollars, tokens);
                if let Outcome::Answered(verdict) = &outcome {
                    self.answered(verdict.clone());
                }
                if let Some(call) = &mut self.open_call {
                    call.outcome = Some(outcome);
                    call.was_ended = was_ended;
                }
            }
            Event::Consulting { call, role, agent } => {
                self.consulted = Some(agent);
                if role == SPEC_ROLE {
                    self.bill.reopen();
                }
                self.bill.start_call();
                self.calls = call;
            }
            Event::Consulted { dollars, tokens, .. } => self.bill.charge(dollars, tokens),
            Event::Submitted { verdict } => self.submitted(verdict),
            Event::Collected { tip, trouble } => self.collected(tip, trouble),

            Event::HandedBack { fault } => self.handed_back(fault),
            Event::SentBack { fault, tree } => {
                self.rejected_tree = Some(tree);
                self.handed_back(fault);
            }
            Event::TrunkRed { fault } => {
                self.hand_back = Some(fault);
                self.next = Step::Verify;
            }
            Event::HeldForNote => {
                // The work has not failed, so this uses up no try.
                self.is_call_unjudged = false;
                self.handed_back(HandBack::for_note());
            }
            Event::AwaitingReview => self.next = Step::Verify,
            Event::Reviewed(review) => self.reviews.add(review),
            Event::Overruled { tree } => self.overruled_tree = Some(tree),
            Event::Verified(verified) => {
                self.verified = Some(*verified);
                self.hand_back = None;
                self.is_call_unjudged = false;
                self.next = Step::Land;
            }
            Event::Escalated { .. } => self.gave_up(),

            Event::Landing { .. } => self.landing = self.verified.clone(),
            Event::Landed { .. } => {
                let landing = self.landing.take();
                self.landed_as(landing);
            }
            Event::Closed { .. } => self.next = Step::Deploy,
            Event::Deployed => {
                self.undeployed_revert = None;
                if self.next == Step::Deploy {
                    self.next = Step::Release;
                }
            }
            Event::Released { .. } | Event::Abandoned { .. } => self.let_go(),
            Event::Swept { trunk, evidence } => {
                self.swept_at = Some(trunk);
                if let (Some(landed), Some(evidence)) = (&mut self.landed, evidence) {
                    landed.evidence = *evidence;
                }
            }
            Event::Reverting { commit } => self.undeployed_revert = Some(commit),
            Event::Issue(event) => self.issue_event(*event),
            Event::Pull(event) => self.pull_event(*event),
            Event::Audited { .. }
            | Event::Overridden { .. }
            | Event::Enlisted { .. }
            | Event::Parked { .. }
            | Event::Stopped
            | Event::Accepted
            | Event::Rejected { .. } => {}
        }
    }

    fn claimed(&mut self, claim: Claim) {
        // A spec that was drafted for this pickup is part of its cost.
        self.bill.reopen();
        let Self { calls, reviews, landed, merged_as, issue, pull, bill, .. } = std::mem::take(self);
        *self = Self { calls, reviews, landed, merged_as, issue, pull, bill, ..Self::default() };
        if let Some(target) = claim.target.clone() {
            self.aim_at(target);
        }
        self.claim = Some(claim);
        self.next = Step::CheckOut;
    }

    fn aim_at(&mut self, target: Target) {
        // An issue's pull request has had its base since the issue was taken up.
        if self.issue.is_none() {
            self.pull = match &target.method {
                Method::PullRequest { base, .. } => {
                    Some(Box::new(PullState::new(target.name.clone(), base.clone(), self.pull.take())))
                }
                Method::Merge | Method::Squash => None,
            };
        }
        self.pinned_target = Some(target);
    }

    fn agent_started(&mut self, call: u32, agent: String, tip: Oid, users_files: Vec<String>) {
        self.bill.start_call();
        self.calls = call;
        self.agent = Some(agent);
        self.has_answered = false;
        self.verified = None;
        self.tip_before_agents.get_or_insert_with(|| tip.clone());
        self.users_files.extend(users_files);
        // If nothing more is recorded, the call was killed.
        self.open_call =
            Some(OpenCall { tip_before: Some(tip), outcome: Some(Outcome::Interrupted), was_ended: true });
        self.is_call_unjudged = true;
        self.next = Step::Collect;
    }

    fn answered(&mut self, verdict: Verdict) {
        self.claims = Some(verdict.following(self.claims.as_ref()));
        self.has_answered = true;
    }

    fn submitted(&mut self, verdict: Option<Verdict>) {
        if let Some(verdict) = verdict {
            self.answered(verdict);
            let was_ended = self.open_call.as_ref().is_some_and(|call| call.was_ended);
            self.open_call = Some(OpenCall { tip_before: None, outcome: None, was_ended });
        }
        match &mut self.open_call {
            Some(call) => {
                call.outcome = None;
                self.next = Step::Collect;
            }
            None => self.next = Step::Verify,
        }
    }

    fn collected(&mut self, tip: Oid, trouble: Option<HandBack>) {
        let Some(call) = self.open_call.take() else { return };
        let has_committed = call.tip_before.as_ref() != Some(&tip);
        let says_complete =
            matches!(&call.outcome, Some(Outcome::Answered(verdict)) if verdict.status == Status::Complete);
        if has_committed || says_complete || trouble.is_some() {
            self.agents_tip = Some(tip);
        }
        let is_put_forward = says_complete || call.outcome.is_none();
        match (call.outcome, trouble) {
            (Some(Outcome::Unanswered { why }), _) => self.handed_back(HandBack::no_answer(&why)),
            // One that crashed half-way is worth another try; one that could not start is not.
            (Some(Outcome::Crashed { why, .. }), _) if has_committed => {
                self.handed_back(HandBack::no_answer(&why))
            }
            (_, Some(trouble)) if is_put_forward => self.handed_back(trouble),
            _ if is_put_forward => self.next = Step::Verify,
            _ => {
                self.is_call_unjudged = false;
                self.next = Step::Implement;
            }
        }
    }

    /// A person's own red result uses up none of the agent's tries.
    fn handed_back(&mut self, hand_back: HandBack) {
        if self.is_call_unjudged {
            let answer = self.claims.as_ref().filter(|_| self.has_answered);
            let claimed = answer.map(|verdict| verdict.summary.clone());
            self.attempts.push(Attempt { claimed, hand_back: hand_back.clone() });
        }
        self.is_call_unjudged = false;
        self.hand_back = Some(hand_back);
        self.verified = None;
        self.next = if self.attempts.len() > MOST_HAND_BACKS { Step::Escalate } else { Step::Implement };
    }

    /// The work is left to a person. If they hand it to the agent again, it has all its tries.
    fn gave_up(&mut self) {
        self.attempts.clear();
        self.next = Step::Implement;
    }

    fn landed_as(&mut self, landing: Option<VerifiedMerge>) {
        if let Some(VerifiedMerge { evidence, .. }) = &landing {
            let checks = evidence.criteria.iter().filter_map(|judged| {
                Some((judged.criterion.id.clone(), judged.ran.as_ref()?.command.clone()))
            });
            self.reviews.note_landing(checks.collect());
        }
        self.landed_work = landing.as_ref().map(|landing| landing.candidate.tip.clone());
        self.landed = landing;
        self.merged_as = None;
        self.next = Step::Close;
    }

    fn let_go(&mut self) {
        if self.next.is_after_landing() {
            self.issue = None;
            self.pull = None;
        }
        self.claim = None;
        self.verified = None;
        self.landing = None;
        self.bill.is_closed = true;
        self.next = Step::Claim;
    }

    fn issue_event(&mut self, event: IssueEvent) {
        match &event {
            IssueEvent::Opened { issue, trunk_name, trunk } => {
                self.issue = Some(Box::new(IssueState::new(issue.clone())));
                self.pull =
                    Some(Box::new(PullState::new(trunk_name.clone(), trunk.clone(), self.pull.take())));
                self.pinned_target = None;
            }
            _ if self.issue.is_none() => {}
            IssueEvent::Answered { answer, .. } if answer.verdict.is_some() => self.hand_back = None,
            IssueEvent::GaveUp => self.gave_up(),
            _ => {}
        }
        if let Some(issue) = &mut self.issue {
            issue.apply(event);
        }
    }

    fn pull_event(&mut self, event: PullEvent) {
        match &event {
            PullEvent::Ready(Ready { tip, verified: Some(VerifiedMerge { candidate, .. }) })
                if self.agents_tip.as_ref() == Some(&candidate.tip) =>
            {
                // What is pushed stands for the agent's commits, and is no person's.
                self.agents_tip = Some(tip.clone());
            }
            PullEvent::Feedback { fault, .. } => {
                self.attempts.clear();
                self.handed_back(fault.clone());
            }
            PullEvent::Merged { verified, work, commit } => {
                self.landed_as(verified.clone());
                self.landed_work = Some(work.clone());
                self.merged_as = commit.clone();
            }
            _ => {}
        }
        if let Some(pull) = &mut self.pull {
            pull.apply(event);
        }
    }
}
