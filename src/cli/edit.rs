use anyhow::{Result, bail};

use super::args::{self, Criteria, Format};
use crate::commands::tickets::{self, Edits};
use crate::error::Failure;
use crate::project::Project;
use crate::ticket::{Ticket, Type};
use crate::{text, ui};

/// Change a ticket
///
/// With no option, opens its title and description in git's editor.
#[derive(clap::Args)]
pub struct Args {
    /// The ticket [default: the one whose worktree this is]
    id: Option<String>,
    /// A new title
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: Option<String>,
    /// A new description
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,
    #[command(flatten)]
    criteria: Criteria,
    /// Remove a criterion, such as AC2 (repeatable)
    #[arg(long, value_name = "AC")]
    remove_ac: Vec<String>,
    /// The epic or ticket that this one is part of
    #[arg(long, value_name = "ID")]
    parent: Option<String>,
    /// Take it out of its parent
    #[arg(long, conflicts_with = "parent")]
    no_parent: bool,
    /// From 0, the most urgent, to 4
    #[arg(short, long, value_name = "0-4", value_parser = args::priority)]
    priority: Option<u8>,
    /// The kind of work
    #[arg(short = 't', long = "type", value_name = "TYPE", ignore_case = true)]
    kind: Option<Type>,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, project: &Project) -> Result<()> {
    let ticket = project.ticket(args.id.as_deref())?;
    let parent = args::ids(project, args.parent.as_slice())?.pop();
    let mut edits = Edits {
        title: args.title,
        description: args.description,
        priority: args.priority,
        kind: args.kind,
        parent: (parent.is_some() || args.no_parent).then_some(parent),
        add_criteria: args.criteria.0,
        remove_criteria: args.remove_ac,
        opened: None,
    };
    if edits == Edits::default() {
        project.actor.must_be_person("edit a ticket")?;
        edits = in_editor(&ticket, project)?;
    }
    let ticket = tickets::edit(project, &ticket.id, &edits)?;
    args.format.changed(project, &ticket, format!("Changed {}", ticket.id))
}

fn in_editor(ticket: &Ticket, project: &Project) -> Result<Edits> {
    let id = ticket.id.as_str();
    let by_flags = |why: String| {
        Failure::usage(why)
            .hint("to change it without an editor", ["edit", id, "--title", "TEXT", "-d", "TEXT"])
    };
    if !ui::editor::is_at_hand() {
        bail!(by_flags("nothing to change, and no terminal for an editor".into()));
    }
    // Like COMMIT_EDITMSG it stays, so that a refused edit is not lost.
    let file = project.store.folder("edit")?.join(format!("{id}.md"));
    std::fs::write(&file, format!("{}\n\n{}\n", ticket.title, ticket.description))?;
    ui::editor::edit(&project.repo, &file)?;
    let saved = text::from_file(&std::fs::read(&file)?).replace("\r\n", "\n");
    let (title, description) = saved.trim().split_once('\n').unwrap_or((saved.trim(), ""));
    let title = title.strip_prefix("# ").filter(|_| title != ticket.title).unwrap_or(title);
    let description = description.trim_start_matches('\n');
    Ok(Edits {
        title: (title != ticket.title).then(|| title.into()),
        description: (description != ticket.description.trim_end()).then(|| description.into()),
        opened: Some(ticket.clone()),
        ..Edits::default()
    })
}
