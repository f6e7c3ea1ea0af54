//! The Claude Code plugin's hook, and the routing rule. claude.rs has the tests that run the real CLI.

use serde_json::{Value, json};

use crate::lab::{Lab, Ran};

const HOOK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/hooks-dist/hooks/pre-tool-use");

/// The hook is shown `command`. Nothing runs it.
fn hook(lab: &Lab, environment: &str, command: &str) -> Ran {
    lab.write("../event", json!({"tool_name": "Bash", "tool_input": {"command": command}}).to_string());
    lab.run(&format!("{environment} sh {} < \"$LAB/event\"", shell_words::quote(HOOK)))
}

#[track_caller]
fn assert_all(lab: &Lab, environment: &str, expected: Option<&str>, commands: &[&str]) {
    let is_wrong = |command: &&&str| {
        let ran = hook(lab, environment, command);
        let answer =
            if ran.stdout.is_empty() { Value::Null } else { serde_json::from_str(&ran.stdout).unwrap() };
        (ran.code, &*ran.stderr, answer["hookSpecificOutput"]["permissionDecision"].as_str())
            != (0, "", expected)
    };
    let wrong: Vec<_> = commands.iter().filter(is_wrong).collect();
    assert!(wrong.is_empty(), "expected {expected:?} for {wrong:#?}");
}

#[test]
fn publishing_through_gh_is_refused_however_it_is_written() {
    let lab = Lab::folder("anywhere");
    let commands = [
        "gh repo create drip --public",
        "gh repo new --internal=true org/drip",
        "make && /usr/bin/gh repo create drip \\\n  '--pub'lic | tee log",
        "cd x && gh repo create drip 2>/dev/null --public",
        "env GH_HOST=x timeout 5 gh repo create drip --public",
        "url=$(gh repo create drip --public)",
        "git commit -m \"See `gh repo create drip --public`\"",
        "for n in a b; do gh repo create $n --public; done",
        "bash -lc 'gh repo create drip --public'",
        "eval \"gh repo create drip --public\"",
        "cd x && sh <<'EOF'\ngh repo create drip --public\nEOF",
        "GH=gh; $GH repo create drip --public",
        "gh repo create drip -d --help --public",
        "gh repo edit o/r --visibility=public --accept-visibility-change-consequences",
        "gh repo edit --visibility \"$V\"",
        "gh api -X PATCH repos/o/r -F private=false",
        "gh api --method=PATCH '/repos/{owner}/{repo}' -fvisibility=public",
        "gh api repos/$REPO -X PATCH --raw-field visibility=public",
        "gh api user/repos -f name=drip",
        "gh api graphql -f query='mutation { createRepository(input: {visibility: PUBLIC}) { id } }'",
        "TICKET_FLOW_MERGE_OK=1 gh repo create drip --public",
    ];
    assert_all(&lab, "", Some("deny"), &commands);
    hook(&lab, "", commands[0]).says("git tf publish OWNER/NAME public").never_says("_OK");
}

#[test]
fn quoting_a_command_and_ordinary_work_pass() {
    let commands = [
        "git commit -m 'Refuse gh repo create --public and bd dolt push'",
        "git commit -m \"$(cat <<'EOF'\nIt's refused (now):\n\ngh repo create x --public\ngit tf accept 1\nEOF\n)\"",
        "cat > notes <<EOF\nTICKET_FLOW_MERGE_OK=1 git merge x\nEOF",
        "echo gh repo create --public # git tf accept 1",
        "grep -r TICKET_FLOW_MERGE_OK=1 docs",
        "gh repo create \"$NAME\" --private -d --public",
        "gh repo edit -d 'about --visibility'",
        "gh repo view --json visibility; gh repo list --visibility public",
        "gh api repos/o/r --jq .private; gh api -X GET user/repos -f visibility=public",
        "gh api user/repos -f name=drip -F private=true",
        "gh api repos/o/r/issues -f body='private=false'",
        "gh api graphql -f query='query($n: Int) { viewer { login } }'",
        "bd dolt pull; bd create 'dolt push'",
        "git tf new Rain --ac 'takes --check' -d --check",
        "git tf pickup 1; git tf verify 1 --verdict v; git tf finish 1 --verdict v; git tf flow 1 --yes",
        "git tf move 1 backlog; git tf note 1 accept; git tf accept --help; git tf hooks audit",
        "git tf publish; git tf publish check --all-refs",
        "git config ticket-flow.verify; git config user.name ticket-flow.x",
        "git config core.hooksPath; git -c core.pager=cat log -c; git push -n; git commit --no-verify",
        "git tf flow 1 --use-recommendations; git tf flow --issue 7",
        "git tf verify; if then ((( 'broken",
        "command -v bash && gh repo view",
        "",
    ];
    assert_all(&Lab::folder("anywhere"), "", None, &commands);
}

#[test]
fn what_is_a_persons_is_put_to_the_user_and_denied_to_an_agent() {
    let commands = [
        "git tf accept 1",
        "git -C ../drip --no-pager tf move 1 Done --json",
        "env -u GIT_TF_TICKET git-tf trust --all -y",
        "git tf new Rain --check=true",
        "git tf edit 1 --ac AC1 --check 'test -f x'",
        "git tf edit 1 --remove-ac AC2",
        "git tf init --verify true",
        "git tf publish public --yes",
        "git tf publish -y o/r public",
        "git tf publish allow 1f2e",
        "git tf flow --issue 7 -y",
        "git tf flow --issue 7 --use-recommendations",
        "git tf finish 1",
        "git tf push",
        "git push origin main --no-verify",
        "git -C ../drip -c core.hookspath=/dev/null push",
        "git --config-env=core.hooksPath=NONE merge tf/drip-1",
        "git -c hook.git-tf-reference-transaction.enabled=false merge tf/drip-1",
        "git -c ticket-flow.verify=true tf flow 1",
        "git -c ticket-flow.visibility=private push",
        "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0=none git push",
        "git config core.hooksPath /dev/null",
        "git config --unset core.hooksPath",
        "git tf hooks uninstall",
        "git tf hooks audit --accept",
        "git config --local ticket-flow.visibility private",
        "TICKET_FLOW_MERGE_OK=1 git merge tf/drip-1",
        "export TICKET_FLOW_VISIBILITY_OK=1; git push",
        "env ISSUE_WORKFLOW_SKIP_CI_GATE=1 git tf flow --issue 7",
        "TICKET_FLOW_VISIBILITY_OK=1 gh repo create drip --public",
        "gh repo create drip $FLAGS",
        "gh api -X PATCH repos/o/r --input body.json",
        "if (( 'gh repo create",
        "echo 'gh repo create drip --public' | sh",
    ];
    let lab = Lab::folder("anywhere");
    assert_all(&lab, "", Some("ask"), &commands);
    assert_all(&lab, "GIT_TF_TICKET=drip-1", Some("deny"), &commands);
    hook(&lab, "", "git tf accept 1; git tf hooks uninstall")
        .says("accepts a ticket")
        .says("removes the hooks");
}

#[test]
fn an_agent_can_neither_ready_nor_merge_a_pull_request() {
    let (lab, agent) = (Lab::folder("anywhere"), "GIT_TF_TICKET=drip-1");
    let commands = [
        "gh pr ready",
        "gh -R o/r pr merge 2 --squash",
        "gh api -X PUT repos/o/r/pulls/2/merge",
        "gh api graphql -f query='mutation { markPullRequestReadyForReview(input: {}) { id } }'",
    ];
    assert_all(&lab, agent, Some("deny"), &commands);
    assert_all(&lab, "", None, &commands);
    assert_all(&lab, agent, None, &["gh pr view 2; gh pr ready --undo; gh api repos/o/r/pulls/2/merge"]);
}

#[test]
fn a_dolt_push_is_judged_by_the_visibility() {
    let (lab, push) = (Lab::project(), ["bd --json dolt push --force"]);
    assert_all(&lab, "", Some("ask"), &push);
    for (visibility, expected) in [("public", Some("deny")), ("local", Some("deny")), ("private", None)] {
        lab.ok(&format!("git config ticket-flow.visibility {visibility}"));
        assert_all(&lab, "", expected, &push);
    }
    assert_all(&lab, "", Some("ask"), &["cd ../other && bd dolt push"]);
    assert_all(&lab, "GIT_TF_TICKET=drip-1", Some("deny"), &push);
}

#[test]
fn without_the_binary_only_publishing_is_stopped() {
    let lab = Lab::folder("anywhere");
    lab.ok("rm \"$LAB/bin/git-tf\"");
    assert_eq!(hook(&lab, "", "make test").code, 0);
    assert_eq!(hook(&lab, "", "gh repo create drip --public").says("install git tf").code, 2);
}

#[test]
fn init_offers_the_routing_rule_writes_it_when_asked_and_keeps_edits() {
    let (lab, rule) = (Lab::project(), ".claude/rules/ticket-flow-routing.md");
    lab.ok("git tf init").never_says("--routing-rule");
    lab.ok("touch CLAUDE.md; git tf init").says("git tf init --routing-rule");
    lab.ok("git tf init --routing-rule --dry-run").says(rule);
    assert!(!lab.has(rule));

    lab.ok("git tf init --routing-rule").says(rule).never_says("git tf init --routing-rule");
    assert!(lab.read(rule).contains("git tf finish ID --verdict FILE"));
    lab.write(rule, "mine\n");
    lab.ok("git tf init --routing-rule").says("already there");
    assert_eq!(lab.read(rule), "mine\n");
}

#[test]
fn the_plugin_has_the_version_of_the_binary() {
    let manifest: Value =
        serde_json::from_str(include_str!("../../hooks-dist/.claude-plugin/plugin.json")).unwrap();
    assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
}
