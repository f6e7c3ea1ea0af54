//! Submodules in worktrees. Each worktree has its own clone of each, which goes when the worktree does.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Checkout, Git, Oid, Repo};

const PATH_KEYS: &str = r"^submodule\..*\.path$";

impl Repo {
    /// The paths that `.gitmodules` names in `commit`.
    pub fn submodule_paths(&self, commit: &Oid) -> Result<Vec<PathBuf>> {
        if !self.has_file(commit, Path::new(".gitmodules"))? {
            return Ok(Vec::new());
        }
        let blob = format!("{commit}:.gitmodules");
        let listing = self.git(["config", "-z", "--blob", &blob, "--get-regexp", PATH_KEYS]).optional()?;
        let listing = listing.unwrap_or_default();
        Ok(listing.split('\0').filter_map(|entry| Some(entry.split_once('\n')?.1.into())).collect())
    }
}

/// The name and path of each submodule of the checkout at `dir`. `config` is a `git config` command.
pub(super) fn listed_in(dir: &Path, config: Git) -> Result<Vec<(String, PathBuf)>> {
    let file = dir.join(".gitmodules");
    if !file.exists() {
        return Ok(Vec::new());
    }
    let listing = config.args(["-z", "--file"]).arg(file).args(["--get-regexp", PATH_KEYS]).optional()?;
    let parse = |entry: &str| {
        let (key, path) = entry.split_once('\n')?;
        Some((key.strip_prefix("submodule.")?.strip_suffix(".path")?.to_owned(), path.into()))
    };
    Ok(listing.unwrap_or_default().split('\0').filter_map(parse).collect())
}

impl Checkout<'_> {
    fn submodules(&self) -> Result<Vec<(String, PathBuf)>> {
        listed_in(self.dir, self.git(["config"]))
    }

    /// Checks out the submodules that the user has checked out, from the user's own clones.
    pub fn fill_submodules(&self, user_checkout: &Path) -> Result<()> {
        for (name, path) in self.submodules()? {
            let (source, dir) = (user_checkout.join(&path), self.dir.join(&path));
            if !Checkout::new(&source).exists() || !dir.is_dir() {
                continue;
            }
            // Settings given here, unlike `--init`, write nothing to the config that all worktrees share.
            let update = self
                .git_writing(["submodule", "--quiet", "update", "--checkout", "--force", "--"])
                .arg(&path);
            let update = update.config(&format!("submodule.{name}.url"), &source);
            update
                .config(&format!("submodule.{name}.active"), "true")
                .config("protocol.file.allow", "always")
                .run()?;
            Checkout::new(&dir).fill_submodules(&source)?;
        }
        Ok(())
    }

    /// Whether this repository has `commit` in the history of `refs`, which is `--all` or `--remotes`.
    pub fn reaches(&self, commit: &Oid, refs: &str) -> Result<bool> {
        let unreached = self.git(["rev-list", "-1"]).arg(commit).args(["--not", refs]).output()?;
        Ok(unreached.status.success() && unreached.stdout.is_empty())
    }

    /// The checkouts of submodules, nested ones included.
    pub fn submodule_dirs(&self) -> Result<Vec<PathBuf>> {
        let mut dirs = Vec::new();
        for (_, path) in self.submodules()? {
            let dir = self.dir.join(path);
            if Checkout::new(&dir).exists() {
                dirs.extend(Checkout::new(&dir).submodule_dirs()?);
                dirs.push(dir);
            }
        }
        Ok(dirs)
    }

    /// A submodule with edits, or with commits that were made in it and are on no remote.
    pub fn submodule_with_work(&self) -> Result<Option<PathBuf>> {
        for dir in self.submodule_dirs()? {
            let submodule = Checkout::new(&dir);
            let has_edits = !submodule.git(["status", "--porcelain"]).bytes()?.is_empty();
            let has_committed =
                submodule.git(["reflog", "--all", "--format=%gs"]).text()?.lines().any(|action| {
                    !action.is_empty()
                        && !["clone", "checkout", "fetch", "reset"]
                            .iter()
                            .any(|harmless| action.starts_with(harmless))
                });
            let unpushed =
                submodule.git(["rev-list", "-1", "--all", "--reflog", "--not", "--remotes"]).oids()?;
            if has_edits || has_committed && !unpushed.is_empty() {
                return Ok(Some(dir));
            }
        }
        Ok(None)
    }
}
