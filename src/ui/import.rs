//! What an import did.

use crate::error::Hint;
use crate::text;
use crate::ticket::TicketId;
use crate::tracker::import::Outcome;

/// `--json` has them all.
const MOST_SUBJECTS: usize = 8;

fn some_of(subjects: &[String], separator: &str) -> String {
    let (shown, rest) = subjects.split_at(subjects.len().min(MOST_SUBJECTS));
    let rest = (!rest.is_empty()).then(|| format!("{} more", rest.len()));
    shown.iter().cloned().chain(rest).collect::<Vec<_>>().join(separator)
}

pub fn summary(outcome: &Outcome) -> String {
    let mut line = format!("Imported {}", text::count(outcome.imported, "ticket"));
    if outcome.knowledge > 0 {
        line += &format!(" and {} of knowledge", text::count(outcome.knowledge, "piece"));
    }
    if outcome.updated > 0 {
        line += &format!("; {} brought up to date", outcome.updated);
    }
    if outcome.already_here > 0 {
        line += &format!("; {} here already", outcome.already_here);
    }
    line
}

/// What did not carry over as it was, and what is left for a person to do.
pub fn narrate(outcome: &Outcome) {
    for remark in &outcome.remarks {
        super::say(format!("{}: {}", text::capitalized(&remark.what), some_of(&remark.subjects, ", ")));
    }
    for cycle in &outcome.cycles {
        let ids: Vec<_> = cycle.iter().map(TicketId::to_string).collect();
        super::warn(&format!(
            "a dependency cycle keeps these from starting: {}",
            some_of(&ids, " waits for ")
        ));
    }
    if let Some((waiting, need)) = &outcome.edge_to_cut {
        super::hint(&Hint::tf("to break one", ["dep", waiting.as_str(), "--remove", need.as_str()]));
    }
    if !outcome.untrusted.is_empty() {
        let tickets = text::count(outcome.untrusted.len(), "ticket");
        super::hint(&Hint::tf(
            format!("the checks of {tickets} will not be run until you have read them"),
            ["trust", "--all"],
        ));
    }
}
