//! Reads a call's arguments, forgiving the slips that DeepSeek models are known for.

use serde_json::{Map, Value};

/// The arguments as an object, in the shape that `schema` asks for where the model's meaning is plain.
pub(super) fn read(text: &str, schema: &Value) -> Result<Value, String> {
    let text = if text.trim().is_empty() { "{}" } else { text };
    let mut arguments: Map<String, Value> =
        serde_json::from_str(text).map_err(|error| format!("the arguments are not one JSON object: {error}"))?;
    let properties = &schema["properties"];
    let wrapper = ["arguments", "input"].into_iter().find(|name| arguments.len() == 1 && arguments.contains_key(*name));
    if let Some(name) = wrapper.filter(|name| properties.get(name).is_none())
        && let Value::Object(inner) = decoded(&arguments[name])
    {
        arguments = inner;
    }
    arguments.retain(|name, value| {
        let wanted = properties[name]["type"].as_str();
        let is_scalar_or_list = matches!(wanted, Some("array" | "integer" | "number" | "boolean"));
        if is_scalar_or_list {
            *value = decoded(value);
        }
        let is_blank = (is_scalar_or_list && *value == "") || value.as_object().is_some_and(Map::is_empty);
        !(is_blank && wanted.is_some_and(|wanted| wanted != "object"))
    });
    Ok(Value::Object(arguments))
}

/// The value that a string spells in JSON; anything else as it is.
fn decoded(value: &Value) -> Value {
    value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_else(|| value.clone())
}

/// What a call is about, for the user: its command, pattern or path.
pub(crate) fn summary(arguments: &Value) -> String {
    let telling = ["command", "pattern", "file_path", "path", "query", "url", "name", "description"];
    telling.iter().filter_map(|name| arguments[name].as_str()).collect::<Vec<_>>().join(" ")
}

/// The file or folder that a call names, under either of the names that the tools give it.
pub(crate) fn written_path(arguments: &Value) -> Option<&str> {
    arguments["file_path"].as_str().or(arguments["path"].as_str())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn known_slips_are_forgiven_and_text_is_left_alone() {
        let schema = json!({ "properties": {
            "text": { "type": "string" }, "range": { "type": "array" }, "limit": { "type": "integer" },
        }});
        let wanted = json!({ "text": "[1]", "range": [1, 2] });
        for written in [
            r#"{"text": "[1]", "range": "[1, 2]", "limit": ""}"#,
            r#"{"arguments": {"text": "[1]", "range": [1, 2], "limit": {}}}"#,
            r#"{"input": "{\"text\": \"[1]\", \"range\": [1, 2]}"}"#,
        ] {
            assert_eq!(read(written, &schema).unwrap(), wanted, "{written}");
        }
        assert!(read("[1]", &schema).is_err());
    }
}
