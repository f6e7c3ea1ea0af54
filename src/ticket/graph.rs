//! Who waits for whom: readiness, order and cycles.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet, VecDeque};

use super::{State, Ticket, TicketId, Type};

/// The part of a ticket that decides when it can start.
pub struct Node {
    pub id: TicketId,
    pub state: State,
    pub kind: Type,
    pub priority: u8,
    pub parent: Option<TicketId>,
    pub needs: Vec<TicketId>,
    pub rank: Option<u32>,
    /// Whether tickets that need it must wait. A tracker may know better than the state does.
    pub holds: bool,
}

impl From<&Ticket> for Node {
    fn from(ticket: &Ticket) -> Self {
        Self {
            id: ticket.id.clone(),
            state: ticket.state,
            kind: ticket.kind,
            priority: ticket.priority,
            parent: ticket.parent.clone(),
            needs: ticket.needs.clone(),
            rank: ticket.rank,
            holds: ticket.state.blocks(),
        }
    }
}

/// The dependency graph of some tickets, given oldest first. A ticket that is not among them blocks nothing.
pub struct Graph<'a> {
    nodes: &'a [Node],
    positions: HashMap<&'a TicketId, usize>,
}

/// A point in a ticket's life that can have to wait for another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Milestone {
    Start(usize),
    Land(usize),
    /// All that lies below it has landed.
    Parts(usize),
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
        self.needs(position).filter(|&need| self.nodes[need].holds)
    }

    fn with_ancestors(&self, position: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(position), |&child| self.parent(child)).take(self.nodes.len())
    }

    /// The unlanded tickets that `id` or one of its ancestors needs.
    pub fn blockers(&self, id: &TicketId) -> Vec<TicketId> {
        let lineage = self.position(id).into_iter().flat_map(|position| self.with_ancestors(position));
        let mut seen = HashSet::new();
        lineage
            .flat_map(|position| self.own_blockers(position))
            .filter(|&need| seen.insert(need))
            .map(|need| self.nodes[need].id.clone())
            .collect()
    }

    /// For each ticket, the positions of its children.
    pub fn children(&self) -> Vec<Vec<usize>> {
        let mut children = vec![Vec::new(); self.nodes.len()];
        for child in 0..self.nodes.len() {
            if let Some(parent) = self.parent(child) {
                children[parent].push(child);
            }
        }
        children
    }

    /// Marks all that lies below a marked ticket.
    pub fn mark_descendants(&self, marks: &mut [bool]) {
        let children = self.children();
        let mut open: Vec<_> = (0..marks.len()).filter(|&position| marks[position]).collect();
        while let Some(parent) = open.pop() {
            for &child in &children[parent] {
                if !marks[child] {
                    marks[child] = true;
                    open.push(child);
                }
            }
        }
    }

    /// What can start now. The order is by priority, row on an imported board, the number of tickets
    /// that wait for it, bugs before others, and age.
    pub fn ready(&self) -> Vec<&'a Node> {
        let mut waiting_for = vec![0_usize; self.nodes.len()];
        let mut is_blocked = vec![false; self.nodes.len()];
        for (position, node) in self.nodes.iter().enumerate() {
            for blocker in self.own_blockers(position) {
                is_blocked[position] = true;
                waiting_for[blocker] += usize::from(node.state.blocks());
            }
        }
        self.mark_descendants(&mut is_blocked);
        let mut ready: Vec<_> = self
            .nodes
            .iter()
            .enumerate()
            .filter(|(_, node)| node.state == State::Backlog && node.kind != Type::Epic)
            .filter(|&(position, _)| !is_blocked[position])
            .collect();
        ready.sort_by_key(|&(position, node)| {
            (
                node.priority,
                node.rank.unwrap_or(u32::MAX),
                Reverse(waiting_for[position]),
                node.kind != Type::Bug,
            )
        });
        ready.into_iter().map(|(_, node)| node).collect()
    }

    /// What must come before `milestone`. A child waits for what its parent needs, and an epic lands with the last ticket below it.
    fn waits_for(&self, milestone: Milestone, children: &[Vec<usize>]) -> Vec<Milestone> {
        match milestone {
            Milestone::Start(at) => {
                self.needs(at).map(Milestone::Land).chain(self.parent(at).map(Milestone::Start)).collect()
            }
            Milestone::Land(at) => {
                let parts = (self.nodes[at].kind == Type::Epic).then_some(Milestone::Parts(at));
                parts.into_iter().chain([Milestone::Start(at)]).collect()
            }
            Milestone::Parts(at) => children[at]
                .iter()
                .flat_map(|&child| [Milestone::Parts(child), Milestone::Land(child)])
                .collect(),
        }
    }

    /// The tickets along a cycle, ending with the first again.
    fn ids(&self, cycle: impl IntoIterator<Item = Milestone>) -> Vec<TicketId> {
        let id =
            |(Milestone::Start(at) | Milestone::Land(at) | Milestone::Parts(at))| self.nodes[at].id.clone();
        let mut ids: Vec<_> = cycle.into_iter().map(id).collect();
        ids.dedup();
        if let [only] = &ids[..] {
            ids.push(only.clone());
        }
        ids
    }

    /// A chain of waiting from `id` back to itself.
    pub fn cycle_through(&self, id: &TicketId) -> Option<Vec<TicketId>> {
        let origin = self.position(id)?;
        let children = self.children();
        let cycle = [Milestone::Start(origin), Milestone::Land(origin), Milestone::Parts(origin)]
            .into_iter()
            .find_map(|milestone| {
                shortest_cycle(milestone, |milestone| self.waits_for(milestone, &children))
            })?;
        Some(self.ids(cycle))
    }

    /// Up to `most` cycles, in one pass over the graph. If there is any cycle, one is found.
    pub fn cycles(&self, most: usize) -> Vec<Vec<TicketId>> {
        let children = self.children();
        let mut cycles = Vec::new();
        // A milestone's depth while it is on the path, and None once it is left.
        let mut visited = HashMap::new();
        let mut path: Vec<(Milestone, Vec<Milestone>)> = Vec::new();
        let mut roots = (0..self.nodes.len()).map(Milestone::Land);
        while cycles.len() < most {
            let next = match path.last_mut() {
                Some((_, untried)) => untried.pop(),
                None => roots.next(),
            };
            let Some(next) = next else {
                let Some((left, _)) = path.pop() else { break };
                visited.insert(left, None);
                continue;
            };
            match visited.get(&next) {
                None => {
                    visited.insert(next, Some(path.len()));
                    path.push((next, self.waits_for(next, &children)));
                }
                Some(&Some(depth)) => {
                    let cycle = self.ids(path[depth..].iter().map(|(milestone, _)| *milestone).chain([next]));
                    if !cycles.contains(&cycle) {
                        cycles.push(cycle);
                    }
                }
                Some(None) => {}
            }
        }
        cycles
    }
}

fn shortest_cycle(
    origin: Milestone,
    waits_for: impl Fn(Milestone) -> Vec<Milestone>,
) -> Option<Vec<Milestone>> {
    let mut reached_from = HashMap::new();
    let mut queue = VecDeque::from([origin]);
    while let Some(milestone) = queue.pop_front() {
        for next in waits_for(milestone) {
            if next == origin {
                let mut cycle: Vec<_> =
                    std::iter::successors(Some(milestone), |at| reached_from.get(at).copied()).collect();
                cycle.reverse();
                cycle.push(origin);
                return Some(cycle);
            }
            reached_from.entry(next).or_insert_with(|| {
                queue.push_back(next);
                milestone
            });
        }
    }
    None
}
