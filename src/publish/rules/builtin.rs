//! The built-in rules: the providers' tables, the rules that read names, and `builtin.toml`.

use anyhow::Result;

use super::named::NamedValue;
use super::providers;
use super::rule::{Group, Matcher, Origin, Rule};
use super::set::Rules;

impl Rules {
    pub(super) fn built_in() -> Result<Self> {
        let mut rules = Self::default();
        rules.all.extend(providers::prefixed().map(|shape| shape.prefixed_rule()));
        rules.all.extend(providers::unprefixed().map(|shape| shape.unprefixed_rule()));
        rules.all.push(named("generic-api-key", "Secret assigned to a name", NamedValue::Secret));
        rules.all.push(named(
            "generic-short-password",
            "Short password assigned to a name",
            NamedValue::ShortPassword,
        ));
        rules.all.push(named("generic-nearby-key", "Key near a telling name", NamedValue::Nearby));
        rules.extend(&toml::from_str(include_str!("builtin.toml"))?, Origin::BuiltIn)?;
        Ok(rules)
    }
}

fn named(id: &str, description: &str, kind: NamedValue) -> Rule {
    Rule {
        id: id.into(),
        description: description.into(),
        pattern: Some(Matcher::NamedValue(kind)),
        keywords: kind.keywords(),
        group: Some(Group::Generic),
        entropy: 2.5,
        ..Rule::default()
    }
}
