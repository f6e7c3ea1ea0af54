//! The Test Anything Protocol, as tape, bats, node and others print it.

use std::borrow::Cow;

use super::findings::Findings;
use super::parse::{regex, sections, up_to};
use super::run::Run;
use crate::ledger::TestCounts;

/// An `ok` or `not ok` line that has no subtests.
pub struct Point<'a> {
    pub is_ok: bool,
    /// Marked SKIP or TODO.
    pub is_skipped: bool,
    pub name: &'a str,
    /// The comment before it, in which tape names the test that the assertion belongs to.
    heading: Option<&'a str>,
    /// The lines up to the next point.
    details: &'a str,
}

pub fn points(stream: &str) -> Vec<Point<'_>> {
    let line = regex!(r"^( *)(ok|not ok) [0-9]+(?: -)? ?(.*)$");
    let mut points = Vec::new();
    let mut previous_depth = 0;
    let mut heading = None;
    let mut text_before = line.find(stream).map_or("", |first| &stream[..first.start()]);
    for (captures, details) in sections(stream, line) {
        let (_, [indent, status, description]) = captures.extract();
        if let Some(comment) =
            text_before.trim_end().lines().next_back().and_then(|last| last.strip_prefix("# "))
        {
            heading = Some(comment);
        }
        // Subtests come before their parent, and are indented further.
        if indent.len() >= previous_depth {
            let (name, directive) = description.split_once(" # ").unwrap_or((description, ""));
            let directive = directive.to_ascii_lowercase();
            let is_skipped = directive.starts_with("skip")
                || directive.starts_with("todo")
                || description.to_ascii_lowercase().starts_with("# skip");
            points.push(Point { is_ok: status == "ok", is_skipped, name, heading, details });
        }
        previous_depth = indent.len();
        text_before = details;
    }
    points
}

impl Point<'_> {
    /// A value of the YAML block that follows it.
    pub fn field(&self, key: &str) -> Option<String> {
        let depth = |line: &str| line.len() - line.trim_start().len();
        let mut lines = self.details.lines();
        let prefix = format!("{key}:");
        let first = lines.find(|line| line.trim_start().starts_with(&prefix))?;
        let value = first.trim_start()[prefix.len()..].trim();
        if !value.starts_with(['|', '>']) {
            return Some(value.trim_matches('\'').to_owned());
        }
        let block = lines.take_while(|line| line.trim().is_empty() || depth(line) > depth(first));
        Some(block.collect::<Vec<_>>().join("\n"))
    }

    pub fn message(&self) -> String {
        if let Some(error) = self.field("error").or_else(|| self.field("message")) {
            return error;
        }
        if let (Some(expected), Some(actual)) = (self.field("expected"), self.field("actual")) {
            return format!("expected {expected}, got {actual}");
        }
        up_to(self.details, "\n# tests ").replace("\n#", "\n")
    }
}

/// Splits `output` into the streams of `node --test`, which has rules of its own, and the rest.
pub fn split_off_node(output: &str) -> (Vec<&str>, String) {
    const END: &str = "\n# duration_ms ";
    let mut streams = Vec::new();
    let mut rest = String::new();
    for part in output.split_inclusive(END) {
        let start = if part.ends_with(END) { part.rfind("TAP version").unwrap_or(0) } else { part.len() };
        rest += &part[..start];
        if start < part.len() {
            streams.push(&part[start..]);
        }
    }
    (streams, rest)
}

pub fn read(run: &Run, found: &mut Findings) {
    if !run.output.contains("1..") {
        return;
    }
    let (_, stream) = split_off_node(run.output);
    if !regex!(r"^1\.\.[0-9]+( #.*)?$").is_match(&stream) {
        return;
    }
    let is_tape = stream.contains("TAP version") && !stream.contains("# Subtest");
    let mut counts = TestCounts::default();
    for point in points(&stream) {
        if point.is_skipped {
            counts.skipped += 1;
        } else if point.is_ok {
            counts.passed += 1;
        } else {
            counts.failed += 1;
            let name = match point.heading {
                Some(test) if is_tape => format!("{test} > {}", point.name),
                _ => point.name.to_owned(),
            };
            found.name_failure(&name, &point.message());
        }
    }
    found.count(counts);
}

pub fn without_passes(output: &str) -> Cow<'_, str> {
    if !output.contains("not ok ") {
        return output.into();
    }
    // A pass, with the comment that names it and the YAML block after it.
    regex!(r"^(?: *# [^ (].*\n)?(?: *ok [0-9]+.*\n(?: +---\n(?: +[a-z_]+: .*\n)* +\.\.\.\n)?)+")
        .replace_all(output, "")
}
