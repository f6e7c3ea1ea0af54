//! Specs, decisions and the plan commit.

use crate::lab::{CLAIM, Lab};
use crate::terminal::Terminal;

const FILE: &str = "docs/specs/1-rain.md";
const CRITERIA: &str = "## Acceptance Criteria\n- [ ] Rain is skipped\n";
const DECISIONS: &str = "## Decisions
### D1 — Where does rainfall come from?
- **Option 1 (recommended)** — the gauge
- Option 2 — a forecast
### D2 — In which unit?
- Option 1 — inches
- Option 2 (recommended) — millimetres
";
const PROVE: &str = r#"echo $GIT_TF_TICKET >> rain.txt; echo "{\"status\": \"complete\", \"criteria\": [{\"id\": \"AC1\", \"check\": \"grep $GIT_TF_TICKET rain.txt\"}]}""#;
const DRAFT: &str =
    r###"printf '%s\n' '{"summary": "## No\n```", "criteria": ["Rain is skipped"], "complexity": "rote"}'"###;

fn with_spec(text: &str) -> Lab {
    let lab = Lab::project().initialized();
    lab.agent(PROVE);
    lab.role("spec", DRAFT);
    lab.ok("git tf new Rain");
    lab.write(FILE, text);
    lab
}

#[test]
fn a_sentence_becomes_a_landed_ticket() {
    let lab = Lab::project().initialized();
    lab.agent(PROVE);
    lab.role("spec", &format!("echo junk > junk; {DRAFT}"));
    lab.ok("git tf flow -m 'Skip rain, $(please)'").says("Drafted docs/specs/drip-1-skip-rain-please.md");
    assert_eq!((lab.state(1), lab.out("git status --porcelain")), ("done".into(), String::new()));
    assert!(
        lab.read("docs/specs/drip-1-skip-rain-please.md").contains("- [ ] Rain is skipped")
            && !lab.has("junk")
    );
    assert!(lab.read("../spec.prompts").contains("> Skip rain, $(please)"));
}

#[test]
fn the_same_sentence_carries_on_with_its_ticket_and_its_draft() {
    let lab = Lab::project().initialized();
    lab.agent(PROVE);
    lab.role("spec", r#"echo '{"criteria": ["Rain is skipped"], "decisions": [{"question": "Which?", "options": ["a", "b"], "recommended": 1}]}'"#);
    lab.exits(2, "git tf flow -m 'Skip rain'").says("2. b (recommended)");
    lab.ok("git tf flow -m 'Skip rain' --use-recommendations");
    assert_eq!((lab.state(1), lab.out("git tf list | wc -l").trim()), ("done".into(), "1"));
    assert_eq!(lab.read("../spec.prompts").matches("You are drafting").count(), 1);
}

#[test]
fn spec_opens_the_projects_template_and_a_draft_keeps_what_a_person_wrote() {
    let lab = Lab::project();
    lab.ok("git tf init --verify true --prefix drip; echo '## House rules' >> docs/specs/SPEC-TEMPLATE.md")
        .says("SPEC-TEMPLATE.md");
    lab.agent(PROVE);
    lab.role("spec", DRAFT);
    lab.ok("git config ticket-flow.agent agent; git tf new 'Rain: $1 größe' -t bug");
    let file = lab.out("GIT_EDITOR='echo Mind the cat >>' git tf spec 1");
    assert_eq!(lab.out("git tf spec 1 --auto"), file);
    let text = std::fs::read_to_string(&file).unwrap();
    for part in [
        "id: drip-1\ntitle: Rain: $1 größe\ntag: bug",
        "complexity: rote",
        "## House rules\nMind the cat",
        "- [ ] Rain is skipped",
    ] {
        assert!(text.contains(part), "{part} in {text}");
    }
    lab.exits(3, "git tf spec 1 --auto").says("already has a spec");
}

#[test]
fn pickup_moves_an_uncommitted_spec_to_the_plan_commit_and_abandon_gives_it_back() {
    let saved = format!("\u{feff}{}", CRITERIA.replace("- ", "* ").replace('\n', "\r\n"));
    for prepare in [
        ":",
        "git add docs",
        "cp docs/specs/1-rain.md ../mine; echo old > docs/specs/1-rain.md; git add .; git commit -qm Old; cp ../mine docs/specs/1-rain.md",
    ] {
        let lab = with_spec(&saved);
        lab.ok(&format!("{prepare}; git tf pickup 1"));
        assert_eq!(
            lab.out("git log --format=%s main..tf/drip-1-rain; git status --porcelain"),
            "Plan drip-1: Rain"
        );
        assert_eq!(lab.ticket(1)["criteria"][0]["text"], "Rain is skipped");
        lab.ok("git tf abandon 1; grep 'Rain is skipped' docs/specs/1-rain.md; git tf flow 1");
        assert_eq!((lab.state(1), lab.ticket(1)["criteria"].as_array().unwrap().len()), ("done".into(), 1));
    }
}

#[test]
fn a_link_names_the_spec_unless_an_agent_wrote_it_or_it_is_no_markdown() {
    let lab = with_spec("");
    lab.write("plans/wet.md", CRITERIA);
    lab.write(".env", CRITERIA);
    lab.exits(3, "git tf note 1 '[Spec](.env)'; GIT_TF_TICKET=drip-1 git tf note 1 '[Spec](plans/wet.md)'; git tf pickup 1").says("has no criterion");
    lab.ok("git tf note 1 '[Spec](plans/wet.md)'; git tf flow 1");
    assert!(lab.prompt(1).contains("## Its spec\n\n> ## Acceptance Criteria"));
}

#[test]
fn an_open_decision_stops_the_ticket_until_it_is_made_and_logged() {
    for (flag, logged) in [
        ("--decisions 2,a", ["a forecast", "inches"]),
        ("--use-recommendations", ["the gauge", "millimetres"]),
    ] {
        let lab = with_spec(&format!("{DECISIONS}{CRITERIA}"));
        lab.exits(2, "git tf flow 1 --yes").says("D2: In which unit?").says("--decisions 1,2");
        lab.exits(129, "git tf flow 1 --decisions 1").says("gives 1 pick");
        lab.exits(129, "git tf flow 1 --decisions 1,3").says("D2 has no option 3");
        assert_eq!((lab.state(1), lab.calls()), ("backlog".into(), 0));
        lab.ok(&format!("git tf flow 1 {flag}"));
        let log = lab.out(&format!("git show main:{FILE} | sed -n '/Decision Log/,$p'"));
        assert!(
            logged.iter().all(|option| log.contains(option)) && lab.prompt(1).contains("D2 → Option"),
            "{log}"
        );
    }
}

#[test]
fn on_a_terminal_a_person_decides_and_is_offered_the_reference_fork() {
    let origin = Lab::project();
    origin.ok("echo forked > valve.sh; echo theirs > README; git add .; git commit -qm Valve");
    let lab =
        with_spec(&format!("---\nreference-fork: {}\n---\n{DECISIONS}{CRITERIA}", origin.repo.display()));
    let mut terminal = Terminal::run(&lab, "pickup 1");
    terminal
        .see("the gauge (recommended)")
        .press("j\r")
        .see("inches")
        .press("\r")
        .see("Start from")
        .press("j\r");
    assert_eq!(terminal.see("Took 1 file").exit_code(), 0);
    lab.in_worktree(1, &format!("grep forked valve.sh; grep drip README; grep 'D1 → Option 2' {FILE}"));
}

#[test]
fn unattended_nothing_is_cloned() {
    let lab = with_spec(&format!("---\nreference-fork: /nowhere\n---\n{CRITERIA}"));
    lab.ok("git tf flow 1 --yes").says("is not cloned");
}

#[test]
fn an_ambiguous_or_huge_spec_is_refused_and_stays_where_it_is() {
    let lab = with_spec(&format!("## Decisions\n\n## Decisions\n{CRITERIA}"));
    lab.exits(3, "git tf flow 1").says("docs/specs/1-rain.md, line 3: this heading is also on line 1");
    lab.write(FILE, CRITERIA.repeat(10_000));
    lab.exits(3, "git tf flow 1").says("larger than 256 KiB");
    assert_eq!((lab.has(FILE), lab.calls(), lab.state(1)), (true, 0, "backlog".into()));
}

#[test]
fn a_testable_surface_needs_a_test_file() {
    let lab = with_spec(&format!("---\ntestable-surface: src/rain_gauge.sh, water\n---\n{CRITERIA}"));
    lab.agent(&format!(
        "mkdir -p tests; touch WaterTests.sh; test $CALL = 2 && touch tests/RainGauge.sh; {CLAIM}"
    ));
    lab.ok("git tf flow 1").says("a testable surface of the spec has no test\n    src/rain_gauge.sh\nagent");
    assert_eq!(lab.calls(), 2);
}

#[test]
fn sub_items_run_in_turn_and_close_their_ticket() {
    let lab = with_spec(
        "---\nsubitems: true\n---\n## Sub-Items\n| # | Title |\n|---|---|\n| .1 | Gauge |\n| .2 | Valve |\n",
    );
    lab.write("docs/specs/1.1-gauge.md", "## Acceptance Criteria\n- The gauge is read\n");
    lab.ok("git tf flow 1").says("The epic drip-1 is now done");
    assert_eq!(lab.read("rain.txt"), "drip-2\ndrip-3\n");
    assert_eq!(lab.ticket(2)["criteria"][0]["text"], "The gauge is read");
}

#[test]
fn spec_logs_picks_before_pickup_and_rewords_a_criterion_after_it() {
    let lab = with_spec(&format!("{DECISIONS}{CRITERIA}"));
    lab.ok("git tf spec 1 --decisions 2,1").says("0 open decisions");
    lab.ok("git tf pickup 1; GIT_EDITOR='sed -i.log s/skipped/ignored/' git tf spec 1");
    let criteria = lab.ticket(1)["criteria"].clone();
    assert_eq!((criteria.as_array().unwrap().len(), &criteria[0]["text"]), (1, &"Rain is ignored".into()));
}
