//! git's status, log and blame, in fewer words.

use std::collections::HashSet;

use super::group::{by_folder, group_by};
use super::pattern::Patterns;
use crate::compress::doc::{Doc, Line, Role};
use crate::compress::omitted::{BOILERPLATE, HASHES, HINTS};
use crate::text::one_line;

/// The sections of a long status, and their words in the count line.
const SECTIONS: &[(&str, &str)] = &[
    ("Changes to be committed:", "staged"),
    ("Unmerged paths:", "unmerged"),
    ("Changes not staged for commit:", "not staged"),
    ("Untracked files:", "untracked"),
    ("Ignored files:", "ignored"),
];
static STAT: Patterns<()> = Patterns::new(&[(r"^ (\S+) +\| +(\d+) ([+-]+)", ())]);
static BLAME_ORIGIN: Patterns<()> = Patterns::new(&[(r".*\(.* \d+-\S+ \d+:\S+ \S+", ())]);
/// Shorter lists of files read better as they are.
const SHORTEST_LIST: usize = 8;

pub fn compact(doc: &mut Doc) {
    long_status(doc);
    listed_files(doc);
    stats(doc);
    log(doc);
    blame(doc);
}

/// One line for each state and folder.
fn by_state<'a>(entries: impl Iterator<Item = (&'a str, &'a str)>) -> Vec<String> {
    let lines = |(state, paths): (&str, Vec<&str>)| {
        by_folder(&paths).into_iter().map(|names| format!("{state} {names}")).collect::<Vec<_>>()
    };
    group_by(entries).into_iter().flat_map(lines).collect()
}

fn long_status(doc: &mut Doc) {
    let mut counts = Vec::new();
    let mut first = None;
    for heading in 0..doc.lines.len() {
        let section = SECTIONS.iter().find(|(title, _)| *title == doc.text(heading));
        let Some((_, word)) = section else { continue };
        let start = doc.run_end(heading + 1, |line| line.text.starts_with("  (use "));
        let end = doc.run_end(start, |line| line.text.starts_with('\t'));
        let entries = (start..end).map(|at| {
            let entry = &doc.text(at)[1..];
            entry.find(": ").map_or(("", entry), |colon| (&entry[..=colon], entry[colon + 1..].trim_start()))
        });
        doc.replace(start..end, by_state(entries));
        (heading + 1..start).for_each(|hint| doc.omit(hint, HINTS));
        counts.push(format!("{} {word}", end - start));
        first.get_or_insert(heading);
    }
    if let Some(heading) = first {
        let title = std::mem::replace(&mut doc.lines[heading].text, counts.join(", ").into());
        doc.append(heading, title.into_owned());
    }
}

/// Groups the lists of a short status, `--name-status`, and the summary of a commit or a merge.
fn listed_files(doc: &mut Doc) {
    doc.regroup_runs(
        SHORTEST_LIST,
        |line| state_and_path(&line.text).is_some(),
        |lines| by_state(lines.iter().filter_map(|line| state_and_path(&line.text))),
    );
}

fn state_and_path(line: &str) -> Option<(&str, &str)> {
    let is_code = |code: &u8| b" MADRCUT?!".contains(code);
    let width = match line.as_bytes() {
        [x, y, b' ', path, ..] if is_code(x) && is_code(y) && [x, y] != [&b' '; 2] && *path != b' ' => 2,
        [b'A' | b'D' | b'M', b'\t', ..] => 1,
        _ if line.starts_with(" create mode ") || line.starts_with(" delete mode ") => " create mode 100644".len(),
        _ => return None,
    };
    Some((line.get(..width)?, line.get(width + 1..)?))
}

/// Writes the lines of `--stat` as `folder/{name|12++- other|3+}`.
fn stats(doc: &mut Doc) {
    let entry = |line: &Line| {
        let may_be = line.text.ends_with(['+', '-']) && line.text.contains(" | ");
        may_be.then(|| STAT.expand(&line.text, "$1|$2$3"))?
    };
    doc.regroup_runs(
        1,
        |line| entry(line).is_some(),
        |lines| {
            let entries: Vec<String> = lines.iter().filter_map(entry).collect();
            by_folder(&entries.iter().map(String::as_str).collect::<Vec<_>>())
        },
    );
}

/// Puts each commit's header on one line, and drops what its diff's headers repeat.
fn log(doc: &mut Doc) {
    let mut authors = HashSet::new();
    let (mut in_commit, mut awaits_subject) = (false, false);
    for at in 0..doc.lines.len() {
        if doc.lines[at].role != Role::Open {
            continue;
        }
        let text = doc.text(at);
        if let Some((hash, decoration)) = text.strip_prefix("commit ").and_then(split_hash) {
            let mut header = format!("{hash}{decoration}");
            let end = doc
                .run_end(at + 1, |line| ["Merge: ", "Author: ", "Date: "].iter().any(|key| line.text.starts_with(key)));
            for field in (at + 1..end).map(|at| doc.text(at)) {
                header.push(' ');
                header += match field.split_once(": ") {
                    Some(("Author", author)) if authors.insert(author.to_owned()) => author,
                    Some(("Author", author)) => author.split(" <").next().unwrap_or(author),
                    Some(("Date", date)) => without_weekday(date.trim()),
                    _ => field,
                };
            }
            doc.replace(at..end, vec![header]);
            doc.lines[at].role = Role::Heading;
            doc.mention(HASHES, 0);
            (in_commit, awaits_subject) = (true, true);
        } else if let Some((graph, rest)) = text.split_once("commit ")
            && graph.contains('*')
            && graph.chars().all(|c| "*|/\\ ".contains(c))
            && let Some((hash, decoration)) = split_hash(rest)
        {
            doc.lines[at].text = format!("{graph}commit {hash}{decoration}").into();
            doc.mention(HASHES, 0);
        } else if in_commit && text.starts_with("    ") {
            let message = text[3..].trim_end().to_owned();
            let role = if std::mem::take(&mut awaits_subject) { Role::Heading } else { Role::Settled };
            if message.is_empty() { doc.erase(at) } else { doc.lines[at].settle(message, role) }
        } else if in_commit && ["index ", "--- a/", "+++ b/"].iter().any(|start| text.starts_with(start)) {
            doc.omit(at, BOILERPLATE);
        }
    }
}

/// The short form of the full hash that starts the text, and what follows the hash.
fn split_hash(text: &str) -> Option<(&str, &str)> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_hexdigit());
    (text.len() - rest.len() >= 40).then(|| (&text[..7], rest))
}

fn without_weekday(date: &str) -> &str {
    let weekdays = ["Mon ", "Tue ", "Wed ", "Thu ", "Fri ", "Sat ", "Sun "];
    weekdays.iter().find_map(|day| date.strip_prefix(day)).unwrap_or(date)
}

/// Gives a commit's author and date once, and its hash once for each run of lines.
fn blame(doc: &mut Doc) {
    let mut described = HashSet::new();
    let mut previous = String::new();
    for at in 0..doc.lines.len() {
        let Some((hash, origin, code)) = blame_line(doc.text(at)).filter(|_| doc.lines[at].role == Role::Open) else {
            continue;
        };
        let commit = format!("{hash} {}", one_line(origin));
        let code = code.to_owned();
        if commit == previous {
            doc.lines[at].settle(code, Role::Settled);
        } else {
            let heading = if described.insert(commit.clone()) { format!("{commit})") } else { hash.to_owned() };
            doc.lines[at].settle(heading, Role::Heading);
            doc.append(at, code);
            previous = commit;
        }
    }
}

/// Splits `hash (author date number) code` into the hash, what follows up to the number, and the rest.
fn blame_line(line: &str) -> Option<(&str, &str, &str)> {
    let (hash, rest) = line.split_once(' ')?;
    let is_hash = hash.len() >= 7 && hash.trim_start_matches('^').bytes().all(|byte| byte.is_ascii_hexdigit());
    let close = is_hash
        .then(|| rest.match_indices(')').find(|(at, _)| rest[..*at].ends_with(|c: char| c.is_ascii_digit())))??
        .0;
    let (origin, number) = rest[..close].rsplit_once(' ')?;
    let is_dated = number.bytes().all(|byte| byte.is_ascii_digit()) && BLAME_ORIGIN.find(origin).is_some();
    is_dated.then(|| (hash, origin, &rest[origin.len() + 1..]))
}
