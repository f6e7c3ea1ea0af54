//! The report of a run: what landed, what waits for a person and why, what it cost, and what to run next.

use std::fmt::Write;
use std::time::Duration;

use anyhow::Result;

use crate::error::{Failure, Hint};
use crate::runs::Ending;
use crate::runs::Spend;
use crate::runs::{Fate, Line, Summary};
use crate::text;
use crate::ticket::State;

const MOST_DETAILS: usize = 7;

pub fn cost(spend: &Spend) -> String {
    let priced = (spend.dollars > 0.0 || spend.unpriced_calls == 0).then(|| text::dollars(spend.dollars));
    match (priced, text::cost(None, Some(spend.tokens))) {
        (Some(dollars), Some(tokens)) => format!("{dollars} and {tokens}"),
        (Some(dollars), None) if spend.unpriced_calls > 0 => {
            format!(
                "{dollars} and {} with no cost reported",
                text::count(spend.unpriced_calls as usize, "call")
            )
        }
        (dollars, tokens) => dollars.or(tokens).unwrap_or("no cost reported".into()),
    }
}

fn details(why: &Failure) -> impl Iterator<Item = String> {
    let mut lines = text::last_lines(&why.details.join("\n"), usize::MAX);
    lines.retain(|line| !line.trim().is_empty());
    let lines: Vec<_> = lines.iter().map(String::as_str).collect();
    text::excerpt(&lines, MOST_DETAILS).into_iter().map(|line| format!("  {line}"))
}

/// Why it waits, and what to run.
fn wait(Line { id, fate, left_over, .. }: &Line) -> Option<(Vec<String>, Vec<Hint>)> {
    let hint = |purpose: &str, command: &str| vec![Hint::tf(purpose, [command, id.as_str()])];
    let told =
        |why: &Failure| ([why.message.clone()].into_iter().chain(details(why)).collect(), why.hints.clone());
    match fate {
        Fate::Landed { .. } if left_over.is_some() => left_over.as_ref().map(told),
        Fate::Landed { state: State::Testing } => {
            Some((vec!["it has landed, and has a checklist".into()], hint("to see it", "show")))
        }
        Fate::Held => Some((vec!["it is verified, and has not landed".into()], hint("to land it", "finish"))),
        Fate::Waiting { why } => Some(told(why)),
        Fate::Landed { .. } | Fate::Proposed { .. } | Fate::Swept | Fate::Unfinished | Fate::Unchanged => {
            None
        }
    }
}

pub fn report(Summary { run, command, ending, pid, resume, tally }: &Summary) -> Result<String> {
    let how = match (ending, pid) {
        (Some(Ending::Finished), _) => "finished".into(),
        (Some(Ending::Stopped { .. }), _) => "stopped".into(),
        (None, Some(pid)) => format!("is going, in process {pid},"),
        (None, None) => "was cut off".into(),
    };
    let (spend, time) = (&tally.spend, text::duration(Duration::from_secs_f64(tally.spend.seconds)));
    let mut out = format!(
        "Run {run} ({command}) {how} after {time}: {}, {}\n",
        text::count(spend.calls as usize, "agent call"),
        cost(spend)
    );
    let width = tally.tickets.iter().map(|line| line.id.as_str().len()).max().unwrap_or(0);
    let row = |line: &Line, word: &str| {
        let cost =
            text::cost(line.dollars, Some(line.tokens)).map(|cost| format!("  ({cost})")).unwrap_or_default();
        format!("  {:width$}  {word}{}{cost}\n", line.id, text::shorten(&line.title, 100))
    };
    let (mut landed, mut waiting, mut unfinished, mut next) =
        (String::new(), String::new(), String::new(), None);
    let mut proposed = String::new();
    for line in &tally.tickets {
        match &line.fate {
            Fate::Landed { state } => landed += &row(line, &format!("{state:9}")),
            Fate::Proposed { url } => proposed += &format!("{}      {url}\n", row(line, "")),
            Fate::Swept => landed += &row(line, "swept    "),
            Fate::Unfinished => unfinished += &row(line, ""),
            Fate::Held | Fate::Waiting { .. } | Fate::Unchanged => {}
        }
        if let Some((why, hints)) = wait(line) {
            waiting += &row(line, "");
            why.iter()
                .cloned()
                .chain(hints.iter().map(Hint::to_string))
                .try_for_each(|line| writeln!(waiting, "      {line}"))?;
            next = next.or(hints.into_iter().rfind(|hint| !hint.is_follow_up));
        }
    }
    for (heading, rows) in [
        ("Landed", landed),
        ("Pull requests", proposed),
        ("Waiting for you", waiting),
        ("Not finished", unfinished),
    ] {
        if !rows.is_empty() {
            write!(out, "\n{heading}\n{rows}")?;
        }
    }
    let next = match (ending, pid) {
        (Some(Ending::Stopped { why }), _) => {
            writeln!(out, "\nIt stopped because: {}", why.message)?;
            let fixes = why.hints.iter().filter(|hint| *hint != resume).map(Hint::to_string);
            let shows_it = |line: &Line| match &line.fate {
                Fate::Waiting { why: shown } => shown == why,
                _ => line.left_over.as_ref() == Some(why),
            };
            if !tally.tickets.iter().any(shows_it) {
                details(why).chain(fixes).try_for_each(|line| writeln!(out, "  {line}"))?;
            }
            resume.clone()
        }
        (None, None) => resume.clone(),
        (None, Some(_)) => Hint::tf("to see how far it is", ["status"]),
        (Some(Ending::Finished), _) => {
            if tally.tickets.is_empty() {
                writeln!(out, "\nNothing was ready.")?;
            }
            next.unwrap_or(Hint::tf("to see where things stand", ["status"]))
        }
    };
    Ok(format!("{out}\nNext, {next}"))
}
