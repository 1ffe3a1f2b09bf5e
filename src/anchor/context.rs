//! The context, told once and then kept true by appended news. Nothing already sent is rewritten.

use serde::Deserialize;

use crate::session::{Entry, NoticeKind, Topics};

/// One topic of the context.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Section {
    /// Stays the same when the text changes: `date`, or the path of an instruction file.
    pub topic: String,
    /// What the model reads.
    pub text: String,
    /// Whether this is an instruction file or the skill list, which `anchor.strip_context` withholds.
    #[serde(default)]
    pub from_project: bool,
}

impl Section {
    /// A fact about the environment.
    pub fn fact(topic: &str, text: impl Into<String>) -> Self {
        Self { topic: topic.into(), text: text.into(), from_project: false }
    }

    fn digest(&self) -> String {
        format!("{:016x}", xxhash_rust::xxh3::xxh3_64(self.text.as_bytes()))
    }
}

pub(super) fn render<'a>(sections: impl IntoIterator<Item = &'a Section>) -> String {
    let set_apart = |section: &Section| if section.from_project { "\n" } else { "" };
    let texts: Vec<String> = sections.into_iter().map(|section| [set_apart(section), &section.text].concat()).collect();
    texts.join("\n").trim_start().to_owned()
}

pub(super) fn topics<'a>(sections: impl IntoIterator<Item = &'a Section>) -> Topics {
    sections.into_iter().map(|section| (section.topic.clone(), section.digest())).collect()
}

/// What the next request tells of each topic.
pub fn told(entries: &[Entry]) -> Topics {
    let mut told = Topics::new();
    for entry in entries {
        match entry {
            Entry::Head(head) => told.clone_from(&head.topics),
            Entry::Notice { topics, .. } => told.extend(topics.clone()),
            _ => {}
        }
    }
    told.retain(|_, digest| !digest.is_empty());
    told
}

/// A message with whatever differs between `context` and what a promoted session has been told, if anything does.
pub fn news(entries: &[Entry], context: &[Section]) -> Option<Entry> {
    let told = told(entries);
    let changed = || context.iter().filter(|section| told.get(&section.topic) != Some(&section.digest()));
    let mut topics = topics(changed());
    let mut text = render(changed());
    for gone in told.keys().filter(|&topic| context.iter().all(|section| section.topic != *topic)) {
        text += &format!("\nNo longer applies: {gone}");
        topics.insert(gone.clone(), String::new());
    }
    let text = format!(
        "<update>\nThis adds to the context, and replaces what it said of the same things.\n{}\n</update>",
        text.trim()
    );
    (!topics.is_empty()).then_some(Entry::Notice { kind: NoticeKind::Context, text, topics })
}
