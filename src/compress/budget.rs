//! The last stage: cuts what is still too long to its head, its tail and the telling lines between.

use std::collections::{HashMap, HashSet};

use super::Original;
use super::doc::{Doc, Line, Omitted, Role};
use super::shape::{Templater, is_alarming, outline};

pub const OVER_BUDGET: Omitted = "text over the size limit";
/// Room for the marker of one gap.
const MARKER: usize = 48;
/// No line is cut shorter than this while whole lines could go instead.
const LONG_LINE: usize = 1000;
/// A line is rare if at most this many are like it.
const RARE: u64 = 3;

pub fn enforce(doc: &mut Doc, limit: usize, original: Original<'_>) {
    let similar: Vec<usize> = (0..doc.lines.len()).filter(|at| doc.lines[*at].similar > 0).collect();
    doc.lines.iter_mut().for_each(Line::spell_out);
    let note = doc.note(original);
    if doc.chars() + note.chars().count() + usize::from(!note.is_empty()) <= limit + usize::from(!doc.final_newline) {
        return;
    }
    doc.mention(OVER_BUDGET, 0);
    let room = limit.saturating_sub(doc.note(original).chars().count() + 1);
    let widest = widest_that_fits(doc, room).max(LONG_LINE.min(room / 5));
    for line in &mut doc.lines {
        if let Some(clipped) = clip(&line.text, widest) {
            line.text = clipped.into();
        }
    }
    if doc.chars() > room {
        let keep = choose(doc, room.saturating_sub(MARKER), &similar);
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

/// The two ends of a text of more than `width` characters, `width` in all.
pub fn clip(text: &str, width: usize) -> Option<String> {
    const GAP: &str = " [...] ";
    if text.len() <= width || text.chars().count() <= width {
        return None;
    }
    let side = width.saturating_sub(GAP.len()) / 2;
    let (head, _) = text.char_indices().nth(side)?;
    let tail = text.char_indices().rev().take(side).last().map_or(text.len(), |(at, _)| at);
    Some([&text[..head], GAP, &text[tail..]].concat())
}

/// Which lines stay: the telling ones in up to half of the room, then the head and the tail in equal parts.
fn choose(doc: &Doc, room: usize, similar: &[usize]) -> Vec<bool> {
    let cost = |at: usize| doc.text(at).chars().count() + 1;
    let mut keep = vec![false; doc.lines.len()];
    let mut spent = 0;
    let mut take = |lines: &mut dyn Iterator<Item = usize>, up_to: fn(usize, usize) -> usize, alone: bool| {
        let allowance = up_to(spent, room);
        for at in lines {
            if keep[at] {
                continue;
            }
            let price = cost(at) + if alone && !(at > 0 && keep[at - 1]) { MARKER } else { 0 };
            if spent + price <= allowance {
                (keep[at], spent) = (true, spent + price);
            } else if !alone {
                break;
            }
        }
    };
    let all = || 0..doc.lines.len();
    take(&mut all(), |_, room| room / 4, false);
    take(&mut all().rev(), |_, room| room / 2, false);
    take(&mut telling(doc, similar).into_iter(), |_, room| room, true);
    take(&mut all(), |spent, room| spent + (room - spent) / 2, false);
    take(&mut all().rev(), |_, room| room, false);
    keep
}

/// The lines worth having from the middle, best first.
fn telling(doc: &Doc, similar: &[usize]) -> Vec<usize> {
    let mut templater = Templater::default();
    let bytes = |at: usize| doc.text(at).as_bytes();
    let all = || 0..doc.lines.len();
    let templates: Vec<u64> = all().map(|at| templater.read(bytes(at))).collect();
    let outlines: Vec<u64> = all().map(|at| outline(bytes(at))).collect();

    let mut lines = rare(&templates, similar);
    lines.extend(rare(&outlines, similar));
    lines.extend(all().filter(|at| doc.lines[*at].role == Role::Heading));
    let mut seen = HashSet::new();
    let alarms = all().filter(|at| doc.lines[*at].role != Role::Settled && is_alarming(bytes(*at)));
    let (first, again): (Vec<usize>, Vec<usize>) = alarms.partition(|at| seen.insert(templates[*at]));
    // Alarms stand out only where they are few. The line after one often has its place or its value.
    let with_next = first.iter().flat_map(|at| *at..doc.lines.len().min(at + 2));
    lines.extend(first.iter().copied().chain(with_next).chain(again.into_iter().take(50)));
    lines
}

/// The lines with a rare key, rarest first, unless so many have one that rarity means nothing.
fn rare(keys: &[u64], similar: &[usize]) -> Vec<usize> {
    let mut counts = HashMap::<u64, u64>::new();
    for key in keys {
        *counts.entry(*key).or_default() += 1;
    }
    let stands_alone = |at: &usize| counts[&keys[*at]] <= RARE && similar.binary_search(at).is_err();
    let mut lines: Vec<usize> = (0..keys.len()).filter(stands_alone).collect();
    if lines.len() > keys.len() / 16 {
        lines.clear();
    }
    lines.sort_by_key(|at| counts[&keys[*at]]);
    lines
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
