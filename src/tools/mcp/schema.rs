//! Makes a tool's schema one that the API accepts: a single invalid schema would fail every request of the session.
//!
//! The API compiles each schema. A keyword that would not compile is dropped, which loses only a hint, because the
//! server checks its arguments itself.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];
/// In bytes. A tool is sent with every request.
const LARGEST: usize = 64 << 10;
/// Well within what JSON parsers allow, with the request around it.
const DEEPEST: usize = 24;

pub(super) fn repair(schema: &Value) -> Result<Value, &'static str> {
    let mut root = match schema {
        Value::Null => json!({}),
        Value::Object(_) => schema.clone(),
        _ => return Err(tr!("its schema is not a JSON object")),
    };
    let mut places = HashSet::new();
    // The first pass learns where the sound schemas are, and the second drops references to anywhere else.
    mend(&mut root, "#", 0, &mut |place| _ = places.insert(place.to_owned()), &|_| true);
    mend(&mut root, "#", 0, &mut |_| (), &|target| places.contains(target));
    let kind = &root["type"];
    if !(kind.is_null() || kind == "object" || kind.as_array().is_some_and(|kinds| kinds.contains(&json!("object")))) {
        return Err(tr!("its schema is not of type object"));
    }
    root["type"] = "object".into();
    if root["properties"].is_null() {
        root["properties"] = json!({});
    }
    if root.to_string().len() > LARGEST { Err(tr!("its schema is over 64 KiB")) } else { Ok(root) }
}

/// Mends the schema at the JSON pointer `place`, and reports the place of each schema in it to `found`.
fn mend(schema: &mut Value, place: &str, depth: usize, found: &mut dyn FnMut(&str), exists: &dyn Fn(&str) -> bool) {
    found(place);
    let keywords: &mut Map<String, Value> = match schema {
        Value::Object(keywords) if depth < DEEPEST => keywords,
        Value::Bool(_) => return,
        other => return *other = json!({}),
    };
    keywords.retain(|keyword, value| {
        let mut within = |inner: &mut Value, step: &str| {
            mend(inner, &format!("{place}/{keyword}{step}"), depth + 1, found, exists);
        };
        match (keyword.as_str(), value) {
            (
                "properties" | "$defs" | "definitions" | "dependentSchemas" | "patternProperties",
                Value::Object(named),
            ) => {
                named.retain(|name, _| keyword != "patternProperties" || is_portable_pattern(name));
                named.iter_mut().for_each(|(name, inner)| {
                    within(inner, &format!("/{}", name.replace('~', "~0").replace('/', "~1")));
                });
                true
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(list)) => {
                list.iter_mut().enumerate().for_each(|(index, inner)| within(inner, &format!("/{index}")));
                !list.is_empty()
            }
            (
                "items" | "additionalProperties" | "propertyNames" | "contains" | "not" | "if" | "then" | "else",
                inner @ (Value::Object(_) | Value::Bool(_)),
            ) => {
                within(inner, "");
                true
            }
            ("$ref", Value::String(target)) => {
                target.chars().all(|c| c.is_ascii_alphanumeric() || "#/$_-.~".contains(c)) && exists(target)
            }
            (keyword, value) => is_sound(keyword, value),
        }
    });
}

/// Whether a keyword that holds no schema is known and has the right form. Lists lose their bad items.
fn is_sound(keyword: &str, value: &mut Value) -> bool {
    let is_type = |name: &Value| TYPES.iter().any(|known| name == known);
    match (keyword, value) {
        ("type" | "required", Value::Array(names)) => {
            let mut seen = HashSet::new();
            names.retain(|name| {
                name.is_string() && (keyword == "required" || is_type(name)) && seen.insert(name.clone())
            });
            keyword == "required" || !names.is_empty()
        }
        ("type", Value::String(name)) => {
            name.make_ascii_lowercase();
            TYPES.contains(&name.as_str())
        }
        ("pattern", Value::String(pattern)) => is_portable_pattern(pattern),
        ("enum" | "examples", Value::Array(values)) => !values.is_empty(),
        ("default" | "const", _) => true,
        ("title" | "description" | "format" | "contentEncoding" | "contentMediaType", value) => value.is_string(),
        ("uniqueItems" | "deprecated" | "readOnly" | "writeOnly" | "nullable", value) => value.is_boolean(),
        ("minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum", value) => value.is_number(),
        ("multipleOf", value) => value.as_f64().is_some_and(|step| step > 0.0),
        ("minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties", value) => {
            value.is_u64()
        }
        _ => false,
    }
}

/// Whether a pattern compiles, and uses no escape on which the dialects of regular expressions differ.
fn is_portable_pattern(pattern: &str) -> bool {
    let mut escaped = pattern.split('\\').skip(1).filter_map(|rest| rest.chars().next());
    escaped.all(|c| "dDwWsSntr.*+?()[]{}|^$/-".contains(c)) && grep_regex::RegexMatcher::new(pattern).is_ok()
}

#[cfg(test)]
mod tests {
    use deepseek_recipe::openai::ChatCompletionRequest;
    use deepseek_recipe::request::{ConversionOptions, ModelVersion, ProtocolRequest};

    use super::*;

    #[test]
    fn a_sound_schema_is_unchanged() {
        let schema = json!({
            "$defs": { "Node": { "type": "object", "properties": { "next": { "$ref": "#/$defs/Node" } } } },
            "properties": {
                "type": { "anyOf": [{ "$ref": "#/$defs/Node" }, { "type": "null" }], "default": null },
                "ids": { "type": "array", "items": { "type": "string", "pattern": "^\\d+$" }, "minItems": 1 },
            },
            "required": ["ids"], "additionalProperties": false, "type": "object",
        });
        assert_eq!(repair(&schema).unwrap().to_string(), schema.to_string());
    }

    fn any_schema(random: &mut fastrand::Rng, depth: u32) -> Value {
        let keywords = "type type properties properties $defs patternProperties items anyOf allOf not required $ref \
                        $ref $id $schema pattern enum default minimum exclusiveMinimum multipleOf maxLength format";
        let keywords: Vec<&str> = keywords.split(' ').collect();
        let leaves = json!([
            "object",
            "String",
            "float",
            "#",
            "#/$defs/a",
            "#/properties/a",
            "#/default",
            "https://example.com/s",
            "(",
            "(?<=a)b",
            "\\a",
            "[\\w-.]+",
            "^\\d{2}$",
            true,
            null,
            0,
            -1,
            1.5,
            [],
            ["a", "a"],
            ["null", 3],
            {},
        ]);
        let value = |random: &mut fastrand::Rng| match random.u8(..if depth == 0 { 1 } else { 6 }) {
            0..3 => random.choice(leaves.as_array().unwrap()).unwrap().clone(),
            3 => any_schema(random, depth - 1),
            4 => json!([any_schema(random, depth - 1), 7]),
            _ => json!({ "a": any_schema(random, depth - 1), "(": "string" }),
        };
        (0..random.usize(..7)).map(|_| (*random.choice(&keywords).unwrap(), value(random))).collect()
    }

    #[test]
    fn deepseeks_validator_accepts_every_repaired_schema() {
        let mut random = fastrand::Rng::with_seed(7);
        let repaired: Vec<Value> = (0..3000).filter_map(|_| repair(&any_schema(&mut random, 3)).ok()).collect();
        assert!(repaired.len() > 2000);
        for parameters in repaired {
            let tools = json!([{ "type": "function", "function": { "name": "t", "parameters": parameters } }]);
            let body = json!({ "model": "m", "messages": [{ "role": "user", "content": "go" }], "tools": tools });
            let request: ChatCompletionRequest = serde_json::from_value(body).unwrap();
            let options = ConversionOptions::default().with_model_alias("m", ModelVersion::DeepseekV4Pro);
            assert_eq!(request.convert(options).err().map(|error| error.to_string()), None, "{parameters}");
        }
    }
}
