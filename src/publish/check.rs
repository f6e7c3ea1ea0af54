//! The preflight: all that publishing this repository would show.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use serde::Serialize;

use super::finding::{Finding, Kind, Within};
use super::gap::{self, Gap};
use super::rules::{RuleCount, private};
use super::scan::{ScanSize, Scanner, Tip};
use super::side::Exposure;
use super::{Publisher, side};
use crate::error::{Failure, Hint};
use crate::text;

pub struct Scope {
    /// Scan every ref, and not only branches and tags.
    pub all_refs: bool,
    pub patterns: Option<PathBuf>,
}

#[derive(Serialize)]
pub struct Check {
    pub findings: Vec<Finding>,
    /// How many more a person has allowed.
    pub allowed: usize,
    /// How many files that could not be read a person has allowed.
    pub allowed_unread: usize,
    pub complete: bool,
    pub gaps: Vec<Gap>,
    pub scanned: ScanSize,
    /// Refs of git tf's own that were left out.
    pub own_refs: usize,
    pub rules: RuleCount,
    pub seconds: f64,
}

impl Publisher<'_> {
    /// Scans the whole history. It needs no network.
    pub fn check(&self, scope: &Scope) -> Result<Check> {
        let start = Instant::now();
        let scanner = self.scanner(scope.patterns.as_deref())?;
        if private::is_present(self.repo)
            && let Err(error) = private::keep_out_of_commits(self.repo)
        {
            self.reporter.warn(format!("{error:#}"));
        }
        let refs = self.repo.refs(&[])?.into_iter().map(|(name, oid)| Tip { name, oid });
        let (mut tips, others): (Vec<_>, Vec<_>) =
            refs.partition(|tip| scope.all_refs || side::family(&tip.name).is_none());
        // A commit is credited to the first ref that reaches it.
        let current = || Some(self.repo.gix().head_name().ok()??.to_string());
        let trunk = self.trunk().ok().map(|trunk| trunk.name).or_else(current);
        tips.sort_by_key(|tip| (Some(&tip.name) != trunk.as_ref(), !side::is_branch(&tip.name)));
        let is_own =
            |name: &&str| side::family(name).is_some_and(|family| side::OWN_REFS.contains(&family.as_str()));
        let (tracking, others): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|tip| tip.name.starts_with("refs/remotes/"));
        let tracking: Vec<_> = tracking.into_iter().map(|tip| tip.oid).collect();
        let (own, foreign): (Vec<_>, Vec<_>) = others.iter().map(|tip| tip.name.as_str()).partition(is_own);
        let exposure =
            Exposure { tips: &tips, names: foreign, other_branches: &tracking, ..Exposure::default() };
        let side = if scope.all_refs { Vec::new() } else { self.side_history(&scanner, exposure)? };
        Ok(Check { own_refs: own.len(), ..self.preflight(&scanner, &tips, side, start)? })
    }

    pub(super) fn preflight(
        &self,
        scanner: &Scanner,
        tips: &[Tip],
        side: Vec<Finding>,
        start: Instant,
    ) -> Result<Check> {
        let mut scan = scanner.scan(tips, &[])?;
        scan.findings.extend(side);
        Ok(Check {
            allowed: self.drop_allowed(&mut scan.findings)?,
            allowed_unread: self.drop_allowed_gaps(&mut scan.gaps)?,
            findings: scan.findings,
            complete: scan.gaps.is_empty(),
            gaps: scan.gaps,
            scanned: scan.extent,
            own_refs: 0,
            rules: scanner.engine.rules.count(),
            seconds: start.elapsed().as_secs_f64(),
        })
    }
}

impl Check {
    /// A line for each file that could not be read.
    pub fn unread_files(&self) -> Vec<String> {
        gap::unread_files(&self.gaps).iter().map(|file| file.line()).collect()
    }

    /// Why this does not pass, and what to do about it. The kind is that of a report with findings.
    pub fn objection(&self) -> Option<Failure> {
        let findings = (!self.findings.is_empty()).then(|| text::count(self.findings.len(), "finding"));
        let reasons: Vec<_> = findings.into_iter().chain(gap::describe(&self.gaps)).collect();
        let mut failure = Failure::limit(reasons.join("; "));
        failure.hints.extend(gap::hints(&self.gaps).into_iter().chain(remedies(&self.findings, |_| None)));
        (!reasons.is_empty()).then_some(failure)
    }
}

/// The commands that deal with `findings`.
///
/// `checkout_of` gives the worktree in which a branch has to be edited, if that is not the current one.
pub(super) fn remedies(findings: &[Finding], checkout_of: impl Fn(&str) -> Option<PathBuf>) -> Vec<Hint> {
    let mut hints = Vec::new();
    let places = || findings.iter().flat_map(|finding| &finding.places);
    let in_commits =
        places().filter_map(|place| Some((place.age?, place.commit.as_ref()?, &place.reference)));
    if let Some((age, commit, reference)) = in_commits.min_by_key(|(age, ..)| *age) {
        let base = if age.is_root { "--root".into() } else { format!("{}~", commit.short()) };
        let dir = reference.as_deref().and_then(|name| checkout_of(name.strip_prefix("refs/heads/")?));
        let there = dir.iter().filter_map(|dir| dir.to_str()).flat_map(|dir| ["-C", dir]);
        let purpose = "a later removal is not enough; to edit the commits, on their branch";
        hints.push(Hint::git(purpose, there.chain(["rebase", "-i", "--rebase-merges", &base])));
    }
    if let Some(tag) = places()
        .filter(|place| place.within == Within::TagMessage)
        .find_map(|place| place.reference.as_deref()?.strip_prefix("refs/tags/"))
    {
        hints.push(Hint::git(
            "to write the tag's message anew",
            ["tag", "--force", "--annotate", tag, &format!("{tag}^{{}}")],
        ));
    }
    let purpose = match findings {
        [] => return hints,
        _ if findings.iter().all(|finding| finding.kind == Kind::SideHistory) => {
            "if it is meant to be published"
        }
        _ => "if it is no secret",
    };
    hints.push(Hint::tf(
        purpose,
        ["publish", "allow", if let [only] = findings { only.id.as_str() } else { "ID" }],
    ));
    hints
}
