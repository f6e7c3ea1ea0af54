//! What `git tf` saw pass, on which tree.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Ledger;
use super::evidence::Evidence;
use crate::repo::{Oid, Redactor};
use crate::ticket::TicketId;

const NOTES_REF: &str = "refs/notes/tf";

/// The merge of `trunk` and a ticket's `tip` that would land. As a squash, `merge` has only the one parent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub trunk: Oid,
    pub tip: Oid,
    pub merge: Oid,
    pub tree: Oid,
}

/// A candidate that may land, and the evidence for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VerifiedMerge {
    pub candidate: Candidate,
    pub evidence: Evidence,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attestation {
    pub format: u32,
    pub ticket: TicketId,
    /// The branch that it landed on, and `merge` or `squash`. Version 0.1 wrote neither.
    #[serde(default)]
    pub base: Option<String>,
    #[serde(default)]
    pub method: Option<String>,
    #[serde(flatten)]
    pub candidate: Candidate,
    #[serde(flatten)]
    pub evidence: Evidence,
    /// The agent's program; None for a person's own work.
    pub agent: Option<String>,
    pub dollars: Option<f64>,
    /// The earlier landing that this one undoes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reverts: Option<Oid>,
}

impl Attestation {
    pub const FORMAT: u32 = 1;
}

impl Ledger<'_> {
    /// Whether `merge` is one that git tf verified on top of `trunk`. A note alone does not count.
    pub fn is_attested(&self, trunk: &Oid, merge: &Oid) -> Result<bool> {
        Ok(self.store.has_attestation(merge)? && self.repo.parents(merge)?.first() == Some(trunk))
    }

    /// Callers hold the landing lock: two writers of notes would race.
    pub fn attest(&self, attestation: &Attestation) -> Result<()> {
        // A note can be pushed, and a test's message can hold a secret.
        let mut attestation = attestation.clone();
        attestation.evidence.broken_tests.iter_mut().for_each(|test| test.message.clear());
        let mut fields = serde_json::to_value(&attestation)?;
        Redactor::for_repo(self.repo)?.json(&mut fields);
        let json = serde_json::to_string_pretty(&fields)?;
        let merge = &attestation.candidate.merge;
        self.store.set_attestation(merge, &attestation.ticket, &json)?;
        self.repo
            .git(["notes", "--ref", NOTES_REF, "add", "--force", "--file=-"])
            .arg(merge)
            .input(json)
            .run()
    }
}
