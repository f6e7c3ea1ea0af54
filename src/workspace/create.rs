//! Making a ticket's worktree, with the user's local files in it.

use std::path::Path;

use anyhow::Result;

use super::archive::save_commit;
use super::branch::observe_branch;
use super::origin::{edits_in, fingerprints};
use crate::lifecycle::{Claim, Fingerprints};
use crate::process::sandbox::Level;
use crate::project::TicketView;
use crate::repo::local_files::{self, Copier};
use crate::repo::{Checkout, Generated, Oid};
use crate::store::Workspace;
use crate::text;

/// Notes what is uncommitted in a worktree that is being adopted, apart from the file `spec`. A copy is
/// archived, since an agent's `git clean` or `git checkout .` must not be the end of it.
pub fn set_aside_edits(view: &TicketView, worktree: &Path, spec: Option<&str>) -> Result<Fingerprints> {
    let mut edits = edits_in(worktree)?;
    edits.retain(|change| Some(change.name().as_str()) != spec);
    if !edits.is_empty()
        && let Some(saved) = save_commit(view, worktree, None, &edits)?
    {
        let files = text::count(edits.len(), "uncommitted file");
        view.reporter.done(format!("Your {files} here will be left out of the ticket; a copy is at {saved}"));
    }
    fingerprints(worktree, &edits)
}

/// Makes the branch and the worktree that the claim names. Returns the local files that it copied.
pub fn check_out(view: &TicketView) -> Result<Vec<String>> {
    let Claim { workspace, base, .. } = view.claim()?;
    let checkout = Checkout::new(&workspace.worktree);
    if !workspace.adopted {
        add_worktree(view, workspace, base)?;
        view.repo.link_git_crypt_keys(&checkout.git_dir()?.canonicalize()?)?;
        view.repo.fill_lfs_files(checkout.dir)?;
    } else if view.repo.tip(&workspace.branch)?.is_none() {
        checkout.git_as_user(["switch", "--quiet", "--no-track", "--create", &workspace.branch]).run()?;
    }
    let mut copied = Vec::new();
    if let Some(source) = view.user_checkout()?.filter(|source| *source != workspace.worktree) {
        if !workspace.adopted {
            checkout.fill_submodules(&source)?;
        }
        copied = copy_local_files(view, &source, workspace)?;
    }
    observe_branch(view)?;
    Ok(copied)
}

/// Runs a step that fills the ticket's worktree. The ignored files that it writes are not archived later.
pub fn generating<T>(workspace: &Workspace, step: impl FnOnce() -> Result<T>) -> Result<T> {
    // An adopted worktree is never removed.
    if workspace.adopted { step() } else { Generated::record(&workspace.worktree, step) }
}

fn add_worktree(view: &TicketView, workspace: &Workspace, base: &Oid) -> Result<()> {
    let dir = &workspace.worktree;
    let _lock = view.project.store.lock_worktrees(view.reporter)?;
    if let Some(recorded) = view.repo.worktrees()?.iter().find(|worktree| worktree.dir == *dir) {
        // Git holds a lock on a worktree until its files are all there.
        if Checkout::new(dir).exists() && !recorded.is_locked {
            return Ok(());
        }
        view.repo.git(["worktree", "remove", "--force", "--force"]).arg(dir).run()?;
    }
    // A branch that is there already may hold hooks that an agent wrote.
    if view.state.tip_before_agents.is_some() && view.settings.sandbox.level() != Level::None {
        return view.repo.add_worktree_without_hooks(dir, &workspace.branch);
    }
    view.repo.add_worktree(dir, &workspace.branch, base)
}

fn copy_local_files(view: &TicketView, source: &Path, workspace: &Workspace) -> Result<Vec<String>> {
    let wanted = local_files::wanted(source)?;
    let names: Vec<_> = wanted.iter().map(|path| path.display().to_string()).collect();
    if !wanted.is_empty() {
        let copier = Copier::into_worktree(source, &workspace.worktree)?;
        let label = format!("Copying {}", text::shorten(&names.join(", "), 200));
        let copy = || wanted.iter().try_for_each(|path| copier.copy(path));
        view.reporter.while_busy(&label, || generating(workspace, copy))?;
    }
    Ok(names)
}
