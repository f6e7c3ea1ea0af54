//! Criteria, and what was seen of them.

use std::fmt::{Result, Write};

use crate::ledger::{Evidence, Judged, Reviewed};
use crate::text;
use crate::ticket::Criterion;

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
    for Judged { criterion, ran, before, reason, .. } in &evidence.criteria {
        heading(&mut out, criterion)?;
        if let Some(ran) = ran {
            if ran.command != criterion.text {
                under(&mut out, &format!("$ {}", ran.command))?;
            }
            let before = before.map(|before| format!("before: {before}; ")).unwrap_or_default();
            under(&mut out, &format!("{before}after: {ran}"))?;
        }
        reason.iter().try_for_each(|reason| under(&mut out, &format!("not proven: {reason}")))?;
    }
    for flake in &evidence.flakes {
        writeln!(out, "{:INDENT$}{}", "Flake", text::one_line(&flake.to_string()))?;
    }
    match &evidence.review {
        Reviewed::Approved { by, remarks } => {
            writeln!(out, "{:INDENT$}approved by {by}", "Review")?;
            remarks.iter().try_for_each(|remark| under(&mut out, &format!("- {remark}")))?;
        }
        Reviewed::Pending => writeln!(
            out,
            "{:INDENT$}comes after your answer; the result above assumes that the reviewer approves",
            "Review"
        )?,
        Reviewed::Skipped { why } => writeln!(out, "{:INDENT$}none: {why}", "Review")?,
    }
    if with_checklist {
        writeln!(out, "\nTo check:")?;
        for (number, step) in (1..).zip(evidence.checklist()) {
            writeln!(out, "  {number}. {step}")?;
        }
    }
    Ok(out)
}
