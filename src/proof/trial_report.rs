//! A trial as Markdown, for the reviewer.

use std::fmt::Write;

use anyhow::Result;

use super::commands;
use super::result::CommandResult;
use super::trial::{BrokenCheck, Canary, Reach, Trial, TriedCriterion, TrunkTests, TrunkTestsOutcome};
use crate::ledger::Before;
use crate::text;

const LINES_SHOWN: usize = 40;

pub fn trial_report(trial: &Trial) -> Result<String> {
    let standing = if trial.is_supposed {
        "The recipe runs after your review, and nothing lands unless it passes".into()
    } else {
        format!("The recipe passed{}", counts(&trial.recipe))
    };
    let mut out = format!("{standing}:\n\n{}\n", text::quoted(&trial.recipe.task.command));
    for tried in &trial.criteria {
        write_criterion(&mut out, tried)?;
    }
    write_trunk_tests(&mut out, &trial.trunk_tests, trial.is_supposed)?;
    for BrokenCheck { check, result } in &trial.broken_checks {
        writeln!(out, "\n## A check of {}\n\nIt passes without the change, and now fails:", check.ticket)?;
        writeln!(out, "\n{}\n\n{}", text::quoted(&check.command), output(result))?;
    }
    let kind = match trial.reach {
        Reach::Code => return Ok(out),
        Reach::Prose => "touches only documentation",
        Reach::AddedTests => "only adds tests, and perhaps documentation",
    };
    writeln!(
        out,
        "\n## Your word decides\n\nThe change {kind}, so no check can prove it. Judge each criterion by reading, and list in `confirmed` only those that hold."
    )?;
    Ok(out)
}

fn write_criterion(out: &mut String, tried: &TriedCriterion) -> Result<()> {
    writeln!(out, "\n## {}\n", tried.criterion.id)?;
    let Some(after) = &tried.after else {
        return Ok(writeln!(out, "It has no check.")?);
    };
    let author = if tried.has_persons_check() { "The ticket's author" } else { "The implementer" };
    writeln!(out, "{author} gave this check:\n\n{}", text::quoted(&after.task.command))?;
    if !tried.has_persons_check() && commands::only_reads_text(&after.task.command) {
        writeln!(out, "\nIt only reads files, and runs none of the project's code.")?;
    }
    if let Some(before) = &tried.before {
        match &before.result {
            Some(result) if before.outcome == Before::HitLimit => {
                writeln!(out, "\nBefore, it {}.\n\n{}", result.ran, output(result))?
            }
            Some(result) => {
                writeln!(out, "\nBefore, it {}{}.\n\n{}", before.outcome, counts(result), output(result))?
            }
            None => writeln!(out, "\nBefore, it {}.", before.outcome)?,
        }
    }
    writeln!(out, "\nAfter, it passed{}.\n\n{}", counts(after), output(after))?;
    if tried.canary == Some(Canary::CheckFails) {
        writeln!(
            out,
            "\nIt fails when the changed files are made impossible to load. That shows only that it loads \
             one of them, and not that it tests what they do."
        )?;
    }
    Ok(())
}

fn write_trunk_tests(out: &mut String, tests: &TrunkTests, is_supposed: bool) -> Result<()> {
    if !tests.changed.is_empty() {
        writeln!(out, "\n## Existing tests\n\nThe change touches these tests, or files that steer the run:")?;
        writeln!(out, "\n{}\n", text::quoted(&tests.edits().join("\n")))?;
        match &tests.outcome {
            _ if is_supposed => {
                writeln!(out, "Their earlier versions run with the new code after your review.")?
            }
            TrunkTestsOutcome::Pass => writeln!(out, "Their earlier versions still pass with the new code.")?,
            TrunkTestsOutcome::Fail(failure) => {
                writeln!(out, "Their earlier versions fail with the new code:\n\n{}", output(failure))?
            }
            TrunkTestsOutcome::NotSetUp => writeln!(out, "Their earlier versions could not be set up.")?,
        }
    }
    let questions = tests.questions();
    if !questions.is_empty() {
        writeln!(out, "\n## For you to decide\n")?;
        writeln!(
            out,
            "No person will look at this. Block unless the ticket needs it and it hides no failure:"
        )?;
        writeln!(out, "\n{}", text::quoted(&questions.join("\n")))?;
    }
    Ok(())
}

/// The runner's counts in brackets, if it gave any.
fn counts(result: &CommandResult) -> String {
    result.ran.tests.map(|counts| format!(" ({counts})")).unwrap_or_default()
}

fn output(result: &CommandResult) -> String {
    text::quoted(&text::last_lines(&result.output.join("\n"), LINES_SHOWN).join("\n"))
}
