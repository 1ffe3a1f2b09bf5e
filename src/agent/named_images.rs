//! Finds the image files that a typed message names: with `@`, or by a whole path, as a terminal writes a dropped file.

use std::path::{Path, PathBuf};

use reqwest::Url;

const EXTENSIONS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];
/// In bytes, with escapes.
const LONGEST_PATH: usize = 2048;

/// The files that exist, in order and each once. `place` says where a path leads.
///
/// Terminals quote a dropped path, escape it, write it as a URL or leave its spaces bare, and Chinese has no space
/// around it. So each place where it could begin is tried, back from its extension, and the longest that exists wins.
pub(super) fn named_images(text: &str, place: impl Fn(&Path) -> PathBuf) -> impl Iterator<Item = PathBuf> {
    let (mut earliest, mut seen) = (0, Vec::new());
    text.match_indices('.').filter_map(move |(dot, _)| {
        let end = end_of_extension(text, dot + 1)?;
        let start =
            text.ceil_char_boundary(end.saturating_sub(LONGEST_PATH)).max(std::mem::replace(&mut earliest, end));
        let start = text[start..end].rfind('\n').map_or(start, |at| start + at + 1);
        let starts = text[start..end].char_indices().map(|(at, _)| start + at);
        let readings = starts.filter(|&at| !text[..at].ends_with(joins_word)).flat_map(|at| readings(&text[at..end]));
        let file = readings.map(|path| place(&path)).find(|path| path.exists() && !path.is_dir())?;
        (!seen.contains(&file)).then(|| seen.push(file.clone())).map(|()| file)
    })
}

fn end_of_extension(text: &str, start: usize) -> Option<usize> {
    let end = start + text[start..].bytes().take_while(u8::is_ascii_alphanumeric).count();
    let is_last = !text[end..]
        .strip_prefix(['.', '_', '/'])
        .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_alphanumeric()));
    (is_last && EXTENSIONS.iter().any(|known| known.eq_ignore_ascii_case(&text[start..end]))).then_some(end)
}

/// No path begins after such a character. A path in backticks is only spoken of.
fn joins_word(before: char) -> bool {
    before.is_ascii_alphanumeric() || "./\\_-~`".contains(before)
}

/// The paths that `written` may mean.
fn readings(written: &str) -> Vec<PathBuf> {
    let path = match written.strip_prefix('@') {
        Some(path) => path.trim_start_matches(['"', '\'']),
        None if written.starts_with("file://") => {
            return Vec::from_iter(Url::parse(written).ok().and_then(|url| url.to_file_path().ok()));
        }
        // Two slashes are the rest of a web address.
        None if written.starts_with("~/") || Path::new(written).is_absolute() && !written.starts_with("//") => written,
        None => return Vec::new(),
    };
    let (mut unescaped, unquoted) = (String::new(), path.replace(r"'\''", "'"));
    let mut chars = unquoted.chars();
    while let Some(next) = chars.next() {
        unescaped.extend(if next == '\\' { chars.next() } else { Some(next) });
    }
    vec![path.into(), unescaped.into()]
}
