//! Searching many blobs, each once, on all cores.

use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use gix::ObjectId;

use super::objects::Objects;
use super::pack::Forest;
use super::reader::{Reader, Searched};
use super::workers::Stage;
use crate::publish::containers::LfsStorage;
use crate::publish::search::Engine;
use crate::report::Reporter;

/// Fewer blobs than this are not worth a thread, nor a look into every pack.
const BATCH: usize = 16;

enum Job<'a> {
    /// A packed blob, by its position in the forest, and all that is stored as deltas of it.
    Family(&'a Forest, usize),
    Loose(&'a [ObjectId]),
}

pub fn search(
    objects: &Objects,
    lfs: &LfsStorage,
    engine: &Engine,
    mut wanted: Vec<ObjectId>,
    reporter: &dyn Reporter,
) -> Result<Searched> {
    wanted.sort_unstable();
    wanted.dedup();
    let stage = Stage { reporter, label: "Searching files", total: wanted.len() };
    let mut forests = Vec::new();
    if wanted.len() > BATCH {
        for index in objects.pack_indexes()? {
            forests.extend(Forest::take(&index, objects.hash, &mut wanted)?);
        }
    }
    let mut jobs = Vec::new();
    for forest in &forests {
        jobs.extend(forest.roots.iter().map(|&root| Job::Family(forest, root)));
    }
    jobs.extend(wanted.chunks(BATCH).map(Job::Loose));
    let new_reader = || Reader::new(objects, lfs, engine);
    let readers = stage.run(&jobs, new_reader, |reader, job, done| {
        let mut count_one = || {
            done.fetch_add(1, Relaxed);
        };
        match job {
            Job::Family(forest, root) => forest.read_family(*root, reader, &mut count_one)?,
            Job::Loose(ids) => {
                for id in *ids {
                    reader.read_alone(id)?;
                    count_one();
                }
            }
        }
        Ok(())
    })?;
    let mut all = Searched::default();
    for reader in readers {
        all.merge(reader.searched);
    }
    Ok(all)
}
