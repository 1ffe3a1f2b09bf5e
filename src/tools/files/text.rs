//! Edits a file's bytes so that its line endings, its byte-order mark and every untouched byte stay.

use std::borrow::Cow;
use std::ops::Range;

use bstr::ByteSlice;
use memchr::memmem;

const BOM: &[u8] = "\u{feff}".as_bytes();

/// A file's bytes, in whatever encoding they are.
pub(in crate::tools) struct Text<'a>(pub(in crate::tools) &'a [u8]);

impl Text<'_> {
    /// Where `old` occurs. In it, LF matches either line ending.
    pub(in crate::tools) fn find(&self, old: &str) -> Vec<Range<usize>> {
        let old = self.unix(old);
        let mut carriage_returns = memmem::find_iter(self.0, b"\r\n").peekable();
        let unix: Cow<'_, [u8]> = match carriage_returns.peek() {
            Some(_) => self.0.replace("\r\n", "\n").into(),
            None => self.0.into(),
        };
        let mut passed = 0;
        let mut in_file = |offset: usize| {
            while carriage_returns.next_if(|&at| at < offset + passed).is_some() {
                passed += 1;
            }
            offset + passed
        };
        memmem::find_iter(&unix, old.as_bytes()).map(|start| in_file(start)..in_file(start + old.len())).collect()
    }

    /// Whether another match begins inside this one, as two closing braces do in three. [`Self::find`] skips it.
    pub(in crate::tools) fn is_found_again_within(&self, old: &str, place: &Range<usize>) -> bool {
        // With CRLF endings, a match is at most twice as long as `old`.
        let end = self.0.len().min(place.end + 2 * old.len());
        let start = place.start + if self.0[place.start..].starts_with(b"\r\n") { 2 } else { 1 };
        !Text(&self.0[start..end]).find(old).is_empty()
    }

    /// The bytes with each of `places`, which are in order, replaced by `new`.
    pub(in crate::tools) fn replace(&self, places: &[Range<usize>], new: &str) -> Vec<u8> {
        let new = self.unix(new);
        let mut edited = Vec::with_capacity(self.0.len() + new.len());
        let mut copied = 0;
        // Of the lines before the first place, only the last matters.
        let skipped = memchr::memrchr(b'\n', &self.0[..places.first().map_or(0, |place| place.start)]).unwrap_or(0);
        let mut newlines = memchr::memchr_iter(b'\n', &self.0[skipped..]).map(|at| skipped + at).peekable();
        let mut ending: &[u8] = b"\n";
        for place in places {
            edited.extend_from_slice(&self.0[copied..place.start]);
            // Each new line ends as the line in its place did. So even a file with mixed endings keeps them.
            while let Some(at) = newlines.next_if(|&at| at < place.start) {
                ending = self.ending_at(at);
            }
            ending = newlines.peek().map_or(ending, |&at| self.ending_at(at));
            for (index, line) in new.split('\n').enumerate() {
                if index > 0 {
                    ending = newlines.next_if(|&at| at < place.end).map_or(ending, |at| self.ending_at(at));
                    edited.extend_from_slice(ending);
                }
                edited.extend_from_slice(line.as_bytes());
            }
            copied = place.end;
        }
        edited.extend_from_slice(&self.0[copied..]);
        edited
    }

    /// The bytes with `new` as one more line after line `after`, if there is such a line. The empty rest after a final
    /// newline counts as a line, as it does in a view.
    pub(in crate::tools) fn insert(&self, after: usize, new: &str) -> Option<Vec<u8>> {
        let mut starts = [self.start()].into_iter().chain(memchr::memchr_iter(b'\n', self.0).map(|at| at + 1));
        let (at, line) = match starts.nth(after) {
            Some(start) => (start, format!("{new}\n")),
            None if after == self.line_count() => (self.0.len(), format!("\n{new}")),
            None => return None,
        };
        Some(self.replace(std::slice::from_ref(&(at..at)), &line))
    }

    /// The bytes with everything but the byte-order mark replaced by `new`.
    pub(in crate::tools) fn rewrite(&self, new: &str) -> Vec<u8> {
        let new = if self.start() > 0 { new.trim_start_matches('\u{feff}') } else { new };
        self.replace(std::slice::from_ref(&(self.start()..self.0.len())), new)
    }

    pub(in crate::tools) fn line_count(&self) -> usize {
        memchr::memchr_iter(b'\n', self.0).count() + 1
    }

    fn start(&self) -> usize {
        if self.0.starts_with(BOM) { BOM.len() } else { 0 }
    }

    fn ending_at(&self, newline: usize) -> &'static [u8] {
        if self.0[..newline].ends_with(b"\r") { b"\r\n" } else { b"\n" }
    }

    /// The model's text with LF endings, if the file has CRLF ones. A view shows each CR, and the model may copy it.
    fn unix<'t>(&self, text: &'t str) -> Cow<'t, str> {
        match text.contains('\r') && memmem::find(self.0, b"\r\n").is_some() {
            true => {
                text.strip_suffix('\r').filter(|rest| !rest.is_empty()).unwrap_or(text).replace("\r\n", "\n").into()
            }
            false => text.into(),
        }
    }
}

/// The lines on which `places`, which are in order, begin: `[1, 1, 3]`.
pub(in crate::tools) fn line_numbers(bytes: &[u8], places: &[Range<usize>]) -> String {
    const MOST: usize = 200;
    let (mut line, mut counted) = (1, 0);
    let number = |place: &Range<usize>| {
        line += memchr::memchr_iter(b'\n', &bytes[counted..place.start]).count();
        counted = place.start;
        line.to_string()
    };
    let more = (places.len() > MOST).then(|| format!("and {} more", places.len() - MOST));
    format!("[{}]", places.iter().take(MOST).map(number).chain(more).collect::<Vec<_>>().join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replaced(before: &[u8], old: &str, new: &str) -> bstr::BString {
        Text(before).replace(&Text(before).find(old), new).into()
    }

    #[test]
    fn line_endings_and_foreign_bytes_stay() {
        assert_eq!(replaced(b"\xef\xbb\xbfa\r\nb\r\nc", "a\nb", "x\ny\nz"), b"\xef\xbb\xbfx\r\ny\r\nz\r\nc".as_bstr());
        assert_eq!(replaced(b"a\r\nb\nc\r\n", "a\nb\nc", "x\ny\nz"), "x\r\ny\nz\r\n");
        assert_eq!(replaced(b"a\r\nb\r\n", "a\r", "x\r\ny\r"), "x\r\ny\r\nb\r\n");
        assert_eq!(replaced(b"a\r\nb", "\nb", ""), "a");
        assert_eq!(replaced(b"a\r\nb", "b", "x\ny"), "a\r\nx\r\ny");
        assert_eq!(replaced(b"# \xd6\xd0\nx=1\n", "x=1", "x=2"), b"# \xd6\xd0\nx=2\n".as_bstr());
    }

    #[test]
    fn an_insert_goes_after_the_byte_order_mark() {
        assert_eq!(Text(b"\xef\xbb\xbfa\r\n").insert(0, "x").unwrap(), b"\xef\xbb\xbfx\r\na\r\n");
        assert_eq!(Text(b"a\r\nb").insert(2, "x").unwrap(), b"a\r\nb\r\nx");
        assert_eq!(Text(b"a\r\nb").insert(3, "x"), None);
    }

    #[test]
    fn a_crlf_file_is_edited_like_its_lf_twin() {
        let mut random = fastrand::Rng::with_seed(2);
        let mut text = |len| (0..len).map(|_| random.choice(['a', 'b', '\n', '中']).unwrap()).collect::<String>();
        for _ in 0..2000 {
            let (file, old, new) = (text(12) + "\n", text(2), text(3));
            let wanted = file.replace(&old, &new);
            assert_eq!(replaced(file.as_bytes(), &old, &new), wanted);
            assert_eq!(replaced(file.replace('\n', "\r\n").as_bytes(), &old, &new), wanted.replace('\n', "\r\n"));
        }
    }
}
