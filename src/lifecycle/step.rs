//! The steps of a ticket, and how far each command takes them.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Step {
    #[default]
    Claim,
    CheckOut,
    /// Commit the spec on the branch.
    Plan,
    SetUp,
    Implement,
    /// Commit what the agent left.
    Collect,
    /// Run the commands, have the work reviewed, and reach the verdict.
    Verify,
    Escalate,
    Land,
    /// Move the ticket to Done or Testing.
    Close,
    Deploy,
    /// Remove the worktree and the branch.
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

/// How far a command takes a ticket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// It has a worktree that is set up.
    Worktree,
    /// What its agent left is committed.
    Collected,
    /// It has landed, unless that would take another turn of the agent.
    LandedAsItIs,
    /// It has landed or is escalated, with as many turns of the agent as it may have.
    Landed,
    /// If it has landed, it is closed and its worktree is gone. Nothing is deployed.
    TidiedUp,
}

impl Goal {
    /// Whether a note that the implementer has not read holds the landing. It does not hold a person's own `finish`.
    pub fn heeds_notes(self) -> bool {
        self == Self::Landed
    }

    /// The step to take when the ticket's state calls for `next`. None once there is no more to do.
    pub fn step(self, next: Step) -> Option<Step> {
        let is_wanted = match self {
            Self::Worktree => next.is_preparation(),
            Self::Collected => next == Step::Collect,
            Self::LandedAsItIs => !matches!(next, Step::Implement | Step::Escalate),
            Self::Landed => true,
            Self::TidiedUp if next == Step::Deploy => return Some(Step::Release),
            Self::TidiedUp => next.is_after_landing(),
        };
        is_wanted.then_some(next)
    }
}
