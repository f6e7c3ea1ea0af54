//! What can start on this machine. bd's own `ready` knows neither the columns nor the local trunk.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::Beads;
use crate::repo::{Key, branch_ref};
use crate::store::landed_ref;
use crate::ticket::{Graph, Node, Ticket, TicketId, Type};
use crate::tracker::record::{Landing, Record};

/// How far before a commit was written trunk is searched for it, for the sake of wrong clocks.
const CLOCK_SLACK: i64 = 30 * 24 * 60 * 60;

impl Beads {
    pub(super) fn queue(&self) -> Result<Vec<Ticket>> {
        let records = self.all_records()?;
        let tickets = self.tickets(&records)?;
        let nodes = self.nodes(&records, &tickets)?;
        let mut by_id: HashMap<_, _> =
            tickets.into_iter().map(|ticket| (ticket.id.clone(), ticket)).collect();
        let usable =
            Graph::new(&nodes).ready().into_iter().filter(|node| TicketId::checked(node.id.as_str()).is_ok());
        Ok(usable.filter_map(|node| by_id.remove(&node.id)).collect())
    }

    /// Asks bd once for each level of ancestors, unless only all the tickets can give the answer.
    pub(super) fn find_blockers(&self, id: &TicketId) -> Result<Vec<TicketId>> {
        let (mut records, mut tickets) = (Vec::<Record>::new(), Vec::<Ticket>::new());
        let (mut wanted, mut lineage) = (vec![id.clone()], HashSet::new());
        let mut next = Some(id.clone());
        loop {
            wanted.retain(|id| tickets.iter().all(|known| known.id != *id));
            for record in self.fetch(&wanted)? {
                tickets.push(self.ticket(&record)?);
                records.push(record);
            }
            let ancestor = next.filter(|id| lineage.insert(id.clone()));
            let Some(ancestor) = tickets.iter().find(|ticket| Some(&ticket.id) == ancestor.as_ref()) else {
                break;
            };
            next = ancestor.parent.clone();
            wanted = ancestor.needs.iter().cloned().chain(next.clone()).collect();
        }
        let is_landed_epic = |ticket: &Ticket| ticket.kind == Type::Epic && ticket.state.has_landed();
        if tickets.iter().any(is_landed_epic) {
            records = self.all_records()?;
            tickets = self.tickets(&records)?;
        }
        Ok(Graph::new(&self.nodes(&records, &tickets)?).blockers(id))
    }

    /// `tickets` are made from `records`, one for one.
    fn nodes(&self, records: &[Record], tickets: &[Ticket]) -> Result<Vec<Node>> {
        let mut nodes: Vec<_> = tickets.iter().map(Node::from).collect();
        for (node, record) in nodes.iter_mut().zip(records) {
            node.holds &= record.status != "pinned";
        }
        let positions: HashMap<_, _> = tickets.iter().zip(0..).map(|(ticket, at)| (&ticket.id, at)).collect();
        let epic_of = |&at: &usize| {
            positions
                .get(tickets[at].parent.as_ref()?)
                .copied()
                .filter(|&parent| tickets[parent].kind == Type::Epic)
        };
        // Only a landing that an open ticket waits for, itself or through an epic, is looked up in git.
        let open = nodes.iter().filter(|node| node.state.blocks());
        let awaited: HashSet<_> =
            open.flat_map(|node| &node.needs).filter_map(|id| positions.get(id)).collect();
        let with_epics = |at| std::iter::successors(Some(at), epic_of).take(tickets.len());
        let here = self.clone_name()?;
        let elsewhere: Vec<_> = (0..records.len())
            .filter(|&at| tickets[at].state.has_landed() && with_epics(at).any(|at| awaited.contains(&at)))
            .filter_map(|at| {
                Some((at, records[at].ours.landing.as_ref().filter(|landing| landing.clone != here)?))
            })
            .collect();
        if let Some(oldest) = elsewhere.iter().map(|(_, landing)| landing.authored).min() {
            let history = self.trunk_since(oldest.saturating_sub(CLOCK_SLACK).max(0))?;
            let on_trunk: HashSet<_> = history.lines().collect();
            for (at, Landing { merge, authored, subject, .. }) in elsewhere {
                if !on_trunk.contains(merge.as_str())
                    && !on_trunk.contains(format!("{authored} {subject}").as_str())
                {
                    with_epics(at).for_each(|at| nodes[at].holds = true);
                }
            }
        }
        Ok(nodes)
    }

    /// For each commit, a line with its id, and one with its author's time and its subject.
    fn trunk_since(&self, time: i64) -> Result<String> {
        let trunk = branch_ref(&self.git(["config", &Key::Trunk.to_string()]).text()?);
        let format = "--format=%H%n%at %s";
        self.git(["rev-list", "--no-commit-header", format, &format!("--max-age={time}"), &trunk, "--"])
            .text()
    }

    /// The ticket's last landing in this repository, if it has one.
    pub(super) fn landing(&self, id: &TicketId) -> Result<Option<Landing>> {
        let name = landed_ref(id);
        let Some(merge) = self.git(["rev-parse", "--quiet", "--verify", &name]).optional()? else {
            return Ok(None);
        };
        let work = format!("{merge}^..{merge}");
        let last = self
            .git(["rev-list", "--no-commit-header", "--format=%at %s", "--no-merges", "-1", &work, "--"])
            .text()?;
        let (authored, subject) = last.split_once(' ').unwrap_or(("0", ""));
        let (clone, merge) = (self.clone_name()?, merge.parse()?);
        Ok(Some(Landing { clone, merge, authored: authored.parse()?, subject: subject.into() }))
    }
}
