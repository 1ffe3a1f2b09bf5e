//! Picks the deny rules out of a file that is not valid JSON, so that a stray comma does not lift them.

/// The strings in each list that follows the key `deny`.
pub(super) fn deny_rules_in(text: &str) -> Vec<String> {
    const KEY: &str = "\"deny\"";
    let lowered = text.to_ascii_lowercase();
    lowered.match_indices(KEY).flat_map(|(at, _)| strings_of_list(&text[at + KEY.len()..])).collect()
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
        ] {
            assert_eq!(deny_rules_in(text), ["Read([ab])", "Edit"], "{text}");
        }
    }
}
