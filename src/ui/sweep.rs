//! What a sweep found.

use crate::commands::sweep::{Finding, Regression, Swept};
use crate::text;

/// Nothing for a ticket whose checks still pass.
pub fn lines(Swept { id, title, result }: &Swept) -> Vec<String> {
    let regression = |Regression { id, command, why }: &Regression| {
        format!("    {id}  $ {}: {why}", text::one_line(command))
    };
    let (word, details) = match result {
        Finding::Holds => return Vec::new(),
        Finding::Closed => ("done", Vec::new()),
        Finding::Waiting { why } => ("testing", vec![format!("    {why}")]),
        Finding::Regressed { criteria } => ("regressed", criteria.iter().map(regression).collect()),
    };
    [vec![format!("{id}  {word:9}  {title}")], details].concat()
}
