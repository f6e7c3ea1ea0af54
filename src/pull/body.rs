//! What a pull request says. Others' words are set as code, where they can mention nobody and close no issue.

use anyhow::Result;

use super::state::{pull_of, upstream};
use crate::ledger::{Evidence, Judged, Reviewed, Trailers, VerifiedMerge};
use crate::process::interrupt;
use crate::project::TicketView;
use crate::repo::Oid;
use crate::text;
use crate::ticket::Criterion;

pub const DESCRIPTION: &str = "the pull request's description";
/// All that git tf posts lies between these two, which a forge does not show.
const BEGIN: &str = "<!-- git tf: begin -->";
const END: &str = "<!-- git tf: end -->";
/// In characters. The second is GitHub's limit.
const LONGEST_SPAN: usize = 500;
const LONGEST_BODY: usize = 65_536;
const CUT: &str = "\n(The rest did not fit; `git tf show` has it.)\n";

/// Whether git tf wrote a comment. It posts under the user's own name, so the author does not tell.
pub fn is_own(comment: &str) -> bool {
    comment.starts_with(BEGIN)
}

/// Replaces git tf's part of the pull request's description with `text`.
pub fn describe(ticket: &TicketView, text: &str) -> Result<()> {
    let (pull, upstream) = (pull_of(ticket)?, upstream(ticket)?);
    let text = upstream.fit_to_post(DESCRIPTION, text)?;
    let body = merged_into(&upstream.forge.status(&pull)?.body, &text);
    // Editing needs more of a token's scopes than commenting does.
    upstream.forge.describe(&pull, &body).or_else(|error| {
        interrupt::check()?;
        ticket.reporter.warn(format!("{error:#}, so its new description goes in a comment"));
        upstream.forge.comment(&pull, &merged_into("", &text))
    })
}

/// `body` with `text` as git tf's part. What people have written around that stays, and `text` is cut to fit.
pub fn merged_into(body: &str, text: &str) -> String {
    let (before, after) = match (body.find(BEGIN), body.rfind(END)) {
        (Some(begin), Some(end)) if begin < end => (body[..begin].to_owned(), &body[end + END.len()..]),
        _ if body.trim().is_empty() => (String::new(), ""),
        _ => (format!("{body}\n\n"), ""),
    };
    let framed = |text: &str| format!("{before}{BEGIN}\n\n{text}\n{END}{after}");
    let mut room = LONGEST_BODY.saturating_sub(framed(CUT).chars().count());
    let mut kept = String::new();
    // Whole lines only, so that no code span is left open.
    for line in text.split_inclusive('\n') {
        let Some(left) = room.checked_sub(line.chars().count()) else { return framed(&(kept + CUT)) };
        room = left;
        kept += line;
    }
    framed(&kept)
}

/// The description of a ticket's pull request, whose tip is `head`. `closes` is the number of its issue.
pub fn of_ticket(
    ticket: &TicketView,
    verified: &VerifiedMerge,
    head: &Oid,
    closes: Option<&str>,
) -> Result<String> {
    let mut paragraphs = Vec::from_iter(closes.map(|number| format!("Closes #{number}.")));
    let summary =
        ticket.state.claims.as_ref().map(|claims| claims.summary.trim()).filter(|words| !words.is_empty());
    paragraphs.extend(summary.map(|words| format!("The agent of {} says: {}", ticket.id, code(words))));
    paragraphs.extend([what_ran(verified, head), "## Criteria".into(), shown(&verified.evidence)]);
    // Some forges write the message of a squash from the description, and not from the commits.
    let trailers = Trailers::read(&ticket.repo.message_of(head)?).written();
    if !trailers.is_empty() {
        let fence = "`".repeat(longest_backticks(&trailers).max(2) + 1);
        paragraphs.push(format!(
            "For `git tf replay`, keep this in the message of a squash:\n\n{fence}\n{trailers}\n{fence}\n"
        ));
    }
    Ok(paragraphs.join("\n\n"))
}

fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

pub fn what_ran(VerifiedMerge { candidate, evidence }: &VerifiedMerge, head: &Oid) -> String {
    let (recipe, trunk) = (&evidence.recipe, &candidate.trunk);
    format!(
        "`git tf` ran the recipe, {}, on {head} with {trunk} merged in. It {recipe}.",
        code(&recipe.command)
    )
}

pub fn listed(criteria: &[Criterion]) -> String {
    criteria.iter().map(|criterion| format!("- **{}**: {}\n", criterion.id, code(&criterion.text))).collect()
}

pub fn shown(evidence: &Evidence) -> String {
    let mut out = String::new();
    for Judged { criterion, ran, before, reason, manual, .. } in &evidence.criteria {
        out += &format!("- **{}, {}**: {}\n", criterion.id, criterion.status, code(&criterion.text));
        let before = before.map(|before| format!(" Without the change it {before}.")).unwrap_or_default();
        out.extend(ran.iter().map(|ran| format!("  - {} {ran}.{before}\n", code(&ran.command))));
        out.extend(reason.iter().map(|reason| format!("  - Not proven: {}\n", code(reason))));
        out.extend(manual.iter().map(|how| format!("  - To try it by hand: {}\n", code(how))));
    }
    out.extend(evidence.doubts.iter().map(|doubt| format!("- **To look at**: {}\n", code(doubt))));
    out += "\n## Review\n\n";
    match &evidence.review {
        Reviewed::Approved { by, remarks } => {
            out += &format!("A fresh agent ({}) approves.\n", code(by));
            out.extend(remarks.iter().map(|remark| format!("- {}\n", code(remark))));
        }
        Reviewed::Skipped { why } => out += &format!("None: {}\n", code(why)),
        Reviewed::Pending => out += "None.\n",
    }
    out
}

/// A code span that nothing in `words` can end.
pub fn code(words: &str) -> String {
    let line = text::one_line(&text::printable(words));
    let line = text::shorten(&line, LONGEST_SPAN);
    let longest = longest_backticks(&line);
    let (fence, pad) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{pad}{line}{pad}{fence}")
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Parser};

    #[test]
    fn what_people_wrote_stays_and_a_long_text_is_cut() {
        let first = super::merged_into("", "Old evidence\n");
        let second =
            super::merged_into(&format!("Why\r\n\r\n{first}\n\nThanks"), &"- `line`\n".repeat(10_000));
        assert!(
            second.starts_with("Why\r\n\r\n<!--")
                && second.ends_with("-->\n\nThanks")
                && !second.contains("Old")
        );
        assert!(second.chars().count() <= super::LONGEST_BODY && second.contains("`line`\n\n(The rest"));
        assert!(super::merged_into("All mine", "New").starts_with("All mine\n\n<!--"));
        assert!(super::is_own(&first) && !super::is_own(&format!("> {first}\nNo!")));
    }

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
