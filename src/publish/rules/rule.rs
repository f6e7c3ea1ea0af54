//! One rule: how it finds a secret, and what a match must be like to count.

use super::named::NamedValue;
use super::pattern::Pattern;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    BuiltIn,
    Project,
    Private,
}

/// How a rule finds its matches in a text.
pub enum Matcher {
    Regex(Pattern),
    /// A value under a name such as `api_key`, in any common syntax.
    NamedValue(NamedValue),
}

/// Built-in rules that share allowlists. In `targetRules`, a group's name stands for all its rules.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Group {
    /// Those for secrets of any kind.
    Generic,
    /// Those of `unprefixed.txt`.
    Unprefixed,
}

#[derive(Default)]
pub struct Rule {
    pub id: String,
    pub description: String,
    pub origin: Origin,
    pub group: Option<Group>,
    /// With no pattern, the path alone makes the finding.
    pub pattern: Option<Matcher>,
    pub path: Option<Pattern>,
    /// In lower case. A text with none of them is not searched.
    pub keywords: Vec<Vec<u8>>,
    /// Each match is a long token that starts with a keyword. That can be tested without compiling the pattern.
    pub is_prefixed_token: bool,
    /// A match that is made of words is a placeholder or an identifier.
    pub must_be_random: bool,
    /// It finds no credential, so there is nothing to revoke.
    pub is_personal: bool,
    pub secret_group: Option<usize>,
    /// A secret must have more bits of entropy a byte than this.
    pub entropy: f64,
    /// Positions in `Rules::allowlists`.
    pub allowlists: Vec<usize>,
}

impl Rule {
    pub fn regex(&self) -> Option<&Pattern> {
        match &self.pattern {
            Some(Matcher::Regex(pattern)) => Some(pattern),
            Some(Matcher::NamedValue(_)) | None => None,
        }
    }

    /// Whether `name` is its id or its group.
    pub fn is_called(&self, name: &str) -> bool {
        self.id == name || self.group.is_some_and(|group| name == <&str>::from(group))
    }

    /// Whether it finds any secret rather than one kind. As in gitleaks, the id says so.
    pub fn is_generic(&self) -> bool {
        self.id.contains("generic")
    }
}
