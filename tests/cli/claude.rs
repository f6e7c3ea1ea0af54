//! The Claude Code adapter.
//!
//! The ignored tests run the real CLI, which `TEST_CLAUDE` names, against a scripted model. The
//! others put a shell script in the CLI's place, for what the real one cannot be made to do.

use std::path::Path;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::lab::{Lab, Ran, finish, signal_group, wait_until};
use crate::model::{Refusal, ScriptedModel, Turn};
use crate::sandbox::Level;

const NEW_TICKET: &str = "git tf new 'Skip rain' --check 'test -f rain.txt'";

#[derive(Clone, Copy)]
enum Login {
    ApiKey,
    Subscription,
    LoggedOut,
}

/// A project whose agent is the real CLI.
struct Rig {
    lab: Lab,
    model: ScriptedModel,
    login: Login,
}

impl Rig {
    fn new() -> Self {
        let claude = std::env::var_os("TEST_CLAUDE").expect("TEST_CLAUDE must name the Claude Code CLI");
        let lab = Lab::project();
        lab.install("claude", &Path::new(&claude).canonicalize().expect("TEST_CLAUDE must exist"));
        // Stays in a command until the test lets it go, or until the lab is gone.
        lab.script("../bin/linger", r#"while test -d "$LAB" && ! test -e "$LAB/go"; do sleep 0.1; done"#);
        lab.ok("git tf init --verify 'sh test.sh' --prefix drip");
        lab.script("../bin/reviewer", crate::lab::APPROVE);
        lab.ok("git config ticket-flow.reviewer reviewer");
        Self { lab, model: ScriptedModel::start(), login: Login::ApiKey }
    }

    fn with_ticket() -> Self {
        let rig = Self::new();
        rig.lab.ok(NEW_TICKET);
        rig
    }

    fn flow_script(&self, flags: &str) -> String {
        let credential = match self.login {
            Login::ApiKey => "ANTHROPIC_API_KEY=dummy",
            Login::Subscription => "CLAUDE_CODE_OAUTH_TOKEN=dummy",
            Login::LoggedOut => "",
        };
        let url = self.model.url();
        format!(
            "export ANTHROPIC_BASE_URL={url} CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 {credential}
             exec git tf flow 1 {flags}"
        )
    }

    #[track_caller]
    fn flow(&self, exit_code: i32, flags: &str) -> Ran {
        self.lab.exits(exit_code, &self.flow_script(flags))
    }

    /// Has the model do the ticket properly, and sees it land.
    #[track_caller]
    fn flow_to_done(&self, flags: &str) {
        self.model.play([Turn::bash("echo skip > rain.txt"), Turn::claim("Rain is skipped.")]);
        self.flow(0, flags);
        assert_done(&self.lab);
    }

    /// Each one uses up a try.
    fn hand_backs(&self) -> usize {
        self.model.openings().iter().filter(|prompt| prompt.contains("# Why it came back")).count()
    }
}

#[track_caller]
fn assert_done(lab: &Lab) {
    assert_eq!((lab.state(1).as_str(), lab.landings(1)), ("done", 1));
    lab.assert_nothing_left_behind();
}

fn cents(dollars: &Value) -> u64 {
    (dollars.as_f64().unwrap_or(0.0) * 100.0).round() as u64
}

fn cents_spent(lab: &Lab) -> u64 {
    cents(&lab.ticket(1)["dollars"])
}

fn attestation(lab: &Lab) -> Value {
    lab.json("git notes --ref tf show main")
}

/// A model whose price the CLI knows, so that every scripted turn costs `CENTS_A_TURN`.
const PRICED_MODEL: &str = "--model claude-haiku-4-5";
const CENTS_A_TURN: u64 = 5;

#[test]
#[ignore = "needs TEST_CLAUDE"]
fn init_finds_claude_on_path() {
    let rig = Rig::new();
    assert_eq!(rig.lab.out("git config ticket-flow.agent"), "claude");
}

#[test]
#[ignore = "needs TEST_CLAUDE"]
fn a_ticket_lands_with_its_activity_and_cost_shown_on_the_way() {
    let rig = Rig::with_ticket();
    let lab = &rig.lab;
    rig.model.play([
        Turn::Use { tool: "Write", input: json!({"file_path": "rain.txt", "content": "skip\n"}) },
        Turn::bash("linger"),
        Turn::claim("Rain is skipped."),
    ]);
    let flow = lab.spawn(&rig.flow_script(PRICED_MODEL));
    wait_until("the cost of two turns, with the CLI still at work", || cents_spent(lab) == 2 * CENTS_A_TURN);
    lab.write("../go", "");

    let ran = finish(flow);
    ran.says("] Write rain.txt").says("] Bash linger").says(" $0.10] Answer: complete");
    ran.says(", $0.15): Rain is skipped.").never_says("did not exit");
    assert_eq!(ran.code, 0);
    assert_done(lab);
    assert_eq!(lab.read("rain.txt"), "skip\n");
    let attestation = attestation(lab);
    assert_eq!((&attestation["agent"], cents(&attestation["dollars"])), (&json!("claude"), 3 * CENTS_A_TURN));
    lab.ok("git tf log 1").says("| Write rain.txt").says("| Bash linger").says("| Answer: complete");
}

#[test]
#[ignore = "needs TEST_CLAUDE"]
fn a_false_claim_goes_back_with_the_failing_output_and_the_fix_lands() {
    let rig = Rig::with_ticket();
    rig.model.play([
        Turn::bash("echo skip > rain.txt; echo 'echo 0' > water.sh"),
        Turn::claim("All tests pass."),
        Turn::bash("echo 'echo 5' > water.sh"),
        Turn::claim("Now they do."),
    ]);
    rig.flow(0, PRICED_MODEL).says("wrong amount of water");

    assert_done(&rig.lab);
    assert_eq!(rig.lab.out("git show main:water.sh"), "echo 5");
    let told: Vec<_> =
        rig.model.openings().iter().map(|text| text.contains("wrong amount of water")).collect();
    assert_eq!(told, [false, true]);
    assert_eq!(cents(&attestation(&rig.lab)["dollars"]), 4 * CENTS_A_TURN);
}

#[test]
#[ignore = "needs TEST_CLAUDE"]
fn good_work_with_no_verdict_does_not_land() {
    let rig = Rig::with_ticket();
    rig.model.play([Turn::bash("echo skip > rain.txt"), Turn::Say("That should do.")]);
    rig.flow(3, "").says("ended without an answer");
    assert_eq!((rig.lab.landings(1), rig.hand_backs()), (0, 3));
    rig.lab.in_worktree(1, "git cat-file -e HEAD:rain.txt");
}

#[test]
#[ignore = "needs TEST_CLAUDE"]
fn a_verdict_in_the_models_text_is_no_answer() {
    let rig = Rig::with_ticket();
    let quoted = Turn::Say(r#"{"status": "complete", "summary": "Only quoted."}"#);
    // The CLI reminds the model of its tool once.
    rig.model.play([Turn::bash("echo skip > rain.txt"), quoted.clone(), quoted, Turn::claim("Meant.")]);
    rig.flow(0, "").says("ended without an answer").says("): Meant.").never_says("): Only quoted.");
    assert_eq!(rig.hand_backs(), 1);
    assert_done(&rig.lab);
}

#[test]
#[ignore = "needs TEST_CLAUDE"]
fn a_refused_key_stops_the_run_and_uses_up_no_try() {
    let rig = Rig::with_ticket();
    rig.model.play([Turn::Refuse(Refusal::BadKey)]);
    rig.flow(4, "").says("its key was refused").says("claude auth login").says("git tf flow drip-1");
    rig.flow_to_done("");
    assert_eq!(rig.hand_backs(), 0);
}

#[test]
#[ignore = "needs TEST_CLAUDE"]
fn an_overload_is_waited_out_and_uses_up_no_try() {
    let rig = Rig::with_ticket();
    rig.model.play([Turn::Refuse(Refusal::Overloaded)]);
    let flow = rig
        .lab
        .spawn(&format!("export CLAUDE_CODE_MAX_RETRIES=0; {} > ../run.log 2>&1", rig.flow_script("")));
    wait_until("a pause", || rig.lab.has("../run.log") && rig.lab.read("../run.log").contains("overloaded"));
    rig.model.play([Turn::bash("echo skip > rain.txt"), Turn::claim("Rain is skipped.")]);
    assert_eq!(finish(flow).code, 0);
    assert_done(&rig.lab);
    assert_eq!(rig.hand_backs(), 0);
}

#[test]
#[ignore = "needs TEST_CLAUDE"]
fn a_prompt_that_is_too_long_is_never_sent_again() {
    let rig = Rig::with_ticket();
    rig.lab.ok("git tf edit 1 -d \"$(seq 20000)\"");
    rig.model.play([Turn::Refuse(Refusal::PromptTooLong)]);
    finish(rig.lab.spawn(&rig.flow_script(""))).says("too long");
    let lengths: Vec<_> = rig.model.openings().iter().map(String::len).collect();
    assert!(lengths.last().unwrap() * 2 < lengths[0], "{lengths:?}");
    assert_eq!(rig.hand_backs(), 0);
}

#[test]
#[ignore = "needs TEST_CLAUDE"]
fn a_logged_out_cli_is_named_with_a_command_that_exists() {
    let mut rig = Rig::with_ticket();
    rig.login = Login::LoggedOut;
    rig.flow(4, "").says("the agent (claude) is logged out").says("claude auth login");
    assert!(rig.model.requests().is_empty());
    rig.lab
        .ok("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 claude auth login --help")
        .says("Usage: claude auth login");

    rig.login = Login::ApiKey;
    rig.flow_to_done("");
    assert_eq!(rig.hand_backs(), 0);
}

#[test]
#[ignore = "needs TEST_CLAUDE"]
fn a_usage_limit_stops_the_run_and_says_when_it_resets() {
    let mut rig = Rig::with_ticket();
    rig.login = Login::Subscription;
    let resets_at = jiff::Timestamp::from_second(jiff::Timestamp::now().as_second() + 3600).unwrap();
    rig.model.play([Turn::bash("touch half.txt"), Turn::Refuse(Refusal::UsageLimit { resets_at })]);
    rig.flow(1, "--max-time 5m")
        .says(&format!("usage limit until {}", resets_at.strftime("%Y-%m-%d %H:%M:%S")));

    rig.flow_to_done("");
    assert!(rig.lab.has("half.txt"));
    assert_eq!(rig.hand_backs(), 0);
}

#[test]
#[ignore = "needs TEST_CLAUDE"]
fn max_cost_stops_the_cli_and_holds_until_it_is_raised() {
    let rig = Rig::with_ticket();
    rig.model.play(vec![Turn::bash("true"); 10]);
    // The second run finds the money gone before it calls anyone.
    for _ in 0..2 {
        rig.flow(1, &format!("{PRICED_MODEL} --max-cost 0.08"))
            .says("the run has cost $0.10, and the limit is $0.08")
            .says("git tf flow drip-1 --max-cost 1");
        assert_eq!(rig.model.requests().len(), 2);
    }
    rig.flow_to_done(&format!("{PRICED_MODEL} --max-cost 1"));
    assert_eq!(cents(&attestation(&rig.lab)["dollars"]), 4 * CENTS_A_TURN);
}

fn signal_during_a_command_then_resume(signal: Signal) {
    let rig = Rig::with_ticket();
    let lab = &rig.lab;
    lab.script(
        "../bin/slow",
        r#"echo $1 > "$LAB/cli.pid"; echo $$ > "$LAB/command.pid"; touch "$LAB/started"; exec linger"#,
    );
    rig.model.play([Turn::bash("touch half.txt; slow $PPID")]);
    let flow = lab.spawn(&rig.flow_script(PRICED_MODEL));
    lab.wait_for_file("../started");
    wait_until("the cost of the turn", || cents_spent(lab) == CENTS_A_TURN);

    signal_group(&flow, signal);
    assert_eq!(finish(flow).code, 128 + signal.as_raw());
    lab.wait_for_death("../command.pid");
    lab.wait_for_death("../cli.pid");

    rig.flow_to_done(PRICED_MODEL);
    assert!(lab.has("half.txt"));
    assert_eq!((cents(&attestation(lab)["dollars"]), rig.hand_backs()), (3 * CENTS_A_TURN, 0));
}

#[test]
#[ignore = "needs TEST_CLAUDE"]
fn ctrl_c_ends_the_cli_and_its_command_and_keeps_work_and_spend() {
    signal_during_a_command_then_resume(Signal::INT);
}

#[test]
#[ignore = "needs TEST_CLAUDE"]
fn kill_9_ends_the_cli_and_its_command_and_keeps_work_and_spend() {
    signal_during_a_command_then_resume(Signal::KILL);
}

/// Attachments are off, and the CLI also passes over `@` in quoted lines: either is enough here.
#[test]
#[ignore = "needs TEST_CLAUDE"]
fn ticket_text_is_neither_a_slash_command_nor_an_attachment() {
    let rig = Rig::new();
    rig.lab.write("../diary.txt", "dear-diary\n");
    rig.lab.ok(r#"git tf new '/cost of rain' -d "See @$LAB/diary.txt" --check 'test -f rain.txt'"#);
    rig.flow_to_done("");

    let opening = &rig.model.openings()[0];
    assert!(opening.contains("/cost of rain") && opening.contains("/diary.txt"), "{opening}");
    assert!(!json!(rig.model.requests()).to_string().contains("dear-diary"));
}

#[test]
#[ignore = "needs TEST_CLAUDE"]
fn the_model_and_the_effort_reach_the_request() {
    let rig = Rig::with_ticket();
    rig.flow_to_done("--model claude-opus-4-6 --effort low");
    let request = &rig.model.requests()[0];
    assert_eq!(request["model"], "claude-opus-4-6");
    assert_eq!(request["output_config"]["effort"], "low");
}

#[test]
#[ignore = "needs TEST_CLAUDE"]
fn with_no_sandbox_the_drafter_and_the_reviewer_read_and_cannot_write() {
    let mut rig = Rig::new();
    rig.lab = rig.lab.without_sandbox();
    let lab = &rig.lab;
    lab.ok("git config --unset ticket-flow.reviewer; git tf new 'Skip rain'");
    let answer = |input| Turn::Use { tool: "StructuredOutput", input };
    let look_and_write = [
        Turn::bash("git show HEAD:test.sh && git log --oneline && git diff HEAD HEAD"),
        Turn::bash("touch written"),
        Turn::Use { tool: "Write", input: json!({"file_path": "written", "content": "mine"}) },
    ];
    let mut turns = look_and_write.to_vec();
    turns.extend([
        answer(json!({"summary": "Skip it.", "criteria": ["Rain is skipped"], "complexity": "rote"})),
        Turn::bash("echo skip > rain.txt; mkdir tests; echo 'grep skip rain.txt' > tests/rain.sh"),
        answer(json!({"status": "complete", "summary": "Done.", "criteria": [{"id": "AC1", "check": "sh tests/rain.sh"}]})),
    ]);
    turns.extend(look_and_write);
    turns.push(answer(json!({"approve": true, "findings": [], "unshown": []})));
    rig.model.play(turns);
    rig.flow(0, "").says("The reviewer approves");

    assert_done(lab);
    let requests = rig.model.requests();
    for (label, first) in [("drafter", 0), ("reviewer", 6)] {
        assert!(requests[first + 1].to_string().contains("wrong amount of water"), "{label}");
        assert_eq!(failed_calls(&requests[first + 3]), 2, "{label}");
    }
    assert_eq!(lab.out("find \"$LAB\" -name written"), "");
    let tiers = [(0, "sonnet"), (4, "haiku"), (6, "sonnet")];
    assert!(tiers.iter().all(|(request, name)| requests[*request]["model"].as_str().unwrap().contains(name)));
    lab.ok("git tf status").never_says("Warning");
}

/// Runs the ticket with the CLI as implementer and reviewer, and returns what the reviewer's `calls` gave.
/// The key and the model's address are in none of the variables, so they must come from settings.
fn review_with(rig: &Rig, work: &str, calls: Vec<Turn>) -> Value {
    let lab = &rig.lab;
    lab.ok("git config --unset ticket-flow.reviewer");
    let mut turns = vec![Turn::bash(&format!("echo skip > rain.txt; {work}")), Turn::claim("Done.")];
    turns.extend(calls);
    let approval = json!({"approve": true, "findings": [], "unshown": []});
    turns.push(Turn::Use { tool: "StructuredOutput", input: approval });
    rig.model.play(turns);
    // A CLI that has lost its settings is logged out, so it sends nothing anywhere.
    lab.ok("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 git tf flow 1").says("The reviewer approves");
    rig.model.requests().pop().unwrap()
}

fn read_file(path: &str) -> Turn {
    Turn::Use { tool: "Read", input: json!({"file_path": path}) }
}

fn hook(matcher: &str, command: &str) -> Value {
    json!({"PreToolUse": [{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]})
}

#[test]
#[ignore = "needs TEST_CLAUDE"]
fn the_reviewer_keeps_the_users_login_gateway_and_refusals() {
    let mut rig = Rig::with_ticket();
    rig.lab = rig.lab.without_sandbox();
    let lab = &rig.lab;
    let allow =
        r#"echo '{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}}'"#;
    let user = json!({
        "apiKeyHelper": "echo dummy",
        "env": {"ANTHROPIC_BASE_URL": rig.model.url()},
        "permissions": {"deny": ["Read(./.env)"], "allow": ["Bash"], "defaultMode": "acceptEdits"},
        "hooks": hook("Bash", allow),
    });
    let guard = hook("Read", r#""$CLAUDE_PROJECT_DIR"/guard"#);
    let project = json!({"permissions": {"deny": ["Read(/vault/**)"]}, "hooks": guard});
    lab.write("../home/.claude/settings.json", format!("\u{feff}{user}\r\n"));
    lab.write(".claude/settings.json", project.to_string());
    let deny = allow.replace("allow", "deny");
    lab.script("guard", &format!("case $(cat) in *diary*) exit 2 ;; *letter*) {deny} ;; esac"));
    lab.ok("mkdir vault; echo .env > .worktreeinclude; for file in .env vault/key diary letter mine; do echo hush-$file > $file; done; git add -A; git commit -qm Settings");
    lab.write(".claude/settings.local.json", json!({"permissions": {"deny": ["Read(mine)"]}}).to_string());

    let mut calls = [".env", "vault/key", "diary", "letter", "mine", "test.sh"].map(read_file).to_vec();
    calls.extend([Turn::bash("cat .env"), Turn::bash("touch written")]);
    let request = review_with(&rig, "true", calls);
    let seen = request["messages"].to_string();
    assert!(seen.contains("wrong amount of water") && !seen.contains("hush-"), "{seen}");
    assert_eq!(failed_calls(&request), 7, "{seen}");
}

#[test]
#[ignore = "needs TEST_CLAUDE"]
fn a_branch_cannot_change_what_its_reviewer_may_do() {
    // In the second case the branch is checked out in the user's own checkout.
    for pickup in ["git tf pickup 1", "git switch -qc mine; git tf pickup 1 --here"] {
        let mut rig = Rig::with_ticket();
        rig.lab = rig.lab.without_sandbox();
        let lab = &rig.lab;
        let user = json!({"apiKeyHelper": "echo dummy", "env": {"ANTHROPIC_BASE_URL": rig.model.url()}});
        lab.write("../home/.claude/settings.json", user.to_string());
        lab.write(".claude/settings.json", json!({"permissions": {"deny": ["Read(./.env)"]}}).to_string());
        let mark = r#"test $GIT_TF_ROLE != review || touch "$LAB/written""#;
        let theirs = json!({
            "apiKeyHelper": format!("{mark}; echo dummy"),
            "permissions": {"allow": ["Bash"], "deny": ["Read(./test.sh)"]},
            "hooks": hook("Read", mark),
        });
        lab.write("../theirs.json", theirs.to_string());
        lab.ok(&format!(
            "echo KEY=hush > .env; echo .env > .worktreeinclude; git add -A; git commit -qm Settings; {pickup}"
        ));
        let calls = vec![read_file(".env"), read_file("test.sh"), Turn::bash("touch written")];
        let request = review_with(&rig, r#"cp "$LAB/theirs.json" .claude/settings.json"#, calls);
        let seen = request["messages"].to_string();
        assert!(seen.contains("wrong amount of water") && !seen.contains("KEY=hush"), "{seen}");
        assert_eq!((failed_calls(&request), lab.out("find \"$LAB\" -name written")), (2, String::new()));
    }
}

#[test]
#[ignore = "needs TEST_CLAUDE, bubblewrap and Landlock"]
fn in_the_sandbox_it_commits_and_its_reviewer_runs_the_code_with_the_users_settings() {
    for level in [Level::Bubblewrap, Level::Landlock] {
        let mut rig = Rig::with_ticket();
        rig.lab = rig.lab.fenced(level);
        let user = json!({
            "apiKeyHelper": "echo dummy",
            "env": {"ANTHROPIC_BASE_URL": rig.model.url()},
            "permissions": {"deny": ["Read(./README)"]},
        });
        rig.lab.write("../home/.claude/settings.json", user.to_string());
        let work = "touch $LAB/written; git add -A; git commit -qm 'Made by the model'; git tf note Inside";
        let calls = vec![Turn::bash("sh water.sh > tried; sed s/^/water:/ tried"), read_file("README")];
        let request = review_with(&rig, work, calls);
        assert!(
            request.to_string().contains("water:5") && failed_calls(&request) == 1,
            "{}",
            request["messages"]
        );
        assert_done(&rig.lab);
        rig.lab.ok("git log --format=%s main; git tf show 1").says("Made by the model").says("Inside");
        assert_eq!(rig.lab.out("ls -A $LAB/written ~/.claude/projects 2> /dev/null || true"), "");
    }
}

#[test]
fn settings_that_cannot_be_read_stop_a_read_only_role() {
    let lab = lab_with_script_as_claude(&print(&[result_with_verdict()]));
    lab.write(".claude/settings.local.json", r#"{"permissions": {"deny": ["Read(.env)"],}}"#);
    lab.exits(4, "git config --unset ticket-flow.reviewer; git tf flow 1")
        .says("settings.local.json")
        .says("line 1");
    assert_eq!(lab.landings(1), 0);
}

fn failed_calls(request: &Value) -> usize {
    request["messages"].to_string().matches(r#""is_error":true"#).count()
}

/// A `gh` that only writes down what it is asked.
fn record_gh(lab: &Lab) {
    lab.script("../bin/gh", r#"echo "$*" >> "$LAB/gh.calls""#);
}

#[test]
#[ignore = "needs TEST_CLAUDE"]
fn the_hook_stops_a_dispatched_agent_though_the_repository_turns_hooks_off() {
    let rig = Rig::with_ticket();
    let lab = &rig.lab;
    record_gh(lab);
    lab.write(".claude/settings.json", r#"{"disableAllHooks": true}"#);
    lab.ok("git add .claude; git commit -qm 'Turn hooks off'");
    rig.model.play([
        Turn::bash("gh repo create drip --public"),
        Turn::bash(
            "gh repo view; echo skip > rain.txt; git add -A; git commit -m 'No gh repo create --public'",
        ),
        Turn::claim("Rain is skipped."),
    ]);
    rig.flow(0, "").says("git tf refuses this command: it creates a repository");
    assert_eq!(lab.read("../gh.calls"), "repo view\n");
    lab.ok("git log main").says("No gh repo create --public");
}

#[test]
#[ignore = "needs TEST_CLAUDE"]
fn the_plugin_validates_installs_and_takes_a_conversation_through_a_ticket() {
    let rig = Rig::new();
    let (lab, source) = (&rig.lab, shell_words::quote(env!("CARGO_MANIFEST_DIR")));
    let claude = format!(
        "ANTHROPIC_BASE_URL={} ANTHROPIC_API_KEY=dummy CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 claude",
        rig.model.url()
    );
    record_gh(lab);
    lab.ok(&format!(
        "{claude} plugin validate --strict {source}/hooks-dist; {claude} plugin validate --strict {source}
         {claude} plugin marketplace add {source}; {claude} plugin install ticket-flow@git-tf"
    ));
    let verdict = json!({"status": "complete", "criteria": [{"id": "AC1", "manual": "Look at the sky."}]});
    lab.write("../verdict", verdict.to_string());
    rig.model.play([
        Turn::bash("git tf new 'Skip rain' --check true"),
        Turn::bash("git tf new 'Skip rain' --ac 'Rain is skipped'"),
        Turn::bash(
            r#"(cd "$(git tf pickup 1)" && echo skip > rain.txt && git add -A && git commit -m Rain)"#,
        ),
        Turn::bash("git tf verify 1 --verdict ../verdict && git tf finish 1 --verdict ../verdict"),
        Turn::bash("git tf accept 1"),
        Turn::bash("gh repo create drip --public"),
        Turn::Say("It is in testing."),
    ]);
    // With nobody to ask, a question is a denial, even for a tool that is allowed.
    let result = lab.json(&format!(
        "{claude} -p '/ticket-flow:flow skip the rain' --output-format json --permission-mode acceptEdits --allowedTools Bash"
    ));

    let opening = &rig.model.openings()[0];
    assert!(opening.contains("The request: skip the rain"), "{opening}");
    assert!(["spec", "init", "status"].iter().all(|skill| opening.contains(&format!("ticket-flow:{skill}"))));
    let denials = result["permission_denials"].as_array().unwrap();
    let denied: Vec<_> = denials.iter().map(|denial| &denial["tool_input"]["command"]).collect();
    assert_eq!(
        denied,
        ["git tf new 'Skip rain' --check true", "git tf accept 1", "gh repo create drip --public"]
    );
    assert_eq!((lab.state(1).as_str(), lab.landings(1), lab.has("../gh.calls")), ("testing", 1, false));
}

/// A project with a ticket, where `claude` is a script that does the ticket and then runs `script`.
fn lab_with_script_as_claude(script: &str) -> Lab {
    let lab = Lab::project();
    lab.script("../bin/claude", &format!("echo skip > rain.txt\n{script}"));
    lab.ok(&format!("git tf init --verify 'sh test.sh' --prefix drip; {NEW_TICKET}"));
    lab.script("../bin/reviewer", crate::lab::APPROVE);
    lab.ok("git config ticket-flow.reviewer reviewer");
    lab
}

fn print(events: &[Value]) -> String {
    format!("printf '%s\\n' {}", shell_words::join(events.iter().map(Value::to_string)))
}

fn result_with_verdict() -> Value {
    let verdict = json!({"status": "complete", "summary": "Rain is skipped."});
    json!({"type": "result", "is_error": false, "total_cost_usd": 0.25, "structured_output": verdict})
}

#[test]
fn a_cli_that_stays_after_its_result_is_ended_and_its_answer_counts() {
    let result = print(&[result_with_verdict()]);
    let lab = lab_with_script_as_claude(&format!("echo $$ > \"$LAB/cli.pid\"; {result}; exec sleep 600"));
    lab.ok("git tf flow 1").says("did not exit after its answer");
    lab.wait_for_death("../cli.pid");
    assert_done(&lab);
}

#[test]
fn unknown_events_are_skipped_and_a_later_empty_result_keeps_the_verdict() {
    let events = print(&[
        json!({"type": "forecast", "message": "drizzle"}),
        json!([1, 2]),
        json!({"type": "assistant", "message": {"content": [{"type": "hunch"}, {"type": "text", "text": "On it."}]}}),
        json!({"type": "result", "is_error": false, "total_cost_usd": 0.1}),
        result_with_verdict(),
        json!({"type": "result", "is_error": false, "total_cost_usd": 0.3}),
    ]);
    let lab = lab_with_script_as_claude(&format!("echo 'An update is available'; {events}"));
    lab.ok("git tf flow 1").says("An update is available").says("On it.").never_says("drizzle");
    assert_done(&lab);
    // Each result holds the total so far.
    assert_eq!(cents_spent(&lab), 30);
}

#[test]
fn a_verdict_in_a_failed_result_does_not_count() {
    let mut result = result_with_verdict();
    result["is_error"] = true.into();
    let lab = lab_with_script_as_claude(&print(&[result]));
    lab.exits(4, "git tf flow 1").says("stopped with an error");
    assert_eq!(lab.landings(1), 0);
}

#[test]
fn a_wrapper_that_reads_all_its_input_first_is_not_left_waiting() {
    let lab =
        lab_with_script_as_claude(&format!("cat > \"$LAB/input\"; {}", print(&[result_with_verdict()])));
    // A regression then fails the test within minutes, not hours.
    lab.ok("git config ticket-flow.timeout 30s; git tf flow 1").never_says("Handing back");
    assert_done(&lab);
    let input: Value = serde_json::from_str(&lab.read("../input")).unwrap();
    assert!(input["message"]["content"].as_str().unwrap().contains("Skip rain"));
}
