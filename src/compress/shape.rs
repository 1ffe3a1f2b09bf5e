//! What makes two lines alike: their template (the text less its numbers, times and ids) and, more
//! loosely, their outline and their words. Also what makes a line alarming, or the report of a failure.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

/// Splits lines into a template and fields, reusing its buffers.
#[derive(Default)]
pub struct Templater {
    /// Where the last line's numbers, times and ids are.
    pub fields: Vec<Range<usize>>,
    /// Whether the last line held an HTTP status of 400 or more.
    pub bad_status: bool,
    literal: Vec<u8>,
}

impl Templater {
    /// The hash of the line's template. Changing a digit inside a field never changes it.
    pub fn read(&mut self, line: &[u8]) -> u64 {
        self.fields.clear();
        self.literal.clear();
        self.bad_status = false;
        let mut done = 0;
        while let Some(digit) = line[done..].iter().position(u8::is_ascii_digit) {
            let field = field_around(line, done, done + digit);
            let before = &line[done..field.start];
            if field.len() == 3 && line[field.clone()].iter().all(u8::is_ascii_digit) && announces_status(before) {
                self.bad_status |= line[field.start] >= b'4';
                self.literal.extend_from_slice(&line[done..field.end]);
            } else {
                // Numbers are often padded to a column.
                self.literal.extend_from_slice(before.trim_ascii_end());
                self.literal.push(b'0');
                self.fields.push(field.clone());
            }
            done = field.end;
        }
        self.literal.extend_from_slice(&line[done..]);
        xxh3_64(&self.literal)
    }

    /// The last line's template, in which each field is a `0`.
    pub fn template(&self) -> &[u8] {
        &self.literal
    }
}

/// The word that holds the digit at `digit`, with the parts that make it one time, address, decimal or UUID.
fn field_around(line: &[u8], floor: usize, digit: usize) -> Range<usize> {
    let word_start =
        |to: usize| to - line[floor..to].iter().rev().take_while(|byte| byte.is_ascii_alphanumeric()).count();
    let is_hex = |part: &[u8]| part.len() >= 4 && part.iter().all(u8::is_ascii_hexdigit);
    let mut start = word_start(digit);
    while start > floor && line[start - 1] == b'-' && is_hex(&line[word_start(start - 1)..start - 1]) {
        start = word_start(start - 1);
    }
    let word_end = |from: usize| from + line[from..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
    let mut end = word_end(digit);
    // `libssl3` and `worker12` are a word and a number, not an id.
    let letters = &line[word_start(digit)..digit];
    if letters.len() >= 4 && !is_hex(letters) && line[digit..end].iter().all(u8::is_ascii_digit) {
        start = digit;
    }
    while let Some(joint @ (b'.' | b':' | b'-')) = line.get(end) {
        let part = &line[end + 1..word_end(end + 1)];
        if !(part.first().is_some_and(u8::is_ascii_digit) || (*joint == b'-' && is_hex(part))) {
            break;
        }
        end += 1 + part.len();
    }
    start..end
}

/// Whether a three-digit number after this text is an HTTP status. A status stays in the template, so that a 500
/// is never folded in with the 200s.
fn announces_status(before: &[u8]) -> bool {
    let key = &before[..before.len() - before.iter().rev().take_while(|byte| b"\":= ".contains(byte)).count()];
    let after_path =
        || before.ends_with(b" ") && key.rsplit(|byte| *byte == b' ').next().is_some_and(|word| word.starts_with(b"/"));
    before.ends_with(b"\" ")
        || [&b"tatus"[..], b"code", b"Code", b"->"].iter().any(|cue| key.ends_with(cue))
        || after_path()
}

/// A looser shape than the template: one bit for each word, set if the word is all letters. Lines that differ only
/// in names or paths have the same outline.
pub fn outline(line: &[u8]) -> u64 {
    let words = line.split(|byte| *byte == b' ').filter(|word| !word.is_empty()).take(24);
    words.fold(1, |outline, word| outline << 1 | u64::from(word.len() < 20 && word.iter().all(u8::is_ascii_alphabetic)))
}

/// The hashes of the line's plain words. Encoded data has none.
pub fn words(line: &[u8]) -> impl Iterator<Item = u64> {
    // Chinese has no blanks, so a whole phrase is a word.
    let is_plain = |word: &&[u8]| {
        ((3..20).contains(&word.len()) || matches!(word, [0xe4..=0xe9, ..])) && !word.iter().any(u8::is_ascii_digit)
    };
    let prose = if is_encoded(line) { &[] } else { line };
    prose.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric()).filter(is_plain).map(xxh3_64)
}

/// Whether the line looks like base64 or similar data, in which words such as "fail" appear by chance.
fn is_encoded(line: &[u8]) -> bool {
    line.len() > 40 && memchr::memchr2(b' ', b':', line).is_none() && line.is_ascii()
}

const ALARMS: &[&str] = &[
    "error",
    "fail",
    "fatal",
    "panic",
    "warn",
    "exception",
    "critical",
    "denied",
    "refused",
    "abort",
    "killed",
    "missing",
    "invalid",
    "cannot",
    "unable",
    "mismatch",
    "not found",
    "timed out",
    "错误",
    "失败",
    "异常",
    "警告",
    "拒绝",
];

/// Whether the line speaks of something going wrong.
pub fn is_alarming(line: &[u8]) -> bool {
    /// A hash of three bytes that ignores their case.
    const fn slot(start: &[u8]) -> usize {
        ((start[0] as usize & 31) << 7) ^ ((start[1] as usize & 31) << 4) ^ (start[2] as usize & 31)
    }
    // Ruling out most places by one look-up keeps this fast enough for floods.
    static MAY_START: [bool; 4096] = {
        let (mut table, mut index) = ([false; 4096], 0);
        while index < ALARMS.len() {
            table[slot(ALARMS[index].as_bytes())] = true;
            index += 1;
        }
        table
    };
    let has = |at: usize, word: &str| {
        line.get(at..at + word.len()).is_some_and(|text| text.eq_ignore_ascii_case(word.as_bytes()))
    };
    let starts_alarm = |(at, start)| MAY_START[slot(start)] && ALARMS.iter().any(|word| has(at, word));
    !is_encoded(line) && line.windows(3).enumerate().any(starts_alarm)
}

/// Like `is_alarming`, but not for a word in a name such as `errors/io.rs` or `test_missing_key`.
pub fn sounds_alarming(line: &str) -> bool {
    let prose = || line.split(' ').filter(|word| !word.contains(['/', '_'])).collect::<Vec<_>>().join(" ");
    is_alarming(line.as_bytes()) && is_alarming(prose().as_bytes())
}

/// Whether the line reports a failure, and does not merely have such a word in a name or a count of none.
pub fn is_failure(line: &str) -> bool {
    let is_grade = |word: &str| {
        let bare =
            word.trim_start_matches(['#', '[', '(', '*']).split(|c: char| !c.is_alphabetic()).next().unwrap_or("");
        let grades = ["error", "fail", "failed", "failure", "fatal", "panic"];
        let is_label = word.contains([':', ']']) || bare.chars().all(char::is_uppercase);
        let is_type = ["Error", "Exception"].iter().any(|ending| word.trim_end_matches(':').ends_with(ending));
        is_type || (is_label && !word.contains('-') && grades.iter().any(|grade| grade.eq_ignore_ascii_case(bare)))
    };
    let has_phrase = || {
        [": error ", "Failed ", " panicked ", "失败", "错误"].iter().any(|phrase| line.contains(phrase))
            || (line.contains(" failed") && !line.contains(" 0 failed"))
    };
    let starts = |marks: &[&str]| marks.iter().any(|mark| line.trim_ascii_start().starts_with(mark));
    starts(&["✕", "✖", "✗", "✘", "×", "●", "not ok ", "error ", "Traceback ("])
        || (is_alarming(line.as_bytes())
            && !starts(&["✓", "✔", "ok "])
            && (has_phrase() || line.split_whitespace().any(is_grade)))
}

/// The lines around a failure, which say where and why. They stop short of `end`.
pub fn surroundings(failure: usize, end: usize) -> Range<usize> {
    const BEFORE: usize = 3;
    const AFTER: usize = 13;
    failure.saturating_sub(BEFORE)..end.min(failure + 1 + AFTER)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn alike(a: &str, b: &str) -> bool {
        let mut templater = Templater::default();
        templater.read(a.as_bytes()) == templater.read(b.as_bytes())
    }

    #[test]
    fn numbers_times_and_ids_are_not_part_of_a_template() {
        assert!(alike("10:15:01 job 7 took 0.5ms", "23:59:59 job 1234 took 12ms"));
        assert!(alike("id=6f1c2a9e-abcd-4f00-8a11-0c5e77d1b2aa ok", "id=abcdefab-12cd-4abc-beef-ffffffffffff ok"));
    }

    #[test]
    fn words_and_statuses_are() {
        assert!(!alike("job 7 done", "job 7 lost"));
        assert!(!alike("unpacked libssl3", "unpacked libxml2"));
        assert!(!alike(r#""GET /a" 200 3ms"#, r#""GET /a" 500 3ms"#));
        assert!(!alike(r#"{"status":200}"#, r#"{"status":503}"#));
    }
}
