//! Choosing a ticket's branch and worktree: new ones, or those that the user is in.

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::error::{Failure, Hint};
use crate::project::{Action, TicketView};
use crate::repo::{Checkout, Oid};
use crate::store::Workspace;
use crate::text;
use crate::ticket::Ticket;

const LONGEST_SLUG: usize = 30;

#[derive(Clone, Default)]
pub struct Placement {
    /// Ends the branch's name, in place of the title.
    pub suffix: Option<String>,
    /// Never adopt the current worktree: one worktree cannot serve a queue.
    pub elsewhere: bool,
}

/// A branch and a worktree for a ticket, which need not exist yet.
pub struct Place {
    pub workspace: Workspace,
    /// The commit of trunk that the branch starts from.
    pub base: Oid,
}

pub fn choose(view: &TicketView, ticket: &Ticket, trunk: &Oid, placement: &Placement) -> Result<Place> {
    if let Some(adopted) = adoption(view, ticket, trunk, placement)? {
        return Ok(adopted);
    }
    let (branch, worktree) = free_names(view, placement.suffix.as_ref().unwrap_or(&ticket.title))?;
    Ok(Place { workspace: Workspace { branch, worktree, adopted: false }, base: trunk.clone() })
}

/// The current worktree, if it is asked for or is plainly waiting for a ticket.
fn adoption(view: &TicketView, ticket: &Ticket, trunk: &Oid, placement: &Placement) -> Result<Option<Place>> {
    let is_asked = view.invocation.here;
    if !is_asked
        && (placement.elsewhere || placement.suffix.is_some() || view.repo.here == view.repo.main_checkout)
    {
        return Ok(None);
    }
    let refuse = |why: String| match is_asked {
        true => Err(Failure::refused(format!("cannot adopt this worktree: {why}"))
            .with(view.hint("to give the ticket one of its own", Action::Pickup))
            .into()),
        false => Ok(None),
    };
    let Some(dir) = &view.repo.here else { return refuse("this is a bare repository".into()) };
    let checkout = Checkout::new(dir);
    let branch = checkout.branch()?;
    let holds =
        |workspace: &Workspace| workspace.worktree == *dir || Some(&workspace.branch) == branch.as_ref();
    let target = view.target();
    let mut guarded = vec![view.settings.trunk.clone(), target.branch];
    guarded.extend(view.project.store.bases()?.into_iter().map(|(_, base)| base));
    if let Some(branch) = branch.as_ref().filter(|branch| guarded.contains(branch)) {
        return refuse(format!("it is on {branch}, where only verified work may go"));
    } else if let Some((other, _)) =
        view.project.store.workspaces()?.iter().find(|(_, workspace)| holds(workspace))
    {
        return refuse(format!("it belongs to {other}"));
    } else if let Some(operation) = checkout.operation()? {
        return refuse(format!("it is in the middle of a {operation}"));
    }
    let Some(head) = checkout.head()? else { return refuse("its branch has no commit".into()) };
    let Some(base) = view.repo.merge_bases(&head, std::slice::from_ref(trunk))?.pop() else {
        return refuse(format!("it shares no history with {}", target.name));
    };
    // Any other branch has a life of its own, so adopting it takes `--here`.
    if !is_asked && (head != *trunk || branch.is_none()) {
        return Ok(None);
    }
    let branch = match branch {
        Some(branch) => branch,
        None => free_names(view, &ticket.title)?.0,
    };
    Ok(Some(Place { workspace: Workspace { branch, worktree: dir.clone(), adopted: true }, base }))
}

/// A branch name and a folder that are not taken.
fn free_names(view: &TicketView, words: &str) -> Result<(String, PathBuf)> {
    if view.repo.tip("tf")?.is_some() {
        bail!(
            Failure::needs_person("a branch named 'tf' keeps git from making branches under tf/")
                .with(Hint::git("to rename it", ["branch", "-m", "tf", "tf-old"]))
        );
    }
    let slug = text::slug(words, LONGEST_SLUG);
    let stem = format!("{}-{slug}", view.id).trim_end_matches('-').to_owned();
    let root = view.repo.worktree_root(view.settings)?;
    let mut name = stem.clone();
    for number in 2.. {
        if view.repo.tip(&format!("tf/{name}"))?.is_none() && root.join(&name).symlink_metadata().is_err() {
            break;
        }
        name = format!("{stem}-{number}");
    }
    Ok((format!("tf/{name}"), root.join(name)))
}
