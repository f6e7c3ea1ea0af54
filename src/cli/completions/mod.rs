use std::ffi::OsString;

use anyhow::Result;
use clap::{Arg, Command, CommandFactory};
use clap_complete::engine::{self, ArgValueCandidates, CompletionCandidate};

use crate::project::Project;
use crate::ui::{self, Narrator};

/// The arguments that take a ticket.
const TAKE_TICKETS: [&str; 6] = ["id", "ids", "needs", "remove", "parent", "epic"];

/// Print the script that completes git tf's commands, options and ticket ids
///
/// In ~/.bashrc: source <(git tf completions bash)
///
/// In ~/.zshrc, after compinit: source <(git tf completions zsh)
///
/// In ~/.config/fish/config.fish: git tf completions fish | source
#[derive(clap::Args)]
pub struct Args {
    shell: Shell,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

/// What the scripts call
#[derive(clap::Args)]
pub struct Request {
    /// The words after `git tf`, up to the one that is being typed
    #[arg(last = true)]
    words: Vec<OsString>,
}

pub fn run(args: &Args) -> Result<()> {
    ui::answer(match args.shell {
        Shell::Bash => include_str!("git-tf.bash"),
        Shell::Zsh => include_str!("git-tf.zsh"),
        Shell::Fish => include_str!("git-tf.fish"),
    })
}

/// Prints a line for each candidate: the word, a tab, and what it is.
pub fn complete(request: Request) -> Result<()> {
    let (index, words) = (request.words.len(), [vec!["git-tf".into()], request.words].concat());
    let mut cli = super::Cli::command().mut_subcommands(|command: Command| command.mut_args(with_tickets));
    let here = std::env::current_dir().ok();
    for candidate in engine::complete(&mut cli, words, index, here.as_deref())?
        .iter()
        .filter(|candidate| !candidate.is_hide_set())
    {
        let help = candidate.get_help().map(ToString::to_string).unwrap_or_default();
        ui::answer(format!(
            "{}\t{}",
            candidate.get_value().display(),
            help.lines().next().unwrap_or_default()
        ))?;
    }
    Ok(())
}

fn with_tickets(arg: Arg) -> Arg {
    let tickets = || {
        let tickets =
            Project::open(&Narrator::default()).and_then(|project| project.tracker.all()).unwrap_or_default();
        tickets
            .into_iter()
            .map(|ticket| CompletionCandidate::new(ticket.id.as_str()).help(Some(ticket.title.into())))
            .collect()
    };
    if TAKE_TICKETS.contains(&arg.get_id().as_str()) {
        arg.add(ArgValueCandidates::new(tickets))
    } else {
        arg
    }
}
