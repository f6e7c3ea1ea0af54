//! A list of tickets in which each stands under its parent.

use std::fmt::Write;

use anyhow::Result;

use crate::ticket::{Graph, Node, State, Ticket, Type};

/// Deeper levels are not indented further.
const DEEPEST: usize = 12;

/// The tickets below one that have no children themselves. Dropped ones do not count.
#[derive(Clone, Copy, Default)]
struct Tally {
    all: usize,
    done: usize,
    testing: usize,
}

/// Every position with its depth, parents first. A cycle of parents is entered anywhere.
fn walk(children: &[Vec<usize>]) -> Vec<(usize, usize)> {
    let mut is_child = vec![false; children.len()];
    children.iter().flatten().for_each(|&child| is_child[child] = true);
    let mut is_seen = vec![false; children.len()];
    let (mut order, mut open) = (Vec::new(), Vec::new());
    for root in (0..children.len()).filter(|&at| !is_child[at]).chain(0..children.len()) {
        open.push((root, 0));
        while let Some((at, depth)) = open.pop() {
            if !std::mem::replace(&mut is_seen[at], true) {
                order.push((at, depth));
                open.extend(children[at].iter().rev().map(|&child| (child, depth + 1)));
            }
        }
    }
    order
}

fn tallies(tickets: &[Ticket], children: &[Vec<usize>]) -> Vec<Tally> {
    let mut tallies = vec![Tally::default(); tickets.len()];
    for (at, _) in walk(children).into_iter().rev() {
        for &child in children[at].iter().filter(|&&child| tickets[child].state != State::Dropped) {
            let is = |state| usize::from(tickets[child].state == state);
            let leaf = Tally { all: 1, done: is(State::Done), testing: is(State::Testing) };
            let part = if children[child].is_empty() { leaf } else { tallies[child] };
            let Tally { all, done, testing } = tallies[at];
            tallies[at] =
                Tally { all: all + part.all, done: done + part.done, testing: testing + part.testing };
        }
    }
    tallies
}

/// Lists the tickets that are `shown`. Progress counts all of them.
pub fn table(tickets: &[Ticket], shown: &[bool]) -> Result<String> {
    let nodes: Vec<_> = tickets.iter().map(Node::from).collect();
    let mut children = Graph::new(&nodes).children();
    let tallies = tallies(tickets, &children);
    for (parent, children) in children.iter_mut().enumerate() {
        children.retain(|&child| shown[parent] && shown[child]);
    }
    let mut is_last = vec![false; tickets.len()];
    children.iter().filter_map(|children| children.last()).for_each(|&last| is_last[last] = true);
    let rows: Vec<_> = walk(&children).into_iter().filter(|&(at, _)| shown[at]).collect();
    let id_width = rows.iter().map(|&(at, _)| tickets[at].id.as_str().len()).max().unwrap_or(0);
    let state_width = rows.iter().map(|&(at, _)| <&str>::from(tickets[at].state).len()).max().unwrap_or(0);
    let (mut out, mut trunks) = (String::new(), Vec::new());
    for (at, depth) in rows {
        let Ticket { id, state, priority, kind, title, .. } = &tickets[at];
        write!(out, "{id:id_width$}  {state:state_width$}  P{priority}  {kind:7}  ")?;
        trunks.truncate(depth.saturating_sub(1));
        if depth > 0 {
            out.extend(trunks.iter().take(DEEPEST).copied().chain([if is_last[at] {
                "└─ "
            } else {
                "├─ "
            }]));
            trunks.push(if is_last[at] { "   " } else { "│  " });
        }
        out += title;
        match tallies[at] {
            Tally { all: 0, .. } if *kind != Type::Epic => {}
            Tally { all, done, testing: 0 } => write!(out, "  ({done}/{all} done)")?,
            Tally { all, done, testing } => write!(out, "  ({done}/{all} done, {testing} in testing)")?,
        }
        out.push('\n');
    }
    Ok(out)
}
