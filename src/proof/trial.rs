//! What the commands showed, and what that proves once the reviewer has spoken. No I/O.

use std::fmt::Write;

use anyhow::Result;

use super::yardstick::Yardstick;
use super::{Finished, commands};
use crate::agent::Review;
use crate::ledger::{Before, Evidence, IN_DOUBT, Judged, Reviewed};
use crate::repo::DiffSize;
use crate::text;
use crate::ticket::{Criterion, Standing};

const LINES_SHOWN: usize = 40;

/// One criterion, with the person's check or else the agent's.
pub struct Tried {
    pub criterion: Criterion,
    pub after: Option<Finished>,
    pub before: Option<(Before, Finished)>,
    pub manual: Option<String>,
}

pub struct Trial {
    pub recipe: Finished,
    pub criteria: Vec<Tried>,
    pub yardstick: Yardstick,
    pub doubts: Vec<String>,
    pub is_blind: bool,
    /// The ticket wrote test code, so it had a hand in what even a person's check runs.
    pub has_test_code: bool,
    pub size: DiffSize,
}

/// Where the reviewer stands on work that may land.
pub enum Opinion<'a> {
    Approves {
        by: &'a str,
        review: &'a Review,
    },
    Pending,
    /// `why` is a clause.
    None {
        why: String,
    },
}

impl Tried {
    pub fn went_from_failing_to_passing(&self) -> bool {
        self.after.as_ref().is_some_and(|after| !after.ran.ran_no_tests)
            && self.before.as_ref().is_some_and(|(before, _)| before.is_failure())
    }

    /// Why the commands alone rule out a proof.
    pub fn shortfall(&self) -> Option<String> {
        let Some(after) = &self.after else { return Some("no check decides it".into()) };
        match (self.before.as_ref().map(|(before, _)| *before), self.criterion.is_about_no_change()) {
            _ if after.ran.ran_no_tests => Some("it ran no tests".into()),
            _ if self.criterion.check.is_some() => None,
            (Some(Before::Passed | Before::FailedToBuild), true) => None,
            (Some(before), false) if before.is_failure() => None,
            (Some(Before::Passed), _) => Some("it passes without the change too".into()),
            (Some(before), _) => Some(format!("without the change it {before}")),
            (None, _) => Some("it was not run without the change".into()),
        }
    }
}

impl Trial {
    /// What only a reviewer can settle, as clauses.
    pub fn questions(&self) -> Vec<String> {
        let lint = self
            .yardstick
            .lint_settings
            .iter()
            .map(|path| format!("it changed the lint settings in {}", path.display()));
        let unbuilt = self
            .yardstick
            .excuse()
            .map(|excuse| format!("it {}, and trunk's tests {excuse}", self.yardstick.edits().join(", ")));
        lint.chain(unbuilt).collect()
    }

    pub fn conclude(self, opinion: &Opinion) -> Evidence {
        let mut doubts = self.doubts.clone();
        if matches!(opinion, Opinion::None { .. }) {
            doubts.extend(self.questions());
        }
        let judge = |tried: &Tried| {
            let reason = tried.shortfall().or_else(|| match opinion {
                _ if self.is_blind => {
                    Some("nothing fails with the change garbled, so the change is not what it tests".into())
                }
                Opinion::Approves { review, .. } if tried.criterion.check.is_none() || self.has_test_code => {
                    review
                        .doubt_about(&tried.criterion, self.criteria.iter().map(|tried| &tried.criterion))
                        .map(|said| {
                            format!(
                                "the reviewer finds that it does not show this ({})",
                                text::shorten(&text::one_line(said), 400)
                            )
                        })
                }
                Opinion::None { .. } if tried.criterion.check.is_none() => {
                    Some("no reviewer has agreed that it shows this".into())
                }
                _ => None,
            });
            let reason = reason.or((!doubts.is_empty()).then(|| IN_DOUBT.into()));
            let status = if reason.is_some() { Standing::Residual } else { Standing::Proven };
            Judged {
                criterion: Criterion { status, ..tried.criterion.clone() },
                ran: tried.after.as_ref().map(|after| after.ran.clone()),
                before: tried.before.as_ref().map(|(before, _)| *before),
                reason,
                manual: tried.manual.clone(),
            }
        };
        let criteria = self.criteria.iter().map(judge).collect();
        let review = match opinion {
            Opinion::Approves { by, review } => Reviewed::Approved {
                by: (*by).into(),
                remarks: review.findings.iter().map(|finding| text::one_line(&finding.text)).collect(),
            },
            Opinion::Pending => Reviewed::Pending,
            Opinion::None { why } => Reviewed::Skipped { why: why.clone() },
        };
        Evidence {
            recipe: self.recipe.ran,
            criteria,
            doubts,
            is_blind: self.is_blind,
            review,
            size: self.size,
        }
    }

    /// For the reviewer.
    pub fn to_markdown(&self) -> Result<String> {
        let output = |finished: &Finished| {
            text::quoted(&text::last_lines(&finished.output.join("\n"), LINES_SHOWN).join("\n"))
        };
        let mut out = format!("The recipe passed:\n\n{}\n", text::quoted(&self.recipe.task.command));
        for Tried { criterion, after, before, .. } in &self.criteria {
            let Some(after) = after else {
                writeln!(out, "\n## {}\n\nIt has no check, so a person will confirm it.", criterion.id)?;
                continue;
            };
            let author = if criterion.check.is_some() { "The ticket's author" } else { "The implementer" };
            writeln!(
                out,
                "\n## {}\n\n{author} gave this check:\n\n{}",
                criterion.id,
                text::quoted(&after.task.command)
            )?;
            if criterion.check.is_none() && commands::only_reads_text(&after.task.command) {
                writeln!(out, "\nIt only reads files, and runs none of the project's code.")?;
            }
            if let Some((before, finished)) = before {
                let before =
                    if *before == Before::HitLimit { finished.ran.to_string() } else { before.to_string() };
                writeln!(out, "\nBefore, it {before}.\n\n{}", output(finished))?;
            }
            writeln!(out, "\nAfter, it passed.\n\n{}", output(after))?;
        }
        if !self.yardstick.changed.is_empty() {
            let edits = text::quoted(&self.yardstick.edits().join("\n"));
            writeln!(
                out,
                "\n## Existing tests\n\nThe change touches these tests, or files that steer the run:\n\n{edits}\n"
            )?;
            match &self.yardstick.failure {
                None => writeln!(out, "Their earlier versions still pass with the new code.")?,
                Some(failure) => {
                    writeln!(out, "Their earlier versions fail with the new code:\n\n{}", output(failure))?
                }
            }
        }
        if !self.questions().is_empty() {
            let questions = text::quoted(&self.questions().join("\n"));
            writeln!(
                out,
                "\n## For you to decide\n\nNo person will look at this. Block unless the ticket needs it and it hides no failure:\n\n{questions}"
            )?;
        }
        Ok(out)
    }
}
