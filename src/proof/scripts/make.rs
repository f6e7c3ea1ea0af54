//! What a call of `make` runs. Every branch of a conditional counts, and of its functions only `shell` and
//! `wildcard` are understood.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::{Captures, Regex};

use super::files::{self, Tree};
use super::targets::{self, Body, Rule, Targets, Wanted};
use crate::shell::{self, Arguments, Command, Variable};
use crate::text::pattern;

const DEFAULT_FILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const OPTIONS_WITH_VALUE: &str = "-C --directory -f --file --makefile -I --include-dir -o -W";
/// How many levels of variables within variables are expanded, and the size at which that stops early.
const MAX_EXPANSIONS: usize = 8;
const MAX_EXPANDED_BYTES: usize = 16 << 10;

static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^ *(?:(?:export|override) +)*([A-Za-z0-9_.-]+)[ \t]*(:{0,3}=|[?+!]=)[ \t]*(.*)")
});
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\$\$|\$[({](?:call +)?([A-Za-z0-9_.-]+)(,[^(){}]*)?[)}]|\$\(wildcard +([^()]*)\)")
});

pub fn targets(tree: &dyn Tree, command: &Command, script_folder: &Path) -> Result<Targets> {
    let arguments = Arguments::parse(&command.arguments, OPTIONS_WITH_VALUE);
    let mut folder = command.folder.clone();
    for next in arguments.values("-C --directory") {
        folder = shell::join(&folder, next);
    }
    let mut makefile = Makefile { folder, ..Makefile::default() };
    let mut goals = Vec::new();
    for operand in &arguments.operands {
        match operand.split_once('=') {
            Some((name, value)) => drop(makefile.overrides.insert(name.into(), value.into())),
            // The number after `-j`.
            None if operand.parse::<u32>().is_ok() => {}
            None => goals.push(operand.to_string()),
        }
    }

    let named = arguments.values("-f --file --makefile");
    for name in if named.is_empty() { DEFAULT_FILES.to_vec() } else { named } {
        makefile.include(tree, name, script_folder)?;
    }
    if goals.is_empty() {
        goals.extend(makefile.default_goal());
    } else if goals.iter().any(|goal| shell::is_expanded(goal)) {
        goals.extend(makefile.rules.iter().flat_map(|rule| rule.names.clone()));
    }

    let bodies =
        targets::rules_for(&makefile.rules, goals).iter().map(|wanted| makefile.body(wanted)).collect();
    Ok(Targets { bodies, variables: makefile.all_values, definitions: makefile.files })
}

/// A makefile with all that it includes.
#[derive(Default)]
struct Makefile {
    folder: PathBuf,
    files: Vec<PathBuf>,
    rules: Vec<Rule>,
    variables: BTreeMap<String, String>,
    /// The variables of the command line, which win.
    overrides: BTreeMap<String, String>,
    /// Every value that a variable is given, for recipes that read it from the environment.
    all_values: Vec<Variable>,
}

impl Makefile {
    fn include(&mut self, tree: &dyn Tree, name: &str, script_folder: &Path) -> Result<()> {
        for file in files::matching(tree, &shell::join(&self.folder, name), script_folder)? {
            if !self.files.contains(&file) {
                self.files.push(file.clone());
                self.read(tree, &file)?;
            }
        }
        Ok(())
    }

    fn read(&mut self, tree: &dyn Tree, file: &Path) -> Result<()> {
        let mut lines = targets::logical_lines(&tree.text(file)?).into_iter();
        while let Some(line) = lines.next() {
            if let Some(recipe_line) = line.strip_prefix('\t')
                && let Some(rule) = self.rules.last_mut()
            {
                rule.lines.push(recipe_line.to_owned());
                continue;
            }
            let line = line.split('#').next().unwrap_or_default().trim();
            let (first_word, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
            if let Some(assignment) = ASSIGNMENT.captures(line) {
                let (_, [name, operator, value]) = assignment.extract();
                self.assign(name, operator, value);
            } else if first_word == "define" {
                let body: Vec<_> = lines.by_ref().take_while(|line| line.trim() != "endef").collect();
                let body: Vec<_> = body.iter().map(|line| targets::without_marks(line)).collect();
                self.assign(rest.trim_end_matches([' ', ':', '=']), "=", &body.join("\n"));
            } else if ["include", "-include", "sinclude"].contains(&first_word) {
                for name in self.expand(rest).split_whitespace() {
                    self.include(tree, name, files::folder_of(file))?;
                }
            } else if !first_word.starts_with("ifeq") && !first_word.starts_with("ifneq") {
                self.add_rule(line);
            }
        }
        Ok(())
    }

    fn assign(&mut self, name: &str, operator: &str, value: &str) {
        let value = match (operator, self.variables.get(name)) {
            ("+=", Some(earlier)) => format!("{earlier} {value}"),
            ("!=", _) => format!("$(shell {value})"),
            _ => value.to_owned(),
        };
        self.all_values.push(Variable { name: name.into(), value: self.expand(&value) });
        self.variables.insert(name.into(), value);
    }

    /// Reads `names: prerequisites; recipe`.
    fn add_rule(&mut self, line: &str) {
        let (head, recipe_line) = line.split_once(';').unwrap_or((line, ""));
        let head = self.expand(head);
        let Some((names, prerequisites)) = head.split_once(':') else { return };
        let prerequisites = prerequisites.trim_start_matches(':');
        if let Some(assignment) = ASSIGNMENT.captures(prerequisites) {
            let (_, [name, operator, value]) = assignment.extract();
            return self.assign(name, operator, value);
        }
        let words =
            |text: &str| text.split_whitespace().filter(|word| *word != "|").map(String::from).collect();
        let lines = if recipe_line.is_empty() { Vec::new() } else { vec![recipe_line.to_owned()] };
        self.rules.push(Rule { names: words(names), prerequisites: words(prerequisites), lines });
    }

    fn default_goal(&self) -> Option<String> {
        if let Some(goal) = self.variables.get(".DEFAULT_GOAL") {
            return Some(self.expand(goal));
        }
        let mut names = self.rules.iter().flat_map(|rule| &rule.names);
        names.find(|name| !name.starts_with('.') && !name.contains('%')).cloned()
    }

    /// Replaces the variables that are known, and leaves `$$` as it is.
    fn expand(&self, text: &str) -> String {
        let replace = |found: &Captures| {
            if let Some(patterns) = found.get(3) {
                return patterns.as_str().to_owned();
            }
            let Some(name) = found.get(1).map(|name| name.as_str()) else { return found[0].to_owned() };
            let mut value = match (name, self.overrides.get(name).or(self.variables.get(name))) {
                (_, Some(value)) => value.clone(),
                ("MAKE", None) => "make".into(),
                ("SHELL", None) => "sh".into(),
                ("CURDIR", None) => ".".into(),
                (_, None) => format!("${{{name}}}"),
            };
            let call_arguments = found.get(2).map_or("", |arguments| arguments.as_str());
            for (number, argument) in call_arguments.split(',').enumerate().skip(1) {
                value =
                    value.replace(&format!("$({number})"), argument).replace(&format!("${number}"), argument);
            }
            value
        };
        let mut text = text.trim().to_owned();
        for _ in 0..MAX_EXPANSIONS {
            if text.len() < MAX_EXPANDED_BYTES {
                text = REFERENCE.replace_all(&text, replace).into_owned();
            }
        }
        text
    }

    fn body(&self, Wanted { name, rule, stem }: &Wanted) -> Body {
        let prerequisites: Vec<_> = rule.prerequisites.iter().map(|name| name.replace('%', stem)).collect();
        let mut lines = Vec::new();
        for line in &rule.lines {
            let line = self.expand(line);
            let parts = line.split("$$").map(|part| {
                part.replace("$@", name)
                    .replace("$<", prerequisites.first().map_or("", String::as_str))
                    .replace("$^", &prerequisites.join(" "))
                    .replace("$*", stem)
                    .replace("$(shell ", "$(")
            });
            lines.push(parts.collect::<Vec<_>>().join("$"));
        }
        let text = if self.rules.iter().any(|rule| rule.names == [".ONESHELL"]) {
            lines.iter().map(|line| format!("{}\n", targets::without_marks(line))).collect()
        } else {
            targets::in_separate_shells(&lines)
        };
        Body { text, folder: self.folder.clone() }
    }
}
