//! One ticket's way through the line.

use anyhow::{Result, bail};

use super::line::Base;
use super::seat::{Seat, Train};
use crate::error::{Failure, Kind};
use crate::guard::audit::Scope;
use crate::landing::candidate::{self, Purpose};
use crate::landing::rebase;
use crate::lifecycle::Step;
use crate::pipeline::options::Options;
use crate::pipeline::review;
use crate::pipeline::verification::{self, Reviewed};
use crate::pipeline::work::{InLine, Inspected, Verified, Work};
use crate::process::interrupt;
use crate::project::LockedTicket;
use crate::proof::{HandBackKind, Trial};
use crate::repo::Oid;
use crate::report::Report;
use crate::ticket::TicketId;

/// After trunk has moved under this many of its verifications, a ticket takes the landing lock for the next.
const MOST_TIMES_OUTRUN: usize = 2;

/// How a ticket's time in the line has ended.
#[derive(PartialEq)]
enum Arrival {
    /// Its verdict is recorded. If it is green, it is the next to land.
    Judged,
    /// It has to be verified on its own.
    OffTheLine,
    /// The run is stopping.
    Stopped,
}

/// What a ticket brings to the line.
struct Entrant<'t> {
    tip: Oid,
    /// What the checks have already shown about the work.
    known: Option<&'t Trial>,
    /// The checks that are expected to prove its criteria.
    proofs: Vec<String>,
}

pub struct Rider<'a> {
    train: &'a Train,
    /// Held from joining the line until the landing is deployed.
    seat: Option<Seat<'a>>,
}

impl<'a> Rider<'a> {
    pub fn new(train: &'a Train) -> Self {
        Self { train, seat: None }
    }

    pub fn leave(&mut self) {
        self.seat = None;
    }

    /// Takes the step `Verify`: the checks and the review first, and then the recipe in the line.
    pub fn verify(&mut self, ticket: &mut LockedTicket<'a>, options: &Options) -> Result<()> {
        let Options { verifying, agents, .. } = options;
        // Work that was red once is likely to be so again, and should cost neither a review nor the others' time.
        let was_red = ticket.state.hand_back.as_ref().is_some_and(|last| last.kind == HandBackKind::Red);
        if self.train.is_open() && !was_red {
            match verification::review_before_the_recipe(ticket, *verifying, agents)? {
                Reviewed::HandedBack => return Ok(()),
                Reviewed::Ready { trial, tip, proofs } => {
                    if self.ride(ticket, options, &Entrant { tip, known: Some(&trial), proofs })?
                        != Arrival::OffTheLine
                    {
                        return Ok(());
                    }
                }
                Reviewed::NotYet => {}
            }
        }
        // Only a ticket that is first keeps its seat here, and its review is over.
        let reviewer = self.seat.is_none().then_some(review::ask as review::AskReviewer);
        verification::verify_and_record(ticket, *verifying, agents, reviewer)
    }

    /// Takes a ticket that was verified on its own through the line. Returns whether it is to land now.
    pub fn wait_for_turn(&mut self, ticket: &mut LockedTicket<'a>, options: &Options) -> Result<bool> {
        if self.seat.is_some() {
            return Ok(true);
        }
        let proofs =
            ticket.state.verified.as_ref().map(|verified| verified.evidence.proofs()).unwrap_or_default();
        let entrant = Entrant { tip: ticket.tip()?, known: None, proofs };
        Ok(self.ride(ticket, options, &entrant)? != Arrival::Stopped && ticket.state.next == Step::Land)
    }

    fn ride(
        &mut self,
        ticket: &mut LockedTicket<'a>,
        options: &Options,
        entrant: &Entrant,
    ) -> Result<Arrival> {
        let seat = Seat::take(self.train, ticket.repo, &ticket.id)?;
        ticket.reporter.report(Report::Phase("line"));
        let mut times_outrun = 0;
        while let Some((base, cancellation)) = seat.wait_for_base()? {
            if times_outrun >= MOST_TIMES_OUTRUN && base.ahead.is_empty() {
                self.seat = Some(seat);
                return Ok(Arrival::OffTheLine);
            }
            if rebase::dropped_base(ticket, &entrant.tip, &ticket.target_tip()?)?.is_some() {
                return Ok(Arrival::OffTheLine);
            }
            let verified = cancellation.around(|| verify_on(ticket, options, &seat, &base, entrant));
            match verified.map_err(Failure::from) {
                Ok(Verified::Green(_)) if seat.is_at_fault() => {
                    // It was only a flake, but the others have gone on without it.
                    seat.go_to_the_end()?;
                    continue;
                }
                Ok(green @ Verified::Green(_)) => {
                    if seat.pass()? {
                        self.seat = Some(seat);
                        return verification::record(ticket, green, &base.commit).map(|()| Arrival::Judged);
                    }
                }
                Ok(Verified::Unreviewed(_)) => {
                    if seat.fail()? {
                        return Ok(Arrival::OffTheLine);
                    }
                }
                Ok(red) => {
                    if seat.fail()? {
                        return verification::record(ticket, red, &base.commit).map(|()| Arrival::Judged);
                    }
                }
                Err(failure) if failure.kind == Kind::Interrupted => interrupt::check()?,
                // A ticket ahead may be what breaks setup.
                Err(failure) if failure.kind == Kind::Error && !seat.fail()? => {}
                Err(failure) => bail!(failure),
            }
            times_outrun += usize::from(base.ahead.is_empty());
            if self.train.is_running() {
                let cause = if base.ahead.is_empty() { ticket.target().name } else { "The line".into() };
                ticket.reporter.done(format!("{cause} changed meanwhile; verifying again"));
            }
        }
        Ok(Arrival::Stopped)
    }
}

/// Merges the work into `base`, and tests that.
fn verify_on(
    ticket: &mut LockedTicket,
    options: &Options,
    seat: &Seat,
    base: &Base,
    Entrant { tip, known, proofs }: &Entrant,
) -> Result<Verified> {
    let Options { verifying, agents, .. } = options;
    ticket.refresh()?;
    let mut built = candidate::build(ticket, base.commit.clone(), tip.clone(), Purpose::Landing)?;
    if let candidate::Built::Candidate(candidate) = &mut built {
        // Those behind build on this very commit, so it gets its message now.
        *candidate = candidate::seal(ticket, candidate.clone(), proofs.clone())?;
        seat.merged(&candidate.merge)?;
    }
    let work = match Work::inspect(ticket, built, tip, verifying.submitter)? {
        Inspected::Fit(work) => work,
        Inspected::Unfit(hand_back) => return Ok(Verified::Red(hand_back)),
    };
    if !base.ahead.is_empty() {
        let names: Vec<_> = base.ahead.iter().rev().map(|(_, id)| id.clone()).collect();
        ticket.reporter.done(format!("Verifying on top of {}", TicketId::join(&names, ", ")));
    }
    // Nobody reruns a command, or tries trunk alone, for a failure that may be another ticket's.
    let on_failure = || if seat.fail()? { Ok(()) } else { Err(Failure::interrupted().into()) };
    let in_line = InLine { ahead: &base.ahead, known: *known, on_failure: &on_failure };
    let policy = verification::cache_policy(ticket, *verifying);
    let tested = ticket.watched(Scope::Repository, "its verification", |ticket, runner| {
        work.test(ticket, runner, policy, *verifying, agents, Some(in_line))
    })?;
    work.decide(ticket, &tested)
}
