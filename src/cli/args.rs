//! Arguments that several commands share.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::{ArgMatches, Args, Command, FromArgMatches};

use crate::agent::{Answer, Tuning, Verdict};
use crate::commands::options::AgentOptions;
use crate::error::Failure;
use crate::project::Project;
use crate::repo::Settings;
use crate::runs::Limits;
use crate::specs::Decisions;
use crate::ticket::{CriterionDraft, Ticket, TicketId};
use crate::ui::tickets::{Listed, Workspaces};
use crate::{text, ui};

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
pub struct AgentArgs {
    /// The model for the agent to use [default: by the ticket's complexity]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// How hard the model should think
    #[arg(long, value_name = "LEVEL", value_parser = ["low", "medium", "high", "xhigh", "max"])]
    effort: Option<String>,
    /// Stop after this many agent calls, in any role [default: 50]
    #[arg(short = 'n', long, alias = "max-iterations", value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_calls: Option<u32>,
    /// Stop when the run has cost this much [default: ticket-flow.maxCost, or 20]
    #[arg(long, value_name = "DOLLARS", value_parser = Settings::parse_dollars)]
    max_cost: Option<f64>,
    /// Stop after this long, such as 90s, 30m or 8h
    #[arg(long, value_name = "TIME", value_parser = Settings::parse_duration)]
    max_time: Option<Duration>,
}

impl From<AgentArgs> for AgentOptions {
    fn from(AgentArgs { model, effort, max_calls, max_cost, max_time }: AgentArgs) -> Self {
        let limits = Limits { calls: max_calls, dollars: max_cost, time: max_time };
        Self { tuning: Tuning { model, effort }, limits }
    }
}

#[derive(Args)]
pub struct DecisionArgs {
    /// An option for each open decision of the spec in turn, by number or letter: 2,1 or b,a
    #[arg(long, value_name = "PICKS", value_delimiter = ',', value_parser = pick)]
    pub decisions: Vec<usize>,
    /// Take the recommended option of every open decision
    #[arg(long, conflicts_with = "decisions")]
    use_recommendations: bool,
}

fn pick(typed: &str) -> Result<usize, &'static str> {
    let index = match typed.trim().to_lowercase().as_bytes() {
        [letter @ b'a'..=b'z'] => Some(usize::from(letter - b'a')),
        _ => typed.trim().parse::<usize>().ok().and_then(|number| number.checked_sub(1)),
    };
    index.ok_or("use an option's number, from 1, or its letter")
}

impl From<DecisionArgs> for Decisions {
    fn from(DecisionArgs { decisions, use_recommendations }: DecisionArgs) -> Self {
        match use_recommendations {
            true => Self::Recommended,
            false if decisions.is_empty() => Self::Asked,
            false => Self::Given(decisions),
        }
    }
}

/// The answer of an agent that worked outside `git tf`.
pub fn read_verdict(file: &Path, id: &TicketId) -> Result<Verdict> {
    const LARGEST: u64 = 1 << 20;
    let failure = |why: String| {
        Failure::error(format!("cannot use the verdict in {}{why}", file.display()))
            .hint("your own work needs none", ["finish", id.as_str()])
    };
    let mut bytes = Vec::new();
    File::open(if file == "-" { Path::new("/dev/stdin") } else { file })
        .and_then(|file| file.take(LARGEST + 1).read_to_end(&mut bytes))
        .with_context(|| failure(String::new()))?;
    if bytes.len() as u64 > LARGEST {
        bail!(failure(": it is larger than 1 MiB".into()));
    }
    let found = Verdict::find(&text::from_file(&bytes))
        .unwrap_or(Err("gave no JSON object on lines of its own".into()));
    Ok(found.map_err(|why| failure(format!(": the agent {why}")))?)
}

#[derive(Args)]
struct CriteriaFlags {
    /// Add a criterion in words, or name one, such as AC2, for the next --check (repeatable)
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
