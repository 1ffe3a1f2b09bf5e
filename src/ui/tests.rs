//! The catalog of translations has every message of the source and of the command line's help, and no other.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use regex::Regex;

use super::cli::Cli;
use super::help;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn messages() -> BTreeSet<String> {
    let call = Regex::new(r#"(?s)\b(?:tr|message)!\(\s*"((?:\\.|[^"\\])*)""#).unwrap();
    let (comment, continuation) = (Regex::new(r"(?m)^\s*//.*").unwrap(), Regex::new(r"\\\n\s*").unwrap());
    let mut messages = BTreeSet::from_iter(help::texts(&Cli::definition()));
    for entry in ignore::Walk::new(Path::new(ROOT).join("src")).flatten() {
        let code = fs::read_to_string(entry.path()).unwrap_or_default();
        for found in call.captures_iter(&comment.replace_all(&code, "")) {
            // JSON has the escapes that messages use.
            messages.insert(serde_json::from_str(&format!("\"{}\"", continuation.replace_all(&found[1], ""))).unwrap());
        }
    }
    messages
}

#[test]
fn the_catalog_has_each_message_with_its_placeholders_and_nothing_stale() {
    let catalog = polib::po_file::parse(&Path::new(ROOT).join("locales/zh.po")).unwrap();
    let braces = Regex::new(r"\{\w+\}|[{}]").unwrap();
    let placeholders = |text: &str| BTreeSet::from_iter(braces.find_iter(text).map(|found| found.as_str().to_owned()));
    let mut translated = BTreeSet::new();
    for message in catalog.messages().filter(|message| message.is_translated()) {
        let english = message.msgid();
        assert_eq!(placeholders(english), placeholders(message.msgstr().unwrap()), "the placeholders of {english:?}");
        translated.insert(english.to_owned());
    }
    let messages = messages();
    let (missing, stale) =
        (Vec::from_iter(messages.difference(&translated)), Vec::from_iter(translated.difference(&messages)));
    assert!(missing.is_empty() && stale.is_empty(), "locales/zh.po lacks {missing:#?}\nand no longer needs {stale:#?}");
}
