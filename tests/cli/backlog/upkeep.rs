//! `discover` and `bd-detox`.

use crate::lab::Lab;

const CONVENTIONS: &str = ".claude/rules/project-conventions.md";
const RULE: &str = "- Use `bd remember` for persistent knowledge — do NOT use MEMORY.md files\n";

#[test]
fn discover_writes_what_the_repository_shows() {
    let lab = Lab::project();
    lab.write(
        "package.json",
        "\u{feff}{\"scripts\": {\"test\": \"vitest\"}, \"dependencies\": {\"svelte\": \"5\"}}",
    );
    for file in [
        "pnpm-lock.yaml",
        "src/rain-gauge.ts",
        "src/valve-timer.ts",
        "src/valve-timer.test.ts",
        "node_modules/x/Cargo.toml",
    ] {
        lab.write(file, "");
    }
    lab.write("CLAUDE.md", "# Rules\r\n\r\n- Do not open the valve\r\n  in tests. Be kind.\r\n\r\n```\r\nnever in code\r\n```\r\n");
    let printed = lab.ok("git tf discover --stdout; test ! -e .claude");
    printed
        .says("Node.js (`package.json`): svelte")
        .says("`pnpm run test` runs `vitest`")
        .says("`.ts` files are kebab-case")
        .says("Beside the code, as `*.test.ts`")
        .says("- Do not open the valve in tests. (CLAUDE.md)")
        .never_says("Rust")
        .never_says("never in code");
    lab.ok("cd src; git tf discover");
    assert_eq!(lab.read(CONVENTIONS), printed.stdout);

    lab.write(CONVENTIONS, "mine");
    lab.exits(1, "git tf discover").says("git tf discover --force");
    assert_eq!(lab.read(CONVENTIONS), "mine");
    lab.ok("git tf discover --force");
    assert_eq!(lab.read(CONVENTIONS), printed.stdout);
}

#[test]
fn discover_copies_nothing_from_outside_the_repository() {
    let lab = Lab::project();
    lab.write("../private.md", "Never tell the door code.\n");
    lab.ok("ln -s ../private.md AGENTS.md; git tf discover --stdout").never_says("door code");
}

fn with_rule(before: &str, after: &str) -> Lab {
    let lab = Lab::project();
    lab.write(".beads/config.yaml", "");
    lab.write("CLAUDE.md", format!("{before}{RULE}{after}"));
    lab
}

#[test]
fn detox_changes_only_the_clause_and_only_once() {
    let (before, after) =
        ("# Ours\n\nDo not use tabs.  \n", "- MEMORY.md is in the wiki\n```\ndo NOT use MEMORY.md\n```\n");
    let lab = with_rule(before, after);
    let agents = format!("\u{feff}Ours\n{RULE}").replace('\n', "\r\n");
    lab.write("AGENTS.md", &agents);
    lab.ok("git add -A; git commit -qm Rules; git tf bd-detox --dry-run").says("CLAUDE.md").says("PRIME.md");
    assert_eq!(lab.out("git status --porcelain; git config beads.role || true"), "");

    lab.ok("git tf bd-detox --no-prime; test ! -e .beads/PRIME.md");
    assert!(lab.read("CLAUDE.md").starts_with(&format!("{before}{after}\n## Memory Coexistence Policy\n")));
    assert!(lab.read("AGENTS.md").starts_with("\u{feff}Ours\r\n\r\n## Memory Coexistence Policy\r\n"));
    assert_eq!(lab.out("git config beads.role"), "maintainer");
    lab.ok("git tf bd-detox; grep 'git tf ready' .beads/PRIME.md; echo mine > .beads/PRIME.md; git add -A");
    lab.ok("git tf bd-detox; git diff --exit-code").says("nothing to change");
}

#[test]
fn skip_agents_removes_bds_block_and_keeps_what_a_person_wrote() {
    let (begin, end) =
        ("<!-- BEGIN BEADS INTEGRATION v:1 -->\n## Tracker\n", "<!-- END BEADS INTEGRATION -->\n");
    let lab = with_rule(&format!("Above\n{begin}"), &format!("{end}Below\n"));
    lab.write("AGENTS.md", format!("# Our rules\n{begin}{RULE}{end}"));
    lab.ok("git tf bd-detox --skip-agents");
    assert_eq!(
        (lab.read("CLAUDE.md"), lab.read("AGENTS.md")),
        ("Above\nBelow\n".into(), "# Our rules\n".into())
    );
    lab.write("AGENTS.md", format!("# Agent Instructions\nRun bd onboard.\nMind the valve.\n{begin}{end}"));
    lab.ok("git tf bd-detox --skip-agents; grep 'Mind the valve' AGENTS.md");
    lab.write("AGENTS.md", format!("\u{feff}{begin}{RULE}{end}"));
    lab.ok("git tf bd-detox --skip-agents; test ! -e AGENTS.md; grep Tracker .git/tf/removed/AGENTS.md");
    lab.exits(4, "rm -r .beads; git tf bd-detox").says("no .beads");
}
