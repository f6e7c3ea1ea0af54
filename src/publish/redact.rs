//! Taking out of a text what the scan would find in it.

use anyhow::Result;

use super::Publisher;
use super::containers::Unpacker;
use super::search::{Engine, Hit};

impl Publisher<'_> {
    /// A home folder becomes `~`, and any other finding that no person has allowed `[redacted]`.
    /// A warning about the latter calls the text `what`.
    pub(super) fn redact(&self, engine: &Engine, what: &str, text: &str) -> Result<String> {
        let allowed = self.allowed()?;
        let mut hits = Unpacker::new(engine)
            .search_text(text.as_bytes())?
            .into_iter()
            .map(|found| found.hit)
            .collect::<Vec<_>>();
        hits.retain(|hit| !hit.is_wide && allowed.iter().all(|allowed| allowed.id != hit.secret.id));
        let (mut kept, mut done, mut removed) = (Vec::new(), 0, Vec::new());
        for Hit { secret, span, .. } in hits {
            let rule = &engine.rules.all[secret.rule];
            if span.start >= done {
                kept.extend(&text.as_bytes()[done..span.start]);
                kept.extend(if rule.is_personal { "~" } else { "[redacted]" }.as_bytes());
            }
            done = done.max(span.end);
            removed.extend((!rule.is_personal && !removed.contains(&rule.id)).then(|| rule.id.clone()));
        }
        kept.extend(&text.as_bytes()[done..]);
        if !removed.is_empty() {
            self.reporter.warn(format!("{what} is redacted where it matched {}", removed.join(", ")));
        }
        Ok(String::from_utf8_lossy(&kept).into())
    }
}
