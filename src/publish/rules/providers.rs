//! Rules for the providers in `prefixed.txt` and `unprefixed.txt`.
//!
//! Every push reads these, so they are plain tables: splitting their lines costs far less than parsing TOML.

use super::dialect::Dialect;
use super::pattern::Pattern;
use super::rule::{Group, Matcher, Rule};

/// What may stand between a provider's name and its token. With no `/` or `@`, the commit in a link or in a pinned
/// dependency is no match.
const BETWEEN: &str = r#"[\w \t.:=,'"(\[\]>-]{0,40}?[ :='">]"#;

/// One line of a table.
pub struct Shape {
    pub id: &'static str,
    description: &'static str,
    /// The token's prefixes, or the provider's names.
    pub words: Vec<&'static str>,
    pub regex: &'static str,
}

pub fn prefixed() -> impl Iterator<Item = Shape> {
    shapes(include_str!("prefixed.txt"))
}

pub fn unprefixed() -> impl Iterator<Item = Shape> {
    shapes(include_str!("unprefixed.txt"))
}

fn shapes(table: &'static str) -> impl Iterator<Item = Shape> {
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(|line| {
        let mut columns = line.split(" | ").map(str::trim_ascii);
        let mut column = || columns.next().expect("each line of a built-in table has four columns");
        Shape { id: column(), description: column(), words: column().split(' ').collect(), regex: column() }
    })
}

impl Shape {
    pub fn prefixed_rule(&self) -> Rule {
        let regex = format!(r"\b(?:{}){}\b{{end-half}}", self.any_word(), self.regex);
        Rule { is_prefixed_token: true, ..self.rule(regex) }
    }

    pub fn unprefixed_rule(&self) -> Rule {
        let regex = format!(r"(?i:{}){BETWEEN}({})(?:[^\w+/-]|$)", self.any_word(), self.regex);
        Rule { group: Some(Group::Unprefixed), ..self.rule(regex) }
    }

    fn any_word(&self) -> String {
        self.words.iter().map(|word| regex_syntax::escape(word)).collect::<Vec<_>>().join("|")
    }

    fn rule(&self, regex: String) -> Rule {
        Rule {
            id: self.id.into(),
            description: self.description.into(),
            pattern: Some(Matcher::Regex(Pattern::new(regex, Dialect::Rust))),
            keywords: self.words.iter().map(|word| word.as_bytes().to_ascii_lowercase()).collect(),
            must_be_random: true,
            entropy: 2.5,
            ..Rule::default()
        }
    }
}
