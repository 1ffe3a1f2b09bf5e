//! `dsanchor login`: takes a key, has the server check it, and stores it for this user and this server alone.

use std::io::{self, BufRead, IsTerminal, Read, Write, stdin};

use crate::config::Config;
use crate::deepseek::{ApiError, Client};
use crate::os::files::write_private;
use crate::os::signals::Signals;
use crate::os::terminal::{self, Modes};
use crate::ui::failure::Failure;
use crate::ui::text::say;

/// No key is longer, and a terminal's line holds no more.
const LONGEST_INPUT: u64 = 4096;

pub(super) async fn run(config: &Config) -> Result<u8, Failure> {
    let key = obtain_key(config).await?;
    if config.key_in_environment().is_some_and(|set| set != key) {
        let variable = config.settings.api.key_variable();
        say(&tr!("{variable} holds another key, which is used instead until you unset it.", variable));
    }
    Ok(0)
}

/// Reads a key from the terminal or a pipe, checks it and stores it. The REPL does this at a first start too.
pub async fn obtain_key(config: &Config) -> Result<String, Failure> {
    let mut signals = Signals::listen()?;
    let key = tokio::select! {
        key = checked_key(config) => key?,
        code = signals.next() => return Err(Failure { code, message: tr!("interrupted; no key was stored").into() }),
    };
    let file = config.paths.key_file(&config.settings.base_url);
    write_private(&file, format!("{key}\n").as_bytes())
        .map_err(|error| Failure::failed(tr!("cannot write {file}: {error}", file = file.display(), error)))?;
    say(&tr!("The key works, and is stored in {file}", file = file.display()));
    Ok(key)
}

async fn checked_key(config: &Config) -> Result<String, Failure> {
    let hidden = stdin().is_terminal().then(|| HiddenPrompt::show(config)).transpose()?;
    let is_typed = hidden.is_some();
    // A file may begin with blank lines. At a terminal, Enter alone gives up.
    let read_line = move || {
        let decode = |line: Vec<u8>| encoding_rs::UTF_8.decode(&line).0.into_owned();
        let mut lines = stdin().lock().take(LONGEST_INPUT).split(b'\n').map(|line| line.map(decode));
        let is_blank = |line: &io::Result<String>| line.as_ref().is_ok_and(|line| line.trim().is_empty());
        lines.find(|line| is_typed || !is_blank(line)).unwrap_or(Ok(String::new()))
    };
    let line = tokio::task::spawn_blocking(read_line).await.map_err(Failure::failed)??;
    drop(hidden);
    let key = line.trim().trim_matches(['"', '\'']).to_owned();
    if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Failure::usage(tr!("that is not a key, which is one word such as sk-...; nothing was stored")));
    }
    let client = Client::new(&Config { api_key: Some(key.clone()), ..config.clone() })?;
    let failure = match client.json(client.url("models"), None, &config.settings.api).await {
        Ok(_) => return Ok(key),
        Err(ApiError::Refused { status: 401 | 403, .. }) => Failure::failed(tr!("the server refused that key")),
        Err(error) => error.into(),
    };
    Err(Failure { message: tr!("{cause}; nothing was stored", cause = failure.message), ..failure })
}

/// Keeps the terminal from echoing until it is dropped.
struct HiddenPrompt(Modes);

impl HiddenPrompt {
    fn show(config: &Config) -> io::Result<Self> {
        let original = Modes::current()?;
        original.clone().without_echo().apply()?;
        let prompt = Self(original);
        if config.settings.uses_official_api() {
            say(tr!("Create an API key at https://platform.deepseek.com/api_keys"));
        }
        io::stderr().write_all(tr!("Paste the key (it stays hidden): ").as_bytes())?;
        Ok(prompt)
    }
}

impl Drop for HiddenPrompt {
    fn drop(&mut self) {
        // Half a key must not be left for the next program to read.
        terminal::discard_unread();
        let _ = self.0.apply();
        say("");
    }
}
