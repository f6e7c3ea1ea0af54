//! Going through the history from its oldest commit, to give each hit its place.

use std::collections::HashSet;

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::hashtable::HashMap;

use super::commits::Walked;
use super::ignored;
use super::objects::message;
use super::reader::Searched;
use super::tally::{Source, Tally};
use super::tips::{Starts, Tip};
use super::trees::Change;
use crate::publish::containers::Occurrence;
use crate::publish::finding::{Age, Within};
use crate::repo::Repo;

pub struct SearchResults<'a> {
    pub tips: &'a [Tip],
    pub starts: &'a Starts,
    pub walked: &'a Walked,
    /// Ordered by source: first the commits' positions, then those of the trees that refs name directly.
    pub changes: &'a [Change],
    pub in_messages: HashMap<ObjectId, Vec<Occurrence>>,
    pub in_blobs: &'a Searched,
}

impl<'a> SearchResults<'a> {
    pub fn add_to(&self, tally: &mut Tally<'a>, repo: &Repo) -> Result<()> {
        self.add_sources(tally, repo)?;
        for (tip, blob) in &self.starts.blobs {
            self.add_blob(tally, blob, self.at(*tip, Within::Content))?;
        }
        for (tip, tag) in &self.starts.tags {
            tally.add_text(message(tag), self.at(*tip, Within::TagMessage))?;
        }
        for (position, tip) in self.tips.iter().enumerate() {
            tally.add_text(tip.name.as_bytes(), self.at(position, Within::RefName))?;
        }
        Ok(())
    }

    fn add_blob(&self, tally: &mut Tally<'a>, blob: &ObjectId, spot: Source<'a>) -> Result<()> {
        if let Some(occurrences) = self.in_blobs.occurrences.get(blob) {
            tally.add_occurrences(occurrences, spot)?;
        }
        if let Some(reason) = self.in_blobs.unread.get(blob) {
            tally.add_unread(blob, *reason, spot)?;
        }
        Ok(())
    }

    fn at(&self, tip: usize, within: Within) -> Source<'a> {
        Source { within, commit: None, age: None, path: None, reference: Some(&self.tips[tip].name) }
    }

    fn add_sources(&self, tally: &mut Tally<'a>, repo: &Repo) -> Result<()> {
        let judged = self.changes.iter().filter(|change| change.is_judged_by_path());
        let mut unjudged: HashSet<_> = judged.map(|change| change.path.as_bstr()).collect();
        let mut paths: Vec<_> = unjudged.iter().copied().collect();
        paths.sort_unstable();
        let ignored = ignored::among(repo, &paths)?;

        let commits = self.walked.commits.iter().enumerate().map(|(position, commit)| Source {
            commit: Some(commit.id),
            age: Some(Age { position, is_root: commit.parent_trees.is_empty() }),
            ..self.at(self.starts.commits[commit.start].0, Within::CommitMessage)
        });
        let trees = self.starts.trees.iter().map(|(tip, _)| self.at(*tip, Within::Content));
        let mut changes = self.changes.iter().peekable();
        for (source, spot) in commits.chain(trees).enumerate() {
            if let Some(occurrences) = spot.commit.and_then(|id| self.in_messages.get(&id)) {
                tally.add_occurrences(occurrences, spot)?;
            }
            while let Some(change) = changes.next_if(|change| change.source == source) {
                let path = change.path.as_bstr();
                let spot = |within| Source { within, path: Some(path), ..spot };
                if change.is_judged_by_path() && unjudged.remove(path) {
                    tally.add_path(path, ignored.get(path).copied(), spot(Within::Path))?;
                }
                if let Some(blob) = &change.blob {
                    self.add_blob(tally, blob, spot(Within::Content))?;
                }
            }
        }
        Ok(())
    }
}
