//! Text as people write it, in variables and in files.

use std::env;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use reqwest::Url;

use crate::text::line_at;

/// An environment variable, trimmed. An empty one counts as unset.
pub(super) fn variable(name: &str) -> Option<String> {
    env::var_os(name).map(|value| value.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}

/// Reads a file that a person wrote: UTF-8, or what its byte-order mark says, with any line endings.
///
/// As with any `io::Error`, it is for the caller to name the file.
pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    read_start(path, u64::MAX)
}

/// What can be read of a file that is only searched, so that one stray byte does not hide the rest.
pub(crate) fn read_lossy(path: &Path) -> Option<String> {
    fs::read(path).ok().map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// Like [`read_text`], for the file's first bytes. A character that the limit cuts in two is left out.
pub(crate) fn read_start(path: &Path, most_bytes: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    let is_whole = (File::open(path)?.take(most_bytes).read_to_end(&mut bytes)? as u64) < most_bytes;
    let mut decoder = encoding_rs::UTF_8.new_decoder();
    let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len()).ok_or(io::ErrorKind::OutOfMemory)?;
    let mut text = String::with_capacity(room);
    match decoder.decode_to_string_without_replacement(&bytes, &mut text, is_whole).0 {
        encoding_rs::DecoderResult::InputEmpty => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
        _ => {
            let line = line_at(&text, text.len());
            Err(io::Error::new(
                io::ErrorKind::InvalidData,
                tr!("line {line} is not UTF-8: save the file as UTF-8", line),
            ))
        }
    }
}

/// `text` as an `http://` or `https://` address.
pub(crate) fn web_address(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}
