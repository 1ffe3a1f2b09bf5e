//! The last stage: cuts what is still too long to its head, its tail and the telling lines between.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::compressed::Original;
use super::cut::clip;
use super::doc::{Doc, Line, Role};
use super::omitted::OVER_BUDGET;
use super::shape::{Templater, is_alarming, outline, words};

/// Room for the marker of one gap.
const MARKER: usize = 48;
/// No line is cut shorter than this while whole lines could go instead.
const LONG_LINE: usize = 1000;
/// A line is rare if at most this many are like it.
const RARE: u64 = 3;

pub fn enforce(doc: &mut Doc, limit: usize, original: Original<'_>) {
    let weights: Vec<u64> = doc.lines.iter().map(|line| 1 + line.similar).collect();
    doc.lines.iter_mut().for_each(Line::spell_out);
    let note = doc.note(original);
    if doc.chars() + note.chars().count() + usize::from(!note.is_empty()) <= limit + usize::from(!doc.final_newline) {
        return;
    }
    doc.mention(OVER_BUDGET, 0);
    // The note and the markers are dense in tokens, so a text just over the limit gives up more than they take.
    let (size, note) = (doc.chars(), doc.note(original).chars().count() + 1);
    let room = limit.min((size - size / 20).saturating_sub(2 * note)).saturating_sub(note);
    let widest = widest_that_fits(doc, room).max(LONG_LINE.min(room / 5));
    for line in &mut doc.lines {
        if let Some(clipped) = clip(&line.text, widest) {
            line.text = clipped.into();
        }
    }
    if doc.chars() > room {
        let keep = choose(doc, room.saturating_sub(MARKER), &weights);
        cut(doc, &keep);
    }
}

/// The greatest width to which clipping every line makes them all fit.
fn widest_that_fits(doc: &Doc, mut room: usize) -> usize {
    let mut widths: Vec<usize> = doc.lines.iter().map(|line| line.text.chars().count()).collect();
    widths.sort_unstable();
    for (done, width) in widths.iter().enumerate() {
        let share = room / (widths.len() - done);
        if width + 1 > share {
            return share.saturating_sub(1);
        }
        room -= width + 1;
    }
    usize::MAX
}

/// The lines chosen so far, and the room that is left. Each step may use a percentage of that room.
struct Selection<'d, 'a> {
    doc: &'d Doc<'a>,
    keep: Vec<bool>,
    left: usize,
}

impl Selection<'_, '_> {
    fn take(&mut self, at: usize, extra: usize, reserve: usize) -> bool {
        let price = self.doc.text(at).chars().count() + 1 + extra;
        if !self.keep[at] && price + reserve <= self.left {
            (self.keep[at], self.left) = (true, self.left - price);
        }
        self.keep[at]
    }

    /// Takes lines that each continue a kept one, or an end, until one does not fit.
    fn extend(&mut self, mut lines: impl Iterator<Item = usize>, percent: usize) {
        let reserve = self.left * (100 - percent) / 100;
        lines.all(|at| self.take(at, 0, reserve));
    }

    /// Takes whichever of these scattered lines fit, each with the marker of the gap it makes.
    fn pick(&mut self, lines: Vec<usize>, percent: usize) {
        let reserve = self.left * (100 - percent) / 100;
        for at in lines {
            self.take(at, if at > 0 && self.keep[at - 1] { 0 } else { MARKER }, reserve);
        }
    }
}

/// Which lines stay: each end, the headings (warnings last), the shortest sections under them (so that one huge file or failure
/// cannot crowd out the rest), the other telling lines, and then more of each end.
fn choose(doc: &Doc, room: usize, weights: &[u64]) -> Vec<bool> {
    let all = || 0..doc.lines.len();
    let bytes = |at: usize| doc.text(at).as_bytes();
    let mut templater = Templater::default();
    // A line that stands for others has had its count written after it.
    let own_text =
        |at: usize| doc.text(at).rsplit_once(" [+").filter(|_| weights[at] > 1).map_or(doc.text(at), |(text, _)| text);
    let templates: Vec<u64> = all().map(|at| templater.read(own_text(at).as_bytes())).collect();

    let mut headings: Vec<usize> = all().filter(|at| doc.lines[*at].role == Role::Heading).collect();
    let ends = headings.iter().skip(1).copied().chain([doc.lines.len()]);
    let mut sections: Vec<_> = headings.iter().zip(ends).map(|(start, end)| *start..end).collect();
    sections.sort_by_key(Range::len);
    headings.sort_by_key(|at| doc.text(*at).contains(": warning") || doc.text(*at).starts_with(" also at "));

    let mut chosen = Selection { doc, keep: vec![false; doc.lines.len()], left: room };
    chosen.extend(all(), 12);
    chosen.extend(all().rev(), 14);
    chosen.pick(rare(weights, 2, |at| words(bytes(at))), if headings.is_empty() { 50 } else { 12 });
    chosen.pick(headings, 90);
    sections.retain(|section| chosen.keep[section.start]);
    chosen.extend(sections.into_iter().flatten(), 70);
    chosen.pick(rare(weights, 1, |at| [outline(bytes(at))]), 35);
    chosen.pick(rare(weights, 1, |at| [templates[at]]), 35);
    chosen.pick(alarms(doc, &templates), 50);
    chosen.extend(all(), 50);
    chosen.extend(all().rev(), 100);
    chosen.keep
}

/// The lines that have at least `least` rare keys, unless so many do that rarity means nothing.
fn rare<K: IntoIterator<Item = u64>>(weights: &[u64], least: usize, keys: impl Fn(usize) -> K) -> Vec<usize> {
    let mut counts = HashMap::<u64, u64>::new();
    for (at, weight) in weights.iter().enumerate() {
        keys(at).into_iter().for_each(|key| *counts.entry(key).or_default() += weight);
    }
    let is_rare = |at: &usize| keys(*at).into_iter().filter(|key| counts[key] <= RARE).count() >= least;
    let lines: Vec<usize> = (0..weights.len()).filter(is_rare).collect();
    if lines.len() as u64 > weights.iter().sum::<u64>() / 16 { Vec::new() } else { lines }
}

/// The first alarming line of each template; then the line after each, which often has its place or its
/// value; then some of the others.
fn alarms(doc: &Doc, templates: &[u64]) -> Vec<usize> {
    let mut seen = HashSet::new();
    let alarms = (0..doc.lines.len()).filter(|at| is_alarming(doc.text(*at).as_bytes()));
    let (first, again): (Vec<usize>, Vec<usize>) = alarms.partition(|at| seen.insert(templates[*at]));
    let next = first.iter().map(|at| at + 1).filter(|at| *at < doc.lines.len());
    first.iter().copied().chain(next).chain(again.into_iter().take(50)).collect()
}

/// Replaces each gap with a marker that gives its lines in the original.
fn cut(doc: &mut Doc, keep: &[bool]) {
    let mut start = 0;
    for run in keep.chunk_by(|a, b| a == b) {
        let end = start + run.len();
        if run[0] {
            doc.lines[start..end].iter_mut().for_each(|line| line.role = Role::Settled);
        } else {
            let first = start.checked_sub(1).map_or(1, |before| doc.lines[before].number + 1);
            let last = doc.lines.get(end).map_or(doc.lines[end - 1].number, |after| after.number - 1);
            doc.replace(start..end, vec![format!("[... lines {}-{last} omitted ...]", first.min(last))]);
        }
        start = end;
    }
}
