//! A stand-in for GitHub, for the real gh that `TEST_GH` names.
//!
//! gh's config sends every API call to a socket in the lab, and git's maps GitHub's URLs to bare repositories in
//! `$LAB/forge` and forbids the network. To teach it a call, add a line to `OPERATIONS`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

use crate::lab::Lab;

type Answer = Result<Value, String>;
type Handler = fn(&mut State, &Call) -> Answer;

/// A name for tests to use, what the call's method, path and query contain, and its handler. The first match wins.
const OPERATIONS: [(&str, &str, Handler); 22] = [
    ("comments", "query comments(", |state, call| state.posts(call, "comments")),
    ("reviews", "query reviews(", |state, call| state.posts(call, "reviews")),
    ("threads", "query reviewThreads(", |state, call| state.posts(call, "reviewThreads")),
    ("workflows", "/actions/runs?", |_, _| Ok(json!({"workflow_runs": []}))),
    ("check runs", "/check-runs?", State::check_runs),
    ("statuses", "/status?", |_, _| Ok(json!({"statuses": []}))),
    ("log", "/actions/jobs/", |_, _| {
        Ok("\u{1b}[36mChecking style\u{1b}[0m\n##[error]water.sh: line too long\nCleaning up".into())
    }),
    ("permission", "/permission", State::permission),
    ("issues", "/issues?", State::list_issues),
    ("issue", "issueOrPullRequest(", State::issue),
    ("pr list", "pullRequests(", State::list_pulls),
    ("pr view", "pullRequest(number", State::view_pull),
    ("pr create", "createPullRequest(", State::create_pull),
    ("pr edit", "PATCH /repos/octo/demo/pulls/", State::edit_pull),
    ("pr comment", "addComment(", State::comment),
    ("pr ready", "markPullRequestReadyForReview(", |state, call| state.set_draft(call, false)),
    ("pr undo", "convertPullRequestToDraft(", |state, call| state.set_draft(call, true)),
    ("create", "createRepository(", State::create),
    ("view", "repository(", State::view),
    ("edit", "PATCH /repos/", State::edit),
    ("user", "GET /user", |_, _| Ok(json!({"login": USER, "node_id": "U_1", "type": "User"}))),
    ("user", "viewer", |_, _| Ok(json!({"data": {"viewer": {"login": USER}}}))),
];
const USER: &str = "octo";
const DEMO: &str = "octo/demo";

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    Refuses,
    /// It does the work and answers with an error.
    LosesReply,
    /// The same, and no later call is answered either.
    GoesDown,
}

struct Call {
    path: String,
    body: Value,
}

#[derive(Default)]
pub struct State {
    /// Each repository's visibility, in upper case, by `OWNER/NAME`.
    pub repositories: BTreeMap<String, String>,
    /// The issues and pull requests of `octo/demo`, which share their numbers, as GraphQL has them.
    pub items: Vec<Value>,
    /// The commits on which the job `lint` has failed.
    pub red_commits: Vec<String>,
    /// Those on which it has run into its time limit.
    pub hung_commits: Vec<String>,
    pub faults: BTreeMap<&'static str, Fault>,
    pub is_down: bool,
    /// The operations asked for, oldest first.
    pub calls: Vec<&'static str>,
    root: PathBuf,
}

pub struct Forge {
    server: Arc<Server>,
    state: Arc<Mutex<State>>,
}

impl Forge {
    /// Puts gh, logged in with a dummy token, on the lab's PATH.
    pub fn start(lab: &Lab) -> Self {
        let gh = std::env::var("TEST_GH").expect("TEST_GH names the gh to test with; .ci/run installs one");
        let socket = lab.root.join("gh.sock");
        lab.write(
            "../gh/config.yml",
            format!("version: \"1\"\ntelemetry: disabled\nhttp_unix_socket: {socket:?}\n"),
        );
        let settings = r#"GH_CONFIG_DIR="$LAB/gh" GH_TOKEN="${TOKEN-dummy}" GH_TELEMETRY=0"#;
        lab.script("../bin/gh", &format!("{settings} exec {} \"$@\"", shell_words::quote(&gh)));
        lab.ok(r#"git config --global protocol.allow never
            git config --global protocol.file.allow always
            git config --global "url.$LAB/forge/.insteadOf" https://github.com/
            git config --global --add "url.$LAB/forge/.insteadOf" git@github.com:"#);

        let state = State { root: lab.root.clone(), ..State::default() };
        let forge =
            Self { server: Arc::new(Server::http_unix(&socket).unwrap()), state: Arc::new(state.into()) };
        let (server, state) = (Arc::clone(&forge.server), Arc::clone(&forge.state));
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let body = serde_json::from_reader(request.as_reader()).unwrap_or(Value::Null);
                let call = Call { path: request.url().into(), body };
                let (status, reply) = state.lock().unwrap().answer(request.method().as_str(), &call);
                let kind = if reply.is_string() { "text/plain" } else { "application/json" };
                let kind = Header::from_bytes("content-type", kind).unwrap();
                let text = reply.as_str().map_or_else(|| reply.to_string(), str::to_owned);
                let _ =
                    request.respond(Response::from_string(text).with_status_code(status).with_header(kind));
            }
        });
        forge
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn visibility(&self, name: &str) -> Option<String> {
        self.state().repositories.get(name).cloned()
    }
}

impl Drop for Forge {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

impl State {
    /// An empty repository.
    pub fn add(&mut self, name: &str, visibility: &str) {
        let mut git = std::process::Command::new(self.root.join("bin/git"));
        let folder = Path::new("forge").join(format!("{name}.git"));
        git.env_clear()
            .current_dir(&self.root)
            .args(["init", "--quiet", "--bare", "--initial-branch=main"])
            .arg(folder);
        assert!(git.status().unwrap().success());
        self.repositories.insert(name.into(), visibility.into());
    }

    fn answer(&mut self, method: &str, call: &Call) -> (u16, Value) {
        let asked = format!("{method} {} {}", call.path, call.body["query"]);
        let Some((operation, _, handler)) = OPERATIONS.iter().find(|(_, sign, _)| asked.contains(sign))
        else {
            return (404, json!({"message": format!("the forge does not know {asked}")}));
        };
        self.calls.push(operation);
        let (fault, failure) =
            (self.faults.get(operation).copied(), (500, json!({"message": "the forge is broken"})));
        if self.is_down || fault == Some(Fault::Refuses) {
            return failure;
        }
        self.is_down = fault == Some(Fault::GoesDown);
        match handler(self, call) {
            _ if fault.is_some() => failure,
            Ok(reply) => (200, reply),
            // GraphQL reports its errors with status 200.
            Err(message) if call.path == "/graphql" => {
                (200, json!({"errors": [{"type": "NOT_FOUND", "message": message}]}))
            }
            Err(message) => (404, json!({"message": message})),
        }
    }

    /// gh ignores the fields that it did not ask for.
    fn repository(&self, full_name: &str) -> Answer {
        let visibility = self.repositories.get(full_name).ok_or(format!("there is no {full_name}"))?;
        let (owner, name) = full_name.split_once('/').unwrap();
        let url = format!("https://github.com/{full_name}");
        Ok(
            json!({"id": full_name, "name": name, "owner": {"login": owner}, "url": url, "visibility": visibility,
                "defaultBranchRef": {"name": "main"}, "viewerPermission": "ADMIN"}),
        )
    }

    fn view(&mut self, call: &Call) -> Answer {
        let part = |name: &str| call.body["variables"][name].as_str().unwrap();
        Ok(json!({"data": {"repository": self.repository(&format!("{}/{}", part("owner"), part("name")))?}}))
    }

    fn create(&mut self, call: &Call) -> Answer {
        let given = |name: &str| call.body["variables"]["input"][name].as_str().unwrap();
        let name = format!("{USER}/{}", given("name"));
        if self.repositories.contains_key(&name) {
            return Err("the name is taken".into());
        }
        self.add(&name, given("visibility"));
        Ok(json!({"data": {"createRepository": {"repository": self.repository(&name)?}}}))
    }

    fn edit(&mut self, call: &Call) -> Answer {
        let name = call.path.trim_start_matches("/repos/");
        let visibility = self.repositories.get_mut(name).ok_or(format!("there is no {name}"))?;
        *visibility = call.body["visibility"].as_str().unwrap().to_uppercase();
        Ok(json!({"full_name": name}))
    }
}

/// Issues and pull requests.
impl State {
    pub fn add_issue(&mut self, title: &str, body: &str) {
        self.add_item("Issue", "issues", json!({"title": title, "body": body}));
    }

    fn add_item(&mut self, kind: &str, folder: &str, mut item: Value) -> Value {
        let number = self.items.len() + 1;
        let common = json!({
            "__typename": kind, "id": number.to_string(), "number": number, "state": "OPEN", "author": {"id": "U_1", "login": USER},
            "url": format!("https://github.com/{DEMO}/{folder}/{number}"), "comments": {"nodes": []}, "reviews": {"nodes": []},
            "reviewThreads": {"nodes": []},
        });
        item.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
        self.items.push(item.clone());
        item
    }

    /// `number` may also be a node's id.
    fn item(&mut self, number: &Value) -> Result<&mut Value, String> {
        let is_it = |item: &&mut Value| item["number"] == *number || item["id"] == *number;
        self.items.iter_mut().find(is_it).ok_or(format!("there is no number {number}"))
    }

    fn issue(&mut self, call: &Call) -> Answer {
        let issue = self.item(&call.body["variables"]["number"])?;
        Ok(json!({"data": {"repository": {"hasIssuesEnabled": true, "issue": issue}}}))
    }

    /// As REST has them, pull requests included.
    fn list_issues(&mut self, _: &Call) -> Answer {
        let as_rest = |item: &Value| {
            json!({"number": item["number"], "html_url": item["url"], "title": item["title"], "body": item["body"],
                "state": "open", "user": item["author"], "labels": [], "pull_request": item["headRefName"]})
        };
        Ok(self.items.iter().filter(|item| item["state"] == "OPEN").map(as_rest).collect())
    }

    fn posts(&mut self, call: &Call, list: &str) -> Answer {
        let after = call.body["query"].as_str().unwrap().split_once("pullRequest(number: ").unwrap().1;
        let nodes = self.item(&after.split_once(')').unwrap().0.into())?[list]["nodes"].as_array().cloned();
        let list = json!({"nodes": nodes.unwrap_or_default(), "pageInfo": {"hasNextPage": false}});
        Ok(json!({"data": {"repository": {"pullRequest": {"list": list}}}}))
    }

    fn check_runs(&mut self, call: &Call) -> Answer {
        let is_among = |commits: &[String]| commits.iter().any(|commit| call.path.contains(commit));
        let unless_red = if is_among(&self.hung_commits) { "cancelled" } else { "success" };
        let conclusion = if is_among(&self.red_commits) { "failure" } else { unless_red };
        let run = json!({"id": 1, "name": "lint", "conclusion": conclusion,
            "output": {}, "app": {"slug": "github-actions"}});
        Ok(json!({"check_runs": [run]}))
    }

    /// Everyone can write but `stranger`.
    fn permission(&mut self, call: &Call) -> Answer {
        Ok(json!({"permission": if call.path.contains("/stranger/") { "read" } else { "write" }}))
    }

    fn list_pulls(&mut self, call: &Call) -> Answer {
        let branch = &call.body["variables"]["headBranch"];
        let pulls =
            self.items.iter().filter(|item| item["headRefName"] == *branch && item["state"] == "OPEN");
        Ok(json!({"data": {"repository": {"pullRequests": {"nodes": pulls.collect::<Vec<_>>()}}}}))
    }

    fn view_pull(&mut self, call: &Call) -> Answer {
        let mut pull = self.item(&call.body["variables"]["pr_number"])?.clone();
        if pull["headRefOid"].is_null() {
            let head = pull["headRefName"].as_str().unwrap();
            let (owner, branch) = head.split_once(':').unwrap_or((USER, head));
            let mut git = std::process::Command::new(self.root.join("bin/git"));
            git.env_clear().current_dir(self.root.join(format!("forge/{owner}/demo.git")));
            let tip = git.args(["rev-parse", branch]).output().unwrap().stdout;
            pull["headRefOid"] = String::from_utf8(tip).unwrap().trim().into();
        }
        Ok(json!({"data": {"repository": {"pullRequest": pull}}}))
    }

    fn create_pull(&mut self, call: &Call) -> Answer {
        let mut pull = call.body["variables"]["input"].clone();
        pull["isDraft"] = pull["draft"].clone();
        Ok(
            json!({"data": {"createPullRequest": {"pullRequest": self.add_item("PullRequest", "pull", pull)}}}),
        )
    }

    fn edit_pull(&mut self, call: &Call) -> Answer {
        self.item(&call.path.rsplit('/').next().into())?["body"] = call.body["body"].clone();
        Ok(json!({}))
    }

    fn comment(&mut self, call: &Call) -> Answer {
        let given = &call.body["variables"]["input"];
        let item = self.item(&given["subjectId"])?;
        let comment = json!({"id": given["body"], "author": {"login": USER}, "body": given["body"]});
        item["comments"]["nodes"].as_array_mut().unwrap().push(comment);
        Ok(json!({"data": {"addComment": {"commentEdge": {"node": {"url": item["url"]}}}}}))
    }

    fn set_draft(&mut self, call: &Call, is_draft: bool) -> Answer {
        let pull = self.item(&call.body["variables"]["input"]["pullRequestId"])?;
        pull["isDraft"] = is_draft.into();
        let mutation = if is_draft { "convertPullRequestToDraft" } else { "markPullRequestReadyForReview" };
        Ok(json!({"data": {mutation: {"pullRequest": {"id": pull["id"]}}}}))
    }
}
