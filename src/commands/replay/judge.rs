//! Trying the claims of a range, in the copy, by the rules of any ticket.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Serialize;

use super::range::{Claiming, Range};
use crate::agent::Verdict;
use crate::exec::{self, Host, Runner};
use crate::guard::audit::Scope;
use crate::ledger::{Before, Candidate, Reviewed};
use crate::process::interrupt;
use crate::proof::verdict::{self, Author, Facts, Reviews, Ruling};
use crate::proof::{self, CachePolicy, Deadline, Submission};
use crate::repo::{Config, Oid, Repo, Settings};
use crate::report::Reporter;
use crate::runs::{Budget, Limits};
use crate::store::Store;
use crate::ticket::{Criterion, Standing, TicketId};

#[derive(Serialize)]
pub struct Replayed {
    /// Oldest first.
    pub commits: Vec<Tried>,
    pub tip: Oid,
    /// How the recipe fails on the tip, and the end of its output. Empty if it passes.
    pub tip_failure: Vec<String>,
}

#[derive(Serialize)]
pub struct Tried {
    pub commit: Oid,
    pub subject: String,
    pub checks: Vec<String>,
    #[serde(flatten)]
    pub ruled: Ruled,
}

#[derive(Serialize)]
#[serde(tag = "result", rename_all = "kebab-case")]
pub enum Ruled {
    Holds,
    /// The checks test the changed source, but none fails without the change. They show that nothing broke.
    BreaksNothing,
    Fails {
        why: Vec<String>,
    },
    ClaimsNothing,
}

/// `original` is the git dir of the real repository. Its config may hold a CI job's token, so it is hidden.
pub fn judge(range: &Range, original: PathBuf, reporter: &dyn Reporter) -> Result<Replayed> {
    interrupt::catch()?;
    let repo = Repo::discover()?;
    let mut settings = Settings::from(&Config::read(&repo)?, &repo)?;
    settings.sandbox.hidden.push(original);
    let host = Host { repo: &repo, store: &Store::create(&repo.common_dir)?, settings: &settings, reporter };
    let deadline = Budget::for_one_command(Limits::default(), &settings);
    let replayed = exec::watched(host, &TicketId::new("replay"), Scope::Repository, |runner| {
        let mut commits = Vec::new();
        for claiming in range.commits(&repo)? {
            let ruled = if claiming.checks.is_empty() {
                Ruled::ClaimsNothing
            } else {
                try_claims(runner, &deadline, &claiming)?
            };
            let Claiming { commit, checks } = claiming;
            commits.push(Tried { commit: commit.oid, subject: commit.subject, checks, ruled });
        }
        let mut tip_failure = Vec::new();
        if !commits.iter().any(|tried| {
            tried.commit == range.tip && matches!(tried.ruled, Ruled::Holds | Ruled::BreaksNothing)
        }) {
            let checks = Claiming { commit: repo.headline(&range.tip)?, checks: Vec::new() };
            if let Ruled::Fails { why } = try_claims(runner, &deadline, &checks)? {
                tip_failure = why;
            }
        }
        Ok(Replayed { commits, tip: range.tip.clone(), tip_failure })
    });
    exec::remove_checkouts_and_caches(host)?;
    replayed
}

/// A trailer does not say who wrote its check, so each is held to the rule for a person's: it fails before the
/// commit, or else when the changed source is broken.
fn try_claims(
    runner: &Runner,
    deadline: &dyn Deadline,
    Claiming { commit, checks }: &Claiming,
) -> Result<Ruled> {
    let Host { repo, reporter, .. } = runner.host;
    reporter.done(format!("Replaying {} {}", commit.oid.short(), commit.subject));
    let trunk =
        repo.parents(&commit.oid)?.into_iter().next().context("the commit has no parent to compare with")?;
    let candidate = Candidate {
        tree: repo.tree_of(&commit.oid)?,
        trunk,
        tip: commit.oid.clone(),
        merge: commit.oid.clone(),
    };
    let criterion = |(number, command): (u32, &String)| Criterion {
        id: format!("AC{number}"),
        text: command.clone(),
        check: Some(command.clone()),
        status: Standing::Open,
    };
    let (criteria, claims) = ((1..).zip(checks).map(criterion).collect::<Vec<_>>(), Verdict::bare());
    let submission = Submission {
        candidate: &candidate,
        code: &candidate.tree,
        work: candidate.tree.clone(),
        files: repo.changes(&candidate.trunk, &candidate.merge)?,
        criteria: &criteria,
        surfaces: &[],
        claims: &claims,
        earlier_checks: Vec::new(),
        must_turn_trunk_green: true,
        known: None,
        on_failure: None,
    };
    let tested = proof::with_verifier(runner, CachePolicy::Normal, deadline, |verifier| {
        proof::test(verifier, submission)
    })?;
    // What only a reviewer can judge is left to whoever reviews the commits.
    let reviews =
        Reviews { current: Reviewed::Approved { by: String::new(), remarks: Vec::new() }, ..Reviews::none() };
    let facts = Facts {
        tested: &tested,
        author: Author::Person,
        claims: &claims,
        reviews: &reviews,
        is_overruled: false,
        trunk: "its parent",
    };
    let mut shows_a_change = false;
    let why = match verdict::decide(facts) {
        Ruling::HandBack(fault) | Ruling::TrunkIsRed(fault) => [vec![fault.summary], fault.evidence].concat(),
        Ruling::Land(_) | Ruling::NeedsReview(_) if checks.is_empty() => Vec::new(),
        Ruling::Land(evidence) | Ruling::NeedsReview(evidence) if evidence.doubts.is_empty() => {
            shows_a_change =
                evidence.criteria.iter().any(|judged| judged.before.is_some_and(Before::is_failure));
            let unproven = evidence.criteria.into_iter();
            unproven
                .filter_map(|judged| {
                    Some(format!("`{}` proves nothing: {}", judged.criterion.text, judged.reason?))
                })
                .collect()
        }
        Ruling::Land(evidence) | Ruling::NeedsReview(evidence) => evidence.doubts,
    };
    if !why.is_empty() {
        return Ok(Ruled::Fails { why });
    }
    Ok(if shows_a_change { Ruled::Holds } else { Ruled::BreaksNothing })
}
