//! The issue's part of the state machine: which stage is next, and what has been agreed and sent. No I/O.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::agent::{Paper, Stage, Verdict};
use crate::flow::event::Green;
use crate::flow::machine::{Progress, Step};
use crate::github::{Issue, Pull};
use crate::repo::Oid;

/// How often work that the commands found red goes back to an agent.
pub const MOST_REENTRIES: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    Stage(Stage),
    /// What makes the pull request ready. Agents call it `done`.
    Gate,
}

impl Target {
    pub fn name(self) -> &'static str {
        match self {
            Self::Stage(stage) => stage.into(),
            Self::Gate => "done",
        }
    }
}

/// What the journal records of this route. Like the rest of it, this is a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "milestone", rename_all = "snake_case")]
pub enum Milestone {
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
        paper: Paper,
    },
    /// The documents on the branch are as they should be.
    Filed,
    Approved {
        criteria: Vec<String>,
    },
    Moved {
        to: Target,
    },
    /// The recipe or a check failed.
    Failed,
    GaveUp,
    /// The branch holds this commit of the remote's trunk.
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
    Drafted {
        pull: Pull,
    },
    Commented {
        text: String,
    },
    Ready(Ready),
    Withdrawn,
    /// With the evidence that holds for what was merged, if any does.
    Merged {
        green: Option<Green>,
        /// Holds the commits of the branch that were merged.
        work: Oid,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ready {
    pub tip: Oid,
    /// None if a person skipped the gate.
    pub green: Option<Green>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Course {
    pub issue: Issue,
    /// Such as `origin/main`.
    pub trunk_name: String,
    /// The commit of the remote's trunk that the work is judged against.
    pub trunk: Oid,
    pub published: Published,
    pub at: Target,
    /// The answer of the stage that it is at, until it moves on.
    pub paper: Option<Paper>,
    pub is_filed: bool,
    pub lent_at: Option<Oid>,
    pub runs: BTreeMap<Stage, usize>,
    /// The criteria of the last plan that was approved.
    pub planned: Vec<String>,
    pub is_approved: bool,
    pub has_executed: bool,
    /// The last one, with all the checks that earlier ones gave.
    pub verdict: Option<Verdict>,
    /// Red results since it was last left to a person.
    pub reds: usize,
    pub ready: Option<Ready>,
    pub merged_work: Option<Oid>,
    debug_origin: Option<Stage>,
}

/// What has been sent to GitHub.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Published {
    pub is_agreed: bool,
    /// Each that git tf set out to push, whether or not it arrived.
    pub tips: Vec<Oid>,
    pub is_shared: bool,
    pub pull: Option<Pull>,
    pub last_comment: Option<String>,
}

impl Course {
    fn new(issue: Issue, trunk_name: String, trunk: Oid, published: Published) -> Self {
        Self {
            issue,
            trunk_name,
            trunk,
            published,
            at: Target::Stage(Stage::Setup),
            paper: None,
            is_filed: true,
            lent_at: None,
            runs: BTreeMap::new(),
            planned: Vec::new(),
            is_approved: false,
            has_executed: false,
            verdict: None,
            reds: 0,
            ready: None,
            merged_work: None,
            debug_origin: None,
        }
    }

    pub fn runs_of(&self, stage: Stage) -> usize {
        self.runs.get(&stage).copied().unwrap_or(0)
    }

    /// Where `stage` may lead; the first is the default. None leads from execute or later to before it.
    pub fn ways_from(&self, stage: Stage) -> Vec<Target> {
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
        stages.into_iter().map(Target::Stage).chain((stage == Integrate).then_some(Target::Gate)).collect()
    }
}

impl Progress {
    pub(in crate::flow) fn pass(&mut self, milestone: Milestone) {
        if let Milestone::Opened { issue, trunk_name, trunk } = milestone {
            // After a fresh start the remote still has the branch. Its pull request is looked up anew.
            let Published { tips, is_shared, .. } =
                self.course.take().map(|course| course.published).unwrap_or_default();
            let published = Published { tips, is_shared, ..Published::default() };
            self.course = Some(Box::new(Course::new(issue, trunk_name, trunk, published)));
            return;
        }
        let Some(course) = &mut self.course else { return };
        match milestone {
            Milestone::Opened { .. } => {}
            Milestone::Lent { tip } => {
                course.lent_at.get_or_insert(tip);
                (course.is_filed, course.has_executed) = (false, true);
            }
            Milestone::Answered { stage, paper } => {
                *course.runs.entry(stage).or_default() += 1;
                course.is_approved &= stage != Stage::Plan;
                if paper.verdict.is_some() {
                    (course.verdict, self.fault) = (paper.verdict.clone(), None);
                }
                (course.paper, course.is_filed) = (Some(paper), false);
            }
            Milestone::Filed => (course.is_filed, course.lent_at) = (true, None),
            Milestone::Approved { criteria } => (course.planned, course.is_approved) = (criteria, true),
            Milestone::Moved { to } => {
                course.debug_origin = if let Target::Stage(from) = course.at { Some(from) } else { None };
                (course.at, course.paper) = (to, None);
            }
            Milestone::Failed => course.reds += 1,
            Milestone::GaveUp => (course.reds, self.attempts, self.next) = (0, Vec::new(), Step::Implement),
            Milestone::Based { trunk } => course.trunk = trunk,
            Milestone::Agreed => course.published.is_agreed = true,
            Milestone::Pushing { tip } => course.published.tips.push(tip),
            Milestone::Shared => course.published.is_shared = true,
            Milestone::Drafted { pull } => course.published.pull = Some(pull),
            Milestone::Commented { text } => course.published.last_comment = Some(text),
            Milestone::Ready(ready) => (course.ready, course.published.last_comment) = (Some(ready), None),
            Milestone::Withdrawn => course.ready = None,
            Milestone::Merged { green, work } => {
                (course.merged_work, self.landed, self.next) = (Some(work), green, Step::Close)
            }
        }
    }
}

impl Milestone {
    /// Its line in the log; None for bookkeeping.
    pub fn describe(&self) -> Option<String> {
        Some(match self {
            Self::Opened { issue, .. } => format!("Took up {}", issue.url),
            Self::Approved { .. } => "The plan is approved".into(),
            Self::Moved { to: Target::Stage(stage) } => format!("On to the {stage} stage"),
            Self::GaveUp => "Left as a draft for a person".into(),
            Self::Based { trunk } => format!("Brought up to date with {}", trunk.short()),
            Self::Agreed => "A person agreed to publish the branch".into(),
            Self::Drafted { pull } => format!("Opened the draft {}", pull.url),
            Self::Ready(Ready { green: Some(_), .. }) => "The pull request is ready".into(),
            Self::Ready(_) => "The pull request is ready, unverified: a person skipped the gate".into(),
            Self::Withdrawn => "The pull request is a draft again".into(),
            Self::Merged { .. } => "The pull request was merged".into(),
            _ => return None,
        })
    }
}
