//! The scripts behind a recipe or a check: every file of the project that helps to decide its result.
//!
//! It follows the command through `cd`, inner shells, make, just, the npm family and other scripts.
//! [`role`] keeps the source under test out.

mod files;
mod invocation;
mod just;
mod make;
mod package;
mod role;
mod targets;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

pub use files::{CommitTree, normalize};
pub use invocation::Invocation;

use crate::shell::{self, Command, Output, Script, Variable};
use files::Tree;
use invocation::Way;
use role::{Role, Use};

/// Programs that only read or move a file that is named to them.
const FILE_TOOLS: &str =
    "[ test grep egrep fgrep rg cat head tail wc ls diff cmp sed cut sort jq git stat echo printf
    cp mv rm chmod touch mkdir shellcheck";
/// Ends a script that calls itself from an ever deeper folder.
const MAX_FOLDER_DEPTH: usize = 32;

/// The files that a command reaches.
#[derive(Debug, Default)]
pub struct Reached {
    /// The scripts that the command line itself names, and the files that define its targets.
    pub direct: BTreeSet<PathBuf>,
    /// The scripts behind those.
    pub indirect: BTreeSet<PathBuf>,
    /// Files that are probably the source under test, although their exit code counts.
    pub doubtful: BTreeSet<PathBuf>,
}

/// What `command` reaches when it is run at the top of `tree`.
pub fn reached_by(command: &str, tree: &dyn Tree) -> Result<Reached> {
    let start = Text { source: command.to_owned(), is_command_line: true, ..Text::default() };
    let mut search = Search { tree, reached: Reached::default(), unread: vec![start], seen: HashSet::new() };
    while let Some(text) = search.unread.pop() {
        search.read(&text)?;
    }
    Ok(search.reached)
}

/// Shell text that the command runs: the command line, a script or a target's body.
#[derive(Default)]
struct Text {
    source: String,
    /// The folder in which it starts.
    folder: PathBuf,
    /// The script that holds it.
    file: Option<PathBuf>,
    /// The variables that it inherits.
    variables: Vec<Variable>,
    is_command_line: bool,
    /// It is one of a whole folder of scripts, as the tests of a suite are. What they load is the source.
    is_one_of_many: bool,
}

impl Text {
    fn script_folder(&self) -> &Path {
        self.file.as_deref().map_or(&self.folder, files::folder_of)
    }
}

struct Search<'t> {
    tree: &'t dyn Tree,
    reached: Reached,
    unread: Vec<Text>,
    /// Each text that has been queued, with its folder.
    seen: HashSet<(String, PathBuf)>,
}

/// A command in its surroundings.
struct Site<'a> {
    command: &'a Command,
    later: &'a [Command],
    text: &'a Text,
    variables: &'a [Variable],
}

impl Search<'_> {
    fn read(&mut self, text: &Text) -> Result<()> {
        let script = Script::parse(&text.source);
        let variables = [&text.variables[..], &script.variables].concat();
        for (index, written) in script.commands.iter().enumerate() {
            for command in readings(written, &text.folder, &variables) {
                let site = Site {
                    command: &command,
                    later: &script.commands[index + 1..],
                    text,
                    variables: &variables,
                };
                self.follow_targets(&site)?;
                if let Some(invocation) = Invocation::of(&command) {
                    self.follow_invocation(&site, &invocation)?;
                }
                // `cat x | sh` and `eval "$(cat x)"` run a file that only `cat` names.
                let is_run_from_cat = command.name() == "cat"
                    && (script.has_gaps || site.later.iter().any(|later| later.program.starts_with("$(")));
                self.follow_arguments(&site, is_run_from_cat)?;
            }
        }
        Ok(())
    }

    fn follow_targets(&mut self, site: &Site) -> Result<()> {
        let find = match site.command.name() {
            "make" | "gmake" => make::targets,
            "just" => just::targets,
            name if package::PROGRAMS.contains(&name) => package::targets,
            _ => return Ok(()),
        };
        let targets = find(self.tree, site.command, site.text.script_folder())?;
        for file in targets.definitions {
            self.add_script(file, site);
        }
        // What `make run | grep 5` runs is the source under test, and the output is piped on from each line.
        let is_read = site.command.output == Output::Read;
        for body in targets.bodies {
            self.queue(Text {
                source: if is_read { format!("{{ :\n{}\n}} | grep", body.text) } else { body.text },
                folder: body.folder,
                variables: [site.variables, &targets.variables].concat(),
                is_one_of_many: site.text.is_one_of_many,
                ..Text::default()
            });
        }
        Ok(())
    }

    fn follow_invocation(&mut self, site: &Site, invocation: &Invocation) -> Result<()> {
        let is_on_path = invocation.way == Way::Directly && !invocation.file.contains(['/', '$']);
        if is_on_path {
            return Ok(());
        }
        for (file, is_one_of_many) in self.files_named(&invocation.file, site)? {
            let source = self.tree.text(&file)?;
            let functions =
                if invocation.way == Way::Sourced { Script::parse(&source).functions } else { Vec::new() };
            let usage = Use {
                file: &file,
                invocation,
                output: site.command.output,
                later: site.later,
                caller: site.text.file.as_deref(),
                is_on_command_line: site.text.is_command_line,
                functions: &functions,
            };
            match usage.role() {
                Role::Script => self.follow_script(file, source, invocation.way, is_one_of_many, site)?,
                Role::Doubtful if !site.text.is_one_of_many => drop(self.reached.doubtful.insert(file)),
                Role::Doubtful | Role::Source => {}
            }
        }
        Ok(())
    }

    /// An unknown program, such as a test runner or a shell function, may run a test script that it is given.
    fn follow_arguments(&mut self, site: &Site, runs_them_all: bool) -> Result<()> {
        let command = site.command;
        let is_file_tool = FILE_TOOLS.split_whitespace().any(|tool| tool == command.name());
        if is_file_tool && !runs_them_all || command.is_shell() && command.shell_arguments().has("-n") {
            return Ok(());
        }
        for argument in command.arguments.iter().filter(|word| !word.starts_with('-')) {
            // A suite has very many arguments such as `$tmp/out`, and each search for one reads the whole listing.
            let words = files::expand(argument, site.variables);
            let may_name_test = |word: &String| role::has_test_name(&shell::join(&command.folder, word));
            if !runs_them_all && !words.iter().any(may_name_test) {
                continue;
            }
            for (file, is_one_of_many) in self.files_named(argument, site)? {
                if runs_them_all || role::has_test_name(&file) && !role::is_document(&file) {
                    let source = self.tree.text(&file)?;
                    self.follow_script(file, source, Way::Directly, is_one_of_many, site)?;
                }
            }
        }
        Ok(())
    }

    /// The files that `word` may name, each with whether a wildcard found it.
    fn files_named(&self, word: &str, site: &Site) -> Result<Vec<(PathBuf, bool)>> {
        let mut found = Vec::new();
        for word in files::expand(word, site.variables) {
            let path = shell::join(&site.command.folder, &word);
            for file in files::matching(self.tree, &path, site.text.script_folder())? {
                found.push((file, files::is_wildcard(&path)));
            }
        }
        Ok(found)
    }

    fn follow_script(
        &mut self,
        file: PathBuf,
        source: String,
        way: Way,
        is_one_of_many: bool,
        site: &Site,
    ) -> Result<()> {
        self.add_script(file.clone(), site);
        let is_shell = match way {
            Way::InShell | Way::Sourced => true,
            Way::InInterpreter => false,
            Way::Directly => is_shell_script(&file, &source),
        };
        if !is_shell {
            return self.follow_neighbours(&file, source);
        }
        self.queue(Text {
            source,
            folder: site.command.folder.clone(),
            file: Some(file),
            variables: site.variables.to_vec(),
            is_command_line: false,
            is_one_of_many: is_one_of_many || site.text.is_one_of_many,
        });
        Ok(())
    }

    /// A script in another language is not parsed. The files in its folder whose names it mentions count with it.
    fn follow_neighbours(&mut self, script: &Path, source: String) -> Result<()> {
        if role::lies_with_source(script) || !role::is_tool(script) {
            return Ok(());
        }
        let neighbours = files::matching(self.tree, &files::folder_of(script).join("*"), Path::new(""))?;
        let mut unread = vec![source];
        while let Some(source) = unread.pop() {
            let words: HashSet<_> =
                source.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-').collect();
            for file in neighbours.iter().filter(|file| *file != script) {
                let is_mentioned = words.contains(&*file.file_stem().unwrap_or_default().to_string_lossy());
                if is_mentioned && self.reached.indirect.insert(file.clone()) {
                    unread.push(self.tree.text(file)?);
                }
            }
        }
        Ok(())
    }

    fn add_script(&mut self, file: PathBuf, site: &Site) {
        if site.text.is_command_line {
            self.reached.direct.insert(file);
        } else {
            self.reached.indirect.insert(file);
        }
    }

    fn queue(&mut self, mut text: Text) {
        text.folder = normalize(&text.folder).unwrap_or(text.folder);
        let place = text.folder.join(text.file.as_deref().unwrap_or(Path::new("")));
        if text.folder.iter().count() <= MAX_FOLDER_DEPTH && self.seen.insert((text.source.clone(), place)) {
            self.unread.push(text);
        }
    }
}

/// The commands that `written` may stand for, with its folder counted from the top of the project.
/// A variable can hold the folder, the program with its options, or an interpreter that nothing here names.
fn readings(written: &Command, start: &Path, variables: &[Variable]) -> Vec<Command> {
    let mut word_lists = Vec::new();
    for program in files::expand(&written.program, variables) {
        let is_several_words = program != written.program && !shell::is_expanded(&program);
        let words =
            if is_several_words { shell_words::split(&program).unwrap_or_default() } else { vec![program] };
        if words.first().is_some_and(|first| shell::is_expanded(first) && !first.contains('/')) {
            word_lists.push([&["sh".to_owned()], &written.arguments[..]].concat());
        }
        word_lists.push([words, written.arguments.clone()].concat());
    }

    let mut commands = Vec::new();
    for folder in files::expand(&written.folder.to_string_lossy(), variables) {
        for words in &word_lists {
            let Some((program, arguments)) = words.split_first() else { continue };
            commands.push(Command {
                program: program.clone(),
                arguments: arguments.to_vec(),
                folder: shell::join(start, &folder),
                input_file: written.input_file.clone(),
                output: written.output,
            });
        }
    }
    commands
}

/// Whether a file that is executed directly is read by a shell.
fn is_shell_script(file: &Path, source: &str) -> bool {
    match source.lines().next().filter(|first| first.starts_with("#!")) {
        Some(first) => first.split([' ', '/']).any(|word| shell::SHELLS.contains(&word) || word == "bats"),
        None => !source.contains('\0') && file.extension().is_none_or(|end| end == "sh" || end == "bash"),
    }
}
