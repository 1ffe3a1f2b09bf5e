//! The agent under check, as a process: what it is given, and what it prints.

use std::path::{self, Path};
use std::process::Stdio;
use std::{env, io};

use tokio::io::{AsyncRead, AsyncReadExt};

use crate::config::KEY_VARIABLE;
use crate::os::programs::{command_for, programs_named};
use crate::os::supervisor::Supervised;
use crate::workspace::{Recipient, Secrets};

const MADE_UP_KEY: &str = "sk-made-up-by-dsanchor-verify";
/// They would lead an agent from its empty home back to the user's files.
const HOME_VARIABLES: [&str; 4] = ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "DSANCHOR_HOME"];
/// What an agent may need from the user's home in order to start, and the variable that says where it is.
const TOOLCHAINS: [(&str, &str); 3] =
    [("PYTHONUSERBASE", ".local"), ("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")];
/// In bytes, for each of stdout and stderr in one run.
pub(super) const MOST_OUTPUT: usize = 64 << 20;
const KEPT_BYTES: usize = 64 << 10;
/// Of longer output, the first and the last lines are shown.
const FIRST_LINES: usize = 5;
const LAST_LINES: usize = 15;
const LONGEST_LINE: usize = 250;

/// A word of the agent's command. A file that it names from here is still found in the agent's folder.
pub(super) fn with_full_path(word: &str) -> String {
    let is_file = word.contains(['.', '/']) && Path::new(word).is_file();
    path::absolute(word).ok().filter(|_| is_file).map_or_else(|| word.into(), |path| path.display().to_string())
}

/// The words that run a shell command, in which a plain word is treated as [`with_full_path`] says.
pub(super) fn in_shell(line: &str) -> Vec<String> {
    let quoted = |word: &str| {
        let full = with_full_path(word);
        shlex::try_quote(&full).ok().filter(|_| full != word).map_or_else(|| word.into(), String::from)
    };
    vec!["bash".into(), "-c".into(), line.split(' ').map(quoted).collect::<Vec<_>>().join(" ")]
}

/// Starts the agent with the server's address and a made-up key, and without the user's secrets.
pub(super) fn start(
    words: &[String],
    url: &str,
    prompt: &str,
    folder: &Path,
    empty_home: Option<&Path>,
    secrets: &Secrets,
) -> io::Result<Supervised> {
    let mut words = words.iter().map(|word| word.replace("{url}", url).replace("{prompt}", prompt));
    let name = words.next().unwrap_or_default();
    let mut command = command_for(&programs_named(&name).next().unwrap_or_else(|| name.clone().into()), folder);
    secrets.withhold_from(&mut command, Recipient::Server);
    for (name, value) in env::vars_os() {
        // A variable of any name may have the key in it, as in a header.
        if secrets.redact_given(&value.to_string_lossy()) != value.to_string_lossy() {
            command.env_remove(name);
        }
    }
    if let Some(home) = empty_home {
        for (name, place) in TOOLCHAINS.into_iter().filter(|(name, _)| env::var_os(name).is_none()) {
            command.envs(env::home_dir().map(|own| (name, own.join(place))));
        }
        for name in HOME_VARIABLES {
            command.env_remove(name);
        }
        command.env("HOME", home).env("USERPROFILE", home);
    }
    let exempt = env::var("no_proxy").or_else(|_| env::var("NO_PROXY")).unwrap_or_else(|_| "localhost".into());
    command.envs(["no_proxy", "NO_PROXY"].map(|name| (name, format!("127.0.0.1,{exempt}"))));
    command.env("DEEPSEEK_BASE_URL", url).env(KEY_VARIABLE, MADE_UP_KEY).env("PWD", folder).current_dir(folder);
    command.args(words).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Supervised::spawn(command)
}

/// The end of what the agent has printed to one stream.
#[derive(Default)]
pub(super) struct Tail(Vec<u8>);

impl Tail {
    /// Reads to the end of `stream`. Fails once that has brought [`MOST_OUTPUT`].
    pub(super) async fn follow(&mut self, stream: Option<impl AsyncRead + Unpin>) -> Result<(), ()> {
        let Some(stream) = stream else { return Ok(()) };
        let mut stream = stream.take(MOST_OUTPUT as u64);
        loop {
            self.0.drain(..self.0.len().saturating_sub(KEPT_BYTES));
            self.0.reserve(KEPT_BYTES);
            if !stream.read_buf(&mut self.0).await.is_ok_and(|read| read > 0) {
                return if stream.limit() == 0 { Err(()) } else { Ok(()) };
            }
        }
    }

    /// Some of its lines, each behind a bar so that none can pass for a line of the report.
    pub(super) fn excerpt(&self, secrets: &Secrets) -> Option<String> {
        let mut text = secrets.redact(String::from_utf8_lossy(&self.0).trim());
        if self.0.len() >= KEPT_BYTES {
            // What is kept may begin in the middle of a secret, which is then not recognised.
            text.replace_range(..text.ceil_char_boundary(text.len() / 2), "…");
        }
        let mut lines: Vec<&str> = text.lines().collect();
        if lines.len() > FIRST_LINES + LAST_LINES {
            lines.splice(FIRST_LINES..lines.len() - LAST_LINES, ["…"]);
        }
        let barred = lines.iter().map(|line| format!("\n  | {}", &line[..line.floor_char_boundary(LONGEST_LINE)]));
        (!text.is_empty()).then(|| barred.collect())
    }
}
