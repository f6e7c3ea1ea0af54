//! What a pull request says. Others' words are set as code, where they can mention nobody and close no issue.

use super::state::SKIP;
use crate::agent::Stage;
use crate::ledger::{Evidence, Judged, Reviewed};
use crate::lifecycle::{IssueState, Ready};
use crate::text;
use crate::ticket::Criterion;

/// In characters. GitHub takes 65,536 for a whole body.
const LONGEST_SPAN: usize = 500;

pub fn draft(state: &IssueState, criteria: &[Criterion]) -> String {
    let status = "This is a draft. It turns ready once `git tf` has seen the recipe pass on its final tree.";
    framed(state, status, &listed(criteria))
}

pub fn ready(state: &IssueState, criteria: &[Criterion], Ready { tip, verified }: &Ready) -> String {
    let Some(verified) = verified else {
        let status = format!(
            "**This is unverified.** A person set `{SKIP}=1`, so `git tf` has not seen the recipe or any check pass on {}.",
            tip.as_str()
        );
        return framed(state, &status, &listed(criteria));
    };
    let recipe = &verified.evidence.recipe;
    let trunk = verified.candidate.trunk.as_str();
    let status = format!(
        "`git tf` ran the recipe, {}, on the tree of {}, which is up to date with {trunk}. It {recipe}.",
        code(&recipe.command),
        tip.as_str()
    );
    framed(state, &status, &shown(&verified.evidence))
}

pub fn stopped(why: &str) -> String {
    format!("This stays a draft, because `git tf` stopped: {}\n", code(why))
}

fn framed(state: &IssueState, status: &str, criteria: &str) -> String {
    format!(
        "Closes #{}.\n\n{status}\n\nThe plan is in `{}`, beside the other stages' documents.\n\n## Criteria\n\n{criteria}",
        state.issue.number,
        state.document(Stage::Plan)
    )
}

fn listed(criteria: &[Criterion]) -> String {
    criteria.iter().map(|criterion| format!("- **{}**: {}\n", criterion.id, code(&criterion.text))).collect()
}

fn shown(evidence: &Evidence) -> String {
    let mut out = String::new();
    for Judged { criterion, ran, before, reason, manual, .. } in &evidence.criteria {
        out += &format!("- **{}, {}**: {}\n", criterion.id, criterion.status, code(&criterion.text));
        let before = before.map(|before| format!(" Without the change it {before}.")).unwrap_or_default();
        out.extend(ran.iter().map(|ran| format!("  - {} {ran}.{before}\n", code(&ran.command))));
        out.extend(reason.iter().map(|reason| format!("  - Not proven: {}\n", code(reason))));
        out.extend(manual.iter().map(|how| format!("  - To try it by hand: {}\n", code(how))));
    }
    out.extend(evidence.doubts.iter().map(|doubt| format!("- **In doubt**: {}\n", code(doubt))));
    out += "\n## Review\n\n";
    match &evidence.review {
        Reviewed::Approved { by, remarks } => {
            out += &format!("A fresh, read-only agent ({}) approves.\n", code(by));
            out.extend(remarks.iter().map(|remark| format!("- {}\n", code(remark))));
        }
        Reviewed::Skipped { why } => out += &format!("None: {}\n", code(why)),
        Reviewed::Pending => out += "None.\n",
    }
    out
}

/// A code span that nothing in `words` can end.
fn code(words: &str) -> String {
    let line = text::one_line(&text::printable(words));
    let line = text::shorten(&line, LONGEST_SPAN);
    let longest = line.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{pad}{line}{pad}{fence}")
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Parser};

    #[test]
    fn no_words_get_out_of_their_span() {
        for words in ["@octo closes #3", "a` @octo `b", "``` <img src=x>", "`", "one\n\n# two"] {
            let span = format!("- {}", super::code(words));
            let inner = |event: &Event| !matches!(event, Event::Start(_) | Event::End(_));
            let events: Vec<_> = Parser::new(&span).filter(inner).collect();
            assert_eq!(events, [Event::Code(crate::text::one_line(words).into())]);
        }
    }
}
