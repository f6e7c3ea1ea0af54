use std::collections::{BTreeSet, HashMap};

use super::*;

fn oid(number: usize) -> Oid {
    format!("{number:040x}").parse().unwrap()
}

fn id(number: usize) -> TicketId {
    TicketId::new(format!("t-{number}"))
}

/// The tickets 1 to `count`, each being tested on the one before it. Trunk is commit 0, and ticket N's merge commit N.
fn testing(count: usize) -> Line {
    let mut line = Line::new(oid(0), count);
    for number in 1..=count {
        line.join(&id(number));
        assert_eq!(line.start(&id(number)).unwrap().commit, oid(number - 1));
        line.merged(&id(number), oid(number));
    }
    line
}

#[test]
fn a_failure_cancels_those_behind_and_counts_once_those_ahead_have_landed() {
    let mut line = testing(3);
    line.failed(&id(2));
    assert_eq!(line.stage(&id(3)), Some(&Stage::Waiting));
    assert_eq!(line.start(&id(3)), Some(Base { commit: oid(1), ahead: vec![(oid(1), id(1))] }));
    line.passed(&id(1));
    assert_eq!(line.stage(&id(2)), Some(&Stage::Red { base: oid(1) }));
    line.trunk_is(oid(1));
    assert_eq!((line.stage(&id(2)), line.places()), (Some(&Stage::AtFault), vec![id(3)]));
}

#[test]
fn a_failure_behind_one_that_leaves_does_not_count() {
    let mut line = testing(2);
    line.failed(&id(2));
    line.leave(&id(1));
    assert_eq!(line.start(&id(2)).unwrap().commit, oid(0));
}

#[test]
fn a_merge_that_is_being_built_holds_only_as_long_as_its_base() {
    let mut line = testing(1);
    line.window = 2;
    line.join(&id(2));
    line.start(&id(2)).unwrap();
    line.passed(&id(1));
    assert_eq!(line.stage(&id(2)), Some(&Stage::Merging { base: oid(1) }));
    line.leave(&id(1));
    assert_eq!(line.stage(&id(2)), Some(&Stage::Waiting));
}

#[test]
fn the_next_lands_only_after_the_deploy() {
    let mut line = testing(2);
    line.passed(&id(2));
    line.passed(&id(1));
    assert!(line.may_land(&id(1)) && !line.may_land(&id(2)));
    line.trunk_is(oid(1));
    assert!(!line.may_land(&id(1)) && !line.may_land(&id(2)));
    line.leave(&id(1));
    assert!(line.may_land(&id(2)));
}

/// Workers that take their steps in any order, on commits that are sets of tickets.
struct World {
    line: Line,
    random: fastrand::Rng,
    /// What each commit holds, and its first parent.
    commits: Vec<(BTreeSet<usize>, Oid)>,
    trunk: usize,
    /// A tree fails if it holds both of a pair. A ticket that is paired with itself always fails.
    clashes: Vec<(usize, usize)>,
    /// The merge that each ticket's worker is testing, which it may not yet know to be cancelled.
    merges: HashMap<usize, usize>,
    seen_to_pass: BTreeSet<usize>,
    landed: Vec<usize>,
    gone: BTreeSet<usize>,
}

impl World {
    fn commit(&mut self, parent: &Oid, ticket: Option<usize>) -> usize {
        let mut tickets = self.commits[usize::from_str_radix(parent.as_str(), 16).unwrap()].0.clone();
        tickets.extend(ticket);
        self.commits.push((tickets, parent.clone()));
        self.commits.len() - 1
    }

    fn passes(&self, commit: usize) -> bool {
        let tickets = &self.commits[commit].0;
        !self.clashes.iter().any(|(one, other)| tickets.contains(one) && tickets.contains(other))
    }

    fn step(&mut self, ticket: usize) {
        let name = id(ticket);
        match self.line.stage(&name).cloned() {
            None if self.gone.contains(&ticket) => {}
            None => self.line.join(&name),
            Some(Stage::Waiting) if self.merges.contains_key(&ticket) => self.finish_test(ticket),
            Some(Stage::Waiting) => drop(self.line.start(&name)),
            Some(Stage::Merging { base }) => {
                let merge = self.commit(&base, Some(ticket));
                self.merges.insert(ticket, merge);
                self.line.merged(&name, oid(merge));
            }
            Some(Stage::Testing { .. }) => self.finish_test(ticket),
            Some(Stage::Green { merge, .. }) if self.line.may_land(&name) => {
                let merge = usize::from_str_radix(merge.as_str(), 16).unwrap();
                assert!(self.seen_to_pass.contains(&merge), "an untested tree lands");
                assert_eq!(self.commits[merge].1, oid(self.trunk), "it was tested on another trunk");
                self.trunk = merge;
                self.landed.push(ticket);
                self.line.trunk_is(oid(merge));
            }
            Some(Stage::Green { .. } | Stage::Red { .. }) => {}
            Some(Stage::AtFault) => {
                let is_there = |other: &usize| *other == ticket || self.landed.contains(other);
                let is_to_blame = |(one, other): &(usize, usize)| is_there(one) && is_there(other);
                assert!(
                    self.clashes.iter().any(is_to_blame),
                    "t-{ticket} is blamed for one that never landed"
                );
                self.leave(ticket);
            }
            Some(Stage::Landed) => self.leave(ticket),
        }
    }

    fn finish_test(&mut self, ticket: usize) {
        let merge = self.merges.remove(&ticket).unwrap();
        if self.passes(merge) {
            self.seen_to_pass.insert(merge);
            self.line.passed(&id(ticket));
        } else {
            self.line.failed(&id(ticket));
        }
    }

    fn leave(&mut self, ticket: usize) {
        self.gone.insert(ticket);
        self.line.leave(&id(ticket));
    }
}

#[test]
fn whatever_arrives_fails_or_moves_only_tested_trees_land_and_only_the_guilty_are_blamed() {
    const TICKETS: usize = 7;
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let window = random.usize(1..=TICKETS);
        let mut world = World {
            line: Line::new(oid(0), window),
            commits: vec![(BTreeSet::new(), oid(0))],
            trunk: 0,
            clashes: (0..random.usize(..4))
                .map(|_| (random.usize(..TICKETS), random.usize(..TICKETS)))
                .collect(),
            random,
            merges: HashMap::new(),
            seen_to_pass: BTreeSet::new(),
            landed: Vec::new(),
            gone: BTreeSet::new(),
        };
        let mut stopped = BTreeSet::new();
        for turn in 0..5_000 {
            let ticket = world.random.usize(..TICKETS);
            match world.random.u32(..60) {
                0 if turn < 200 => {
                    world.trunk = world.commit(&oid(world.trunk), None);
                    world.line.trunk_is(oid(world.trunk));
                }
                1 if turn < 100 => {
                    stopped.insert(ticket);
                    world.leave(ticket);
                }
                _ => world.step(ticket),
            }
            let testing = world.line.cars.iter().filter(|car| matches!(car.stage, Stage::Testing { .. }));
            assert!(testing.count() <= window, "seed {seed}");
            if world.gone.len() == TICKETS {
                break;
            }
        }
        assert_eq!(world.gone.len(), TICKETS, "the line is stuck with seed {seed}: {:?}", world.line);
        assert!(world.passes(world.trunk), "seed {seed}");
        assert_eq!(
            world.landed.len(),
            world.commits[world.trunk].0.len(),
            "one landed twice with seed {seed}"
        );
        for ticket in (0..TICKETS).filter(|ticket| !stopped.contains(ticket)) {
            let has_clash = world.clashes.iter().any(|(one, other)| ticket == *one || ticket == *other);
            assert!(has_clash || world.landed.contains(&ticket), "t-{ticket} is lost with seed {seed}");
        }
    }
}
