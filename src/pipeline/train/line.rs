//! The line of the merge train: who is verified on top of whom, and what a failure or a move of trunk undoes. Pure.

use crate::repo::Oid;
use crate::ticket::TicketId;

/// `base` is the trunk that will exist if all ahead land, and `merge` the ticket's merge into that.
#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    /// It has no base yet, or has lost the one it had.
    Waiting,
    Merging {
        base: Oid,
    },
    Testing {
        base: Oid,
        merge: Oid,
    },
    Green {
        base: Oid,
        merge: Oid,
    },
    /// It fails on `base`, perhaps through a ticket ahead. Those behind go on without it.
    Red {
        base: Oid,
    },
    /// It fails on what has become trunk. Nothing that happens now can excuse it.
    AtFault,
    /// It stays until it is deployed, so that the next one waits for that.
    Landed,
}

#[derive(Clone, Debug)]
struct Car {
    ticket: TicketId,
    stage: Stage,
}

/// What a ticket is to be merged into.
#[derive(Clone, Debug, PartialEq)]
pub struct Base {
    pub commit: Oid,
    /// The merges that it holds and trunk does not, newest first.
    pub ahead: Vec<(Oid, TicketId)>,
}

#[derive(Clone, Debug)]
pub struct Line {
    trunk: Oid,
    cars: Vec<Car>,
    /// How many are tested at once.
    window: usize,
}

impl Line {
    pub fn new(trunk: Oid, window: usize) -> Self {
        Self { trunk, cars: Vec::new(), window }
    }

    pub fn stage(&self, ticket: &TicketId) -> Option<&Stage> {
        self.cars.iter().find(|car| car.ticket == *ticket).map(|car| &car.stage)
    }

    /// The tickets that are on their way to trunk, the next to land first.
    pub fn places(&self) -> Vec<TicketId> {
        let on_their_way =
            self.cars.iter().filter(|car| !matches!(car.stage, Stage::AtFault | Stage::Landed));
        on_their_way.map(|car| car.ticket.clone()).collect()
    }

    /// Puts the ticket at the end.
    pub fn join(&mut self, ticket: &TicketId) {
        self.leave(ticket);
        self.cars.push(Car { ticket: ticket.clone(), stage: Stage::Waiting });
    }

    pub fn leave(&mut self, ticket: &TicketId) {
        self.cars.retain(|car| car.ticket != *ticket);
        self.settle();
    }

    pub fn trunk_is(&mut self, tip: Oid) {
        self.trunk = tip;
        self.settle();
    }

    /// Gives a waiting ticket its base. None while one ahead has no merge yet, or the window is full.
    pub fn start(&mut self, ticket: &TicketId) -> Option<Base> {
        let mut base = Base { commit: self.trunk.clone(), ahead: Vec::new() };
        let mut testing = 0;
        for car in &mut self.cars {
            match &car.stage {
                Stage::Waiting if car.ticket == *ticket && testing < self.window => {
                    car.stage = Stage::Merging { base: base.commit.clone() };
                    return Some(base);
                }
                Stage::Waiting | Stage::Merging { .. } => return None,
                Stage::Testing { merge, .. } | Stage::Green { merge, .. } => {
                    testing += usize::from(matches!(car.stage, Stage::Testing { .. }));
                    base.commit = merge.clone();
                    base.ahead.insert(0, (merge.clone(), car.ticket.clone()));
                }
                Stage::Red { .. } | Stage::AtFault | Stage::Landed => {}
            }
        }
        None
    }

    pub fn merged(&mut self, ticket: &TicketId, merge: Oid) {
        self.change(ticket, |stage| match stage {
            Stage::Merging { base } => Stage::Testing { base, merge },
            other => other,
        });
    }

    pub fn passed(&mut self, ticket: &TicketId) {
        self.change(ticket, |stage| match stage {
            Stage::Testing { base, merge } => Stage::Green { base, merge },
            other => other,
        });
    }

    pub fn failed(&mut self, ticket: &TicketId) {
        self.change(ticket, |stage| match stage {
            Stage::Merging { base } | Stage::Testing { base, .. } => Stage::Red { base },
            other => other,
        });
    }

    /// Whether it is green on trunk itself, and all before it are deployed.
    pub fn may_land(&self, ticket: &TicketId) -> bool {
        let first = self.cars.iter().find(|car| car.stage != Stage::AtFault);
        first.is_some_and(|car| car.ticket == *ticket && matches!(car.stage, Stage::Green { .. }))
    }

    /// A result that comes after its base was lost changes nothing.
    fn change(&mut self, ticket: &TicketId, next: impl FnOnce(Stage) -> Stage) {
        if let Some(car) = self.cars.iter_mut().find(|car| car.ticket == *ticket) {
            car.stage = next(car.stage.clone());
        }
        self.settle();
    }

    /// Makes each ticket wait whose base is no longer what lies ahead of it.
    fn settle(&mut self) {
        // None behind a ticket that has no merge yet.
        let mut expected = Some(self.trunk.clone());
        let mut is_first = true;
        for car in &mut self.cars {
            let holds = |base: &Oid| expected.as_ref() == Some(base);
            match &car.stage {
                Stage::AtFault | Stage::Landed => continue,
                Stage::Green { merge, .. } if is_first && *merge == self.trunk => {
                    car.stage = Stage::Landed;
                    continue;
                }
                Stage::Red { base } if is_first && holds(base) => {
                    car.stage = Stage::AtFault;
                    continue;
                }
                Stage::Red { base } if holds(base) => {}
                Stage::Merging { base } if holds(base) => expected = None,
                Stage::Testing { base, merge } | Stage::Green { base, merge } if holds(base) => {
                    expected = Some(merge.clone());
                }
                _ => {
                    car.stage = Stage::Waiting;
                    expected = None;
                }
            }
            is_first = false;
        }
    }
}

#[cfg(test)]
mod tests;
