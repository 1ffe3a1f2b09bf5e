//! A server's tool as the model sees and calls it.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use rmcp::model::CallToolRequestParams;
use serde_json::Value;
use tokio::time::timeout;

use super::content::read_result;
use super::schema;
use super::server::Server;
use crate::anchor;
use crate::config::Permissions;
use crate::deepseek::ToolSpec;
use crate::tools::tool::{Call, Effect, Output, Tool, ToolError};
use crate::workspace::Workspace;
use crate::workspace::user_rules::MCP_PREFIX;

/// The API's limits on a name and on the whole catalog.
const LONGEST_NAME: usize = 64;
const MOST_TOOLS: usize = 128;
/// In bytes. A tool is sent with every request.
const LONGEST_DESCRIPTION: usize = 8 << 10;

struct RemoteTool {
    spec: ToolSpec,
    server: Arc<Server>,
    workspace: Arc<Workspace>,
    own_name: String,
    full_name: String,
    is_read_only: bool,
}

/// The tools of the servers that have come up, in the order of the files, and why any were left out.
pub(super) fn catalog(
    servers: &[&Arc<Server>],
    workspace: &Arc<Workspace>,
    others: usize,
) -> (Vec<Arc<dyn Tool>>, Vec<String>) {
    let settings = workspace.settings();
    let wanted = [&settings.anchor.promoted_tools[..], &settings.anchor.bootstrap_tools].concat();
    let (mut tools, mut taken, mut left_out) = (Vec::<Arc<dyn Tool>>::new(), HashSet::new(), Vec::new());
    for (index, server) in servers.iter().enumerate() {
        let listed = server.tools();
        // Whether or not its twin is up, so that a name means the same tool in a resumed session.
        let has_twin = servers[..index].iter().any(|other| plain(&other.name) == plain(&server.name));
        let own_names: HashSet<&str> = listed.iter().filter_map(|tool| tool["name"].as_str()).collect();
        for tool in listed {
            let own_name = tool["name"].as_str().unwrap_or_default();
            // `a_b` keeps its name, wherever `a.b` stands in the list.
            let gives_way = has_twin || own_names.get(&*plain(own_name)).is_some_and(|owner| *owner != own_name);
            let usable = schema::repair(&tool["inputSchema"]).and_then(|parameters| {
                let name = names(&server.name, own_name, gives_way).find(|name| taken.insert(name.clone()));
                Ok((name.filter(|_| !own_name.is_empty()).ok_or(tr!("it has no name of its own"))?, parameters))
            });
            match usable {
                Ok((name, parameters)) if anchor::includes(&wanted, &name) => {
                    let description = tool["description"].as_str().or(tool["title"].as_str()).unwrap_or(own_name);
                    let mut description = workspace.secrets.redact(&server.redact(description));
                    description.truncate(description.floor_char_boundary(LONGEST_DESCRIPTION));
                    tools.push(Arc::new(RemoteTool {
                        spec: ToolSpec { name, description, parameters },
                        server: Arc::clone(server),
                        workspace: Arc::clone(workspace),
                        own_name: own_name.into(),
                        full_name: full_name(&server.name, own_name),
                        is_read_only: tool["annotations"]["readOnlyHint"] == true,
                    }));
                }
                Ok(_) => {}
                Err(cause) => left_out.push(tr!(
                    "left out `{own_name}` of {server}: {cause}",
                    own_name,
                    server = server.name,
                    cause
                )),
            }
        }
    }
    let room = MOST_TOOLS.saturating_sub(others);
    if let Some(first) = tools.get(room) {
        left_out.push(tr!("left out {count} tools, from {first} on, because the API takes {MOST_TOOLS} (anchor.promoted_tools chooses)", count = tools.len() - room, first = first.spec().name, MOST_TOOLS));
    }
    tools.truncate(room);
    (tools, left_out)
}

/// With only the characters that the API allows in a name.
fn plain(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

pub(super) fn full_name(server: &str, tool: &str) -> String {
    format!("{MCP_PREFIX}{}__{}", plain(server), plain(tool))
}

/// The names to try: the plain one if it fits, then one that ends in a digest of the real names.
fn names(server: &str, tool: &str, needs_digest: bool) -> impl Iterator<Item = String> + use<> {
    let digest = xxhash_rust::xxh3::xxh3_64(format!("{server}\0{tool}").as_bytes()) as u32;
    let whole = full_name(server, tool);
    let (server, tool) = (plain(server), plain(tool));
    // A long server's name gives way, since the tool's says more.
    let marked = format!("{:.55}_{digest:08x}", format!("{MCP_PREFIX}{server:.20}__{tool}"));
    (whole.len() <= LONGEST_NAME && !needs_digest).then_some(whole).into_iter().chain([marked])
}

#[async_trait]
impl Tool for RemoteTool {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    fn full_name(&self) -> Option<&str> {
        Some(&self.full_name)
    }

    fn effect(&self, _: &Value) -> Effect {
        if self.is_read_only { Effect::Reads } else { Effect::Changes }
    }

    async fn run(&self, call: Call) -> Result<Output, ToolError> {
        let settings = self.workspace.settings();
        if settings.permissions == Permissions::ReadOnly && !self.is_read_only {
            return Err(ToolError::refused(
                "the session is read-only, and the server does not mark this tool as read-only",
            ));
        }
        let seconds = settings.shell.timeout_secs;
        // Dropping the request tells the server that it is cancelled.
        let asking = timeout(Duration::from_secs(seconds.into()), self.ask(&call.arguments));
        let answer = call.cancel.run_until_cancelled(asking).await;
        let answer =
            answer.ok_or(ToolError::interrupted("the user interrupted the call, which may have taken effect"))?;
        let answer = answer.map_err(|_| format!("no answer in {seconds} s; the call may have taken effect"))?;
        answer.map_err(|cause| self.failure(&cause))
    }
}

impl RemoteTool {
    async fn ask(&self, arguments: &Value) -> Result<Output, String> {
        let arguments = arguments.as_object().cloned().unwrap_or_default();
        let request = CallToolRequestParams::new(self.own_name.clone()).with_arguments(arguments);
        let result = self.server.ask(async |peer| peer.call_tool(request).await).await?;
        let is_error = result.is_error == Some(true);
        let reading =
            tokio::task::spawn_blocking(move || read_result(&serde_json::to_value(&result).unwrap_or_default()));
        let (text, images) = reading.await.map_err(|error| error.to_string())?;
        let output = if is_error { self.failure(&text).into() } else { Output::text(self.server.redact(&text)) };
        Ok(Output { images, ..output })
    }

    fn failure(&self, cause: &str) -> ToolError {
        self.server.redact(cause.trim_start_matches("Error: ")).into()
    }
}
