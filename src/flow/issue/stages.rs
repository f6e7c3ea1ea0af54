//! One run of a stage, and the way on from it.

use anyhow::{Result, bail};
use clap::ValueEnum;

use super::course::{Milestone, Target};
use super::gate::Tried;
use crate::agent::{Access, Agent, Outcome, Paper, Review, Stage, Status, Template, Tuning};
use crate::error::Failure;
use crate::flow::calls::Request;
use crate::flow::fault::Fault;
use crate::flow::machine::Step;
use crate::flow::run::{Run, Work};
use crate::flow::verify::Reviewer;
use crate::flow::{Decisions, Event};
use crate::proof::Deadline;
use crate::repo::Oid;
use crate::text;

const MOST_RUNS_A_STAGE: usize = 5;
const MOST_RUNS: usize = 25;
/// In characters. The agent can read the rest itself.
const LONGEST_DOCUMENT: usize = 20_000;

/// All that a stage's call is made of.
struct Casting {
    stage: Stage,
    agent: Box<dyn Agent>,
    tuning: Tuning,
    prompt: String,
}

impl Casting {
    fn request(&self) -> Request<'_> {
        let Self { stage, agent, tuning, prompt } = self;
        let (role, doing, access, tier) = (stage.into(), stage.doing(), stage.access(), stage.tier());
        Request { role, doing, access, agent: agent.as_ref(), tier, tuning, prompt }
    }
}

impl Work<'_> {
    /// `template` with the blanks that every stage has, and with `more`.
    fn fill(
        &self,
        template: Template,
        stage: Stage,
        agent: &dyn Agent,
        more: &[(&str, &str)],
    ) -> Result<String> {
        let course = self.course()?;
        let ways: Vec<_> = course.ways_from(stage).iter().map(|way| format!("`{}`", way.name())).collect();
        let next = match &ways[..] {
            [usual, others @ ..] if !others.is_empty() => format!(
                "The next stage is {usual}. If there is good reason, add `\"next\"` to your answer with one of: {}.",
                others.join(", ")
            ),
            _ => String::new(),
        };
        let own = [
            ("stage", stage.to_string()),
            ("number", course.issue.number.to_string()),
            ("issue", text::quoted(&course.issue.text())),
            ("folder", course.folder()),
            ("file", course.document(stage)),
            ("next", next),
        ];
        let blanks: Vec<_> =
            own.iter().map(|(name, text)| (*name, text.as_str())).chain(more.to_vec()).collect();
        self.prompt(template, agent, &blanks)
    }

    fn cast(&self, stage: Stage, situation: &str) -> Result<Casting> {
        let setting = if stage == Stage::Review { &self.settings.reviewer } else { &self.settings.agent };
        let agent = self.agent(setting.as_deref())?;
        let mut job = self.fill(stage.job(), stage, agent.as_ref(), &[])?;
        if stage.access() == Access::Write {
            job = format!("{job}\n{}", self.fill(Stage::WORKING, stage, agent.as_ref(), &[])?);
        }
        let blanks = [("job", job.as_str()), ("documents", &self.documents()?), ("situation", situation)];
        let prompt = self.fill(Stage::FRAME, stage, agent.as_ref(), &blanks)?;
        Ok(Casting { stage, agent, tuning: self.tuning_of(stage)?, prompt })
    }

    fn tuning_of(&self, stage: Stage) -> Result<Tuning> {
        // A model's name means nothing to another agent.
        let is_same_agent = stage != Stage::Review || self.settings.reviewer == self.settings.agent;
        stage.tuning(is_same_agent.then_some(&self.options.tuning))
    }

    fn documents(&self) -> Result<String> {
        let (course, tip, mut out) = (self.course()?, self.tip()?, String::new());
        for path in Stage::value_variants().iter().map(|stage| course.document(*stage)) {
            let document = self.repo.read_text(&tip, &path)?;
            // A later run adds to the end.
            let start = document.char_indices().rev().nth(LONGEST_DOCUMENT).map_or(0, |(index, _)| index);
            let part = if start > 0 { ", its end only" } else { "" };
            if !document.is_empty() {
                out += &format!("`{path}`{part}:\n\n{}\n\n", text::quoted(&document[start..]));
            }
        }
        Ok(if out.is_empty() { "None.\n".into() } else { out })
    }

    /// The counts are the journal's, so running the command again resets neither.
    fn limit_on(&self, stage: Stage) -> Result<Option<Failure>> {
        let course = self.course()?;
        let (number, runs) = (course.issue.number, course.runs_of(stage));
        let afresh = self.hint("to archive the work and start afresh", "abandon");
        if course.runs.values().sum::<usize>() >= MOST_RUNS {
            return Ok(Some(
                Failure::limit(format!("issue {number} has had its {MOST_RUNS} stage runs"))
                    .with(self.hint("to see where they went", "log"))
                    .with(afresh),
            ));
        }
        let (options, reached) = (
            ["No".into(), "Yes".into()],
            format!("the {stage} stage of issue {number} has run {runs} times"),
        );
        let question = format!("{}. Once more?", text::capitalized(&reached));
        if runs >= MOST_RUNS_A_STAGE && self.reporter.choose(&question, &options, 0)? != Some(1) {
            return Ok(Some(
                Failure::limit(reached)
                    .with(afresh)
                    .with(course.again("to go on at another stage", &["--resume", "STAGE"]))
                    .with(course.again("to allow one more, run on a terminal", &[])),
            ));
        }
        Ok(None)
    }
}

impl Run<'_> {
    /// Ends with the stage's answer recorded and filed, unless the stage has to be taken again.
    pub(super) fn take_stage(&mut self, stage: Stage) -> Result<()> {
        if let Some(failure) = self.budget.out_of_time() {
            bail!(failure);
        }
        if let Some(failure) = self.limit_on(stage)? {
            self.explain_draft(&failure);
            bail!(failure);
        }
        if self.course()?.lent_at.is_none() {
            self.refuse_if_untidy("flow")?;
        }
        if stage >= Stage::Execute {
            self.open_draft()?;
        }
        let run = self.course()?.runs_of(stage) + 1;
        self.reporter.done(if run == 1 {
            format!("Stage: {stage}")
        } else {
            format!("Stage: {stage}, run {run}")
        });
        let taken = match stage {
            Stage::Execute | Stage::Debug => self.work_on(stage).and_then(|paper| self.answer(stage, paper)),
            Stage::Integrate => self.integrate().and_then(|paper| self.answer(stage, paper)),
            Stage::Verify => self.verify_stage(),
            Stage::Review => self.review_stage(),
            _ => self.ask(stage, "").and_then(|paper| self.answer(stage, Some(paper))),
        };
        taken.and(self.file_documents())
    }

    fn answer(&mut self, stage: Stage, paper: Option<Paper>) -> Result<()> {
        paper.map_or(Ok(()), |paper| self.pass(Milestone::Answered { stage, paper }))
    }

    /// The call of a stage that only reads.
    fn ask(&mut self, stage: Stage, situation: &str) -> Result<Paper> {
        let casting = self.cast(stage, situation)?;
        let mut paper = self.consult_at::<Paper>(&self.tip()?, casting.request())?.map_err(|why| {
            Failure::refused(format!("the {stage} stage has no document: the agent {why}"))
                .with(self.hint("to see what it said", "log"))
                .with(self.hint("to try again", "flow"))
        })?;
        if let Some(verdict) = paper.verdict.take().filter(|verdict| verdict.status != Status::Complete) {
            bail!(self.stopped_by(&verdict)?);
        }
        Ok(paper)
    }

    /// The call of a stage that changes code. None if the work has come back to it.
    pub(super) fn work_on(&mut self, stage: Stage) -> Result<Option<Paper>> {
        let casting = self.cast(stage, &self.situation(&[])?)?;
        let earlier = self.course()?.verdict.clone();
        self.pass(Milestone::Lent { tip: self.tip()? })?;
        let outcome = self.attempt::<Paper>(casting.request(), |outcome| match outcome.clone().read() {
            Outcome::Answered(Paper { verdict: Some(verdict), .. }) => {
                Outcome::Answered(verdict.following(earlier.as_ref()))
            }
            _ => outcome.read(),
        })?;
        Ok(match (outcome.read::<Paper>(), self.next()) {
            (Outcome::Answered(paper), Step::Verify) => {
                Some(Paper { verdict: self.progress.verdict.clone(), ..paper })
            }
            _ => {
                self.progress.fault.iter().for_each(|fault| self.reporter.warn(&fault.summary));
                None
            }
        })
    }

    fn verify_stage(&mut self) -> Result<()> {
        let recipe = text::one_line(self.settings.recipe()?);
        let (seen, details) = match self.try_commands(Reviewer::MustWait)? {
            Tried::Skipped => ("A person skipped the gate, so git tf ran nothing.".into(), String::new()),
            Tried::Passed => (format!("git tf saw the checks pass, and the recipe: {recipe}"), String::new()),
            Tried::Failed(fault) => {
                (format!("git tf saw that {}.", fault.summary), text::quoted(&fault.evidence.join("\n")))
            }
        };
        let situation = format!("\n# What `git tf` saw\n\n{}\n\n{details}\n", text::quoted(&seen));
        let paper = self.ask(Stage::Verify, &situation)?;
        // A command's output can hold secrets, so it stays out of the document.
        self.answer(Stage::Verify, Some(Paper { document: format!("{seen}\n\n{}", paper.document), ..paper }))
    }

    fn review_stage(&mut self) -> Result<()> {
        let document = match self.try_commands(Reviewer::MayBeCalled)? {
            _ if self.course()?.paper.is_some() => return Ok(()),
            Tried::Passed => "The code is as it was at the last review, which stands.".into(),
            Tried::Failed(fault) => format!("There is no new review: {}.", fault.summary),
            Tried::Skipped => {
                let paper = self.ask(Stage::Review, "")?;
                if let Some(objections) = paper.review.as_ref().and_then(Review::objections) {
                    self.record(Event::Faulted { fault: Fault::objected(objections) })?;
                }
                return self.answer(Stage::Review, Some(paper));
            }
        };
        self.answer(Stage::Review, Some(Paper::saying(document)))
    }

    /// The reviewer's usual call, which here also yields the review stage's document.
    pub(in crate::flow) fn review_as_stage(
        &mut self,
        place: &Oid,
        usual: Request,
    ) -> Result<Result<Review, String>> {
        let stage = Stage::Review;
        let prompt = format!("{}{}", usual.prompt, self.fill(Stage::AFTER_REVIEW, stage, usual.agent, &[])?);
        let request =
            Request { prompt: &prompt, tuning: &self.tuning_of(stage)?, tier: stage.tier(), ..usual };
        let (paper, review) = match self.consult_at::<Paper>(place, request)? {
            Ok(paper) => (paper.clone(), paper.review.ok_or("did not say whether it approves".into())),
            Err(why) => (Paper::saying(format!("There is no review: the reviewer {why}.")), Err(why)),
        };
        // A preview by `git tf verify` is no run of the stage.
        if self.course()?.at == Target::Stage(stage) {
            self.answer(stage, Some(Paper { verdict: None, ..paper }))?;
        }
        Ok(review)
    }

    /// Does what the answer of `stage` calls for, and moves on.
    pub(super) fn leave(&mut self, stage: Stage, paper: &Paper, decisions: &Decisions) -> Result<()> {
        if matches!(stage, Stage::Verify | Stage::Review)
            && matches!(self.next(), Step::Implement | Step::Escalate)
        {
            return self.send_back();
        }
        let ways = self.course()?.ways_from(stage);
        let asked = paper.next.as_deref().map(str::trim).filter(|name| !name.is_empty());
        let named = asked.and_then(|name| ways.iter().find(|way| way.name().eq_ignore_ascii_case(name)));
        let to = *named.unwrap_or(&ways[0]);
        if let (Some(name), None) = (asked, named) {
            let name = text::shorten(name, 40);
            self.reporter.warn(format!("{stage} cannot lead to '{name}'; going on to {}", to.name()));
        }
        if stage < Stage::Execute {
            self.interview(stage, &paper.decisions, decisions)?;
        }
        if (stage, to) == (Stage::Plan, Target::Stage(Stage::Execute)) {
            self.approve(paper, decisions)?;
        }
        self.pass(Milestone::Moved { to })
    }
}
