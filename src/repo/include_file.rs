//! Reading `.worktreeinclude`: gitignore syntax, as people type and save it.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::error::{Failure, Hint};
use crate::text;

pub const INCLUDE_FILE: &str = ".worktreeinclude";

pub fn include_patterns(checkout: &Path) -> Result<Gitignore> {
    let file = checkout.join(INCLUDE_FILE);
    let mut patterns = GitignoreBuilder::new(".");
    if file.exists() {
        let bytes = fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
        let content = text::from_file(&bytes).replace("\r\n", "\n");
        for (index, line) in content.split(['\n', '\r']).enumerate() {
            add(&mut patterns, line).with_context(|| {
                let edit = format!("$EDITOR {}", shell_words::quote(&file.to_string_lossy()));
                Failure::error(format!("{INCLUDE_FILE}, line {}", index + 1))
                    .with(Hint::shell("to correct it", edit))
            })?;
        }
    }
    Ok(patterns.build()?)
}

fn add(patterns: &mut GitignoreBuilder, line: &str) -> Result<()> {
    let pattern = pattern_in(line);
    if pattern.contains(['\0', char::REPLACEMENT_CHARACTER]) {
        bail!("it is not UTF-8 text");
    }
    patterns.add_line(None, &pattern)?;
    Ok(())
}

/// What was meant by a line that git would take literally, and so match with nothing.
fn pattern_in(line: &str) -> String {
    let is_blank = |c: char| c.is_whitespace() || c == '\u{feff}' || c == '\u{1a}';
    let mut pattern = String::new();
    let mut blanks = String::new();
    let mut characters = line.trim_start_matches(is_blank).chars().peekable();
    while let Some(character) = characters.next() {
        if is_blank(character) {
            blanks.push(character);
            continue;
        }
        if character == '#' && (pattern.is_empty() || !blanks.is_empty()) {
            break;
        }
        pattern.extend(blanks.drain(..));
        match (character, characters.peek()) {
            // A letter needs no escape, so this is a path as Windows writes it.
            ('\\', Some(next)) if next.is_alphanumeric() => pattern.push('/'),
            ('\\', Some(_)) => pattern.extend(['\\'].into_iter().chain(characters.next())),
            _ => pattern.push(character),
        }
    }
    let (negation, path) = pattern.split_at(usize::from(pattern.starts_with('!')));
    match path.strip_prefix("./") {
        Some(from_top) => format!("{negation}/{from_top}"),
        None => pattern,
    }
}

#[cfg(test)]
mod tests {
    use super::pattern_in;

    #[test]
    fn a_line_is_read_as_it_was_meant() {
        for (line, pattern) in [
            ("  .env\t", ".env"),
            (".env  # secrets", ".env"),
            ("  # a comment", ""),
            ("a#b", "a#b"),
            (r"my \#1 file", r"my \#1 file"),
            (r"ends in\  ", r"ends in\ "),
            (r".\config\local.ini", "/config/local.ini"),
            ("!./a.local", "!/a.local"),
        ] {
            assert_eq!(pattern_in(line), pattern);
        }
    }
}
