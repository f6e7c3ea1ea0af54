use std::io::Read;

use anyhow::Result;

use crate::guard::tool_use;
use crate::ui;

/// Claude Code's hook. It calls this with the event on stdin.
pub fn run() -> Result<()> {
    let mut event = Vec::new();
    std::io::stdin().read_to_end(&mut event)?;
    tool_use::judge(&event).map_or(Ok(()), |answer| ui::answer_json(&answer))
}
