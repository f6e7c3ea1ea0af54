//! A regular expression that is compiled when it is first needed: most pushes need none.

use std::ops::Range;
use std::sync::OnceLock;

use anyhow::{Result, anyhow};
use regex_automata::meta::Regex;
use regex_automata::{Anchored, Input};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Hir, HirKind};

use super::anchor;
use super::dialect::{self, Dialect};

/// Rules with counted repetitions have many states, and are slow once these no longer fit.
const STATE_CACHE_BYTES: usize = 8 << 20;

pub struct Pattern {
    source: String,
    dialect: Dialect,
    compiled: OnceLock<Result<Regex, String>>,
    /// The pattern without its assertions, if it has a Unicode word boundary.
    without_assertions: OnceLock<Option<Regex>>,
}

impl Pattern {
    pub(super) fn new(source: impl Into<String>, dialect: Dialect) -> Self {
        Self {
            source: source.into(),
            dialect,
            compiled: OnceLock::new(),
            without_assertions: OnceLock::new(),
        }
    }

    /// The error is one line, without the pattern, which may be private.
    pub fn parse(&self) -> Result<Hir> {
        let translated = dialect::translate(&self.source, self.dialect);
        let is_posix = self.dialect == Dialect::Posix;
        let parse = |unicode| {
            let mut parser = ParserBuilder::new();
            parser
                .utf8(false)
                .unicode(unicode)
                .case_insensitive(is_posix)
                .multi_line(is_posix)
                .crlf(is_posix);
            parser.build().parse(&translated).map_err(|error| match error {
                regex_syntax::Error::Parse(error) => anyhow!("{}", error.kind()),
                regex_syntax::Error::Translate(error) => anyhow!("{}", error.kind()),
                _ => anyhow!("it is not a regular expression"),
            })
        };
        // Go's `\w` and `\b` are ASCII, which is also much the fastest.
        if !is_posix && translated.is_ascii() { parse(false).or_else(|_| parse(true)) } else { parse(true) }
    }

    pub fn regex(&self) -> Result<&Regex> {
        let build = || compile(&self.parse()?);
        let compiled = self.compiled.get_or_init(|| build().map_err(|error| format!("{error:#}")));
        compiled.as_ref().map_err(|why| anyhow!("cannot compile a regular expression: {why}"))
    }

    /// The first match that starts at `from` or later.
    ///
    /// Past one byte that is not ASCII, a Unicode word boundary makes a search a hundred times slower. So such a
    /// pattern is tried only where it matches without its assertions.
    pub fn find(&self, text: &[u8], mut from: usize) -> Result<Option<Range<usize>>> {
        let regex = self.regex()?;
        let input = |from| Input::new(text).range(from..);
        let Some(looser) = self.without_assertions() else {
            return Ok(regex.search(&input(from)).map(|found| found.range()));
        };
        while let Some(place) = looser.search(&input(from)) {
            if let Some(found) = regex.search(&input(place.start()).anchored(Anchored::Yes)) {
                return Ok(Some(found.range()));
            }
            from = place.start() + 1;
        }
        Ok(None)
    }

    fn without_assertions(&self) -> Option<&Regex> {
        let build = || {
            let parsed =
                self.parse().ok().filter(|hir| hir.properties().look_set().contains_word_unicode())?;
            let bare = |leaf: &Hir| {
                if matches!(leaf.kind(), HirKind::Look(_)) { Hir::empty() } else { leaf.clone() }
            };
            compile(&anchor::rewritten(&parsed, &bare)).ok()
        };
        self.without_assertions.get_or_init(build).as_ref()
    }

    pub fn is_match(&self, text: &[u8]) -> Result<bool> {
        Ok(self.regex()?.is_match(text))
    }
}

fn compile(pattern: &Hir) -> Result<Regex> {
    let config = Regex::config().utf8_empty(false).hybrid_cache_capacity(STATE_CACHE_BYTES);
    Ok(Regex::builder().configure(config).build_from_hir(pattern)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_dialect_keeps_its_meaning() {
        for (dialect, pattern, matching, other) in [
            (Dialect::Go, r"^\$(?:\d+|{\d+})$", "${12}", "$x"),
            (Dialect::Go, r"^[\w-.]{2}$", "-.", "a,"),
            (Dialect::Go, r"^[[a&&~~]+$", "[&~a", "b"),
            (Dialect::Go, r"^\Qa.b\E\<$", "a.b<", "axb<"),
            (Dialect::Go, r"^\p{Greek}\x{41}$", "λA", "lA"),
            (Dialect::Go, r"^[a-c-e]$", "-", "d"),
            (Dialect::Posix, r"greenhouse[[:digit:]]+\.lan", "GreenHouse7.LAN", "greenhouse.lan"),
            (Dialect::Posix, r"c:[\]users", r"C:\Users", "c:users"),
            (Dialect::Posix, r"^[]a]{,2}$", "x\r\n]a\r\ny", "aaa"),
            (Dialect::Posix, r"\<m.ller\>", "Frau MÜLLER,", "Schmüllers"),
            (Dialect::Posix, "mu\u{308}ller", "MÜLLER", "Muller"),
            (Dialect::Posix, "^mü?ller", "Mu\u{308}ller", "Muller"),
            (Dialect::Posix, r"^[\w-]+$", "a-b", "a b"),
        ] {
            let compiled = Pattern::new(pattern, dialect);
            assert!(compiled.is_match(matching.as_bytes()).unwrap(), "{pattern} on {matching}");
            assert!(!compiled.is_match(other.as_bytes()).unwrap(), "{pattern} on {other}");
        }
    }
}
