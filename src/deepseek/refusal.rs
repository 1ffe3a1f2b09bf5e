//! Works out from a refusal what would have to change in the request.
//!
//! No two servers word these alike, and their words change between versions. So a refusal is read by what it is about,
//! and never matched as a whole sentence.

use super::complaint::Complaint;
use super::error::ApiError;
use super::figures::{Figure, figures, without_id};
use super::wire::OptionalField;

const MODERATION: &str = "exists risk|moderation|content_filter|content filter|content policy|content_policy|\
                          management policy|data_inspection|datainspection|inappropriate|sensitive content|\
                          sensitive information|sensitivecontent|flagged|敏感";
const OUTPUT_CAP: &str = "max_tokens|max tokens|maxtokens|new_tokens|completion_tokens|completion tokens|max_output|\
                          output token|output length|output limit";
const PROMPT: &str = "context|prompt|input|messages|conversation|sequence|seq_len|model_len|total_tokens|total tokens|\
                      in total|输入|上下文";
/// Validators call the value of any field the input. That is not the prompt.
const ANY_VALUE: &str = "input should|invalid input|input validation|'input'|\"input\"|input_value|input_type";
const LENGTH: &str = "token|length|long|window|size|large|长";
const EXCESS: &str = "exceed|too l|too many|than|maximum|limit|range|at most|reduce|overflow|fit|<=|超|过长";
/// These limit the tokens of a period, not of a request.
const RATE: &str = "rate limit|rate_limit|per min|per day|daily|monthly";
const UNKNOWN: &str = "unsupported|not supported|unrecognized|unknown|not permitted";
const IMAGES: &str = "image|multimodal";
const MISSING: &str = "passed back|missing|is required";
/// How a refusal may name each field, or its value.
const FIELDS: [(OptionalField, &str); 4] = [
    (OptionalField::Thinking, "thinking"),
    (OptionalField::ReasoningEffort, "effort|'max'|\"max\"|`max`"),
    (OptionalField::StreamOptions, "stream_options|include_usage"),
    (OptionalField::ReasoningContent, "reasoning_content"),
];
/// A smaller limit is about something else, such as the length of a name.
const SMALLEST_WINDOW: u32 = 256;

/// `asked` is the request's `max_tokens`. `None` if the refusal is not one that another request could avoid.
pub(super) fn understand(status: u16, complaint: &Complaint, asked: u32) -> Option<ApiError> {
    let text = format!("{}{}", without_id(&complaint.message.to_lowercase()), complaint.labels.to_lowercase());
    let text = ANY_VALUE.split('|').fold(text, |text, words| text.replace(words, ""));
    let message = complaint.message.clone();
    let about_length = || about_length(&text, status, asked, message.clone());
    match status {
        400 | 403 | 422 | 451 if mentions(&text, MODERATION) => Some(ApiError::Moderated { message }),
        // Some servers give this as a fault of their own, but no retry would help.
        200 | 500.. if mentions(&text, IMAGES) && mentions(&text, UNKNOWN) => {
            Some(ApiError::Refused { status, message })
        }
        400 | 422 => about_length().or_else(|| about_fields(&text, message)),
        413 => about_length().or(Some(ApiError::Overflow { window: None, prompt: None, message })),
        // These mostly mean something else, so only a limit in figures counts.
        200 | 402 | 500.. => about_length().filter(|error| {
            matches!(error, ApiError::Overflow { window: Some(_), .. } | ApiError::CapTooHigh { cap: Some(_), .. })
        }),
        _ => None,
    }
}

fn about_length(text: &str, status: u16, asked: u32, message: String) -> Option<ApiError> {
    if mentions(text, RATE) {
        return None;
    }
    let figures = figures(text, status);
    let limit = figures.iter().filter(|figure| figure.is_limit()).min_by_key(|it| (it.value == asked, it.value));
    // What comes after the limit is advice, which may name anything.
    let is_about_cap = |text: &str| mentions(text, OUTPUT_CAP) && !mentions(text, PROMPT);
    if is_about_cap(text) || limit.is_some_and(|limit| is_about_cap(limit.so_far)) {
        let lower = || figures.iter().map(|figure| figure.value).filter(|&value| value < asked).max();
        return Some(match limit.map(|limit| limit.value).filter(|&cap| cap < asked).or_else(lower) {
            None if mentions(text, UNKNOWN) => ApiError::Unwanted { fields: vec![OptionalField::MaxTokens], message },
            cap => ApiError::CapTooHigh { cap, message },
        });
    }
    let window = limit.map(|limit| limit.value);
    let is_about_size = mentions(text, PROMPT) && mentions(text, LENGTH)
        || status != 402 && mentions(text, "tokens|token count|token limit");
    let is_overflow = is_about_size && mentions(text, EXCESS);
    (is_overflow && window.is_none_or(|window| window >= SMALLEST_WINDOW)).then(|| {
        let prompt = prompt_tokens(&figures, window, asked);
        ApiError::Overflow { window, prompt, message }
    })
}

/// The first figure that is neither the limit nor ours is the prompt's size, alone or with `max_tokens`.
fn prompt_tokens(figures: &[Figure<'_>], window: Option<u32>, asked: u32) -> Option<u32> {
    let window = window?;
    let size = figures.iter().find(|figure| ![window, asked].contains(&figure.value))?;
    let repeats_asked = figures.iter().any(|figure| figure.value == asked);
    let is_sum = size.lead.contains("total") || size.lead.contains("requested") && repeats_asked;
    match size.value.checked_sub(asked) {
        _ if size.lead.contains("at least") => None,
        Some(prompt) if is_sum => Some(prompt),
        _ => Some(size.value),
    }
}

fn about_fields(text: &str, message: String) -> Option<ApiError> {
    let place = |names: &str| names.split('|').filter_map(|name| text.find(name)).min();
    let mut named: Vec<_> = FIELDS.iter().filter_map(|(field, names)| Some((place(names)?, *field))).collect();
    named.sort_by_key(|(place, _)| *place);
    let fields: Vec<_> = named.into_iter().map(|(_, field)| field).collect();
    (!fields.is_empty() && !mentions(text, MISSING)).then_some(ApiError::Unwanted { fields, message })
}

fn mentions(text: &str, any_of: &str) -> bool {
    any_of.split('|').any(|words| text.contains(words))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ASKED: u32 = 12_000;

    fn read(said: &str) -> Option<ApiError> {
        understand(400, &Complaint::read(said), ASKED)
    }

    #[test]
    fn an_overflow_gives_the_window_and_any_true_count_of_the_prompt() {
        let counted = [
            "maximum context length is 16000 tokens. However, you requested 21000 tokens (9000 in the messages, 12000 in the completion)",
            "'max_tokens' is too large: 12000. This model's maximum context length is 16000 tokens and your request has 9000 input tokens (12000 > 16000 - 9000)",
            "Prompt contains 9000 tokens, too large for model with 16000 maximum context length",
            "Token count (9000) exceeds what is allowed (16000)",
            "max_total_tokens (21000) must be less than or equal to max_seq_len (16000)",
            "input length and `max_tokens` exceed context limit: 9000 + 12000 > 16000",
            "`inputs` tokens + `max_new_tokens` must be <= 16000. Given: 9000 `inputs` tokens and 12000 `max_new_tokens`",
            "Context too long for deepseek-v4-0813: you sent 9,000 tokens, and the limit is 16,000. Request ID: 77",
            r#"{"error":{"message":"the request exceeds the available context size","n_prompt_tokens":9000,"n_ctx":16000}}"#,
        ];
        let uncounted = [
            "max_tokens=12000 cannot be greater than max_model_len=max_total_tokens=16000",
            "maximum context length is 16000 tokens. However, you requested 12000 output tokens and your prompt contains at least 4001 input tokens",
            "<400> Range of input length should be [1, 16000]",
        ];
        for (wordings, count) in [(&counted[..], Some(9000)), (&uncounted[..], None)] {
            for said in wordings {
                let Some(ApiError::Overflow { window, prompt, .. }) = read(said) else { panic!("{said}") };
                assert_eq!((window, prompt), (Some(16_000), count), "{said}");
            }
        }
        assert!(matches!(read("Input token exceed the limit"), Some(ApiError::Overflow { window: None, .. })));
    }

    #[test]
    fn an_output_cap_is_not_taken_for_the_window() {
        for said in [
            "the valid range of max_tokens is [1, 8192]",
            r#"{"error":{"message":"expected a value <= 8192, but got 12000 instead. Request id: 0217","param":"max_tokens"}}"#,
            "max_completion_tokens is too large: 12000.This model supports at most 8192 completion tokens.",
            "`max_tokens` must be less than or equal to `8192`, which is less than the `context_window`",
            "fewer max_tokens. You requested up to 12000 tokens, but can only afford 8192.",
            r#"{"detail":[{"loc":["body","max_tokens"],"msg":"Input should be less than or equal to 8192","input":12000}]}"#,
            "max_tokens 不能超过8192",
        ] {
            assert!(matches!(read(said), Some(ApiError::CapTooHigh { cap: Some(8192), .. })), "{said}");
        }
    }

    #[test]
    fn a_refusal_of_something_else_teaches_nothing() {
        for said in [
            "context deadline exceeded",
            "Invalid 'messages[2].tool_calls[0].id': string too long. Expected maximum length 40",
            "Rate limit of 30000 input tokens per minute exceeded",
            "The `reasoning_content` in the thinking mode must be passed back to the API.",
            "Unrecognized request argument supplied: tools",
        ] {
            assert_eq!(read(said), None, "{said}");
        }
    }
}
