//! Finds any of many values in a text, at a speed that does not depend on their number. Adding one is cheap.
//!
//! It looks only at one group of [`GRAM`] bytes every few bytes. The step is so short that wherever a value stands,
//! one of the groups at its end is looked at. Ends are used because tokens share their beginnings.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

const GRAM: usize = 4;
/// How much of a value's end is indexed. More would allow longer steps, and take more memory.
const TAIL: usize = 24;
/// Enough for a bit for each [`slot`].
const SLOT_BYTES: usize = (1 << u16::BITS) / 8;

#[derive(Default)]
pub(super) struct Index {
    /// For each group, the values that have it, with its place in each.
    by_gram: HashMap<[u8; GRAM], Vec<Occurrence>>,
    /// The bit of each group's [`slot`]. It is far quicker to ask than the map.
    taken: Vec<u8>,
    /// The number of groups that are indexed of the shortest value.
    step: Option<usize>,
}

struct Occurrence {
    value: Arc<[u8]>,
    offset: usize,
}

impl Index {
    pub(super) fn insert(&mut self, value: &[u8]) {
        let tail = value.len().saturating_sub(TAIL);
        let Some(spare) = value[tail..].len().checked_sub(GRAM) else { return };
        self.step = Some(self.step.unwrap_or(TAIL).min(spare + 1));
        self.taken.resize(SLOT_BYTES, 0);
        let value = Arc::<[u8]>::from(value);
        for (offset, gram) in value.array_windows().enumerate().skip(tail) {
            let (byte, bit) = slot(gram);
            self.taken[byte] |= bit;
            self.by_gram.entry(*gram).or_default().push(Occurrence { value: value.clone(), offset });
        }
    }

    /// Where the values are, roughly in the order of their ends. They may overlap, or come twice.
    pub(super) fn find_all<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
        let mut next = 0;
        let candidates = std::iter::from_fn(move || {
            let (taken, step) = (self.taken.first_chunk::<SLOT_BYTES>()?, self.step?);
            loop {
                let (at, gram) = (next, text.get(next..)?.first_chunk()?);
                next += step;
                let (byte, bit) = slot(gram);
                if taken[byte] & bit != 0 {
                    return Some((at, gram));
                }
            }
        });
        candidates.flat_map(move |(at, gram)| {
            self.by_gram.get(gram).into_iter().flatten().filter_map(move |Occurrence { value, offset }| {
                let start = at.checked_sub(*offset)?;
                text[start..].starts_with(value).then_some(start..start + value.len())
            })
        })
    }
}

/// A byte and a bit in it, by Fibonacci hashing. A byte for each slot would not fit the processor's nearest cache.
fn slot(gram: &[u8; GRAM]) -> (usize, u8) {
    let hash = u32::from_le_bytes(*gram).wrapping_mul(0x9e37_79b9) >> u16::BITS;
    (hash as usize / 8, 1 << (hash % 8))
}
