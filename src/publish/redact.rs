//! Taking out of a text what the scan would find in it.

use anyhow::Result;

use super::Publisher;
use super::search::Hit;

impl Publisher<'_> {
    /// A home folder becomes `~`, and any other finding that no person has allowed `[redacted]`.
    /// Also gives the rules that found the latter.
    pub(super) fn redact(&self, text: &str) -> Result<(String, Vec<String>)> {
        let (engine, allowed) = (self.scanner(None)?.engine, self.allowed()?);
        let mut hits = engine.searcher().search(text.as_bytes())?;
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
        Ok((String::from_utf8_lossy(&kept).into(), removed))
    }
}
