//! `flow --issue`, with the real gh against the forge. Only the model is scripted.

mod claude;
mod gate;
mod github;
mod merging;
mod stages;

use serde_json::{Value, json};

use crate::forge::Forge;
use crate::lab::{Lab, Ran};

const FLOW: &str = "git tf flow --issue 1 --yes --use-recommendations -n 50";
/// Takes the number of agent calls to stop at.
const FLOW_UP_TO: &str = "git tf flow --issue 1 --yes --use-recommendations -n";
const BRANCH: &str = "tf/drip-1-skip-rain";
const FIX: &str = r#"echo 'if test "$1" = rain; then echo 0; else echo 5; fi' > water.sh
    mkdir -p tests; echo 'test "$(sh water.sh rain)" = 0' > tests/rain.sh"#;
/// It makes the recipe fail.
const BREAK: &str = "echo 'echo 0' > water.sh";

/// A clone of octo/demo, whose issue 1 asks to skip watering after rain, with an agent that does it well.
struct Story {
    lab: Lab,
    forge: Forge,
}

impl std::ops::Deref for Story {
    type Target = Lab;

    fn deref(&self) -> &Lab {
        &self.lab
    }
}

fn say(answer: Value) -> String {
    format!("printf '%s\\n' {}", shell_words::quote(&answer.to_string()))
}

impl Story {
    fn new(visibility: &str) -> Self {
        let lab = Lab::project();
        let forge = Forge::start(&lab);
        forge.state().add("octo/demo", visibility);
        forge.state().add_issue("Skip rain", "It waters in the rain.");
        lab.ok("git remote add origin git@github.com:octo/demo.git; git push -qu origin main");
        let story = Self { lab: lab.initialized(), forge };
        story.script(
            "../bin/agent",
            r#"echo "$GIT_TF_ROLE" >> "$LAB/roles"; cat > "$LAB/$GIT_TF_ROLE.prompt"
            echo "$GIT_TF_TIER $GIT_TF_MODEL $GIT_TF_EFFORT" > "$LAB/$GIT_TF_ROLE.tuning"
            export RUN=$(grep -cx "$GIT_TF_ROLE" "$LAB/roles")
            test -e "$LAB/bin/role-$GIT_TF_ROLE" && exec role-$GIT_TF_ROLE
            echo "{\"document\": \"Notes of $GIT_TF_ROLE $RUN.\", \"approve\": true}""#,
        );
        story.role("plan", &say(json!({"document": "Read the gauge.", "criteria": ["No water after rain"]})));
        story.executes(FIX);
        story
    }

    fn private() -> Self {
        Self::new("PRIVATE")
    }

    fn executes(&self, script: &str) {
        let answer =
            json!({"document": "Done as planned.", "criteria": [{"id": "AC1", "check": "sh tests/rain.sh"}]});
        self.role("execute", &format!("{script}\n{}", say(answer)));
    }

    #[track_caller]
    fn flow(&self, code: i32) -> Ran {
        self.exits(code, FLOW)
    }

    /// The agent's calls since this was last asked.
    fn roles(&self) -> String {
        let all = if self.has("../roles") { self.read("../roles") } else { String::new() };
        let seen = if self.has("../roles.seen") { self.read("../roles.seen").len() } else { 0 };
        self.write("../roles.seen", &all);
        all[seen..].split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// The one pull request.
    #[track_caller]
    fn pull(&self) -> Value {
        let items = self.forge.state().items.clone();
        assert_eq!(items.len(), 2, "{items:?}");
        items[1].clone()
    }

    fn is_draft(&self) -> bool {
        self.pull()["isDraft"].as_bool().unwrap()
    }

    fn body(&self) -> String {
        self.pull()["body"].as_str().unwrap().into()
    }

    fn comments(&self) -> Vec<String> {
        let comments = self.pull()["comments"]["nodes"].as_array().unwrap().clone();
        comments.iter().map(|comment| comment["body"].as_str().unwrap().into()).collect()
    }

    /// A git command in GitHub's repository.
    #[track_caller]
    fn remote(&self, command: &str) -> String {
        self.out(&format!("git -C ../forge/octo/demo.git {command}"))
    }

    fn document(&self, name: &str) -> String {
        self.out(&format!("git show {BRANCH}:claude-work/1/{name}"))
    }

    /// Runs `script` in someone else's clone, on `branch`, and pushes what it changes.
    fn colleague(&self, branch: &str, script: &str) {
        self.ok(&format!(
            "cd ..; rm -rf colleague; git clone -q -b {branch} forge/octo/demo.git colleague; cd colleague
            {script}; git add -A; git diff --cached --quiet || git commit -qm 'A colleague was here'; git push -q"
        ));
    }

    /// Stops with the draft open, before any work.
    fn drafted(self) -> Self {
        self.exits(1, &format!("{FLOW_UP_TO} 4"));
        assert_eq!(self.roles(), "setup research interview plan");
        self
    }
}

#[test]
#[ignore = "needs gh in TEST_GH"]
fn an_issue_becomes_a_ready_pull_request_with_its_evidence() {
    let story = Story::new("PUBLIC");
    story.ok("echo mine > unpushed; git add unpushed; git commit -qm 'Not for publishing'");
    let trunk = story.tip("main");
    story.flow(0).says("> It waters in the rain.").says("https://github.com/octo/demo/pull/2 is ready");
    assert_eq!(story.roles(), "setup research interview plan execute verify review");
    assert_eq!((story.is_draft(), story.state(1), story.tip("main")), (false, "in-progress".into(), trunk));

    let (tip, body) = (story.tip(BRANCH), story.body());
    assert_eq!(story.remote(&format!("rev-parse {BRANCH}")), tip);
    for part in ["Closes #1.", &tip, "**AC1, proven**: `No water after rain`", "Without the change it failed"]
    {
        assert!(body.contains(part), "{body}");
    }
    assert_eq!(
        story
            .remote(&format!("diff --name-only main {BRANCH}"))
            .replace("claude-work/1/", "")
            .replace('\n', " "),
        ".local-ci-state Execute.md Integration.md Interview.md Issue.md Plan.md Research.md Review.md Verify.md \
         tests/rain.sh water.sh"
    );
    for subject in story.remote(&format!("log --format=%s main..{BRANCH}")).lines() {
        assert!(subject.starts_with("claude-work(") && subject.ends_with(" [#1]"), "{subject}");
    }
    assert!(story.document(".local-ci-state").starts_with("command=sh test.sh\ntree_hash="));
    assert!(story.read("../execute.prompt").contains("> Notes of research 1."));
    assert!(!story.read("../review.prompt").contains("+Notes of"));

    story.flow(0).says("pull/2 is ready");
    assert_eq!((story.roles(), story.tip(BRANCH), story.comments().len()), (String::new(), tip, 0));
    for command in ["finish", "flow", "implement"] {
        story.exits(3, &format!("git tf {command} 1")).says("git tf flow --issue 1");
    }
    story.ok("git tf status").says("git tf flow --issue 1");
    story.ok("git tf log 1").says("The pull request is ready");
}
