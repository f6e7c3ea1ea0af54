use anyhow::Result;

use super::args::Format;
use crate::error::Hint;
use crate::repo::local_files::INCLUDE_FILE;
use crate::repo::{Key, TeamSettings};
use crate::report::Reporter;
use crate::setup::{self, Choice, InitOptions, RoutingRule, Source, TrackerOptions};
use crate::tracker::Backend;
use crate::{text, ui};

/// Set git tf up in this repository
///
/// Finds trunk, the recipe, its setup and the agent, says what it chose, and stores that in git config under
/// ticket-flow. Installs the hooks. What is already set is kept. Nothing is committed.
#[derive(clap::Args)]
pub struct Args {
    /// The recipe: a shell command that passes when the project is healthy
    #[arg(long, value_name = "COMMAND")]
    verify: Option<String>,
    /// A shell command that installs what a fresh clone needs before the recipe can run
    #[arg(long, value_name = "COMMAND")]
    setup: Option<String>,
    /// claude, codex, gemini, or a command line that reads a prompt on stdin and prints a verdict
    #[arg(long)]
    agent: Option<String>,
    /// What the ids of tickets start with [default: the project's name]
    #[arg(long)]
    prefix: Option<String>,
    /// Where tickets live [default: beads if the project has it, else builtin]
    #[arg(long, ignore_case = true)]
    tracker: Option<Backend>,
    /// When starting beads: keep its files out of git
    #[arg(long)]
    stealth: bool,
    /// When starting beads: write no AGENTS.md
    #[arg(long)]
    skip_agents: bool,
    /// Write a rule that has Claude Code do each change that you ask for as a ticket
    #[arg(long)]
    routing_rule: bool,
    /// Write the recipe and how tickets land to .ticket-flow, for you to commit and teammates' init to adopt
    #[arg(long)]
    share: bool,
    /// Say what would be chosen, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(
    Args {
        verify,
        setup,
        agent,
        prefix,
        tracker,
        stealth,
        skip_agents,
        routing_rule,
        share,
        dry_run,
        format,
    }: Args,
    reporter: &dyn Reporter,
) -> Result<()> {
    let tracker = TrackerOptions { tracker, stealth, skip_agents };
    let chosen = setup::init(
        InitOptions { verify, setup, agent, prefix, tracker, routing_rule, share, dry_run },
        reporter,
    )?;
    if format.json {
        return ui::answer_json(&chosen);
    }
    let mut lines = vec![line("Trunk", Some(&chosen.trunk)), line("Recipe", chosen.verify.as_ref())];
    lines.extend(chosen.setup.as_ref().map(|setup| line("Setup", Some(setup))));
    lines.extend([line("Agent", chosen.agent.as_ref()), line("Prefix", Some(&chosen.prefix))]);
    lines.extend(chosen.land.as_ref().map(|land| line("Land", Some(land))));
    lines.extend(chosen.spec_dir.as_ref().map(|folder| line("Specs", Some(folder))));
    for setting in &chosen.team {
        let values = if setting.values.is_empty() {
            "none".into()
        } else {
            text::one_line(&setting.values.join(", "))
        };
        if !setting.is_adopted {
            lines.push(format!("{:8}{} = {values}  (not adopted: you have your own)", "Team", setting.name));
        } else if matches!(setting.key, Key::Teardown | Key::TestPath | Key::Message) {
            lines.push(format!("{:8}{} = {values}  (adopted)", "Team", setting.name));
        }
    }
    lines.extend(share.then(|| format!("{:8}{}  (written, and not committed)", "Team", TeamSettings::FILE)));
    lines.push(line("Tracker", Some(&chosen.tracker.choice)));
    if let Some(rows) = chosen.tracker.board_rows {
        lines.push(format!(
            "{:8}KANBAN.md  ({}; imported, then archived)",
            "Board",
            text::count(rows, "row")
        ));
    }
    lines.push(format!("{:8}reference-transaction, pre-push  (they guard {})", "Hooks", chosen.trunk.value));
    lines.push(format!("{:8}{}  ({})", "Pushes", chosen.visibility.value, chosen.visibility.because));
    lines.push(format!("{:8}{}", "Sandbox", chosen.sandbox));
    if !chosen.included.is_empty() {
        lines.push(format!("{:8}{}  (added to {INCLUDE_FILE})", "Copy", chosen.included.join(", ")));
    }
    lines.extend(chosen.template.map(|file| format!("{:8}{file}  (new, and not committed)", "Specs")));
    let rule = |state| format!("{:8}{}  ({state})", "Routing", RoutingRule::FILE);
    lines.extend(match chosen.routing_rule {
        Some(RoutingRule::Written) => Some(rule("new, and not committed")),
        Some(RoutingRule::Kept) => Some(rule("already there")),
        Some(RoutingRule::Offered) | None => None,
    });
    ui::answer(lines.join("\n"))?;
    if let Some(outcome) = &chosen.tracker.imported {
        ui::say(ui::import::summary(outcome));
        ui::import::narrate(outcome);
    }
    chosen.tracker.done.iter().for_each(ui::say);
    chosen.tracker.warnings.iter().for_each(|warning| ui::warn(warning));
    if chosen.agent.is_none() {
        ui::hint(&Hint::tf(
            "you can do tickets by hand; for an agent, install claude, codex or gemini, or run",
            ["init", "--agent", "COMMAND"],
        ));
    }
    if chosen.routing_rule == Some(RoutingRule::Offered) {
        ui::hint(&Hint::tf(
            "to have Claude Code do what you ask in prose as tickets",
            ["init", "--routing-rule"],
        ));
    }
    if dry_run {
        ui::say("Nothing was changed; run it without --dry-run to apply this");
    } else if chosen.verify.is_none() {
        ui::warn("without a recipe no agent starts and nothing lands");
        ui::hint(&Hint::tf(
            "name a command that passes when the project is healthy",
            ["init", "--verify", "COMMAND"],
        ));
    } else {
        ui::hint(&Hint::tf("to write a ticket", ["new", "TITLE", "--ac", "WHAT MUST HOLD"]));
        ui::hint(&Hint::tf("to see that the recipe passes in a fresh checkout", ["verify", "--trunk"]));
    }
    Ok(())
}

fn line(name: &str, choice: Option<&Choice>) -> String {
    let Some(Choice { value, source }) = choice else { return format!("{name:8}none found") };
    let why = match source {
        Source::Given => "as given",
        Source::Kept => "already set",
        Source::Found(why) => why,
    };
    format!("{name:8}{}  ({why})", text::one_line(value))
}
