//! What the user decides before work begins: the interview's questions, and the plan.

use anyhow::{Result, bail};

use super::course::Milestone;
use super::intake::first_criterion;
use crate::agent::{Paper, Stage};
use crate::error::Failure;
use crate::flow::run::Run;
use crate::flow::{Decisions, Event};
use crate::text;
use crate::ticket::Criterion;
use crate::ticket::spec::Decision;

impl Run<'_> {
    /// Adds the user's answers to the document of the stage that asked.
    pub(super) fn interview(&mut self, stage: Stage, questions: &[Decision], by: &Decisions) -> Result<()> {
        let course = self.course()?;
        let heading = format!("### Answers in run {}", course.runs_of(stage));
        if questions.is_empty()
            || self.repo.read_text(&self.tip()?, course.document(stage))?.contains(&heading)
        {
            return Ok(());
        }
        self.refuse_if_untidy("flow")?;
        let open: Vec<_> = (1..).zip(questions).collect();
        let answer = |(number, index): (usize, usize)| {
            let Decision { question, options, .. } = &questions[number - 1];
            format!("- {} → **{}**\n", text::one_line(question), text::one_line(&options[index]))
        };
        let answers: String = self.picks(by, &open, open.len())?.into_iter().map(answer).collect();
        self.append(stage, &text::printable(&format!("{heading}, {}\n\n{answers}", by.how())), None)
    }

    /// Pins the plan's criteria, if the user approves it.
    pub(super) fn approve(&mut self, plan: &Paper, by: &Decisions) -> Result<()> {
        let course = self.course()?;
        let path = course.document(Stage::Plan);
        self.reporter.done(format!("{path}:\n{}", text::quoted(&self.repo.read_text(&self.tip()?, &path)?)));
        let options = ["Yes, carry it out".into(), "No, stop here".into()];
        if !matches!(by, Decisions::Recommended)
            && self.reporter.choose("Approve the plan?", &options, 0)? != Some(0)
        {
            bail!(
                Failure::needs_person(format!(
                    "the plan for issue {} needs your approval",
                    course.issue.number
                ))
                .hint("to say what should change", ["note", self.id.as_str(), "TEXT"])
                .with(course.again("and then have it revised", &["--resume", "plan"]))
                .with(course.again("to approve it", &["--use-recommendations"]))
            );
        }
        let first = first_criterion(&course.issue);
        let texts: Vec<_> = plan.criteria.iter().map(|text| text::one_line(&text::printable(text))).collect();
        let replaced = [&course.planned[..], std::slice::from_ref(&first)].concat();
        let ticket = self.project.tracker.update(&self.id, &mut |ticket| {
            // What a person added, or gave a check, stays.
            let stays =
                |criterion: &Criterion| criterion.check.is_some() || !replaced.contains(&criterion.text);
            if !texts.is_empty() {
                ticket.criteria.retain(stays);
            }
            Criterion::merge(&mut ticket.criteria, &texts)
        })?;
        self.record(Event::Repinned { criteria: ticket.criteria })?;
        self.pass(Milestone::Approved { criteria: texts })
    }
}
