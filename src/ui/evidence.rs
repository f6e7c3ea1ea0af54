//! Criteria, and what was seen of them.

use std::fmt::{Result, Write};

use crate::ledger::{Evidence, Judged};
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
        for (number, step) in (1..).zip(evidence.checklist()) {
            writeln!(out, "  {number}. {step}")?;
        }
    }
    Ok(out)
}
