//! The context, told once and then kept true by appended news. Nothing already sent is rewritten.

use serde::Deserialize;

use super::phase::head;
use crate::session::{Briefing, Compaction, Entry, NoticeKind, Topics};
use crate::text::digest_name;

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
        digest_name(&self.text)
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
    let (mut told, mut by_messages) = (Topics::new(), Topics::new());
    for entry in entries {
        match entry {
            Entry::Head(head) => (told, by_messages) = (head.topics.clone(), Topics::new()),
            Entry::Notice { topics, .. } => by_messages.extend(topics.clone()),
            Entry::Compaction(Compaction { context: Some(context), .. }) => by_messages.clone_from(&context.topics),
            _ => {}
        }
    }
    told.extend(by_messages);
    told.retain(|_, digest| !digest.is_empty());
    told
}

/// A message with whatever differs between `context` and what a promoted session has been told, if anything does.
pub fn news(entries: &[Entry], context: &[Section]) -> Option<Entry> {
    let Briefing { text, topics } = update(&told(entries), context)?;
    Some(Entry::Notice { kind: NoticeKind::Context, text, topics })
}

/// One message that can take the place of all that a promoted session has been told of the context.
pub(crate) fn fresh_context(entries: &[Entry], context: &[Section]) -> Briefing {
    // The standard system prompt has the context in it, and a system prompt never changes.
    match head(entries).filter(|head| !head.topics.is_empty()) {
        Some(head) => update(&head.topics, context).unwrap_or_default(),
        None => whole(context),
    }
}

pub(super) fn whole(context: &[Section]) -> Briefing {
    Briefing { text: format!("<context>\n{}\n</context>", render(context)), topics: topics(context) }
}

fn update(told: &Topics, context: &[Section]) -> Option<Briefing> {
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
    (!topics.is_empty()).then_some(Briefing { text, topics })
}
