//! Puts a reply together from the chunks of its stream.

use std::collections::HashSet;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::error::ApiError;
use super::model::Delta;
use super::repetition::has_begun_to_loop;
use super::wire::{Reply, ToolCall, Usage};

/// Of text, reasoning and arguments together. It is several times what the largest output cap allows.
const LARGEST_REPLY: usize = 16 << 20;
const REPEATED_ITSELF: &str = message!("it kept repeating itself");

/// A reply in the making.
#[derive(Default)]
pub(super) struct Assembly {
    reply: Reply,
    /// The stream's own index of each call.
    indexes: Vec<Option<u64>>,
    finish_reason: Option<String>,
    bytes: usize,
    is_looping: bool,
}

impl Assembly {
    /// Takes in the data of one event. Fails with the server's error as it came, or with what is wrong with the data.
    pub(super) fn absorb(&mut self, data: &str, on_delta: &mut impl FnMut(Delta)) -> Result<(), String> {
        let chunk: Chunk = serde_json::from_str(data).map_err(|error| tr!("the reply was garbled: {error}", error))?;
        if chunk.error.is_some() {
            return Err(data.into());
        }
        if let Some(usage) = chunk.usage {
            on_delta(Delta::Usage(usage.into()));
        }
        let Some(choice) = chunk.choices.into_iter().flatten().next() else { return Ok(()) };
        self.finish_reason = filled(choice.finish_reason).or(self.finish_reason.take());
        let delta = choice.delta.unwrap_or_default();
        if let Some(reasoning) = filled(delta.reasoning_content).or(filled(delta.reasoning)) {
            self.reply.reasoning.push_str(&reasoning);
            self.bytes += reasoning.len();
            self.is_looping |= has_begun_to_loop(&self.reply.reasoning, reasoning.len());
            on_delta(Delta::Reasoning(reasoning));
        }
        if let Some(text) = filled(delta.content).or(filled(delta.refusal)) {
            self.reply.text.push_str(&text);
            self.bytes += text.len();
            self.is_looping |= has_begun_to_loop(&self.reply.text, text.len());
            on_delta(Delta::Text(text));
        }
        for piece in delta.tool_calls.into_iter().flatten() {
            self.extend_call(piece);
            on_delta(Delta::Call);
        }
        Ok(())
    }

    /// Fails if the reply is not worth reading any further.
    pub(super) fn check_runaway(&self) -> Result<(), ApiError> {
        match self.bytes {
            bytes if self.is_looping => Err(ApiError::Runaway { cause: REPEATED_ITSELF, bytes }),
            bytes if bytes > LARGEST_REPLY => Err(ApiError::Runaway { cause: message!("it passed 16 MiB"), bytes }),
            _ => Ok(()),
        }
    }

    /// Gateways omit or reuse the index and repeat the id and name, so a new id is what marks a new call.
    fn extend_call(&mut self, piece: CallPiece) {
        let (id, function) = (filled(piece.id), piece.function.unwrap_or_default());
        let name = filled(function.name);
        let calls = &mut self.reply.calls;
        let latest = self.indexes.iter().rposition(|&index| piece.index.is_none() || index == piece.index);
        let continued = latest.filter(|&at| name.is_none() || id.as_ref().is_none_or(|id| *id == calls[at].id));
        let at = continued.unwrap_or_else(|| {
            self.indexes.push(piece.index);
            calls.push(ToolCall { id: id.unwrap_or_default(), ..ToolCall::default() });
            calls.len() - 1
        });
        if let Some(name) = name {
            calls[at].name = name;
        }
        let arguments = function.arguments.unwrap_or_default();
        self.bytes += arguments.len();
        calls[at].arguments.push_str(&arguments);
    }

    /// The reply, if the model brought it to an end, by itself or at the output cap. The stream has said `[DONE]`.
    pub(super) fn conclude(mut self) -> Result<Reply, ApiError> {
        let mut ids = HashSet::new();
        for call in &mut self.reply.calls {
            while call.id.is_empty() || !ids.insert(call.id.clone()) {
                call.id = ToolCall::new_id();
            }
        }
        let reason = self.finish_reason.map(|reason| reason.to_lowercase());
        let says = |any_of: &[&str]| reason.iter().any(|reason| any_of.iter().any(|word| reason.contains(word)));
        match &reason {
            _ if says(&["repetition"]) => Err(ApiError::Runaway { cause: REPEATED_ITSELF, bytes: self.bytes }),
            Some(reason) if says(&["insufficient", "abort", "error", "cancel", "time", "incomplete"]) => {
                Err(ApiError::passing(tr!("the server gave up on the reply ({reason})", reason)))
            }
            _ if says(&["length", "max_", "token_limit", "context"]) => Ok(Reply { cut_off: true, ..self.reply }),
            _ if says(&["stop", "eos", "end", "complete", "tool_call", "tool_use", "function_call"]) => Ok(self.reply),
            Some(reason) => Err(ApiError::Refused {
                status: 200,
                message: tr!("the server ended the reply early ({reason})", reason),
            }),
            None if self.reply.calls.iter().all(ToolCall::is_well_formed) => Ok(self.reply),
            None => Err(ApiError::passing(tr!("the reply ended unfinished"))),
        }
    }
}

fn filled(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}

#[derive(Deserialize)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Option<ReportedUsage>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Pieces>,
    finish_reason: Option<String>,
}

#[derive(Default, Deserialize)]
struct Pieces {
    content: Option<String>,
    refusal: Option<String>,
    reasoning_content: Option<String>,
    /// What OpenRouter and vLLM call it.
    reasoning: Option<String>,
    tool_calls: Option<Vec<CallPiece>>,
}

#[derive(Deserialize)]
struct CallPiece {
    index: Option<u64>,
    id: Option<String>,
    function: Option<FunctionPiece>,
}

#[derive(Default, Deserialize)]
struct FunctionPiece {
    name: Option<String>,
    arguments: Option<String>,
}

#[derive(Deserialize)]
struct ReportedUsage {
    prompt_tokens: Option<u32>,
    completion_tokens: Option<u32>,
    prompt_cache_hit_tokens: Option<u32>,
    prompt_tokens_details: Option<PromptDetails>,
}

#[derive(Deserialize)]
struct PromptDetails {
    cached_tokens: Option<u32>,
}

impl From<ReportedUsage> for Usage {
    fn from(reported: ReportedUsage) -> Self {
        let count = |tokens: Option<u32>| u64::from(tokens.unwrap_or(0));
        let (prompt, completion) = (count(reported.prompt_tokens), count(reported.completion_tokens));
        let hits = count(reported.prompt_cache_hit_tokens.or_else(|| reported.prompt_tokens_details?.cached_tokens));
        Self::of(prompt, hits, completion)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn calls_of(pieces: &[Value]) -> Vec<ToolCall> {
        let mut assembly = Assembly::default();
        for piece in pieces {
            let chunk = json!({ "choices": [{ "delta": { "tool_calls": [piece] }, "finish_reason": "tool_calls" }] });
            assembly.absorb(&chunk.to_string(), &mut |_| ()).unwrap();
        }
        assembly.conclude().unwrap().calls
    }

    fn piece(index: Option<u64>, id: &str, name: &str, arguments: &str) -> Value {
        json!({ "index": index, "id": id, "function": { "name": name, "arguments": arguments } })
    }

    #[test]
    fn calls_are_told_apart_however_a_gateway_indexes_them() {
        for (first, second) in [(Some(0), Some(1)), (Some(0), Some(0)), (None, None)] {
            let calls = calls_of(&[
                piece(first, "a", "read", "{"),
                piece(first, "", "", "}"),
                piece(second, "b", "grep", "["),
                piece(second, "b", "grep", "]"),
            ]);
            let seen: Vec<_> =
                calls.iter().map(|call| format!("{} {} {}", call.id, call.name, call.arguments)).collect();
            assert_eq!(seen, ["a read {}", "b grep []"]);
        }
    }

    #[test]
    fn missing_and_repeated_ids_are_replaced() {
        let calls =
            calls_of(&[piece(Some(0), "a", "x", ""), piece(Some(1), "a", "x", ""), piece(Some(2), "", "x", "")]);
        let ids: HashSet<&str> = calls.iter().map(|call| call.id.as_str()).collect();
        assert!(ids.len() == 3 && ids.contains("a") && !ids.contains(""));
    }

    #[test]
    fn usage_may_come_last_and_under_other_names() {
        let mut assembly = Assembly::default();
        let chunk = r#"{"choices":[],"usage":{"prompt_tokens":10,"prompt_tokens_details":{"cached_tokens":4}}}"#;
        let mut deltas = Vec::new();
        assembly.absorb(chunk, &mut |delta| deltas.push(delta)).unwrap();
        let [Delta::Usage(usage)] = deltas[..] else { panic!("{deltas:?}") };
        assert_eq!((usage.prompt_cache_hit_tokens, usage.prompt_cache_miss_tokens), (4, 6));
    }
}
