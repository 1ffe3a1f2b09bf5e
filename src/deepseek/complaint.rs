//! Finds what a server said in the body of an error, however it is wrapped.

use serde_json::Value;

use crate::text::one_line;

/// Enough for any explanation. Some servers go on to quote the whole request.
const LONGEST_MESSAGE: usize = 700;
/// Gateways stand behind gateways, but not without end.
const DEEPEST_NESTING: usize = 4;
/// The fields beside a message that tell its subject or its figures.
const LABELS: [&str; 5] = ["param", "code", "type", "n_ctx", "n_prompt_tokens"];

/// What a server said of an error.
pub(super) struct Complaint {
    /// One short line for the user, with the upstream cause if a gateway passed that on.
    pub(super) message: String,
    /// The fields of [`LABELS`], as names and values.
    pub(super) labels: String,
    /// The HTTP status that the body names. An error inside a stream has no other.
    pub(super) status: Option<u16>,
}

impl Complaint {
    pub(super) fn read(body: &str) -> Self {
        let mut complaint = Self { message: String::new(), labels: String::new(), status: None };
        complaint.absorb(body, DEEPEST_NESTING);
        let line = one_line(&complaint.message);
        let line = &line[..line.floor_char_boundary(LONGEST_MESSAGE)];
        Self { message: if line.is_empty() { tr!("no message") } else { line }.into(), ..complaint }
    }

    fn absorb(&mut self, body: &str, depth: usize) {
        let parsed = serde_json::from_str::<Value>(body).ok().filter(|_| depth > 0).unwrap_or_default();
        let json = parsed.get(0).unwrap_or(&parsed);
        let error = json.get("error").filter(|error| error.is_object()).unwrap_or(json);
        match ["message", "error", "detail"].into_iter().find_map(|name| error[name].as_str()) {
            Some(said) => self.absorb(said, depth - 1),
            None if self.message.is_empty() => self.message = body.into(),
            None => self.message += &format!(": {body}"),
        }
        for (name, value) in LABELS.map(|name| (name, &error[name])) {
            match value {
                Value::Number(code) if name == "code" => self.status = code.to_string().parse().ok().or(self.status),
                Value::Number(_) | Value::String(_) => self.labels += &format!(", {name} {value}"),
                _ => {}
            }
        }
        match &error["metadata"]["raw"] {
            Value::Null => {}
            Value::String(upstream) => self.absorb(upstream, depth - 1),
            upstream => self.absorb(&upstream.to_string(), depth - 1),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_cause_is_found_in_any_wrapping() {
        let inner = json!({ "error": { "message": "the\n cause" } });
        let gateway = |raw: Value| json!({ "error": { "message": "Failed", "metadata": { "raw": raw } } });
        for body in [json!([inner]), json!({ "detail": "the cause" }), json!({ "message": inner.to_string() })] {
            assert_eq!(Complaint::read(&body.to_string()).message, "the cause");
        }
        for raw in [json!("the cause"), json!(inner.to_string()), inner] {
            assert_eq!(Complaint::read(&gateway(raw).to_string()).message, "Failed: the cause");
        }
        assert_eq!(Complaint::read(" ").message, "no message");
    }
}
