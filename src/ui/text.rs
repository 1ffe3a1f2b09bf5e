//! Text on its way to a terminal.

use std::io::{self, Write};

use crate::agent::Status;
use crate::deepseek::Bill;
use crate::os::stdio;

/// `text` without escape sequences and control characters, other than newlines and tabs.
pub(super) fn printable(text: &str) -> String {
    let mut plain = anstream::adapter::strip_str(text).to_string();
    plain.retain(|c| !c.is_control() || matches!(c, '\n' | '\t'));
    plain
}

/// The start of `text` on one printable line, with `…` if there was more.
pub(super) fn brief(text: &str, most_chars: usize) -> String {
    let start = printable(&text[..text.floor_char_boundary(most_chars * 16)]);
    let line = start.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(most_chars) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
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

/// A cost. One that is unknown is never shown as zero.
pub(super) fn dollars(bill: &Bill) -> String {
    match bill.cost() {
        Some(usd) if usd < 1.0 => format!("${usd:.4}"),
        Some(usd) => format!("${usd:.2}"),
        None => "cost unknown".into(),
    }
}

/// Like [`dollars`], but it owns up to a cost that another server's real prices may not match.
pub(super) fn dollars_with_basis(bill: &Bill, at_deepseek_prices: bool) -> String {
    dollars(bill) + if at_deepseek_prices && bill.cost().is_some() { " at DeepSeek's prices" } else { "" }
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
    }
}
