//! Reading a JSON object that a person may have edited.

use anyhow::{Result, anyhow, bail};
use jiff::Timestamp;
use serde_json::{Map, Value};

use super::dates;
use crate::text;

/// Each field is taken once, and what nobody took is the rest. Names are in lower case.
pub struct Fields(Map<String, Value>);

fn unexpected(name: &str, value: &Value, wanted: &str) -> anyhow::Error {
    anyhow!("'{name}' is {}; it must be {wanted}", text::shorten(&value.to_string(), 60))
}

fn as_text(name: &str, value: Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text),
        Value::Number(number) => Ok(number.to_string()),
        other => Err(unexpected(name, &other, "text")),
    }
}

impl Fields {
    pub fn of(value: Value) -> Result<Self> {
        let Value::Object(mut fields) = value else {
            bail!("{} is no JSON object", text::shorten(&value.to_string(), 60));
        };
        if fields.keys().any(|name| name.contains(|c: char| c.is_uppercase() || c == ' ')) {
            let plain = |name: String| name.trim().to_lowercase().replace(' ', "_");
            fields = fields.into_iter().map(|(name, value)| (plain(name), value)).collect();
        }
        Ok(Self(fields))
    }

    pub fn take(&mut self, name: &str) -> Option<Value> {
        self.0.remove(name).filter(|value| !value.is_null() && *value != "")
    }

    pub fn put(&mut self, name: &str, value: Value) {
        self.0.insert(name.into(), value);
    }

    /// Adds to a list, making it if there is none.
    pub fn push(&mut self, name: &str, item: Value) -> Result<()> {
        let mut items = self.list(name)?;
        items.push(item);
        self.put(name, items.into());
        Ok(())
    }

    pub fn text(&mut self, name: &str) -> Result<String> {
        self.take(name).map_or(Ok(String::new()), |value| as_text(name, value))
    }

    /// One of a set of names, in lower case.
    pub fn word(&mut self, name: &str) -> Result<String> {
        Ok(self.text(name)?.trim().to_lowercase())
    }

    /// Text, or a list of texts as a Markdown list.
    pub fn markdown(&mut self, name: &str) -> Result<String> {
        if !self.0.get(name).is_some_and(Value::is_array) {
            return self.text(name);
        }
        Ok(self.texts(name)?.iter().map(|item| format!("- {}\n", text::one_line(item))).collect())
    }

    pub fn list(&mut self, name: &str) -> Result<Vec<Value>> {
        match self.take(name) {
            None => Ok(Vec::new()),
            Some(Value::Array(items)) => Ok(items),
            Some(Value::String(items)) => Ok(items.split(',').map(Value::from).collect()),
            Some(other) => Err(unexpected(name, &other, "a list")),
        }
    }

    pub fn texts(&mut self, name: &str) -> Result<Vec<String>> {
        let texts = self.list(name)?.into_iter().map(|item| Ok(as_text(name, item)?.trim().to_owned()));
        texts.filter(|text| !matches!(text, Ok(text) if text.is_empty())).collect()
    }

    /// An object, which some releases of bd write as a string. Anything else stays in the rest.
    pub fn object(&mut self, name: &str) -> Map<String, Value> {
        let parsed =
            self.0.get(name).and_then(Value::as_str).and_then(|json| serde_json::from_str(json).ok());
        match (self.take(name), parsed) {
            (Some(Value::Object(object)), _) | (_, Some(object)) => object,
            (other, None) => {
                self.0.extend(other.map(|other| (name.into(), other)));
                Map::new()
            }
        }
    }

    pub fn time(&mut self, name: &str) -> Result<Option<Timestamp>> {
        let typed = self.text(name)?;
        let failure =
            |why| anyhow!("'{name}' is '{}', {why}; write it as 2026-03-02", text::shorten(&typed, 60));
        (!typed.trim().is_empty()).then(|| dates::parse(typed.trim()).map_err(failure)).transpose()
    }

    pub fn priority(&mut self) -> Result<Option<u8>> {
        let typed = self.word("priority")?;
        let digit = typed.trim_start_matches('p').trim_end_matches(".0");
        let by_name = ["critical", "high", "medium", "low", "backlog"]
            .iter()
            .zip(0..)
            .find(|(name, _)| **name == typed);
        match digit.parse().ok().or(by_name.map(|(_, priority)| priority)) {
            Some(priority @ 0..=4) => Ok(Some(priority)),
            _ if typed.is_empty() => Ok(None),
            _ => Err(unexpected("priority", &typed.into(), "0 to 4")),
        }
    }

    pub fn into_rest(self) -> impl Iterator<Item = (String, Value)> {
        self.0.into_iter().filter(|(_, value)| !value.is_null())
    }
}
