//! The report for a terminal.

use std::fmt::Write;

use anyhow::Result;

use super::words;
use crate::commands::report::Report;
use crate::text::{self, capitalized, indented, one_line, shorten};
use crate::ui::evidence;

pub fn text(report: &Report) -> Result<String> {
    let mut out =
        format!("{}: {} landed, {}\n", words::period(report), report.landed.len(), words::cost(report));
    if report.from.is_none() {
        out = format!("{}\n", words::period(report));
    }
    if report.needs_you.is_empty() && report.unfinished_runs.is_empty() {
        writeln!(out, "\nNothing needs you.")?;
    } else {
        writeln!(out, "\nNeeds you")?;
    }
    for waiting in &report.needs_you {
        writeln!(out, "  {}  {}", waiting.ticket, shorten(&waiting.title, 100))?;
        writeln!(out, "      {}", capitalized(&one_line(&waiting.why)))?;
        words::details(waiting).iter().try_for_each(|line| writeln!(out, "        {line}"))?;
        writeln!(out, "      {}", capitalized(&waiting.next.to_string()))?;
    }
    for run in &report.unfinished_runs {
        writeln!(out, "  Run {} {}", run.run, one_line(&run.how))?;
        if let Some(tickets) = words::unfinished_tickets(run) {
            writeln!(out, "      {tickets}")?;
        }
        writeln!(out, "      {}", capitalized(&run.next.to_string()))?;
    }
    if !report.landed.is_empty() {
        writeln!(out, "\nLanded")?;
    }
    for landed in &report.landed {
        let title = text::shorten(&landed.title, 100);
        writeln!(out, "  {}  {}  {title}  ({})", landed.ticket, landed.state, words::facts(landed))?;
        let proof = landed.evidence.as_ref().map(|seen| evidence::describe(seen, false)).transpose()?;
        writeln!(out, "{}", indented(&proof.unwrap_or(words::NO_EVIDENCE.into()), 6))?;
    }
    if let Some(advice) = words::reinstall(report) {
        writeln!(
            out,
            "\n{advice}{}",
            report.setup.as_ref().map_or(".".into(), |setup| format!(": {setup}"))
        )?;
    }
    Ok(out)
}
