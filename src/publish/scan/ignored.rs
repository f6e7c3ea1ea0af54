//! Which committed paths today's ignore rules match.

use std::collections::HashMap;

use anyhow::Result;
use gix::bstr::{BStr, ByteSlice};
use gix::index::entry::Mode;
use gix::worktree::stack::state::ignore::Source;

use crate::repo::Repo;

/// For each of `paths` that is ignored, the part of it that a rule matches: the file, or a folder above it.
pub fn among<'p>(repo: &Repo, paths: &[&'p BStr]) -> Result<HashMap<&'p BStr, &'p BStr>> {
    let mut found = HashMap::new();
    if paths.is_empty() {
        return Ok(found);
    }
    let linked = repo.here.as_ref().filter(|_| repo.here != repo.main_checkout).map(gix::open).transpose()?;
    let checkout = linked.as_ref().unwrap_or(repo.gix());
    let mut rules = match checkout.head_tree_id() {
        Ok(tree) if checkout.workdir().is_none() => {
            checkout.excludes(&*checkout.index_from_tree(&tree)?, None, Source::IdMapping)?
        }
        _ => {
            let no_index = gix::index::State::new(checkout.object_hash());
            checkout.excludes(&no_index, None, Source::WorktreeThenIdMappingIfNotSkipped)?
        }
    };
    let mut folders = HashMap::new();
    for &path in paths {
        // A path that no checkout could hold, such as one with `..`, matches no rule.
        let mut matches =
            |part: &BStr, mode| rules.at_entry(part, Some(mode)).is_ok_and(|entry| entry.is_excluded());
        let mut above = path.find_iter("/").map(|end| (path[..end].as_bstr(), path[..=end].as_bstr()));
        let folder =
            above.find(|(folder, _)| *folders.entry(*folder).or_insert_with(|| matches(folder, Mode::DIR)));
        if let Some(part) =
            folder.map(|(_, with_slash)| with_slash).or_else(|| matches(path, Mode::FILE).then_some(path))
        {
            found.insert(path, part);
        }
    }
    Ok(found)
}
