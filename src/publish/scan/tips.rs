//! What refs lead to. Nearly always that is a commit, but a tag may name any object.

use anyhow::{Context, Result, ensure};
use gix::ObjectId;
use gix::objs::{Kind, TagRefIter};

use super::objects::{Objects, binary, unreadable};
use crate::repo::Oid;

const MOST_NESTED_TAGS: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub struct Tip {
    /// The full name under which it is, or would be, published.
    pub name: String,
    pub oid: Oid,
}

/// The objects that a scan starts from, each with the position of its tip.
#[derive(Default)]
pub struct Starts {
    pub commits: Vec<(usize, ObjectId)>,
    pub trees: Vec<(usize, ObjectId)>,
    pub blobs: Vec<(usize, ObjectId)>,
    /// The raw tag objects on the way to those.
    pub tags: Vec<(usize, Vec<u8>)>,
    pub missing: Vec<ObjectId>,
}

impl Starts {
    pub fn of(objects: &Objects, tips: &[Tip]) -> Result<Self> {
        let mut starts = Self::default();
        for (position, tip) in tips.iter().enumerate() {
            match peel(objects, &tip.oid, |tag| starts.tags.push((position, tag.to_vec())))? {
                (id, Some(Kind::Commit)) => starts.commits.push((position, id)),
                (id, Some(Kind::Tree)) => starts.trees.push((position, id)),
                (id, Some(_)) => starts.blobs.push((position, id)),
                (id, None) => starts.missing.push(id),
            }
        }
        Ok(starts)
    }
}

pub fn commit_of(objects: &Objects, oid: &Oid) -> Result<Option<ObjectId>> {
    let (id, kind) = peel(objects, oid, |_| {})?;
    Ok((kind == Some(Kind::Commit)).then_some(id))
}

/// The kind is None if the object is missing.
fn peel(objects: &Objects, oid: &Oid, mut visit: impl FnMut(&[u8])) -> Result<(ObjectId, Option<Kind>)> {
    let (mut id, mut buffer, mut depth) = (binary(oid)?, Vec::new(), 0);
    loop {
        let kind = objects.header(&id)?.map(|header| header.kind);
        if kind != Some(Kind::Tag) {
            return Ok((id, kind));
        }
        depth += 1;
        ensure!(depth <= MOST_NESTED_TAGS, "the tag {oid} leads through too many others");
        let tag = objects.read(&id, Kind::Tag, &mut buffer)?.with_context(|| unreadable(&id))?;
        visit(tag);
        id = TagRefIter::from_bytes(tag, objects.hash).target_id().with_context(|| unreadable(&id))?;
    }
}
