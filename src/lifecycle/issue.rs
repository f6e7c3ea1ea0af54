//! The route from an issue to a pull request: which stage is next.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::agent::{Stage, StageAnswer};
use crate::error::Hint;
use crate::forge::Issue;
use crate::repo::Oid;

/// Where the route is, or where a stage leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Position {
    Stage(Stage),
    /// What makes the pull request ready. Agents call it `done`.
    Gate,
}

impl Position {
    pub fn name(self) -> &'static str {
        match self {
            Self::Stage(stage) => stage.into(),
            Self::Gate => "done",
        }
    }
}

/// What the journal records of this route.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "milestone", rename_all = "snake_case")]
pub enum IssueEvent {
    /// The issue as the user was shown it. Later edits never reach an agent.
    Opened {
        issue: Issue,
        trunk_name: String,
        trunk: Oid,
    },
    /// An agent is about to get the worktree, with the documents as `tip` has them.
    Lent {
        tip: Oid,
    },
    Answered {
        stage: Stage,
        #[serde(rename = "paper")]
        answer: StageAnswer,
    },
    /// The documents on the branch are as they should be.
    Filed,
    Approved {
        criteria: Vec<String>,
    },
    Moved {
        to: Position,
    },
    /// The recipe or a check failed.
    Failed,
    GaveUp,
}

#[derive(Clone, Debug, PartialEq)]
pub struct IssueState {
    pub issue: Issue,
    pub at: Position,
    /// The answer of the stage that it is at, until it moves on.
    pub answer: Option<StageAnswer>,
    pub is_filed: bool,
    pub lent_at: Option<Oid>,
    pub runs: BTreeMap<Stage, usize>,
    /// The criteria of the last plan that was approved.
    pub planned: Vec<String>,
    pub is_approved: bool,
    pub has_executed: bool,
    /// Red results since it was last left to a person.
    pub reds: usize,
    debug_origin: Option<Stage>,
}

impl IssueState {
    pub(super) fn new(issue: Issue) -> Self {
        Self {
            issue,
            at: Position::Stage(Stage::Setup),
            answer: None,
            is_filed: true,
            lent_at: None,
            runs: BTreeMap::new(),
            planned: Vec::new(),
            is_approved: false,
            has_executed: false,
            reds: 0,
            debug_origin: None,
        }
    }

    pub fn runs_of(&self, stage: Stage) -> usize {
        self.runs.get(&stage).copied().unwrap_or(0)
    }

    /// Where `stage` may lead; the first is the default. None leads from execute or later to before it.
    pub fn ways_from(&self, stage: Stage) -> Vec<Position> {
        use Stage::{Debug, Execute, Integrate, Interview, Plan, Research, Review, Setup, Verify};
        let stages = match stage {
            Setup => vec![Research],
            Research => vec![Interview, Research],
            Interview => vec![Plan, Research, Interview],
            Plan => vec![Execute, Research, Interview, Plan],
            Execute => vec![Verify, Debug],
            Debug => {
                let mut stages = vec![Verify, Execute, Review];
                stages.sort_by_key(|stage| Some(*stage) != self.debug_origin);
                stages
            }
            Verify => vec![Review, Verify, Debug],
            Review => vec![Integrate, Verify, Review, Debug],
            Integrate => vec![Verify, Integrate],
        };
        stages
            .into_iter()
            .map(Position::Stage)
            .chain((stage == Integrate).then_some(Position::Gate))
            .collect()
    }
}

impl IssueState {
    /// The folder that holds every issue's documents.
    pub const DOCUMENTS: &str = "claude-work";

    pub(super) fn apply(&mut self, event: IssueEvent) {
        match event {
            IssueEvent::Opened { .. } => {}
            IssueEvent::Lent { tip } => {
                self.lent_at.get_or_insert(tip);
                self.is_filed = false;
                self.has_executed = true;
            }
            IssueEvent::Answered { stage, answer } => {
                *self.runs.entry(stage).or_default() += 1;
                if stage == Stage::Plan {
                    self.is_approved = false;
                }
                self.answer = Some(answer);
                self.is_filed = false;
            }
            IssueEvent::Filed => {
                self.is_filed = true;
                self.lent_at = None;
            }
            IssueEvent::Approved { criteria } => {
                self.planned = criteria;
                self.is_approved = true;
            }
            IssueEvent::Moved { to } => {
                self.debug_origin = if let Position::Stage(from) = self.at { Some(from) } else { None };
                self.at = to;
                self.answer = None;
            }
            IssueEvent::Failed => self.reds += 1,
            IssueEvent::GaveUp => self.reds = 0,
        }
    }

    /// The folder of this issue's documents.
    pub fn folder(&self) -> String {
        format!("{}/{}", Self::DOCUMENTS, self.issue.number)
    }

    pub fn document(&self, stage: Stage) -> String {
        format!("{}/{}", self.folder(), stage.file())
    }

    /// A commit's subject, in the stage that the route is at.
    pub fn subject(&self, what: &str) -> String {
        format!("{}({}): {what} [#{}]", Self::DOCUMENTS, self.at.name(), self.issue.number)
    }

    /// `git tf flow --issue N`, with `flags`.
    pub fn hint(&self, purpose: &str, flags: &[&str]) -> Hint {
        Self::hint_for(self.issue.number, purpose, flags)
    }

    pub fn hint_for(number: u32, purpose: &str, flags: &[&str]) -> Hint {
        Hint::tf(purpose, ["flow", "--issue", &number.to_string()].iter().chain(flags).copied())
    }
}

impl IssueEvent {
    /// Its line in the log; None for bookkeeping.
    pub fn describe(&self) -> Option<String> {
        Some(match self {
            Self::Opened { issue, .. } => format!("Took up {}", issue.url),
            Self::Approved { .. } => "The plan is approved".into(),
            Self::Moved { to: Position::Stage(stage) } => format!("On to the {stage} stage"),
            Self::GaveUp => "Left as a draft for a person".into(),
            _ => return None,
        })
    }
}
