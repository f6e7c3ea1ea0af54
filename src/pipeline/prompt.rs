//! What an agent is told about its ticket, and which class of model it gets.

use std::fmt::Write;

use anyhow::Result;

use super::context;
use crate::agent::{Agent, Brief, Template};
use crate::project::{TicketView, message};
use crate::specs::{find, pinned};
use crate::text;
use crate::ticket::spec::{self, Tier};

/// `template` with the ticket filled in, and with the role's own `blanks`.
pub fn fill(
    view: &TicketView,
    template: Template,
    agent: &dyn Agent,
    blanks: &[(&str, &str)],
) -> Result<String> {
    let ticket = view.in_tracker()?;
    // From pickup on, the ticket's criteria include those of its spec.
    let has_them = view.state.claim.is_some() || ticket.state.has_landed();
    let spec = find::current(view, &ticket)?
        .map(|spec| if has_them { spec::without_criteria(&spec.text) } else { spec.text });
    let brief = Brief {
        criteria: view.state.claim.as_ref().map_or(&ticket.criteria, |claim| &claim.criteria),
        ticket: &ticket,
        spec: spec.as_deref(),
        notes: &view.project.tracker.notes(&view.id)?,
        trunk: &view.target().name,
        recipe: view.settings.recipe()?,
    };
    brief.prompt(template, agent, blanks)
}

/// The ticket's own tier, and one higher for each try that has failed.
pub fn tier(view: &TicketView) -> Result<Tier> {
    let tier = Tier::of(&view.in_tracker()?, &view.claim()?.criteria, &pinned::parsed(view)?);
    Ok(tier.raised(view.state.attempts.len()))
}

/// How the project's dependencies are installed. Empty if it has no such command.
pub fn setup(view: &TicketView) -> String {
    let Some(command) = &view.settings.setup else { return String::new() };
    format!(
        "## Setup\n\nThis command installs what the project needs. It has been run in your worktree, and runs in the clean checkout \
         too. Run it again if you change the dependencies.\n\n{}\n",
        text::quoted(command)
    )
}

/// What the implementer needs to know besides the ticket.
pub fn situation(view: &TicketView, users_files: &[String]) -> Result<String> {
    let mut out = context::for_prompt(view.project, &view.in_tracker()?)?;
    let surfaces = pinned::parsed(view)?.surfaces;
    if !surfaces.is_empty() {
        writeln!(
            out,
            "\n## Testable surfaces\n\nNothing lands until each of these has a test file with its name:"
        )?;
        writeln!(out, "\n{}", text::quoted(&surfaces.join("\n")))?;
    }
    if !users_files.is_empty() {
        writeln!(out, "\n## Not yours\n")?;
        writeln!(out, "These files hold someone else's uncommitted edits. Do not change or commit them.")?;
        writeln!(out, "\n{}", text::quoted(&users_files.join("\n")))?;
    }
    let claim = view.claim()?;
    if view.state.agent.is_some() || (claim.spec.is_none() && view.tip()? != claim.base) {
        let trunk = view.target().name;
        writeln!(out, "\n## Earlier work\n")?;
        writeln!(
            out,
            "Work on this ticket has begun. See what `git log {trunk}..` and `git status` show of it, if anything, and carry on."
        )?;
    }
    if message::follows_conventional_commits(view)? {
        writeln!(
            out,
            "\n## Commits\n\nThis project words most of its commit messages as Conventional Commits, such as `fix: skip rain`."
        )?;
    }
    out += &requests(view);
    if let Some(hand_back) = &view.state.hand_back {
        writeln!(out, "\n# Why it came back\n\n{}", hand_back.to_markdown())?;
        if let Some(answer) = &view.state.claims {
            writeln!(
                out,
                "\n## Your last answer\n\nIts checks and declarations stand, unless you give new ones.\n"
            )?;
            writeln!(out, "{}", text::quoted(&serde_json::to_string(answer)?))?;
        }
    }
    Ok(out)
}

/// What people have asked for on the ticket's pull request, for the implementer and the reviewer alike.
pub fn requests(view: &TicketView) -> String {
    let Some(pull) = view.state.pull.as_ref().filter(|pull| !pull.requests.is_empty()) else {
        return String::new();
    };
    let quotes: Vec<_> = pull.requests.iter().map(|request| text::quoted(request)).collect();
    format!(
        "\n## Comments on the pull request\n\nThe project's maintainers wrote these. A change to the work that one asks for \
         is part of the ticket.\n\n{}\n",
        quotes.join("\n\n")
    )
}
