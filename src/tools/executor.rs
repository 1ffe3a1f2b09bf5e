//! The one path that every call takes.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::arguments;
use super::capture::Captures;
use super::mcp::Mcp;
use super::supplies::Supplies;
use super::tool::{Call, Effect, Output, Progress, Tool, ToolError};
use super::unknown_arguments;
use crate::anchor::{self, ALL_TOOLS};
use crate::compress::Source;
use crate::config::ConfigError;
use crate::deepseek::{ToolCall, ToolSpec};
use crate::frontend::{Event, Frontend};
use crate::locale::{READER, Reader};
use crate::workspace::user_rules::MCP_PREFIX;
use crate::workspace::{ToolList, Workspace};

/// Long enough for request #1 to leave before any other work begins.
pub(crate) const HEAD_START: Duration = Duration::from_millis(3);

/// Owns a session's tools and runs its calls.
pub(crate) struct Executor {
    tools: Vec<(ToolSpec, Arc<dyn Tool>)>,
    /// Where more tools come from at promotion.
    mcp: Arc<Mcp>,
    has_mcp_tools: bool,
    allowed_tools: ToolList,
    workspace: Arc<Workspace>,
    captures: Captures,
    frontend: Arc<dyn Frontend>,
    warming: Option<AbortOnDropHandle<()>>,
}

/// A call that has been checked but not run.
pub(crate) struct Prepared {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) arguments: Value,
    pub(crate) effect: Effect,
    tool: Result<Arc<dyn Tool>, String>,
    /// What to tell the model of the unknown arguments, if the call only looks and so runs all the same.
    ignored: Option<String>,
    /// Whether the session's agent file lets it run.
    is_allowed: bool,
}

impl Prepared {
    /// See [`Tool::full_name`].
    pub(crate) fn full_name(&self) -> Option<&str> {
        self.tool.as_ref().ok()?.full_name()
    }

    pub(crate) fn announcement(&self) -> Event {
        let (id, name, arguments) = (self.id.clone(), self.name.clone(), self.arguments.clone());
        Event::ToolCall { id, name, summary: arguments::summary(&arguments), arguments }
    }

    pub(crate) fn conclusion(&self, Output { text, status, detail, .. }: &Output) -> Event {
        let (id, name, text, detail) = (self.id.clone(), self.name.clone(), text.clone(), detail.clone());
        Event::ToolResult { id, name, text, status: *status, is_error: status.is_error(), detail }
    }
}

impl Executor {
    /// A tool takes the place of an earlier one of the same name.
    pub(crate) fn new(all: impl IntoIterator<Item = Arc<dyn Tool>>, supplies: &Supplies) -> Self {
        let mut tools: Vec<(ToolSpec, Arc<dyn Tool>)> = Vec::new();
        for tool in all {
            let spec = tool.spec();
            match tools.iter_mut().find(|(earlier, _)| earlier.name == spec.name) {
                Some(earlier) => *earlier = (spec, tool),
                None => tools.push((spec, tool)),
            }
        }
        let Supplies { mcp, allowed_tools, workspace, captures, frontend, .. } = supplies.clone();
        Self { tools, mcp, has_mcp_tools: false, allowed_tools, workspace, captures, frontend, warming: None }
    }

    /// Fails if an `anchor.*` list names a tool that cannot exist.
    pub(crate) fn check_settings(&self) -> Result<(), ConfigError> {
        let anchor = &self.workspace.settings().anchor;
        let known: Vec<&str> = self.tools.iter().map(|(spec, _)| spec.name.as_str()).collect();
        for (key, names) in [("bootstrap_tools", &anchor.bootstrap_tools), ("promoted_tools", &anchor.promoted_tools)] {
            if let Some(name) = names.iter().find(|name| !may_be_mcp(name) && !known.contains(&name.as_str())) {
                return Err(ConfigError(tr!(
                    "setting anchor.{key}: `{name}` is not one of {known}",
                    key,
                    name,
                    known = known.join(", ")
                )));
            }
        }
        Ok(())
    }

    /// Starts, while the model thinks, whatever its first calls will need.
    pub(crate) fn warm_up(&mut self) {
        self.warming.get_or_insert_with(|| {
            let tools: Vec<_> = self.tools.iter().map(|(_, tool)| Arc::clone(tool)).collect();
            let (mcp, settings) = (Arc::clone(&self.mcp), self.workspace.settings());
            AbortOnDropHandle::new(tokio::spawn(async move {
                tokio::time::sleep(HEAD_START).await;
                if settings
                    .anchor
                    .promoted_tools
                    .iter()
                    .chain(&settings.anchor.bootstrap_tools)
                    .any(|name| may_be_mcp(name))
                {
                    mcp.start();
                }
                join_all(tools.iter().map(|tool| tool.warm_up())).await;
            }))
        });
    }

    /// After a change of settings. A running shell moves to its new sandbox at once, so no job keeps the old one.
    pub(crate) fn warm_up_again(&mut self) {
        if let Some(earlier) = self.warming.take() {
            // It may be in the middle of starting the shell.
            earlier.detach();
            self.warm_up();
        }
    }

    /// Waits for the MCP servers' tools, if `names` can include any. False if the wait was interrupted.
    pub(crate) async fn discover(&mut self, names: &[String], cancel: &CancellationToken) -> bool {
        if !self.has_mcp_tools && names.iter().any(|name| may_be_mcp(name)) {
            let Some(tools) = cancel.run_until_cancelled(self.mcp.tools(self.tools.len())).await else { return false };
            self.tools.extend(tools.iter().map(|tool| (tool.spec(), Arc::clone(tool))));
            self.has_mcp_tools = true;
        }
        true
    }

    /// Those of the tools known so far that `names` includes, the pair first.
    pub(crate) fn catalog(&self, names: &[String]) -> Vec<ToolSpec> {
        // The anchor needs the pair in every catalog, so an agent file can only have its calls refused.
        let is_kept = |name: &str, full_name: Option<&str>| {
            self.allowed_tools.allows(name, full_name, None)
                || anchor::minimal_tools().iter().any(|tool| tool.name == name)
        };
        let offered = self.tools.iter().filter(|(spec, tool)| {
            anchor::includes(names, &spec.name) && is_kept(&spec.name, tool.full_name()) && tool.is_offered()
        });
        offered.map(|(spec, _)| spec.clone()).collect()
    }

    /// Checks a call against the catalog that the model was shown.
    pub(crate) fn prepare(&self, call: &ToolCall, shown: &[ToolSpec]) -> Prepared {
        let found = self.tools.iter().find(|(spec, _)| spec.name == call.name);
        let arguments = arguments::read(&call.arguments, found.map_or(&Value::Null, |(spec, _)| &spec.parameters));
        let tool = match (shown.iter().any(|spec| spec.name == call.name), found) {
            (true, Some((_, tool))) => arguments.as_ref().map(|_| Arc::clone(tool)).map_err(Clone::clone),
            (true, None) => Err(format!("the tool `{}` is no longer available", call.name)),
            (false, _) => {
                let names: Vec<&str> = shown.iter().map(|spec| spec.name.as_str()).collect();
                Err(format!("`{}` was not among your tools: [{}]", call.name, names.join(", ")))
            }
        };
        let arguments = arguments.unwrap_or_default();
        let full_name = found.and_then(|(_, tool)| tool.full_name());
        let is_allowed = self.allowed_tools.allows(&call.name, full_name, arguments["command"].as_str());
        let effect =
            tool.as_ref().ok().filter(|_| is_allowed).map_or(Effect::ReadsInOrder, |tool| tool.effect(&arguments));
        let unknown =
            found.filter(|_| tool.is_ok()).and_then(|(spec, _)| unknown_arguments::describe(spec, &arguments));
        let (tool, effect, ignored) = match unknown {
            Some(unknown) if effect.may_change_files() => {
                (Err(format!("nothing was done, because {unknown}")), Effect::ReadsInOrder, None)
            }
            unknown => (tool, effect, unknown),
        };
        Prepared { id: call.id.clone(), name: call.name.clone(), arguments, effect, tool, ignored, is_allowed }
    }

    /// A command that the user typed, as if the model had called `bash`.
    pub(crate) fn prepare_command(&self, command: &str) -> Prepared {
        let arguments = serde_json::json!({ "command": command }).to_string();
        let call = ToolCall { id: "user".into(), name: "bash".into(), arguments };
        self.prepare(&call, &self.catalog(std::slice::from_ref(&call.name)))
    }

    /// Runs a call. It always has a result, and no secret is in it.
    pub(crate) async fn run(&self, call: &Prepared, cancel: &CancellationToken) -> Output {
        let mut output = READER.scope(Reader::Model, self.attempt(call, cancel)).await.unwrap_or_else(Output::from);
        if !call.tool.as_ref().is_ok_and(|tool| tool.limits_own_output()) {
            let Output { text, saved, .. } = self.captures.start(Source::Other).of(&output.text);
            output = Output { text, saved, ..output };
        }
        if let Some(ignored) = &call.ignored {
            output.note(&format!("[ignored: {ignored}]"));
        }
        // Streams were redacted as they came. This also catches a secret that terminal codes had split.
        let text = match output.is_revealed {
            true => self.workspace.secrets.redact_given(&output.text),
            false => self.captures.redact(&output.text),
        };
        Output { text, ..output }
    }

    async fn attempt(&self, call: &Prepared, cancel: &CancellationToken) -> Result<Output, ToolError> {
        if cancel.is_cancelled() {
            return Err(ToolError::interrupted("not run, because the user interrupted the turn"));
        }
        let tool = call.tool.clone()?;
        if !call.is_allowed {
            return Err(ToolError::refused(
                "this agent's list of tools does not allow this call. Use your other tools.",
            ));
        }
        let progress = Progress { call_id: call.id.clone(), frontend: Arc::clone(&self.frontend) };
        let running = tool.run(Call { arguments: call.arguments.clone(), cancel: cancel.clone(), progress });
        match call.effect {
            Effect::Reads => cancel
                .run_until_cancelled(running)
                .await
                .ok_or(ToolError::interrupted("the user interrupted the call"))?,
            // These stop themselves, so that nothing is left half done and the result says what was.
            Effect::ReadsInOrder | Effect::Delegates | Effect::Edits | Effect::Changes => running.await,
        }
    }
}

fn may_be_mcp(name: &str) -> bool {
    name == ALL_TOOLS || name.starts_with(MCP_PREFIX)
}
