//! The command line.

use std::ffi::OsString;
use std::io::{IsTerminal, stdin};
use std::path::{Path, PathBuf};

use clap::parser::ValueSource;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand as _, ValueEnum};
use clap_complete::Shell;

use super::failure::Failure;
use super::help;
use super::repl::is_built_in;
use crate::agent::{Start, split_command};
use crate::config::{Config, ConfigError, Mode, wants_chinese};
use crate::locale;
use crate::os::files::canonical;

/// A coding agent for DeepSeek. Without --prompt, it opens a REPL in the current folder.
#[derive(Parser)]
#[command(name = "dsanchor", version)]
pub(super) struct Cli {
    /// The REPL's first message; with piped input, the same as --prompt
    #[arg(group = "message")]
    pub(super) text: Option<String>,
    /// Send this image with the first message; can be repeated
    #[arg(long, value_name = "FILE")]
    pub(super) image: Vec<PathBuf>,

    /// Work on TEXT, print the answer and exit
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true, group = "message", help_heading = "Headless")]
    pub(super) prompt: Option<String>,
    /// What goes to stdout
    #[arg(
        long,
        value_name = "FORMAT",
        default_value = "text",
        ignore_case = true,
        requires = "message",
        help_heading = "Headless"
    )]
    pub(super) output_format: OutputFormat,
    /// Do not read piped input
    #[arg(long, requires = "message", help_heading = "Headless")]
    pub(super) no_stdin: bool,
    /// Print the first request's body and send nothing
    #[arg(long, requires = "message", help_heading = "Headless")]
    pub(super) dry_run: bool,

    /// Go on with this folder's newest session
    #[arg(short, long = "continue", group = "stored")]
    continue_newest: bool,
    /// Go on with the session whose id begins with ID
    #[arg(short, long, value_name = "ID", group = "stored")]
    resume: Option<String>,
    /// Go on in a copy of that session, and leave it as it was
    #[arg(long, requires = "stored")]
    fork: bool,
    /// Work in DIR
    #[arg(short = 'C', long, value_name = "DIR", global = true)]
    cwd: Option<PathBuf>,
    /// The model [default: deepseek-v4-pro]
    #[arg(short, long, value_name = "NAME", global = true)]
    model: Option<String>,
    /// off, low, high or max [default: max]
    #[arg(long, value_name = "LEVEL", global = true)]
    effort: Option<String>,
    /// A compatible server [default: DeepSeek's API]
    #[arg(long, value_name = "URL", global = true)]
    base_url: Option<String>,
    /// read-only, workspace or full [default: workspace]
    #[arg(long, value_name = "LEVEL", global = true)]
    permissions: Option<String>,
    /// Change nothing, and ask the model for a plan
    #[arg(long, global = true)]
    plan: bool,
    /// Take a stored session out of plan mode
    #[arg(long, conflicts_with = "plan", global = true)]
    no_plan: bool,
    /// Let commands and file tools also write to DIR
    #[arg(long, value_name = "DIR", global = true)]
    add_dir: Vec<PathBuf>,
    /// Use the settings under [profiles.NAME] in config.toml
    #[arg(long, value_name = "NAME", global = true)]
    profile: Option<String>,
    /// Run the project's hooks and MCP servers without asking
    #[arg(long, global = true)]
    trust_project: bool,
    /// Stop a prompt after N model replies [default: 500]
    #[arg(long, value_name = "N", global = true)]
    max_steps: Option<u32>,
    /// Stop a prompt once it has cost this much [default: 10]
    #[arg(long, value_name = "USD", global = true)]
    max_cost: Option<f64>,
    /// Change any setting, such as anchor.promote_on=tool-call
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// Append each request's exact body to FILE, one per line
    #[arg(long, value_name = "FILE", global = true)]
    dump_requests: Option<PathBuf>,

    #[arg(skip)]
    pub(super) subcommand: Option<Subcommand>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum OutputFormat {
    /// The answer
    Text,
    /// One result object
    Json,
    /// An event per line, then the result object
    StreamJson,
}

#[derive(clap::Subcommand)]
pub(super) enum Subcommand {
    /// Run a command, or read stdin, and compress the output
    Compress(Compress),
    /// Check any agent for the anchor, by running it or from its requests
    #[command(override_usage = "dsanchor verify FILE\n       dsanchor verify --run [--resume COMMAND] -- COMMAND...")]
    Verify(Verify),
    /// Run inside an editor, by the Agent Client Protocol on stdin and stdout
    Acp {
        /// Do what `dsanchor login` does, and exit
        #[arg(long)]
        login: bool,
    },
    /// List the stored sessions, newest first
    Sessions,
    /// Go on with a stored session in the REPL
    Resume {
        /// The start of its id [default: this folder's newest session]
        id: Option<String>,
        /// Go on in a copy of it, and leave it as it was
        #[arg(long)]
        fork: bool,
    },
    /// Take back the last turn of this folder's newest session, with its edits
    Undo {
        /// In the session whose id begins with ID
        #[arg(short, long, value_name = "ID")]
        resume: Option<String>,
    },
    /// Reverse the last undo
    Redo {
        /// Bring back only this file or folder, from any earlier undo
        path: Option<PathBuf>,
        /// In the session whose id begins with ID
        #[arg(short, long, value_name = "ID")]
        resume: Option<String>,
    },
    /// Check an API key, from a hidden prompt or stdin, and store it
    Login,
    /// Add, list or remove MCP servers, or log in to one
    Mcp {
        #[command(subcommand)]
        action: McpAction,
    },
    /// Check the key, the API, the sandbox, the MCP servers and the settings
    Doctor,
    /// Measure whether the anchor changes how the model reasons
    Probe {
        /// How many requests to send with the anchor, and again without
        #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=1000))]
        trials: u32,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Print a shell's completion script
    Completions {
        #[arg(ignore_case = true)]
        shell: Shell,
    },
    /// Print the version
    Version,
}

#[derive(clap::Args)]
pub(super) struct Compress {
    /// The command that printed it
    #[arg(long, value_name = "CMD", allow_hyphen_values = true)]
    pub(super) command: Option<String>,
    /// How that command ended
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true, conflicts_with = "words")]
    pub(super) exit_code: i32,
    /// Remember in FILE what has been shown, and fold lines that are shown again
    #[arg(long, value_name = "FILE")]
    pub(super) session: Option<PathBuf>,
    /// Run this, and exit with its code
    #[arg(value_name = "COMMAND", last = true)]
    pub(super) words: Vec<OsString>,
}

#[derive(clap::Args)]
pub(super) struct Verify {
    /// Request bodies, one per line, as --dump-requests writes them
    #[arg(required_unless_present = "run", conflicts_with_all = ["run", "resume", "keep_home", "timeout", "command"])]
    pub(super) file: Option<PathBuf>,
    /// Run COMMAND against a scripted API, which needs no key
    #[arg(long, requires = "command")]
    run: bool,
    /// A shell command that goes on with the same session
    #[arg(long, value_name = "COMMAND")]
    pub(super) resume: Option<String>,
    /// Give the agent your home folder, with its settings and keys, and not an empty one
    #[arg(long)]
    pub(super) keep_home: bool,
    /// Stop an agent that has sent nothing for this long
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    pub(super) timeout: u64,
    /// The agent's headless command, in which {url} and {prompt} are replaced
    #[arg(last = true)]
    pub(super) command: Vec<String>,
}

#[derive(clap::Subcommand)]
pub(super) enum McpAction {
    /// Add a server to your mcp.json
    Add(NewServer),
    /// List your servers and the project's, without starting any
    List,
    /// Remove a server from your mcp.json
    Remove { name: String },
    /// Log in to a server in the browser
    Login { name: String },
}

#[derive(clap::Args)]
pub(super) struct NewServer {
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub(super) name: String,
    /// Its URL, or after `--` its command and arguments
    #[arg(value_name = "URL | COMMAND", required_unless_present = "url", conflicts_with = "url")]
    pub(super) target: Vec<String>,
    /// Its address
    #[arg(long)]
    pub(super) url: Option<String>,
    /// How it is reached [default: http for a URL, else stdio]
    #[arg(short, long, ignore_case = true)]
    pub(super) transport: Option<Transport>,
    /// Give the command a variable
    #[arg(short, long, value_name = "KEY=VALUE", value_parser = assignment)]
    pub(super) env: Vec<(String, String)>,
    /// Send a header with each request
    #[arg(short = 'H', long, value_name = "NAME: VALUE", value_parser = header)]
    pub(super) header: Vec<(String, String)>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Transport {
    Stdio,
    Http,
}

impl Cli {
    /// Reads the process's arguments, and exits if they are wrong.
    pub(super) fn read() -> Self {
        // Defining the subcommands is much of a start, and most runs name none. Help and errors mention them.
        let is_subcommand = |word: OsString| word == "help" || word.to_str().is_some_and(Subcommand::has_subcommand);
        let without = (!std::env::args_os().any(is_subcommand)).then(|| Self::command().try_get_matches().ok());
        let matches = without.flatten().map_or_else(|| Self::definition().try_get_matches(), Ok);
        let matches = matches.unwrap_or_else(|error| help::exit(&error, Self::definition()));
        let mut cli = Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        if let Some((_, later)) = matches.subcommand() {
            cli.subcommand = Some(Subcommand::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()));
            cli.set.extend(later.get_many("set").into_iter().flatten().cloned());
        }
        locale::speak_chinese(!cli.is_for_scripts() && wants_chinese(&cli.set, cli.profile.as_deref()));
        let is_headless = ["output_format", "no_stdin", "dry_run"]
            .iter()
            .any(|flag| matches.value_source(flag) == Some(ValueSource::CommandLine));
        if let Some(text) = cli.text.take() {
            if let Err(slip) = Self::check_for_slip(&text) {
                std::process::exit(slip.report().into());
            }
            // Only the REPL can run its own commands.
            let is_piped = !stdin().is_terminal() && !is_built_in(split_command(&text).0);
            *(if is_headless || is_piped { &mut cli.prompt } else { &mut cli.text }) = Some(text);
        }
        if let Some(Subcommand::Resume { id, fork }) = &cli.subcommand {
            (cli.resume, cli.continue_newest, cli.fork) = (id.clone().or(cli.resume), true, cli.fork || *fork);
            cli.subcommand = None;
        }
        cli
    }

    /// Whether a program reads what this run prints, which is then English throughout.
    fn is_for_scripts(&self) -> bool {
        match self.subcommand {
            Some(Subcommand::Compress(_) | Subcommand::Verify(_) | Subcommand::Completions { .. }) => true,
            Some(Subcommand::Probe { json, .. }) => json,
            _ => self.dry_run || self.output_format != OutputFormat::Text,
        }
    }

    /// A lone word that is nearly a subcommand is likelier a slip than a prompt, unless it follows `--`.
    fn check_for_slip(word: &str) -> Result<(), Failure> {
        if !word.bytes().all(|byte| byte.is_ascii_alphabetic()) || std::env::args_os().any(|given| given == "--") {
            return Ok(());
        }
        // Too many real words are one letter away from a name as short as `mcp`.
        let is_near = |name: &&str| {
            let slips = name.len() / 4;
            word.len() <= name.len() + slips && strsim::osa_distance(name, &word.to_lowercase()) <= slips
        };
        let command = Self::definition();
        match command.get_subcommands().map(clap::Command::get_name).chain(["help"]).find(is_near) {
            Some(name) => Err(Failure::usage(tr!(
                "Did you mean `dsanchor {name}`? Nothing was sent. To send the word, run `dsanchor -- {word}`.",
                name,
                word
            ))),
            None => Ok(()),
        }
    }

    /// Each subcommand gets a `--set` of its own: the values of a global one would replace those given before it.
    pub(super) fn definition() -> clap::Command {
        let command = Subcommand::augment_subcommands(Self::command());
        let set = command.get_arguments().find(|flag| flag.get_id() == "set").cloned();
        command.mut_subcommands(|subcommand| subcommand.args(&set))
    }

    pub(super) fn folder(&self) -> &Path {
        self.cwd.as_deref().unwrap_or(".".as_ref())
    }

    pub(super) fn config(&self) -> Result<Config, ConfigError> {
        self.config_in(self.folder())
    }

    pub(super) fn config_in(&self, folder: &Path) -> Result<Config, ConfigError> {
        // Quoted, so that a name such as `70` is still text.
        let text = |value: &Option<String>| value.as_deref().map(|value| toml::Value::from(value).to_string());
        let named = [
            ("profile", text(&self.profile)),
            ("model", text(&self.model)),
            ("effort", text(&self.effort)),
            ("base_url", text(&self.base_url)),
            ("permissions", text(&self.permissions)),
            ("max_steps", self.max_steps.map(|steps| steps.to_string())),
            ("max_cost", self.max_cost.map(|usd| format!("{usd:?}"))),
        ];
        let named = named.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?)));
        let flags: Vec<(String, String)> = self.set.iter().cloned().chain(named).collect();
        let mut config = Config::load(folder, &flags)?;
        for folder in &self.add_dir {
            let found = canonical(&config.workspace.join(config.paths.expand_home(folder)).join("."));
            let found = found.map_err(|error| ConfigError(format!("--add-dir {}: {error}", folder.display())))?;
            config.settings.shell.writable.push(found.to_string_lossy().into_owned());
        }
        config.mode = self.plan.then_some(Mode::Plan).or(self.no_plan.then_some(Mode::Default));
        Ok(Config { trust_project: self.trust_project, dump_requests: self.dump_requests.clone(), ..config })
    }

    pub(super) fn completions(shell: Shell) -> Vec<u8> {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Self::definition(), env!("CARGO_PKG_NAME"), &mut script);
        script
    }

    pub(super) fn start(&self) -> Start {
        let start = match &self.resume {
            Some(id) => Start::Resume(id.clone()),
            None if self.continue_newest => Start::Continue,
            None => Start::New,
        };
        // A dry run stores nothing, and the copy would give the same request.
        if self.fork && !self.dry_run { Start::Fork(Box::new(start)) } else { start }
    }

    /// The session that `undo` or `redo` works on. `--resume` may stand before or after the subcommand.
    pub(super) fn stored(&self, resume: &Option<String>) -> Start {
        resume.clone().or(self.resume.clone()).map_or(Start::Continue, Start::Resume)
    }
}

fn header(text: &str) -> Result<(String, String), &'static str> {
    text.split_once(':')
        .map(|(name, value)| (name.trim().into(), value.trim().into()))
        .ok_or(message!("write it as NAME: VALUE"))
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or(message!("write it as KEY=VALUE"))
}
