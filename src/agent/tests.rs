//! Whole turns with no socket and no process: the model is in memory, and a tool of the tests' takes bash's place.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use bytes::Bytes;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::{Agent, Event, Extras, Start};
use crate::anchor::minimal_tool;
use crate::config::{Config, Paths, Permissions};
use crate::deepseek::{ApiError, Delta, Model, OnDelta, Reply, Script, ToolSpec, Usage};
use crate::tools::{Call, Effect, Output, Tool, ToolError};

const WINDOW: usize = 30_000;
const BYTES_PER_TOKEN: usize = 4;

/// Prints its command.
struct Echo;

#[async_trait]
impl Tool for Echo {
    fn spec(&self) -> ToolSpec {
        minimal_tool("bash")
    }

    fn effect(&self, _: &Value) -> Effect {
        Effect::Reads
    }

    async fn run(&self, call: Call) -> Result<Output, ToolError> {
        Ok(Output::text(call.arguments["command"].as_str().unwrap()))
    }
}

/// Refuses what does not fit its window, summarises on request, and otherwise says `done`.
struct Server {
    window: usize,
    accepted: Mutex<Vec<Value>>,
    refused: Mutex<usize>,
}

impl Server {
    fn with_window(window: usize) -> Arc<Self> {
        Arc::new(Self { window, accepted: Mutex::default(), refused: Mutex::default() })
    }

    fn last(&self) -> Vec<String> {
        contents(self.accepted.lock().unwrap().last().unwrap())
    }

    /// Everything that it was asked to summarise.
    fn summarised(&self) -> String {
        let requests: Vec<_> = self.accepted.lock().unwrap().iter().map(contents).collect();
        requests.iter().filter(|messages| asks_for_a_summary(messages)).map(|messages| messages.concat()).collect()
    }
}

#[async_trait]
impl Model for Server {
    async fn reply(&self, body: Bytes, on_delta: OnDelta<'_>) -> Result<Reply, ApiError> {
        let (request, tokens): (Value, _) = (serde_json::from_slice(&body).unwrap(), body.len() / BYTES_PER_TOKEN);
        if tokens + request["max_tokens"].as_u64().unwrap() as usize > self.window {
            *self.refused.lock().unwrap() += 1;
            let (window, prompt) = (Some(self.window as u32), Some(tokens as u32));
            return Err(ApiError::Overflow { window, prompt, message: "too long".into() });
        }
        on_delta(Delta::Usage(Usage { prompt_tokens: tokens as u64, total_tokens: tokens as u64, ..Usage::default() }));
        let mut accepted = self.accepted.lock().unwrap();
        let text = if asks_for_a_summary(&contents(&request)) {
            format!("SUMMARY-{}.", accepted.len())
        } else {
            "done".into()
        };
        accepted.push(request);
        Ok(Script::say(&text))
    }
}

fn contents(request: &Value) -> Vec<String> {
    request["messages"].as_array().unwrap().iter().map(|message| message["content"].as_str().unwrap().into()).collect()
}

fn asks_for_a_summary(messages: &[String]) -> bool {
    messages.last().unwrap().starts_with("<compaction>")
}

/// About `tokens` tokens between two marks.
fn prose(mark: &str, tokens: usize) -> String {
    format!("{mark} {}end of {mark}", "and ".repeat(tokens))
}

struct Project {
    config: Config,
    _home: TempDir,
}

impl Project {
    fn new(window: Option<usize>) -> Self {
        let home = tempfile::tempdir().unwrap();
        let (own, folder) = (home.path().join("own"), home.path().join("project"));
        std::fs::create_dir(&folder).unwrap();
        let mut config =
            Config::new(&folder, Paths { home: home.path().into(), config: own.clone(), state: own }).unwrap();
        config.settings.api.context_window = window.map(|window| window as u32);
        // Nothing can change, so no snapshot is taken.
        config.settings.permissions = Permissions::ReadOnly;
        Self { config, _home: home }
    }

    fn set_rules(&self, rules: &str) {
        std::fs::write(self.config.workspace.join("AGENTS.md"), rules).unwrap();
    }

    fn open(&self, start: Start, model: Arc<dyn Model>) -> Agent {
        let extras = Extras { model: Some(model), tools: vec![Arc::new(Echo)] };
        let no_warning = |event: Event| assert!(!matches!(event, Event::Warning { .. }), "{event:?}");
        Agent::open_with(self.config.clone(), start, Arc::new(no_warning), extras).unwrap()
    }
}

async fn say(agent: &mut Agent, prompt: &str) -> String {
    agent.turn(prompt, &CancellationToken::new()).await.result.unwrap()
}

async fn compact(agent: &mut Agent) -> bool {
    agent.compact(&CancellationToken::new()).await.unwrap()
}

#[tokio::test]
async fn a_turn_is_anchored_then_promoted_then_compacted() {
    let project = Project::new(Some(WINDOW));
    project.set_rules("RULE");
    // A call and its result are 6,000 tokens by the agent's estimate, so the fourth fills the window.
    let step = |n| Script::call("bash", json!({ "command": prose(&format!("STEP-{n}"), 2250) }));
    let script = Arc::new(Script::new((1..=4).map(step).chain(["SUMMARY", "done"].map(Script::say))));
    let mut agent = project.open(Start::New, script.clone());
    assert_eq!(say(&mut agent, "go").await, "done");

    let requests = script.requests();
    let tools = |request: &Value| request["tools"].as_array().unwrap().len();
    assert_eq!((contents(&requests[0]), tools(&requests[0])), (vec![crate::config::PERSONA.into(), "go".into()], 2));
    let promoted = contents(&requests[1]);
    assert!(tools(&requests[1]) > 2 && promoted[4].starts_with("<context>") && promoted[4].contains("RULE"));
    let asking = contents(&requests[4]);
    assert!(asks_for_a_summary(&asking) && asking.starts_with(&contents(&requests[3])));
    let starts: Vec<String> = contents(&requests[5]).iter().map(|text| text.chars().take(9).collect()).collect();
    assert_eq!(starts, ["You are a", "go", "<context>", "<summary>", "", "STEP-4 an"]);
}

#[tokio::test]
async fn the_first_and_newest_messages_stay_and_the_others_go_into_the_summary() {
    let (project, server) = (Project::new(Some(WINDOW)), Server::with_window(WINDOW));
    let messages: Vec<String> =
        (0..60).map(|n| prose(&format!("MESSAGE-{n}"), if n == 0 { 300 } else { 1500 })).collect();
    let mut agent = project.open(Start::New, server.clone());
    for (n, message) in messages.iter().enumerate() {
        say(&mut agent, message).await;
        assert!([0, n.saturating_sub(1), n].iter().all(|&kept| server.last().contains(&messages[kept])), "{n}");
    }
    let (last, summarised) = (server.last(), server.summarised());
    assert!(messages.iter().all(|message| last.contains(message) || summarised.contains(message)));
    assert_eq!(*server.refused.lock().unwrap(), 0);
}

#[tokio::test]
async fn compaction_leaves_one_fresh_context_with_or_without_the_anchor() {
    for (is_anchored, tag) in [(true, "<context>"), (false, "<update>")] {
        let (mut project, server) = (Project::new(Some(WINDOW)), Server::with_window(WINDOW));
        project.config.settings.anchor.enabled = is_anchored;
        let mut agent = project.open(Start::New, server.clone());
        say(&mut agent, "go").await;
        for n in 0..30 {
            project.set_rules(&prose(&format!("RULES-{n}"), 2000));
            say(&mut agent, "again").await;
        }
        assert!(compact(&mut agent).await);
        say(&mut agent, "last").await;
        let told: Vec<String> = server.last().into_iter().filter(|text| text.contains("RULES-")).collect();
        assert!(told.len() == 1 && told[0].starts_with(tag) && told[0].contains("RULES-29"), "{}", told.len());
    }
}

#[tokio::test]
async fn messages_that_stayed_in_a_large_window_are_summarised_in_a_small_one() {
    let (mut project, large) = (Project::new(None), Server::with_window(1 << 20));
    let messages: Vec<String> = (0..40).map(|n| prose(&format!("MESSAGE-{n}"), 2000)).collect();
    let mut agent = project.open(Start::New, large.clone());
    for message in &messages {
        say(&mut agent, message).await;
    }
    assert!(compact(&mut agent).await);
    agent.close().await;

    project.config.settings.api.context_window = Some(WINDOW as u32);
    let small = Server::with_window(WINDOW);
    say(&mut project.open(Start::Continue, small.clone()), "next").await;
    let (last, summarised) = (small.last(), small.summarised());
    assert!(messages.iter().all(|message| last.contains(message) || summarised.contains(message)));
    assert!(summarised.contains("SUMMARY-40."), "the earlier summary is carried over");
}

#[tokio::test]
async fn a_message_that_never_fitted_does_not_jam_the_session() {
    let (project, server) = (Project::new(Some(WINDOW)), Server::with_window(WINDOW));
    let mut agent = project.open(Start::New, server.clone());
    say(&mut agent, "go").await;
    assert!(agent.turn(&prose("HUGE", 2 * WINDOW), &CancellationToken::new()).await.result.is_err());
    assert_eq!(say(&mut agent, "never mind").await, "done");
    assert!(server.summarised().contains("end of HUGE") && server.last().contains(&"go".into()));
}

#[tokio::test]
async fn neither_does_a_first_message_or_what_was_run_before_it() {
    let (project, server) = (Project::new(Some(WINDOW)), Server::with_window(WINDOW));
    let mut agent = project.open(Start::New, server.clone());
    for n in 0..8 {
        agent.run_shell(&prose(&format!("RUN-{n}"), 3000), &CancellationToken::new()).await.unwrap();
    }
    assert!(agent.turn(&prose("HUGE", 2 * WINDOW), &CancellationToken::new()).await.result.is_err());
    assert_eq!([say(&mut agent, "never mind").await, say(&mut agent, "more").await], ["done"; 2]);
}

#[tokio::test]
async fn a_draft_that_fills_the_window_is_still_asked_for_again() {
    let project = Project::new(Some(WINDOW));
    project.set_rules("RULE");
    let script = Arc::new(Script::new([&prose("DRAFT", 17_000), "SUMMARY", "final"].map(Script::say)));
    assert_eq!(say(&mut project.open(Start::New, script.clone()), "go").await, "final");
    assert!(contents(&script.requests()[2]).last().unwrap().contains("Give your final answer"));
}

#[tokio::test]
async fn a_learnt_window_lasts_until_the_settings_choose_another() {
    let (mut project, server) = (Project::new(None), Server::with_window(WINDOW));
    say(&mut project.open(Start::New, server.clone()), "go").await;
    say(&mut project.open(Start::Continue, server.clone()), "again").await;
    assert_eq!(*server.refused.lock().unwrap(), 1);
    project.config.settings.api.context_window = Some(90_000);
    assert_eq!(project.open(Start::Continue, server).status().window, 90_000);
}

#[tokio::test]
async fn a_command_before_the_first_message_waits_for_promotion_also_after_an_undo() {
    let (project, server) = (Project::new(Some(WINDOW)), Server::with_window(WINDOW));
    let mut agent = project.open(Start::New, server.clone());
    for (command, told) in [("ONE", 1), ("TWO", 2)] {
        agent.run_shell(command, &CancellationToken::new()).await.unwrap();
        while agent.undo().await.unwrap().is_some() {}
        say(&mut agent, "go").await;
        assert_eq!(server.last()[1..], ["go"]);
        say(&mut agent, "more").await;
        assert_eq!(server.last().concat().matches("<command>").count(), told);
    }
}

#[tokio::test]
async fn a_programs_own_tool_is_kept_within_the_budget() {
    let project = Project::new(None);
    let flood: String = (0..20_000).map(|n| format!("row {}\n", n * 7919)).collect();
    let script = Arc::new(Script::new([Script::call("bash", json!({ "command": flood })), Script::say("done")]));
    say(&mut project.open(Start::New, script.clone()), "go").await;
    let result = &contents(&script.requests()[1])[3];
    assert!(result.len() <= 30_000 && result.contains("full output: "), "{}", result.len());
    // Lets the agent's aborted tasks close the folder of outputs. Under Wine, deleting an open folder never ends.
    tokio::task::yield_now().await;
}
