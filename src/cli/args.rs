//! Arguments that several commands share.

use anyhow::Result;
use clap::{ArgMatches, Args, Command, FromArgMatches};

use crate::agent::Tuning;
use crate::flow::{Options, Placement, Project};
use crate::repo::Settings;
use crate::ticket::{CriterionDraft, Ticket, TicketId};
use crate::ui;
use crate::ui::tickets::{Listed, Workspaces};

pub fn ids(project: &Project, typed: &[String]) -> Result<Vec<TicketId>> {
    let mut ids = Vec::new();
    for typed in typed {
        let id = project.tracker.find(typed)?.id;
        if !ids.contains(&id) {
            ids.push(id);
        }
    }
    Ok(ids)
}

pub fn priority(typed: &str) -> Result<u8, &'static str> {
    typed
        .trim_start_matches(['p', 'P'])
        .parse()
        .ok()
        .filter(|priority| *priority <= 4)
        .ok_or("use 0 (most urgent) to 4")
}

#[derive(Args)]
pub struct Format {
    /// Print JSON
    #[arg(long, display_order = 900)]
    pub json: bool,
}

impl Format {
    /// The result of a change: the ticket as JSON, or `message` as narration.
    pub fn changed(&self, project: &Project, ticket: &Ticket, message: String) -> Result<()> {
        if !self.json {
            ui::say(message);
            return Ok(());
        }
        let workspaces: Workspaces = project.store.workspaces()?.into_iter().collect();
        ui::answer_json(&Listed::new(ticket, workspaces.get(&ticket.id)))
    }

    pub fn list(&self, project: &Project, tickets: &[Ticket]) -> Result<()> {
        if self.json {
            let workspaces: Workspaces = project.store.workspaces()?.into_iter().collect();
            ui::answer_json(
                &tickets
                    .iter()
                    .map(|ticket| Listed::new(ticket, workspaces.get(&ticket.id)))
                    .collect::<Vec<_>>(),
            )
        } else if tickets.is_empty() {
            Ok(())
        } else {
            ui::answer(ui::tickets::table(tickets)?)
        }
    }
}

#[derive(Args)]
pub struct Place {
    /// End the branch's name with this rather than with the title
    suffix: Option<String>,
    /// Work in the current worktree, on its branch, and leave both in place afterwards
    #[arg(long, conflicts_with = "suffix")]
    here: bool,
}

impl From<Place> for Placement {
    fn from(Place { suffix, here }: Place) -> Self {
        Self { suffix, here }
    }
}

#[derive(Args)]
pub struct AgentArgs {
    /// The model for the agent to use
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// How hard the model should think
    #[arg(long, value_name = "LEVEL", value_parser = ["low", "medium", "high", "xhigh", "max"])]
    effort: Option<String>,
    /// Stop when the ticket has cost this much [default: ticket-flow.maxCost, or 20]
    #[arg(long, value_name = "DOLLARS", value_parser = Settings::parse_dollars)]
    max_cost: Option<f64>,
}

impl From<AgentArgs> for Options {
    fn from(AgentArgs { model, effort, max_cost }: AgentArgs) -> Self {
        Self { tuning: Tuning { model, effort }, max_cost, ..Self::default() }
    }
}

#[derive(Args)]
struct CriteriaFlags {
    /// Add a criterion in words (repeatable)
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    ac: Vec<String>,
    /// A shell command that decides the --ac before it, or is a criterion by itself (repeatable)
    #[arg(long, value_name = "COMMAND")]
    check: Vec<String>,
}

/// `--ac` and `--check` in the order typed, which a derived parser forgets.
pub struct Criteria(pub Vec<CriterionDraft>);

impl FromArgMatches for Criteria {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let CriteriaFlags { ac, check } = CriteriaFlags::from_arg_matches(matches)?;
        let positions = |name| matches.indices_of(name).into_iter().flatten();
        let words = positions("ac").zip(ac.into_iter().map(CriterionDraft::Words));
        let mut drafts: Vec<_> =
            words.chain(positions("check").zip(check.into_iter().map(CriterionDraft::Check))).collect();
        drafts.sort_by_key(|(position, _)| *position);
        Ok(Self(drafts.into_iter().map(|(_, draft)| draft).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parsed| *self = parsed)
    }
}

impl Args for Criteria {
    fn augment_args(command: Command) -> Command {
        CriteriaFlags::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        CriteriaFlags::augment_args_for_update(command)
    }
}
