//! Reads some lines of a file of any size, in bounded memory.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};
use std::ops::{Range, RangeInclusive};

use super::notebook;
use super::target::Target;
use crate::session::Seen;
use crate::tools::tool::Output;

/// What to tell the model when [`legible`] has changed a line.
pub(in crate::tools) const NOT_UTF8: &str =
    "[some text is not UTF-8, and is not shown. To see it, convert it in bash, such as with `iconv -f gbk -t utf-8`]";
const BLOCK: usize = 64 << 10;
/// Far more than a result can show, because long lines may be shortened. A cut through a secret lies out of sight.
const MOST_KEPT: usize = 4 << 20;

/// Some lines of a file.
pub(in crate::tools) struct Page {
    /// The lines with their endings, redacted, without a byte-order mark.
    pub(in crate::tools) text: String,
    /// The newlines in the whole file.
    pub(in crate::tools) newlines: usize,
    /// The lines in the whole file.
    pub(in crate::tools) total: usize,
    /// The line in which the page had to stop.
    pub(in crate::tools) cut_line: Option<usize>,
    /// The lines of the page that are not UTF-8.
    pub(in crate::tools) illegible: Vec<usize>,
    /// The file as it was when it was read.
    version: Seen,
}

impl Target<'_> {
    /// The lines in `range`, counted from 1.
    pub(in crate::tools) fn page(&self, range: RangeInclusive<usize>) -> Result<Page, String> {
        let (file, version) = self.open()?;
        self.page_of(file, version, range)
    }

    /// Like [`Self::page`], but of a notebook's cells. Nothing, if the file is not one.
    pub(in crate::tools) fn notebook_page(&self, range: RangeInclusive<usize>) -> Option<Page> {
        self.path.extension().filter(|extension| *extension == "ipynb")?;
        let (file, version) = self.open().ok()?;
        self.page_of(notebook::cells(file)?.as_bytes(), version, range).ok()
    }

    /// Marks a result as having shown whole the lines of `page` that `whole` lists, in order.
    pub(in crate::tools) fn shown_in(&self, output: Output, page: &Page, whole: &[usize]) -> Output {
        let (mut unseen, mut next) = (Vec::<Range<usize>>::new(), 1);
        let whole = whole.iter().copied().filter(|line| *line <= page.total && !page.illegible.contains(line));
        for line in whole.chain([page.total + 1]) {
            unseen.extend((next < line).then_some(next..line));
            next = line + 1;
        }
        let seen = Some(Seen { unseen, ..page.version.clone() });
        Output { touched: Some(self.path.clone()), seen, is_revealed: self.files.reveals(&self.path), ..output }
    }

    fn page_of(&self, source: impl Read, version: Seen, range: RangeInclusive<usize>) -> Result<Page, String> {
        // This decoder turns to UTF-16 if a byte-order mark says so.
        let (mut reader, mut decoder) = (BufReader::with_capacity(BLOCK, source), encoding_rs::UTF_8.new_decoder());
        let (mut block, mut kept) = (String::with_capacity(4 * BLOCK), String::new());
        let (mut newlines, mut last_char, mut cut_line, mut is_malformed) = (0, None, None, false);
        loop {
            let bytes = reader.fill_buf().map_err(|error| self.explain(&error))?;
            let is_last = bytes.is_empty();
            block.clear();
            let (_, read, had_errors) = decoder.decode_to_string(bytes, &mut block, is_last);
            reader.consume(read);
            is_malformed |= had_errors;
            // A zero in the first block marks a binary file.
            if last_char.is_none() && block.contains('\0') {
                return Err(self.not_text());
            }
            let in_block = memchr::memchr_iter(b'\n', block.as_bytes()).count();
            // Lines are counted to the end of the file, but only a block that has wanted ones is split into them.
            if newlines + in_block + 1 >= *range.start() && newlines < *range.end() && cut_line.is_none() {
                for (line, number) in
                    block.split_inclusive('\n').zip(newlines + 1..).filter(|row| range.contains(&row.1))
                {
                    if kept.len() > MOST_KEPT {
                        cut_line = Some(number);
                        break;
                    }
                    kept.push_str(line);
                }
            }
            (newlines, last_char) = (newlines + in_block, block.chars().next_back().or(last_char));
            if is_last {
                break;
            }
        }
        let mut illegible = Vec::new();
        if is_malformed {
            let lines = || kept.split_inclusive('\n');
            illegible.extend(lines().zip(range).filter(|(line, _)| line.contains('\u{fffd}')).map(|row| row.1));
            kept = lines().map(legible).collect();
        }
        let total = newlines + usize::from(last_char.is_some_and(|last| last != '\n'));
        Ok(Page { text: self.redact(&kept), newlines, total, cut_line, illegible, version })
    }
}

/// A line that was decoded with errors, less all that is not ASCII: whatever of that did decode may be wrong too.
pub(super) fn legible(line: &str) -> Cow<'_, str> {
    if !line.contains('\u{fffd}') {
        return line.into();
    }
    let runs = line.as_bytes().chunk_by(|a, b| a.is_ascii() == b.is_ascii());
    runs.map(|run| str::from_utf8(run).ok().filter(|run| run.is_ascii()).unwrap_or("<not UTF-8>"))
        .collect::<String>()
        .into()
}
