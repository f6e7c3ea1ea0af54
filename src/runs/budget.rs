//! What a run may spend on agents. All its tickets draw on one budget.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::pause::{Pauses, Refusal, Remedy};
use crate::error::{Failure, Hint};
use crate::process::interrupt;
use crate::proof::Deadline;
use crate::repo::Settings;
use crate::report::Reporter;
use crate::text;

const DEFAULT_CALLS: u32 = 50;
const POLL: Duration = Duration::from_millis(50);

/// None is the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub calls: Option<u32>,
    pub dollars: Option<f64>,
    pub time: Option<Duration>,
}

impl Limits {
    pub fn or(self, other: Self) -> Self {
        Self {
            calls: self.calls.or(other.calls),
            dollars: self.dollars.or(other.dollars),
            time: self.time.or(other.time),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Spend {
    pub calls: u32,
    pub dollars: f64,
    /// Calls that ended with no cost reported.
    pub unpriced_calls: u32,
    /// Of those calls, as far as they reported any.
    pub tokens: u64,
    pub seconds: f64,
}

pub struct Budget {
    pub most_calls: u32,
    pub most_dollars: f64,
    most_time: Option<Duration>,
    /// How many agents may work at once.
    jobs: usize,
    /// The words after `git tf` that carry the run on. Only such a run waits for a provider.
    resume_command: Option<Vec<String>>,
    start: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    spend: Spend,
    working: usize,
    pauses: Pauses,
}

/// One agent call's place in the budget. Dropping it lets another agent start.
pub struct Reservation {
    budget: Arc<Budget>,
    dollars: Option<f64>,
}

impl Budget {
    pub fn for_one_command(limits: Limits, settings: &Settings) -> Self {
        Self {
            most_calls: limits.calls.unwrap_or(DEFAULT_CALLS),
            most_dollars: limits.dollars.unwrap_or(settings.max_cost),
            most_time: limits.time,
            jobs: 1,
            resume_command: None,
            start: Instant::now(),
            state: Mutex::default(),
        }
    }

    pub fn for_run(
        limits: Limits,
        settings: &Settings,
        spend: Spend,
        jobs: usize,
        resume_command: Vec<String>,
    ) -> Self {
        let state = Mutex::new(State { spend, ..State::default() });
        Self { jobs, resume_command: Some(resume_command), state, ..Self::for_one_command(limits, settings) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn spend(&self) -> Spend {
        let spend = self.state().spend;
        Spend { seconds: spend.seconds + self.start.elapsed().as_secs_f64(), ..spend }
    }

    fn time_left(&self) -> Option<Duration> {
        Some(self.most_time?.saturating_sub(Duration::from_secs_f64(self.spend().seconds)))
    }

    pub fn dollars_left(&self) -> f64 {
        self.most_dollars - self.spend().dollars
    }

    /// The command that carries the run on, with `flags`. None outside a run.
    pub fn hint<'a>(&'a self, purpose: &str, flags: impl IntoIterator<Item = &'a str>) -> Option<Hint> {
        Some(Hint::tf(purpose, self.resume_command.as_ref()?.iter().map(String::as_str).chain(flags)))
    }

    fn reached(&self, message: String, flag: &str, higher: String) -> Failure {
        let hints = self.hint("to allow more", [flag, &higher]).into_iter().collect();
        Failure { hints, ..Failure::limit(message).general() }
    }

    /// The agent may find this a moment before the budget does.
    pub fn out_of_money(&self) -> Failure {
        let spent = self.spend().dollars;
        let message = format!(
            "the run has cost {}, and the limit is {}",
            text::dollars(spent),
            text::dollars(self.most_dollars)
        );
        self.reached(message, "--max-cost", (spent + self.most_dollars).ceil().to_string())
    }

    /// Why no agent may go on working.
    pub fn exhausted(&self) -> Option<Failure> {
        self.out_of_time().or_else(|| (self.dollars_left() <= 0.0).then(|| self.out_of_money()))
    }

    /// Why no further call may start.
    pub fn refusal(&self) -> Option<Failure> {
        let calls = self.spend().calls;
        self.exhausted().or_else(|| (calls >= self.most_calls).then(|| self.out_of_calls(calls)))
    }

    fn out_of_calls(&self, calls: u32) -> Failure {
        let message = format!(
            "the run has made {}, and the limit is {}",
            text::count(calls as usize, "agent call"),
            self.most_calls
        );
        self.reached(message, "-n", calls.saturating_add(self.most_calls).to_string())
    }

    /// Waits until an agent may start.
    pub fn reserve(self: &Arc<Self>, reporter: &dyn Reporter) -> Result<Reservation> {
        loop {
            interrupt::check()?;
            if let Some(failure) = self.refusal() {
                bail!(failure);
            }
            let mut state = self.state();
            if let Some((refusal, until)) = state.pauses.current(Timestamp::now()) {
                drop(state);
                let time = text::local_time(until);
                let label = match refusal {
                    Refusal::UsageLimit { .. } => format!("Waiting for the usage limit to end, at {time}"),
                    Refusal::Outage => {
                        format!("The model is overloaded or out of reach; trying again at {time}")
                    }
                };
                reporter.while_busy(&label, || {
                    while Timestamp::now() < until && !interrupt::requested() {
                        std::thread::sleep(POLL);
                    }
                });
            } else if state.working < self.jobs && state.spend.calls < self.most_calls {
                state.working += 1;
                state.spend.calls += 1;
                return Ok(Reservation { budget: Arc::clone(self), dollars: None });
            } else {
                drop(state);
                std::thread::sleep(POLL);
            }
        }
    }

    /// True once after each usage limit that was waited out.
    pub fn take_end_of_wait(&self) -> bool {
        matches!(self.state().pauses.take_ended(Timestamp::now()), Some(Refusal::UsageLimit { .. }))
    }

    /// Holds back every call for a while, or has the fallback play the part of the agent named `replaceable`.
    pub fn meet(&self, refusal: Refusal, replaceable: Option<&str>) -> Result<Remedy> {
        if self.resume_command.is_none() {
            return Ok(Remedy::None);
        }
        let now = Timestamp::now();
        let end = self.time_left().map(|left| now.checked_add(left)).transpose()?;
        Ok(self.state().pauses.meet(refusal, replaceable, now, end))
    }

    pub fn is_replaced(&self, agent: &str) -> bool {
        self.state().pauses.is_replaced(agent, Timestamp::now())
    }
}

impl Deadline for Budget {
    fn out_of_time(&self) -> Option<Failure> {
        let most = self.most_time.filter(|_| self.time_left() == Some(Duration::ZERO))?;
        let higher = format!("{}m", ((self.spend().seconds + most.as_secs_f64()) / 60.0).ceil());
        Some(self.reached(format!("the run has had its {}", text::duration(most)), "--max-time", higher))
    }
}

impl Reservation {
    /// `dollars` is the call's whole cost so far.
    pub fn charge(&mut self, dollars: f64) {
        self.budget.state().spend.dollars += dollars - self.dollars.replace(dollars).unwrap_or(0.0);
    }

    /// A call that was turned away does not count.
    pub fn close(self, was_turned_away: bool, tokens: Option<u64>) {
        let mut state = self.budget.state();
        if was_turned_away {
            state.spend.calls -= 1;
            return;
        }
        state.pauses.reset();
        if self.dollars.is_none() {
            state.spend.unpriced_calls += 1;
            state.spend.tokens += tokens.unwrap_or(0);
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.budget.state().working -= 1;
    }
}
