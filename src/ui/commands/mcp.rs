//! `dsanchor mcp`: adds, lists and removes servers, and logs in to one.

use std::env;
use std::process::Stdio;

use serde_json::{Map, Value, json};
use tokio::process::Command;

use crate::agent::{Agent, Start};
use crate::config::Config;
use crate::os::programs::URL_OPENER;
use crate::ui::cli::{McpAction, NewServer, Transport};
use crate::ui::failure::Failure;
use crate::ui::text::{print, printable, say};
use crate::ui::wording::warnings_to;
use crate::workspace::{Recipient, Workspace};

pub(super) async fn run(config: Config, action: &McpAction) -> Result<u8, Failure> {
    let file = config.paths.mcp_file();
    let agent = Agent::open(config, Start::New, warnings_to(|text| say(&text)))?;
    let (mcp, file) = (&agent.supplies.mcp, file.display());
    let report = match action {
        McpAction::Add(server) => {
            let entry = entry(server).map_err(Failure::usage)?;
            mcp.add(&server.name, &entry).await.map(|()| tr!("Added {name} to {file}", name = server.name, file))
        }
        McpAction::List => Ok(match mcp.overview() {
            lines if lines.is_empty() => tr!("No MCP servers in {file} or .mcp.json", file),
            lines => lines.join("\n"),
        }),
        McpAction::Remove { name } => mcp.remove(name).await.map(|()| tr!("Removed {name} from {file}", name, file)),
        McpAction::Login { name } => {
            let login = mcp.log_in(name, |page| show(page.as_str(), &agent.supplies.workspace)).await;
            login
                .map(|()| tr!("Logged in to {name}", name))
                .map_err(|cause| tr!("cannot log in to {name}: {cause}", name, cause))
        }
    };
    print(printable(&report.map_err(|cause| Failure::failed(printable(&cause)))?) + "\n")?;
    Ok(0)
}

/// The server as `mcp.json` holds it.
fn entry(server: &NewServer) -> Result<Value, &'static str> {
    let NewServer { transport, url, env, header, target, .. } = server;
    let is_address = |word: &str| word.starts_with("http://") || word.starts_with("https://");
    let pairs = |pairs: &[(String, String)]| -> Map<String, Value> {
        pairs.iter().map(|(name, value)| (name.clone(), value.as_str().into())).collect()
    };
    let words: Vec<&String> = url.iter().chain(target).collect();
    let (first, rest) = words.split_first().ok_or(tr!("give a command after `--`, or a URL"))?;
    let is_remote = url.is_some() || transport.map_or(is_address(first), |chosen| chosen == Transport::Http);
    let mut entry = match is_remote {
        // A variable may hold the address.
        true if !is_address(first) && !first.starts_with("${") => {
            return Err(tr!("a URL begins with http:// or https://"));
        }
        true if !rest.is_empty() || !env.is_empty() => {
            return Err(tr!("a server with a URL takes no arguments and no --env"));
        }
        true => json!({ "type": "http", "url": first, "headers": pairs(header) }),
        false if !header.is_empty() => return Err(tr!("--header is for a server with a URL")),
        false => json!({ "command": first, "args": rest, "env": pairs(env) }),
    };
    if let Some(fields) = entry.as_object_mut() {
        fields.retain(|_, value| *value != json!({}) && *value != json!([]));
    }
    Ok(entry)
}

/// Prints the address too, because the browser may not open.
fn show(page: &str, workspace: &Workspace) {
    let _ = print(tr!("Log in on this page:\n{page}\n", page));
    let chosen = env::var_os("BROWSER").filter(|program| !program.is_empty());
    let usual = || Some((workspace.trusted_program(URL_OPENER.0)?.into(), URL_OPENER.1));
    let Some((program, arguments)) = chosen.map(|program| (program, &[][..])).or_else(usual) else { return };
    let mut browser = Command::new(&program);
    browser.args(arguments).arg(page).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    workspace.secrets.withhold_from(&mut browser, Recipient::Server);
    if let Err(error) = browser.spawn() {
        say(&tr!("Cannot start {program}: {error}. Open the page yourself.", program = program.display(), error));
    }
}
