use anyhow::Result;

use super::args::{self, Criteria, Format};
use crate::commands::tickets;
use crate::project::Project;
use crate::ticket::{self, Criterion, Draft, State, Type};
use crate::ui;

/// Write a ticket, and print its id
///
/// It is Done when each criterion is proven, by your check or by a test of the agent's; otherwise it
/// lands in Testing, for you to accept. If you give no criterion, flow has the agent draft some.
#[derive(clap::Args)]
pub struct Args {
    /// One line that says what is wanted
    title: String,
    /// What the implementer needs to know
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,
    #[command(flatten)]
    criteria: Criteria,
    /// A ticket that must land first (repeatable)
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    needs: Vec<String>,
    /// The epic or ticket that this one is part of
    #[arg(long, value_name = "ID")]
    parent: Option<String>,
    /// The branch that it starts from and lands on [default: its epic's, or trunk]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// From 0, the most urgent, to 4
    #[arg(short, long, value_name = "0-4", default_value = "2", value_parser = args::priority)]
    priority: u8,
    /// The kind of work
    #[arg(short = 't', long = "type", value_name = "TYPE", default_value = "task", ignore_case = true)]
    kind: Type,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let mut criteria = Vec::new();
    Criterion::extend(&mut criteria, &args.criteria.0)?;
    let draft = Draft {
        title: ticket::title(&args.title)?,
        description: args.description.unwrap_or_default(),
        state: State::Backlog,
        priority: args.priority,
        kind: args.kind,
        parent: args::ids(project, args.parent.as_slice())?.pop(),
        needs: args::ids(project, &args.needs)?,
        labels: args.base.iter().map(|base| tickets::base_label(project, base)).collect::<Result<_>>()?,
        criteria,
        blocks: None,
    };
    let id = tickets::create(project, draft)?;
    if args.format.json {
        return args.format.changed(project, &project.tracker.get(&id)?, String::new());
    }
    ui::answer(id.as_str())
}
