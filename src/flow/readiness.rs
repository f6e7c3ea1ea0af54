//! The Definition of Ready: nothing to wait for, criteria to meet, and no decision left open.

use std::path::Path;

use anyhow::{Result, bail};

use super::event::PinnedSpec;
use super::run::Work;
use crate::error::{Failure, Hint};
use crate::text;
use crate::ticket::spec::{Decision, writing};
use crate::ticket::{Criterion, State, Ticket, TicketId, Type};

/// How a spec's open decisions are to be made.
#[derive(Clone, Default)]
pub enum Decisions {
    /// By a person at the terminal, if there is one.
    #[default]
    Asked,
    Recommended,
    /// An option's index for each decision in turn.
    Given(Vec<usize>),
}

impl Decisions {
    pub fn how(&self) -> &'static str {
        match self {
            Self::Asked => "chosen at the terminal",
            Self::Recommended => "via --use-recommendations",
            Self::Given(_) => "via --decisions",
        }
    }

    /// Picks by position mean nothing in another ticket's spec.
    pub fn for_others(self) -> Self {
        if matches!(self, Self::Recommended) { self } else { Self::Asked }
    }
}

impl Work<'_> {
    pub fn check_ready(&self, ticket: &Ticket) -> Result<()> {
        let id = ticket.id.as_str();
        let failure = match ticket.state {
            _ if ticket.kind == Type::Epic => {
                Failure::refused(format!("{id} is an epic; its children hold the work"))
                    .hint("to run them", ["flow", "--epic", id])
            }
            State::Testing | State::Done => Failure::refused(format!("{id} is {}", ticket.state))
                .hint("to reopen it", ["reject", id, "REASON"]),
            State::Inbox | State::Dropped => {
                Failure::refused(format!("{id} is not in the backlog (its state is {})", ticket.state))
                    .hint("to put it there", ["move", id, "backlog"])
            }
            State::Backlog | State::InProgress => return self.refuse_if_blocked(ticket, |_| true),
        };
        Err(failure.into())
    }

    pub fn refuse_if_blocked(&self, ticket: &Ticket, counts: impl Fn(&Ticket) -> bool) -> Result<()> {
        let tracker = &self.project.tracker;
        let mut blockers = tracker.get_many(&tracker.blockers(ticket)?)?;
        blockers.retain(counts);
        let Some(first) = blockers.first() else { return Ok(()) };
        let ids: Vec<_> = blockers.iter().map(|blocker| blocker.id.clone()).collect();
        let failure = Failure::refused(format!("{} waits for {}", self.id, TicketId::join(&ids, ", ")));
        let first_id = first.id.as_str();
        bail!(if first.is_escalation() {
            failure
                .hint("to read why", ["show", first_id])
                .hint("when that is settled", ["move", first_id, "done"])
        } else if first.state.has_landed() {
            failure
                .with(Hint::git(format!("{first_id} landed in another clone; to get it, on trunk"), ["pull"]))
        } else if first.kind == Type::Epic {
            failure.hint("when that epic is complete", ["move", first_id, "done"])
        } else {
            failure.hint("to land that first", ["flow", first_id])
        })
    }

    /// The spec with every decision made, if the ticket may start.
    pub fn ready_spec(&self, ticket: &Ticket) -> Result<Option<PinnedSpec>> {
        let id = ticket.id.as_str();
        let spec = self.find_spec(ticket)?;
        let parsed = spec.as_ref().map(|spec| self.parse_spec(spec)).transpose()?.unwrap_or_default();
        if spec.is_none() && self.project.tracker.markers(ticket)?.awaits_spec {
            bail!(
                Failure::refused(format!("{id} is marked 'spec: pending'"))
                    .hint("to have the agent draft it", ["spec", id, "--auto"])
                    .hint("to write it", ["spec", id])
            );
        } else if ticket.criteria.is_empty() && parsed.criteria.is_empty() && parsed.sub_items.is_empty() {
            bail!(
                Failure::refused(format!("{id} has no criterion, so nothing could show that it is done"))
                    .hint("to have the agent draft some", ["spec", id, "--auto"])
                    .hint("to add one", ["edit", id, "--ac", "WHAT MUST HOLD", "--check", "COMMAND"])
            );
        } else if spec.is_none() && ticket.kind == Type::Feature {
            self.reporter
                .done(format!("{id} is a feature with no spec, so its criteria are all that is asked"));
        }
        if let (None, Decisions::Given(_)) = (&spec, &self.options.decisions) {
            bail!(
                Failure::usage(format!("--decisions picks options in a spec, and {id} has none"))
                    .hint("to go on without", ["flow", id])
            );
        }
        spec.map(|spec| self.decide(spec)).transpose()
    }

    /// Adds the spec's criteria to the ticket's.
    pub fn merge_criteria(&self, spec: &PinnedSpec) -> Result<Ticket> {
        let texts = self.parse_spec(spec)?.criteria;
        self.project.tracker.update(&self.id, &mut |ticket| Criterion::merge(&mut ticket.criteria, &texts))
    }

    /// Writes a pick for each open decision into the Decision Log.
    pub fn decide(&self, spec: PinnedSpec) -> Result<PinnedSpec> {
        let parsed = self.parse_spec(&spec)?;
        let open = parsed.open_decisions();
        let picks = self.picks(&self.options.decisions, &open, parsed.decisions.len())?;
        if picks.is_empty() {
            return Ok(spec);
        }
        let text = writing::with_picks(&spec.text, &picks, &text::today(), self.options.decisions.how())
            .map_err(|flaw| self.flawed(&spec.path, flaw))?;
        Ok(PinnedSpec { text, ..spec })
    }

    /// The same, and saved in the checkout `dir`, for a spec that no plan commit will take.
    pub fn decide_in(&self, dir: &Path, spec: PinnedSpec) -> Result<PinnedSpec> {
        let decided = self.decide(spec.clone())?;
        if decided != spec {
            self.write_spec(dir, &decided.path, &decided.text)?;
        }
        Ok(decided)
    }

    /// The number of each of `open`, which are among `total` decisions, with the index of its option.
    pub fn picks(
        &self,
        by: &Decisions,
        open: &[(usize, &Decision)],
        total: usize,
    ) -> Result<Vec<(usize, usize)>> {
        let mut picks = Vec::new();
        for (position, &(number, decision)) in open.iter().enumerate() {
            let index =
                match by {
                    Decisions::Recommended => decision.recommended,
                    Decisions::Given(given) => {
                        let index = match given.len() {
                            count if count == open.len() => given[position],
                            count if count == total => given[number - 1],
                            count => {
                                let message = format!(
                                    "--decisions gives {}, and {} has {}",
                                    text::count(count, "pick"),
                                    self.id,
                                    text::count(open.len(), "open decision")
                                );
                                bail!(self.listing(Failure::usage(message), open))
                            }
                        };
                        if index >= decision.options.len() {
                            bail!(self.listing(
                                Failure::usage(format!("D{number} has no option {}", index + 1)),
                                open
                            ));
                        }
                        index
                    }
                    Decisions::Asked => {
                        let question = format!("D{number}: {}", decision.question);
                        let picked =
                            self.reporter.choose(&question, &labelled(decision), decision.recommended)?;
                        let message = format!("{} has {}", self.id, text::count(open.len(), "open decision"));
                        picked.ok_or_else(|| self.listing(Failure::needs_person(message), open))?
                    }
                };
            picks.push((number, index));
        }
        for (&(number, index), (_, decision)) in picks.iter().zip(open) {
            self.reporter.done(format!("D{number}: {} → {}", decision.question, decision.options[index]));
        }
        Ok(picks)
    }

    fn listing(&self, failure: Failure, open: &[(usize, &Decision)]) -> Failure {
        let lines = open.iter().flat_map(|(number, decision)| {
            let options = (1..).zip(labelled(decision)).map(|(index, option)| format!("  {index}. {option}"));
            [format!("D{number}: {}", decision.question)].into_iter().chain(options)
        });
        let example = open
            .iter()
            .map(|(_, decision)| (decision.recommended + 1).to_string())
            .collect::<Vec<_>>()
            .join(",");
        let with = |purpose: &str, flags: &str| {
            let mut hint = self.hint(purpose, "flow");
            hint.command += flags;
            hint
        };
        failure
            .details(lines)
            .with(with("to pick by number", &format!(" --decisions {example}")))
            .with(with("to take what is recommended", " --use-recommendations"))
    }
}

fn labelled(decision: &Decision) -> Vec<String> {
    let mark = |index| if index == decision.recommended { " (recommended)" } else { "" };
    decision.options.iter().enumerate().map(|(index, option)| format!("{option}{}", mark(index))).collect()
}
