//! The commits that some tips reach and others do not.

use std::collections::BinaryHeap;

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::hashtable::HashMap;
use gix::objs::{CommitRefIter, Kind};

use super::objects::{Objects, unreadable};

/// How many commits further the walk goes than their dates demand, in case a clock was wrong.
const SLOP: usize = 5;

pub struct Commit {
    pub id: ObjectId,
    pub tree: ObjectId,
    /// The trees of those parents that are at hand.
    pub parent_trees: Vec<ObjectId>,
    /// A start that reaches it, by its position.
    pub start: usize,
}

#[derive(Default)]
pub struct Walked {
    /// Parents before their children, and otherwise oldest first.
    pub commits: Vec<Commit>,
    /// The trees of the hidden commits that those build on.
    pub base_trees: Vec<ObjectId>,
    pub missing: Vec<ObjectId>,
}

struct Node {
    id: ObjectId,
    /// None if the commit is missing.
    tree: Option<ObjectId>,
    parents: Vec<ObjectId>,
    time: i64,
    /// None once it is known to be hidden.
    start: Option<usize>,
    is_queued: bool,
}

/// Is shown the raw commits that may turn out to be in the result.
pub type Visitor<'a> = &'a mut dyn FnMut(&ObjectId, &[u8]) -> Result<()>;

struct Walk<'a> {
    objects: &'a Objects,
    visit: Visitor<'a>,
    nodes: Vec<Node>,
    positions: HashMap<ObjectId, usize>,
    queue: BinaryHeap<(i64, usize)>,
    /// How many in the queue are not hidden.
    pending: usize,
    buffer: Vec<u8>,
}

/// Lists the commits that `starts` reach and `hidden` do not. A wrong clock can add a commit to the result,
/// but never drops one.
pub fn walk(objects: &Objects, starts: &[ObjectId], hidden: &[ObjectId], visit: Visitor) -> Result<Walked> {
    let (nodes, positions, queue, buffer) = Default::default();
    let mut walk = Walk { objects, visit, nodes, positions, queue, pending: 0, buffer };
    for id in hidden {
        walk.reach(*id, None)?;
    }
    for (start, id) in starts.iter().enumerate() {
        walk.reach(*id, Some(start))?;
    }
    let (mut oldest, mut slop) = (None, SLOP);
    while let Some((time, position)) = walk.queue.pop() {
        let node = &mut walk.nodes[position];
        node.is_queued = false;
        if node.start.is_some() {
            walk.pending -= 1;
            oldest = Some(oldest.unwrap_or(time).min(time));
        } else if walk.pending == 0 && oldest.is_none_or(|oldest| time < oldest) {
            if slop == 0 || oldest.is_none() {
                break;
            }
            slop -= 1;
        }
        let start = node.start;
        for parent in node.parents.clone() {
            walk.reach(parent, start)?;
        }
    }
    Ok(walk.finish())
}

impl Walk<'_> {
    fn reach(&mut self, id: ObjectId, start: Option<usize>) -> Result<()> {
        if let Some(&position) = self.positions.get(&id) {
            match (start, &mut self.nodes[position].start) {
                (None, _) => self.hide(position),
                (Some(start), Some(known)) => *known = start.min(*known),
                (Some(_), None) => {}
            }
            return Ok(());
        }
        let mut node = Node { id, tree: None, parents: Vec::new(), time: i64::MAX, start, is_queued: true };
        if let Some(data) = self.objects.read(&id, Kind::Commit, &mut self.buffer)? {
            let fields = CommitRefIter::from_bytes(data, self.objects.hash);
            node.tree = Some({ fields }.tree_id().with_context(|| unreadable(&id))?);
            node.parents = fields.parent_ids().collect();
            node.time = fields.committer().map_or(0, |committer| committer.seconds());
            if start.is_some() {
                (self.visit)(&id, data)?;
            }
        }
        self.pending += usize::from(start.is_some());
        self.queue.push((node.time, self.nodes.len()));
        self.positions.insert(id, self.nodes.len());
        self.nodes.push(node);
        Ok(())
    }

    fn hide(&mut self, position: usize) {
        let mut stack = vec![position];
        while let Some(position) = stack.pop() {
            let node = &mut self.nodes[position];
            if node.start.take().is_some() {
                self.pending -= usize::from(node.is_queued);
                stack.extend(node.parents.iter().filter_map(|parent| self.positions.get(parent)));
            }
        }
    }

    fn parents(&self, node: &Node) -> impl Iterator<Item = usize> {
        node.parents.iter().filter_map(|parent| self.positions.get(parent).copied())
    }

    /// For each commit of the result, its date, moved past those of its parents.
    fn order(&self) -> Vec<Option<i64>> {
        let mut dates = vec![None; self.nodes.len()];
        let is_listed =
            |position: &usize| self.nodes[*position].start.and(self.nodes[*position].tree).is_some();
        let mut stack: Vec<_> =
            (0..self.nodes.len()).filter(is_listed).map(|position| (position, false)).collect();
        let mut entered = vec![false; self.nodes.len()];
        while let Some((position, has_parents_dated)) = stack.pop() {
            let node = &self.nodes[position];
            if has_parents_dated {
                let after_parents = self
                    .parents(node)
                    .filter_map(|parent| dates[parent])
                    .map(|date: i64| date.saturating_add(1));
                dates[position] = after_parents.chain([node.time]).max();
            } else if !std::mem::replace(&mut entered[position], true) {
                stack.push((position, true));
                stack.extend(self.parents(node).filter(is_listed).map(|parent| (parent, false)));
            }
        }
        dates
    }

    fn finish(self) -> Walked {
        let mut walked = Walked::default();
        let mut dated: Vec<_> =
            self.order().into_iter().zip(&self.nodes).filter(|(_, node)| node.start.is_some()).collect();
        dated.sort_by_key(|(date, _)| *date);
        for (_, node) in dated {
            let (Some(tree), Some(start)) = (node.tree, node.start) else {
                walked.missing.push(node.id);
                continue;
            };
            let parents = || self.parents(node).map(|parent| &self.nodes[parent]);
            walked
                .base_trees
                .extend(parents().filter(|parent| parent.start.is_none()).filter_map(|parent| parent.tree));
            let parent_trees = parents().filter_map(|parent| parent.tree).collect();
            walked.commits.push(Commit { id: node.id, tree, parent_trees, start });
        }
        walked
    }
}
