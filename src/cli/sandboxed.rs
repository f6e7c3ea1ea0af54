//! The two ends of a command that is typed inside the sandbox.

use std::io::Read;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};

use super::command::Command;
use crate::error::Failure;
use crate::exec::{self, Controller, Host};
use crate::project::Project;
use crate::ui;

/// More than any answer may have, so that the usual limit is the one that is reported.
const LARGEST_INPUT: u64 = 2 << 20;

/// The controller that has to run `command`, if this process is in a sandbox.
pub fn controller_for(command: &Command) -> Option<Controller> {
    match command {
        Command::Completions(_)
        | Command::Complete(_)
        | Command::Hook(_)
        | Command::PreToolUse
        | Command::Man(_)
        | Command::EndMarked { .. }
        | Command::EnterSandbox(_)
        | Command::ForSandbox(_) => None,
        _ => Controller::find(),
    }
}

/// Inside. The outside opens no file that the inside names, so a verdict goes along.
pub fn forward(controller: Controller, command: &Command) -> Result<ExitCode> {
    let mut input = Vec::new();
    if let Command::Verify(args) = command
        && let Some(file) = &args.verdict
    {
        let file = if file == "-" { Path::new("/dev/stdin") } else { file };
        if let Err(error) =
            std::fs::File::open(file).and_then(|file| file.take(LARGEST_INPUT).read_to_end(&mut input))
        {
            bail!(Failure::error(format!("cannot use the verdict in {}: {error}", file.display())));
        }
    }
    Ok(controller.run(input, ui::pass_on)?.into())
}

/// Outside: lets `command` through, if it only reads or is one of an agent's. `name` is as it was typed.
pub fn admit(command: &mut Command, folder: &Path, name: &str, project: &Project) -> Result<()> {
    match command {
        Command::New(_) | Command::Note(_) | Command::Remember(_) => Ok(()),
        Command::List(_) | Command::Ready(_) | Command::Show(_) | Command::Log(_) | Command::Status(_) => {
            Ok(())
        }
        // These refuse an agent by themselves, and say more.
        Command::Accept(_) | Command::Reject(_) | Command::Abandon(_) => Ok(()),
        Command::Edit(_) | Command::Move(_) | Command::Dep(_) => Ok(()),
        Command::Diff(args) if args.git_args.is_empty() => catch_up(project),
        Command::Diff(_) => project.actor.must_be_person("pass arguments on to git diff"),
        Command::Verify(args) => {
            args.verdict = args.verdict.take().map(|file| folder.join(file));
            args.is_verdict_on_stdin = true;
            catch_up(project)
        }
        _ => {
            project.actor.must_be_person(&format!("run git tf {name}"))?;
            bail!(Failure::refused(format!("git tf {name} does not run for a sandbox")))
        }
    }
}

fn catch_up(project: &Project) -> Result<()> {
    let settings = project.settings()?;
    let host =
        Host { repo: &project.repo, store: &project.store, settings: &settings, reporter: project.reporter };
    exec::catch_up_with_sandbox(host, &std::env::current_dir()?)
}
