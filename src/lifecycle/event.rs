//! What the journal records about a ticket.

use serde::{Deserialize, Serialize};

use super::claim::{Archive, Claim, Fingerprints, PinnedSpec};
use super::issue::IssueEvent;
use super::pull::PullEvent;
use super::review::ReviewRecord;
use super::target::Target;
use crate::agent::{Outcome, Verdict};
use crate::error::Failure;
use crate::ledger::{Evidence, VerifiedMerge};
use crate::proof::HandBack;
use crate::repo::Oid;
use crate::store::Workspace;
use crate::ticket::{Criterion, State, TicketId};

/// The role of the call that drafts a spec.
pub const SPEC_ROLE: &str = "spec";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// Recorded before the branch and the worktree are made.
    Claimed(Claim),
    CheckedOut {
        copied: Vec<String>,
    },
    /// The spec is on the branch.
    Planned {
        spec: PinnedSpec,
    },
    SetUp {
        left: Fingerprints,
        ignored: Vec<String>,
    },
    WorktreeLost,
    WorktreeMoved(Workspace),
    /// Its branch was renamed, or a person has asked for a pull request after all.
    Retargeted(Target),
    Repinned {
        criteria: Vec<Criterion>,
    },
    AgentStarted {
        call: u32,
        agent: String,
        tip: Oid,
        users_files: Vec<String>,
        /// How many of a person's notes its prompt holds.
        #[serde(default)]
        notes_read: usize,
    },
    /// The running call's cost so far, which a kill must not lose.
    Spent {
        dollars: f64,
    },
    AgentEnded {
        outcome: Outcome,
        dollars: Option<f64>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tokens: Option<u64>,
        seconds: f64,
        was_ended: bool,
    },
    /// A call in any role but the implementer's.
    Consulting {
        call: u32,
        role: String,
        agent: String,
    },
    Consulted {
        outcome: Outcome<serde_json::Value>,
        dollars: Option<f64>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tokens: Option<u64>,
        seconds: f64,
    },
    Reviewed(ReviewRecord),
    /// A person puts the work forward as it stands, perhaps with the answer of an agent outside git tf.
    Submitted {
        verdict: Option<Verdict>,
    },
    /// What the agent left is committed, unless there is `trouble`.
    Collected {
        tip: Oid,
        trouble: Option<HandBack>,
    },
    /// The work goes back to whoever wrote it.
    #[serde(rename = "faulted")]
    HandedBack {
        fault: HandBack,
    },
    /// A person rejected the branch while it had this tree.
    SentBack {
        fault: HandBack,
        tree: Oid,
    },
    TrunkRed {
        fault: HandBack,
    },
    /// A person has written a note that the implementer has yet to read.
    HeldForNote,
    /// A person ended the work that was going on, with `git tf stop`.
    Stopped,
    /// The commands pass, and the work has yet to be reviewed.
    AwaitingReview,
    /// A person has said that the branch is to land with this tree, whatever the objections.
    Overruled {
        tree: Oid,
    },
    Verified(Box<VerifiedMerge>),
    Escalated {
        to: TicketId,
    },
    /// Recorded before trunk moves to `merge`.
    Landing {
        merge: Oid,
    },
    Landed {
        merge: Oid,
    },
    Closed {
        state: State,
    },
    Deployed,
    /// The ticket has let go of its branch and worktree.
    Released {
        archive: Archive,
        kept: Option<String>,
    },
    Abandoned {
        archive: Archive,
        kept: Option<String>,
    },
    /// The audit stopped the run.
    Audited {
        findings: Vec<String>,
    },
    /// A person overrode the guard, which would have said this.
    Overridden {
        refusal: String,
    },
    /// A sweep tried a Testing ticket on this commit of trunk.
    Swept {
        trunk: Oid,
        /// If it showed every criterion.
        evidence: Option<Box<Evidence>>,
    },
    /// A queue took the ticket, so a later one may carry on with it.
    Enlisted {
        hold: bool,
    },
    /// A queue left the ticket for a person.
    Parked {
        why: Failure,
    },
    /// A step on the way from an issue to its pull request.
    Issue(Box<IssueEvent>),
    Pull(Box<PullEvent>),
    Accepted,
    /// Recorded before trunk moves to `commit`, which undoes the ticket's landing.
    Reverting {
        commit: Oid,
    },
    Rejected {
        reason: String,
        revert: Option<Oid>,
    },
}
