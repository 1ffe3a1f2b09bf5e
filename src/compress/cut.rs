//! Cuts a text into lines, and shortens a line without splitting a character.

/// Like `split('\n')`, and several times faster.
pub fn lines_of(text: &str) -> impl Iterator<Item = &str> {
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]);
    ends.scan(0, |start, end| Some(&text[std::mem::replace(start, end + 1)..end]))
}

/// Replaces the middle of a text with a mark, to leave at most `width` characters. `None` if it fits as it is.
pub fn clip(text: &str, width: usize) -> Option<String> {
    const GAP: &str = " [...] ";
    if text.len() <= width || text.chars().count() <= width {
        return None;
    }
    let side = width.saturating_sub(GAP.len()) / 2;
    let (head, _) = text.char_indices().nth(side)?;
    let tail = text.char_indices().rev().take(side).last().map_or(text.len(), |(at, _)| at);
    Some([&text[..head], GAP, &text[tail..]].concat())
}

/// How many of the first bytes are the rest of a UTF-8 character that began before them.
pub fn continuation_bytes<'a>(bytes: impl IntoIterator<Item = &'a u8>) -> usize {
    bytes.into_iter().take(3).take_while(|byte| **byte & 0xc0 == 0x80).count()
}

/// Ends a line that was cut short, without its last character, which may be incomplete.
pub fn cut_line(bytes: &mut Vec<u8>) {
    bytes.truncate(bytes.len().saturating_sub(continuation_bytes(bytes.iter().rev()) + 1));
    bytes.extend_from_slice(b"[...]\n");
}
