//! Small readings of text and JSON that several modules need.

use std::ffi::OsStr;
use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};
use serde_json::Value;

/// Whether `word` is one of `words`, which spaces set apart.
pub(crate) fn lists(words: &str, word: &str) -> bool {
    words.contains(word) && words.split_ascii_whitespace().any(|listed| listed == word)
}

/// Whether `word` is in `list`, in any letter case.
pub(crate) fn is_among(word: &str, list: &[&str]) -> bool {
    list.iter().any(|listed| word.eq_ignore_ascii_case(listed))
}

/// The words of `text`, with one space between each two.
pub(crate) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The number of the line that has the byte at `offset`, counted from 1.
pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    text.get(..offset).unwrap_or_default().matches('\n').count() + 1
}

/// The byte ranges of the code blocks and the inline code, in order.
pub(crate) fn code_ranges(markdown: &str) -> Vec<Range<usize>> {
    let is_code = |event: &Event| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_)));
    Parser::new(markdown).into_offset_iter().filter(|(event, _)| is_code(event)).map(|(_, range)| range).collect()
}

/// A short name for `content`. Logs hold these, and stored sessions are found by them, so it must never change.
pub(crate) fn digest_name(content: impl AsRef<OsStr>) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(content.as_ref().as_encoded_bytes()))
}

/// A string without its quotes, and any other value as JSON.
pub(crate) fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The items of an array; none for any other value.
pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A list's items, where a lone value counts as a list of one.
pub(crate) fn one_or_more(list: &Value) -> &[Value] {
    match list {
        Value::Array(items) => items,
        Value::Null => &[],
        lone => std::slice::from_ref(lone),
    }
}
