//! Having a fresh, read-only agent judge the change and its checks.

use anyhow::Result;

use super::calls::Request;
use super::event::{Event, ReviewRecord};
use super::fault::FaultKind;
use super::run::{Run, Work};
use crate::agent::{Access, Review, Template, Tuning};
use crate::ledger::Candidate;
use crate::proof::Trial;
use crate::repo::{self, Oid};
use crate::text;
use crate::ticket::spec::Tier;

/// In characters. The reviewer can read the rest itself.
const LONGEST_DIFF: usize = 120_000;

impl Work<'_> {
    /// A move of trunk leaves this as it is, unless it raises a new question.
    pub fn subject(&self, tip: &Oid, trial: &Trial) -> Result<String> {
        let criteria: Vec<_> = trial
            .criteria
            .iter()
            .map(|tried| (&tried.criterion.text, tried.after.as_ref().map(|after| &after.task.command)))
            .collect();
        repo::digest(&serde_json::to_vec(&(
            self.code_of(&self.repo.tree_of(tip)?)?,
            criteria,
            trial.questions(),
        ))?)
    }

    pub fn review_of(&self, subject: &str) -> Option<&ReviewRecord> {
        self.progress.reviews.iter().rfind(|review| review.subject == subject)
    }

    /// What the implementer said, and what came back to it before.
    fn history(&self) -> String {
        let mut out = String::new();
        if let Some(verdict) = self.verdict().filter(|verdict| !verdict.summary.is_empty()) {
            let tests =
                verdict.changed_tests.iter().map(|test| format!("\nChanged {}: {}", test.path, test.why));
            out += &format!(
                "\n## The implementer says\n\n{}\n",
                text::quoted(&format!("{}{}", verdict.summary, tests.collect::<String>()))
            );
        }
        for fault in self.progress.attempts.iter().map(|attempt| &attempt.fault) {
            let detail =
                if fault.kind == FaultKind::Review { fault.evidence.join("\n") } else { String::new() };
            out += &format!(
                "\nAn earlier try went back, because:\n\n{}\n",
                text::quoted(&format!("{}\n{detail}", fault.summary))
            );
        }
        out
    }
}

impl Run<'_> {
    /// The reviewer works in a checkout of `place`, and reads the change of `candidate`.
    pub fn review(
        &mut self,
        subject: String,
        candidate: &Candidate,
        place: &Oid,
        trial: &Trial,
    ) -> Result<()> {
        if self.settings.reviewer.is_none() && crate::agent::installed().is_none() {
            return self.record(Event::Reviewed(ReviewRecord {
                subject,
                by: String::new(),
                answer: Err("is not set".into()),
            }));
        }
        let agent = self.agent(self.settings.reviewer.as_deref())?;
        // Attributes on the branch must not hide a file from the reviewer.
        let diff = self
            .repo
            .git(["diff-tree", "-p", "-M", "--no-ext-diff", "--no-textconv"])
            .args([&candidate.trunk, &candidate.merge])
            .args(
                self.progress
                    .course
                    .iter()
                    .flat_map(|course| ["--".into(), format!(":!{}", course.folder())]),
            )
            .text()?;
        let shown = text::shorten(&diff, LONGEST_DIFF);
        let rest = if shown.len() < diff.len() {
            "\n\nThat is only its start. Run the command to read the rest."
        } else {
            ""
        };
        let blanks = [
            ("history", self.history()),
            ("results", trial.to_markdown()?),
            ("range", format!("{} {}", candidate.trunk.short(), candidate.merge.short())),
            ("diff", format!("{}{rest}", text::quoted(&shown))),
        ];
        let is_same_agent = self.settings.reviewer == self.settings.agent;
        let request = Request {
            role: "review",
            doing: "reviewing",
            access: Access::Read,
            agent: agent.as_ref(),
            tier: self
                .progress
                .claim
                .as_ref()
                .map_or(Ok(Tier::Contained), |_| self.tier())?
                .max(Tier::Contained),
            // A model's name means nothing to another agent.
            tuning: &if is_same_agent { self.options.tuning.clone() } else { Tuning::default() },
            prompt: &self.prompt(
                Template::REVIEW,
                agent.as_ref(),
                &blanks.each_ref().map(|(name, text)| (*name, text.as_str())),
            )?,
        };
        let answer = match self.progress.course {
            Some(_) => self.review_as_stage(place, request)?,
            None => self.consult_at::<Review>(place, request)?,
        };
        match &answer {
            Ok(review) if review.objections().is_none() => self.reporter.done("The reviewer approves"),
            Ok(_) => {}
            Err(why) => {
                self.reporter.warn(format!("the reviewer {why}, so nothing that needs its word is proven"))
            }
        }
        self.record(Event::Reviewed(ReviewRecord { subject, by: agent.name().into(), answer }))
    }
}
