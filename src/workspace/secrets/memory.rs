//! The values that are known to be secret, and those that are known not to be.

use std::collections::HashMap;
use std::ops::Range;

use memchr::memmem;

use super::index::Index;
use super::marks::Marks;
use super::variables::Named;

/// A shorter value may well turn up by chance, so it is hidden only where its shape gives it away.
const SHORTEST_REMEMBERED: usize = 12;
/// A dump with more tokens than this still has each one hidden by its shape.
const MOST_REMEMBERED: usize = 4000;

#[derive(Default)]
pub(super) struct Memory {
    /// Each secret. Those that the agent was started with have a name.
    secrets: HashMap<Vec<u8>, Option<String>>,
    index: Index,
    /// What the user typed and the model wrote, which the API has seen anyway, and the revealed values.
    public: Vec<u8>,
    revealed_names: Vec<String>,
    marks: Marks,
}

impl Memory {
    pub(super) fn new(given: Vec<Named>, revealed_names: Vec<String>, marks: Marks) -> Self {
        let mut memory = Self { revealed_names, marks, ..Self::default() };
        given.into_iter().for_each(|Named { name, value }| memory.insert(value.as_bytes(), Some(name)));
        memory
    }

    /// How many secrets are known.
    pub(super) fn len(&self) -> usize {
        self.secrets.len()
    }

    /// Takes note of a value that has the shape of a secret.
    pub(super) fn recognise(&mut self, name: &str, value: &[u8]) {
        if self.revealed_names.iter().any(|revealed| revealed.eq_ignore_ascii_case(name)) {
            if !self.is_public(value) {
                self.publish(value);
            }
        } else if value.len() >= SHORTEST_REMEMBERED && self.len() < MOST_REMEMBERED && !self.is_public(value) {
            self.insert(value, None);
        }
    }

    pub(super) fn publish(&mut self, text: &[u8]) {
        self.public.extend(text);
        self.public.push(b'\n');
    }

    /// Whether the agent was started with this secret. Nothing makes such a one public.
    pub(super) fn was_given(&self, value: &[u8]) -> bool {
        self.secrets.get(value).is_some_and(Option::is_some)
    }

    pub(super) fn is_public(&self, value: &[u8]) -> bool {
        // The length comes first, because merely preparing the search for a long value is slow.
        value.len() <= self.public.len() && !self.was_given(value) && memmem::find(&self.public, value).is_some()
    }

    pub(super) fn mark(&self, value: &[u8]) -> String {
        self.marks.of(value, self.secrets.get(value).and_then(Option::as_deref))
    }

    /// Where known secrets are in `text`, in no order. They may overlap.
    pub(super) fn find_all<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
        self.index.find_all(text)
    }

    pub(super) fn secrets(&self) -> impl Iterator<Item = &[u8]> {
        self.secrets.keys().map(Vec::as_slice)
    }

    fn insert(&mut self, value: &[u8], name: Option<String>) {
        if !self.secrets.contains_key(value) {
            self.secrets.insert(value.to_vec(), name);
            self.index.insert(value);
        }
    }
}
