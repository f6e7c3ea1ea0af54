use std::io::Read;
use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::error::Failure;
use crate::guard::{self, Decision, Overridden, Transaction, hooks};
use crate::lifecycle::Event;
use crate::publish::Publisher;
use crate::repo::Repo;
use crate::report::Reporter;
use crate::store::Store;
use crate::ui;

/// What the shims call
#[derive(clap::Parser)]
pub struct Args {
    common_dir: PathBuf,
    #[command(subcommand)]
    hook: Hook,
}

#[derive(clap::Subcommand)]
enum Hook {
    ReferenceTransaction { phase: Phase, git_pid: u32 },
    PrePush { remote: String, url: String },
    Refresh,
}

#[derive(Clone, clap::ValueEnum)]
enum Phase {
    Prepared,
    Committed,
}

/// For `reference-transaction`, the script takes exit code 3 as a refusal, and any other failure as no answer.
pub fn run(Args { common_dir, hook }: Args, reporter: &dyn Reporter) -> Result<()> {
    let is_refresh = matches!(hook, Hook::Refresh);
    if is_refresh && hooks::is_probed() {
        return Ok(());
    }
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input)?;
    hooks::answer_probe()?;
    let repo = Repo::for_hook(&common_dir)?;
    if (is_refresh || hooks::are_outdated(&repo))
        && let Err(error) = hooks::refresh(&repo)
    {
        ui::warn(&format!("git tf cannot check its hooks: {error:#}"));
    }
    match hook {
        Hook::ReferenceTransaction { phase: Phase::Prepared, git_pid } => {
            match guard::prepared(&repo, Transaction::parse(&input, git_pid)?)? {
                Decision::Refuse(failure) => bail!(attributed(failure)),
                Decision::Allow(overrides) => {
                    for overridden in overrides {
                        if let Err(error) = log_override(&repo, &overridden, git_pid) {
                            ui::warn(&format!(
                                "the guard is overridden, and git tf could not log that: {error:#}"
                            ));
                        }
                    }
                }
            }
        }
        Hook::ReferenceTransaction { phase: Phase::Committed, git_pid } => {
            // Git has made the change, and the next command catches up with it.
            if let Err(error) = guard::committed(&repo, &Transaction::parse(&input, git_pid)?) {
                ui::warn(&format!("git tf could not take note of this: {error:#}"));
            }
        }
        Hook::PrePush { remote, url } => {
            guard::refuse_push_by_agent(&repo.common_dir).map_err(attributed)?;
            Publisher::new(&repo, reporter).gate(&remote, &url, &input).map_err(attributed)?;
        }
        Hook::Refresh => {}
    }
    Ok(())
}

/// The failure with git tf's name in it, since the user typed a git command.
fn attributed(error: impl Into<Failure>) -> Failure {
    let failure = error.into();
    Failure { message: format!("git tf refuses this: {}", failure.message), ..failure }
}

/// Writes the override to the journal of each ticket. A merge is judged twice, and logged once.
fn log_override(repo: &Repo, Overridden { tickets, refusal }: &Overridden, git_pid: u32) -> Result<()> {
    let store = Store::open(&repo.common_dir)?;
    let key = format!("{git_pid} {refusal}");
    if store.meta("last_override")?.as_ref() != Some(&key) {
        for ticket in tickets {
            store.append(ticket, &Event::Overridden { refusal: refusal.clone() })?;
        }
        store.set_meta("last_override", &key)?;
        ui::warn(&format!("the guard is overridden, and git tf has logged that: {refusal}"));
    }
    Ok(())
}
