//! What a server answers, as text and images.

use serde_json::Value;

use crate::deepseek::ImageUrl;
use crate::locale::{READER, Reader};
use crate::text::items;

/// Of one result.
const MOST_IMAGES: usize = 20;

/// A tool's result: its parts, and then its structured data, unless they say the same. It decodes images, so it blocks.
pub(super) fn read_result(result: &Value) -> (String, Vec<ImageUrl>) {
    let parts = items(&result["content"]);
    let texts: Vec<&str> = parts.iter().filter_map(|part| part["text"].as_str()).collect();
    let data = result.get("structuredContent").filter(|data| !data.is_null() && !is_repeated(data, &texts));
    let mut images = Vec::new();
    let shown = |part| match image_data(part).filter(|_| images.len() < MOST_IMAGES).map(ImageUrl::from_base64) {
        Some(Ok(image)) => {
            images.push(image);
            format!("[image {}]", images.len())
        }
        Some(Err(cause)) => READER.sync_scope(Reader::Model, || format!("[image not shown: {cause}]")),
        None => part_text(part),
    };
    let text = parts.iter().map(shown).chain(data.map(Value::to_string)).collect::<Vec<_>>().join("\n");
    (if text.is_empty() { "(no output)".into() } else { text }, images)
}

/// The base64 of an image, or of an embedded file that is one.
fn image_data(part: &Value) -> Option<&str> {
    let is_image_file = part["resource"]["mimeType"].as_str().is_some_and(|kind| kind.starts_with("image/"));
    part["data"]
        .as_str()
        .filter(|_| part["type"] == "image")
        .or(part["resource"]["blob"].as_str().filter(|_| is_image_file))
}

/// What is not text is named, so the model knows that it was there.
pub(super) fn part_text(part: &Value) -> String {
    let text = [&part["text"], &part["resource"]["text"], &part["uri"]].into_iter().find_map(Value::as_str);
    text.map_or_else(|| format!("[{} not shown]", part["type"].as_str().unwrap_or("content")), str::to_owned)
}

fn is_repeated(data: &Value, texts: &[&str]) -> bool {
    let says =
        |text: &str, value: &Value| value == text || serde_json::from_str(text).is_ok_and(|said: Value| said == *value);
    let is_said = |value: &Value| texts.iter().any(|text| says(text, value));
    // SDKs wrap whatever is no object as `{"result": …}`, and give each item of a list a part of its own.
    let wrapped = data.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.get("result"));
    let is_listed = |items: &Vec<Value>| {
        !items.is_empty() && items.len() == texts.len() && texts.iter().zip(items).all(|(text, item)| says(text, item))
    };
    is_said(data) || wrapped.is_some_and(|inner| is_said(inner) || inner.as_array().is_some_and(is_listed))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn shown(texts: &[&str], data: Value) -> String {
        let parts: Vec<Value> = texts.iter().map(|text| json!({ "type": "text", "text": text })).collect();
        read_result(&json!({ "content": parts, "structuredContent": data })).0
    }

    #[test]
    fn data_follows_the_text_unless_the_text_repeats_it() {
        assert_eq!(shown(&["One row."], json!({ "n": 7 })), "One row.\n{\"n\":7}");
        assert_eq!(shown(&["Done."], json!({ "result": 7 })), "Done.\n{\"result\":7}");
        assert_eq!(shown(&["7"], json!({ "result": 7, "unit": "m" })), "7\n{\"result\":7,\"unit\":\"m\"}");
        assert_eq!(shown(&[], json!({ "result": [] })), "{\"result\":[]}");
        assert_eq!(shown(&["{ \"b\": 2, \"a\": 1 }"], json!({ "a": 1, "b": 2 })), "{ \"b\": 2, \"a\": 1 }");
        assert_eq!(shown(&["hi"], json!({ "result": "hi" })), "hi");
        assert_eq!(shown(&["a", "2"], json!({ "result": ["a", 2] })), "a\n2");
    }
}
