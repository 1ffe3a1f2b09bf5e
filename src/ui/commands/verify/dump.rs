//! `dsanchor verify FILE`: checks a file of request bodies, which any agent may have written.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use crate::ui::failure::Failure;
use crate::ui::text::{brief, print};
use crate::verify::Verifier;

/// Far more than a full window, and it keeps a file without line ends from filling the memory.
const LONGEST_LINE: u64 = 256 << 20;

pub(in crate::ui) fn run(file: &Path) -> Result<u8, Failure> {
    let unreadable = |cause: &dyn Display| Failure::usage(format!("cannot read {}: {cause}", file.display()));
    let mut reader = BufReader::with_capacity(1 << 18, File::open(file).map_err(|error| unreadable(&error))?);
    let (mut verifier, mut line) = (Verifier::default(), Vec::new());
    for number in 1.. {
        line.clear();
        match reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).map_err(|error| unreadable(&error))? {
            0 => break,
            read if read as u64 == LONGEST_LINE => {
                return Err(unreadable(&format!("line {number} is over {} MiB", LONGEST_LINE >> 20)));
            }
            _ => {}
        }
        let body = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii_end();
        if !body.is_empty() {
            verifier.push(number, body).map_err(|cause| {
                unreadable(&format!("line {number} is not one whole request body: {}", brief(&cause, 200)))
            })?;
        }
    }
    let report = verifier.finish().ok_or_else(|| unreadable(&"it has no request, not even on line 1"))?;
    print(report.to_string())?;
    Ok(u8::from(!report.holds()))
}
