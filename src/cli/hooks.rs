use anyhow::{Result, bail};

use super::args::Format;
use crate::error::Failure;
use crate::guard::audit::Audit;
use crate::guard::hooks;
use crate::process::Actor;
use crate::project::Project;
use crate::repo::Repo;
use crate::report::Reporter;
use crate::ui;

/// Install, remove or test the git hooks that guard trunk
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Install the hooks in front of any that are there
    ///
    /// init does this, and so does every run of a ticket.
    Install,
    /// Remove the hooks, and put back what was there before
    Uninstall,
    /// Have git fire the hooks in every worktree, and say whether they answer
    ///
    /// Exits with 1 if one does not.
    Status {
        #[command(flatten)]
        format: Format,
    },
    /// Show what was changed with the hooks off, and is not yet undone
    ///
    /// Exits with 1 if there is anything. No ticket runs until it is undone or accepted.
    Audit {
        /// Vouch for all of it, and let tickets run again
        #[arg(long)]
        accept: bool,
        #[command(flatten)]
        format: Format,
    },
}

pub fn run(args: Args, reporter: &dyn Reporter) -> Result<()> {
    match args.action {
        Action::Install => {
            let project = Project::open(reporter)?;
            for note in hooks::install(&project.repo, &project.store, reporter)? {
                ui::say(note);
            }
            status(&project.repo, false)
        }
        Action::Uninstall => {
            let repo = Repo::discover()?;
            Actor::in_repository(&repo.common_dir).must_be_person("remove the hooks")?;
            hooks::uninstall(&repo)?;
            ui::say("The hooks are removed. The next run of a ticket installs them again");
            Ok(())
        }
        Action::Status { format } => status(&Repo::discover()?, format.json),
        Action::Audit { accept, format } => audit(&Project::open(reporter)?, accept, format.json),
    }
}

fn status(repo: &Repo, json: bool) -> Result<()> {
    let statuses = hooks::status(repo)?;
    if json {
        ui::answer_json(&statuses)?;
    } else {
        for status in &statuses {
            ui::answer(format!("{:23}{status}", status.hook))?;
        }
    }
    if statuses.iter().any(|status| !status.fires) {
        bail!(
            Failure::limit("the guard is not in force").hint("to install or repair it", ["hooks", "install"])
        );
    }
    Ok(())
}

fn audit(project: &Project, accept: bool, json: bool) -> Result<()> {
    let settings = project.settings()?;
    let audit = Audit(project.ledger(&settings));
    if accept {
        project.actor.must_be_person("accept what the audit found")?;
    }
    let findings = if accept { audit.accept()? } else { audit.standing()? };
    if json {
        ui::answer_json(&findings)?;
    }
    if findings.is_empty() {
        ui::say("The audit has no findings");
    } else if accept {
        for finding in &findings {
            ui::say(format!("Accepted: {finding}"));
        }
    } else {
        bail!(audit.report(Failure::limit("git tf cannot account for this"), &findings)?);
    }
    Ok(())
}
