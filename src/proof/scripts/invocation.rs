//! The file that one simple command runs.

use crate::shell::{Arguments, Command};

/// Each interpreter, its options that take a value, and its options with which no file is run.
const INTERPRETERS: [(&str, &str, &str); 9] = [
    ("python", "-W -X -m -c", "-c"),
    ("node", "-r --require --import --loader -e --eval -p --print", "-c --check -e --eval -p --print"),
    ("tsx", "--tsconfig", "-e --eval"),
    ("ts-node", "-P --project -r", "-e --eval"),
    ("ruby", "-I -r -e", "-c -e"),
    ("perl", "-I -M -e", "-c -e"),
    ("php", "-d -r", "-l -r"),
    ("lua", "-l -e", "-e"),
    ("fish", "-c", "-c -n"),
];

pub struct Invocation {
    /// As the command writes it. For a program such as `grep` it is no file of the project.
    pub file: String,
    pub way: Way,
    pub has_arguments: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    /// `./file`
    Directly,
    /// `sh file`
    InShell,
    /// `. file`
    Sourced,
    /// `python file`
    InInterpreter,
}

impl Invocation {
    pub fn of(command: &Command) -> Option<Self> {
        if command.program == "." || command.program == "source" {
            return Self::of_interpreter(
                command,
                &Arguments::parse_leading(&command.arguments, ""),
                Way::Sourced,
            );
        }
        if command.is_shell() {
            let arguments = command.shell_arguments();
            return if arguments.has("-n") {
                None
            } else {
                Self::of_interpreter(command, &arguments, Way::InShell)
            };
        }
        let name = command.name().trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let Some((_, with_value, runs_no_file)) = INTERPRETERS.iter().find(|(known, ..)| *known == name)
        else {
            let has_arguments = !command.arguments.is_empty();
            return Some(Self { file: command.program.clone(), way: Way::Directly, has_arguments });
        };
        let arguments = Arguments::parse_leading(&command.arguments, with_value);
        if let Some(module) = arguments.values("-m").first() {
            let file = format!("{}.py", module.replace('.', "/"));
            let has_arguments = command.arguments.last().is_some_and(|last| !last.ends_with(module));
            return Some(Self { file, way: Way::InInterpreter, has_arguments });
        }
        if arguments.is_given(runs_no_file) {
            None
        } else {
            Self::of_interpreter(command, &arguments, Way::InInterpreter)
        }
    }

    fn of_interpreter(command: &Command, arguments: &Arguments, way: Way) -> Option<Self> {
        let file = match arguments.operands[..] {
            [] | ["-", ..] => command.input_file.clone()?,
            [file, ..] => file.to_owned(),
        };
        Some(Self { file, way, has_arguments: arguments.operands.len() > 1 })
    }
}
