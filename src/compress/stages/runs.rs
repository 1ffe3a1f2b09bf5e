//! Runs of lines that differ in words too, such as the names of files, packages and users. Each shape folds into its
//! first line, with a count. The lines around a failure stay, and so does the last line before anything else.
//!
//! Data is made of such runs as well. So a line folds only if it tells of progress, or if something went wrong and the
//! output is about that.

use xxhash_rust::xxh3::xxh3_64;

use super::excerpt::{is_gutter, is_pointer};
use super::group::group_by;
use super::records::{Record, collapse, is_logged, is_row, weight};
use super::standouts;
use crate::compress::doc::{Doc, Role};
use crate::compress::shape::{Templater, is_failure, sounds_alarming};
use crate::text::is_among;

/// What tools say that they are doing. Verbs that report a change, such as "removing", are facts, and are not here.
#[rustfmt::skip]
const VERBS: &[&str] = &[
    "analyzing", "applying", "building", "built", "byte-compiling", "checking", "collecting", "compiling",
    "compressing", "converting", "copying", "creating", "documenting", "downloaded", "downloading", "extracting",
    "fetching", "generating", "indexing", "inflating", "installing", "linking", "loading", "migrating",
    "parsing", "preparing", "processing", "progress", "pulling", "reading", "rendering", "resolving", "running",
    "scanning", "selecting", "setting", "start", "testing", "transforming", "unpacking", "uploading", "verifying",
    "writing",
];
/// What long computations count.
const ROUNDS: &[&str] = &["batch", "epoch", "frame", "generation", "iter", "iteration", "round", "step", "trial"];
const SUCCESS: &[&str] = &["cached", "done", "found", "ok", "yes"];

/// The lines that stay before and after a failure, and at the end of output in which something went wrong.
const AROUND_A_FAILURE: usize = 3;
const AT_THE_END: usize = 20;
/// Lines shown at even distances through a series of rounds, so that its course can be seen.
const WAYPOINTS: usize = 5;
/// Steps fold if there are this many, of whatever verbs.
const FEWEST_STEPS: usize = 16;
/// Other lines fold if there are this many of a shape: fewer if they are equal, or the output is huge.
const FEWEST_ALIKE: u64 = 50;
const FEWEST_EQUAL: u64 = 20;
/// Lines that are merely alike fold only among this many neighbours that fold too.
const SHORTEST_STRETCH: usize = 12;

/// Which lines may fold besides those that tell of progress.
#[derive(Clone, Copy)]
pub struct Reach {
    pub progress: bool,
    pub is_troubled: bool,
    /// The output was over the budget, and is still long.
    pub is_huge: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Step,
    Round,
    Alike,
}

pub fn fold(doc: &mut Doc, reach: Reach) {
    let mut templater = Templater::default();
    let shape = |at: usize| Some((shape(doc, at, reach, &mut templater)?, Record::line(at)));
    let mut groups = group_by((0..doc.lines.len()).filter_map(shape));
    let steps: usize = groups.iter().filter(|((kind, _), _)| *kind == Kind::Step).map(|(_, lines)| lines.len()).sum();
    groups.retain(|((kind, _), lines)| match kind {
        Kind::Step => steps >= FEWEST_STEPS && lines.len() > 2,
        // A series with nothing around it is what was asked for.
        Kind::Round if lines.len() == doc.lines.len() => false,
        _ if weight(doc, lines) >= FEWEST_ALIKE => true,
        _ => {
            let distinct = || group_by(lines.iter().map(|line| (line.text(doc), ()))).len();
            weight(doc, lines) >= FEWEST_EQUAL && (reach.is_huge || distinct() <= 2)
        }
    });
    if groups.is_empty() {
        return;
    }
    let mut kinds = vec![None; doc.lines.len()];
    for ((kind, _), lines) in &groups {
        lines.iter().for_each(|line| kinds[line.lines.start] = Some(*kind));
    }
    let stays = surroundings(doc, &kinds, reach);
    for ((kind, _), lines) in &groups {
        let texts: Vec<_> = lines.iter().map(|line| line.text(doc)).collect();
        let mut keep: Vec<bool> = lines.iter().map(|line| stays[line.lines.start]).collect();
        let odd = match kind {
            Kind::Step => standouts::by_outcome(&texts),
            Kind::Round => {
                let waypoints = (0..lines.len()).step_by(lines.len().div_ceil(WAYPOINTS));
                waypoints.chain(standouts::extremes(&texts)).collect()
            }
            Kind::Alike => match standouts::by_word(&texts) {
                Some(rows) => [rows, standouts::by_number(texts.iter(), false)].concat(),
                None => continue,
            },
        };
        odd.into_iter().chain([0]).for_each(|row| keep[row] = true);
        collapse(doc, lines, &keep, 0);
    }
}

/// What a line must share with others to fold with them. `None` if it has to stay.
fn shape(doc: &Doc, at: usize, reach: Reach, templater: &mut Templater) -> Option<(Kind, u64)> {
    let text = doc.lines.get(at).filter(|line| line.role == Role::Open && !line.is_blank())?.text.trim_ascii();
    let shape = match progress(text).filter(|_| reach.progress) {
        Some((Kind::Round, _)) => (Kind::Round, templater.read(text.as_bytes())),
        Some(_) if has_bad_verdict(text) => return None,
        Some((kind, word)) if !is_row(text) => (kind, xxh3_64(word.as_bytes())),
        _ if (reach.is_huge && is_logged(text)) || (reach.is_troubled && is_plain(text, reach)) => {
            templater.read(text.as_bytes());
            let mut words = standouts::split(templater.template());
            let first = words.next().filter(|word| !word.contains(&b'/')).unwrap_or(b"/");
            let name = first.split(|byte| *byte == b'(').next().unwrap_or(first);
            (!templater.bad_status).then(|| (Kind::Alike, xxh3_64(name).wrapping_add(words.count() as u64)))?
        }
        _ => return None,
    };
    (!sounds_alarming(text) && !is_pointer(text) && !is_pointer(doc.text(at + 1))).then_some(shape)
}

/// Whether a line tells of progress, and the word that says what of.
fn progress(line: &str) -> Option<(Kind, &str)> {
    let mut is_counted = false;
    for token in line.split_ascii_whitespace().take(4) {
        let word = &token[..token.bytes().take_while(|byte| byte.is_ascii_alphabetic() || *byte == b'-').count()];
        let is_whole = matches!(token.as_bytes().get(word.len()), None | Some(b':' | b'=' | b'.'));
        if word.len() < 3 {
            // A bullet, a tag or a counter, such as `-`, `[INFO]`, `go:` or `[3/50]`.
            is_counted |=
                token.ends_with([']', ')']) && token.contains(['/', '%']) && !token.contains(char::is_alphabetic);
            if token.starts_with(char::is_alphanumeric) && !token.ends_with([':', ']']) {
                break;
            }
        } else if is_whole && is_among(word, ROUNDS) {
            return Some((Kind::Round, word));
        } else {
            // `x=3` is a value that someone printed to see it.
            let is_step = is_counted || (is_whole && is_among(word, VERBS) && !line.contains('='));
            return is_step.then_some((Kind::Step, word));
        }
    }
    None
}

/// Whether a step ends like `... no` or `(skipped)`, with any word but one for success.
fn has_bad_verdict(step: &str) -> bool {
    let Some((before, last)) = step.rsplit_once(' ') else { return false };
    let word = last.trim_matches(['(', ')', '[', ']']);
    let is_set_apart = word != last || before.trim_end().ends_with(['.', '-', ':']);
    (is_set_apart && word.chars().all(char::is_alphabetic) && !is_among(word, SUCCESS)) || before.contains(" not ")
}

/// Whether a line is none of those that findings are made of: a place, a side of a diff, source or a row of a table.
fn is_plain(line: &str, reach: Reach) -> bool {
    let has_place = line.as_bytes().windows(3).any(|at| matches!(at, [b'A'..=b'z', b':', b'0'..=b'9']));
    let is_detail = has_place || line.contains("line ") || line.starts_with(['+', '-', '<', '>']) || is_gutter(line);
    !is_detail && line.contains(char::is_alphabetic) && (reach.is_huge || !is_row(line))
}

/// For each line, whether its neighbours are a reason to keep it.
fn surroundings(doc: &Doc, kinds: &[Option<Kind>], reach: Reach) -> Vec<bool> {
    let mut stays = Vec::with_capacity(kinds.len());
    for stretch in kinds.chunk_by(|a, b| a.is_some() == b.is_some()) {
        let is_short = stretch.len() < SHORTEST_STRETCH && !reach.is_huge;
        stays.extend(stretch.iter().map(|kind| is_short && *kind == Some(Kind::Alike)));
        // It says how far things got, or what the next line is about.
        stays.pop();
        stays.push(true);
    }
    let mut keep = |lines: std::ops::Range<usize>| {
        let tells =
            |at: &usize| !matches!(kinds.get(*at), None | Some(Some(Kind::Step))) && doc.text(*at) != doc.text(at + 1);
        lines.filter(tells).for_each(|at| stays[at] = true);
    };
    if reach.is_troubled {
        keep(kinds.len().saturating_sub(AT_THE_END)..kinds.len());
        let mut end = 0;
        for at in (0..kinds.len()).filter(|at| kinds[*at].is_none() && is_failure(doc.text(*at))) {
            // What is indented under a failure is its detail, however long.
            let start = end.max(at + 1);
            end = doc.run_end(start, |line| line.indent() > doc.lines[at].indent());
            keep(at.saturating_sub(AROUND_A_FAILURE)..at + 1 + AROUND_A_FAILURE);
            keep(start..end);
        }
    }
    stays
}
