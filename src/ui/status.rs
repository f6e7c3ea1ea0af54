//! `status` as text.

use std::fmt::Write;
use std::time::Duration;

use anyhow::Result;

use crate::commands::status::{Flaky, Held, OpenRun, Problem, Status};
use crate::text;

const MOST_FILES: usize = 5;
const MOST_FLAKES: usize = 10;

pub fn describe(status: &Status) -> Result<String> {
    let mut out = String::new();
    let mut field = |name: &str, lines: Vec<String>| {
        let names = [name].into_iter().chain(std::iter::repeat(""));
        names.zip(lines).try_for_each(|(name, line)| writeln!(out, "{name:13}{}", text::one_line(&line)))
    };
    let or_none = |value: &Option<String>| vec![value.clone().unwrap_or("none".into())];
    let problems = |problems: &[Problem]| {
        let line = |Problem { what, fix }: &Problem| {
            fix.as_ref().map_or(what.clone(), |fix| format!("{what}; {fix}"))
        };
        problems.iter().map(line).collect()
    };
    field("Trunk", vec![status.trunk.clone()])?;
    field("Recipe", or_none(&status.recipe))?;
    field("Agent", or_none(&status.agent))?;
    field("Hooks", vec![if status.hooks_fire { "both run" } else { "do not run" }.into()])?;
    field("Sandbox", vec![status.sandbox.to_string()])?;
    field(
        "Specs",
        vec![
            if status.has_spec_template { "the project's template" } else { "the built-in template" }.into(),
        ],
    )?;
    let counts: Vec<_> = status.counts.iter().map(|(state, count)| format!("{count} {state}")).collect();
    field(
        "Tickets",
        vec![if counts.is_empty() {
            "none".into()
        } else {
            format!("{}; {} ready", counts.join(", "), status.ready)
        }],
    )?;
    if status.disk.bytes > 0 {
        let about = if status.disk.is_complete { "" } else { "more than " };
        field(
            "Disk",
            vec![format!("{about}{} in checkouts and caches", indicatif::DecimalBytes(status.disk.bytes))],
        )?;
    }
    field("Runs", status.runs.iter().map(run).collect())?;
    field("In progress", status.claims.iter().map(claim).collect())?;
    field("Orphaned", status.orphans.clone())?;
    if !status.uncommitted.is_empty() {
        let first = status.uncommitted.iter().take(MOST_FILES).cloned().collect::<Vec<_>>().join(", ");
        let more = if status.uncommitted.len() > MOST_FILES { ", …" } else { "" };
        field(
            "Uncommitted",
            vec![format!("{}: {first}{more}", text::count(status.uncommitted.len(), "file"))],
        )?;
    }
    let flaky = |Flaky { name, times }: &Flaky| format!("{name} ({})", text::count(*times, "time"));
    field("Flaky", status.flakes.iter().take(MOST_FLAKES).map(flaky).collect())?;
    field("Warning", problems(&status.warnings))?;
    field("Problem", problems(&status.problems))?;
    Ok(format!("{out}\nNext, {}", status.next))
}

fn run(OpenRun { run, command, pid, stopped_by, .. }: &OpenRun) -> String {
    match (pid, stopped_by) {
        (Some(pid), _) => format!("{run} ({command}) is running, in process {pid}"),
        (None, Some(why)) => format!("{run} ({command}) stopped: {why}"),
        (None, None) => format!("{run} ({command}) was cut off"),
    }
}

fn claim(held: &Held) -> String {
    let idle = held.idle_seconds.map(|seconds| text::duration(Duration::from_secs(seconds)));
    let mut facts = vec![match (&held.pid, idle) {
        (Some(pid), _) => format!("process {pid} is working on it"),
        (None, Some(idle)) => {
            format!("next step: {}; idle for {idle}", super::lines::phase_in_words(held.step.into()))
        }
        (None, None) => "picked up in another clone, or by another tool".into(),
    }];
    facts.extend(held.parked.clone());
    facts.extend((held.worktree.is_none() && held.pid.is_none()).then(|| "no worktree".into()));
    facts.extend((held.uncommitted > 0).then(|| text::count(held.uncommitted, "uncommitted file")));
    format!("{}  {}  ({})", held.id, text::shorten(&held.title, 50), facts.join("; "))
}
