use std::io::Read;
use std::path::PathBuf;

use anyhow::Result;

use crate::error::Failure;
use crate::guard::{self, Overridden, Transaction, hooks};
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

pub fn run(Args { common_dir, hook }: Args, reporter: &dyn Reporter) -> Result<()> {
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input)?;
    hooks::answer_probe()?;
    let repo = Repo::for_hook(&common_dir)?;
    if let Err(error) = hooks::refresh(&repo) {
        ui::warn(&format!("git tf cannot check its hooks: {error:#}"));
    }
    match hook {
        Hook::ReferenceTransaction { phase: Phase::Prepared, git_pid } => {
            let overridden = guard::prepared(&repo, &Transaction::parse(&input, git_pid)?).map_err(signed)?;
            overridden.map_or(Ok(()), |overridden| log_override(&repo, overridden, git_pid))
        }
        Hook::ReferenceTransaction { phase: Phase::Committed, git_pid } => {
            // Git has made the change, and the next command catches up with it.
            if let Err(error) = guard::committed(&repo, &Transaction::parse(&input, git_pid)?) {
                ui::warn(&format!("git tf could not take note of this: {error:#}"));
            }
            Ok(())
        }
        Hook::PrePush { remote, url } => {
            guard::refuse_push_by_agent(&repo.common_dir).map_err(signed)?;
            Ok(Publisher::new(&repo, reporter).gate(&remote, &url, &input).map_err(signed)?)
        }
        Hook::Refresh => Ok(()),
    }
}

/// The user typed a git command, so the message says who is speaking.
fn signed(error: anyhow::Error) -> Failure {
    let failure = Failure::from(error);
    Failure { message: format!("git tf refuses this: {}", failure.message), ..failure }
}

/// A merge is judged twice, and logged once.
fn log_override(repo: &Repo, Overridden { tickets, refusal }: Overridden, git_pid: u32) -> Result<()> {
    let (store, this) = (Store::open(&repo.common_dir)?, format!("{git_pid} {refusal}"));
    if store.meta("last_override")?.as_ref() != Some(&this) {
        tickets
            .iter()
            .try_for_each(|id| store.append(id, &Event::Overridden { refusal: refusal.clone() }))?;
        store.set_meta("last_override", &this)?;
        ui::warn(&format!("the guard is overridden, and git tf has logged that: {refusal}"));
    }
    Ok(())
}
