//! git's status, log and blame, in fewer words.

use std::collections::HashSet;

use super::doc::{Doc, Line, Omitted, Role};
use super::listing::{by_folder, group_by};
use super::pattern::Subject;
use super::tools::BOILERPLATE;

/// The sections of a long status, and their words in the count line.
const SECTIONS: &[(&str, &str)] = &[
    ("Changes to be committed:", "staged"),
    ("Unmerged paths:", "unmerged"),
    ("Changes not staged for commit:", "not staged"),
    ("Untracked files:", "untracked"),
    ("Ignored files:", "ignored"),
];
const HASHES: Omitted = "full hashes";
/// Fewer short-status lines than this read better as they are.
const SHORT_STATUS: usize = 8;

pub fn compact(doc: &mut Doc) {
    long_status(doc);
    short_status(doc);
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
        (heading + 1..start).for_each(|hint| doc.omit(hint, "hints"));
        counts.push(format!("{} {word}", end - start));
        first.get_or_insert(heading);
    }
    if let Some(heading) = first {
        let title = std::mem::replace(&mut doc.lines[heading].text, counts.join(", ").into());
        doc.append(heading, title.into_owned());
    }
}

fn short_status(doc: &mut Doc) {
    let is_entry = |line: &Line| match line.text.as_bytes() {
        [x, y, b' ', path, ..] => {
            [x, y].iter().all(|code| b" MADRCUT?!".contains(code)) && [x, y] != [&b' '; 2] && *path != b' '
        }
        _ => false,
    };
    doc.regroup_runs(SHORT_STATUS, is_entry, |lines| {
        by_state(lines.iter().map(|line| (&line.text[..2], &line.text[3..])))
    });
}

/// Puts each commit's header on one line, and drops what its diff's headers repeat.
fn log(doc: &mut Doc) {
    let mut authors = HashSet::new();
    let mut in_commit = false;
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
            in_commit = true;
        } else if let Some((graph, rest)) = text.split_once("commit ")
            && graph.contains('*')
            && graph.chars().all(|c| "*|/\\ ".contains(c))
            && let Some((hash, decoration)) = split_hash(rest)
        {
            doc.lines[at].text = format!("{graph}commit {hash}{decoration}").into();
            doc.mention(HASHES, 0);
        } else if let Some(stat) = Subject::new(text).captures(" @ ~| ~# @").filter(|_| text.ends_with(['+', '-'])) {
            doc.lines[at].text = stat.expand(" $1 | $2 $3").into();
        } else if in_commit && text.starts_with("    ") {
            let message = text[3..].trim_end().to_owned();
            if message.is_empty() { doc.erase(at) } else { doc.lines[at].settle(message, Role::Settled) }
        } else if in_commit && Subject::new(text).is_any(&["index @..*", "--- a/*", "+++ b/*"]) {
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
        let commit = format!("{hash} {}", origin.split_whitespace().collect::<Vec<_>>().join(" "));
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
    let is_dated = Subject::new(origin).is_any(&["*(* #-@ #:@ @"]) && number.bytes().all(|byte| byte.is_ascii_digit());
    is_dated.then(|| (hash, origin, &rest[origin.len() + 1..]))
}
