use super::*;

const SPEC: &str = "---
id: 7a
title: Rain: skip the next watering
cluster: -
status: draft | approved
# a comment
reference-fork: <url> | none
subitems: true  # see below
testable-surface: src/rain.rs, schedule
---
## Decisions
### D1 — Where does rainfall come from?
- Option 1 — a forecast service
- **Option 2 (recommended)** — the garden's gauge
## Acceptance Criteria (draft)
What is true afterwards?

- [ ] 5 mm of rain cancels
  one watering
- [x] AC2: The valve stays silent
- [ ] …
## Sub-Items (part 6) — only if `subitems: true`
| # | Title | Why |
|---|---|---|
| .1 | Read the gauge | first |
| .2 | … | … |
## Notes
```
## Acceptance Criteria
- not this
```
";

fn expected() -> Spec {
    Spec {
        criteria: vec!["5 mm of rain cancels one watering".into(), "The valve stays silent".into()],
        decisions: vec![Decision {
            question: "Where does rainfall come from?".into(),
            options: vec!["a forecast service".into(), "the garden's gauge".into()],
            recommended: 1,
            logged: None,
        }],
        surfaces: vec!["src/rain.rs".into(), "schedule".into()],
        sub_items: vec![("1".into(), "Read the gauge".into())],
        ..Spec::default()
    }
}

#[test]
fn every_way_of_saving_gives_the_same_spec() {
    for saved in [
        SPEC.to_owned(),
        SPEC.replace('\n', "\r\n"),
        SPEC.replace("\n- ", "\n* "),
        SPEC.replace("\n- [ ]", "\n1.").replace("\n- [x]", "\n2."),
        SPEC.replace("\n#", "\n\n\n#"),
        SPEC.replace("---\n", "--- \n").trim_end().to_owned(),
        SPEC.replace("Acceptance Criteria", "ACCEPTANCE CRITERIA:")
            .replace("## Decisions", "## 2. decisions"),
        SPEC.replace("subitems: true", "SubItems: True").replace("(recommended)", "(Recommended)"),
        SPEC.replace(" src/rain.rs, schedule", "\n  - src/rain.rs\n  - schedule"),
        SPEC.replace("## Sub-Items", "### Out of scope\n- frost\n## Sub-Items"),
        SPEC.replace("| .1 | Read the gauge | first |\n| .2 | … | … |", "\n1. Read the gauge"),
        format!(
            "{SPEC}## Decision Log\n- D1: TBD (option 1 or option 2)\n- D1 — not decided yet, ask around\n"
        ),
        format!("\n\n{SPEC}"),
        format!("# Rain\n\n{SPEC}"),
    ] {
        assert_eq!(Spec::parse(&saved), Ok(expected()), "{saved}");
    }
    let bare = Spec::parse(&SPEC[SPEC.find("## Decisions").unwrap()..]).unwrap();
    assert_eq!((bare.criteria, bare.decisions), (expected().criteria, expected().decisions));
}

#[test]
fn no_line_under_a_heading_or_label_for_criteria_is_dropped() {
    for saved in [
        "## Acceptance Criteria\nIt rains\n\n- [ ] It is dry\n",
        "## Acceptance Criteria\n- It rains\n\nIt is dry\n## Notes\nNo\n",
        "## Acceptance Criteria\n<!-- AC:BEGIN -->\n- [ ] #1 It rains\n- [x] #2 It is dry\n<!-- AC:END -->\n",
        "## Acceptance Criteria\n### AC1: It rains\n### AC2: It is dry\n",
        // Kiro
        "### Requirement 1\nWhy.\n#### Acceptance Criteria\n1. It rains\n### Requirement 2\n#### Acceptance Criteria\n1. It is dry\n",
        // spec-kit
        "### Story 1\n**Acceptance Scenarios**:\n\n1. It rains\n\n---\n### Story 2\n**Acceptance Scenarios:**\n1. It is dry\n### Edge Cases\n- No\n",
        "**Acceptance Scenarios**:\n1. It rains\n## Acceptance criteria for the valve\n• It is dry\n",
    ] {
        for saved in [saved.to_owned(), saved.replace('\n', "\r\n")] {
            assert_eq!(Spec::parse(&saved).unwrap().criteria, ["It rains", "It is dry"], "{saved}");
        }
    }
    let scenario =
        Spec::parse("## Acceptance Scenarios\nGiven rain\nWhen it is six\nThen it is silent\n").unwrap();
    assert_eq!(scenario.criteria, ["Given rain When it is six Then it is silent"]);
}

#[test]
fn an_ambiguous_spec_names_its_line() {
    for (saved, line) in [
        (format!("{SPEC}## Decisions\n"), 32),
        (SPEC.replace("What is true afterwards?", "| a |\n|---|\n| b |"), 16),
        (SPEC.replace("### D1", "### D2"), 12),
        (SPEC.replace("Option 1", "Option 1 (recommended)"), 12),
        (SPEC.replace(" (recommended)", ""), 12),
        (SPEC.replace("- Option 1 — a forecast service\n", ""), 12),
        (SPEC.replace("### D1 — ", "### "), 13),
        (format!("{SPEC}## Decision Log\n\n- D1 -> option 3\n"), 34),
        (SPEC.replace("schedule\n---", "schedule"), 1),
        (SPEC.replace("- not this\n```", ""), 28),
        (SPEC.replace("valve", "v\u{fffd}lve"), 20),
    ] {
        assert_eq!(Spec::parse(&saved).map_err(|flaw| flaw.line), Err(line), "{saved}");
    }
}

#[test]
fn a_pick_closes_its_decision_and_changes_nothing_else() {
    for saved in
        [SPEC.replace('\n', "\r\n"), SPEC.replace("## Notes", "## Decision Log\n- D1: TBD\n## Notes")]
    {
        assert_eq!(Spec::parse(&saved).unwrap().open_decisions().len(), 1);
        let picked = writing::with_picks(&saved, &[(1, 0)], "2026-03-03", "by flag").unwrap();
        assert!(picked.contains("- **D1 → Option 1** — a forecast service"), "{picked}");
        assert!(saved.lines().all(|line| picked.contains(line)));
        let spec = Spec::parse(&picked).unwrap();
        assert_eq!((spec.open_decisions().len(), spec.criteria), (0, expected().criteria));
    }
}

#[test]
fn the_template_asks_for_nothing() {
    assert_eq!(Spec::parse(TEMPLATE), Ok(Spec::default()));
}

#[test]
fn mangled_specs_never_panic() {
    for text in crate::mangle::mangled(&format!("{SPEC}## Decision Log\n- D2 → Option 1\n"), 1000) {
        if let Ok(picked) = writing::with_criteria(&text, &["It is dry".into()]) {
            assert!(picked.contains("It is dry"), "{text}");
        }
        match Spec::parse(&text) {
            Ok(spec) => {
                assert!(spec.open_decisions().iter().all(|(_, open)| open.recommended < open.options.len()))
            }
            Err(flaw) => assert!((1..=text.lines().count()).contains(&flaw.line), "{text}"),
        }
    }
}
