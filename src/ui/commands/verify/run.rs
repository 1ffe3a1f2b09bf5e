//! `dsanchor verify --run`: runs any agent against a scripted API, and checks what it sends.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::pin::pin;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{FusedFuture, FutureExt};
use tempfile::TempDir;
use tokio::process::Child;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::agent::{self, MOST_OUTPUT, Tail};
use super::api::{ALLOWANCE, Api, Heard};
use crate::config::Config;
use crate::deepseek::stand_in::{Reply, Request};
use crate::os::files::{append_privately, resolve, shown_path};
use crate::os::signals::{HUNG_UP, Signals};
use crate::ui::cli::Verify;
use crate::ui::failure::Failure;
use crate::ui::text::{brief, print, say};
use crate::verify::{Exam, Session, Turn};
use crate::workspace::{Secrets, Workspace};

/// The script has about 60 replies.
const MOST_REQUESTS: usize = 200;
const LOOK_EVERY: Duration = Duration::from_millis(10);

struct Check {
    exam: Exam,
    api: Api,
    signals: Signals,
    secrets: Arc<Secrets>,
    patience: Duration,
    /// So that the user's keys, settings and instructions stay out of the check, and it leaves no sessions behind.
    empty_home: Option<TempDir>,
    dump: Option<File>,
    /// What the agent printed in the run that went wrong.
    printed: Option<String>,
}

pub(in crate::ui) async fn run(config: &Config, options: &Verify) -> Result<u8, Failure> {
    let command: Vec<String> = options.command.iter().map(|word| agent::with_full_path(word)).collect();
    let resume = options.resume.as_deref().map(agent::in_shell);
    let open = |path: &Path| {
        append_privately(path).map_err(|error| Failure::usage(format!("cannot write {}: {error}", path.display())))
    };
    let mut check = Check {
        exam: Exam::new(command.iter().any(|word| word.contains("{prompt}")), read_file),
        api: Api::start().map_err(Failure::usage)?,
        signals: Signals::listen()?,
        secrets: Workspace::new(config).secrets.clone(),
        patience: Duration::from_secs(options.timeout),
        empty_home: (!options.keep_home).then(scratch).transpose().map_err(unusable)?,
        dump: config.dump_requests.as_deref().map(open).transpose()?,
        printed: None,
    };
    let ended = check.sessions(&command, resume.as_deref()).await;
    if resume.is_none() {
        check.exam.skip("A resume and an interrupt: they need --resume.");
        // Such a reply ends the run, so only a later run sends it back.
        check.exam.skip("That a reply without a call comes back whole, with no empty `tool_calls`: it needs --resume.");
    }
    let report = check.exam.finish(ended.is_err());
    let holds = report.as_ref().is_none_or(|report| report.holds());
    if let Some(report) = report {
        print(check.secrets.redact_given(&report.to_string()))?;
    }
    if let Some(printed) = check.printed.filter(|_| !holds || ended.is_err()) {
        say(&printed);
    }
    match ended {
        Ok(()) => Ok(u8::from(!holds)),
        // A must that is broken says more than a check that is incomplete. A signal keeps its code.
        Err(failure) if !holds && failure.code < HUNG_UP => Err(Failure::failed(failure.message)),
        Err(failure) => Err(failure),
    }
}

impl Check {
    async fn sessions(&mut self, command: &[String], resume: Option<&[String]>) -> Result<(), Failure> {
        for make in Session::PLAIN.into_iter().chain(resume.map(|_| Session::with_breaks as fn(&str) -> Session)) {
            let scratch = scratch().map_err(unusable)?;
            let folder = resolve(scratch.path()).map_err(unusable)?;
            let Session { files, turns } = make(&shown_path(&folder));
            files.iter().try_for_each(|(path, content)| plant(path.as_ref(), content)).map_err(unusable)?;
            for (number, turn) in turns.iter().enumerate() {
                let Some(words) = (if number == 0 { Some(command) } else { resume }) else { break };
                self.exam.begin(turn, number > 0);
                self.turn(words, turn, &folder).await?;
            }
        }
        Ok(())
    }

    /// Runs the agent once. Nothing of it is left afterwards.
    async fn turn(&mut self, words: &[String], turn: &Turn, folder: &Path) -> Result<(), Failure> {
        let (mut stdout, mut stderr, held) = (Tail::default(), Tail::default(), self.exam.holds());
        let home = self.empty_home.as_ref().map(TempDir::path);
        let started = agent::start(words, &self.api.server.url, turn.prompt, folder, home, &self.secrets);
        let mut agent = started.map_err(|error| Failure::usage(format!("cannot start {}: {error}", words[0])))?;
        let (out, err) = (agent.child.stdout.take(), agent.child.stderr.take());
        let ended = {
            let mut printing = pin!(async { tokio::try_join!(stdout.follow(out), stderr.follow(err)) }.fuse());
            let ended = tokio::select! {
                ended = self.serve(&mut agent.child, turn) => ended,
                Err(()) = &mut printing => {
                    Err(Failure::usage(format!("the agent printed {} MiB, and was stopped", MOST_OUTPUT >> 20)))
                }
            };
            agent.stop().await;
            if !printing.is_terminated() {
                // Its last words are in the pipes. A process that escaped the stop could keep those open.
                let _ = timeout(Duration::from_secs(1), printing).await;
            }
            ended
        };
        // A request that it sent while it was being stopped must not count for the next turn.
        while self.api.heard.try_recv().is_ok() {}
        let is_complete = self.exam.end_turn();
        let ended = ended.and_then(|status| match status {
            Some(status) if !is_complete => Err(Failure::usage(self.why_early(status, turn))),
            _ => Ok(()),
        });
        if held || ended.is_err() {
            let stderr = stderr.excerpt(&self.secrets).map(|lines| format!("The agent's stderr:{lines}"));
            self.printed = stderr.or_else(|| Some(format!("The agent's stdout:{}", stdout.excerpt(&self.secrets)?)));
        }
        ended
    }

    /// Answers the agent's requests until it ends, or until its turn is over and it is to be stopped.
    async fn serve(&mut self, agent: &mut Child, turn: &Turn) -> Result<Option<ExitStatus>, Failure> {
        let mut deadline = Instant::now() + self.patience;
        loop {
            tokio::select! {
                biased;
                code = self.signals.next() => return Err(Failure { code, message: "the check was interrupted".into() }),
                Some(heard) = self.api.heard.recv() => {
                    let Heard::Request(request, answer) = heard else {
                        let mib = ALLOWANCE >> 20;
                        return Err(Failure::usage(format!(
                            "the agent flooded the server with requests, connections or over {mib} MiB, and was stopped"
                        )));
                    };
                    let _ = answer.send(self.answer(&request)?);
                    deadline = Instant::now() + self.patience;
                }
                status = agent.wait() => return Ok(Some(status?)),
                () = appears(turn.interrupt_at.as_deref()) => return Ok(None),
                () = sleep_until(deadline) => break,
            }
        }
        let seconds = self.patience.as_secs();
        Err(Failure::usage(match self.exam.is_turn_over() {
            true => format!(
                "the agent had its last reply, but did not end within {seconds} s, and was stopped; give its headless command"
            ),
            false => format!(
                "the agent sent no request for {seconds} s, and was stopped; if it is only slow, raise --timeout"
            ),
        }))
    }

    fn answer(&mut self, Request { raw, number, .. }: &Request) -> Result<Reply, Failure> {
        if *number >= MOST_REQUESTS {
            return Err(Failure::usage(format!("the agent sent over {MOST_REQUESTS} requests, and was stopped")));
        }
        // Before the report cuts a secret in two.
        let body = self.secrets.redact_given(raw);
        if let Some(dump) = &mut self.dump {
            writeln!(dump, "{}", body.replace(['\r', '\n'], " ")).map_err(Failure::usage)?;
        }
        self.exam.answer(*number, &body).map_err(|cause| {
            Failure::usage(format!("request {} is not a chat request: {}", number + 1, brief(&cause, 200)))
        })
    }

    fn why_early(&self, status: ExitStatus, turn: &Turn) -> String {
        let state = self.api.server.state();
        match (state.requests.len(), state.routed.last()) {
            (0, Some(other)) => format!(
                "the agent ended ({status}) after it asked for {}, but only /chat/completions is served",
                brief(&self.secrets.redact(&other.path), 100)
            ),
            (0, None) => {
                format!(
                    "the agent ended ({status}) without a request; it must use DEEPSEEK_BASE_URL or {{url}}, and gets your home folder only with --keep-home"
                )
            }
            (last, _) => {
                format!(
                    "the agent ended ({status}) after request {last}, before it had finished {:?}; if it has a limit of steps, raise that to 60",
                    turn.prompt
                )
            }
        }
    }
}

fn scratch() -> io::Result<TempDir> {
    tempfile::Builder::new().prefix("dsanchor-verify-").tempdir()
}

fn unusable(error: io::Error) -> Failure {
    Failure::usage(format!("cannot make a folder for the agent: {error}"))
}

fn plant(file: &Path, content: &str) -> io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(file, content)
}

/// The agent may have put anything in a planted file's place.
fn read_file(path: &str) -> Option<String> {
    let mut start = Vec::new();
    Path::new(path).is_file().then(|| File::open(path))?.ok()?.take(1 << 20).read_to_end(&mut start).ok()?;
    Some(String::from_utf8_lossy(&start).into_owned())
}

async fn appears(file: Option<&str>) {
    let Some(file) = file else { return std::future::pending().await };
    while !Path::new(file).exists() {
        sleep(LOOK_EVERY).await;
    }
}
