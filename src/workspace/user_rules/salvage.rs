//! Picks the deny rules out of a file's text, so that a stray comma or a repeated key does not lift them.

/// The strings in each list that follows the key `deny`.
pub(super) fn deny_rules_in(text: &str) -> Vec<String> {
    const KEY: &str = "\"deny\"";
    let lowered = text.to_ascii_lowercase();
    let after_word = lowered.match_indices(KEY).map(|(at, _)| &text[at + KEY.len()..]);
    // Before one of these, the word is a value and not a key.
    after_word.filter(|rest| !rest.trim_start().starts_with([',', ']', '}'])).flat_map(strings_of_list).collect()
}

fn strings_of_list(mut text: &str) -> Vec<String> {
    let mut strings = Vec::new();
    while let Some(at) = text.find(['"', ']', '}', '/']) {
        text = &text[at..];
        let next_line = text.split_once('\n').map_or("", |(_, rest)| rest);
        let mut values = serde_json::Deserializer::from_str(text).into_iter::<String>();
        text = match values.next() {
            _ if text.starts_with([']', '}']) => break,
            Some(Ok(string)) => {
                let rest = &text[values.byte_offset()..];
                // This is the next key, so the list lacks its bracket.
                if rest.trim_start().starts_with(':') {
                    break;
                }
                strings.push(string);
                rest
            }
            // A comment, or a string that is itself broken.
            _ => next_line,
        };
    }
    strings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_deny_list_is_picked_out() {
        for text in [
            r#"{"allow": ["Bash"], "deny": ["Read([ab])", "Edit",], "ask": ["Grep"]}"#,
            "\"Deny\": [ // \"Glob\"\n \"Read([ab])\" \"Edit\"",
            r#""deny": ["Read([ab])", "Edit", "allow": ["Bash"]"#,
            r#"{"modes": ["deny", "Grep"], "deny": ["Read([ab])", "Edit"]}"#,
        ] {
            assert_eq!(deny_rules_in(text), ["Read([ab])", "Edit"], "{text}");
        }
    }
}
