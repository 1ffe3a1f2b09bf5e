//! Spots a tool call that the server failed to parse and passed on as text.

/// Whether `text` has call markup that is not quoted as code.
pub(super) fn has_leaked_call(text: &str) -> bool {
    let mut open_fence: Option<&str> = None;
    text.lines().map(str::trim_start).any(|line| {
        match (open_fence, fence(line)) {
            (None, Some(opening)) => open_fence = Some(opening),
            (Some(opening), Some(closing)) if closing.starts_with(opening) => open_fence = None,
            (Some(_), _) => {}
            (None, None) => return line.starts_with("<tool_call>") || line.split('`').step_by(2).any(has_dsml_tag),
        }
        false
    })
}

fn fence(line: &str) -> Option<&str> {
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let rest = line.trim_start_matches(mark);
    line.strip_suffix(rest).filter(|run| run.len() >= 3 && !rest.contains('`'))
}

/// Gateways garble the tag: its bars may be doubled, spaced or ASCII.
fn has_dsml_tag(prose: &str) -> bool {
    prose.match_indices("DSML").any(|(at, _)| {
        let before = prose[..at].trim_end();
        before.ends_with(['｜', '|']) && before.trim_end_matches(['｜', '|', ' ', '/']).ends_with('<')
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_leaks_in_many_forms() {
        for text in ["<｜DSML｜tool_calls>", "ok <｜｜DSML｜｜ calls>", "</|DSML|invoke>", "```\nx\n```\n<tool_call>"]
        {
            assert!(has_leaked_call(text), "{text}");
        }
    }

    #[test]
    fn quoted_markup_is_only_text() {
        for text in
            ["```xml\n<｜DSML｜tool_calls>\n```", "````\n```\n<｜DSML｜x>\n````", "It is `<｜DSML｜x>`.", "| DSML |"]
        {
            assert!(!has_leaked_call(text), "{text}");
        }
    }
}
