//! Reading words and redirects from tree-sitter's syntax tree for bash.

use tree_sitter::{Node, Parser, Tree};

pub fn parse(source: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    parser.parse(source, None)
}

pub fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

pub fn field<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

pub fn field_words(node: Node, name: &str, source: &str) -> Vec<String> {
    field(node, name).into_iter().map(|child| word(child, source)).collect()
}

/// The first word of a simple command. Empty for any other statement.
pub fn program(statement: Node, source: &str) -> String {
    field_words(statement, "name", source).concat()
}

/// The program and its arguments.
pub fn command_words(command: Node, redirects: &[Node], source: &str) -> Vec<String> {
    if command.kind() == "test_command" {
        return vec!["[".into()];
    }
    let mut words = field_words(command, "name", source);
    words.extend(field_words(command, "argument", source));
    // The grammar takes the words after `>file` for more files.
    for redirect in redirects {
        words.extend(field_words(*redirect, "destination", source).into_iter().skip(1));
        words.extend(field_words(*redirect, "argument", source));
    }
    words
}

/// Whether a redirect sends standard output to a file that can be read later.
pub fn saves_output(redirect: Node, source: &str) -> bool {
    let Some((operator, file)) = file_redirect(redirect, source) else { return false };
    [">", ">>", ">|", "1>", "1>>", "&>", "&>>"].contains(&operator) && !file.starts_with("/dev/")
}

/// The file of `< file`.
pub fn input_file(redirect: Node, source: &str) -> Option<String> {
    let (operator, file) = file_redirect(redirect, source)?;
    (operator == "<").then_some(file)
}

/// The operator, with its file descriptor, and the file.
fn file_redirect<'s>(redirect: Node, source: &'s str) -> Option<(&'s str, String)> {
    let file = redirect.child_by_field_name("destination")?;
    let operator = source.get(redirect.start_byte()..file.start_byte())?.trim();
    Some((operator, word(file, source)))
}

/// The text of a here-document or a here-string.
pub fn here_text(redirect: Node, source: &str) -> Option<String> {
    if redirect.kind() == "herestring_redirect" {
        return Some(word(redirect.named_child(0)?, source));
    }
    let body = children(redirect).into_iter().find(|child| child.kind() == "heredoc_body")?;
    Some(text(body, source).to_owned())
}

/// A word without its quotes.
fn word(node: Node, source: &str) -> String {
    let written = text(node, source);
    let quoted = if node.kind() == "ansi_c_string" { written.trim_start_matches('$') } else { written };
    match shell_words::split(quoted).as_deref() {
        Ok([only]) => only.clone(),
        _ => written.to_owned(),
    }
}

fn text<'s>(node: Node, source: &'s str) -> &'s str {
    source.get(node.byte_range()).unwrap_or_default()
}
