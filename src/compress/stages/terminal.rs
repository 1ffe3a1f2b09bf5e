//! Terminal codes, carriage-return redraws and progress bars.

use std::borrow::Cow;

use anstream::adapter::strip_str;

use crate::compress::doc::Doc;
use crate::compress::omitted::PROGRESS;
use crate::compress::shape::is_alarming;

/// Strips escape sequences and, if `redraws`, the states of a line that a later one replaced.
/// Works line by line, so an unterminated sequence cannot swallow the rest of the output.
pub fn clean(text: Cow<'_, str>, redraws: bool) -> Cow<'_, str> {
    // `gh` and `cat -v` spell the escape character out.
    let is_spelt = redraws && memchr::memmem::find(text.as_bytes(), b"^[[0m").is_some();
    let text = if is_spelt { text.replace("^[[", "\x1b[").into() } else { text };
    if memchr::memchr2(0x1b, b'\r', text.as_bytes()).is_none() {
        return text;
    }
    let mut clean = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let body = line.trim_end_matches(['\n', '\r']);
        let stripped: Cow<str> = match body.contains('\x1b') {
            true if redraws && body.contains(['G', '\r']) => strip_str(&since_last_wipe(body)).collect(),
            true => strip_str(body).collect(),
            false => body.into(),
        };
        let mut states = stripped.split('\r').peekable();
        while let Some(state) = states.next() {
            match states.peek() {
                Some(next) if redraws && is_redrawn(state, next) => {}
                Some(_) => clean.extend([state, "\r"]),
                None => clean += state,
            }
        }
        clean += &line[body.len()..];
    }
    clean.into()
}

/// What was written after the line was last wiped. Moving to the first column becomes a carriage return.
fn since_last_wipe(line: &str) -> String {
    let line = line.replace("\x1b[1G", "\r").replace("\x1b[G", "\r");
    let wipes = ["\r\x1b[K", "\r\x1b[0K", "\r\x1b[2K", "\x1b[2K\r"];
    let start = wipes.iter().filter_map(|wipe| Some(line.rfind(wipe)? + wipe.len())).max().unwrap_or(0);
    // An error is kept even if the program wiped it from the screen.
    if is_alarming(&line.as_bytes()[..start]) { line } else { line[start..].to_owned() }
}

/// Whether every line ends in CRLF, as when the program wrote to a terminal.
pub fn is_crlf(text: &str) -> bool {
    memchr::memchr_iter(b'\n', text.as_bytes()).all(|at| text[..at].ends_with('\r')) && text.contains('\n')
}

/// Whether `state` is a progress display that `next` overwrites. A message or a row of data can end in a bare CR
/// too, and must stay.
fn is_redrawn(state: &str, next: &str) -> bool {
    fn label(text: &str) -> impl Iterator<Item = char> {
        text.chars().filter(|c| c.is_alphabetic()).take(8)
    }
    let meter = state.contains('%') || state.contains("--:--") || state.contains(" 0:0");
    let same_label = !state.contains([',', '\t']) && label(state).eq(label(next));
    state.trim().is_empty()
        || ((meter || same_label) && (!is_alarming(state.as_bytes()) || is_alarming(next.as_bytes())))
}

/// Keeps only the last of consecutive progress bars.
pub fn fold_progress_bars(doc: &mut Doc) {
    for at in 1..doc.lines.len() {
        let label = |at| doc.text(at).split(|c: char| !c.is_alphabetic() && c != ' ').next().map(str::trim);
        if doc.lines[at - 1].is_free() && is_bar(doc.text(at)) && is_bar(doc.text(at - 1)) && label(at) == label(at - 1)
        {
            doc.omit(at - 1, PROGRESS);
        }
    }
}

/// A bar with a rate, a time left or a moving tip. A histogram has none of these.
fn is_bar(line: &str) -> bool {
    line.contains('%')
        && ["===", "###", "██", "━━", "....."].iter().any(|bar| line.contains(bar))
        && ["/s", "ETA", "eta ", "=>", "%|", "K ....."].iter().any(|sign| line.contains(sign))
        && !is_alarming(line.as_bytes())
}
