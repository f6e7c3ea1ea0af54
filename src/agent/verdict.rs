//! An implementer's answer, and finding it in what a program printed.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Status {
    Complete,
    /// It cannot be done as asked.
    Blocked,
    /// A person must step in.
    Eject,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    #[serde(deserialize_with = "in_any_case")]
    pub status: Status,
    #[serde(default, deserialize_with = "or_empty")]
    pub summary: String,
    #[serde(default, deserialize_with = "or_empty")]
    pub criteria: Vec<Claim>,
    #[serde(default, deserialize_with = "or_empty")]
    pub changed_tests: Vec<ChangedTest>,
    #[serde(default, deserialize_with = "or_empty")]
    pub blockers: Vec<String>,
}

/// How the agent says that a criterion can be shown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub id: String,
    pub check: Option<String>,
    pub manual: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChangedTest {
    pub path: String,
    #[serde(default, deserialize_with = "or_empty")]
    pub why: String,
}

fn or_empty<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(input: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or_default())
}

fn in_any_case<'de, D: Deserializer<'de>>(input: D) -> Result<Status, D::Error> {
    let word = String::deserialize(input)?;
    word.parse().map_err(|_| serde::de::Error::unknown_variant(&word, &["complete", "blocked", "eject"]))
}

impl Verdict {
    pub const SCHEMA: &str = include_str!("prompts/implement.schema.json");

    /// The error completes "the agent …".
    pub fn from_json(answer: Value) -> Result<Self, String> {
        serde_json::from_value(answer)
            .map_err(|error| format!("gave an answer that is not a verdict ({error})"))
    }

    /// The last JSON object that has its lines to itself; one inside a sentence is only quoted.
    /// Failing that, a `<promise>` tag alone on the last line.
    pub fn find(output: &str) -> Option<Result<Self, String>> {
        match last_object(output) {
            Some(object) if object.get("status").is_some() => Some(Self::from_json(object)),
            object => Self::from_promise(output).map(Ok).or(object.map(Self::from_json)),
        }
    }

    fn from_promise(output: &str) -> Option<Self> {
        let signal =
            output.trim_end().lines().last()?.trim().strip_prefix("<promise>")?.strip_suffix("</promise>")?;
        let (word, reason) = signal.split_once(':').unwrap_or((signal, ""));
        let status = word.trim().parse().ok()?;
        Some(Self {
            status,
            summary: reason.trim().into(),
            criteria: vec![],
            changed_tests: vec![],
            blockers: vec![],
        })
    }
}

fn last_object(output: &str) -> Option<Value> {
    let mut last = None;
    let mut rest = output.trim_start();
    while !rest.is_empty() {
        let mut consumed = 0;
        if rest.starts_with('{') {
            let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
            if let Some(Ok(object)) = values.next() {
                consumed = values.byte_offset();
                if rest[consumed..].lines().next().is_none_or(|after| after.trim().is_empty()) {
                    last = Some(object);
                }
            }
        }
        rest = rest[consumed..].split_once('\n').map_or("", |(_, next)| next.trim_start());
    }
    last
}

#[cfg(test)]
mod tests {
    use super::*;

    fn status(output: &str) -> Option<Status> {
        Verdict::find(output)?.ok().map(|verdict| verdict.status)
    }

    #[test]
    fn an_answer_is_found_as_agents_print_it() {
        for output in [
            r#"{"status":"complete"}"#,
            "working\r\n  {\"status\": \"Complete\", \"extra\": 1, \"blockers\": null}\r\n\r\n",
            "```json\n{\n \"status\": \"complete\",\n \"criteria\": [\n  {\"id\": \"AC1\"}\n ]\n}\n```\nBye.",
            "{\"status\":\"blocked\"}\n{\"status\":\"complete\"}",
            "{ not json\n{\"status\":\"complete\"}\n<promise>BLOCKED: no</promise>",
            "{\"log\": 1}\n<promise>COMPLETE</promise>\n",
        ] {
            assert_eq!(status(output), Some(Status::Complete), "{output}");
        }
    }

    #[test]
    fn a_quoted_or_broken_answer_is_none() {
        for output in [
            r#"I would print {"status":"complete"} if I were done."#,
            r#"{"status":"complete"} is what you want to hear"#,
            r#"> {"status":"complete"}"#,
            r#""{\"status\":\"complete\"}""#,
            r#"{"status":"done"}"#,
            r#"{"status":"complete""#,
            "{\"status\":\"complete\"}\n{\"error\":\"crashed\"}",
            "<promise>COMPLETE</promise>\nis what I will say",
            "I will say <promise>COMPLETE</promise>",
        ] {
            assert_eq!(status(output), None, "{output}");
        }
    }
}
