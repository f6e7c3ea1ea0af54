//! Trackers, imports, the board and knowledge.
//!
//! The ignored tests run the real bd that `TEST_BD` names, against the loopback server on `TEST_DOLT_PORT`.

mod beads;
mod board;
mod conformance;
mod import;
mod knowledge;
mod later_bd;
mod other_tools;
mod upkeep;

use serde_json::Value;

use crate::lab::{CLAIM, Lab};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/backlog");
const INIT: &str = "git tf init --verify 'sh test.sh' --agent \"'$LAB/bin/agent'\" --prefix drip";

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; .ci/tools-beads.sh shows how"))
}

fn fixture(name: &str) -> String {
    std::fs::read_to_string(format!("{FIXTURES}/{name}")).unwrap()
}

impl Lab {
    /// Puts the real bd on PATH, with a database of its own. Its calls are listed in `$LAB/bd.log`.
    fn with_bd(self) -> Self {
        let (bd, database) = (variable("TEST_BD"), format!("lab{:x}", fastrand::u64(..)));
        self.write("../port", variable("TEST_DOLT_PORT"));
        self.script(
            "../bin/bd",
            &format!(
                "echo \"$1\" >> \"$LAB/bd.log\"
                 export BEADS_DOLT_SERVER_HOST=127.0.0.1 BEADS_DOLT_SERVER_PORT=$(cat \"$LAB/port\") BEADS_DOLT_AUTO_START=0
                 [ \"$1\" != init ] || set -- \"$@\" --database={database}
                 exec {} \"$@\"",
                shell_words::quote(&bd)
            ),
        );
        self.agent(&format!("echo skip > rain.txt; {CLAIM}"));
        self
    }

    /// As `Lab::project().initialized()`, with the tickets in beads.
    pub fn on_beads() -> Self {
        let lab = Self::project().with_bd();
        lab.ok(&format!("{INIT} --tracker beads; git add -A; git commit -qm 'Start beads'"));
        lab
    }

    /// Copies the fixtures to `$LAB/in`.
    fn with_fixtures(self) -> Self {
        self.ok(&format!("cp -R {} ../in", shell_words::quote(FIXTURES)));
        self
    }

    /// The id of a new ticket.
    #[track_caller]
    fn file(&self, arguments: &str) -> String {
        self.out(&format!("git tf new {arguments}"))
    }

    #[track_caller]
    fn show(&self, id: &str) -> Value {
        self.json(&format!("git tf show {id} --json"))
    }

    /// One field of each ticket that `git tf COMMAND` lists.
    #[track_caller]
    fn each(&self, field: &str, command: &str) -> Vec<String> {
        let tickets = self.json(&format!("git tf {command} --json"));
        tickets.as_array().unwrap().iter().map(|ticket| ticket[field].as_str().unwrap().to_owned()).collect()
    }
}

/// `actual` has at least the fields of `expected`.
#[track_caller]
fn assert_has(actual: &Value, expected: Value) {
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(actual.get(name), Some(value), "{name} of {actual:#}");
    }
}

fn texts(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|item| item["text"].as_str().unwrap()).collect()
}
