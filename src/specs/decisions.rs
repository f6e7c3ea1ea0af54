//! Picking an option for each open decision.

use std::path::Path;

use anyhow::{Result, bail};

use super::find;
use crate::error::Failure;
use crate::lifecycle::PinnedSpec;
use crate::project::{Action, TicketView};
use crate::text;
use crate::ticket::spec::{Decision, writing};

/// How open decisions are to be made.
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

    /// The same without picks by position, which mean nothing for other questions.
    pub fn for_others(self) -> Self {
        if matches!(self, Self::Recommended) { self } else { Self::Asked }
    }
}

/// Writes a pick for each open decision into the spec's Decision Log.
pub fn decide(view: &TicketView, spec: PinnedSpec, by: &Decisions) -> Result<PinnedSpec> {
    let parsed = find::parse(view, &spec)?;
    let picks = picks(view, by, &parsed.open_decisions(), parsed.decisions.len())?;
    if picks.is_empty() {
        return Ok(spec);
    }
    let text = writing::with_picks(&spec.text, &picks, &text::today(), by.how())
        .map_err(|flaw| find::flawed(view, &spec.path, flaw))?;
    Ok(PinnedSpec { text, ..spec })
}

/// The same, and saved in the checkout `dir`, for a spec that no plan commit will take.
pub fn decide_in(view: &TicketView, dir: &Path, spec: PinnedSpec, by: &Decisions) -> Result<PinnedSpec> {
    let decided = decide(view, spec.clone(), by)?;
    if decided != spec {
        find::write(view, dir, &decided.path, &decided.text)?;
    }
    Ok(decided)
}

/// The number of each of the `open` decisions, of which there are `total` in all, with the index of its option.
pub fn picks(
    view: &TicketView,
    by: &Decisions,
    open: &[(usize, &Decision)],
    total: usize,
) -> Result<Vec<(usize, usize)>> {
    let has_open = format!("{} has {}", view.id, text::count(open.len(), "open decision"));
    let mut picks = Vec::new();
    for (position, &(number, decision)) in open.iter().enumerate() {
        let index = match by {
            Decisions::Recommended => decision.recommended,
            Decisions::Given(given) if given.len() == open.len() => given[position],
            Decisions::Given(given) if given.len() == total => given[number - 1],
            Decisions::Given(given) => {
                let message =
                    format!("--decisions gives {}, and {has_open}", text::count(given.len(), "pick"));
                bail!(with_listing(view, Failure::usage(message), open))
            }
            Decisions::Asked => {
                let question = format!("D{number}: {}", decision.question);
                let picked = view.reporter.choose(&question, &labelled(decision), decision.recommended)?;
                picked.ok_or_else(|| with_listing(view, Failure::needs_person(&has_open), open))?
            }
        };
        if index >= decision.options.len() {
            bail!(with_listing(view, Failure::usage(format!("D{number} has no option {}", index + 1)), open));
        }
        picks.push((number, index));
    }
    for (&(number, index), (_, decision)) in picks.iter().zip(open) {
        view.reporter.done(format!("D{number}: {} → {}", decision.question, decision.options[index]));
    }
    Ok(picks)
}

/// Adds the open decisions, and the commands that settle them.
fn with_listing(view: &TicketView, mut failure: Failure, open: &[(usize, &Decision)]) -> Failure {
    let mut recommended = Vec::new();
    for (number, decision) in open {
        failure.details.push(format!("D{number}: {}", decision.question));
        for (index, option) in (1..).zip(labelled(decision)) {
            failure.details.push(format!("  {index}. {option}"));
        }
        recommended.push((decision.recommended + 1).to_string());
    }
    let flow_with = |purpose: &str, flags: &str| {
        let mut hint = view.hint(purpose, Action::Flow);
        hint.command += flags;
        hint
    };
    failure
        .with(flow_with("to pick by number", &format!(" --decisions {}", recommended.join(","))))
        .with(flow_with("to take what is recommended", " --use-recommendations"))
}

fn labelled(decision: &Decision) -> Vec<String> {
    let mark = |index| if index == decision.recommended { " (recommended)" } else { "" };
    decision.options.iter().enumerate().map(|(index, option)| format!("{option}{}", mark(index))).collect()
}
