//! Who waits for whom: readiness, order and cycles.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};

use super::{State, TicketId, Type};

/// The part of a ticket that decides when it can start.
pub struct Node {
    pub id: TicketId,
    pub state: State,
    pub kind: Type,
    pub priority: u8,
    pub parent: Option<TicketId>,
    pub needs: Vec<TicketId>,
}

/// Tickets, oldest first. One that is absent blocks nothing.
pub struct Graph<'a> {
    nodes: &'a [Node],
    positions: HashMap<&'a TicketId, usize>,
}

/// A moment in a ticket's life that can have to wait for another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Moment {
    Start(usize),
    Land(usize),
}

impl<'a> Graph<'a> {
    pub fn new(nodes: &'a [Node]) -> Self {
        Self {
            nodes,
            positions: nodes.iter().enumerate().map(|(position, node)| (&node.id, position)).collect(),
        }
    }

    fn position(&self, id: &TicketId) -> Option<usize> {
        self.positions.get(id).copied()
    }

    fn parent(&self, position: usize) -> Option<usize> {
        self.position(self.nodes[position].parent.as_ref()?)
    }

    fn needs(&self, position: usize) -> impl Iterator<Item = usize> {
        self.nodes[position].needs.iter().filter_map(|id| self.position(id))
    }

    fn own_blockers(&self, position: usize) -> impl Iterator<Item = usize> {
        self.needs(position).filter(|&need| self.nodes[need].state.blocks())
    }

    fn lineage(&self, position: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(position), |&child| self.parent(child)).take(self.nodes.len())
    }

    /// The unlanded tickets that `id` or one of its ancestors needs.
    pub fn blockers(&self, id: &TicketId) -> Vec<TicketId> {
        let lineage = self.position(id).into_iter().flat_map(|position| self.lineage(position));
        lineage
            .flat_map(|position| self.own_blockers(position))
            .map(|need| self.nodes[need].id.clone())
            .collect()
    }

    /// What can start now: by priority, then by how many tickets wait for it, then bugs, then age.
    pub fn ready(&self) -> Vec<&'a Node> {
        let mut waiting_for = vec![0_usize; self.nodes.len()];
        let mut is_blocked = vec![false; self.nodes.len()];
        for (position, node) in self.nodes.iter().enumerate() {
            for blocker in self.own_blockers(position) {
                is_blocked[position] = true;
                waiting_for[blocker] += usize::from(node.state.blocks());
            }
        }
        let mut ready: Vec<_> = self
            .nodes
            .iter()
            .enumerate()
            .filter(|(_, node)| node.state == State::Backlog && node.kind != Type::Epic)
            .filter(|&(position, _)| !self.lineage(position).any(|ancestor| is_blocked[ancestor]))
            .collect();
        ready.sort_by_key(|&(position, node)| {
            (node.priority, Reverse(waiting_for[position]), node.kind != Type::Bug)
        });
        ready.into_iter().map(|(_, node)| node).collect()
    }

    /// A chain of waiting from `id` back to itself. A child waits for what its parent needs, and an
    /// epic lands with its last child.
    pub fn cycle_through(&self, id: &TicketId) -> Option<Vec<TicketId>> {
        let origin = self.position(id)?;
        let mut children = vec![Vec::new(); self.nodes.len()];
        for child in 0..self.nodes.len() {
            if let Some(parent) = self.parent(child).filter(|&parent| self.nodes[parent].kind == Type::Epic) {
                children[parent].push(child);
            }
        }
        let waits_for = |moment| -> Vec<Moment> {
            match moment {
                Moment::Start(at) => {
                    self.needs(at).map(Moment::Land).chain(self.parent(at).map(Moment::Start)).collect()
                }
                Moment::Land(at) => {
                    children[at].iter().copied().map(Moment::Land).chain([Moment::Start(at)]).collect()
                }
            }
        };
        let cycle = [Moment::Start(origin), Moment::Land(origin)]
            .into_iter()
            .find_map(|moment| shortest_cycle(moment, waits_for))?;
        let mut ids: Vec<_> = cycle
            .into_iter()
            .map(|(Moment::Start(at) | Moment::Land(at))| self.nodes[at].id.clone())
            .collect();
        ids.dedup();
        if ids.len() == 1 {
            ids.push(id.clone());
        }
        Some(ids)
    }
}

fn shortest_cycle(origin: Moment, waits_for: impl Fn(Moment) -> Vec<Moment>) -> Option<Vec<Moment>> {
    let mut reached_from = HashMap::new();
    let mut queue = VecDeque::from([origin]);
    while let Some(moment) = queue.pop_front() {
        for next in waits_for(moment) {
            if next == origin {
                let mut cycle: Vec<_> =
                    std::iter::successors(Some(moment), |at| reached_from.get(at).copied()).collect();
                cycle.reverse();
                cycle.push(origin);
                return Some(cycle);
            }
            reached_from.entry(next).or_insert_with(|| {
                queue.push_back(next);
                moment
            });
        }
    }
    None
}
