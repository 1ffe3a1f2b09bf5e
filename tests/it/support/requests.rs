//! Looks into a request, and has DeepSeek's own crates validate and render it.

use deepseek_recipe::openai::ChatCompletionRequest;
use deepseek_recipe::request::{ConversionOptions, ModelVersion, ProtocolRequest, ReasoningContentBehavior};
use deepseek_recipe_encoding::PromptEncoding;
use deepseek_recipe_encoding::dsv4::DeepseekV4Encoding;
use serde_json::Value;

use super::Request;

impl Request {
    pub fn body(&self) -> Value {
        serde_json::from_str(&self.raw).unwrap()
    }

    pub fn tools(&self) -> Vec<String> {
        let body = self.body();
        body["tools"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|tool| tool["function"]["name"].as_str().unwrap().into())
            .collect()
    }

    /// Each message's role and content.
    pub fn messages(&self) -> Vec<(String, String)> {
        let text = |message: &Value, field: &str| message[field].as_str().unwrap().to_owned();
        self.body()["messages"]
            .as_array()
            .unwrap()
            .iter()
            .map(|message| (text(message, "role"), text(message, "content")))
            .collect()
    }

    pub fn last_message(&self) -> String {
        self.messages().pop().unwrap().1
    }

    pub fn results(&self) -> Vec<String> {
        self.messages().into_iter().filter(|(role, _)| role == "tool").map(|(_, content)| content).collect()
    }

    /// The content of all the messages.
    pub fn text(&self) -> String {
        self.messages().into_iter().map(|(_, content)| content + "\n").collect()
    }

    /// What the model would see. Panics on a request that the API would refuse.
    pub fn prompt(&self) -> String {
        let options = ConversionOptions::default()
            .with_reasoning_content_behavior(ReasoningContentBehavior::Reject)
            .with_model_alias(self.body()["model"].as_str().unwrap(), ModelVersion::DeepseekV4Pro);
        let request: ChatCompletionRequest = serde_json::from_str(&self.raw).unwrap();
        DeepseekV4Encoding::new().render_conversation(&request.convert(options).unwrap().conversation).prompt
    }
}

/// Each prompt extends the one before, which is the condition for a cache hit.
#[track_caller]
pub fn assert_append_only(requests: &[Request]) {
    let prompts: Vec<String> = requests.iter().map(Request::prompt).collect();
    for (number, pair) in prompts.windows(2).enumerate() {
        // Two user messages in a row are merged, so the cue for a reply that never came is not part of the prefix.
        let before = pair[0].rsplit_once("<｜Assistant｜>").unwrap().0;
        assert!(pair[1].starts_with(before), "request {} of {} changed the prefix", number + 2, prompts.len());
    }
}
