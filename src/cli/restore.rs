use std::path::PathBuf;

use anyhow::Result;

use crate::commands::restore::{RestoreReport, restore};
use crate::error::Hint;
use crate::process::Actor;
use crate::repo::Repo;
use crate::store::{RestoreFrom, Store};
use crate::ticket::TicketId;
use crate::{text, ui};

/// Put lost or damaged tickets back from their backup
///
/// It takes the newest sound backup in .git/tf-backup/, and whatever newer can still be read from
/// the store. The store that it replaces is kept there too. If nothing is lost, it lists the backups.
#[derive(clap::Args)]
pub struct Args {
    /// Use this backup, or a copy of tf.sqlite, even if nothing is lost
    file: Option<PathBuf>,
    /// Start again with no tickets, in place of a store that is lost
    #[arg(long, conflicts_with = "file")]
    empty: bool,
}

pub fn run(args: Args) -> Result<()> {
    let repo = Repo::discover()?;
    Actor::in_repository(&repo.common_dir).must_be_person("restore the tickets")?;
    let from = match &args.file {
        Some(file) => RestoreFrom::File(file),
        None if args.empty => RestoreFrom::Nothing,
        None => RestoreFrom::Newest,
    };
    let had_folder = Store::dir_in(&repo.common_dir).exists();
    let report = restore(&repo, from)?;
    narrate(&report);
    // The hooks keep their settings in the store's folder.
    if report.needs_init || !had_folder {
        ui::hint(&Hint::tf("to finish setting up", ["init"]));
    }
    Ok(())
}

fn narrate(report: &RestoreReport) {
    let what = report.tickets.map_or("the store".into(), |count| text::count(count, "ticket"));
    match (&report.salvage, &report.source) {
        (Some(salvage), source) => {
            ui::say(format!("Restored {what} from what could still be read"));
            let tables = salvage.unreadable.join(", ");
            match source {
                _ if tables.is_empty() => {}
                Some(file) => ui::say(format!("Taken from {}: {tables}", file.display())),
                None => ui::warn(&format!("damaged, and in no backup: {tables}")),
            }
        }
        (None, Some(file)) => ui::say(format!("Restored {what} from {}", file.display())),
        (None, None) => ui::say("Made a store with no tickets"),
    }
    if let Some(folder) = &report.replaced {
        ui::say(format!("The old store is in {}", folder.display()));
    }
    if !report.unknown.is_empty() {
        ui::warn(&format!(
            "the store does not know these tickets, whose commits are still in git: {}",
            TicketId::join(&report.unknown, ", ")
        ));
    }
}
