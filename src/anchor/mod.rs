//! The anchor: what each request shows, as pure functions of the settings and the log.
//!
//! DeepSeek V4 Pro picks its way of working from its first request. So a session opens with the Minimal request of
//! DeepSeek Harness, and is promoted to the full catalog and the project's context once the model has replied.
//!
//! Before each request, append the entries of [`opening`] to the log and send [`request`]:
//!
//! ```
//! use dsanchor::anchor::{self, Materials, Section};
//! use dsanchor::config::Settings;
//! use dsanchor::deepseek::Reply;
//! use dsanchor::session::{Entry, Phase};
//!
//! let settings = Settings::default();
//! let materials = Materials { tools: anchor::minimal_tools(), context: vec![Section::fact("folder", "Folder: /app")] };
//!
//! let mut log = anchor::opening(&settings.anchor, &[], &materials);
//! log.extend(anchor::user_message(&settings.anchor, &log, "hello".into()));
//! assert_eq!(anchor::request(&settings, &log).messages.len(), 2); // the persona and "hello"
//!
//! log.push(Entry::Assistant { reply: Reply { text: "Hi.".into(), ..Default::default() }, bill: Default::default() });
//! assert_eq!(anchor::phase(&settings.anchor, &log), Phase::Promoted);
//! log.extend(anchor::opening(&settings.anchor, &log, &materials));
//! assert_eq!(anchor::request(&settings, &log).messages.len(), 4); // the reply, then the context
//! ```

mod context;
mod history;
mod opening;
mod phase;
mod read_only;
mod request;

pub(crate) use context::fresh_context;
pub use context::{Section, news, told};
pub(crate) use history::{Cut, IMAGE_LEFT_OUT, Origin, Placed, clip, first_shown, history, images};
pub(crate) use opening::{ALL_TOOLS, EDITOR_TOOL, STANDARD_PROMPT, includes, minimal_tool, open_nudge, tool_names};
pub use opening::{Materials, minimal_tools, needs_context, opening, tools_for, user_message};
pub use phase::{HELD, Verdict, head, phase, verdict, withholds_rules};
pub use read_only::is_plainly_read_only;
pub use request::{MAX_TOKENS, output_cap, request};
