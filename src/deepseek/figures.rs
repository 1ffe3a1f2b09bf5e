//! Tells the limit in a refusal from the other numbers in it, by the words that lead up to each.

use crate::text::lists;

/// After one of these comes what the server allows...
const LIMIT_WORDS: &str = "maximum max limit limited most than exceed exceeds exceeded context window range between \
                           within allowed allows supports afford capped n_ctx max_seq_len max_model_len < > ≤";
/// ...and after one of these, what it was asked for. The nearest word decides.
const ASKED_WORDS: &str = "request requested got given has have contains sent resulted provided received current you";
/// A limit may also be named just after its figure.
const TRAILING_LIMIT_WORDS: [&str; 4] = ["maximum", "limit", "context", "window"];
/// What follows these is an id, whose digits mean nothing.
const ID_WORDS: [&str; 5] = ["request id", "request_id", "requestid", "trace id", "trace_id"];

/// A number in a text, with the words around it.
pub(super) struct Figure<'a> {
    pub(super) value: u32,
    /// The text since the figure before.
    pub(super) lead: &'a str,
    /// The text from its start to the end of this figure's clause.
    pub(super) so_far: &'a str,
    rest: &'a str,
}

impl Figure<'_> {
    pub(super) fn is_limit(&self) -> bool {
        let words = self.lead.rsplit(|c: char| !(c.is_ascii_alphanumeric() || "_<>≤".contains(c)));
        let mut verdicts = words.filter(|word| lists(LIMIT_WORDS, word) || lists(ASKED_WORDS, word));
        let is_in_sum = self.rest.trim_start().starts_with('+') || self.lead.trim_end().ends_with('+');
        let next = self.rest.split([' ', '-']).find(|word| !matches!(*word, "" | "token")).unwrap_or_default();
        let is_named_after = TRAILING_LIMIT_WORDS.iter().any(|word| next.starts_with(word));
        is_named_after || !is_in_sum && verdicts.next().is_some_and(|word| lists(LIMIT_WORDS, word))
    }
}

/// `message` up to its request id. It must be in lower case.
pub(super) fn without_id(message: &str) -> &str {
    &message[..ID_WORDS.iter().filter_map(|words| message.find(words)).min().unwrap_or(message.len())]
}

/// The numbers of a text in lower case. The 1 that opens a range is none, nor is the HTTP status or a part of a name.
pub(super) fn figures(text: &str, status: u16) -> Vec<Figure<'_>> {
    let (mut figures, mut lead_start, mut end) = (Vec::new(), 0, 0);
    while let Some(start) = text[end..].find(|c: char| c.is_ascii_digit()).map(|at| end + at) {
        end = start + length_of_number(&text[start..]);
        let (before, rest) = (&text[..start], &text[end..]);
        let is_in_name = before.ends_with(|c: char| c.is_ascii_alphabetic() || "_-/".contains(c))
            || rest.starts_with(|c: char| c.is_ascii_alphabetic() || "_].".contains(c) && before.ends_with(['[', '.']));
        let value = text[start..end].replace(',', "").parse().ok();
        if let Some(value) = value.filter(|&value| !is_in_name && value != 1 && value != u32::from(status)) {
            let so_far = &text[..end + rest.find([',', '.', ';']).unwrap_or(rest.len())];
            figures.push(Figure { value, lead: &text[lead_start..start], so_far, rest });
            lead_start = end;
        }
    }
    figures
}

/// Of the number that opens `text`, with any commas between its thousands.
fn length_of_number(text: &str) -> usize {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let mut length = digits(text);
    while text[length..].strip_prefix(',').is_some_and(|group| digits(group) == 3) {
        length += ",000".len();
    }
    length
}
