//! Makes outputs and compresses them.

use dsanchor::compress::{Compressed, Original, Source, compress};
use dsanchor::config::CompressSettings;
use fastrand::Rng;

pub const SAVED: Original = Original { path: "/outputs/3fa9c1d27b04", whole: true };

pub fn with(settings: &CompressSettings, command: &str, output: impl AsRef<[u8]>) -> Compressed {
    compress(settings, Source::Command(command), output.as_ref(), 1, SAVED)
}

pub fn run(command: &str, output: impl AsRef<[u8]>) -> String {
    with(&CompressSettings::default(), command, output).text
}

pub fn lines(count: usize, line: impl FnMut(usize) -> String) -> String {
    (0..count).map(line).map(|line| line + "\n").collect()
}

pub fn word(rng: &mut Rng) -> String {
    (0..rng.usize(5..10)).map(|_| rng.lowercase()).collect()
}
