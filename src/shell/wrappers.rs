//! Programs such as `env` and `timeout`, which run the command that follows their own arguments.

use super::{Arguments, Variable, program_name};

struct Wrapper {
    /// The program, and its subcommand if it has one.
    name: &'static [&'static str],
    flags: &'static str,
    options_with_value: &'static str,
    /// The options whose value is the folder that the command runs in.
    folder_options: &'static str,
    /// How many operands come before the command.
    own_operands: usize,
}

const fn wrapper(
    name: &'static [&'static str],
    flags: &'static str,
    options_with_value: &'static str,
) -> Wrapper {
    Wrapper { name, flags, options_with_value, folder_options: "", own_operands: 0 }
}

const WRAPPERS: [Wrapper; 22] = [
    wrapper(&["!"], "", ""),
    wrapper(&["builtin"], "", ""),
    wrapper(&["command"], "-p", ""),
    wrapper(&["doas"], "-n", "-u -C"),
    Wrapper {
        folder_options: "-C --chdir",
        ..wrapper(&["env"], "-i --ignore-environment -v", "-u --unset -C --chdir -S --split-string")
    },
    wrapper(&["exec"], "-c -l", "-a"),
    wrapper(&["nice"], "-0 -1 -2 -3 -4 -5 -6 -7 -8 -9", "-n --adjustment"),
    wrapper(&["nohup"], "", ""),
    wrapper(&["setsid"], "-c -f -w --fork --wait", ""),
    wrapper(&["stdbuf"], "", "-i -o -e --input --output --error"),
    Wrapper {
        folder_options: "-D --chdir",
        ..wrapper(
            &["sudo"],
            "-A -b -E -H -i -k -n -s -S --preserve-env",
            "-u --user -g --group -p -D --chdir",
        )
    },
    wrapper(&["time"], "-p -v", "-f --format -o --output"),
    Wrapper {
        own_operands: 1,
        ..wrapper(&["timeout"], "-v --foreground --preserve-status", "-k --kill-after -s --signal")
    },
    wrapper(
        &["xargs"],
        "-0 -r -t -x --null --no-run-if-empty",
        "-a -d -E -I -L -n -P -s --max-args --max-procs",
    ),
    wrapper(&["bundle", "exec"], "", ""),
    wrapper(&["cross-env"], "", ""),
    wrapper(&["npm", "exec"], "-y --yes --no", "--package"),
    wrapper(&["npx"], "-y --yes --no --no-install", "-p --package"),
    wrapper(&["pipenv", "run"], "", ""),
    wrapper(&["pnpm", "exec"], "", ""),
    wrapper(&["poetry", "run"], "", ""),
    Wrapper {
        folder_options: "--directory",
        ..wrapper(
            &["uv", "run"],
            "-q --quiet --frozen --locked --no-sync --all-extras",
            "--with --extra --group -p --python --project --directory",
        )
    },
];

/// A command without its wrappers.
#[derive(Default)]
pub struct Unwrapped {
    pub words: Vec<String>,
    pub variables: Vec<Variable>,
    /// The folders that the wrappers change to, outermost first.
    pub folders: Vec<String>,
    /// A wrapper has an unknown option, so the first word may be that option's value and not the program.
    pub is_uncertain: bool,
}

/// How many wrappers around one command are followed.
const MAX_WRAPPERS: usize = 16;

pub fn unwrap(mut words: Vec<String>) -> Unwrapped {
    let mut found = Unwrapped::default();
    for _ in 0..MAX_WRAPPERS {
        let inner = WRAPPERS.iter().find(|wrapper| wrapper.starts(&words));
        match inner.and_then(|wrapper| wrapper.command_in(&words, &mut found)) {
            Some(inner) => words = inner,
            None => return Unwrapped { words, ..found },
        }
    }
    Unwrapped { words, is_uncertain: true, ..found }
}

impl Wrapper {
    fn starts(&self, words: &[String]) -> bool {
        words.len() >= self.name.len()
            && self.name.iter().zip(words).all(|(name, word)| *name == program_name(word))
    }

    /// The words of the command that it runs, if it runs one. What else it does is added to `found`.
    fn command_in(&self, words: &[String], found: &mut Unwrapped) -> Option<Vec<String>> {
        let arguments = Arguments::parse_leading(&words[self.name.len()..], self.options_with_value);
        if self.name == ["command"] && arguments.has("-v -V") {
            return None;
        }
        found.is_uncertain |= !arguments.has_only(&format!("{} {}", self.flags, self.options_with_value));
        found.folders.extend(arguments.values(self.folder_options).into_iter().map(String::from));

        let mut operands = Vec::new();
        for line in arguments.values("-S --split-string") {
            operands.extend(shell_words::split(line).unwrap_or_default());
        }
        operands.extend(arguments.operands.iter().skip(self.own_operands).map(|word| word.to_string()));

        let start =
            operands.iter().position(|word| word != "-" && !word.contains('=')).unwrap_or(operands.len());
        for (name, value) in operands[..start].iter().filter_map(|word| word.split_once('=')) {
            found.variables.push(Variable { name: name.into(), value: value.into() });
        }
        Some(operands.split_off(start))
    }
}
