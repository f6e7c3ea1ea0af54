//! One working tree: what is uncommitted in it, and what git is in the middle of.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::git::{fields, path};
use super::{Fence, Git, Oid};

/// The files by which git remembers an unfinished operation.
const OPERATIONS: [(&str, &str); 5] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];

#[derive(Clone, Copy)]
pub struct Checkout<'a> {
    pub dir: &'a Path,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Tracked {
        staged: bool,
        unstaged: bool,
    },
    Unmerged,
    Untracked,
    /// An untracked folder with a `.git` of its own, which a commit here cannot hold.
    NestedRepository,
    /// A file, or a whole folder.
    Ignored,
}

/// A path that differs from HEAD.
#[derive(Clone, Debug)]
pub struct Change {
    pub path: PathBuf,
    pub presence: Presence,
}

impl Change {
    pub fn name(&self) -> String {
        self.path.display().to_string()
    }
}

impl<'a> Checkout<'a> {
    pub fn new(dir: &'a Path) -> Self {
        Self { dir }
    }

    /// A git command that changes nothing. In a [fenced](Fence) checkout it is confined, and could not.
    pub fn git<I: IntoIterator<Item: AsRef<OsStr>>>(&self, args: I) -> Git {
        let git = self.git_as_user(args);
        let Some(fence) = Fence::around(self.dir) else { return git };
        let mut git = git.confined(fence.policy()).env("TMPDIR", fence.temp());
        if let Some(git_dir) = fence.pinned_git_dir().filter(|_| fence.checkout == self.dir) {
            git = git.env("GIT_DIR", git_dir).env("GIT_WORK_TREE", self.dir);
        }
        git
    }

    /// The same for a command that writes the checkout's files, its index or objects, and moves no branch.
    pub fn git_writing<I: IntoIterator<Item: AsRef<OsStr>>>(&self, args: I) -> Git {
        let mut git = self.git_adding_objects(args);
        if let Some(Fence { checkout, .. }) = Fence::around(self.dir) {
            git = git.may_write(&checkout);
            if let Ok(git_dir) = Checkout::new(&checkout).git_dir() {
                git = git.may_write(&git_dir);
            }
        }
        git
    }

    fn git_adding_objects<I: IntoIterator<Item: AsRef<OsStr>>>(&self, args: I) -> Git {
        match Fence::around(self.dir) {
            Some(fence) => self.git(args).may_write(&fence.objects()),
            None => self.git(args),
        }
    }

    /// A git command with all of the user's rights. It is for their own checkout, for a worktree in which nothing
    /// has run yet, and for a `Runner`, which confines it in its own way.
    pub fn git_as_user<I: IntoIterator<Item: AsRef<OsStr>>>(&self, args: I) -> Git {
        // If the `.git` file were lost, git would otherwise work on an enclosing repository.
        Git::new(self.dir, args).env("GIT_CEILING_DIRECTORIES", self.dir.parent().unwrap_or(self.dir))
    }

    pub fn exists(&self) -> bool {
        self.dir.join(".git").exists() || self.dir.is_dir() && self.git_dir().is_ok()
    }

    /// Whether sandboxed code is at work here, with a `.git` file that leads to its own git dir.
    pub fn is_lent_to_sandbox(&self) -> bool {
        Fence::at(self.dir).is_some_and(|fence| fence.pinned_git_dir().is_some())
    }

    pub fn git_dir(&self) -> Result<PathBuf> {
        if let Some(pinned) = Fence::at(self.dir).and_then(|fence| fence.pinned_git_dir()) {
            return Ok(pinned);
        }
        let dot_git = self.dir.join(".git");
        if dot_git.is_dir() {
            return Ok(dot_git);
        }
        gix::discover::path::from_gitdir_file(&dot_git)
            .with_context(|| format!("{} is no worktree", self.dir.display()))
    }

    /// None when HEAD is detached.
    pub fn branch(&self) -> Result<Option<String>> {
        let head = self.git(["symbolic-ref", "--quiet", "HEAD"]).optional()?;
        Ok(head.and_then(|name| name.strip_prefix("refs/heads/").map(str::to_owned)))
    }

    /// None on a branch that has no commit.
    pub fn head(&self) -> Result<Option<Oid>> {
        self.git(["rev-parse", "--quiet", "--verify", "HEAD"]).optional()?.map(|hex| hex.parse()).transpose()
    }

    /// The git command that was started here and not finished.
    pub fn operation(&self) -> Result<Option<&'static str>> {
        let git_dir = self.git_dir()?;
        for (sign, name) in OPERATIONS {
            let may_be_ref = sign.ends_with("_HEAD") && git_dir.join("reftable").is_dir();
            if git_dir.join(sign).exists()
                || may_be_ref && self.git(["rev-parse", "--quiet", "--verify", sign]).optional()?.is_some()
            {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    /// The full name of the branch that an unfinished rebase here will move.
    pub fn rebasing(&self) -> Option<String> {
        let git_dir = self.git_dir().ok()?;
        let name = ["rebase-merge", "rebase-apply"]
            .iter()
            .find_map(|dir| std::fs::read_to_string(git_dir.join(dir).join("head-name")).ok());
        Some(name?.trim_end().to_owned())
    }

    /// All that is not as HEAD has it, ignored files included.
    pub fn status(&self) -> Result<Vec<Change>> {
        self.differences(&["--ignored=matching"])
    }

    /// The same without ignored files.
    pub fn edits(&self) -> Result<Vec<Change>> {
        self.differences(&["--ignored=no"])
    }

    /// How one file differs from HEAD, if it does.
    pub fn presence(&self, path: &str) -> Result<Option<Presence>> {
        let changes = self.differences(&["--ignored", "--", &format!(":(literal){path}")])?;
        Ok(changes.first().map(|change| change.presence))
    }

    fn differences(&self, more: &[&str]) -> Result<Vec<Change>> {
        let flags =
            ["--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=none"];
        // The user may be running git in the same checkout; this must not take its index lock.
        let output = self.git(["status"]).args(flags).args(more).env("GIT_OPTIONAL_LOCKS", "0").bytes()?;
        let change = |entry: &[u8]| {
            let (code, name) = entry.split_at_checked(3)?;
            let folder = name.strip_suffix(b"/");
            let presence = match (code[0], code[1]) {
                (b'!', _) => Presence::Ignored,
                (b'?', _) if folder.is_some() => Presence::NestedRepository,
                (b'?', _) => Presence::Untracked,
                (b'U', _) | (_, b'U') | (b'A', b'A') | (b'D', b'D') => Presence::Unmerged,
                (index, file) => Presence::Tracked { staged: index != b' ', unstaged: file != b' ' },
            };
            Some(Change { path: path(folder.unwrap_or(name)), presence })
        };
        Ok(fields(&output).filter_map(change).collect())
    }

    /// Edited files that `status` was told not to look at.
    pub fn hidden_edits(&self) -> Result<Vec<Change>> {
        let listing = self.git(["ls-files", "-v", "-z"]).bytes()?;
        let hidden = fields(&listing).filter(|entry| entry[0] == b'S' || entry[0].is_ascii_lowercase());
        let mut edits = Vec::new();
        for file in hidden.map(|entry| path(&entry[2..])).filter(|file| self.dir.join(file).is_file()) {
            let mut in_index = OsString::from(":0:");
            in_index.push(&file);
            if self.git(["hash-object", "--"]).arg(&file).oid()?
                != self.git(["rev-parse"]).arg(in_index).oid()?
            {
                edits.push(Change {
                    path: file,
                    presence: Presence::Tracked { staged: false, unstaged: true },
                });
            }
        }
        Ok(edits)
    }

    /// A value that changes when the file does.
    pub fn fingerprint(&self, path: &Path) -> Result<String> {
        let file = self.dir.join(path);
        let content = match std::fs::read_link(&file) {
            Ok(target) => target.into_os_string().into_encoded_bytes(),
            Err(_) if file.is_file() => {
                std::fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?
            }
            Err(_) if Checkout::new(&file).exists() => {
                let nested = Checkout::new(&file);
                [
                    nested.git(["for-each-ref"]).bytes()?,
                    nested.git(["status", "--porcelain=2", "--branch"]).bytes()?,
                ]
                .concat()
            }
            Err(_) => return Ok("no file".into()),
        };
        super::digest(&content)
    }

    pub fn has_conflict_markers(&self, path: &Path) -> bool {
        std::fs::read(self.dir.join(path)).is_ok_and(|content| super::conflict_markers(&content) > 0)
    }

    /// Makes the index hold these changes as the files are now.
    pub fn stage(&self, changes: &[Change]) -> Git {
        let differs =
            |change: &&Change| !matches!(change.presence, Presence::Tracked { unstaged: false, .. });
        update_index(self.git_writing(["update-index"]), changes.iter().filter(differs))
    }

    /// The tree of `commit` with these changes, made without touching the index.
    pub fn tree_with(&self, commit: &Oid, changes: &[Change]) -> Result<Oid> {
        let scratch = tempfile::tempdir()?;
        let index = scratch.path().join("index");
        let git = |command: &str| {
            self.git_adding_objects([command]).may_write(scratch.path()).env("GIT_INDEX_FILE", &index)
        };
        git("read-tree").arg(commit).run()?;
        update_index(git("update-index"), changes.iter()).run()?;
        git("write-tree").oid()
    }

    /// Removes the locks of a git command that was killed. Only for when nothing else runs here.
    pub fn break_locks(&self) -> Result<()> {
        let git_dir = self.git_dir()?;
        ["index", "HEAD"].into_iter().try_for_each(|name| super::break_lock(&git_dir, name))
    }
}

/// Makes `git`, an `update-index`, take the files of `changes` as they are now.
fn update_index<'c>(git: Git, changes: impl Iterator<Item = &'c Change>) -> Git {
    git.args(["--add", "--remove", "--replace", "-z", "--stdin"])
        .input_paths(changes.map(|change| &change.path))
}
