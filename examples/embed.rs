//! The agent inside another program, with a tool of that program's own and a scripted model in place of DeepSeek.
//!
//! Run it with `cargo run --example embed`. Leave `model` out, and the requests go to the server in the settings.

use std::sync::Arc;

use dsanchor::agent::{Agent, Event, Extras, Start};
use dsanchor::config::{Config, Paths};
use dsanchor::deepseek::{Script, ToolSpec};
use dsanchor::tools::{Call, Output, Tool, ToolError};
use serde_json::json;
use tokio_util::sync::CancellationToken;

struct CountWords;

#[dsanchor::async_trait]
impl Tool for CountWords {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new("count_words", "Count the words of a text.", json!({ "text": { "type": "string" } }), &["text"])
    }

    async fn run(&self, call: Call) -> Result<Output, ToolError> {
        let text = call.arguments["text"].as_str().ok_or("text must be a string")?;
        Ok(Output::text(text.split_whitespace().count().to_string()))
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Request #1 shows only the Minimal pair, so the new tool can be called from the second reply on.
    let model = Arc::new(Script::new([
        Script::call("bash", json!({ "command": "echo to be or not" })),
        Script::call("count_words", json!({ "text": "to be or not" })),
        Script::say("The script ends here."),
    ]));
    let scratch = tempfile::tempdir()?;
    let home = scratch.path();
    let config =
        Config::new(home, Paths { home: home.into(), config: home.join("config"), state: home.join("state") })?;
    let show_results = |event| {
        if let Event::ToolResult { name, text, .. } = event {
            println!("{name}: {text}");
        }
    };

    let extras = Extras { model: Some(model.clone()), tools: vec![Arc::new(CountWords)] };
    let mut agent = Agent::open_with(config, Start::New, Arc::new(show_results), extras)?;
    let outcome = agent.turn("How many words does the shell say?", &CancellationToken::new()).await;
    agent.close().await;
    println!("{}", outcome.result?);
    assert_eq!(model.requests()[2]["messages"][6]["content"], "4");
    Ok(())
}

#[test]
fn the_model_is_told_the_count() -> Result<(), Box<dyn std::error::Error>> {
    main()
}
