//! The history scan: all that some refs reach, searched for what must not be published.

mod blobs;
mod commits;
mod delta;
mod ignored;
mod objects;
mod pack;
mod places;
mod reader;
mod tally;
mod tips;
mod trees;
mod workers;

use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::hashtable::HashMap;
use serde::Serialize;

pub use tips::Tip;

use super::containers::{LfsStorage, Occurrence};
use super::finding::{Finding, FindingId, Within};
use super::gap::{Gap, UnreadFile};
use super::search::Engine;
use crate::error::{Failure, Hint};
use crate::repo::{Oid, Repo};
use crate::report::{Report, Reporter};
use commits::Walked;
use objects::{Objects, binary, hex, merged_tags, message};
use places::SearchResults;
use reader::Searched;
use tally::{Source, Tally};
use tips::Starts;
use trees::{Change, Differ};
use workers::Stage;

/// Neighbouring commits share most of their trees, so one thread takes a run of them.
const COMMITS_A_JOB: usize = 256;

pub struct Scanner<'a> {
    repo: &'a Repo,
    reporter: &'a dyn Reporter,
    pub engine: Engine,
    objects: Objects,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct ScanSize {
    pub refs: usize,
    pub commits: usize,
    pub blobs: usize,
    pub bytes: u64,
}

pub struct Scan {
    pub findings: Vec<Finding>,
    pub extent: ScanSize,
    pub gaps: Vec<Gap>,
}

/// A commit that a tip reaches.
pub struct Reached {
    pub commit: Oid,
    /// The tip's position.
    pub tip: usize,
    pub subject: String,
}

impl<'a> Scanner<'a> {
    pub fn new(repo: &'a Repo, engine: Engine, reporter: &'a dyn Reporter) -> Self {
        Self { repo, reporter, engine, objects: Objects::of(repo) }
    }

    pub fn has(&self, oid: &Oid) -> bool {
        binary(oid).is_ok_and(|id| id.kind() == self.objects.hash && self.objects.has(&id))
    }

    /// The names of those `tips` whose objects are not here.
    pub fn absent<'t>(&self, tips: &'t [Tip]) -> Vec<&'t String> {
        tips.iter().filter(|tip| !self.has(&tip.oid)).map(|tip| &tip.name).collect()
    }

    /// Scans what `tips` reach and `published` do not. A secret that is moved, or left in a file that is
    /// edited, is not reported again.
    pub fn scan(&self, tips: &[Tip], published: &[Oid]) -> Result<Scan> {
        let scan = self.try_scan(tips, published).map_err(unfinished);
        self.reporter.report(Report::Idle);
        scan
    }

    pub fn scan_text(&self, text: &str) -> Result<Vec<Finding>> {
        let mut tally = Tally::new(&self.engine);
        let spot = Source { within: Within::Text, commit: None, age: None, path: None, reference: None };
        tally.add_text(text.as_bytes(), spot)?;
        Ok(tally.finish().0)
    }

    /// A name, with any secret in it redacted.
    pub fn masked(&self, name: &str) -> Result<String> {
        Tally::new(&self.engine).masked(name.into())
    }

    /// The commits that `tips` reach and `hidden` do not, oldest first.
    pub fn commits(&self, tips: &[Tip], hidden: &[Oid]) -> Result<Vec<Reached>> {
        let starts = Starts::of(&self.objects, tips).map_err(unfinished)?;
        let mut subjects = HashMap::default();
        let walked = self.walk(&starts, hidden, &mut |id, commit| {
            subjects
                .insert(*id, message(commit).lines().next().unwrap_or_default().to_str_lossy().into_owned());
            Ok(())
        });
        let reached = |commit: commits::Commit| {
            let subject = subjects.remove(&commit.id).unwrap_or_default();
            Ok(Reached { commit: hex(&commit.id)?, tip: starts.commits[commit.start].0, subject })
        };
        walked.map_err(unfinished)?.commits.into_iter().map(reached).collect()
    }

    /// The commit that a tip names, through any tags.
    pub fn commit_of(&self, oid: &Oid) -> Result<Option<Oid>> {
        tips::commit_of(&self.objects, oid).map_err(unfinished)?.as_ref().map(hex).transpose()
    }

    fn walk(&self, starts: &Starts, hidden: &[Oid], visit: commits::Visitor) -> Result<Walked> {
        let hidden = hidden.iter().filter_map(|oid| tips::commit_of(&self.objects, oid).transpose());
        let ids: Vec<_> = starts.commits.iter().map(|(_, id)| *id).collect();
        commits::walk(&self.objects, &ids, &hidden.collect::<Result<Vec<_>>>()?, visit)
    }

    fn try_scan(&self, tips: &[Tip], published: &[Oid]) -> Result<Scan> {
        let starts = Starts::of(&self.objects, tips)?;
        let mut tally = Tally::new(&self.engine);
        let mut in_messages = HashMap::<ObjectId, Vec<Occurrence>>::default();
        let walked = self.walk(&starts, published, &mut |id, commit| {
            let mut occurrences = tally.unpacker.search_text(message(commit))?;
            occurrences.extend(tally.unpacker.search_text(merged_tags(commit))?);
            if !occurrences.is_empty() {
                in_messages.insert(*id, occurrences);
            }
            Ok(())
        })?;
        let (changes, missing_trees) = self.changes(&walked, &starts)?;
        let wanted =
            changes.iter().filter_map(|change| change.blob).chain(starts.blobs.iter().map(|(_, id)| *id));
        let searched = self.search_blobs(wanted.collect())?;

        let found = SearchResults {
            tips,
            starts: &starts,
            walked: &walked,
            changes: &changes,
            in_messages,
            in_blobs: &searched,
        };
        found.add_to(&mut tally, self.repo)?;
        let (mut findings, mut unread) = tally.finish();
        let old = self.already_published(&walked, &findings, &unread)?;
        findings.retain(|finding| !old.contains(&finding.id));
        unread.retain(|file| !old.contains(&file.id));
        let missing = [starts.missing, missing_trees, searched.missing].concat();
        let extent = ScanSize {
            refs: tips.len(),
            commits: walked.commits.len(),
            blobs: searched.blobs,
            bytes: searched.bytes,
        };
        let mut gaps = self.gaps(&walked.missing, missing)?;
        gaps.extend(unread.into_iter().map(Gap::Unread));
        Ok(Scan { findings, extent, gaps })
    }

    fn search_blobs(&self, wanted: Vec<ObjectId>) -> Result<Searched> {
        blobs::search(&self.objects, &LfsStorage::of(self.repo), &self.engine, wanted, self.reporter)
    }

    fn changes(&self, walked: &Walked, starts: &Starts) -> Result<(Vec<Change>, Vec<ObjectId>)> {
        let of_commits = walked.commits.iter().map(|commit| (&commit.tree, commit.parent_trees.as_slice()));
        let mut trees: Vec<_> =
            of_commits.chain(starts.trees.iter().map(|(_, tree)| (tree, &[][..]))).enumerate().collect();
        // Packs store a tree as a delta of a newer one.
        trees.reverse();
        let stage = Stage { reporter: self.reporter, label: "Reading commits", total: trees.len() };
        let jobs: Vec<_> = trees.chunks(COMMITS_A_JOB).collect();
        let differs = stage.run(
            &jobs,
            || Differ::new(&self.objects),
            |differ, job, done| {
                job.iter().try_for_each(|(source, (tree, parents))| differ.add(*source, tree, parents))?;
                done.fetch_add(job.len(), Relaxed);
                Ok(())
            },
        )?;
        let (mut changes, mut missing) = (Vec::new(), Vec::new());
        for differ in differs {
            changes.extend(differ.changes);
            missing.extend(differ.missing);
        }
        changes.sort_by_key(|change| change.source);
        Ok((changes, missing))
    }

    /// The ids of what is in those published files that the reported commits change or move.
    fn already_published(
        &self,
        walked: &Walked,
        findings: &[Finding],
        unread: &[UnreadFile],
    ) -> Result<HashSet<FindingId>> {
        let places = findings.iter().flat_map(|finding| &finding.places);
        let commits = places.map(|place| &place.commit).chain(unread.iter().map(|file| &file.commit));
        let reported: HashSet<_> = commits.flatten().map(binary).collect::<Result<_>>()?;
        if reported.is_empty() || walked.base_trees.is_empty() {
            return Ok(HashSet::new());
        }
        let bases: HashSet<_> = walked.base_trees.iter().collect();
        let mut differ = Differ::new(&self.objects);
        for commit in walked.commits.iter().filter(|commit| reported.contains(&commit.id)) {
            for base in &bases {
                differ.add(0, base, &[commit.tree])?;
            }
        }
        let searched = self.search_blobs(differ.changes.iter().filter_map(|change| change.blob).collect())?;
        let secrets =
            searched.occurrences.values().flatten().map(|occurrence| occurrence.hit.secret.id.clone());
        Ok(secrets.chain(searched.unread.keys().map(tally::unread_id)).collect())
    }

    fn gaps(&self, missing_commits: &[ObjectId], mut missing: Vec<ObjectId>) -> Result<Vec<Gap>> {
        let mut gaps = Vec::new();
        if !missing_commits.is_empty() && self.repo.gix().is_shallow()? {
            gaps.push(Gap::Shallow);
        } else {
            missing.extend(missing_commits);
        }
        missing.sort_unstable();
        missing.dedup();
        if let Some(first) = missing.first() {
            anyhow::ensure!(self.objects.is_partial()?, "the object {first} is missing");
            gaps.push(Gap::Partial { missing: missing.len() });
        }
        Ok(gaps)
    }
}

fn unfinished(error: anyhow::Error) -> anyhow::Error {
    Failure::error(format!("the scan could not finish: {error:#}"))
        .with(Hint::git("to check the repository", ["fsck"]))
        .into()
}
