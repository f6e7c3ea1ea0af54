//! The `pre-push` gate, `publish` and `push`. Secrets are made at run time, so that these files pass the scan.

mod change;
mod check;
mod containers;
mod gate;
mod github;
mod redaction;
mod rules;
mod trusted_rules;

use serde_json::Value;

use crate::lab::{Lab, Ran};

/// A GitHub token; each number gives another.
fn token(number: u64) -> String {
    let mut random = fastrand::Rng::with_seed(number);
    "ghp_".chars().chain((0..36).map(|_| random.alphanumeric())).collect()
}

impl Lab {
    /// With `$LAB/remote.git` as origin, which has the first commit.
    fn with_remote(visibility: &str) -> Self {
        let lab = Self::project();
        lab.ok("git init -q --bare ../remote.git; git remote add origin \"$LAB/remote.git\"; git push -qu origin main");
        let lab = lab.initialized();
        lab.ok(&format!("git config ticket-flow.visibility '{visibility}'"));
        lab
    }

    /// Gives the commit's id.
    fn commit_file(&self, path: &str, content: impl AsRef<[u8]>) -> String {
        self.write(path, content);
        self.out(&format!(
            "git add -f -- {}; git commit -qm Work; git rev-parse HEAD",
            shell_words::quote(path)
        ))
    }

    /// The findings of a check that has some.
    #[track_caller]
    fn findings(&self, flags: &str) -> Vec<Value> {
        let report: Value =
            serde_json::from_str(&self.exits(1, &format!("git tf publish check --json {flags}")).stdout)
                .unwrap();
        report["findings"].as_array().unwrap().clone()
    }

    /// Each place of each finding, as `RULE PATH:LINE`, sorted.
    #[track_caller]
    fn places(&self, flags: &str) -> Vec<String> {
        let mut places = Vec::new();
        for finding in self.findings(flags) {
            for place in finding["places"].as_array().unwrap() {
                let name = place["path"].as_str().or(place["within"].as_str()).unwrap();
                let line = place["line"].as_u64().map(|line| format!(":{line}")).unwrap_or_default();
                places.push(format!("{} {name}{line}", finding["rule"].as_str().unwrap()));
            }
        }
        places.sort();
        places
    }

    /// Runs a push that must fail, and leave origin as it was.
    #[track_caller]
    fn refuses(&self, push: &str) -> Ran {
        let refs = || self.out("git -C \"$LAB/remote.git\" for-each-ref");
        let (before, ran) = (refs(), self.run(push));
        assert_ne!(ran.code, 0, "{push} was let through");
        assert_eq!(refs(), before, "{push}");
        ran
    }

    fn recorded(&self) -> String {
        self.out("git config ticket-flow.visibility || true")
    }
}

/// The id that a refusal offers to allow.
fn offered_id(ran: &Ran) -> &str {
    ran.stderr.split_once("publish allow ").unwrap().1.lines().next().unwrap()
}
