//! Which models take images, and what an image costs.

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::ImageReader;

use super::wire::ImageUrl;
use crate::config::Settings;

/// The model to suggest to someone whose own takes no images.
pub(crate) const IMAGE_MODEL: &str = "deepseek-flash";
/// A model with one of these in its name reads only text, whoever serves it.
const TEXT_ONLY: [&str; 5] = ["deepseek-v4-pro", "deepseek-v3", "deepseek-r1", "deepseek-chat", "deepseek-reasoner"];
/// The server scales an image up to this many pixels...
const FEWEST_PIXELS: f64 = 544.0 * 544.0;
/// ...and down to this many tokens.
const MOST_TOKENS: u64 = 1024;
/// A token stands for a square with sides of this many pixels.
const TOKEN_SIDE: f64 = 42.0;
/// So much base64 holds the header of most images, and of nearly all.
const HEADERS: [usize; 2] = [1 << 10, 96 << 10];

/// Whether the model is known to take no images. Any other is sent them, until its server refuses.
pub(crate) fn is_text_only(settings: &Settings) -> bool {
    let model = settings.model.to_lowercase();
    TEXT_ONLY.iter().any(|name| model.contains(name))
}

impl ImageUrl {
    /// About how many tokens it takes up in the window.
    pub fn tokens(&self) -> u64 {
        let Some((width, height)) = self.dimensions() else { return MOST_TOKENS };
        let scale = (FEWEST_PIXELS / (f64::from(width) * f64::from(height)).max(1.0)).sqrt().max(1.0);
        let [columns, rows] = [width, height].map(|side| (f64::from(side) * scale / TOKEN_SIDE).ceil() as u64);
        // One more token ends each row, and two enclose the image.
        (rows * (columns + 1) + 2).min(MOST_TOKENS)
    }

    /// Its width and height in pixels, unless it is on the web or has a very long header.
    pub fn dimensions(&self) -> Option<(u32, u32)> {
        let (_, data) = self.url.strip_prefix("data:")?.split_once(',')?;
        HEADERS.into_iter().find_map(|length| {
            let header = BASE64_STANDARD.decode(&data.as_bytes()[..data.len().min(length)]).ok()?;
            ImageReader::new(Cursor::new(header)).with_guessed_format().ok()?.into_dimensions().ok()
        })
    }
}
