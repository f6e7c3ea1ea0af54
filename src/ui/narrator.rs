//! Progress and checkpoints: a live line on a terminal, plain lines anywhere else.

use std::cell::RefCell;
use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use indicatif::{ProgressBar, ProgressStyle};

use crate::error::Failure;
use crate::report::{Report, Reporter};
use crate::text;

/// An agent that floods its output must not flood the user's log; the transcript has it all.
const MOST_LINES_A_SECOND: u32 = 20;

#[derive(Default)]
pub struct Narrator {
    asks: bool,
    wait: RefCell<Option<Wait>>,
    meter: super::meter::Meter,
}

struct Wait {
    label: String,
    start: Instant,
    dollars: Option<f64>,
    live: Option<ProgressBar>,
    /// The second of the last activity, and the lines shown in it.
    burst: (u64, u32),
}

impl Narrator {
    /// One that stops at checkpoints, if there is a person to ask.
    pub fn asking(asks: bool) -> Self {
        Self { asks: asks && io::stdin().is_terminal() && io::stderr().is_terminal(), ..Self::default() }
    }

    fn between_redraws(&self, print: impl FnOnce()) {
        match self.wait.borrow().as_ref().and_then(|wait| wait.live.as_ref()) {
            Some(live) => live.suspend(print),
            None => print(),
        }
    }
}

impl Wait {
    fn begin(label: &str) -> Self {
        let label = one_safe_line(label);
        let live = Some(ProgressBar::new_spinner()).filter(|live| !live.is_hidden());
        match &live {
            Some(live) => {
                live.set_style(template("{spinner} {elapsed:>3} {wide_msg}"));
                live.set_message(label.clone());
                live.enable_steady_tick(Duration::from_millis(120));
            }
            None => super::say(&label),
        }
        Self { label, start: Instant::now(), dollars: None, live, burst: (0, 0) }
    }

    fn cost(&self) -> String {
        self.dollars.map(|dollars| format!(" {}", text::dollars(dollars))).unwrap_or_default()
    }

    fn show(&mut self, activity: &str) {
        let elapsed = self.start.elapsed();
        let (second, lines) = self.burst;
        self.burst = (elapsed.as_secs(), if second == elapsed.as_secs() { lines + 1 } else { 1 });
        if self.burst.1 <= MOST_LINES_A_SECOND {
            let activity = one_safe_line(activity);
            let line = format!("  [{}{}] {activity}", text::duration(elapsed), self.cost());
            match &self.live {
                Some(live) => {
                    live.println(console::truncate_str(&line, console::Term::stderr().size().1.into(), "…"))
                }
                None => super::say(line),
            }
        }
    }
}

fn template(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is a constant that parses")
}

pub(super) fn one_safe_line(text: &str) -> String {
    text::printable(&text::shorten(&text::one_line(&text::shorten(text, 2000)), 200)).replace('\t', " ")
}

impl Reporter for Narrator {
    fn report(&self, report: Report<'_>) {
        match report {
            Report::Done(text) => self.between_redraws(|| super::say(text)),
            Report::Warning(text) => self.between_redraws(|| super::warn(text)),
            Report::Busy(label) => *self.wait.borrow_mut() = Some(Wait::begin(label)),
            Report::Activity(activity) => {
                self.wait.borrow_mut().iter_mut().for_each(|wait| wait.show(activity))
            }
            Report::Spent(dollars) => {
                if let Some(wait) = self.wait.borrow_mut().as_mut() {
                    wait.dollars = Some(dollars);
                    wait.live
                        .iter()
                        .for_each(|live| live.set_message(format!("{},{} so far", wait.label, wait.cost())));
                }
            }
            Report::Progress { label, done, total } => self.meter.show(label, done, total),
            Report::Phase(_) => {}
            Report::Idle => {
                self.meter.clear();
                self.wait.take().and_then(|wait| wait.live).iter().for_each(ProgressBar::finish_and_clear)
            }
        }
    }

    fn go_on(&self, question: &str) -> Result<bool> {
        if self.asks { confirm(question, true) } else { Ok(true) }
    }

    fn choose(&self, question: &str, options: &[String], default: usize) -> Result<Option<usize>> {
        if !self.asks {
            return Ok(None);
        }
        let menu = dialoguer::Select::new().with_prompt(one_safe_line(question));
        answered(
            menu.items(options.iter().map(|option| one_safe_line(option))).default(default).interact_opt(),
        )
    }
}

pub(super) fn confirm(question: &str, default: bool) -> Result<bool> {
    let question = dialoguer::Confirm::new().with_prompt(text::printable(question));
    Ok(answered(question.default(default).interact_opt())? == Some(true))
}

fn answered<T>(answer: dialoguer::Result<T>) -> Result<T> {
    answer.or_else(|dialoguer::Error::IO(error)| {
        console::Term::stderr().show_cursor()?;
        super::say("");
        if error.kind() == io::ErrorKind::Interrupted {
            bail!(Failure::interrupted());
        }
        Err(error.into())
    })
}
