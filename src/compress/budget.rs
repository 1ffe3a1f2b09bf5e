//! The last step: cuts what is still over the size limit. It first shortens very long lines. If that is not
//! enough it drops whole lines, and keeps the start, the end and the lines between that are likeliest to matter.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::compressed::Original;
use super::cut::clip;
use super::doc::{Doc, Line, Role};
use super::omitted::OVER_BUDGET;
use super::shape::{Templater, is_alarming, is_failure, outline, surroundings, words};

/// The characters set aside for one `[... lines 120-4500 omitted ...]`.
const MARKER: usize = 48;
/// A cut removes at least one part in this many. Gap markers take more tokens than as many characters of ordinary
/// text, so a smaller cut could leave a text that is just over the limit with more tokens than it had.
const LEAST_CUT_DIVISOR: usize = 20;
/// The note's random path is also costly in tokens, so the cut removes this many more characters for each of its own.
const NOTE_SURCHARGE: usize = 2;
/// Lines are not shortened below this width, where they would stop making sense. Whole lines are dropped instead.
const NARROWEST_CLIP: usize = 1000;
/// Under a small limit, lines are shortened further so that about this many still fit.
const FEWEST_LINES: usize = 5;

/// A word or a shape of line is rare if it occurs at most this often.
const RARE: u64 = 3;
/// One rare word may be just a name or an id. This many in a line make it a different message.
const RARE_WORDS_IN_A_MESSAGE: usize = 2;
/// If more than one line in this many is rare, the text is simply varied, and being rare says nothing about a line.
const RARE_LINES_DIVISOR: u64 = 16;
/// The most errors and warnings kept that are like an earlier one. They add little but another place or value.
const REPEATED_ALARMS: usize = 50;
/// The percentage that each step of `choose` may spend, of the room that the steps before it have left. What a
/// step does not spend passes to the next.
mod percent {
    /// The start says what ran. Small, because both ends get more once the middle has had its turn.
    pub const START: usize = 12;
    /// The end has the summary or the last error. Of the room that is left, this is about as much as the start got.
    pub const END: usize = 14;
    /// The lines that report failures, and later the lines around them, which say where and why.
    pub const FAILURES: usize = 30;
    pub const AROUND_FAILURES: usize = 70;
    /// In a text without headings, such as a log, unusual words are the best sign of what matters.
    pub const RARE_WORDS: usize = 50;
    /// Where there are headings they are the better sign, and most of the room is saved for them.
    pub const RARE_WORDS_BESIDE_HEADINGS: usize = 12;
    /// Nearly everything: the model cannot ask for a file or a failure that it was never told of.
    pub const HEADINGS: usize = 90;
    /// The text under the headings is the substance, but some room must be left for errors elsewhere.
    pub const SECTIONS: usize = 70;
    /// An unusual shape is a weak sign, so each of its two tests gets only about a third.
    pub const RARE_SHAPES: usize = 35;
    /// Words such as "error" also occur in harmless lines, which must not take all the rest.
    pub const ALARMS: usize = 50;
    /// The two ends share the remainder equally.
    pub const MORE_OF_THE_START: usize = 50;
    pub const MORE_OF_THE_END: usize = 100;
}

/// Cuts `doc` to `limit` characters, its closing note included. Only a program's output has failures: contents may
/// merely speak of them.
pub fn enforce(doc: &mut Doc, limit: usize, original: Original<'_>, is_program: bool) {
    // How many lines of the original each line stands for. `spell_out` moves that count into the text.
    let weights: Vec<u64> = doc.lines.iter().map(|line| 1 + line.similar).collect();
    doc.lines.iter_mut().for_each(Line::spell_out);
    // `chars` counts a newline after the last line even if the result will have none.
    if doc.chars() + note_chars(doc, original) <= limit + usize::from(!doc.final_newline) {
        return;
    }
    doc.mention(OVER_BUDGET, 0);
    let (size, note) = (doc.chars(), note_chars(doc, original));
    let size_that_saves_tokens = (size - size / LEAST_CUT_DIVISOR).saturating_sub(NOTE_SURCHARGE * note);
    let room = limit.min(size_that_saves_tokens).saturating_sub(note);
    let widest = widest_that_fits(doc, room).max(NARROWEST_CLIP.min(room / FEWEST_LINES));
    for line in &mut doc.lines {
        if let Some(clipped) = clip(&line.text, widest) {
            line.text = clipped.into();
        }
    }
    if doc.chars() > room {
        // Keeping only the two ends already makes one gap. Lines that make another pay for its marker.
        let keep = choose(doc, room.saturating_sub(MARKER), &weights, is_program);
        cut(doc, &keep);
    }
}

/// The length of the closing note with its newline, or 0 if there is no note.
fn note_chars(doc: &Doc, original: Original<'_>) -> usize {
    let note = doc.note(original);
    note.chars().count() + usize::from(!note.is_empty())
}

/// The greatest width to which clipping every line makes them all fit.
fn widest_that_fits(doc: &Doc, mut room: usize) -> usize {
    let mut widths: Vec<usize> = doc.lines.iter().map(|line| line.text.chars().count()).collect();
    widths.sort_unstable();
    // Shortest first: a line that needs less than an equal share of the room leaves more for the longer ones.
    for (done, width) in widths.iter().enumerate() {
        let share = room / (widths.len() - done);
        if width + 1 > share {
            return share.saturating_sub(1);
        }
        room -= width + 1;
    }
    usize::MAX
}

/// The lines chosen so far, and the characters that are left for more.
struct Selection<'d, 'a> {
    doc: &'d Doc<'a>,
    keep: Vec<bool>,
    left: usize,
}

impl Selection<'_, '_> {
    /// Keeps a line if it fits, with `extra` characters for a marker, and leaves `reserve` unspent.
    /// Says whether the line is now kept.
    fn take(&mut self, at: usize, extra: usize, reserve: usize) -> bool {
        let price = self.doc.text(at).chars().count() + 1 + extra;
        if !self.keep[at] && price + reserve <= self.left {
            (self.keep[at], self.left) = (true, self.left - price);
        }
        self.keep[at]
    }

    /// Keeps lines in order until one does not fit in `percent` of the room. Each must be next to a kept line or
    /// at an end of the text, so that it makes no new gap.
    fn extend(&mut self, mut lines: impl Iterator<Item = usize>, percent: usize) {
        let reserve = self.left * (100 - percent) / 100;
        lines.all(|at| self.take(at, 0, reserve));
    }

    /// Keeps whichever of these scattered lines fit in `percent` of the room. A line that does not follow a kept
    /// one splits a gap in two, and pays for the second marker.
    fn pick(&mut self, lines: Vec<usize>, percent: usize) {
        let reserve = self.left * (100 - percent) / 100;
        for at in lines {
            self.take(at, if at > 0 && self.keep[at - 1] { 0 } else { MARKER }, reserve);
        }
    }
}

/// For each line, whether it stays. The steps run from the most important to the least.
fn choose(doc: &Doc, room: usize, weights: &[u64], is_program: bool) -> Vec<bool> {
    let all = || 0..doc.lines.len();
    let bytes = |at: usize| doc.text(at).as_bytes();
    let mut templater = Templater::default();
    // The ` [+N similar]` that was added to a line would make its template differ from that of lines like it.
    let own_text =
        |at: usize| doc.text(at).rsplit_once(" [+").filter(|_| weights[at] > 1).map_or(doc.text(at), |(text, _)| text);
    let templates: Vec<u64> = all().map(|at| templater.read(own_text(at).as_bytes())).collect();

    let headings: Vec<usize> = all().filter(|at| doc.lines[*at].role == Role::Heading).collect();
    let ends = headings.iter().skip(1).copied().chain([doc.lines.len()]);
    let mut sections: Vec<_> = headings.iter().zip(ends).map(|(start, end)| *start..end).collect();
    // Shortest first, so that one huge file or failure cannot crowd out the rest.
    sections.sort_by_key(Range::len);
    // Warnings and lists of further places go last, so that they are dropped before an error is.
    let is_minor = |heading: &str| heading.contains(": warning") || heading.starts_with(" also at ");

    let mut chosen = Selection { doc, keep: vec![false; doc.lines.len()], left: room };
    chosen.extend(all(), percent::START);
    chosen.extend(all().rev(), percent::END);
    // The last failure is the likeliest to have ended the run.
    let mut seen = HashSet::new();
    let mut failures: Vec<usize> =
        all().filter(|at| is_program && seen.insert(templates[*at]) && is_failure(doc.text(*at))).collect();
    failures.reverse();
    chosen.pick(failures.clone(), percent::FAILURES);
    let for_words = if headings.is_empty() { percent::RARE_WORDS } else { percent::RARE_WORDS_BESIDE_HEADINGS };
    let (warnings, headings): (Vec<usize>, Vec<usize>) = headings.into_iter().partition(|at| is_minor(doc.text(*at)));
    chosen.pick(rare(weights, RARE_WORDS_IN_A_MESSAGE, |at| words(bytes(at))), for_words);
    chosen.pick(headings, percent::HEADINGS);
    failures.retain(|at| chosen.keep[*at]);
    let around = failures.iter().flat_map(|at| surroundings(*at, doc.lines.len()));
    chosen.pick(around.collect(), percent::AROUND_FAILURES);
    chosen.pick(warnings, percent::HEADINGS);
    sections.retain(|section| chosen.keep[section.start]);
    chosen.extend(sections.into_iter().flatten(), percent::SECTIONS);
    chosen.pick(rare(weights, 1, |at| [outline(bytes(at))]), percent::RARE_SHAPES);
    chosen.pick(rare(weights, 1, |at| [templates[at]]), percent::RARE_SHAPES);
    chosen.pick(alarms(doc, &templates), percent::ALARMS);
    chosen.extend(all(), percent::MORE_OF_THE_START);
    chosen.extend(all().rev(), percent::MORE_OF_THE_END);
    // A pointer would seem to point at the gap's marker, or at another line.
    (1..doc.lines.len())
        .for_each(|at| chosen.keep[at] &= chosen.keep[at - 1] || !bytes(at).trim_ascii().starts_with(b"^"));
    chosen.keep
}

/// The lines that have at least `least` rare keys, or none if there are too many such lines. `keys` gives the
/// hashes of a line's words, or of its shape.
fn rare<K: IntoIterator<Item = u64>>(weights: &[u64], least: usize, keys: impl Fn(usize) -> K) -> Vec<usize> {
    let mut counts = HashMap::<u64, u64>::new();
    for (at, weight) in weights.iter().enumerate() {
        keys(at).into_iter().for_each(|key| *counts.entry(key).or_default() += weight);
    }
    let is_rare = |at: &usize| keys(*at).into_iter().filter(|key| counts[key] <= RARE).count() >= least;
    let lines: Vec<usize> = (0..weights.len()).filter(is_rare).collect();
    if lines.len() as u64 > weights.iter().sum::<u64>() / RARE_LINES_DIVISOR { Vec::new() } else { lines }
}

/// Errors and warnings, most useful first: the first of each template, then the line after each of those (which
/// often says where it happened), then some of the repeats.
fn alarms(doc: &Doc, templates: &[u64]) -> Vec<usize> {
    let mut seen = HashSet::new();
    let alarms = (0..doc.lines.len()).filter(|at| is_alarming(doc.text(*at).as_bytes()));
    let (first, again): (Vec<usize>, Vec<usize>) = alarms.partition(|at| seen.insert(templates[*at]));
    let next = first.iter().map(|at| at + 1).filter(|at| *at < doc.lines.len());
    first.iter().copied().chain(next).chain(again.into_iter().take(REPEATED_ALARMS)).collect()
}

/// Replaces each run of dropped lines with a marker that gives their line numbers in the original.
fn cut(doc: &mut Doc, keep: &[bool]) {
    let mut start = 0;
    for run in keep.chunk_by(|a, b| a == b) {
        let end = start + run.len();
        if run[0] {
            // Otherwise a kept blank line would be removed together with the dropped lines before it.
            doc.lines[start..end].iter_mut().for_each(|line| line.role = Role::Settled);
        } else {
            let first = start.checked_sub(1).map_or(1, |before| doc.lines[before].number + 1);
            let last = doc.lines.get(end).map_or(doc.lines[end - 1].number, |after| after.number - 1);
            doc.replace(start..end, vec![format!("[... lines {}-{last} omitted ...]", first.min(last))]);
        }
        start = end;
    }
}
