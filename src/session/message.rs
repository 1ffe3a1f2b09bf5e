//! What the user wrote.

use serde::{Deserialize, Serialize};

use crate::deepseek::{Content, ImageUrl, Part};

/// A message of the user's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "Written", into = "Written")]
pub struct UserMessage {
    /// Its text and images, in order.
    pub parts: Vec<Part>,
}

impl UserMessage {
    /// Its text, without the images.
    pub fn text(&self) -> String {
        let texts = self.parts.iter().filter_map(|part| match part {
            Part::Text { text } => Some(text.as_str()),
            Part::ImageUrl { .. } => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }

    /// Its images.
    pub fn images(&self) -> impl Iterator<Item = &ImageUrl> {
        self.parts.iter().filter_map(Part::image)
    }

    /// The message as a request has it.
    pub fn content(&self) -> Content<'_> {
        match self.parts.as_slice() {
            [Part::Text { text }] => Content::Text(text.into()),
            parts => Content::Parts(parts),
        }
    }
}

impl From<String> for UserMessage {
    fn from(text: String) -> Self {
        Self { parts: vec![Part::Text { text }] }
    }
}

impl<T: AsRef<str> + ?Sized> From<&T> for UserMessage {
    fn from(text: &T) -> Self {
        text.as_ref().to_owned().into()
    }
}

/// In a log, `"text": "..."` is short for a list of one text part.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Written {
    Text { text: String },
    Parts { parts: Vec<Part> },
}

impl From<Written> for UserMessage {
    fn from(written: Written) -> Self {
        match written {
            Written::Text { text } => text.into(),
            Written::Parts { parts } => Self { parts },
        }
    }
}

impl From<UserMessage> for Written {
    fn from(UserMessage { mut parts }: UserMessage) -> Self {
        match parts.as_mut_slice() {
            [Part::Text { text }] => Self::Text { text: std::mem::take(text) },
            _ => Self::Parts { parts },
        }
    }
}
