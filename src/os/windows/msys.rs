//! Git's bash runs on MSYS2, which has process ids, parents and signals of its own. Only one of its programs can see
//! them, so a second bash waits for the agent's questions. It uses builtins alone, because starting a program is slow.

use std::io::{self, BufRead, BufReader, Write};
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use super::programs::BASIC_VARIABLES;
use crate::sync::locked;

const PATIENCE: Duration = Duration::from_secs(10);

static OBSERVER: Mutex<Option<Observer>> = Mutex::new(None);

/// It ends when its input closes, and so with the agent.
struct Observer {
    questions: ChildStdin,
    answers: mpsc::Receiver<String>,
}

/// Starts the observer, unless there is one.
pub(crate) fn observe_with(bash: &Path) -> io::Result<()> {
    let mut observer = locked(&OBSERVER);
    if observer.is_none() {
        let mut command = Command::new(bash);
        command.env_clear().envs(BASIC_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        // In the working folder, it would keep that from being deleted.
        command.args(["--noprofile", "--norc"]).current_dir(bash.with_file_name("")).creation_flags(CREATE_NO_WINDOW);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (questions, stdout) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let (sender, answers) = mpsc::channel();
        std::thread::spawn(move || {
            BufReader::new(stdout).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        *observer = Some(Observer { questions, answers });
    }
    Ok(())
}

/// Runs commands that print no newline. An observer that does not answer is dropped, and the next shell starts another.
pub(super) fn ask(commands: &str) -> String {
    let mut observer = locked(&OBSERVER);
    let answer = observer.as_mut().and_then(|Observer { questions, answers }| {
        questions.write_all(format!("{commands}; echo\n").as_bytes()).ok()?;
        answers.recv_timeout(PATIENCE).ok()
    });
    observer.take_if(|_| answer.is_none());
    answer.unwrap_or_default()
}
