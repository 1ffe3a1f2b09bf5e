//! Search results, grouped by file and folder. Over the budget, files lose matches before any file loses its name.

use super::group::split_folder;
use crate::compress::cut::clip;
use crate::compress::doc::Doc;
use crate::compress::omitted::MATCHES;

/// Ever tighter limits on the lines shown for a file and on their width.
const LIMITS: [(usize, usize); 9] = [
    (usize::MAX, usize::MAX),
    (usize::MAX, 300),
    (300, 300),
    (100, 300),
    (30, 300),
    (10, 200),
    (3, 200),
    (1, 120),
    (0, 0),
];
/// Room for the note.
const NOTE: usize = 300;

/// One file's results, each without the path.
struct File<'a> {
    path: &'a str,
    lines: Vec<&'a str>,
}

pub fn group(doc: &mut Doc, limit: usize) {
    let paths = paths(doc);
    let mut start = 0;
    for run in paths.chunk_by(|a, b| a.is_some() == b.is_some()) {
        let range = start..start + run.len();
        start = range.end;
        if run[0].is_none() || run.len() < 3 {
            continue;
        }
        let mut files: Vec<File> = Vec::new();
        for (at, len) in range.clone().zip(run.iter().flatten()) {
            let (path, rest) = doc.text(at).split_at(*len);
            let rest = if path.is_empty() { rest } else { &rest[1..] };
            match files.last_mut().filter(|file| path.is_empty() || file.path == path) {
                Some(file) => file.lines.push(rest),
                None => files.push(File { path, lines: vec![rest] }),
            }
        }
        let room = (limit.saturating_sub(NOTE) as u128 * run.len() as u128 / paths.len() as u128) as usize;
        let mut lines = render(&files, LIMITS[0]);
        let size = |lines: &[String]| lines.iter().map(|line| line.chars().count() + 1).sum::<usize>();
        let is_over = size(&lines) > room && (run.len() > paths.len() / 2);
        if is_over {
            let mut tighter = LIMITS[1..].iter().map(|limits| render(&files, *limits));
            lines = tighter.find(|lines| size(lines) <= room).unwrap_or_else(|| render(&files, (0, 0)));
            doc.mention(MATCHES, 0);
        }
        doc.replace(range, lines);
    }
}

/// For each line of a result, the length of its path: 0 for the `--` between groups of context.
fn paths(doc: &Doc) -> Vec<Option<usize>> {
    let mut paths = vec![None; doc.lines.len()];
    let is_open = |at: usize| doc.lines[at].is_untouched();
    // Paths can have dashes, so a context line, `path-12-text`, is recognised by the path of a match next to it.
    let is_context = |at: usize, path: &str| {
        let rest = doc.text(at).strip_prefix(path).and_then(|rest| rest.strip_prefix('-'));
        is_open(at) && rest.is_some_and(|rest| numbered(rest, '-'))
    };
    let mut current = "";
    for at in (0..paths.len()).filter(|at| is_open(*at)) {
        let text = doc.text(at);
        if !current.is_empty() && is_context(at, current) {
            paths[at] = Some(current.len());
        } else if text == "--" && at > 0 && paths[at - 1].is_some() {
            paths[at] = Some(0);
        } else if let Some(path) = match_path(text) {
            current = path;
            let before = (0..at).rev().take_while(|at| is_context(*at, path)).count();
            paths[at - before..=at].fill(Some(path.len()));
        }
    }
    paths
}

fn numbered(text: &str, separator: char) -> bool {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    rest.len() < text.len() && rest.starts_with(separator)
}

/// The path of `path:12:text` or `path:text`. Times, URLs and keys have colons too, but do not look like files.
fn match_path(line: &str) -> Option<&str> {
    let (path, rest) = line.split_once(':')?;
    let name = split_folder(path).1;
    let has_extension = name.rsplit_once('.').is_some_and(|(_, extension)| {
        extension.starts_with(char::is_alphabetic) && extension.chars().all(char::is_alphanumeric)
    });
    let is_file = if numbered(rest, ':') {
        has_extension || (!path.contains(' ') && name.ends_with(char::is_alphabetic))
    } else {
        has_extension && !path.contains([' ', '"', '('])
    };
    (is_file && !path.starts_with(' ')).then_some(path)
}

fn render(files: &[File], (most, width): (usize, usize)) -> Vec<String> {
    // Indentation shows structure only where there are neighbouring lines.
    let has_context = files.iter().flat_map(|file| &file.lines).any(|line| numbered(line, '-'));
    let show = |line: &str| {
        let shown = match line.split_once(':').filter(|_| !has_context && numbered(line, ':')) {
            Some((number, text)) => [number, ":", text.trim_ascii_start()].concat(),
            None if numbered(line, ':') || has_context => line.to_owned(),
            None => [" ", line].concat(),
        };
        clip(&shown, width).unwrap_or(shown)
    };
    let mut lines = Vec::new();
    for neighbours in files.chunk_by(|a, b| split_folder(a.path).0 == split_folder(b.path).0) {
        let folder = split_folder(neighbours[0].path).0;
        let nested = neighbours.len() >= 3 && folder.len() > 6;
        if nested {
            lines.push(folder.to_owned());
        }
        for file in neighbours {
            let name = if nested { [" ", &file.path[folder.len()..]].concat() } else { file.path.to_owned() };
            let all = file.lines.strip_suffix(&["--"]).unwrap_or(&file.lines);
            match all {
                _ if all.len() > most => lines.push(format!("{name} [{most} of {} lines]", all.len())),
                [only] => {
                    lines.push(format!("{name}:{}", show(only)));
                    continue;
                }
                _ => lines.push(name),
            }
            lines.extend(all.iter().take(most).map(|line| show(line)));
        }
    }
    lines
}
