//! The programs that a command starts, also through npm scripts, shell scripts and make targets.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::parse::regex;
use crate::shell::{self, Output, Script};
use crate::text;

/// How many scripts are read for one command. It also ends a script that calls itself.
const MAX_SCRIPTS: usize = 32;
const MAX_SCRIPT_BYTES: u64 = 256 << 10;

#[derive(Debug)]
pub struct Invocation {
    /// Without its folder or launcher: `pytest` for `.venv/bin/python -m pytest`.
    pub program: String,
    pub arguments: Vec<String>,
    pub folder: PathBuf,
    /// No pipe or file takes its output, so nothing depends on what it prints.
    pub is_output_shown: bool,
}

impl Invocation {
    /// Whether it is `name`, which is a program and perhaps a subcommand: "pytest" or "go test".
    pub fn is(&self, name: &str) -> bool {
        match name.split_once(' ') {
            Some((program, subcommand)) => self.program == program && self.has(&[subcommand]),
            None => self.program == name,
        }
    }

    /// Whether one of `options` is given, alone or as `option=value`.
    pub fn has(&self, options: &[&str]) -> bool {
        self.arguments.iter().any(|word| options.contains(&word.split('=').next().unwrap_or(word)))
    }

    /// The values of `option`, given as `option value` or `option=value`.
    pub fn values(&self, option: &str) -> Vec<&str> {
        let mut values = Vec::new();
        for (index, word) in self.arguments.iter().enumerate() {
            if word == option {
                values.extend(self.arguments.get(index + 1).map(String::as_str));
            } else if let Some((name, value)) = word.split_once('=')
                && name == option
            {
                values.push(value);
            }
        }
        values
    }
}

/// What `command` starts when it runs in `dir`, as far as that can be read from files.
pub fn invocations(command: &str, dir: &Path) -> Vec<Invocation> {
    let mut found = Vec::new();
    let mut unread = vec![(command.to_owned(), dir.to_owned(), true)];
    for _ in 0..MAX_SCRIPTS {
        let Some((source, folder, is_shown)) = unread.pop() else { break };
        for command in Script::parse(&source).commands {
            let folder = folder.join(&command.folder);
            let is_output_shown = is_shown && command.output == Output::Shown;
            if let Some(script) = script_behind(&command, &folder) {
                unread.push((script, folder.clone(), is_output_shown));
            }
            let (program, arguments) = without_launcher(&command);
            found.push(Invocation { program, arguments, folder, is_output_shown });
        }
    }
    found
}

fn without_launcher(command: &shell::Command) -> (String, Vec<String>) {
    let name = command.name();
    let words = &command.arguments;
    let start = if name.starts_with("python") || name == "coverage" {
        // The first `-m` may start coverage, and the last may be pytest's own.
        words.windows(2).position(|pair| pair == ["-m", "pytest"]).map(|option| option + 1)
    } else if ["yarn", "pnpm", "bunx", "c8", "nyc"].contains(&name) {
        words.iter().position(|word| !word.starts_with('-') && word != "run")
    } else {
        None
    };
    match start.and_then(|start| words[start..].split_first()) {
        Some((program, arguments)) => (program.clone(), arguments.to_vec()),
        None => (name.to_owned(), words.clone()),
    }
}

/// The shell text that `command` runs, if it is a script of the project's.
fn script_behind(command: &shell::Command, folder: &Path) -> Option<String> {
    match command.name() {
        "npm" | "pnpm" | "yarn" => package_script(&command.arguments, folder),
        "bun" if command.arguments.first().is_some_and(|word| word == "run") => {
            package_script(&command.arguments, folder)
        }
        "make" => make_recipes(&command.arguments, folder),
        _ if command.is_shell() => {
            let arguments = command.shell_arguments();
            let (file, rest) = arguments.operands.split_first()?;
            Some(with_arguments(&read_script(&folder.join(file))?, rest))
        }
        _ if command.program.contains('/') => {
            let script = read_script(&folder.join(&command.program))?;
            let interpreter = script.lines().next()?.strip_prefix("#!")?;
            let is_shell = interpreter.split(['/', ' ']).any(|word| shell::SHELLS.contains(&word));
            is_shell.then(|| with_arguments(&script, &command.arguments))
        }
        _ => None,
    }
}

fn with_arguments(script: &str, arguments: &[impl AsRef<str>]) -> String {
    script.replace("\"$@\"", &shell_words::join(arguments))
}

/// A small regular file. Reading a pipe or a device might never end.
pub fn read_script(path: &Path) -> Option<String> {
    let metadata = fs::metadata(path).ok()?;
    if !metadata.is_file() || metadata.len() > MAX_SCRIPT_BYTES {
        return None;
    }
    Some(text::from_file(&fs::read(path).ok()?).replace("\r\n", "\n"))
}

/// The script of package.json that `arguments` name, with the arguments that are passed on to it.
fn package_script(arguments: &[String], folder: &Path) -> Option<String> {
    let is_name = |word: &String| !word.starts_with('-') && word != "run" && word != "run-script";
    let position = arguments.iter().position(is_name)?;
    let name = if arguments[position] == "t" { "test" } else { &arguments[position] };
    let manifest: serde_json::Value =
        serde_json::from_str(&read_script(&folder.join("package.json"))?).ok()?;
    let script = manifest["scripts"][name].as_str()?;
    let passed_on = arguments[position + 1..].iter().filter(|word| *word != "--");
    Some(format!("{script} {}", shell_words::join(passed_on)))
}

/// The recipes of the targets in `arguments` and of their prerequisites. Only plain variables are filled in.
fn make_recipes(arguments: &[String], folder: &Path) -> Option<String> {
    let options = shell::Arguments::parse(arguments, "-C -f --directory --file");
    if options.is_given("-C -f --directory --file") {
        return None;
    }
    let names = ["GNUmakefile", "makefile", "Makefile"];
    let makefile = names.iter().find_map(|name| read_script(&folder.join(name)))?.replace("\\\n", " ");

    let mut variables = BTreeMap::from([("MAKE", "make")]);
    for assignment in regex!(r"^([A-Za-z0-9_]+) *[:?]?= *(.*)").captures_iter(&makefile) {
        let (_, [name, value]) = assignment.extract();
        variables.insert(name, value);
    }
    let mut wanted = Vec::new();
    for operand in options.operands {
        match operand.split_once('=') {
            Some((name, value)) => drop(variables.insert(name, value)),
            None if operand.parse::<u32>().is_ok() => {} // The value of `-j`.
            None => wanted.push(operand),
        }
    }

    let rule = regex!(r"^([A-Za-z0-9_][^:=\n]*):([^=\n]*)\n((?:\t.*\n?|#.*\n|\n)*)");
    let rules: Vec<[&str; 3]> = rule.captures_iter(&makefile).map(|rule| rule.extract().1).collect();
    if wanted.is_empty() {
        wanted.push(rules.first()?[0].split_whitespace().next()?);
    }
    let mut script = String::new();
    let mut unused = rules;
    while let Some(target) = wanted.pop() {
        let is_for_target =
            |[targets, ..]: &mut [&str; 3]| targets.split_whitespace().any(|name| name == target);
        for [_, prerequisites, recipe] in unused.extract_if(.., is_for_target) {
            wanted.extend(prerequisites.split('#').next().unwrap_or_default().split_whitespace());
            for line in recipe.lines().filter(|line| line.starts_with('\t')) {
                // Each line has a shell of its own, so a `cd` ends with it.
                script += &format!("( {}\n)\n", line.trim_start_matches(['\t', '@', '-', '+']));
            }
        }
    }
    // Twice, for a variable that is made of others.
    for _ in 0..2 {
        let reference = regex!(r"\$[({]([A-Za-z0-9_]+)[)}]");
        let value = |reference: &regex::Captures| {
            text::shorten(variables.get(&reference[1]).unwrap_or(&""), 200).into_owned()
        };
        script = reference.replace_all(&script, value).into_owned();
        if script.len() as u64 > MAX_SCRIPT_BYTES {
            return None;
        }
    }
    Some(script.replace("$$", "$"))
}
