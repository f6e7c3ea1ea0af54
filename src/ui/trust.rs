//! Showing checks from elsewhere, and asking whether they may run.

use std::io::{self, IsTerminal};

use anyhow::Result;

use crate::text;
use crate::ticket::{Ticket, UntrustedCheck};

/// Each command in full, under the words of its criterion.
pub fn checks(ticket: &Ticket) -> String {
    let describe = |UntrustedCheck { criterion: id, command }: &UntrustedCheck| {
        let words = ticket
            .criteria
            .iter()
            .find(|criterion| criterion.id == *id)
            .map_or("", |criterion| &criterion.text);
        format!("{id:5}{words}\n{}\n", text::indented(&format!("$ {command}"), 5))
    };
    ticket.untrusted_checks.iter().map(describe).collect()
}

/// With no terminal the answer is no.
pub fn asks_and_agrees(question: &str) -> Result<bool> {
    Ok(io::stdin().is_terminal()
        && io::stdout().is_terminal()
        && io::stderr().is_terminal()
        && dialoguer::Confirm::new().with_prompt(question).default(false).interact_opt()? == Some(true))
}
