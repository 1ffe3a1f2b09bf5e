//! `dsanchor doctor`: checks what a session needs, and says how to mend whatever is wrong.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;

use crate::agent::{Agent, Error, McpStatus, Start};
use crate::config::{ApiSettings, Config, Permissions, RtkMode, Settings};
use crate::deepseek::{ApiError, Client, top_up_advice};
use crate::locale::translate;
use crate::os::files::create_private_dir;
use crate::os::programs::NO_BASH;
use crate::sync::locked;
use crate::text::items;
use crate::tools::Supplies;
use crate::ui::cli::Cli;
use crate::ui::failure::Failure;
use crate::ui::text::{brief, padded, print};
use crate::ui::wording::warnings_to;
use crate::workspace::{Workspace, unsupported_files, user_rules};

/// How long a program may take to tell its version.
const PATIENCE: Duration = Duration::from_secs(10);

enum Finding {
    Fine(String),
    /// Sessions work, with something missing.
    Note(String),
    Fault(String),
}

use Finding::{Fault, Fine, Note};

/// Prints each finding as it is made.
#[derive(Default)]
struct Report {
    faults: usize,
}

impl Report {
    fn add(&mut self, subject: &str, finding: Finding) {
        self.faults += usize::from(matches!(finding, Fault(_)));
        let (mark, text) = match finding {
            Fine(text) => ("ok", text),
            Note(text) => ("note", text),
            Fault(text) => ("FAIL", text),
        };
        // If stdout cannot be written, the exit code still tells the outcome.
        let _ = print(format!("{mark:<4}  {}  {}\n", padded(subject, 8), brief(&text, 600)));
    }
}

pub(super) async fn run(cli: &Cli) -> Result<u8, Failure> {
    let mut report = Report::default();
    let warnings = Arc::<Mutex<Vec<String>>>::default();
    let heard = Arc::clone(&warnings);
    let listener = warnings_to(move |text| locked(&heard).push(text));
    let opened = cli
        .config()
        .map_err(Into::into)
        .and_then(|config| Ok::<_, Error>((Agent::open(config.clone(), Start::New, listener)?, config)));
    match opened {
        Err(error) => {
            report.add(tr!("settings"), Fault(tr!("{error}. Mend that, and the other checks can run", error)))
        }
        Ok((agent, config)) => {
            check_programs(&agent.supplies.workspace, &mut report).await;
            check_files(&config, &mut report);
            check_account(&config, &mut report).await?;
            list_setup(&agent.supplies, &mut report);
            check_tools(&agent, &mut report).await;
            agent.close().await;
        }
    }
    locked(&warnings).iter().for_each(|text| report.add(tr!("warning"), Note(text.clone())));
    if report.faults == 0 { Ok(0) } else { Err(Failure::failed(tr!("{count} check(s) failed", count = report.faults))) }
}

async fn check_programs(workspace: &Workspace, report: &mut Report) {
    let missing = tr!("not on the PATH, or only where commands can write: install it");
    report.add("bash", version_of("bash", workspace).await.map_or_else(|| Fault(translate(NO_BASH).into()), Fine));
    let no_git = || Note(tr!("{missing}, or /undo takes tracked files that a rule matches for ignored ones", missing));
    report.add("git", version_of("git", workspace).await.map_or_else(no_git, Fine));
}

async fn version_of(program: &str, workspace: &Workspace) -> Option<String> {
    workspace.version_of(&workspace.trusted_program(program)?, PATIENCE).await
}

fn check_files(config: &Config, report: &mut Report) {
    let (file, state) = (config.paths.settings_file(), &config.paths.state);
    let absence = if file.exists() { "" } else { tr!("the defaults; there is no ") };
    report.add(tr!("settings"), Fine(format!("{absence}{}", file.display())));
    let finding = match create_private_dir(state).and_then(|()| tempfile::tempfile_in(state)) {
        Ok(_) => Fine(state.display().to_string()),
        Err(error) => Fault(tr!(
            "cannot write to {folder} ({error}): mend that, or set DSANCHOR_HOME",
            folder = state.display(),
            error
        )),
    };
    report.add(tr!("storage"), finding);
}

async fn check_account(config: &Config, report: &mut Report) -> Result<(), Failure> {
    if let Err(error) = config.require_key() {
        report.add(tr!("key"), Fault(error.to_string()));
        return Ok(());
    }
    let variable = config.settings.api.key_variable();
    let key = match &config.api_key {
        None => Note(tr!("none: if this server wants one, set {variable} or run `dsanchor login`", variable)),
        Some(_) if config.key_in_environment().is_some() => Fine(tr!("from {variable}", variable)),
        Some(_) => Fine(tr!("from {file}", file = config.paths.credentials().display())),
    };
    report.add(tr!("key"), key);
    let (client, settings) = (Client::new(config)?, &config.settings);
    let once = ApiSettings { max_retries: 0, ..settings.api.clone() };
    let address = client.url("").origin().ascii_serialization();
    let models = client.json(client.url("models"), None, &once).await;
    let finding = match &models {
        Err(error @ ApiError::Passing { .. }) => {
            Fault(tr!("{address} is unavailable ({error}): try again later", address, error))
        }
        Err(error) => Fault(error.to_string()),
        Ok(models) => {
            let ids: Vec<&str> = items(&models["data"]).iter().filter_map(|model| model["id"].as_str()).collect();
            match ids.contains(&settings.model.as_str()) {
                true => Fine(tr!("{address} serves {model}", address, model = settings.model)),
                // No fault, because a server may accept an alias that it does not list.
                false => Note(tr!(
                    "{address} lists no {model}: --model takes {ids}",
                    address,
                    model = settings.model,
                    ids = ids.join(", ")
                )),
            }
        }
    };
    report.add("API", finding);
    if models.is_ok() {
        report.add(tr!("balance"), balance(client.json(client.url("user/balance"), None, &once).await, settings));
    }
    Ok(())
}

fn balance(answer: Result<Value, ApiError>, settings: &Settings) -> Finding {
    let amount = |info: &Value| Some(format!("{} {}", info["total_balance"].as_str()?, info["currency"].as_str()?));
    let answer = answer.unwrap_or_default();
    let amounts = items(&answer["balance_infos"]).iter().filter_map(amount).collect::<Vec<_>>().join(", ");
    match answer["is_available"].as_bool() {
        Some(true) => Fine(amounts),
        Some(false) => Fault(tr!("{amounts} is too little: {advice}", amounts, advice = top_up_advice(settings))),
        None => Note(tr!("this server does not tell it").into()),
    }
}

/// Lists what the user has set up, and names what has no effect here. A file that cannot be read gives a warning.
fn list_setup(Supplies { workspace, instructions, skills, command_files, agents, .. }: &Supplies, report: &mut Report) {
    let found = |name: &str, file: &Path, unsupported: &[String]| match unsupported {
        [] => Fine(tr!("{name} in {file}", name, file = file.display())),
        _ => Note(tr!(
            "{name} in {file}; not supported, so ignored: {unsupported}",
            name,
            file = file.display(),
            unsupported = unsupported.join(", ")
        )),
    };
    instructions.describe().into_iter().for_each(|line| report.add(tr!("rules"), Fine(line)));
    let skills = skills.find();
    report.add(tr!("skills"), Fine(tr!("{count} found", count = skills.len())));
    skills.iter().for_each(|skill| report.add(tr!("skills"), found(&skill.name, &skill.file, &[])));
    for command in command_files.find() {
        report.add(tr!("commands"), found(&format!("/{}", command.name), &command.file, &command.unsupported));
    }
    for agent in agents.find() {
        report.add(tr!("agents"), found(&agent.name, &agent.file, &agent.unsupported));
    }
    for (line, is_in_force) in user_rules::describe(workspace) {
        report.add(tr!("setup"), if is_in_force { Fine(line) } else { Note(line) });
    }
    for (path, remedy) in unsupported_files(workspace) {
        report.add(tr!("setup"), Note(tr!("{path} is not supported: {remedy}", path = path.display(), remedy)));
    }
}

async fn check_tools(agent: &Agent, report: &mut Report) {
    let sandbox = match agent.supplies.shell.is_confined().await {
        Err(cause) => Fault(tr!("{cause}. Check that bash runs", cause)),
        Ok(_) if agent.settings().permissions == Permissions::Full => {
            Note(tr!("none, because permissions is full").into())
        }
        Ok(true) => Fine(tr!("it refused a trial write").into()),
        Ok(false) => Fault(
            tr!("none works here, so commands need your consent: use Linux with Landlock or macOS, or, inside a \
             container, --permissions full")
            .into(),
        ),
    };
    report.add(tr!("sandbox"), sandbox);
    let rtk = match agent.supplies.rtk.status().await {
        Some(rtk) => {
            rtk.version.map_or_else(|| Note(tr!("{path} does not run: reinstall it", path = rtk.path.display())), Fine)
        }
        None if agent.settings().rtk.mode == RtkMode::Off || agent.settings().rtk.guard_when_missing => {
            Fine(tr!("not found, and not needed: compression is built in").into())
        }
        None => Fault(tr!("not found: install it, or set rtk.guard_when_missing = true").into()),
    };
    report.add("rtk", rtk);
    let status = agent.status();
    let left_out = agent.supplies.mcp.examine(status.tools.len() + status.withheld_tools.len()).await;
    let servers = agent.mcp_servers();
    if servers.is_empty() {
        report.add(
            "MCP",
            Fine(tr!("no servers in {file} or .mcp.json", file = agent.supplies.workspace.paths.mcp_file().display())),
        );
    }
    for server in servers {
        let finding = match &server.status {
            McpStatus::Ready(tools) => Fine(tr!("{name}: {count} tool(s)", name = server.name, count = tools.len())),
            McpStatus::Failed(cause) => {
                Fault(tr!("{name}: {cause}. Mend or remove its entry", name = server.name, cause = brief(cause, 400)))
            }
            status => Note(format!("{}: {status}", server.name)),
        };
        report.add("MCP", finding);
    }
    left_out.into_iter().for_each(|reason| report.add("MCP", Note(reason)));
}
