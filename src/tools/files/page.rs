//! Reads some lines of a file of any size, in bounded memory.

use std::fs::Metadata;
use std::io::{BufRead, BufReader};
use std::ops::RangeInclusive;

use super::Target;

/// Some lines of a file.
pub(in crate::tools) struct Page {
    /// The lines with their endings, redacted, without a byte-order mark.
    pub(in crate::tools) text: String,
    /// The newlines in the whole file.
    pub(in crate::tools) newlines: usize,
    /// Whether text follows the file's last newline.
    pub(in crate::tools) has_open_line: bool,
    pub(super) metadata: Metadata,
}

impl Target<'_> {
    /// The lines in `range`, counted from 1. If they have more than `budget` characters, it has more than that many.
    pub(in crate::tools) fn page(&self, range: RangeInclusive<usize>, budget: usize) -> Result<Page, String> {
        let (file, metadata) = self.open()?;
        // The slack keeps a secret that is cut in two out of the part that the caller shows.
        let byte_limit = budget.saturating_mul(4).saturating_add(2 * self.toolbox.secrets.longest() + 8);
        let mut reader = BufReader::with_capacity(1 << 16, file);
        let (mut kept, mut newlines, mut last_byte) = (Vec::new(), 0, None);
        loop {
            let block = reader.fill_buf().map_err(|error| self.explain(&error))?;
            if block.is_empty() {
                break;
            }
            if last_byte.is_none() && memchr::memchr(0, block).is_some() {
                return Err(self.not_text());
            }
            let in_block = memchr::memchr_iter(b'\n', block).count();
            if newlines + in_block + 1 >= *range.start() && newlines < *range.end() && kept.len() < byte_limit {
                let lines = block.split_inclusive(|&byte| byte == b'\n').zip(newlines + 1..);
                lines.filter(|(_, number)| range.contains(number)).for_each(|(line, _)| kept.extend_from_slice(line));
            }
            (newlines, last_byte) = (newlines + in_block, block.last().copied());
            let len = block.len();
            reader.consume(len);
        }
        let text = String::from_utf8_lossy(&kept);
        let text = self.toolbox.secrets.redact(text.strip_prefix('\u{feff}').unwrap_or(&text));
        Ok(Page { text, newlines, has_open_line: last_byte.is_some_and(|byte| byte != b'\n'), metadata })
    }
}
