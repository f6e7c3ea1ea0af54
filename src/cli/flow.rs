use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::{Result, bail};

use super::args::{self, AgentArgs, DecisionArgs};
use crate::agent::Stage;
use crate::commands::options::{self, AgentOptions};
use crate::commands::{flow, pickup};
use crate::error::{Failure, Hint, Kind};
use crate::pipeline::Options;
use crate::project::Project;
use crate::queue::{self, Console, Outcome, QueueEvent, Relay};
use crate::runs::{Plan, Route, Run};
use crate::specs::Decisions;
use crate::ticket::TicketId;
use crate::ui::lines::{Json, Plain};
use crate::ui::{self, Dashboard, Title};

const DEFAULT_JOBS: usize = 4;
const MOST_JOBS: usize = 64;

/// Take tickets to verified merges: spec, pick up, implement, verify, review, land
///
/// A red result, a conflict or a blocking finding goes back to the agent, 3 times in all; then the
/// ticket is escalated. After any interruption, the same command carries on.
#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("many").multiple(true).conflicts_with_all(["local", "here", "decisions", "message"])))]
pub struct Args {
    /// The ticket [default: the one whose worktree this is], then perhaps a suffix for its branch;
    /// with --parallel or --serial, the tickets [default: those that are ready]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Write a ticket from these plain words, and take that one
    #[arg(short, long, value_name = "TEXT", conflicts_with = "ids", allow_hyphen_values = true)]
    message: Option<String>,
    /// Take this issue to a ready pull request; once that is merged, close its ticket
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..), conflicts_with_all = ["ids", "message", "many", "local", "here", "hold"])]
    issue: Option<u32>,
    /// Go on with the issue at this stage
    #[arg(long, value_name = "STAGE", requires = "issue", conflicts_with_all = ["ids", "message", "many"])]
    resume: Option<Stage>,
    /// Verify the issue's work again although it has failed; a pass then earns only Testing
    #[arg(long, requires = "issue", conflicts_with_all = ["ids", "message", "many", "resume"])]
    rerun: bool,
    /// Work in the current worktree, on its branch, and leave both in place afterwards
    #[arg(long)]
    here: bool,
    /// Stop before landing
    #[arg(long)]
    hold: bool,
    /// End in a pull request; run it again to follow up on CI and comments, and to close the ticket after the merge
    #[arg(long, conflicts_with = "issue")]
    pr: bool,
    /// Start from this branch and land on it, in place of trunk
    #[arg(long, value_name = "BRANCH", conflicts_with = "issue")]
    base: Option<String>,
    /// Start the agent although trunk is red, or has never been seen green
    #[arg(long)]
    repair: bool,
    /// Take one ticket (the default)
    #[arg(long)]
    local: bool,
    #[command(flatten)]
    decisions: DecisionArgs,
    #[command(flatten)]
    pub watching: Watching,
    #[command(flatten, next_help_heading = "Agent and budget")]
    agent: AgentArgs,
    /// Have several agents work at once; tickets land one at a time
    #[arg(long, group = "many", help_heading = "Many tickets")]
    parallel: bool,
    /// How many agents work at once [default: 4; for an epic, 1]
    #[arg(short, long, value_name = "N", group = "many", help_heading = "Many tickets")]
    jobs: Option<NonZeroUsize>,
    /// Land each ticket before the next starts
    #[arg(long, group = "many", conflicts_with = "jobs", help_heading = "Many tickets")]
    serial: bool,
    /// Go on until nothing is ready, in parallel unless you add --serial
    #[arg(long = "loop", group = "many", conflicts_with = "ids", help_heading = "Many tickets")]
    until_empty: bool,
    /// Take the tickets of an epic [default: ask which]
    #[arg(long, value_name = "ID", num_args = 0..=1, group = "many", conflicts_with = "ids", help_heading = "Many tickets")]
    epic: Option<Option<String>>,
    /// Take the most urgent epic that has a ready ticket
    #[arg(long, group = "many", conflicts_with_all = ["ids", "until_empty"], help_heading = "Many tickets")]
    auto: bool,
    /// Changes nothing: every step is a checkpoint
    #[arg(long, value_name = "N", help_heading = "Many tickets")]
    checkpoint_interval: Option<u32>,
}

#[derive(clap::Args)]
pub struct Watching {
    /// Do not pause between phases on a terminal; agree to push branches for their pull requests
    #[arg(short, long)]
    pub yes: bool,
    /// Print plain lines rather than the dashboard, and never pause
    #[arg(long)]
    headless: bool,
    /// Print one JSON event a line
    #[arg(long)]
    json: bool,
}

impl Watching {
    pub fn may_ask(&self) -> bool {
        !(self.yes || self.headless || self.json)
    }
}

pub fn run(args: Args, project: &Project) -> Result<ExitCode> {
    let is_many = args.parallel || args.serial || args.until_empty || args.jobs.is_some();
    let mut decisions = Decisions::from(args.decisions);
    let route = match (args.epic, args.ids.as_slice()) {
        _ if let Some(number) = args.issue => Route::Issue(number),
        (Some(Some(typed)), _) => Route::Epic(project.tracker.find(&typed)?.id),
        (epic, _) if epic.is_some() || args.auto => match choose_epic(project, args.auto)? {
            Some(route) => route,
            None => return Ok(ExitCode::SUCCESS),
        },
        _ if args.until_empty => Route::Loop,
        (_, []) if is_many => Route::Ready,
        (_, typed) if is_many => Route::Tickets(args::ids(project, typed)?),
        (_, [_, _, _, ..]) => bail!(Failure::usage("flow takes one ticket and a suffix").hint(
            "for several tickets",
            ["flow", "--parallel"].into_iter().chain(args.ids.iter().map(String::as_str))
        )),
        (_, [_, _]) if args.here => {
            bail!(Failure::usage("--here keeps the branch's name, so it takes no suffix"))
        }
        (_, typed) => {
            let id = match &args.message {
                Some(words) => flow::ticket_from_words(project, words)?,
                None => project.ticket(typed.first().map(String::as_str))?.id,
            };
            let options = Options { decisions: decisions.clone(), ..options::plain(project)? };
            if pickup::split(project, &options, &id)? {
                decisions = decisions.for_others();
                Route::Epic(id)
            } else {
                Route::Ticket(id)
            }
        }
    };
    if let Route::Epic(id) = &route {
        queue::check_is_epic(project, &project.tracker.get(id)?)?;
    }
    let is_one_at_a_time =
        args.serial || !args.parallel && matches!(route, Route::Ticket(_) | Route::Epic(_) | Route::Issue(_));
    let jobs = args.jobs.map_or(if is_one_at_a_time { 1 } else { DEFAULT_JOBS }, NonZeroUsize::get);
    if jobs > MOST_JOBS {
        bail!(Failure::usage(format!("-j takes at most {MOST_JOBS}")));
    }
    let AgentOptions { tuning, limits } = args.agent.into();
    let use_recommendations = matches!(decisions, Decisions::Recommended);
    let mut may_publish = args.watching.yes;
    if route.is_queue() && !may_publish && !args.hold {
        project.actor.must_be_person("start a flow")?;
        let typed = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
        may_publish = flow::ask_to_publish(project, args.pr, typed.collect())?;
    }
    let run = Run::begin(
        project,
        route,
        Plan {
            jobs,
            limits,
            tuning,
            use_recommendations,
            hold: args.hold,
            repair: args.repair,
            base: args.base,
            pr: args.pr,
            may_publish,
        },
    )?;
    let mut options = options::for_run(&run);
    options.decisions = decisions;
    options.verifying.rerun = args.rerun;
    if matches!(run.route, Route::Ticket(_)) {
        options.placement.suffix = args.ids.get(1).cloned();
        options.invocation.here = args.here;
    }
    let resume_at = args.resume.or(args.rerun.then_some(Stage::Verify));
    watch(project, &run, &options, resume_at, &args.watching)
}

fn choose_epic(project: &Project, takes_first: bool) -> Result<Option<Route>> {
    let epics = queue::ready_epics(project)?;
    let lines: Vec<_> =
        epics.iter().map(|epic| format!("{}  P{}  {}", epic.id, epic.priority, epic.title)).collect();
    let Some(first) = epics.first() else {
        ui::say("No epic has a ticket that is ready");
        ui::hint(&Hint::tf("to see where things stand", ["status"]));
        return Ok(None);
    };
    let index = if takes_first { Some(0) } else { project.reporter.choose("Which epic?", &lines, 0)? };
    let unchosen = Failure::needs_person("no epic was chosen")
        .details(lines)
        .hint("to name one", ["flow", "--epic", first.id.as_str()])
        .hint("to take the most urgent", ["flow", "--auto"]);
    Ok(Some(Route::Epic(epics[index.ok_or(unchosen)?].id.clone())))
}

/// Does the run, with as much to look at as the terminal allows. `resume_at` is for an issue.
pub fn watch(
    project: &Project,
    run: &Run,
    options: &Options,
    resume_at: Option<Stage>,
    watching: &Watching,
) -> Result<ExitCode> {
    if !matches!(run.route, Route::Issue(_)) {
        flow::warn_if_behind(project, options)?;
    }
    match &run.route {
        Route::Issue(number) => {
            let reached = flow::one_issue(project, run, options, *number, resume_at)?;
            if watching.json {
                ui::answer_json(&reached)?;
            } else {
                super::issue::print(*number, &reached)?;
            }
            Ok(ExitCode::SUCCESS)
        }
        Route::Ticket(id) if watching.json => watch_ticket_as_json(run, options, id),
        Route::Ticket(id) => {
            let title = Title::of(project.repo.name());
            title.set(id.as_str());
            super::finish::print(id, flow::one_ticket(project, run, options, id)?, run.plan.hold)?;
            Ok(ExitCode::SUCCESS)
        }
        _ => watch_queue(project, run, options, watching),
    }
}

/// Prints the events that a queue would print for this ticket.
fn watch_ticket_as_json(run: &Run, options: &Options, id: &TicketId) -> Result<ExitCode> {
    // If stdout is gone, the last lines below say so.
    let relay = Relay::to(|event| drop(Json.tell(Some(id), event)));
    let project = Project::open(&relay)?;
    Json.tell(Some(id), QueueEvent::Started { title: project.tracker.get(id)?.title })?;
    let result = flow::one_ticket(&project, run, options, id).map_err(Failure::from);
    let (last, code) = match &result {
        Ok(stop) => (QueueEvent::of_stop(stop), 0),
        Err(why) => (QueueEvent::of_failure(why.clone()), why.kind.exit_code()),
    };
    Json.tell(Some(id), last)?;
    Json::summary(&flow::summary_of_one(&project, run, id, &result)?, code)?;
    Ok(code.into())
}

fn watch_queue(project: &Project, run: &Run, options: &Options, watching: &Watching) -> Result<ExitCode> {
    let name = project.repo.name();
    let is_terminal = io::stdin().is_terminal() && io::stderr().is_terminal();
    let asks = is_terminal && watching.may_ask();
    let mut console: Box<dyn Console> = if watching.json {
        Box::new(Json)
    } else if is_terminal && ui::is_capable_terminal(io::stdout()) && !watching.headless {
        Box::new(Dashboard::open(name, format!("run {}", run.number), asks)?)
    } else {
        Box::new(Plain { title: Title::of(name), asks })
    };
    let Outcome { summary, kind } = flow::many_tickets(project, run, options, console.as_mut())?;
    // The dashboard gives the terminal back.
    drop(console);
    let code = kind.map_or(0, Kind::exit_code);
    if watching.json {
        Json::summary(&summary, code)?;
    } else {
        ui::answer(ui::run_report::report(&summary)?)?;
    }
    Ok(code.into())
}
