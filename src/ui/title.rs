//! The terminal's title, which is put back afterwards.

use std::io::{self, Write};

use super::narrator::one_safe_line;

const SAVE: &str = "\x1b[22;2t";
const RESTORE: &str = "\x1b[23;2t";

pub struct Title {
    project: String,
}

fn send(codes: &str) {
    if super::is_capable_terminal(io::stderr()) {
        let _ = io::stderr().write_all(codes.as_bytes());
    }
}

impl Title {
    pub fn of(project: String) -> Self {
        send(SAVE);
        Self { project }
    }

    pub fn set(&self, ticket: &str) {
        send(&format!("\x1b]2;{}\x07", one_safe_line(&format!("{} · {ticket}", self.project))));
    }
}

impl Drop for Title {
    fn drop(&mut self) {
        send(RESTORE);
    }
}
