//! `--prompt`: one turn with nobody watching. Only the answer or JSON goes to stdout, and progress goes to stderr.

use std::io::{self, IsTerminal};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::cli::{Cli, OutputFormat};
use super::failure::Failure;
use super::repl;
use super::stuck::force_exit_if_stuck;
use super::text::{brief, money_with_basis, print, printable, say};
use super::wording::retry_line;
use crate::agent::{Agent, Event, Frontend, Outcome, Stop, split_command};
use crate::deepseek::Usage;
use crate::os::signals::Signals;
use crate::os::stdio;
use crate::session::UserMessage;

/// What `--output-format json` prints.
#[derive(Serialize)]
#[serde(tag = "type", rename = "result")]
struct Report {
    is_error: bool,
    stop_reason: &'static str,
    /// The answer, or why there is none.
    result: String,
    session_id: Option<String>,
    num_turns: u32,
    total_cost_usd: Option<f64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    at_deepseek_prices: bool,
    usage: Usage,
}

pub(super) async fn run(cli: &Cli, prompt: &str) -> Result<u8, Failure> {
    let mut report = Report {
        is_error: true,
        stop_reason: "error",
        result: String::new(),
        session_id: None,
        num_turns: 0,
        total_cost_usd: Some(0.0),
        at_deepseek_prices: false,
        usage: Usage::default(),
    };
    let answer = match work(cli, prompt, &mut report).await {
        Ok(None) => return Ok(0),
        Ok(Some(answer)) => Ok(answer),
        Err(failure) => Err(failure),
    };
    match (cli.output_format, &answer) {
        (OutputFormat::Text, Ok(answer)) if io::stdout().is_terminal() => {
            print(printable(answer).trim_end().to_owned() + "\n")?
        }
        (OutputFormat::Text, Ok(answer)) => print(format!("{}\n", answer.trim_end_matches('\n')))?,
        (OutputFormat::Text, Err(_)) => {}
        (OutputFormat::Json | OutputFormat::StreamJson, _) => {
            let result = answer.as_ref().unwrap_or_else(|failure| &failure.message).clone();
            print_json(&Report { is_error: answer.is_err(), result, ..report })?;
        }
    }
    answer.map(|_| 0)
}

/// Runs the turn and fills in `report`. A dry run has no answer.
async fn work(cli: &Cli, prompt: &str, report: &mut Report) -> Result<Option<String>, Failure> {
    let mut signals = Signals::listen()?;
    force_exit_if_stuck(Signals::listen()?);
    let config = cli.config()?;
    if !cli.dry_run {
        config.require_key()?;
    }
    let mut agent = Agent::open(config, cli.start(), Arc::new(Progress { format: cli.output_format }))?;
    let prompt = tokio::select! {
        prompt = whole_prompt(&agent, cli, prompt) => prompt,
        code = signals.next() => {
            report.stop_reason = Stop::Interrupted.reason();
            Err(Failure { code, ..Stop::Interrupted.into() })
        }
    };
    let prompt = match prompt {
        Ok(prompt) => prompt,
        Err(failure) => {
            // Looking for a command may have started MCP servers.
            agent.close().await;
            return Err(failure);
        }
    };
    if cli.dry_run {
        print([&agent.dry_run(prompt).await?[..], b"\n"].concat())?;
        return Ok(None);
    }

    let (Outcome { result, replies, bill }, signalled) = until_signalled(&mut agent, prompt, &mut signals).await;
    report.stop_reason = result.as_ref().map_or_else(Stop::reason, |_| "end_turn");
    (report.num_turns, report.total_cost_usd, report.usage) = (replies, bill.cost(), bill.usage);
    let status = agent.status();
    report.at_deepseek_prices = status.at_deepseek_prices;
    let session_id = report.session_id.insert(status.session_id);
    if let (OutputFormat::Text, Some(hit_rate)) = (cli.output_format, bill.usage.cache_hit_rate()) {
        let tokens = bill.usage.total_tokens;
        say(&tr!(
            "{tokens} tokens, {cached}% of input cached, {cost}; session {session_id}",
            tokens,
            cached = format!("{:.0}", hit_rate * 100.0),
            cost = money_with_basis(&bill, status.currency, report.at_deepseek_prices),
            session_id
        ));
    }
    agent.close().await;
    result.map(Some).map_err(|stop| {
        let failure = Failure::from(stop);
        Failure { code: signalled.unwrap_or(failure.code), ..failure }
    })
}

/// What was typed, or the message that it stands for if it is a command, then the piped input, and then any images.
async fn whole_prompt(agent: &Agent, cli: &Cli, typed: &str) -> Result<UserMessage, Failure> {
    let expanded = if repl::is_built_in(split_command(typed).0) { None } else { agent.commands().expand(typed).await };
    let prompt = expanded.unwrap_or_else(|| Ok(typed.into())).map_err(Failure::failed)?;
    let attachments = agent.attachments();
    let images = attachments.files(&cli.image).await?;
    let input = if cli.no_stdin { String::new() } else { piped_input(agent).await? };
    let parts: Vec<String> = [prompt, input].into_iter().filter(|part| !part.trim().is_empty()).collect();
    if parts.is_empty() {
        return Err(Failure::usage(tr!("the prompt is empty")));
    }
    let mut message = UserMessage::from(parts.join("\n\n"));
    message.parts.extend(images);
    if let Some(fault) = attachments.add_named(&mut message, typed).await.into_iter().next() {
        say(tr!("Not sent. A path in `backticks` stays text."));
        return Err(fault.into());
    }
    Ok(message)
}

/// A signal interrupts the turn, which then ends in good order. Also returns the signal's exit code.
async fn until_signalled(agent: &mut Agent, prompt: UserMessage, signals: &mut Signals) -> (Outcome, Option<u8>) {
    let cancel = CancellationToken::new();
    let mut turn = pin!(agent.turn(prompt, &cancel));
    let code = tokio::select! {
        outcome = &mut turn => return (outcome, None),
        code = signals.next() => code,
    };
    cancel.cancel();
    (turn.await, Some(code))
}

/// Reads a pipe or file on stdin to its end, however slow its producer is.
async fn piped_input(agent: &Agent) -> Result<String, Failure> {
    if stdio::stdin_is_device() || io::stdin().is_terminal() {
        return Ok(String::new());
    }
    let reader = agent.input_reader();
    let input = tokio::task::spawn_blocking(move || reader.read(PatientStdin { has_explained: false }))
        .await
        .map_err(Failure::failed)?;
    input.map_err(|error| Failure::failed(tr!("cannot read the piped input: {error}", error)))
}

/// Stdin, which after a silence says once why nothing is happening.
struct PatientStdin {
    has_explained: bool,
}

impl io::Read for PatientStdin {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const SILENCE: Duration = Duration::from_secs(2);
        if !self.has_explained && stdio::stdin_stays_silent(SILENCE) {
            say(tr!("dsanchor: waiting for piped input to end (--no-stdin skips it)"));
            self.has_explained = true;
        }
        stdio::read_stdin(buffer)
    }
}

struct Progress {
    format: OutputFormat,
}

impl Frontend for Progress {
    fn event(&self, event: Event) {
        if self.format == OutputFormat::StreamJson {
            // A failure to write shows again when the result is printed.
            let _ = print_json(&event);
        }
        let is_shown =
            self.format == OutputFormat::Text || matches!(event, Event::Warning { .. } | Event::Retry { .. });
        if let Some(line) = is_shown.then(|| progress_line(&event)).flatten() {
            say(&line);
        }
    }
}

fn progress_line(event: &Event) -> Option<String> {
    Some(match event {
        Event::ToolCall { name, summary, .. } => format!("> {} {}", brief(name, 64), brief(summary, 160)),
        Event::ToolResult { text, is_error: true, .. } => format!("  {}", brief(text.lines().next_back()?, 160)),
        Event::Retry { cause, attempt, delay_ms } => retry_line(*attempt, Duration::from_millis(*delay_ms), cause),
        Event::Promoted { tools } => tr!("promoted: {count} tools and the project's context", count = tools.len()),
        Event::Compacted { tokens_before, tokens_after } => {
            tr!(
                "compacted from about {tokens_before} to {tokens_after} tokens; the next request misses the cache",
                tokens_before,
                tokens_after
            )
        }
        Event::Subagent { event, .. } => format!("  | {}", progress_line(event)?),
        Event::Notice { text } => text.clone(),
        Event::Warning { text } => tr!("warning: {text}", text),
        _ => return None,
    })
}

fn print_json(value: &impl Serialize) -> io::Result<()> {
    print(serde_json::to_string(value)? + "\n")
}
