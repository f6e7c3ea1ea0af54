//! A ticket's pull request: what has been agreed and sent, and what has come back.

use serde::{Deserialize, Serialize};

use crate::forge::Pull;
use crate::ledger::VerifiedMerge;
use crate::proof::HandBack;
use crate::repo::Oid;

/// What the journal records of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "milestone", rename_all = "snake_case")]
pub enum PullEvent {
    /// The work is judged against this commit of the remote's trunk from now on.
    Based {
        trunk: Oid,
    },
    Agreed,
    /// Recorded before the push.
    Pushing {
        tip: Oid,
    },
    /// Someone else has pushed to the branch.
    Shared,
    /// The pull request exists.
    #[serde(rename = "drafted")]
    Opened {
        pull: Pull,
    },
    Commented {
        text: String,
    },
    Ready(Ready),
    Withdrawn,
    /// Red CI, or what people have asked for, goes back to the agent.
    Feedback {
        /// One for each failure and each comment, so that none goes back twice.
        ids: Vec<String>,
        /// What people wrote. Every later prompt holds it.
        requests: Vec<String>,
        fault: HandBack,
    },
    /// The branch was merged on the server, with or without a pull request of git tf's.
    Merged {
        /// The evidence that holds for what was merged, if any does.
        #[serde(rename = "green")]
        verified: Option<VerifiedMerge>,
        /// Holds the commits of the branch that were merged.
        work: Oid,
        /// The commit that the server made.
        #[serde(default)]
        commit: Option<Oid>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ready {
    pub tip: Oid,
    /// None if a person skipped the gate.
    #[serde(rename = "green")]
    pub verified: Option<VerifiedMerge>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PullState {
    /// Such as `origin/main`.
    pub trunk_name: String,
    /// The commit of the remote's trunk that the work is judged against.
    pub trunk: Oid,
    pub is_agreed: bool,
    /// Each that git tf set out to push, whether or not it arrived.
    pub tips: Vec<Oid>,
    pub is_shared: bool,
    pub pull: Option<Pull>,
    pub last_comment: Option<String>,
    pub ready: Option<Ready>,
    /// How often feedback has gone back to the agent.
    pub rounds: usize,
    /// The ids of that feedback.
    pub answered: Vec<String>,
    pub requests: Vec<String>,
}

impl PullState {
    /// After a fresh start the remote still has the `earlier` branch. Its pull request is looked up anew.
    pub(super) fn new(trunk_name: String, trunk: Oid, earlier: Option<Box<Self>>) -> Self {
        let (tips, is_shared) = earlier.map(|earlier| (earlier.tips, earlier.is_shared)).unwrap_or_default();
        Self {
            trunk_name,
            trunk,
            tips,
            is_shared,
            is_agreed: false,
            pull: None,
            last_comment: None,
            ready: None,
            rounds: 0,
            answered: Vec::new(),
            requests: Vec::new(),
        }
    }

    pub(super) fn apply(&mut self, event: PullEvent) {
        match event {
            PullEvent::Based { trunk } => self.trunk = trunk,
            PullEvent::Agreed => self.is_agreed = true,
            PullEvent::Pushing { tip } => self.tips.push(tip),
            PullEvent::Shared => self.is_shared = true,
            PullEvent::Opened { pull } => self.pull = Some(pull),
            PullEvent::Commented { text } => self.last_comment = Some(text),
            PullEvent::Ready(ready) => {
                self.ready = Some(ready);
                self.last_comment = None;
            }
            PullEvent::Withdrawn => self.ready = None,
            PullEvent::Feedback { ids, requests, .. } => {
                self.rounds += 1;
                self.answered.extend(ids);
                self.requests.extend(requests);
            }
            PullEvent::Merged { .. } => {}
        }
    }
}

impl PullEvent {
    /// Its line in the log; None for bookkeeping.
    pub fn describe(&self) -> Option<String> {
        Some(match self {
            Self::Based { trunk } => format!("Brought up to date with {}", trunk.short()),
            Self::Agreed => "A person agreed to publish the branch".into(),
            Self::Opened { pull } => format!("Opened {}", pull.url),
            Self::Ready(Ready { verified: Some(_), .. }) => "The pull request is ready".into(),
            Self::Ready(_) => "The pull request is ready, unverified: a person skipped the gate".into(),
            Self::Withdrawn => "The pull request is a draft again".into(),
            Self::Feedback { fault, .. } => crate::text::capitalized(&fault.summary),
            Self::Merged { .. } => "The branch was merged on the server".into(),
            Self::Pushing { .. } | Self::Shared | Self::Commented { .. } => return None,
        })
    }
}
