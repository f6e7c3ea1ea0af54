//! What a call of `just` runs.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::files::{self, Tree};
use super::targets::{self, Body, Rule, Targets};
use crate::shell::{self, Arguments, Command, Variable};
use crate::text::pattern;

const DEFAULT_FILES: [&str; 4] = ["justfile", "Justfile", "JUSTFILE", ".justfile"];

/// `import 'file'`, `mod name` or `mod name 'file'`.
static IMPORT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^(?:import|mod)\?? +([A-Za-z0-9_-]*) *['"]?([^'":]*)['"]? *$"#));
static ASSIGNMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:(alias|export|set) +)?([A-Za-z0-9_-]+) *:= *(.*)"));
/// The name, the parameters and the dependencies.
static HEADER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^@?([A-Za-z0-9_-]+)((?:[^:'"]|'[^']*'|"[^"]*")*):(.*)"#));
static INTERPOLATION: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{\{ *([A-Za-z0-9_]*).*?\}\}"));

pub fn targets(tree: &dyn Tree, command: &Command, script_folder: &Path) -> Result<Targets> {
    let arguments =
        Arguments::parse_leading(&command.arguments, "-f --justfile -d --working-directory --shell");
    let operands: Vec<_> = arguments.operands.iter().filter(|word| !word.contains('=')).collect();
    // `just tools/accept` looks for the justfile in `tools`.
    let search_from =
        operands.first().and_then(|first| first.rsplit_once('/')).map_or("", |(folder, _)| folder);
    let found = match arguments.values("-f --justfile").last() {
        Some(name) => files::matching(tree, &shell::join(&command.folder, name), script_folder)?,
        None => {
            files::nearest(tree, &shell::join(&command.folder, search_from), &DEFAULT_FILES, script_folder)?
        }
    };
    let Some(file) = found.first() else { return Ok(Targets::default()) };
    let folder = match arguments.values("-d --working-directory").last() {
        Some(folder) => shell::join(&command.folder, folder),
        None => files::folder_of(file).to_owned(),
    };
    let mut justfile = Justfile::default();
    justfile.read(tree, file, &folder)?;

    // An operand is a recipe, or an argument of the one before. Taking each for a recipe loses none.
    let last_part = |word: &&&str| word.rsplit(['/', ':']).next().unwrap_or_default().to_owned();
    let mut goals: Vec<_> = operands.iter().map(last_part).collect();
    if goals.is_empty() {
        goals.extend(justfile.rules.first().into_iter().flat_map(|rule| rule.names.clone()));
    }
    let mut bodies = Vec::new();
    for wanted in targets::rules_for(&justfile.rules, goals) {
        let lines: Vec<_> = wanted
            .rule
            .lines
            .iter()
            .map(|line| INTERPOLATION.replace_all(line, "$${${1}}").into_owned())
            .collect();
        let is_one_script = lines.first().is_some_and(|first| first.starts_with("#!"));
        let text = if is_one_script { lines.join("\n") } else { targets::in_separate_shells(&lines) };
        // A module's recipes run in the module's folder, and a setting can name another.
        for folder in &justfile.folders {
            bodies.push(Body { text: text.clone(), folder: folder.clone() });
        }
    }
    Ok(Targets { definitions: justfile.files, bodies, variables: justfile.variables })
}

/// A justfile with its imports and modules.
#[derive(Default)]
struct Justfile {
    files: Vec<PathBuf>,
    /// The folders in which its recipes may run.
    folders: Vec<PathBuf>,
    rules: Vec<Rule>,
    variables: Vec<Variable>,
}

impl Justfile {
    fn read(&mut self, tree: &dyn Tree, file: &Path, working_folder: &Path) -> Result<()> {
        if self.files.iter().any(|known| known == file) {
            return Ok(());
        }
        self.files.push(file.to_owned());
        if !self.folders.iter().any(|known| known == working_folder) {
            self.folders.push(working_folder.to_owned());
        }
        let own_folder = files::folder_of(file);
        let mut imports = Vec::new();
        for line in targets::logical_lines(&tree.text(file)?) {
            if line.starts_with([' ', '\t']) {
                if let Some(rule) = self.rules.last_mut() {
                    rule.lines.push(line.trim().to_owned());
                }
            } else if let Some(import) = IMPORT.captures(&line) {
                let (_, [module, path]) = import.extract();
                imports.push((module.to_owned(), path.to_owned()));
            } else if let Some(assignment) = ASSIGNMENT.captures(&line) {
                let name = assignment[2].to_owned();
                let value = assignment[3].trim().trim_matches(['\'', '"']).to_owned();
                match assignment.get(1).map(|keyword| keyword.as_str()) {
                    Some("alias") => self.rules.push(Rule {
                        names: vec![name],
                        prerequisites: vec![value],
                        lines: Vec::new(),
                    }),
                    Some("set") if name == "working-directory" => self.folders.push(own_folder.join(value)),
                    _ => self.variables.push(Variable { name, value }),
                }
            } else if let Some(header) = HEADER.captures(&line) {
                let (_, [name, _, dependencies]) = header.extract();
                let words = dependencies.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_');
                let prerequisites = words.filter(|word| !word.is_empty()).map(String::from).collect();
                self.rules.push(Rule { names: vec![name.to_owned()], prerequisites, lines: Vec::new() });
            }
        }
        for (module, path) in imports {
            let candidates = if path.is_empty() {
                vec![format!("{module}.just"), format!("{module}/mod.just"), format!("{module}/justfile")]
            } else {
                vec![path]
            };
            for candidate in candidates {
                for imported in files::matching(tree, &own_folder.join(candidate), own_folder)? {
                    let folder = if module.is_empty() { working_folder } else { files::folder_of(&imported) };
                    self.read(tree, &imported, folder)?;
                }
            }
        }
        Ok(())
    }
}
