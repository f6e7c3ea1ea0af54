//! The command line. One file a command: arguments in, one operation called, the result printed.

mod abandon;
mod accept;
mod args;
mod bd_detox;
mod board;
mod checkpoints;
mod command;
mod completions;
mod dep;
mod diff;
mod discover;
mod edit;
mod export;
mod finish;
mod flow;
mod help;
mod hook;
mod hooks;
mod implement;
mod import;
mod init;
mod issue;
mod list;
mod log;
mod man;
mod move_to;
mod new;
mod note;
mod pickup;
mod pre_tool_use;
mod publish;
mod push;
mod ready;
mod reject;
mod remember;
mod replay;
mod report;
mod restore;
mod resume;
mod sandbox_args;
mod sandboxed;
mod show;
mod spec;
mod status;
mod stop;
mod sweep;
mod trust;
mod uninstall;
mod upgrade;
mod verify;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser};

use crate::error::{Failure, Kind};
use crate::project::Project;
use crate::ui::{self, Narrator};
use crate::{exec, process};
use command::Command;

/// Hand tickets to coding agents, and land only what was verified
#[derive(Parser)]
#[command(name = "git-tf", bin_name = "git tf", version, after_help = help::AFTER, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

/// `words` starts with the program's name.
fn parse(words: &[OsString]) -> Result<Command, clap::Error> {
    // These two start very often, so the other commands are not even defined.
    match words.get(1).and_then(|word| word.to_str()) {
        Some("hook") => hook::Args::try_parse_from(&words[1..]).map(Command::Hook),
        Some(exec::ENTER_COMMAND) => {
            sandbox_args::EnterArgs::try_parse_from(&words[1..]).map(Command::EnterSandbox)
        }
        _ => Ok(Cli::from_arg_matches(&help::grouped(Cli::command()).try_get_matches_from(words)?)?.command),
    }
}

pub fn main() -> ExitCode {
    let command = match parse(&Vec::from_iter(std::env::args_os())) {
        Ok(command) => command,
        Err(error) if error.use_stderr() => {
            ui::say(error.render().to_string().trim_end());
            return Kind::Usage.exit_code().into();
        }
        Err(help) => help.exit(),
    };
    let result = match sandboxed::controller_for(&command) {
        Some(controller) => sandboxed::forward(controller, &command),
        None => dispatch(command),
    };
    result.unwrap_or_else(|error| {
        let failure = Failure::from(error);
        ui::fail(&failure);
        failure.kind.exit_code().into()
    })
}

fn dispatch(command: Command) -> Result<ExitCode> {
    let narrator = Narrator::asking(match &command {
        Command::Flow(flow::Args { watching, .. }) | Command::Resume(resume::Args { watching, .. }) => {
            watching.may_ask()
        }
        other => {
            matches!(
                other,
                Command::Pickup(_)
                    | Command::Spec(_)
                    | Command::Finish(_)
                    | Command::Replay(_)
                    | Command::Uninstall(_)
            )
        }
    });
    let project = || Project::open(&narrator);
    match command {
        Command::Init(args) if args.dry_run => init::run(args, &narrator),
        Command::Init(args) => init::run(args, &narrator).map(|()| man::install()),
        Command::New(args) => new::run(args, &project()?),
        Command::Flow(args) => return flow::run(args, &project()?),
        Command::Resume(args) => return resume::run(args, &project()?),
        Command::Stop(args) => stop::run(args, &project()?),
        Command::Report(args) => report::run(args, &project()?),
        Command::Uninstall(args) => uninstall::run(args, project()?),
        Command::Checkpoints(args) => checkpoints::run(args, &project()?),
        Command::Status(args) => status::run(args, &project()?),
        Command::Spec(args) => spec::run(args, &project()?),
        Command::Sweep(args) => sweep::run(args, &project()?),
        Command::List(args) => list::run(args, &project()?),
        Command::Ready(args) => ready::run(args, &project()?),
        Command::Show(args) => show::run(args, &project()?),
        Command::Edit(args) => edit::run(args, &project()?),
        Command::Note(args) => note::run(args, &project()?),
        Command::Dep(args) => dep::run(args, &project()?),
        Command::Move(args) => move_to::run(args, &project()?),
        Command::Pickup(args) => pickup::run(args, &project()?),
        Command::Implement(args) => implement::run(args, &project()?),
        Command::Verify(args) => verify::run(args, &project()?),
        Command::Finish(args) => finish::run(args, &project()?),
        Command::Log(args) => log::run(args, &project()?),
        Command::Diff(args) => diff::run(args, &project()?),
        Command::Accept(args) => accept::run(args, &project()?),
        Command::Reject(args) => reject::run(args, &project()?),
        Command::Abandon(args) => abandon::run(args, &project()?),
        Command::Import(args) => import::run(args, &project()?),
        Command::Export(args) => export::run(args, &project()?),
        Command::Restore(args) => restore::run(args),
        Command::Board(args) => board::run(args, &project()?),
        Command::Remember(args) => remember::run(args, &project()?),
        Command::Trust(args) => trust::run(args, &project()?),
        Command::Discover(args) => discover::run(args),
        Command::BdDetox(args) => bd_detox::run(args),
        Command::Publish(args) => publish::run(args, &narrator),
        Command::Push(args) => push::run(args, &project()?),
        Command::Replay(args) => return replay::run(args, &narrator),
        Command::ReplayInCopy(args) => replay::run_in_copy(args, &narrator),
        Command::Hooks(args) => hooks::run(args, &narrator),
        Command::Hook(args) => hook::run(args, &narrator),
        Command::Upgrade(_) => upgrade::run(),
        Command::Completions(args) => completions::run(&args),
        Command::Complete(request) => completions::complete(request),
        Command::PreToolUse => pre_tool_use::run(),
        Command::Man(args) => man::run(args),
        Command::EndMarked { mark, session } => process::end_marked(&mark, session),
        Command::EnterSandbox(args) => exec::enter_sandbox(&args.temp, &args.port, &args.command),
        Command::ForSandbox(sandbox_args::ServedArgs { folder, words }) => {
            let mut command = parse(&words)?;
            sandboxed::admit(&mut command, &folder, &words[1].to_string_lossy(), &project()?)?;
            return dispatch(command);
        }
    }
    .map(|()| ExitCode::SUCCESS)
}
