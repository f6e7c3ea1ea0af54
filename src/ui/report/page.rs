//! The report as one web page. maud escapes all that goes in, and the page's policy lets it load and run nothing.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{chart, words};
use crate::commands::report::{Landed, Report};
use crate::error::Hint;
use crate::ledger::{Judged, Reviewed};
use crate::text::{self, capitalized};
use crate::ticket::State;

/// With more tickets than this, each starts folded.
const MOST_UNFOLDED: usize = 3;

pub fn page(report: &Report) -> String {
    let done = report.landed.iter().filter(|landed| landed.state == State::Done).count();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (report.project) ": git tf report" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { (report.project) }
                p.faint { (words::period(report)) }
                ul.figures {
                    li.attention[!report.needs_you.is_empty()] { b { (report.needs_you.len()) } "waiting for you" }
                    li { b { (done) } "done" }
                    li { b { (report.landed.len() - done) } "landed, to check" }
                    li { b { (text::count(report.calls as usize, "call")) } (crate::ui::run_report::cost(&report.spend())) }
                }
                (needs_you(report))
                @if !report.landed.is_empty() {
                    h2 { "Landed" }
                    @for landed in &report.landed { (landing(landed, report.landed.len() <= MOST_UNFOLDED)) }
                }
                (chart::chart(&report.timeline))
            }
        }
    };
    text::printable(&page.into_string()).into_owned()
}

fn command(hint: &Hint) -> Markup {
    html! { p { (capitalized(&hint.purpose)) ": " code.command { (hint.command) } } }
}

fn needs_you(report: &Report) -> Markup {
    let reinstall = words::reinstall(report);
    html! {
        h2 { "Needs you" }
        @if report.needs_you.is_empty() && report.unfinished_runs.is_empty() && reinstall.is_none() { p { "Nothing." } }
        @for waiting in &report.needs_you {
            section.card.attention {
                h3 { span.id { (waiting.ticket) } (waiting.title) }
                p { (capitalized(&waiting.why)) "." }
                @if !waiting.details.is_empty() { pre.wrapped { (words::details(waiting).join("\n")) } }
                (command(&waiting.next))
            }
        }
        @for run in &report.unfinished_runs {
            section.card.attention {
                h3 { "Run " (run.run) " " (run.how) }
                @if let Some(tickets) = words::unfinished_tickets(run) { p { (tickets) "." } }
                (command(&run.next))
            }
        }
        @if let Some(advice) = reinstall {
            section.card { p { (advice) @if let Some(setup) = &report.setup { ": " code.command { (setup) } } @else { "." } } }
        }
    }
}

fn landing(landed: &Landed, is_unfolded: bool) -> Markup {
    html! {
        details.card id=(landed.ticket) open[is_unfolded] {
            summary {
                span.id { (landed.ticket) }
                span.title { (landed.title) }
                span.badge.good[landed.state == State::Done] { (landed.state) }
                span.faint.facts { (words::facts(landed)) }
            }
            @if let Some(evidence) = &landed.evidence {
                @for judged in &evidence.criteria { (criterion(landed, judged)) }
                h4 { "Recipe" }
                p { code { (evidence.recipe.command) } " " (evidence.recipe) }
                @for flake in &evidence.flakes { p { span.badge { "flake" } " " (capitalized(&flake.to_string())) } }
                h4 { "Review" }
                @match &evidence.review {
                    Reviewed::Approved { by, remarks } => {
                        p { "Approved by " (by) "." }
                        @if !remarks.is_empty() { ul { @for remark in remarks { li { (remark) } } } }
                    }
                    Reviewed::Skipped { why } => p { "None: " (why) "." },
                    Reviewed::Pending => p { "None." },
                }
            } @else { p { (words::NO_EVIDENCE) } }
            @if !landed.diff.is_empty() { (diff(landed)) }
        }
    }
}

fn criterion(landed: &Landed, Judged { criterion, ran, before, reason, .. }: &Judged) -> Markup {
    let output =
        ran.as_ref().and_then(|ran| landed.outputs.iter().find(|output| output.command == ran.command));
    let lines = |lines: Option<&Vec<String>>| html! { @if let Some(lines) = lines.filter(|lines| !lines.is_empty()) { pre { (lines.join("\n")) } } };
    html! {
        h4 { span.badge.good[criterion.status.is_settled()] { (criterion.status) } " " (criterion.id) ": " (criterion.text) }
        @if let Some(reason) = reason { p { "Not proven: " (reason) "." } }
        @if let Some(ran) = ran {
            @if ran.command != criterion.text { p { code { (ran.command) } } }
            div.pair {
                @if let Some(before) = before {
                    div { p.faint { "Before, it " (before) } (lines(output.and_then(|output| output.before.as_ref()))) }
                }
                div { p.faint { "After, it " (ran) } (lines(output.map(|output| &output.after))) }
            }
        }
    }
}

fn diff(landed: &Landed) -> Markup {
    let class = |line: &str| match line.as_bytes() {
        [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] => "faint",
        [b'+', ..] => "added",
        [b'-', ..] => "removed",
        [b' ', ..] | [] => "",
        _ => "faint",
    };
    html! {
        h4 { "Diff" }
        pre.diff { @for line in landed.diff.lines() { span class=(class(line)) { (line) "\n" } } }
        @if landed.diff.ends_with('…') { p.faint { "It is cut short. For all of it: " code { "git tf diff " (landed.ticket) } } }
    }
}
