//! The one path that every call takes.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::OptionFuture;
use serde_json::Value;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::tool::Tool;
use super::{Call, Effect, MCP_PREFIX, McpServer, Output, RtkStatus, Toolbox, arguments, catalog};
use crate::config::{ConfigError, Settings};
use crate::deepseek::{ToolCall, ToolSpec};

/// Long enough for request #1 to leave before any other work begins.
const HEAD_START: Duration = Duration::from_millis(3);

/// Owns a session's tools and runs its calls.
pub(crate) struct Executor {
    pub(crate) toolbox: Toolbox,
    tools: Vec<(ToolSpec, Arc<dyn Tool>)>,
    warming: Option<JoinHandle<()>>,
}

/// A call that has been checked but not run.
pub(crate) struct Prepared {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) summary: String,
    pub(crate) arguments: Value,
    pub(crate) effect: Effect,
    tool: Result<Arc<dyn Tool>, String>,
}

impl Executor {
    pub(crate) fn new(toolbox: Toolbox) -> Self {
        let tools = catalog::built_in(&toolbox).into_iter().map(|tool| (tool.spec(), tool)).collect();
        Self { toolbox, tools, warming: None }
    }

    /// Fails if an `anchor.*` list names a tool that cannot exist.
    pub(crate) fn check_settings(&self) -> Result<(), ConfigError> {
        let anchor = &self.toolbox.settings().anchor;
        let known: Vec<&str> = self.tools.iter().map(|(spec, _)| spec.name.as_str()).collect();
        for (key, names) in [("bootstrap_tools", &anchor.bootstrap_tools), ("promoted_tools", &anchor.promoted_tools)] {
            let may_exist = |name: &str| name == "all" || name.starts_with(MCP_PREFIX) || known.contains(&name);
            if let Some(name) = names.iter().find(|name| !may_exist(name)) {
                return Err(ConfigError(format!("setting anchor.{key}: `{name}` is not one of {}", known.join(", "))));
            }
        }
        Ok(())
    }

    /// Starts, while the model thinks, whatever its first calls will need.
    pub(crate) fn warm_up(&mut self) {
        let toolbox = self.toolbox.clone();
        self.warming.get_or_insert_with(|| {
            tokio::spawn(async move {
                tokio::time::sleep(HEAD_START).await;
                let anchor = &toolbox.settings().anchor;
                if may_show_mcp(&anchor.promoted_tools) || may_show_mcp(&anchor.bootstrap_tools) {
                    toolbox.mcp.start(&toolbox);
                }
                // A failure comes up again with the first command, where the model can be told.
                let _ = toolbox.shell.is_confined(&toolbox).await;
            })
        });
    }

    /// Takes new settings. A running shell moves to the new sandbox at once, so no job keeps the old permissions.
    pub(crate) fn reconfigure(&mut self, settings: Settings) {
        self.toolbox.reconfigure(settings);
        if self.warming.take().is_some() {
            self.warm_up();
        }
    }

    /// Finds the tools that are not built in, if `names` can show any. False if the wait was interrupted.
    pub(crate) async fn discover(&mut self, names: &[String], cancel: &CancellationToken) -> bool {
        if names.iter().any(|name| name == "all" || name == "skill") {
            self.toolbox.find_skills();
        }
        if may_show_mcp(names) && !self.tools.iter().any(|(spec, _)| spec.name.starts_with(MCP_PREFIX)) {
            let Some(tools) = cancel.run_until_cancelled(self.toolbox.mcp.tools(&self.toolbox)).await else {
                return false;
            };
            self.tools.extend(tools.iter().map(|tool| (tool.spec(), Arc::clone(tool))));
        }
        true
    }

    pub(crate) fn mcp_servers(&self) -> Vec<McpServer> {
        self.toolbox.mcp.list(&self.toolbox)
    }

    /// Every tool that is known so far, the pair first.
    pub(crate) fn catalog(&self) -> Vec<ToolSpec> {
        self.tools.iter().filter(|(_, tool)| tool.is_offered(&self.toolbox)).map(|(spec, _)| spec.clone()).collect()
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
        Prepared {
            id: call.id.clone(),
            name: call.name.clone(),
            summary: arguments::summary(&arguments),
            effect: tool.as_ref().map_or(Effect::ReadsInOrder, |tool| tool.effect(&arguments)),
            arguments,
            tool,
        }
    }

    /// Runs a call. It always has a result, and no secret is in it.
    pub(crate) fn run(
        &self,
        call: Prepared,
        cancel: &CancellationToken,
    ) -> impl Future<Output = Output> + Send + use<> {
        let (toolbox, cancel) = (self.toolbox.clone(), cancel.clone());
        async move {
            let Prepared { id, arguments, effect, tool, .. } = call;
            let running = async {
                if cancel.is_cancelled() {
                    return Err("not run, because the user interrupted the turn".to_owned());
                }
                let tool = tool?;
                let running = tool.run(Call { id, arguments, cancel: cancel.clone(), toolbox: toolbox.clone() });
                match effect {
                    Effect::Reads => {
                        cancel.run_until_cancelled(running).await.ok_or("the user interrupted the call")?
                    }
                    // These stop themselves, so that nothing is left half done and the result says what was.
                    Effect::ReadsInOrder | Effect::Delegates | Effect::Changes => running.await,
                }
            };
            let mut output = running.await.unwrap_or_else(|cause| Output::error(&cause));
            // Streams were redacted as they came. This also catches a secret that terminal codes had split.
            output.text = toolbox.secrets.redact(&output.text);
            if let Some(seen) = &output.seen {
                toolbox.seen().insert(seen.path.clone(), seen.version.clone());
            }
            output
        }
    }

    /// A command that the user typed, as if the model had called `bash`.
    pub(crate) fn prepare_command(&self, command: &str) -> Prepared {
        let arguments = serde_json::json!({ "command": command }).to_string();
        let call = ToolCall { id: "user".into(), name: "bash".into(), arguments };
        self.prepare(&call, &self.catalog())
    }

    /// Whether the kernel confines commands. Starts the shell to find out.
    pub(crate) async fn is_confined(&self) -> Result<bool, String> {
        self.toolbox.shell.is_confined(&self.toolbox).await
    }

    pub(crate) async fn rtk_status(&self) -> Option<RtkStatus> {
        self.toolbox.rtk.status(&self.toolbox).await
    }

    /// Ends every process that the session started, and waits until they are gone.
    pub(crate) async fn close(&mut self) {
        if let Some(warming) = self.warming.take() {
            warming.abort();
        }
        // The servers are the parent's.
        let servers = OptionFuture::from((!self.toolbox.is_subagent).then(|| self.toolbox.mcp.close()));
        tokio::join!(self.toolbox.shell.close(), servers);
    }
}

fn may_show_mcp(names: &[String]) -> bool {
    names.iter().any(|name| name == "all" || name.starts_with(MCP_PREFIX))
}
