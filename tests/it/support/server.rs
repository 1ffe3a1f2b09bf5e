//! The scripted server of `verify --run`.

#[path = "../../../src/deepseek/stand_in/mod.rs"]
mod stand_in;

pub use stand_in::*;

/// About `bytes` of words that never fall into a loop, which the client would stop.
pub fn unrepeated(word: &str, bytes: usize) -> String {
    let mut text = String::new();
    while text.len() < bytes {
        text += &format!("{word} {} ", text.len());
    }
    text
}
