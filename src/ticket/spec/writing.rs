//! Adding to a spec, while what a person wrote in it stays as it is.

use regex::NoExpand;

use super::document::Document;
use super::{CRITERIA, Decision, Flaw, Spec, Tier, decisions};
use crate::text::{one_line, pattern};
use crate::ticket::{Ticket, Type};

/// Fills in `template`, which may be ticket-flow's or the user's own.
pub fn begin(template: &str, ticket: &Ticket, today: &str) -> Result<String, Flaw> {
    let tag = match ticket.kind {
        Type::Bug | Type::Feature => ticket.kind.to_string(),
        Type::Task | Type::Chore | Type::Epic => "change".into(),
    };
    let mut text = template.to_owned();
    for (key, value) in [("id", ticket.id.as_str()), ("tag", &tag), ("created", today)] {
        text = with_field(&text, key, value);
    }
    text = pattern("(?i)<title>").replace_all(&text, NoExpand(&ticket.title)).into_owned();
    let criteria: Vec<_> = ticket.criteria.iter().map(|criterion| criterion.text.clone()).collect();
    with_criteria(&text, &criteria)
}

fn with_field(text: &str, key: &str, value: &str) -> String {
    pattern(&format!(r"(?m)^{key}:[^\r\n]*")).replace(text, NoExpand(&format!("{key}: {value}"))).into_owned()
}

/// Without the built-in template's hints for a person.
pub fn without_hints(text: &str) -> String {
    let hints = super::TEMPLATE.lines().filter(|line| line.starts_with("<!--"));
    hints.fold(text.to_owned(), |text, hint| text.replace(&format!("\n{hint}\n"), ""))
}

pub fn with_tier(text: &str, tier: Tier) -> String {
    with_field(text, "complexity", &tier.to_string())
}

pub fn with_context(text: &str, summary: &str) -> Result<String, Flaw> {
    // Starting with a letter, it can open no heading, fence or comment.
    append(text, "Context", &format!("Drafted by an agent: {}\n", one_line(summary)))
}

pub fn with_criteria(text: &str, criteria: &[String]) -> Result<String, Flaw> {
    let known = Spec::parse(text)?.criteria;
    let new =
        criteria.iter().map(|criterion| one_line(criterion)).filter(|criterion| !known.contains(criterion));
    let list: String = new.map(|criterion| format!("- [ ] {criterion}\n")).collect();
    if list.is_empty() {
        return Ok(text.to_owned());
    }
    append(&pattern(r"(?m)^- \[ \] (…|\.\.\.)\r?\n").replace_all(text, ""), CRITERIA, &list)
}

pub fn with_decisions(text: &str, new: &[Decision]) -> Result<String, Flaw> {
    let first = Spec::parse(text)?.decisions.len() + 1;
    let mut numbered = (first..).zip(new);
    numbered.try_fold(text.to_owned(), |text, (number, decision)| {
        append(&text, "Decisions", &decision.to_markdown(number))
    })
}

/// Logs that each decision, by its number, went to the option with that index.
pub fn with_picks(text: &str, picks: &[(usize, usize)], today: &str, how: &str) -> Result<String, Flaw> {
    let all = Spec::parse(text)?.decisions;
    let entry = |&(number, index): &(usize, usize)| {
        format!("- **D{number} → Option {}** — {}\n", index + 1, all[number - 1].options[index])
    };
    append(
        text,
        decisions::LOG,
        &format!("Locked {today} — {how}.\n\n{}", picks.iter().map(entry).collect::<String>()),
    )
}

/// Adds `markdown` at the end of the last section of that name, which is made if there is none.
fn append(text: &str, heading: &str, markdown: &str) -> Result<String, Flaw> {
    let document = Document::parse(text)?;
    let (at, heading) = match document.sections(|name| name.eq_ignore_ascii_case(heading)).pop() {
        Some(section) => (section.end(), String::new()),
        None => (text.len(), format!("## {heading}\n\n")),
    };
    let (before, after) = (text[..at].trim_end(), text[at..].trim_start());
    let continues_list = heading.is_empty()
        && markdown.starts_with("- ")
        && before.lines().last().is_some_and(|line| line.starts_with("- "));
    let addition = format!(
        "{}{heading}{markdown}{}",
        if continues_list { "\n" } else { "\n\n" },
        if after.is_empty() { "" } else { "\n" }
    );
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    Ok(format!("{before}{}{after}", addition.replace('\n', newline)))
}
