use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};

use super::args::Format;
use crate::commands::replay::{self, Range, Replayed, Ruled};
use crate::error::{Failure, Kind};
use crate::repo::{Oid, Repo};
use crate::report::Reporter;
use crate::{text, ui};

/// Run again the checks that commits carry, in any clone or in CI
///
/// For each commit with Check: trailers it runs the recipe, and each check with and without the change. It
/// always runs the recipe on the last commit. It exits with 1 if a claim does not hold, and needs no init.
#[derive(clap::Args)]
pub struct Args {
    /// BASE..TIP, or one commit [default: what HEAD has and its upstream lacks, or else HEAD]
    range: Option<String>,
    /// The recipe [default: the one in .ticket-flow at the base, else in git config, else as init finds it]
    #[arg(long, value_name = "COMMAND")]
    verify: Option<String>,
    /// Run the commands even if the sandbox is not bubblewrap
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub struct InCopyArgs {
    #[arg(value_parser = |hex: &str| hex.parse::<Oid>())]
    base: Oid,
    #[arg(value_parser = |hex: &str| hex.parse::<Oid>())]
    tip: Oid,
    original: PathBuf,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, reporter: &dyn Reporter) -> Result<ExitCode> {
    let repo = Repo::discover()?;
    let range = Range::parse(&repo, args.range.as_deref())?;
    let flags = args.format.json.then_some("--json");
    let status = replay::run_in_copy(&repo, &range, args.verify, args.yes, flags.as_slice(), reporter)?;
    Ok(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(Kind::Error.exit_code()).into())
}

pub fn run_in_copy(
    InCopyArgs { base, tip, original, format }: InCopyArgs,
    reporter: &dyn Reporter,
) -> Result<()> {
    let replayed = replay::judge(&Range { base, tip }, original, reporter)?;
    if format.json { ui::answer_json(&replayed) } else { ui::answer(table(&replayed)) }?;
    let false_claims =
        replayed.commits.iter().filter(|tried| matches!(tried.ruled, Ruled::Fails { .. })).count();
    if false_claims > 0 {
        bail!(Failure::limit(format!("the claims of {} do not hold", text::count(false_claims, "commit"))));
    } else if !replayed.tip_failure.is_empty() {
        bail!(Failure::limit(format!("{} is red", replayed.tip.short())));
    }
    Ok(())
}

fn table(Replayed { commits, tip, tip_failure }: &Replayed) -> String {
    let mut lines = Vec::new();
    let mut row = |commit: &Oid, word: &str, subject: &str, details: &[String]| {
        lines.push(format!("{}  {word:9}{}", commit.short(), text::shorten(subject, 100)));
        lines.extend(details.iter().map(|detail| text::indented(detail, 20)));
    };
    for tried in commits {
        let checks: Vec<_> = tried.checks.iter().map(|check| format!("$ {check}")).collect();
        match &tried.ruled {
            Ruled::Holds => row(&tried.commit, "holds", &tried.subject, &checks),
            Ruled::BreaksNothing => {
                let meaning =
                    "That passes without this commit too, so it shows only that nothing broke".into();
                row(&tried.commit, "no break", &tried.subject, &[checks, vec![meaning]].concat());
            }
            Ruled::Fails { why } => row(&tried.commit, "FAILS", &tried.subject, why),
            Ruled::ClaimsNothing => row(&tried.commit, "no claim", &tried.subject, &[]),
        }
    }
    row(
        tip,
        if tip_failure.is_empty() { "green" } else { "RED" },
        "The recipe on the last commit",
        tip_failure,
    );
    lines.join("\n")
}
