//! The rule that has Claude Code turn a request in prose into a ticket.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::store::Store;

const RULE: &str = include_str!("templates/routing.md");

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RoutingRule {
    Written,
    /// The file may hold the user's edits.
    Kept,
    Offered,
}

impl RoutingRule {
    pub const FILE: &str = ".claude/rules/ticket-flow-routing.md";

    /// It is offered only where there is a sign of Claude Code.
    pub(super) fn plan(checkout: &Path, is_wanted: bool, agent: Option<&str>) -> Option<Self> {
        let uses_claude = agent.is_some_and(|agent| Path::new(agent).ends_with("claude"))
            || [".claude", "CLAUDE.md"].iter().any(|name| checkout.join(name).exists());
        if checkout.join(Self::FILE).symlink_metadata().is_ok() {
            Some(Self::Kept)
        } else if is_wanted {
            Some(Self::Written)
        } else {
            uses_claude.then_some(Self::Offered)
        }
    }

    pub(super) fn write(checkout: &Path, store: &Store) -> Result<()> {
        store.vouch_for_file(Self::FILE)?;
        let file = checkout.join(Self::FILE);
        let made = file.parent().map_or(Ok(()), std::fs::create_dir_all);
        made.and_then(|()| std::fs::write(&file, RULE))
            .with_context(|| format!("cannot write {}", Self::FILE))
    }
}
