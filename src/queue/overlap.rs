//! Telling which tickets would get in each other's way, by the files that they name.

use std::sync::LazyLock;

use regex::Regex;

use crate::project::TicketView;
use crate::specs::find;
use crate::text::pattern;
use crate::ticket::Ticket;

/// A word with a file's extension. Those of two letters or more need no folder, so `e.g.` is none.
static FILE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?:[\w.-]+/)+[\w-]+\.[A-Za-z][A-Za-z0-9]*|[\w-]{2,}(?:\.[\w-]+)*\.[A-Za-z][A-Za-z0-9]{0,5}\b|\b(?:Makefile|Dockerfile|README)\b",
    )
});

/// The files that a ticket's words name. Its checks are left out: many run the same script.
pub fn named_files(view: &TicketView, ticket: &Ticket) -> Vec<String> {
    // A flawed spec is for the ticket's own turn to report.
    let spec = find::spec_of(view, ticket).ok().flatten().map(|spec| spec.text);
    let criteria =
        ticket.criteria.iter().filter(|criterion| criterion.check.as_ref() != Some(&criterion.text));
    let texts = [&ticket.title, &ticket.description]
        .into_iter()
        .chain(criteria.map(|criterion| &criterion.text))
        .chain(&spec);
    let words = texts.flat_map(|text| text.split_whitespace()).filter(|word| !word.contains("://"));
    words
        .flat_map(|word| FILE.find_iter(word))
        .map(|name| format!("/{}", name.as_str().trim_start_matches("./")))
        .collect()
}

/// `rain.rs` may be `src/rain.rs`, but `a/mod.rs` is not `b/mod.rs`.
pub fn overlap(some: &[String], others: &[String]) -> bool {
    some.iter().any(|one| others.iter().any(|other| one.ends_with(other) || other.ends_with(one)))
}
