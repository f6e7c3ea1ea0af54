//! Reading a pack's blobs in the order of their deltas, so that each is inflated once.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use gix::ObjectId;
use gix::odb::pack::Bundle;
use gix::odb::pack::data::Entry;
use gix::odb::pack::data::entry::Header;

use super::delta::{self, Version};
use super::objects::unreadable;
use super::reader::{LARGEST_IN_MEMORY, Reader};

/// The wanted blobs of one pack, and the bases that they need.
pub struct Forest {
    bundle: Bundle,
    nodes: Vec<Node>,
    pub roots: Vec<usize>,
}

struct Node {
    entry: Entry,
    /// None for a mere base.
    wanted: Option<ObjectId>,
    /// The largest family first.
    deltas: Vec<usize>,
    family_size: usize,
}

impl Forest {
    /// Takes those of `wanted` that the pack has. None if it is gone, as after a repack.
    pub fn take(index: &Path, hash: gix::hash::Kind, wanted: &mut Vec<ObjectId>) -> Result<Option<Self>> {
        let Ok(bundle) = Bundle::at(index, hash) else { return Ok(None) };
        let mut forest = Self { bundle, nodes: Vec::new(), roots: Vec::new() };
        let mut positions = HashMap::new();
        for id in std::mem::take(wanted) {
            match forest.offset_of(&id) {
                Some(offset) => forest.add(id, offset, &mut positions).with_context(|| unreadable(&id))?,
                None => wanted.push(id),
            }
        }
        forest.sort_by_family_size()?;
        Ok(Some(forest))
    }

    fn offset_of(&self, id: &ObjectId) -> Option<u64> {
        self.bundle.index.lookup(id).map(|position| self.bundle.index.pack_offset_at_index(position))
    }

    fn add(&mut self, id: ObjectId, offset: u64, positions: &mut HashMap<u64, usize>) -> Result<()> {
        let (mut next, mut delta) = (Some(offset), None);
        while let Some(offset) = next.take() {
            let position = *positions.entry(offset).or_insert(self.nodes.len());
            if position == self.nodes.len() {
                let entry = self.bundle.pack.entry(offset)?;
                match entry.header {
                    Header::Blob => self.roots.push(position),
                    Header::OfsDelta { base_distance } => {
                        next = Some(
                            entry
                                .checked_base_pack_offset(base_distance)
                                .context("its base is out of range")?,
                        );
                    }
                    Header::RefDelta { base_id } => {
                        next = Some(self.offset_of(&base_id).context("its base is missing")?)
                    }
                    _ => bail!("it is no blob"),
                }
                self.nodes.push(Node { entry, wanted: None, deltas: Vec::new(), family_size: 1 });
            }
            match delta.replace(position) {
                Some(delta) => self.nodes[position].deltas.push(delta),
                None => self.nodes[position].wanted = Some(id),
            }
        }
        Ok(())
    }

    /// With a base's largest family read last, few versions are in memory at once.
    fn sort_by_family_size(&mut self) -> Result<()> {
        let order = self.families(&self.roots);
        ensure!(
            order.len() == self.nodes.len(),
            "the deltas in {} form a circle",
            self.bundle.pack.path().display()
        );
        for &position in order.iter().rev() {
            let mut deltas = std::mem::take(&mut self.nodes[position].deltas);
            deltas.sort_by_key(|&delta| std::cmp::Reverse(self.nodes[delta].family_size));
            self.nodes[position].family_size +=
                deltas.iter().map(|&delta| self.nodes[delta].family_size).sum::<usize>();
            self.nodes[position].deltas = deltas;
        }
        // The long jobs first, so that the threads end together.
        self.roots.sort_by_key(|&root| std::cmp::Reverse(self.nodes[root].family_size));
        Ok(())
    }

    /// `heads` and all that derives from them, bases first.
    fn families(&self, heads: &[usize]) -> Vec<usize> {
        let (mut order, mut next) = (heads.to_vec(), 0);
        while let Some(&position) = order.get(next) {
            order.extend(&self.nodes[position].deltas);
            next += 1;
        }
        order
    }

    pub fn read_family(&self, root: usize, reader: &mut Reader, done: &mut dyn FnMut()) -> Result<()> {
        let mut stack: Vec<(usize, Option<Rc<Version>>)> = vec![(root, None)];
        while let Some((position, base)) = stack.pop() {
            let node = &self.nodes[position];
            let wanted =
                || self.families(&[position]).into_iter().filter_map(|member| self.nodes[member].wanted);
            let version = self.decode(&node.entry, base, reader);
            let Some(version) =
                version.with_context(|| wanted().next().as_ref().map(unreadable).unwrap_or_default())?
            else {
                wanted().try_for_each(|id| reader.read_alone(&id).map(|()| done()))?;
                continue;
            };
            if let Some(id) = node.wanted {
                reader.search_version(id, &version)?;
                done();
            }
            let version = Rc::new(version);
            stack.extend(node.deltas.iter().map(|&delta| (delta, Some(Rc::clone(&version)))));
        }
        Ok(())
    }

    /// None if it is too large to hold.
    fn decode(
        &self,
        entry: &Entry,
        base: Option<Rc<Version>>,
        reader: &mut Reader,
    ) -> Result<Option<Version>> {
        let size = usize::try_from(entry.decompressed_size)?;
        if size > LARGEST_IN_MEMORY {
            return Ok(None);
        }
        let mut data = vec![0; size];
        self.bundle.pack.decompress_entry(entry, &mut reader.inflate, &mut data)?;
        match base {
            None => Version::whole(data, &mut reader.unpacker.searcher).map(Some),
            Some(_) if delta::size_of_result(&data)? > LARGEST_IN_MEMORY => Ok(None),
            Some(base) => base.after(&data, &mut reader.unpacker.searcher).map(Some),
        }
    }
}
