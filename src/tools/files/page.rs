//! Reads some lines of a file of any size, in bounded memory.

use std::fs::Metadata;
use std::io::{BufRead, BufReader};
use std::ops::RangeInclusive;

use super::target::Target;

/// In bytes of UTF-8.
const LONGEST_CHARACTER: usize = 4;

/// Some lines of a file.
pub(in crate::tools) struct Page {
    /// The lines with their endings, redacted, without a byte-order mark.
    pub(in crate::tools) text: String,
    /// The newlines in the whole file.
    pub(in crate::tools) newlines: usize,
    /// Whether text follows the file's last newline.
    pub(in crate::tools) has_open_line: bool,
    /// The file as it was when it was read.
    pub(in crate::tools) metadata: Metadata,
}

impl Target<'_> {
    /// The lines in `range`, counted from 1.
    ///
    /// The caller shows at most `budget` characters, so lines well past that are not kept. The page still has more
    /// than `budget` in that case, which is how the caller knows that it must cut.
    pub(in crate::tools) fn page(&self, range: RangeInclusive<usize>, budget: usize) -> Result<Page, String> {
        let ((file, metadata), secrets) = (self.open()?, &self.files.workspace.secrets);
        // Half a secret is not recognised, so a secret that the limit cuts in two must lie beyond what is shown.
        let spare = 2 * secrets.longest() + 2 * LONGEST_CHARACTER;
        let byte_limit = budget.saturating_mul(LONGEST_CHARACTER).saturating_add(spare);
        let mut reader = BufReader::with_capacity(1 << 16, file);
        let (mut kept, mut newlines, mut last_byte) = (Vec::new(), 0, None);
        loop {
            let block = reader.fill_buf().map_err(|error| self.explain(&error))?;
            if block.is_empty() {
                break;
            }
            // A zero byte in the first block marks a binary file.
            if last_byte.is_none() && memchr::memchr(0, block).is_some() {
                return Err(self.not_text());
            }
            let in_block = memchr::memchr_iter(b'\n', block).count();
            // Lines are counted to the end of the file, but only a block that has wanted ones is split into them.
            let has_wanted_lines = newlines + in_block + 1 >= *range.start() && newlines < *range.end();
            if has_wanted_lines && kept.len() < byte_limit {
                let lines = block.split_inclusive(|&byte| byte == b'\n').zip(newlines + 1..);
                lines.filter(|(_, number)| range.contains(number)).for_each(|(line, _)| kept.extend_from_slice(line));
            }
            (newlines, last_byte) = (newlines + in_block, block.last().copied());
            let len = block.len();
            reader.consume(len);
        }
        let text = String::from_utf8_lossy(&kept);
        let text = secrets.redact(text.strip_prefix('\u{feff}').unwrap_or(&text));
        Ok(Page { text, newlines, has_open_line: last_byte.is_some_and(|byte| byte != b'\n'), metadata })
    }
}
