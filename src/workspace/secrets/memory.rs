//! The values that are known to be secret, and those that are known not to be.

use std::collections::HashMap;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use memchr::memmem::{self, Finder};

use super::marks::Marks;
use super::variables::Named;

/// A shorter value may well turn up by chance, so it is hidden only where its shape gives it away.
const SHORTEST_REMEMBERED: usize = 12;
/// A dump with more tokens than this still has each one hidden by its shape.
const MOST_REMEMBERED: usize = 2000;
/// Up to this many values are searched for one by one, which spares building an automaton for each new one.
const MOST_LOOSE: usize = 12;

#[derive(Default)]
pub(super) struct Memory {
    /// Each secret. Those that the agent was started with have a name.
    secrets: HashMap<Vec<u8>, Option<String>>,
    automaton: Option<AhoCorasick>,
    /// The secrets that the automaton does not have yet.
    loose: Vec<Finder<'static>>,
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
        !self.was_given(value) && memmem::find(&self.public, value).is_some()
    }

    pub(super) fn mark(&self, value: &[u8]) -> String {
        self.marks.of(value, self.secrets.get(value).and_then(Option::as_deref))
    }

    /// Where known secrets are in `text`, in no order. They may overlap.
    pub(super) fn find_all<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
        let indexed = self.automaton.iter().flat_map(move |all| all.find_iter(text).map(|found| found.range()));
        let loose = self.loose.iter().flat_map(move |one| one.find_iter(text).map(|at| at..at + one.needle().len()));
        indexed.chain(loose)
    }

    pub(super) fn find_first(&self, text: &[u8]) -> Option<usize> {
        let indexed = self.automaton.as_ref().and_then(|all| all.find(text)).map(|found| found.start());
        self.loose.iter().filter_map(|one| one.find(text)).chain(indexed).min()
    }

    pub(super) fn has_secret_with_space(&self) -> bool {
        self.secrets.keys().any(|secret| secret.contains(&b' '))
    }

    fn insert(&mut self, value: &[u8], name: Option<String>) {
        if self.secrets.contains_key(value) {
            return;
        }
        self.secrets.insert(value.to_vec(), name);
        self.loose.push(Finder::new(value).into_owned());
        if self.loose.len() > MOST_LOOSE {
            let mut builder = AhoCorasick::builder();
            builder.match_kind(MatchKind::LeftmostLongest).kind(Some(AhoCorasickKind::ContiguousNFA));
            if let Ok(automaton) = builder.build(self.secrets.keys()) {
                (self.automaton, self.loose) = (Some(automaton), Vec::new());
            }
        }
    }
}
