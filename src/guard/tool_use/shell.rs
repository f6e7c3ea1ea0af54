//! The commands in a shell script, as far as they can be known without running it.

use anyhow::{Context, Result};
use tree_sitter::{Node, Parser};

/// How many shells within shells are followed.
const DEEPEST: u8 = 8;
const SHELLS: [&str; 5] = ["sh", "bash", "zsh", "dash", "ksh"];
/// Each runs a command that follows its own arguments.
const WRAPPERS: [&str; 13] = [
    "env", "command", "builtin", "exec", "sudo", "doas", "time", "timeout", "nohup", "nice", "setsid",
    "stdbuf", "xargs",
];
/// What is looked for among a wrapper's arguments, besides shells.
const WRAPPED: [&str; 5] = ["git", "git-tf", "gh", "bd", "eval"];

#[derive(Default)]
pub struct Script {
    /// The words of each command, unquoted, with the program's folder left off. Expansions stay as written.
    pub commands: Vec<Vec<String>>,
    /// The names of the variables that it sets.
    pub variables: Vec<String>,
    /// Part of it could not be read.
    pub has_gaps: bool,
}

impl Script {
    pub fn parse(source: &str) -> Result<Self> {
        let mut script = Self::default();
        script.read(source, 0)?;
        Ok(script)
    }

    fn read(&mut self, source: &str, depth: u8) -> Result<()> {
        if depth > DEEPEST {
            self.has_gaps = true;
            return Ok(());
        }
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into())?;
        let tree = parser.parse(source, None).context("the shell parser gave up")?;
        self.has_gaps |= tree.root_node().has_error();
        let mut pending = vec![tree.root_node()];
        while let Some(node) = pending.pop() {
            match node.kind() {
                "command" => self.add(node, source, depth)?,
                "variable_assignment" => {
                    self.variables.extend(node.child_by_field_name("name").map(|name| word(name, source)));
                }
                _ => {}
            }
            pending.extend(node.named_children(&mut node.walk()));
        }
        Ok(())
    }

    fn add(&mut self, command: Node, source: &str, depth: u8) -> Result<()> {
        let redirects = redirects(command);
        let mut nodes = [field(command, "name"), field(command, "argument")].concat();
        // The grammar takes the words after `>file` for more files.
        for redirect in &redirects {
            nodes.extend(field(*redirect, "destination").into_iter().skip(1));
            nodes.extend(field(*redirect, "argument"));
        }
        let mut words: Vec<_> = nodes.into_iter().map(|node| word(node, source)).collect();
        if words.first().is_some_and(|first| WRAPPERS.contains(&program(first))) {
            let is_wrapped = |word: &String| WRAPPED.iter().chain(&SHELLS).any(|name| *name == program(word));
            let own = words.drain(..words.iter().position(is_wrapped).unwrap_or(words.len()));
            self.variables.extend(own.filter_map(|word| Some(word.split_once('=')?.0.to_owned())));
        }
        let Some((first, arguments)) = words.split_first_mut() else { return Ok(()) };
        *first = program(first).to_owned();
        if first == "eval" {
            self.read(&arguments.join(" "), depth + 1)?;
        } else if SHELLS.contains(&first.as_str()) {
            let is_c = |word: &String| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
            let given = arguments.iter().skip_while(|word| !is_c(word)).find(|word| !word.starts_with('-'));
            let piped = || redirects.iter().find_map(|redirect| input(*redirect, source));
            if let Some(inner) = given.cloned().or_else(piped) {
                self.read(&inner, depth + 1)?;
            } else if arguments.iter().all(|word| word.starts_with('-')) {
                self.has_gaps |= command.prev_sibling().is_some_and(|before| before.kind() == "|");
            }
        }
        self.commands.push(words);
        Ok(())
    }
}

fn field<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

/// The grammar hangs the last command's redirects on the whole list or pipeline.
fn redirects(command: Node) -> Vec<Node> {
    let mut found = field(command, "redirect");
    let around = std::iter::successors(command.parent(), Node::parent);
    for node in around {
        if node.kind() == "redirected_statement" {
            found.extend(field(node, "redirect"));
        }
        if node.end_byte() != command.end_byte() {
            break;
        }
    }
    found
}

/// The text of a here-document or a here-string.
fn input(redirect: Node, source: &str) -> Option<String> {
    if redirect.kind() == "herestring_redirect" {
        return Some(word(redirect.named_child(0)?, source));
    }
    let body = redirect.named_children(&mut redirect.walk()).find(|child| child.kind() == "heredoc_body")?;
    Some(source[body.byte_range()].to_owned())
}

fn word(node: Node, source: &str) -> String {
    let written = &source[node.byte_range()];
    let quoted = if node.kind() == "ansi_c_string" { written.trim_start_matches('$') } else { written };
    match shell_words::split(quoted).as_deref() {
        Ok([only]) => only.clone(),
        _ => written.to_owned(),
    }
}

fn program(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}
