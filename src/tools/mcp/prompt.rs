//! A server's prompt, as a command that the user types.

use rmcp::ServiceError;
use rmcp::model::{GetPromptRequestParams, GetPromptResponse, JsonObject};
use serde_json::Value;

use super::content::part_text;
use super::remote_tool::full_name;
use super::server::Server;
use crate::bash_syntax::typed_words;
use crate::text::items;

pub(super) struct Prompt<'a> {
    server: &'a Server,
    own_name: &'a str,
    listed: &'a Value,
}

impl<'a> Prompt<'a> {
    pub(super) fn all_of(server: &'a Server) -> impl Iterator<Item = Self> {
        let listed = server.offer.get().into_iter().flat_map(|offer| &offer.prompts);
        listed.filter_map(move |listed| Some(Self { server, own_name: listed["name"].as_str()?, listed }))
    }

    /// Without the slash.
    pub(super) fn command(&self) -> String {
        full_name(&self.server.name, self.own_name)
    }

    pub(super) fn purpose(&self) -> String {
        let said = [&self.listed["description"], &self.listed["title"]].into_iter().filter_map(Value::as_str);
        let first_line = said.flat_map(str::lines).map(str::trim).find(|line| !line.is_empty());
        first_line
            .map_or_else(|| tr!("A prompt of {server}", server = self.server.name), |line| self.server.redact(line))
    }

    /// The message that the server makes of what was typed after the command.
    pub(super) async fn message(&self, typed: &str) -> Result<String, String> {
        let wanted = items(&self.listed["arguments"]);
        let request = GetPromptRequestParams::new(self.own_name).with_arguments(fill(wanted, typed)?);
        let answer = self.server.ask(async |peer| match peer.get_prompt_once(request).await? {
            GetPromptResponse::Complete(result) => Ok(serde_json::to_value(result).unwrap_or_default()),
            _ => Err(ServiceError::UnexpectedResponse),
        });
        let answer = answer.await.map_err(|cause| self.server.redact(&cause))?;
        let messages = items(&answer["messages"]).iter().map(|message| {
            // All of it becomes one message of the user's, so another's words are marked.
            let speaker = if message["role"] == "assistant" { "Assistant: " } else { "" };
            format!("{speaker}{}", self.server.redact(&part_text(&message["content"])))
        });
        let unused = wanted.is_empty().then(|| typed.to_owned());
        let text = messages.chain(unused).collect::<Vec<_>>().join("\n\n").trim().to_owned();
        if text.is_empty() { Err(tr!("the server's prompt is empty").into()) } else { Ok(text) }
    }
}

/// The words fill the arguments in order, and the last argument takes all that are left.
fn fill(wanted: &[Value], typed: &str) -> Result<JsonObject, String> {
    let (mut words, mut filled) = (typed_words(typed).into_iter(), JsonObject::new());
    for (index, argument) in wanted.iter().enumerate() {
        let name = argument["name"].as_str().unwrap_or_default();
        let taken: Vec<String> = words.by_ref().take(if index + 1 < wanted.len() { 1 } else { usize::MAX }).collect();
        if !taken.is_empty() {
            filled.insert(name.into(), taken.join(" ").into());
        } else if argument["required"] == true {
            let names: Vec<&str> = wanted.iter().filter_map(|argument| argument["name"].as_str()).collect();
            return Err(tr!(
                "the argument `{name}` is missing; the prompt takes: {names}",
                name,
                names = names.join(", ")
            ));
        }
    }
    Ok(filled)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_typed_word_lands_in_an_argument() {
        let wanted = [json!({ "name": "issue", "required": true }), json!({ "name": "focus" })];
        let filled = |typed| fill(&wanted, typed).map(Value::Object);
        assert_eq!(filled("'a b' \"c d\""), Ok(json!({ "issue": "a b", "focus": "c d" })));
        assert_eq!(filled("#12 error handling"), Ok(json!({ "issue": "#12", "focus": "error handling" })));
        assert_eq!(filled("12 what's wrong"), Ok(json!({ "issue": "12", "focus": "what's wrong" })));
        assert_eq!(filled("12"), Ok(json!({ "issue": "12" })));
        assert_eq!(filled(" ").unwrap_err(), "the argument `issue` is missing; the prompt takes: issue, focus");
    }
}
