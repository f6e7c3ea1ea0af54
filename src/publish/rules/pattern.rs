//! A regular expression that is compiled when it is first needed: most pushes need none.

use std::sync::OnceLock;

use anyhow::{Result, anyhow};
use regex_automata::meta::Regex;
use regex_syntax::ParserBuilder;
use regex_syntax::hir::Hir;

use super::dialect::{self, Dialect};

/// Rules with counted repetitions have many states, and are slow once these no longer fit.
const STATE_CACHE_BYTES: usize = 8 << 20;

pub struct Pattern {
    source: String,
    dialect: Dialect,
    compiled: OnceLock<Result<Regex, String>>,
}

impl Pattern {
    pub(super) fn new(source: &str, dialect: Dialect) -> Self {
        Self { source: source.to_owned(), dialect, compiled: OnceLock::new() }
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
        let compile = || -> Result<Regex> {
            let config = Regex::config().utf8_empty(false).hybrid_cache_capacity(STATE_CACHE_BYTES);
            Ok(Regex::builder().configure(config).build_from_hir(&self.parse()?)?)
        };
        let compiled = self.compiled.get_or_init(|| compile().map_err(|error| format!("{error:#}")));
        compiled.as_ref().map_err(|why| anyhow!("cannot compile a regular expression: {why}"))
    }

    pub fn is_match(&self, text: &[u8]) -> Result<bool> {
        Ok(self.regex()?.is_match(text))
    }
}
