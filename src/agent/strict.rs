//! Schemas for OpenAI's strict mode, where every field is required and no other is allowed.

use serde_json::{Value, json};

/// An optional field becomes one that may be null.
pub fn schema(mut loose: Value) -> Value {
    let Some(node) = loose.as_object_mut() else { return loose };
    if node.get("enum").is_some_and(|values| values[0].is_string()) {
        node.insert("type".into(), "string".into());
    }
    if let Some(items) = node.get_mut("items") {
        *items = schema(items.take());
    }
    let required = node.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    if let Some(fields) = node.get_mut("properties").and_then(Value::as_object_mut) {
        for (name, field) in fields.iter_mut() {
            let strict = schema(field.take());
            let is_required = required.iter().any(|required| required == name);
            *field = if is_required { strict } else { json!({"anyOf": [strict, {"type": "null"}]}) };
        }
        let names: Vec<_> = fields.keys().cloned().collect();
        node.insert("required".into(), names.into());
        node.insert("additionalProperties".into(), false.into());
    }
    loose
}

/// The answer as it would be under the loose schema.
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
