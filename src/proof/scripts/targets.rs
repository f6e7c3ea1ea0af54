//! What make, just and the npm family have in common: named targets that run shell text.

use std::path::PathBuf;

use crate::shell::Variable;

/// What one call of a task runner runs.
#[derive(Default)]
pub struct Targets {
    /// The files that define the targets, if they do nothing else. A `package.json` is not listed.
    pub definitions: Vec<PathBuf>,
    pub bodies: Vec<Body>,
    pub variables: Vec<Variable>,
}

/// The shell text of one target.
pub struct Body {
    pub text: String,
    pub folder: PathBuf,
}

#[derive(Default)]
pub struct Rule {
    /// One may hold make's `%`.
    pub names: Vec<String>,
    pub prerequisites: Vec<String>,
    pub lines: Vec<String>,
}

/// A rule, and the name by which it was asked for.
pub struct Wanted<'r> {
    pub name: String,
    pub rule: &'r Rule,
    /// What the rule's `%` stands for.
    pub stem: String,
}

/// Ends a pattern rule that is its own prerequisite, such as `%: %.in`.
const MAX_TARGETS: usize = 2000;

/// The rules for `goals`, and for their prerequisites at any depth.
pub fn rules_for(rules: &[Rule], goals: Vec<String>) -> Vec<Wanted<'_>> {
    let mut wanted = Vec::new();
    let mut names = goals;
    let mut next = 0;
    while let Some(name) = names.get(next).filter(|_| next < MAX_TARGETS).cloned() {
        next += 1;
        let has_own_lines = rules.iter().any(|rule| rule.names.contains(&name) && !rule.lines.is_empty());
        for rule in rules {
            let stem = if rule.names.contains(&name) {
                Some("")
            } else if has_own_lines {
                None
            } else {
                rule.names.iter().find_map(|pattern| stem_of(&name, pattern))
            };
            let Some(stem) = stem else { continue };
            for prerequisite in &rule.prerequisites {
                let prerequisite = prerequisite.replace('%', stem);
                if !names.contains(&prerequisite) {
                    names.push(prerequisite);
                }
            }
            wanted.push(Wanted { name: name.clone(), rule, stem: stem.to_owned() });
        }
    }
    wanted
}

fn stem_of<'n>(name: &'n str, pattern: &str) -> Option<&'n str> {
    let (prefix, suffix) = pattern.split_once('%')?;
    name.strip_prefix(prefix)?.strip_suffix(suffix)
}

/// One script in which each line has a shell of its own, without the marks that silence a line.
pub fn in_separate_shells(lines: &[String]) -> String {
    lines.iter().map(|line| format!("(:\n{}\n)\n", without_marks(line))).collect()
}

pub fn without_marks(line: &str) -> &str {
    line.trim_start_matches(['@', '-', '+', ' ', '\t'])
}

/// The lines of a file, with each that ends in a backslash joined to the next.
pub fn logical_lines(text: &str) -> Vec<String> {
    text.replace("\r\n", "\n").replace("\\\n", " ").lines().map(String::from).collect()
}
