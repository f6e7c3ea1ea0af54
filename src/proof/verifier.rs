//! What every experiment works with.

use anyhow::Result;

use super::cache::{CachePolicy, Purpose, ResultCache};
use super::layout::Layout;
use crate::error::Failure;
use crate::exec::{Host, Runner};
use crate::repo::{FileChange, Oid};

/// The end of a run's time. No command starts after it.
pub trait Deadline {
    fn out_of_time(&self) -> Option<Failure>;
}

#[derive(Clone, Copy)]
pub struct Verifier<'a> {
    pub runner: &'a Runner<'a>,
    pub policy: CachePolicy,
    pub deadline: &'a dyn Deadline,
}

impl<'a> Verifier<'a> {
    pub(super) fn host(&self) -> Host<'a> {
        self.runner.host
    }

    pub(super) fn cache(&self, tree: &'a Oid, purpose: Purpose) -> ResultCache<'a> {
        ResultCache::new(self.host(), tree, purpose, self.policy)
    }
}

/// Two commits, and the files that differ.
pub struct Change<'a> {
    pub from: &'a Oid,
    pub to: &'a Oid,
    pub files: Vec<FileChange>,
    pub layout: Layout,
}

impl<'a> Change<'a> {
    pub fn new(host: Host, from: &'a Oid, to: &'a Oid, files: Vec<FileChange>) -> Result<Self> {
        Ok(Self { from, to, files, layout: Layout::of(host.settings)? })
    }
}
