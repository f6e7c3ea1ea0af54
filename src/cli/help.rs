//! The first page of help, with the commands in groups.

use std::fmt::Write;

use clap::Command;

const GROUPS: [(&str, &str); 7] = [
    ("Set up", "init hooks status"),
    ("Tickets", "new list ready show edit note dep move import export trust board remember"),
    ("Phases", "spec pickup implement verify finish"),
    ("Runs", "flow stop checkpoints resume log"),
    ("Afterwards", "report diff accept reject abandon sweep"),
    ("Publishing", "publish push replay"),
    ("Upkeep", "restore discover bd-detox upgrade uninstall completions"),
];

const START: &str = "\
To start, you need three commands:
  git tf init
  git tf new \"Skip watering after rain\" --ac \"5 mm of rain cancels one watering\"
  git tf flow 1";

pub const AFTER: &str = "\
`git tf COMMAND -h` lists a command's options.

Exit codes:
  0 done, 1 a limit or findings, 2 a person is needed, 3 blocked or refused,
  4 error, 129 usage, 130 interrupted";

pub fn grouped(cli: Command) -> Command {
    let mut page = format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{START}\n");
    for (group, names) in GROUPS {
        let _ = writeln!(page, "\n{group}:");
        for command in names.split(' ').filter_map(|name| cli.find_subcommand(name)) {
            let _ = writeln!(page, "  {:13}{}", command.get_name(), command.get_about().unwrap_or_default());
        }
    }
    cli.help_template(format!("{page}\nOptions:\n{{options}}{{after-help}}"))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_command_is_in_a_group() {
        let mut grouped: Vec<_> = super::GROUPS.iter().flat_map(|(_, names)| names.split(' ')).collect();
        let cli = crate::cli::Cli::command();
        let mut all: Vec<_> = cli
            .get_subcommands()
            .filter(|command| !command.is_hide_set())
            .map(|command| command.get_name())
            .collect();
        grouped.sort_unstable();
        all.sort_unstable();
        assert_eq!(grouped, all);
    }
}
