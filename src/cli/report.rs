use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, civil};

use super::args::Format;
use crate::commands::report::{Period, Report};
use crate::project::Project;
use crate::store::create_private_file;
use crate::ui;

/// Show what needs you, and what has landed since you last looked
///
/// It covers every run since the last report. If nothing has happened since, it shows that one again.
#[derive(clap::Args)]
pub struct Args {
    /// From this time on, such as 8h, 2d or "2026-03-01 22:00"; the report is then not marked as read
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<Timestamp>,
    /// Also write it as one web page, with diffs, the output of checks and a timeline
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let period = Period::of(project, args.since)?;
    let report = Report::of(project, period)?;
    if args.format.json { ui::answer_json(&report) } else { ui::answer(ui::report::text(&report)?) }?;
    if let Some(path) = &args.html {
        let page = ui::report::page(&report.for_page(project)?);
        let written = create_private_file(path).and_then(|mut file| file.write_all(page.as_bytes()));
        written.with_context(|| format!("cannot write {}", path.display()))?;
        ui::say(format!("Wrote {}", path.display()));
    }
    if args.since.is_none() && project.actor.is_person() {
        period.mark_read(project)?;
    }
    Ok(())
}

/// A length of time before now, or a date with or without a time and a zone.
fn parse_time(typed: &str) -> Result<Timestamp, &'static str> {
    let typed = typed.trim();
    let ago = || {
        let span: jiff::Span = typed.parse().ok()?;
        let length: SignedDuration = span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?;
        Timestamp::now().checked_sub(length.abs()).ok()
    };
    let local = || TimeZone::system().to_timestamp(typed.parse::<civil::DateTime>().ok()?).ok();
    typed
        .parse()
        .ok()
        .or_else(local)
        .or_else(ago)
        .ok_or("use a length of time such as 8h, or a date such as 2026-03-01")
}
