//! Git's editor.

use std::io::IsTerminal;
use std::path::Path;

use anyhow::{Result, bail};

use crate::error::Failure;
use crate::process;
use crate::repo::Repo;

/// GIT_EDITOR is how a script asks for an editor; any other might wait for a terminal.
pub fn is_at_hand() -> bool {
    std::io::stdin().is_terminal() || std::env::var_os("GIT_EDITOR").is_some()
}

pub fn edit(repo: &Repo, file: &Path) -> Result<()> {
    let editor = repo.git(["var", "GIT_EDITOR"]).text()?;
    if !process::shell(format!("{editor} \"$0\"")).arg(file).status()?.success() {
        bail!(
            Failure::error(format!("the editor ({editor}) failed; the text is in {}", file.display()))
                .with(crate::error::Hint::git("to name another", ["config", "core.editor", "COMMAND"]))
        );
    }
    Ok(())
}
