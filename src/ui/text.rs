//! Text on its way to a terminal.

use std::io::{self, Write};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::agent::Status;
use crate::config::Currency;
use crate::deepseek::Bill;
use crate::os::stdio;
use crate::text::one_line;

/// `text` without escape sequences and control characters, other than newlines and tabs.
pub(super) fn printable(text: &str) -> String {
    let is_plain = |c: char| !c.is_control() || matches!(c, '\n' | '\t');
    // Nearly all text is, and a streaming line passes through here at each frame.
    if text.chars().all(is_plain) {
        return text.to_owned();
    }
    // Line by line, or a sequence that is never closed would swallow all that follows.
    let lines = text.split('\n').map(|line| anstream::adapter::strip_str(line).to_string());
    let mut plain = Vec::from_iter(lines).join("\n");
    plain.retain(is_plain);
    plain
}

/// `text` with every character that would not show spelled out, for a command that the user must judge.
pub(super) fn visible(text: &str) -> String {
    let is_hidden = |c: char| c.width().unwrap_or(0) == 0 && c != '\t';
    text.chars().map(|c| if is_hidden(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// `text` and the spaces that fill it up to `columns`. `format!` counts characters, but a Chinese one takes two columns.
pub(super) fn padded(text: &str, columns: usize) -> String {
    text.to_owned() + &" ".repeat(columns.saturating_sub(text.width()))
}

/// A printable Markdown code block, whose fence is longer than any run of backticks in it.
pub(super) fn fence(language: &str, text: &str) -> String {
    let text = printable(text);
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

/// The start of `text` on one printable line, with `…` if there was more.
pub(super) fn brief(text: &str, most_chars: usize) -> String {
    let start = printable(&text[..text.floor_char_boundary(most_chars * 16)]);
    let line = one_line(&start);
    match line.char_indices().nth(most_chars) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

/// Adds to the output of a running call, of which only the end is shown.
pub(super) fn add_live_output(output: &mut String, more: &str) {
    const KEPT_BYTES: usize = 4096;
    output.push_str(more);
    output.drain(..output.floor_char_boundary(output.len().saturating_sub(KEPT_BYTES)));
}

/// Writes a line to stderr. Unlike `eprintln!`, it does not panic when nobody is listening.
pub(super) fn say(line: &str) {
    let _ = io::stderr().write_all((printable(line) + "\n").as_bytes());
}

/// Writes to stdout. A reader that has had enough, such as `head`, is no failure.
pub(super) fn print(bytes: impl AsRef<[u8]>) -> io::Result<()> {
    match stdio::write_stdout(bytes.as_ref()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// A cost. One that is unknown is never shown as zero, and one that is known only in dollars stays in dollars.
pub(super) fn money(bill: &Bill, currency: Currency) -> String {
    let (sign, sum) = match (currency, bill.cost_in_yuan(), bill.cost()) {
        (Currency::Cny, Some(cny), _) => ('¥', cny),
        (_, _, Some(usd)) => ('$', usd),
        (_, _, None) => return tr!("cost unknown").into(),
    };
    if sum < 1.0 { format!("{sign}{sum:.4}") } else { format!("{sign}{sum:.2}") }
}

/// Like [`money`], but it owns up to a cost that another server's real prices may not match.
pub(super) fn money_with_basis(bill: &Bill, currency: Currency, at_deepseek_prices: bool) -> String {
    let sum = money(bill, currency);
    if at_deepseek_prices && bill.cost().is_some() { tr!("{sum} at DeepSeek's prices", sum) } else { sum }
}

/// `text` with the full-width letters and marks of a Chinese keyboard as ASCII.
pub(super) fn half_width(text: &str) -> String {
    let narrow = |character| match character {
        '！'..='～' => char::from((u32::from(character) - 0xFEE0) as u8),
        other => other,
    };
    text.chars().map(narrow).collect()
}

/// The bytes that compression has saved.
pub(super) fn saved(status: &Status) -> u64 {
    status.savings.values().sum::<i64>().try_into().unwrap_or(0)
}

/// "950", "12.3k", "1.0M".
pub(super) fn amount(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        1000..999_950 => format!("{:.1}k", number as f64 / 1e3),
        _ => format!("{:.1}M", number as f64 / 1e6),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_control_code_is_printable() {
        assert_eq!(printable("a\x1b]52;c;aGk=\x07b\x1b[2J\u{9b}c\r\n\t中\x08"), "abc\n\t中");
        assert_eq!(printable("a\x1b]0;never closed\nb"), "a\nb");
    }
}
