//! ticket-flow's markers: lines such as `branch: worktree-7a-rain` among the free text of a ticket.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;

use crate::text;

const SPEC: &str = "[Spec](";
const BRANCH: &str = "branch";
const WORKTREE: &str = "worktree";
const EMPHASIS: [char; 3] = ['*', '_', '`'];

/// What joins markers on one line. A comma does so only before one that holds a ticket up.
static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r" · |(?i-u) *<br ?/?> *|[,;] +(?<next>[*_`]*(blocked by|blocks:|decision:))")
});
/// People write these as a list item too, and leave the colon out.
static DEPENDENCY: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r"(?i-u)^([-*] )?[*_`]*(?<name>blocked[ -]by|blocks)[*_`]*(:|(?<number> +#))")
});

#[derive(Debug, Default, PartialEq)]
pub struct Markers {
    pub branch: Option<String>,
    /// Another tool made the worktree, so it and its branch must stay.
    pub is_external: bool,
    /// Tickets, by their numbers on the board.
    pub blocked_by: Vec<String>,
    pub blocks: Vec<String>,
    pub has_open_decision: bool,
    /// From the top of the repository, which it cannot lead out of.
    pub spec: Option<String>,
    /// `spec: pending`.
    pub awaits_spec: bool,
}

impl Markers {
    /// A later marker overrules an earlier one.
    pub fn read<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut markers = Self::default();
        // What is quoted is someone else's text.
        let lines =
            texts.into_iter().flat_map(str::lines).filter(|line| !line.is_empty() && !line.starts_with('>'));
        let texts: Vec<_> = lines.map(|line| SEPARATOR.replace_all(line, "\n$next")).collect();
        for line in texts.iter().flat_map(|text| text.lines()) {
            markers.spec = spec_path(line).or(markers.spec);
            let Some((name, value)) = name_and_value(line) else { continue };
            let first_word = value.split_whitespace().next().unwrap_or_default().trim_matches(['`', '*']);
            match name.to_ascii_lowercase().as_str() {
                BRANCH => markers.branch = Some(first_word.to_owned()).filter(|name| !name.is_empty()),
                WORKTREE => markers.is_external = first_word.eq_ignore_ascii_case("external"),
                "spec" => markers.awaits_spec = first_word.eq_ignore_ascii_case("pending"),
                "decision" => markers.has_open_decision = first_word.eq_ignore_ascii_case("open"),
                "blocked by" | "blocked-by" => markers.blocked_by.extend(names(value)),
                "blocks" => markers.blocks.extend(names(value)),
                _ => {}
            }
        }
        markers
    }

    /// `notes` without the markers that say where the work is.
    pub fn unlocked(notes: &str) -> String {
        let is_lock =
            |line: &&str| line.split_once(':').is_some_and(|(name, _)| [BRANCH, WORKTREE].contains(&name));
        notes.lines().filter(|line| !is_lock(line)).collect::<Vec<_>>().join("\n")
    }

    /// `notes`, saying that the work is on `branch`, and where if another tool made its worktree.
    pub fn locked(notes: &str, branch: &str, external: Option<&str>) -> String {
        let external = external.map(|path| format!("\n{WORKTREE}: external {path}")).unwrap_or_default();
        format!("{}\n{BRANCH}: {branch}{external}", Self::unlocked(notes)).trim_start_matches('\n').to_owned()
    }
}

fn name_and_value(line: &str) -> Option<(&str, &str)> {
    let (name, value) = match DEPENDENCY.captures(line) {
        Some(found) => {
            let start = found.name("number").map_or(found.get(0)?.end(), |number| number.start());
            (found.name("name")?.as_str(), &line[start..])
        }
        None => line.split_once(':')?,
    };
    Some((name.trim_matches(EMPHASIS), value.trim_start_matches(['*', '`']).trim_end_matches(['*', '`'])))
}

fn spec_path(line: &str) -> Option<String> {
    let Some(Event::Start(Tag::Link { dest_url, .. })) = line
        .get(..SPEC.len())
        .filter(|start| start.eq_ignore_ascii_case(SPEC))
        .and_then(|_| Parser::new(line).nth(1))
    else {
        return None;
    };
    let path = dest_url.split('#').next()?.trim_start_matches("./");
    let is_inside =
        path.split('/').all(|part| !matches!(part, "" | "..") && !part.eq_ignore_ascii_case(".git"));
    is_inside.then(|| path.to_owned())
}

/// The names in `#6 and #4 (the gauge)`, or in `6, 4`.
fn names(list: &str) -> Vec<String> {
    let words: Vec<_> = match list.contains('#') {
        true => list.split('#').skip(1).collect(),
        false => list.split(',').map(str::trim).collect(),
    };
    let name = |word: &str| {
        let end = word.find(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).unwrap_or(word.len());
        let name = if list.contains('#') { &word[..end] } else { word };
        name.trim_end_matches('.').to_lowercase()
    };
    words.into_iter().map(name).filter(|name| !name.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markers_count_from_the_start_of_a_line_or_cell() {
        let markers = Markers::read([
            "[Spec](a.md) · Blocked by: #6 and #4A (gauge) · decision: open",
            "the old branch: x\nbranch: `worktree-7`\n  blocks: #1\ndecision: made",
        ]);
        let expected = Markers {
            branch: Some("worktree-7".into()),
            blocked_by: vec!["6".into(), "4a".into()],
            spec: Some("a.md".into()),
            ..Markers::default()
        };
        assert_eq!(markers, expected);
    }

    #[test]
    fn a_dependency_is_read_as_people_write_it() {
        for line in [
            "**blocked by:** #6, #4",
            "**Blocked by**: 6, 4",
            "`blocked by: #6, #4`",
            "- Blocked by #6 and #4.",
            "P1, blocked by: #6, #4; blocks: #9",
            "Urgent<BR/>blocked-by: #6 #4<br>see #9",
        ] {
            assert_eq!(Markers::read([line]).blocked_by, ["6", "4"], "{line}");
        }
        assert_eq!(Markers::read(["No longer blocked by #6\nBlocks the view"]), Markers::default());
        assert!(Markers::read(["**Decision:** `open`"]).has_open_decision);
    }

    #[test]
    fn a_spec_lies_inside_the_repository() {
        let spec = |line| Markers::read([line]).spec;
        assert_eq!(spec("[spec](<./docs/rain day.md#top>) (draft)"), Some("docs/rain day.md".into()));
        for outside in ["[Spec](../a.md)", "[Spec](/a.md)", "[Spec](https://example.invalid/a)", "[Spec]()"] {
            assert_eq!(spec(outside), None, "{outside}");
        }
    }

    #[test]
    fn free_text_survives_the_lock() {
        let locked = Markers::locked("Mind the gauge\nbranch: old\n\n[Spec](a.md)", "new", Some("/w"));
        assert_eq!(locked, "Mind the gauge\n\n[Spec](a.md)\nbranch: new\nworktree: external /w");
        assert_eq!(Markers::unlocked(&locked), "Mind the gauge\n\n[Spec](a.md)");
    }
}
