//! What `git tf` saw pass, on which tree.

use std::fmt;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Ledger;
use crate::repo::{DiffSize, Oid};
use crate::text;
use crate::ticket::{Criterion, Standing, State, TicketId};

const NOTES_REF: &str = "refs/notes/tf";

/// The merge of `trunk` and a ticket's `tip` that would land.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub trunk: Oid,
    pub tip: Oid,
    pub merge: Oid,
    pub tree: Oid,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Code(i32),
    TimedOut,
}

/// One command's result. Its output is not here: a note can be pushed, and output can hold secrets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ran {
    pub command: String,
    pub exit: Exit,
    pub seconds: f64,
    /// A test runner said that it ran nothing.
    pub ran_no_tests: bool,
}

impl Ran {
    pub fn passed(&self) -> bool {
        self.exit == Exit::Code(0)
    }
}

impl fmt::Display for Ran {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = text::duration(Duration::from_secs_f64(self.seconds));
        match self.exit {
            Exit::Code(0) => write!(f, "passed in {time}"),
            Exit::Code(code) => write!(f, "failed with exit code {code}"),
            Exit::TimedOut => write!(f, "timed out after {time}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judged {
    #[serde(flatten)]
    pub criterion: Criterion,
    /// The person's check, or else the agent's.
    pub ran: Option<Ran>,
    /// Why it is residual.
    pub reason: Option<String>,
    /// What the agent says that a person should do and see.
    pub manual: Option<String>,
}

impl Judged {
    pub fn is_about(&self, other: &Criterion) -> bool {
        let Criterion { id, text, check, .. } = &self.criterion;
        (id, text, check) == (&other.id, &other.text, &other.check)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub recipe: Ran,
    pub criteria: Vec<Judged>,
    /// Reasons not to trust any green result, such as a changed test.
    pub doubts: Vec<String>,
    pub size: DiffSize,
}

impl Evidence {
    pub fn earns(&self) -> State {
        let is_proven = |judged: &Judged| judged.criterion.status == Standing::Proven;
        if !self.criteria.is_empty() && self.criteria.iter().all(is_proven) {
            State::Done
        } else {
            State::Testing
        }
    }

    /// What is left for a person. A criterion that only a doubt holds back needs no step of its own.
    pub fn checklist(&self) -> impl Iterator<Item = String> {
        let doubts = self
            .doubts
            .iter()
            .map(|doubt| format!("{}: make sure that this hides no failure.", text::capitalized(doubt)));
        let needs_a_look = |judged: &&Judged| {
            judged.criterion.status == Standing::Residual
                && (judged.criterion.check.is_none()
                    || judged.ran.as_ref().is_some_and(|ran| ran.ran_no_tests))
        };
        let step = |Judged { criterion, manual, .. }: &Judged| {
            let how = manual
                .as_ref()
                .map(|how| format!(" The agent suggests: {}", text::one_line(how)))
                .unwrap_or_default();
            format!("Confirm {}: {}.{how}", criterion.id, criterion.text.trim_end_matches('.'))
        };
        doubts.chain(self.criteria.iter().filter(needs_a_look).map(step))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attestation {
    pub format: u32,
    pub ticket: TicketId,
    #[serde(flatten)]
    pub candidate: Candidate,
    #[serde(flatten)]
    pub evidence: Evidence,
    /// The agent's program; None for a person's own work.
    pub agent: Option<String>,
    pub dollars: Option<f64>,
}

impl Attestation {
    pub const FORMAT: u32 = 1;
}

impl Ledger<'_> {
    /// Whether `merge` is one that git tf verified on top of `trunk`. A note alone does not count.
    pub fn is_attested(&self, trunk: &Oid, merge: &Oid) -> Result<bool> {
        let mut query = self.store.db().prepare_cached("SELECT 1 FROM attestations WHERE oid = ?")?;
        Ok(query.exists([merge.as_str()])? && self.repo.parents(merge)?.first() == Some(trunk))
    }

    /// Callers hold the landing lock: two writers of notes would race.
    pub fn attest(&self, attestation: &Attestation) -> Result<()> {
        let json = serde_json::to_string_pretty(attestation)?;
        let merge = &attestation.candidate.merge;
        let row = (merge.as_str(), attestation.ticket.as_str(), &json);
        self.store.db().execute("INSERT OR REPLACE INTO attestations VALUES (?, ?, ?)", row)?;
        self.repo
            .git(["notes", "--ref", NOTES_REF, "add", "--force", "--file=-"])
            .arg(merge)
            .input(json)
            .run()
    }
}
