//! Spots a tool call that the server failed to parse and passed on as text.

use crate::text::code_ranges;

/// Whether `text` has call markup that is not quoted as code: fenced, indented or inline.
///
/// Closing tags count too. A stray backtick before a leaked call can pair with one in its parameters and so
/// hide the opening tag, but not the closing one.
pub(super) fn has_leaked_call(text: &str) -> bool {
    let mut tags = dsml_tags(text).chain(tool_call_tags(text)).peekable();
    if tags.peek().is_none() {
        return false;
    }
    let code = code_ranges(&text.split_inclusive('\n').map(without_tags).collect::<String>());
    tags.any(|tag| code.get(code.partition_point(|range| range.end <= tag)).is_none_or(|range| tag < range.start))
}

/// Where the DSML tags are. Gateways garble them: their bars may be doubled, spaced or ASCII.
fn dsml_tags(text: &str) -> impl Iterator<Item = usize> {
    text.match_indices("DSML").map(|(at, _)| at).filter(|&at| {
        let before = before_blanks(text, at);
        before.ends_with(['｜', '|']) && before.trim_end_matches(['｜', '|', ' ', '/']).ends_with('<')
    })
}

/// Where `<tool_call>` or its closing tag starts a line. Inside a sentence it is only being talked about.
fn tool_call_tags(text: &str) -> impl Iterator<Item = usize> {
    text.match_indices("tool_call>").map(|(at, _)| at).filter(|&at| {
        let tag = text[..at].strip_suffix("</").or_else(|| text[..at].strip_suffix('<')).map(str::len);
        tag.is_some_and(|tag| before_blanks(text, tag).chars().next_back().is_none_or(|c| c == '\n'))
    })
}

/// The text before `at`, less the blanks that lead up to it in its line.
fn before_blanks(text: &str, at: usize) -> &str {
    text[..at].trim_end_matches(|c: char| c.is_whitespace() && c != '\n')
}

/// Replaces each `<` with another byte, so that offsets stay the same. Markdown sees no code inside an HTML block,
/// and would miss a fence that comes right after `<details>`.
fn without_tags(line: &str) -> String {
    let fence = line.trim_start();
    let after_fence = fence.trim_start_matches(['`', '~']);
    // A fence with a call right after it would close nothing, and the call would pass for code.
    let is_tag_after_fence =
        fence.len() - after_fence.len() >= 3 && after_fence.starts_with('<') && !after_fence.contains('`');
    line.replacen('<', "\n", usize::from(is_tag_after_fence)).replace('<', "x")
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
    fn markup_next_to_code_still_leaks() {
        for text in [
            "See `a.py`.\n\n  <｜DSML｜x>",
            "`<｜DSML｜x>` is the tag.\n<｜DSML｜x>",
            "`a`<｜DSML｜x>`b`",
            "Not code without a blank line:\n    <｜DSML｜x>",
            "1. Not code within a list:\n\n    <｜DSML｜x>",
            "> ```\n> The quote ends the fence.\n\n<｜DSML｜x>",
            "```\nx\n```<｜DSML｜x>\n</｜DSML｜x>",
            "<div>\n<tool_call>\n{}",
            "\\`<｜DSML｜x>\\`",
        ] {
            assert!(has_leaked_call(text), "{text}");
        }
    }

    #[test]
    fn code_in_the_parameters_does_not_hide_a_leak() {
        for text in [
            "<｜DSML｜x>\n```\nleft open\n</｜DSML｜x>",
            "<｜DSML｜x>\n\n    <｜DSML｜y>`ls`</｜DSML｜y>",
            "A stray ` here.\n<｜DSML｜x>echo `ls`</｜DSML｜x>",
            "A stray ` here.\n<tool_call>\necho `ls`\n</tool_call>",
        ] {
            assert!(has_leaked_call(text), "{text}");
        }
    }

    #[test]
    fn quoted_markup_is_only_text() {
        for text in [
            "```xml\n<｜DSML｜tool_calls>\n```",
            "````\n```\n<｜DSML｜x>\n````",
            "~~~\n<tool_call>\n</tool_call>\n~~~",
            "It is `<｜DSML｜x>`.",
            "It is ``<｜DSML｜x> with ` in it``.",
            "```<｜DSML｜x>``` is the tag.",
            "像这样：\r\n\r\n    <｜DSML｜x>\r\n\r\n\t<tool_call>\r\n",
            "1. In a list:\n   ```\n   <｜DSML｜x>\n   ```",
            "- In a list:\n\n      <｜DSML｜x>",
            "> ```\n> <｜DSML｜x>\n> ```",
            "<details>\n```\n<｜DSML｜x>\n```\n</details>",
            "| DSML |",
            "Some models write <tool_call> instead.",
        ] {
            assert!(!has_leaked_call(text), "{text}");
        }
    }
}
