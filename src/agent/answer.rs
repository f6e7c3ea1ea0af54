//! Finding an agent's answer in what it printed, and telling whether it has the form asked for.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::{Outcome, schema};

/// In bytes.
const LARGEST: usize = 1 << 20;

/// What an agent is asked to end its call with. The schema that it is held to is derived from the struct.
pub trait Answer: DeserializeOwned + JsonSchema {
    /// The field that tells it from other JSON.
    const KEY: &str;
    /// Such as "a verdict".
    const NOUN: &str;

    /// What is wrong with an answer that has the right fields.
    fn defect(&self) -> Option<String> {
        None
    }

    /// The error completes "the agent …".
    fn from_json(json: &Value) -> Result<Self, String> {
        if json.to_string().len() > LARGEST {
            return Err(format!("gave an answer that is larger than {} MiB", LARGEST >> 20));
        }
        let answer = Self::deserialize(json).map_err(|error| error.to_string());
        answer
            .and_then(|answer| answer.defect().map_or(Ok(answer), Err))
            .map_err(|why| format!("gave an answer that is not {} ({why})", Self::NOUN))
    }

    fn find(output: &str) -> Option<Result<Self, String>> {
        Some(Self::from_json(&find(output, Self::KEY)?))
    }
}

/// What a backend needs to know of an [`Answer`].
#[derive(Clone, Copy)]
pub struct Form {
    schema: fn() -> Value,
    key: &'static str,
    defect: fn(&Value) -> Option<String>,
}

impl Form {
    pub fn of<A: Answer>() -> Self {
        Self { schema: schema::of::<A>, key: A::KEY, defect: |json| A::from_json(json).err() }
    }

    pub fn schema(&self) -> Value {
        (self.schema)()
    }

    pub fn judge(&self, json: Value) -> Outcome<Value> {
        (self.defect)(&json).map_or(Outcome::Answered(json), |why| Outcome::Unanswered { why })
    }

    /// For an agent that answers in its text.
    pub fn find(&self, output: &str) -> Option<Outcome<Value>> {
        Some(self.judge(find(output, self.key)?))
    }

    /// For an agent that has another way to give JSON, so that JSON in its text is only quoted.
    pub fn find_promise(&self, output: &str) -> Option<Outcome<Value>> {
        Some(self.judge(promise(output)?))
    }
}

/// The last JSON object that has its lines to itself; one inside a sentence is only quoted.
/// Failing that, a `<promise>` tag alone on the last line.
fn find(output: &str, key: &str) -> Option<Value> {
    match last_object(output) {
        Some(object) if object.get(key).is_some() => Some(object),
        object => promise(output).or(object),
    }
}

/// A `<promise>` tag on the last line, which is how ticker's agents signal, as a verdict.
fn promise(output: &str) -> Option<Value> {
    let signal =
        output.trim_end().lines().last()?.trim().strip_prefix("<promise>")?.strip_suffix("</promise>")?;
    let (word, reason) = signal.split_once(':').unwrap_or((signal, ""));
    let status = match word.trim().to_uppercase().as_str() {
        "COMPLETE" => "complete",
        "BLOCKED" => "blocked",
        "EJECT" | "INPUT_NEEDED" | "APPROVAL_NEEDED" | "REVIEW_REQUESTED" | "CONTENT_REVIEW" | "ESCALATE"
        | "CHECKPOINT" => "eject",
        _ => return None,
    };
    Some(json!({"status": status, "summary": reason.trim()}))
}

pub(super) fn last_object(output: &str) -> Option<Value> {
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

/// Reads `null` as the empty value. Models write it for a field that they were told to leave out.
pub fn or_empty<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(input: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::{Outline, Review, StageAnswer, Status, Verdict};

    #[test]
    fn an_answer_past_the_limit_is_none() {
        let with_summary =
            |bytes| Verdict::from_json(&json!({"status": "complete", "summary": "a".repeat(bytes)}));
        assert!(with_summary(LARGEST - 100).is_ok());
        assert_eq!(with_summary(LARGEST), Err("gave an answer that is larger than 1 MiB".into()));
    }

    /// The keywords of a schema and of all its parts.
    fn keywords(schema: &Value) -> Vec<String> {
        let Some(node) = schema.as_object() else { return Vec::new() };
        let mut found: Vec<_> = node.keys().cloned().collect();
        let fields = schema["properties"].as_object().into_iter().flat_map(|fields| fields.values());
        let choices = schema["anyOf"].as_array().into_iter().flatten();
        for part in fields.chain(choices).chain([&schema["items"]]) {
            found.extend(keywords(part));
        }
        found
    }

    #[test]
    fn schemas_use_only_keywords_that_every_cli_takes() {
        let known = "type properties required items enum minItems minimum anyOf additionalProperties";
        for form in
            [Form::of::<Verdict>(), Form::of::<Review>(), Form::of::<Outline>(), Form::of::<StageAnswer>()]
        {
            let schema = form.schema();
            assert!(schema["required"].as_array().is_some_and(|names| names.contains(&form.key.into())));
            for keyword in keywords(&schema::strict(schema)) {
                assert!(known.split(' ').any(|known| known == keyword), "{keyword} in {}", form.schema());
            }
        }
    }

    #[test]
    fn a_schema_asks_for_more_than_the_reader_insists_on() {
        let verdict = Form::of::<Verdict>().schema();
        assert_eq!(verdict["required"], json!(["status", "summary"]));
        assert_eq!(verdict["properties"]["status"]["enum"], json!(["complete", "blocked", "eject"]));
        let review = Form::of::<Review>().schema();
        assert!(review["required"].as_array().is_some_and(|names| names.contains(&"unshown".into())));
        let outline = Form::of::<Outline>().schema();
        assert_eq!(outline["properties"]["complexity"]["enum"], json!(["rote", "contained", "complex"]));
    }

    #[test]
    fn a_stage_may_answer_with_the_fields_of_a_verdict_or_a_review() {
        let stage = Form::of::<StageAnswer>().schema();
        assert_eq!(stage["required"], json!(["document"]));
        assert_eq!(stage["properties"]["unshown"], Form::of::<Review>().schema()["properties"]["unshown"]);
        let criterion = &stage["properties"]["criteria"]["items"];
        assert!(criterion["properties"]["text"].is_object() && criterion["properties"]["check"].is_object());
        assert!(stage["properties"]["verdict"].is_null() && criterion["required"] == json!([]));
    }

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
    fn mangled_output_is_complete_only_if_it_says_so() {
        for output in crate::mangle::mangled(
            "Done.\n```\n{\"status\": \"complete\",\n \"criteria\": []}\n```\n<promise>EJECT: é</promise>",
            1000,
        ) {
            assert!(status(&output) != Some(Status::Complete) || output.contains("complete"), "{output}");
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
