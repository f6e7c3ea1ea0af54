//! What the journal records. This is a stored format: add to it, and migrate what you change.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::archive::Archive;
use super::fault::Fault;
use crate::agent::{Outcome, Review, Verdict};
use crate::error::Failure;
use crate::ledger::{Candidate, Evidence};
use crate::repo::Oid;
use crate::store::Workspace;
use crate::ticket::{Criterion, State, TicketId};

/// Uncommitted files, each with a hash of what it held.
pub type Fingerprints = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    #[serde(flatten)]
    pub workspace: Workspace,
    /// The commit of trunk that the branch started from.
    pub base: Oid,
    /// Pinned here, so that only a person's edit can change them.
    pub criteria: Vec<Criterion>,
    /// What was uncommitted in an adopted worktree.
    pub predating: Fingerprints,
    pub spec: Option<PinnedSpec>,
}

/// A spec as it was at pickup, with the decisions made then.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PinnedSpec {
    pub path: String,
    pub text: String,
    /// The checkout in which it lay uncommitted, and the file's fingerprint there.
    pub source: Option<(PathBuf, String)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReviewRecord {
    /// A digest of the work and the checks. The same subject is never reviewed twice.
    pub subject: String,
    pub by: String,
    /// The error completes "the reviewer …".
    pub answer: Result<Review, String>,
}

/// What it takes to stop before trunk moves, or to carry on after.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Green {
    pub candidate: Candidate,
    pub evidence: Evidence,
}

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
    Repinned {
        criteria: Vec<Criterion>,
    },
    AgentStarted {
        call: u32,
        agent: String,
        tip: Oid,
        users_files: Vec<String>,
    },
    /// The running call's cost so far, which a kill must not lose.
    Spent {
        dollars: f64,
    },
    AgentEnded {
        outcome: Outcome,
        dollars: Option<f64>,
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
        seconds: f64,
    },
    Reviewed(ReviewRecord),
    /// The work is put forward as it stands, with no agent call.
    Submitted {
        verdict: Option<Verdict>,
    },
    /// What the agent left is committed, unless there is `trouble`.
    Collected {
        tip: Oid,
        trouble: Option<Fault>,
    },
    Faulted {
        fault: Fault,
    },
    /// A person rejected the branch while it had this tree.
    SentBack {
        fault: Fault,
        tree: Oid,
    },
    TrunkRed {
        fault: Fault,
    },
    Verified(Box<Green>),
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
    Issue(Box<super::issue::Milestone>),
    Accepted,
    Rejected {
        reason: String,
        revert: Option<Oid>,
    },
}
