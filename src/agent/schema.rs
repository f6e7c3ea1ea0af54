//! The JSON Schema of an answer, derived from its struct, in the two forms that agent CLIs take.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

/// Keywords that are left out. Doc comments are written for programmers, and the prompt explains each field.
/// OpenAI's strict mode refuses `default`, and validators do not know formats such as `uint`.
const UNWANTED_KEYWORDS: [&str; 4] = ["title", "description", "default", "format"];

/// Draft 7 with no `$schema` and no references, which is what Claude Code accepts.
pub fn of<A: JsonSchema>() -> Value {
    let mut settings = SchemaSettings::draft07().with_transform(RecursiveTransform(remove_unwanted_keywords));
    settings.meta_schema = None;
    settings.inline_subschemas = true;
    settings.into_generator().into_root_schema_for::<A>().to_value()
}

fn remove_unwanted_keywords(schema: &mut Schema) {
    for keyword in UNWANTED_KEYWORDS {
        schema.remove(keyword);
    }
}

/// `schema` for OpenAI's strict mode, where every field is required and no other is allowed.
/// An optional field becomes one that may be null.
pub fn strict(mut schema: Value) -> Value {
    let Some(node) = schema.as_object_mut() else { return schema };
    if let Some(items) = node.get_mut("items") {
        *items = strict(items.take());
    }
    let required = node.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    if let Some(fields) = node.get_mut("properties").and_then(Value::as_object_mut) {
        for (name, field) in fields.iter_mut() {
            *field = strict(field.take());
            let allows_null = field["type"].as_array().is_some_and(|types| types.contains(&"null".into()));
            if !allows_null && !required.iter().any(|required| required == name) {
                *field = json!({"anyOf": [field.take(), {"type": "null"}]});
            }
        }
        let names: Vec<_> = fields.keys().cloned().collect();
        node.insert("required".into(), names.into());
        node.insert("additionalProperties".into(), false.into());
    }
    schema
}

/// An answer to a [`strict`] schema, as it would be under the original one.
pub fn without_nulls(answer: Value) -> Value {
    match answer {
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        Value::Object(fields) => {
            let given = fields.into_iter().filter(|(_, value)| !value.is_null());
            given.map(|(name, value)| (name, without_nulls(value))).collect()
        }
        other => other,
    }
}
