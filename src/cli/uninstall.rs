use anyhow::{Result, bail};

use crate::commands::uninstall::{self, Inventory};
use crate::error::Failure;
use crate::project::Project;
use crate::repo::Repo;
use crate::{text, ui};

/// Remove the hooks, settings and checkouts from this repository
///
/// It lists what it will remove, and asks. Tickets, archives and work in progress stay, and init brings the rest back.
#[derive(clap::Args)]
pub struct Args {
    /// Also remove the tickets, their history and attestations, and all archives, for good
    #[arg(long)]
    purge: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

pub fn run(args: Args, project: Project) -> Result<()> {
    let inventory = uninstall::inventory(&project, args.purge)?;
    ui::answer(describe(&inventory, args.purge))?;
    if !args.yes && project.reporter.choose("Remove these?", &["No".into(), "Yes".into()], 0)? != Some(1) {
        let again = ["uninstall"].into_iter().chain(args.purge.then_some("--purge")).chain(["--yes"]);
        bail!(Failure::needs_person("nothing was removed").hint("to remove it", again));
    }
    uninstall::uninstall(&project, &inventory)?;
    drop(project);
    if args.purge {
        uninstall::purge(&Repo::discover()?, &inventory)?;
    }
    ui::say("Removed. The program itself goes with: cargo uninstall git-tf");
    Ok(())
}

fn describe(inventory: &Inventory, purges: bool) -> String {
    let mut removed = vec!["The hooks reference-transaction and pre-push; yours are put back".to_owned()];
    removed.extend(inventory.settings.iter().cloned());
    removed.extend(inventory.checkouts_and_caches.iter().map(|folder| folder.display().to_string()));
    let [store, backups] = inventory.folders.each_ref().map(|folder| folder.display());
    let records = [
        format!(
            "{}, transcripts and archived files, in {store} and {backups}",
            text::count(inventory.tickets, "ticket")
        ),
        format!("Archived commits and attestations, in {}", text::count(inventory.refs.len(), "ref")),
    ];
    let mut kept: Vec<_> =
        inventory.worktrees.iter().map(|folder| format!("{}, with its branch", folder.display())).collect();
    if purges { &mut removed } else { &mut kept }.extend(records);
    kept.push("Files in your checkout, such as specs".into());
    format!(
        "To remove:\n{}\nTo keep:\n{}",
        text::indented(&removed.join("\n"), 2),
        text::indented(&kept.join("\n"), 2)
    )
}
