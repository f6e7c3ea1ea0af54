//! What a person must check on a ticket in Testing. It heads the description, where ticket-flow
//! keeps it, so that other clones and dashboards show it too.

use crate::text;

const HEADING: &str = "## ✅ To verify\n";
/// Tells a checklist that git tf wrote, and may take away again, from one that a person did.
const END: &str = "\n<!-- end of git tf's checklist -->\n";

pub fn with(description: &str, title: &str, steps: impl Iterator<Item = String>) -> String {
    let steps: String =
        (1..).zip(steps).map(|(number, step)| format!("{number}. {}\n", text::one_line(&step))).collect();
    format!("{HEADING}\nTicket: {title}\n\n{steps}{END}{}", without(description))
}

pub fn without(description: &str) -> &str {
    let Some(checklist) = description.strip_prefix(HEADING) else { return description };
    // A tracker may have trimmed the last line end.
    let rest = checklist.split_once(END).map(|(_, rest)| rest);
    rest.or(checklist.ends_with(END.trim_end()).then_some("")).unwrap_or(description)
}
