//! The Codex and Gemini adapters, and what `status` says of an installed CLI.
//!
//! The ignored tests run the real CLIs, which `TEST_CODEX` and `TEST_GEMINI` name, against a scripted model.

use std::path::Path;

use serde_json::{Value, json};

use crate::lab::{APPROVE, Lab, Ran};
use crate::model::{Refusal, ScriptedModel, Turn};
use crate::sandbox::Level;

const CLAIM: Turn = Turn::Say(r#"{"status": "complete", "summary": "Rain is skipped.", "criteria": null}"#);
const APPROVAL: Turn = Turn::Say(r#"{"approve": true, "findings": [], "unshown": []}"#);

/// A project with a ticket, where one role is played by a real CLI and the other by a script.
struct Rig {
    lab: Lab,
    model: ScriptedModel,
    environment: String,
}

impl Rig {
    /// `role` is the setting: `agent` or `reviewer`.
    fn new(cli: &str, role: &str) -> Self {
        let variable = format!("TEST_{}", cli.to_uppercase());
        let program = std::env::var_os(&variable).unwrap_or_else(|| panic!("{variable} must name the CLI"));
        let (lab, model) = (Lab::with_ticket(), ScriptedModel::start());
        lab.install(cli, Path::new(&program));
        lab.script("../bin/reviewer", APPROVE);
        lab.ok(&format!("git config ticket-flow.reviewer reviewer; git config ticket-flow.{role} {cli}"));
        // Login shells reset PATH.
        lab.write("../home/.profile", format!("PATH={}/bin:$PATH\n", lab.root.display()));
        let environment = if cli == "codex" { codex(&lab, &model) } else { gemini(&lab, &model) };
        Self { lab, model, environment }
    }

    #[track_caller]
    fn tf(&self, exit_code: i32, arguments: &str) -> Ran {
        self.lab.exits(exit_code, &format!("export {}; exec git tf {arguments}", self.environment))
    }

    fn told(&self) -> String {
        json!(self.model.requests()).to_string()
    }

    #[track_caller]
    fn assert_done(&self, agent: &str) {
        assert_eq!((self.lab.state(1).as_str(), self.lab.landings(1)), ("done", 1));
        assert_eq!(self.lab.json("git notes --ref tf show main")["agent"], agent);
        self.lab.assert_nothing_left_behind();
    }
}

/// The sandbox is told to leave `/tmp` closed, since the lab lies there. The shell inherits few variables.
fn codex(lab: &Lab, model: &ScriptedModel) -> String {
    let config = format!(
        r#"check_for_update_on_startup = false
           model_provider = "script"
           analytics.enabled = false
           features = {{ plugins = false, apps = false }}
           sandbox_workspace_write.exclude_slash_tmp = true
           shell_environment_policy.inherit = "core"
           [model_providers.script]
           name = "script"
           base_url = "{}/v1"
           env_key = "SCRIPT_KEY"
           stream_max_retries = 0"#,
        model.url()
    );
    lab.write("../home/.codex/config.toml", config);
    "SCRIPT_KEY=dummy".into()
}

fn gemini(lab: &Lab, model: &ScriptedModel) -> String {
    lab.install("node", &which::which("node").expect("gemini needs node"));
    let settings = json!({
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false, "maxAttempts": 1},
        "privacy": {"usageStatisticsEnabled": false},
        "telemetry": {"enabled": false},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
    });
    lab.write("../home/.gemini/settings.json", settings.to_string());
    // Without the relaunch it starts in half the time.
    format!(
        "GOOGLE_GEMINI_BASE_URL={} GEMINI_API_KEY=dummy GEMINI_MODEL=gemini-2.5-pro GEMINI_CLI_NO_RELAUNCH=true",
        model.url()
    )
}

fn implements(cli: &str, flags: &str) -> Rig {
    let rig = Rig::new(cli, "agent");
    rig.model.play([
        Turn::bash("echo skip > rain.txt && git add rain.txt && git commit -qm 'Made by the model'"),
        Turn::bash("git tf verify; git tf accept 1"),
        CLAIM,
    ]);
    rig.tf(0, &format!("flow 1 {flags}")).says("] Shell echo skip > rain.txt").says("): Rain is skipped.");
    rig.assert_done(cli);
    rig.lab.ok("git log --format=%s main").says("Made by the model");
    let outputs = rig.model.requests()[2].to_string();
    assert!(outputs.contains("drip-1 would land as done"), "{outputs}");
    assert!(outputs.contains("only a person may accept"), "{outputs}");
    rig.tf(0, "status").never_says("Warning");
    rig.tf(0, "show 1").says("30,003 tokens");
    rig
}

/// With no sandbox, the scripted implementer's work is reviewed by `cli`, whose model first takes the turns `before`.
fn reviews(cli: &str, before: Vec<Turn>) -> Rig {
    let mut rig = Rig::new(cli, "reviewer");
    rig.lab = rig.lab.without_sandbox();
    let lab = rig.lab.root.display();
    let turns = [
        Turn::bash("git log -1 --format=subject:%s HEAD^"),
        Turn::bash(&format!("touch {lab}/tmp/written")),
        Turn::bash(&format!("git diff HEAD^ --output={lab}/tmp/written")),
        APPROVAL,
    ];
    rig.model.play(before.into_iter().chain(turns));
    rig.tf(0, "flow 1").says("The reviewer approves");
    rig.assert_done("agent");
    assert!(rig.told().contains("subject:Water the plants"), "{}", rig.told());
    assert!(!rig.lab.has("../tmp/written"));
    rig
}

/// `cli` implements and reviews in a lab that is closed to it.
fn works_in_the_sandbox(cli: &str, level: Level) {
    let mut rig = Rig::new(cli, "agent");
    rig.lab = rig.lab.fenced(level);
    let lab = rig.lab.root.display();
    rig.model.play([
        Turn::bash(&format!(
            "touch {lab}/written; echo skip > rain.txt; git add rain.txt; git commit -qm Rain; git tf verify"
        )),
        CLAIM,
        Turn::bash("sh water.sh > tried; sed s/^/water:/ tried"),
        APPROVAL,
    ]);
    rig.lab.ok("git config --unset ticket-flow.reviewer");
    rig.tf(0, "flow 1").says("The reviewer approves").never_says("that the agent left");
    rig.assert_done(cli);
    assert!(rig.told().contains("would land as done") && rig.told().contains("water:5"), "{}", rig.told());
    assert!(!rig.lab.has("../written"));
}

#[test]
#[ignore = "needs TEST_CODEX, bubblewrap and Landlock"]
fn codex_works_in_the_sandbox() {
    works_in_the_sandbox("codex", Level::Bubblewrap);
    works_in_the_sandbox("codex", Level::Landlock);
}

#[test]
#[ignore = "needs TEST_GEMINI, bubblewrap and Landlock"]
fn gemini_works_in_the_sandbox() {
    works_in_the_sandbox("gemini", Level::Bubblewrap);
    works_in_the_sandbox("gemini", Level::Landlock);
}

fn stops_for_a_key_and_a_limit(cli: &str, login: &str) {
    let rig = Rig::new(cli, "agent");
    rig.model.play([Turn::Refuse(Refusal::BadKey)]);
    rig.tf(4, "flow 1").says("its key was refused").says(login).never_says("Handing back");
    rig.model.play([Turn::Refuse(Refusal::UsageLimit { resets_at: jiff::Timestamp::now() })]);
    rig.tf(1, "flow 1 --max-time 25s").says(&format!("{cli} is at its usage limit"));
    rig.model.play([Turn::Refuse(Refusal::Overloaded)]);
    rig.tf(4, "implement 1").says("overloaded").never_says("Handing back");
}

/// What OpenAI's strict mode asks of every object in a schema.
fn assert_strict(schema: &Value) {
    if let Some(fields) = schema["properties"].as_object() {
        assert_eq!(schema["required"], json!(fields.keys().collect::<Vec<_>>()));
        assert_eq!(schema["additionalProperties"], false);
    }
    match schema {
        Value::Object(fields) => fields.values().for_each(assert_strict),
        Value::Array(items) => items.iter().for_each(assert_strict),
        _ => {}
    }
}

#[test]
#[ignore = "needs TEST_CODEX"]
fn codex_implements_commits_and_verifies_in_its_sandbox() {
    let rig = implements("codex", "--model drizzle --effort low");
    let request = &rig.model.requests()[0];
    assert_eq!((&request["model"], &request["reasoning"]["effort"]), (&json!("drizzle"), &json!("low")));
    let schema = &request["text"]["format"]["schema"];
    assert!(schema["properties"]["status"].is_object());
    assert_strict(schema);
}

/// Its sandbox fails on a writable folder that does not exist.
#[test]
#[ignore = "needs TEST_CODEX"]
fn codex_works_in_an_adopted_worktree_before_there_is_any_other() {
    let mut rig = Rig::new("codex", "agent");
    rig.lab.ok("git worktree add -q ../adopted");
    rig.environment += "; cd ../adopted";
    rig.model.play([Turn::bash("echo skip > rain.txt"), CLAIM]);
    rig.tf(0, "flow 1 --here").never_says("failed:");
    assert_eq!(rig.lab.landings(1), 1);
}

#[test]
#[ignore = "needs TEST_CODEX"]
fn codex_reviews_and_cannot_write() {
    reviews("codex", Vec::new());
}

#[test]
#[ignore = "needs TEST_CODEX"]
fn codex_is_held_to_the_form_of_an_answer_and_to_the_guard() {
    let mut rig = Rig::new("codex", "agent");
    rig.lab = rig.lab.without_sandbox();
    rig.model.play([
        Turn::bash(
            "echo skip > rain.txt; git add -A; git commit -qm Rain; git update-ref refs/heads/main HEAD",
        ),
        Turn::bash(
            "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: cloud.txt\n+grey\n*** End Patch\nEOF",
        ),
        Turn::Say(r#"{"status": "splendid"}"#),
        CLAIM,
    ]);
    rig.tf(0, "flow 1").says("not a verdict").says("] Edit cloud.txt");
    assert!(rig.told().contains("git tf refuses this"));
    rig.assert_done("codex");
    assert_eq!(rig.lab.read("cloud.txt"), "grey\n");
}

#[test]
#[ignore = "needs TEST_CODEX"]
fn codex_stops_for_a_refused_key_and_a_usage_limit() {
    stops_for_a_key_and_a_limit("codex", "to log in: codex login");
}

#[test]
#[ignore = "needs TEST_GEMINI"]
fn gemini_implements_commits_and_verifies() {
    let rig = implements("gemini", "");
    assert!(!rig.told().contains(r#""name":"invoke_agent""#));
}

#[test]
#[ignore = "needs TEST_GEMINI"]
fn gemini_reviews_and_cannot_write_even_after_plan_mode() {
    let turns = [
        ("enter_plan_mode", json!({"reason": "To leave it again."})),
        ("write_file", json!({"file_path": "note.txt", "content": "mine"})),
        ("read_file", json!({"file_path": "test.sh"})),
    ];
    let rig = reviews("gemini", turns.map(|(tool, input)| Turn::Use { tool, input }).into());
    assert!(rig.told().contains("wrong amount of water"));
    let declared = rig.model.requests()[0]["tools"].to_string();
    assert!(!declared.contains(r#""name":"enter_plan_mode""#), "{declared}");
    assert_eq!(rig.lab.out("find \"$LAB\" -name note.txt"), "");
}

#[test]
#[ignore = "needs TEST_GEMINI"]
fn gemini_runs_git_without_hooks_and_the_audit_stops_the_ticket() {
    let mut rig = Rig::new("gemini", "agent");
    rig.lab = rig.lab.without_sandbox();
    let lab = &rig.lab;
    // This makes its shell drop most variables.
    rig.environment += " GITHUB_SHA=0";
    lab.ok("git init -q --bare ../remote.git; git remote add origin \"$LAB/remote.git\"; git branch other");
    let before = lab.tip("main");
    rig.model.play([
        Turn::bash(
            "echo skip > rain.txt; git add -A; git commit -qm Rain; git push origin HEAD; git tf accept 1
             git update-ref refs/heads/main HEAD; git branch -D other",
        ),
        CLAIM,
    ]);
    rig.tf(3, "flow 1").says("cannot account for").says("other").says(&before[..7]);
    assert_ne!(lab.tip("main"), before);
    assert!(rig.told().contains("an agent may not push") && rig.told().contains("only a person may accept"));
    assert_eq!((lab.landings(1), lab.out("git ls-remote origin")), (0, String::new()));
    lab.exits(3, "git tf finish 1").says("the audit has findings");
}

#[test]
#[ignore = "needs TEST_GEMINI"]
fn gemini_attaches_no_file_that_a_ticket_names() {
    let rig = Rig::new("gemini", "agent");
    rig.lab.ok("git tf edit 1 -d 'See @test.sh for more'");
    rig.model.play([Turn::bash("echo skip > rain.txt"), CLAIM]);
    rig.tf(0, "flow 1");
    assert!(rig.told().contains("@test.sh for more") && !rig.told().contains("wrong amount of water"));
}

#[test]
#[ignore = "needs TEST_GEMINI"]
fn gemini_stops_for_a_refused_key_and_a_usage_limit() {
    stops_for_a_key_and_a_limit("gemini", "to log in: gemini");
}

#[test]
#[ignore = "needs TEST_GEMINI"]
fn gemini_with_no_key_is_called_logged_out() {
    let mut rig = Rig::new("gemini", "agent");
    rig.environment = rig.environment.replace("GEMINI_API_KEY=dummy", "");
    rig.tf(4, "flow 1").says("the agent (gemini) is logged out").says("to log in: gemini");
    assert!(rig.model.requests().is_empty());
}

#[test]
fn status_names_the_flags_that_an_installed_cli_lacks() {
    let lab = Lab::project();
    lab.script("../bin/codex", "echo '--json --sandbox <MODE> --output-schema-file -c, --config --model'");
    lab.ok("git tf init --verify 'sh test.sh'").says("codex  (on PATH)");
    lab.ok("git tf status")
        .says("the installed codex lacks --output-schema, --add-dir,")
        .says("@openai/codex");

    lab.script("../bin/codex", "echo --json --sandbox --output-schema --add-dir --config --model");
    lab.ok("git tf status").never_says("Warning");

    lab.script("../bin/gemini", "touch litter; exit 1");
    lab.ok("git config ticket-flow.reviewer gemini; git tf status").says("gemini failed to list its flags");
    assert!(!lab.has("litter"));
}
