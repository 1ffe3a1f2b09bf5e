//! `subagent`: hands a task to a fresh anchored session, and returns only its report.

use futures_util::FutureExt;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::compress::Source;
use crate::deepseek::ToolSpec;
use crate::tools::tool::{Running, Tool};
use crate::tools::{Call, Effect, Output};

pub(super) struct Subagent;

#[derive(Deserialize)]
struct Arguments {
    prompt: String,
}

impl Tool for Subagent {
    fn spec(&self) -> ToolSpec {
        super::spec(
            "subagent",
            "Give a self-contained task to a fresh agent with your tools and files, and get back only its report. Good \
             for wide searches and independent parts. Several calls in one reply run at once.",
            json!({
                "description": { "type": "string", "description": "A few words for the user." },
                "prompt": { "type": "string", "description": "The whole task: it sees nothing of this conversation." },
            }),
            &["description", "prompt"],
        )
    }

    fn effect(&self, _: &Value) -> Effect {
        Effect::Delegates
    }

    fn run(&self, call: Call) -> Running<'_> {
        async move {
            let Arguments { prompt } = call.parse()?;
            if prompt.trim().is_empty() {
                return Err("prompt must be a non-empty string".into());
            }
            let report = call.toolbox.host.delegate(&call, prompt).await;
            Ok(Output {
                is_error: report.is_error,
                bill: report.bill,
                ..call.toolbox.capture(Source::Other).of(&report.text)
            })
        }
        .boxed()
    }
}
