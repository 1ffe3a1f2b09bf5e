//! The line patterns of the tool tables. They need no compiling, and most fail on their first byte.
//!
//! A pattern matches a whole line. It ignores the line's indentation unless it starts with a space.
//!
//! | Sign | Matches |
//! |---|---|
//! | `*` | any text, as little as possible |
//! | `@` | a word: up to a blank or the pattern's next character |
//! | `#` | a number: digits and dots |
//! | `~` | any more of the character before it |
//! | `\` | the next character itself |

/// Longer lines match nothing, which bounds the cost of a match.
const LONGEST: usize = 4096;

/// What each `*`, `@` and `#` matched. A pattern with more than eight of them matches nothing.
#[derive(Clone, Copy, Default)]
pub struct Captures<'t>([&'t str; 8]);

impl Captures<'_> {
    /// The template with `$1` to `$8` filled in.
    pub fn expand(&self, template: &str) -> String {
        let mut parts = template.split('$');
        let mut text = parts.next().unwrap_or("").to_owned();
        for part in parts {
            let (index, rest) = part.split_at(1);
            text.extend([index.parse().map_or("", |index: usize| self.0[index - 1]), rest]);
        }
        text
    }
}

/// A line made ready for many patterns.
#[derive(Clone, Copy)]
pub struct Subject<'t> {
    indented: &'t str,
    trimmed: &'t str,
}

impl<'t> Subject<'t> {
    pub fn new(line: &'t str) -> Self {
        let indented = if line.len() > LONGEST { "" } else { line.trim_ascii_end() };
        Self { indented, trimmed: indented.trim_ascii_start() }
    }

    pub fn is_any(self, patterns: &[&str]) -> bool {
        patterns.iter().any(|pattern| self.captures(pattern).is_some())
    }

    #[inline]
    pub fn captures(self, pattern: &str) -> Option<Captures<'t>> {
        let pattern = pattern.as_bytes();
        let text = if pattern.first()? == &b' ' { self.indented } else { self.trimmed };
        let may_match = |sign: &u8, byte: &u8| sign == byte || matches!(sign, b'*' | b'@' | b'#' | b'~' | b'\\');
        let bytes = text.as_bytes();
        (may_match(pattern.first()?, bytes.first()?) && may_match(pattern.last()?, bytes.last()?))
            .then(|| scan(pattern, text))?
    }
}

fn scan<'t>(pattern: &[u8], text: &'t str) -> Option<Captures<'t>> {
    let bytes = text.as_bytes();
    let mut spans = [(0, 0); 8];
    let (mut sign, mut at, mut taken) = (0, 0, 0);
    // On a mismatch only the latest `*` takes more text. This is where the pattern goes on after it, and which
    // capture it fills.
    let mut star: Option<(usize, usize)> = None;
    loop {
        let run = |test: &dyn Fn(u8) -> bool| bytes[at..].iter().take_while(|byte| test(**byte)).count();
        let next = pattern.get(sign + 1).copied();
        let step = match pattern.get(sign) {
            None if at == bytes.len() => {
                return Some(Captures(spans.map(|(start, end)| text.get(start..end).unwrap_or(""))));
            }
            None => None,
            Some(b'*') => {
                star = Some((sign + 1, taken));
                Some((if next.is_none() { bytes.len() - at } else { 0 }, true))
            }
            Some(b'@') => Some((run(&|byte| byte > b' ' && Some(byte) != next), true)).filter(|(len, _)| *len > 0),
            Some(b'#') => Some((run(&|byte| byte.is_ascii_digit() || (byte == b'.' && next != Some(b'.'))), true))
                .filter(|_| bytes.get(at).is_some_and(u8::is_ascii_digit)),
            Some(b'~') => Some((run(&|byte| byte == pattern[sign - 1]), false)),
            Some(literal) => {
                sign += usize::from(*literal == b'\\');
                (bytes.get(at) == pattern.get(sign)).then_some((1, false))
            }
        };
        if let Some((len, captured)) = step {
            if captured {
                *spans.get_mut(taken)? = (at, at + len);
                taken += 1;
            }
            (sign, at) = (sign + 1, at + len);
        } else {
            let (after, capture) = star?;
            let rest = bytes.get(spans[capture].1 + 1..)?;
            let literal = pattern.get(after).filter(|sign| !b"@#\\".contains(sign));
            spans[capture].1 += 1 + literal.map_or(Some(0), |literal| memchr::memchr(*literal, rest))?;
            (sign, at, taken) = (after, spans[capture].1, capture + 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand(pattern: &str, line: &str, template: &str) -> Option<String> {
        Subject::new(line).captures(pattern).map(|captures| captures.expand(template))
    }

    #[test]
    fn signs_capture_in_order() {
        assert_eq!(expand("@ v# (*)", "  serde v1.0.3 (a (b))\r", "$3 $2 $1").as_deref(), Some("a (b) 1.0.3 serde"));
        assert_eq!(expand("==~ * ==~", "===== 3 失败 == x =====", "$1").as_deref(), Some("3 失败 == x"));
        assert_eq!(expand(r"\# pass #", "# pass 12", "$1").as_deref(), Some("12"));
    }

    #[test]
    fn a_pattern_matches_whole_lines_only() {
        assert_eq!(expand("test * ... ok", "test a ... ok, but slow", ""), None);
        assert_eq!(expand("@ ok", "two words ok", ""), None);
        assert_eq!(expand("  ok", "ok", ""), None);
    }
}
