//! What the result of a scripted call must be.

use std::collections::HashSet;

use serde::Deserialize;

use crate::verify::diff;

const REFUSAL: &str = "Error: ";

/// The fields are those of a call in `tests/vectors/tools.json`. The default takes any result.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Expected {
    result: Option<String>,
    result_begins: String,
    result_has: String,
    result_ends: String,
    result_units: Option<usize>,
    /// Output that may be compressed.
    #[serde(skip)]
    original: Option<String>,
}

impl Expected {
    pub(super) fn having(part: &str) -> Self {
        Self { result_has: part.into(), ..Self::default() }
    }

    pub(super) fn shortened(original: &str, fact: &str) -> Self {
        Self { original: Some(original.into()), ..Self::having(fact) }
    }

    /// Whether `result` is a refusal in other words than the usual ones, which a port is free to choose.
    pub(super) fn is_reworded(&self, result: &str) -> bool {
        let is_other_refusal = |usual: &String| usual.starts_with(REFUSAL) && usual != result;
        result.starts_with(REFUSAL) && self.result.as_ref().is_some_and(is_other_refusal)
    }

    /// How `result` falls short, in a few lines. Nothing if it does not.
    pub(super) fn differences(&self, result: &str) -> Vec<String> {
        let exact = self.result.as_deref().filter(|_| !self.is_reworded(result));
        let mut lines = exact.map_or_else(Vec::new, |exact| diff::texts("result", exact, result));
        let start = &result[..result.floor_char_boundary(self.result_begins.len())];
        lines.extend(diff::texts("start of the result", &self.result_begins, start));
        let end = &result[result.ceil_char_boundary(result.len().saturating_sub(self.result_ends.len()))..];
        lines.extend(diff::texts("end of the result", &self.result_ends, end));
        if !result.to_lowercase().contains(&self.result_has.to_lowercase()) {
            lines.extend(diff::texts("a part that the result must have", &self.result_has, result));
        }
        let units = result.encode_utf16().count();
        if let Some(wanted) = self.result_units.filter(|&wanted| wanted != units) {
            lines.push(format!("the result has {units} UTF-16 units, and must have {wanted}"));
        }
        if let Some(original) = &self.original {
            let known: HashSet<&str> = original.lines().chain([""]).collect();
            if result.trim().len() > original.len() {
                lines.extend(diff::texts("the result is longer than the output", original, result));
            } else if result.trim() != original && result.lines().all(|line| known.contains(line)) {
                lines.extend(diff::texts("lines are dropped, and nothing says so", original, result));
            }
        }
        lines
    }
}
