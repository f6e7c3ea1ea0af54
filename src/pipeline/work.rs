//! A merge that is put forward: inspecting it, testing it, and the verdict on it.

use std::path::Path;

use anyhow::Result;

use super::authorship::author;
use super::options::{Agents, Submitter, Verifying};
use super::{earlier_checks, first_green, review};
use crate::agent::Verdict;
use crate::exec::Runner;
use crate::landing::candidate::{Built, change_of, code_of};
use crate::landing::inspect;
use crate::ledger::{Candidate, VerifiedMerge};
use crate::lifecycle::ReviewKey;
use crate::project::TicketView;
use crate::proof::verdict::{self, Author, Facts, Reviews, Ruling};
use crate::proof::{self, CachePolicy, HandBack, HandBackKind, Submission, Tested, Trial};
use crate::repo::{FileChange, Oid};
use crate::specs::pinned;
use crate::ticket::TicketId;

/// The answer to "would it land?", as `verify --json` prints it.
#[derive(serde::Serialize)]
#[serde(tag = "result", rename_all = "kebab-case")]
pub enum Verified {
    Green(Box<VerifiedMerge>),
    /// Green so far. The evidence supposes that the reviewer will agree.
    #[serde(rename = "green")]
    Unreviewed(Box<VerifiedMerge>),
    Red(HandBack),
    TrunkRed(HandBack),
}

/// A merge that has passed inspection, with all that is known about it before any command runs.
pub struct Work {
    pub candidate: Candidate,
    /// What differs from trunk, apart from the spec and the stages' documents.
    files: Vec<FileChange>,
    /// See [`change_of`].
    change: Oid,
    author: Author,
    pub claims: Verdict,
    is_overruled: bool,
    doubts: Vec<String>,
}

pub enum Inspected {
    Fit(Box<Work>),
    Unfit(HandBack),
}

/// What a verification in the merge train adds.
#[derive(Clone, Copy)]
pub struct InLine<'a> {
    /// The merges ahead that have not landed, with their tickets.
    pub ahead: &'a [(Oid, TicketId)],
    pub known: Option<&'a Trial>,
    pub on_failure: &'a dyn Fn() -> Result<()>,
}

impl Work {
    /// The branch at `tip`, with the answers that its agents have given.
    pub fn inspect(view: &TicketView, built: Built, tip: &Oid, submitter: Submitter) -> Result<Inspected> {
        inspect_merge(view, built, author(view, tip, submitter)?, view.state.claims.clone(), submitter)
    }

    pub fn test(
        &self,
        view: &TicketView,
        runner: &Runner,
        policy: CachePolicy,
        verifying: Verifying,
        agents: &Agents,
        in_line: Option<InLine>,
    ) -> Result<Tested> {
        let mut tested = self.submit(view, verifying, |mut submission| {
            let ahead = in_line.map_or(&[][..], |in_line| in_line.ahead);
            submission.earlier_checks = earlier_checks::touching(view, &self.files, ahead)?;
            let known = in_line.and_then(|in_line| in_line.known);
            let submission =
                Submission { known, on_failure: in_line.map(|in_line| in_line.on_failure), ..submission };
            proof::with_verifier(runner, policy, &*agents.budget, |verifier| {
                proof::test(verifier, submission)
            })
        })?;
        if let Tested::Passed(trial) = &mut tested {
            trial.doubts.extend(self.doubts.iter().cloned());
            if policy.keeps_results() {
                proof::outputs::keep(&view.project.store, &self.candidate.tree, trial)?;
            }
        }
        Ok(tested)
    }

    /// See [`proof::test_checks_alone`].
    pub fn test_checks_alone(
        &self,
        view: &TicketView,
        runner: &Runner,
        policy: CachePolicy,
        verifying: Verifying,
        agents: &Agents,
    ) -> Result<Option<Trial>> {
        self.submit(view, verifying, |submission| {
            proof::with_verifier(runner, policy, &*agents.budget, |verifier| {
                proof::test_checks_alone(verifier, submission)
            })
        })
    }

    fn submit<T>(
        &self,
        view: &TicketView,
        verifying: Verifying,
        test: impl FnOnce(Submission) -> Result<T>,
    ) -> Result<T> {
        test(Submission {
            candidate: &self.candidate,
            code: &code_of(view.repo, &view.target(), &self.candidate.tree)?,
            work: self.change.clone(),
            files: self.files.clone(),
            criteria: &view.claim()?.criteria,
            surfaces: &pinned::parsed(view)?.surfaces,
            claims: &self.claims,
            earlier_checks: Vec::new(),
            must_turn_trunk_green: verifying.repair || first_green::has_no_tests_yet(view)?,
            known: None,
            on_failure: None,
        })
    }

    pub fn review_key(&self, view: &TicketView, trial: &Trial) -> Result<ReviewKey> {
        review::key(view, &self.candidate.tip, &self.change, trial)
    }

    /// The verdict, by the reviews that the ticket has had so far.
    pub fn decide(&self, view: &TicketView, tested: &Tested) -> Result<Verified> {
        let reviews = match tested {
            Tested::Passed(trial) => {
                view.state.reviews.of_work(&self.review_key(view, trial)?, &trial.plain_criteria())
            }
            _ => Reviews::none(),
        };
        let ruling = verdict::decide(Facts {
            tested,
            author: self.author,
            claims: &self.claims,
            reviews: &reviews,
            is_overruled: self.is_overruled,
            trunk: &view.target().name,
        });
        let with_merge = |evidence| Box::new(VerifiedMerge { candidate: self.candidate.clone(), evidence });
        Ok(match ruling {
            Ruling::Land(evidence) => Verified::Green(with_merge(evidence)),
            Ruling::NeedsReview(evidence) => Verified::Unreviewed(with_merge(evidence)),
            Ruling::HandBack(hand_back) => Verified::Red(hand_back),
            Ruling::TrunkIsRed(hand_back) => Verified::TrunkRed(hand_back),
        })
    }
}

pub fn inspect_merge(
    view: &TicketView,
    built: Built,
    author: Author,
    claims: Option<Verdict>,
    submitter: Submitter,
) -> Result<Inspected> {
    let candidate = match built {
        Built::Candidate(candidate) => candidate,
        Built::Unmergeable(hand_back) => return Ok(Inspected::Unfit(hand_back)),
    };
    let target = view.target();
    let branch_tree = view.repo.tree_of(&candidate.tip)?;
    if submitter != Submitter::Person && is_as_rejected(view, &branch_tree)? {
        let summary = "the work is still as it was when a person rejected it";
        let remedy = "Read the reason in the notes, and change the work accordingly.";
        return Ok(Inspected::Unfit(HandBack::new(HandBackKind::Rejected, summary, remedy)));
    }
    // A person who commits a local file by hand means to.
    if author != Author::Person
        && let Some(hand_back) = inspect::local_files_in(view, &candidate.tip, &candidate.trunk)?
    {
        return Ok(Inspected::Unfit(hand_back));
    }

    let mut files = view.repo.changes(&candidate.trunk, &candidate.merge)?;
    let is_overruled = view.state.overruled_tree.as_ref() == Some(&branch_tree);
    let mut doubts = inspect::rule_changes(view, &candidate, &files)?;
    match inspect::junk_in(view, &candidate, &files)? {
        Some(junk) if is_overruled && junk.can_be_overruled() => {
            doubts.push(format!("{} in {}", junk.summary, junk.evidence.join(", ")));
        }
        Some(junk) => return Ok(Inspected::Unfit(junk)),
        None => {}
    }

    let spec = view.claim()?.spec.as_ref().map(|spec| Path::new(&spec.path));
    files.retain(|file| Some(file.path.as_path()) != spec && !target.is_document(&file.path));
    if files.is_empty() {
        return Ok(Inspected::Unfit(HandBack::no_changes(&format!("{} but its spec", target.name))));
    }
    if author == Author::Agent
        && let Some(hand_back) = pinned::edit_in(view, &candidate)?
    {
        return Ok(Inspected::Unfit(hand_back));
    }
    let claims = claims.filter(|_| author != Author::Person).unwrap_or_else(Verdict::bare);
    let change = change_of(view.repo, &target, &candidate)?;
    Ok(Inspected::Fit(Box::new(Work { candidate, files, change, author, claims, is_overruled, doubts })))
}

fn is_as_rejected(view: &TicketView, tree: &Oid) -> Result<bool> {
    let Some(rejected) = &view.state.rejected_tree else { return Ok(false) };
    let target = view.target();
    Ok(code_of(view.repo, &target, rejected)? == code_of(view.repo, &target, tree)?)
}
