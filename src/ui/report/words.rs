//! The sentences that the text and the page share.

use crate::commands::report::{Landed, Report, UnfinishedRun};
use crate::runs::waiting::Waiting;
use crate::text;
use crate::ui::run_report;

const MOST_DETAILS: usize = 8;

pub fn period(report: &Report) -> String {
    let (Some(from), Some(to)) = (report.from, report.to) else { return "Nothing has happened".into() };
    let times = format!("{} to {}", minute(from), minute(to));
    if report.is_repeat {
        format!("Nothing new. The last report, from {times}")
    } else {
        format!("From {times}")
    }
}

pub fn minute(time: jiff::Timestamp) -> String {
    text::local_time(time).rsplit_once(':').map_or(String::new(), |(minute, _)| minute.into())
}

pub fn cost(report: &Report) -> String {
    format!("{}, {}", text::count(report.calls as usize, "agent call"), run_report::cost(&report.spend()))
}

/// Such as "6b130a206 on main, 2 files, +12 -0, $0.41".
pub fn facts(landed: &Landed) -> String {
    let mut facts =
        Vec::from_iter(landed.commit.as_ref().map(|commit| format!("{} on {}", commit.short(), landed.base)));
    facts.extend(landed.evidence.as_ref().map(|evidence| evidence.size.to_string()));
    facts.extend(text::cost(landed.dollars, Some(landed.tokens)));
    facts.join(", ")
}

pub fn details(waiting: &Waiting) -> Vec<String> {
    let lines: Vec<_> = waiting.details.iter().flat_map(|detail| detail.lines()).collect();
    text::excerpt(&lines, MOST_DETAILS).iter().map(|line| text::shorten(line, 400).into()).collect()
}

/// None if the run has no ticket in hand.
pub fn unfinished_tickets(run: &UnfinishedRun) -> Option<String> {
    let ids: Vec<_> = run.tickets.iter().map(|id| id.as_str()).collect();
    (!ids.is_empty()).then(|| format!("It has not finished {}", ids.join(", ")))
}

/// None if no landing has changed the dependencies.
pub fn reinstall(report: &Report) -> Option<String> {
    let files = text::shorten(&report.changed_manifests.join(", "), 200).into_owned();
    (!files.is_empty()).then(|| {
        format!("The dependencies may have changed ({files}), so install them again in your checkout")
    })
}

pub const NO_EVIDENCE: &str = "It was merged on the server, and git tf has not seen that pass.";
