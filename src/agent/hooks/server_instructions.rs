//! Puts what MCP servers say about their own use into the context.

use std::sync::Arc;

use super::hook::Hook;
use crate::agent::conversation::Conversation;
use crate::anchor::Section;
use crate::session::{Compaction, Entry};
use crate::tools::Mcp;

const CLOSING: &str = "</mcp_instructions>";

pub(super) struct ServerInstructions(pub(super) Arc<Mcp>);

impl Hook for ServerInstructions {
    fn context(&self, conversation: &Conversation) -> Vec<Section> {
        let section = |(server, instructions): (String, Option<String>)| {
            let topic = format!("the instructions of the MCP server {server}");
            let opening = format!("<mcp_instructions server={server:?}>\n");
            let body = match &instructions {
                Some(text) => text.replace(CLOSING, "<\\/mcp_instructions>") + "\n",
                // A resumed session does not wait for its servers. Until one is up, what it said before stands.
                None => {
                    last_told(conversation.entries(), &topic)?.split_once(&opening)?.1.split_once(CLOSING)?.0.into()
                }
            };
            Some(Section { topic, text: format!("{opening}{body}{CLOSING}"), from_project: true })
        };
        self.0.instructions().into_iter().filter_map(section).collect()
    }
}

/// The whole of the newest message that spoke of `topic`.
fn last_told<'a>(entries: &'a [Entry], topic: &str) -> Option<&'a str> {
    entries.iter().rev().find_map(|entry| {
        let (text, topics) = match entry {
            Entry::Head(head) => (&head.system, &head.topics),
            Entry::Notice { text, topics, .. } => (text, topics),
            Entry::Compaction(Compaction { context: Some(context), .. }) => (&context.text, &context.topics),
            _ => return None,
        };
        topics.contains_key(topic).then_some(text.as_str())
    })
}
