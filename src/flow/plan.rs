//! The plan commit, which puts the spec on the branch before any work, and keeping it as it was.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::event::{Event, PinnedSpec};
use super::fault::{Fault, FaultKind};
use super::run::{Run, Work};
use crate::ledger::Candidate;
use crate::repo::{Checkout, Presence};
use crate::text;
use crate::ticket::spec::Spec;

impl Work<'_> {
    /// Ticking a box or adding a remark is no edit.
    pub fn spec_edit_in(&self, candidate: &Candidate) -> Result<Option<Fault>> {
        let Some(PinnedSpec { path, .. }) = self.claim()?.spec.as_ref().filter(|_| self.verdict().is_some())
        else {
            return Ok(None);
        };
        let now = self.repo.read_text(&candidate.merge, path)?;
        let was_committed = || {
            Ok::<_, anyhow::Error>(
                self.repo
                    .paths_written(&candidate.tip, std::slice::from_ref(&candidate.trunk))?
                    .iter()
                    .any(|written| written == Path::new(path)),
            )
        };
        let is_trunks =
            now == self.repo.read_text(&candidate.trunk, path)? && !(now.is_empty() && was_committed()?);
        let remedy = "Put the file back as the plan commit has it. If the spec is wrong, answer `blocked` and say why.";
        let fault = Fault::new(FaultKind::Untidy, "the branch changes what its spec asks for", remedy)
            .showing(vec![path.clone()]);
        Ok((!is_trunks && Spec::parse(&now) != Ok(self.pinned_spec()?)).then_some(fault))
    }

    /// Writes a file in a checkout that an audit may be watching.
    pub fn write_spec(&self, dir: &Path, path: &str, text: &str) -> Result<()> {
        self.project.store.vouch_for_file(path)?;
        let file = dir.join(path);
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        Ok(fs::write(file, text)?)
    }

    /// Returns a spec that pickup took from the user's checkout, since the branch is about to go.
    pub fn give_spec_back(&self) -> Result<()> {
        if let Some(PinnedSpec { path, text, source: Some((dir, _)) }) = &self.claim()?.spec
            && Checkout::new(dir).exists()
            && Checkout::new(dir).presence(path)?.is_none()
            && *dir != self.claim()?.workspace.worktree
        {
            self.write_spec(dir, path, text)?;
            self.reporter.done(format!("The spec is back in {}", dir.join(path).display()));
        }
        Ok(())
    }
}

impl Run<'_> {
    pub fn plan(&mut self) -> Result<()> {
        let Some(spec) = self.claim()?.spec.clone() else { return Ok(()) };
        if let Some(url) = self.parse_spec(&spec)?.reference_fork {
            self.offer_fork(&url)?;
        }
        self.commit_spec(spec)
    }

    pub fn commit_spec(&mut self, spec: PinnedSpec) -> Result<()> {
        let PinnedSpec { path, text, source } = &spec;
        let worktree = self.claim()?.workspace.worktree.clone();
        let checkout = Checkout::new(&worktree);
        let is_ignored = checkout.git(["check-ignore", "--quiet", "--", path]).optional()?.is_some();
        if !is_ignored && self.repo.read_text(&self.tip()?, path)? != *text {
            self.write_spec(&worktree, path, text)?;
            self.commit_files(
                &[path],
                &format!("Plan {}: {}", self.id, text::printable(&self.ticket()?.title)),
            )?;
            self.reporter.done(format!("Committed {path} on the branch"));
        }
        // Left where it was, it would be in the way of the landing.
        if let Some((dir, fingerprint)) = source.as_ref().filter(|(dir, _)| !is_ignored && *dir != worktree)
            && let origin = Checkout::new(dir)
            && origin.fingerprint(Path::new(path))? == *fingerprint
        {
            self.project.store.vouch_for_file(path)?;
            match origin.presence(path)? {
                None => {}
                Some(Presence::Untracked) => fs::remove_file(dir.join(path))?,
                Some(_) => origin
                    .git(["restore", "--source=HEAD", "--staged", "--worktree", "--"])
                    .arg(format!(":(literal){path}"))
                    .without_hooks()
                    .run()?,
            }
        }
        self.observe_branch()?;
        self.record(Event::Planned { spec })
    }

    /// Commits just these files of the worktree, which are git tf's own writing.
    pub fn commit_files(&self, paths: &[impl AsRef<Path>], message: &str) -> Result<()> {
        let checkout = Checkout::new(&self.claim()?.workspace.worktree);
        let git = |args: &[&str]| {
            let git = checkout.git(args).args(["--pathspec-from-file=-", "--pathspec-file-nul"]);
            git.input_paths(paths).env("GIT_LITERAL_PATHSPECS", "1")
        };
        git(&["add", "--force"]).run()?;
        git(&["commit", "--quiet", "--no-verify", "--allow-empty", "--only", "--message", message])
            .at_terminal()
            .run()
    }

    /// With nobody to ask, the answer is no.
    fn offer_fork(&self, url: &str) -> Result<()> {
        let options = ["No".into(), "Yes: add its files that the branch lacks, as the first commit".into()];
        if self.reporter.choose(&format!("Start from {url}?"), &options, 0)? != Some(1) {
            self.reporter.done(format!("The spec's reference fork is not cloned: {url}"));
            return Ok(());
        }
        let (scratch, worktree) = (tempfile::tempdir()?, &self.claim()?.workspace.worktree);
        let clone =
            self.repo.git(["clone", "--quiet", "--depth=1", "--", url]).arg(scratch.path()).without_hooks();
        clone.at_terminal().run()?;
        let mut files = Checkout::new(scratch.path()).git(["ls-files", "-z"]).paths()?;
        files.retain(|file| {
            worktree.join(file).symlink_metadata().is_err() && !scratch.path().join(file).is_dir()
        });
        if !files.is_empty() {
            let mut prefix = std::ffi::OsString::from("--prefix=");
            prefix.push(worktree.join(""));
            Checkout::new(scratch.path())
                .git(["checkout-index", "-z", "--stdin"])
                .arg(prefix)
                .input_paths(&files)
                .run()?;
            self.commit_files(&files, &format!("Start {} from {}", self.id, text::printable(url)))?;
        }
        self.reporter.done(format!("Took {} from {url}", text::count(files.len(), "file")));
        Ok(())
    }
}
