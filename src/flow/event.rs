//! What the journal records. This is a stored format: add to it, and migrate what you change.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::archive::Archive;
use super::fault::Fault;
use crate::agent::{Outcome, Verdict};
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
    Accepted,
    Rejected {
        reason: String,
        revert: Option<Oid>,
    },
}
