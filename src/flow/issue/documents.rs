//! The stages' documents under `claude-work/<issue>/`. Only git tf writes there, and it only adds.

use std::path::Path;

use anyhow::Result;

use super::course::{Course, Milestone, Target};
use super::gate::is_skipped;
use crate::agent::{Paper, Stage};
use crate::flow::machine::Step;
use crate::flow::run::{Run, Work};
use crate::repo::{Checkout, Oid, Overlay};
use crate::text;

const ROOT: &str = "claude-work";
/// issue-workflow's record of the last green run. git tf writes it for that tool's readers, and never trusts it.
const CI_STATE: &str = ".local-ci-state";

impl Course {
    pub fn folder(&self) -> String {
        format!("{ROOT}/{}", self.issue.number)
    }

    pub(super) fn document(&self, stage: Stage) -> String {
        format!("{}/{}", self.folder(), stage.file())
    }

    /// A commit's subject, in the stage that it is at.
    pub fn subject(&self, what: &str) -> String {
        format!("{ROOT}({}): {what} [#{}]", self.at.name(), self.issue.number)
    }

    fn section(&self, stage: Stage, paper: &Paper) -> String {
        let number = self.issue.number;
        let mut section = match (self.runs_of(stage), stage) {
            (1, Stage::Setup) => {
                format!("# Issue {number}\n\n{}\n\n{}", self.issue.url, text::quoted(&self.issue.text()))
            }
            (1, _) => format!("# {} for issue {number}", stage.file().trim_end_matches(".md")),
            (run, _) => format!("## Run {run}"),
        };
        if !paper.document.trim().is_empty() {
            section += &format!("\n\n{}", paper.document.trim());
        }
        if let Some(review) = &paper.review {
            section += if review.objections().is_some() { "\n\nNot approved.\n" } else { "\n\nApproved.\n" };
            section.extend(
                review.findings.iter().map(|finding| format!("\n- {}", text::one_line(&finding.text))),
            );
        }
        if stage == Stage::Plan && !paper.criteria.is_empty() {
            section += "\n\n## Acceptance criteria\n";
            section
                .extend(paper.criteria.iter().map(|criterion| format!("\n- {}", text::one_line(criterion))));
        }
        format!("{}\n", text::printable(section.trim_end()))
    }
}

impl Work<'_> {
    pub fn is_document(&self, path: &Path) -> bool {
        self.progress.course.as_ref().is_some_and(|course| path.starts_with(course.folder()))
    }

    /// Stands for the files of `tree`. A stage's document does not change it.
    pub fn code_of(&self, tree: &Oid) -> Result<String> {
        match &self.progress.course {
            Some(course) => self.hash_outside(tree, &course.folder()),
            None => Ok(tree.as_str().into()),
        }
    }

    fn hash_outside(&self, treeish: &Oid, folder: &str) -> Result<String> {
        let (listing, inside) =
            (self.repo.git(["ls-tree", "-r"]).arg(treeish).text()?, format!("\t{folder}/"));
        let mut hasher = gix::hash::hasher(gix::hash::Kind::Sha256);
        for line in listing.lines().filter(|line| !line.contains(&inside)) {
            hasher.update(format!("{line}\n").as_bytes());
        }
        Ok(hasher.try_finalize()?.to_string())
    }

    fn ci_state(&self, tip: &Oid) -> Result<String> {
        let (command, hash) = (text::one_line(self.settings.recipe()?), self.hash_outside(tip, ROOT)?);
        Ok(format!(
            "command={command}\ntree_hash={hash}\nstatus=green\ntimestamp={:.0}\n",
            jiff::Timestamp::now()
        ))
    }
}

impl Run<'_> {
    /// Undoes what an agent wrote among the documents, and adds the stage's answer to its own.
    pub(super) fn file_documents(&mut self) -> Result<()> {
        let course = self.course()?;
        let checkout = Checkout::new(&self.claim()?.workspace.worktree);
        if course.is_filed
            || self.next() == Step::Collect
            || self.off_branch()?.is_some()
            || checkout.operation()?.is_some()
            || course.paper.is_none() && !self.uncommitted()?.is_empty()
        {
            return Ok(());
        }
        if let Some(before) = &course.lent_at {
            self.restore_documents(before)?;
        }
        if let (Target::Stage(stage), Some(paper)) = (course.at, &course.paper) {
            if stage == Stage::Verify && !is_skipped() && matches!(self.next(), Step::Verify | Step::Land) {
                let state = (format!("{}/{CI_STATE}", course.folder()), self.ci_state(&self.tip()?)?);
                self.append(stage, &course.section(stage, paper), Some(state))?;
            } else {
                self.append(stage, &course.section(stage, paper), None)?;
            }
        }
        self.pass(Milestone::Filed)
    }

    fn restore_documents(&self, before: &Oid) -> Result<()> {
        let tip = self.tip()?;
        let mut changes = self.repo.changes(before, &tip)?;
        changes.retain(|change| self.is_document(&change.path));
        if changes.is_empty() {
            return Ok(());
        }
        let mut overlay = Overlay::on(self.repo, &tip)?;
        for change in &changes {
            overlay.take(before, &change.path)?;
            self.reporter.warn(format!("the agent wrote to {}, which is undone", change.path.display()));
        }
        self.commit_tree(&overlay.tree()?, &tip, "restore the documents")
    }

    /// Commits `section` at the end of the stage's document, unless it is there, along with one `other` file.
    pub(super) fn append(&self, stage: Stage, section: &str, other: Option<(String, String)>) -> Result<()> {
        let (tip, path) = (self.tip()?, self.course()?.document(stage));
        // Once it is committed, only a rewrite of the branch would get a finding past the gate.
        let upstream = self.upstream()?;
        let (earlier, section) = (self.repo.read_text(&tip, &path)?, upstream.redacted(&path, section)?);
        if earlier.ends_with(&section) {
            return Ok(());
        }
        let (verb, gap) = if earlier.is_empty() { ("write", "") } else { ("add to", "\n") };
        let mut overlay = Overlay::on(self.repo, &tip)?;
        overlay.write(Path::new(&path), &format!("{earlier}{gap}{section}"))?;
        if let Some((path, contents)) = other {
            overlay.write(Path::new(&path), &upstream.redacted(&path, &contents)?)?;
        }
        self.commit_tree(&overlay.tree()?, &tip, &format!("{verb} {}", stage.file()))
    }

    /// Git writes the files, so that no link that an agent left is followed.
    fn commit_tree(&self, tree: &Oid, tip: &Oid, what: &str) -> Result<()> {
        let commit = self.repo.commit(tree, &[tip], &format!("{}\n", self.course()?.subject(what)))?;
        Checkout::new(&self.claim()?.workspace.worktree)
            .git(["reset", "--quiet", "--keep"])
            .arg(commit)
            .run()?;
        self.observe_branch()
    }
}
