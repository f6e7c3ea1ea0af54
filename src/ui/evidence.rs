//! Criteria, and what was seen of them.

use std::fmt::{Result, Write};

use crate::ledger::{Evidence, Judged};
use crate::text;
use crate::ticket::{Criterion, Standing};

const INDENT: usize = 15;

fn heading(out: &mut String, criterion: &Criterion) -> Result {
    writeln!(out, "{:5}{:10}{}", criterion.id, criterion.status, criterion.text)
}

fn under(out: &mut String, line: &str) -> Result {
    writeln!(out, "{}", text::indented(line, INDENT))
}

pub fn criteria(criteria: &[Criterion]) -> anyhow::Result<String> {
    let mut out = String::new();
    for criterion in criteria {
        heading(&mut out, criterion)?;
        if let Some(check) = criterion.check.as_ref().filter(|check| **check != criterion.text) {
            under(&mut out, &format!("$ {check}"))?;
        }
    }
    Ok(out)
}

pub fn describe(evidence: &Evidence, with_checklist: bool) -> anyhow::Result<String> {
    let mut out =
        format!("{:INDENT$}$ {}: {}\n", "Recipe", text::one_line(&evidence.recipe.command), evidence.recipe);
    for Judged { criterion, ran, reason, .. } in &evidence.criteria {
        heading(&mut out, criterion)?;
        match ran {
            Some(ran) if ran.command == criterion.text => under(&mut out, &ran.to_string())?,
            Some(ran) => under(&mut out, &format!("$ {}: {ran}", ran.command))?,
            None => {}
        }
        reason.iter().try_for_each(|reason| under(&mut out, reason))?;
    }
    if with_checklist {
        writeln!(out, "\nTo check:")?;
        for (number, step) in (1..).zip(checklist(evidence)) {
            writeln!(out, "  {number}. {step}")?;
        }
    }
    Ok(out)
}

/// What is left for a person. A criterion that only a doubt holds back needs no step of its own.
fn checklist(evidence: &Evidence) -> impl Iterator<Item = String> {
    let doubts = evidence
        .doubts
        .iter()
        .map(|doubt| format!("{}: make sure that this hides no failure.", text::capitalized(doubt)));
    let needs_a_look = |judged: &&Judged| {
        judged.criterion.status == Standing::Residual
            && (judged.criterion.check.is_none() || judged.ran.as_ref().is_some_and(|ran| ran.ran_no_tests))
    };
    let step = |Judged { criterion, manual, .. }: &Judged| {
        let how = manual
            .as_ref()
            .map(|how| format!(" The agent suggests: {}", text::one_line(how)))
            .unwrap_or_default();
        format!("Confirm {}: {}.{how}", criterion.id, criterion.text.trim_end_matches('.'))
    };
    doubts.chain(evidence.criteria.iter().filter(needs_a_look).map(step))
}
