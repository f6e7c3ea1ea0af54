//! Keeping the machine from going to sleep.

use std::process::{Child, Stdio};

/// Each of these holds sleep off for as long as the command at its end runs.
const INHIBITORS: [&[&str]; 2] = [
    &["caffeinate", "-i", "cat"],
    &["systemd-inhibit", "--what=idle:sleep", "--who=git tf", "--why=Agents are working on tickets", "cat"],
];

/// The machine stays awake while this lives. `cat` ends with its input, so not even a kill leaves it behind.
pub struct Awake(Option<Child>);

impl Awake {
    /// Does nothing on a machine that has no such program.
    pub fn keep() -> Self {
        Self(INHIBITORS.iter().find_map(|words| {
            let mut command = super::command(words[0]);
            command.args(&words[1..]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            super::detach(&mut command).spawn().ok()
        }))
    }
}

impl Drop for Awake {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            // Waiting closes its input first. On a thread, so that one which hangs holds nothing up.
            std::thread::spawn(move || child.wait().is_ok());
        }
    }
}
