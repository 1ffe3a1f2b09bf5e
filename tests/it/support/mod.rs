//! A throwaway home, workspace and API for one test, and the means to drive the real binary in them.

mod requests;
pub mod server;
mod tls;

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use dsanchor::config::{Config, Paths};
pub use requests::assert_append_only;
#[cfg(unix)]
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
pub use server::{Call, Fault, Reply, Request, Server};
use tempfile::TempDir;

pub const KEY: &str = "sk-test-5b1e0c7a9d3f4e62a8c1";
pub const PAIR: [&str; 2] = ["bash", "str_replace_editor"];
/// A command that waits for [`World::release`].
pub const UNTIL_RELEASED: &str = "until [ -e released ]; do sleep 0.01; done";
pub const STREAM_JSON: [&str; 2] = ["--output-format", "stream-json"];

pub fn bash(command: &str) -> Call {
    ("bash", json!({ "command": command }))
}

pub fn escalate(command: &str) -> Call {
    ("escalate", json!({ "command": command, "reason": "needed" }))
}

pub fn editor(command: &str, path: &Path, mut arguments: Value) -> Call {
    arguments["command"] = command.into();
    arguments["path"] = json!(path);
    ("str_replace_editor", arguments)
}

/// A path as the model is shown it.
pub fn shown(path: &Path) -> String {
    path.display().to_string().replace(std::path::MAIN_SEPARATOR, "/")
}

/// A reply that makes one call.
pub fn step(call: Call) -> Reply {
    Reply::calls([call])
}

/// A step that changes nothing.
pub fn look() -> Reply {
    step(bash("true"))
}

/// Waits for something that another process does.
#[track_caller]
pub fn until(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !condition() {
        assert!(Instant::now() < deadline, "timed out waiting");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Whether the process whose id is in `pid_file` is alive.
pub fn is_running(pid_file: &Path) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", fs::read_to_string(pid_file).unwrap().trim()]).output();
    state.unwrap().stdout.trim_ascii().first().is_some_and(|&state| state != b'Z')
}

/// Whether a command has finished writing a line to `file`.
pub fn is_written(file: &Path) -> bool {
    fs::read(file).is_ok_and(|bytes| bytes.ends_with(b"\n"))
}

#[cfg(unix)]
pub fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "`{part}` is not in: {text}"));
}

#[track_caller]
pub fn assert_lacks(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(!text.contains(part), "`{part}` is in: {text}"));
}

#[track_caller]
pub fn assert_errors(results: &[String]) {
    results.iter().for_each(|result| assert!(result.starts_with("Error: "), "not an error: {result}"));
}

#[cfg(target_os = "linux")]
fn deny(command: &mut Command, syscalls: &[i64]) {
    #[cfg(unix)]
    use std::os::unix::process::CommandExt;

    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

    if syscalls.is_empty() {
        return;
    }
    let rules = syscalls.iter().map(|&syscall| (syscall, Vec::new())).collect();
    let (missing, arch) = (SeccompAction::Errno(libc::ENOSYS as u32), std::env::consts::ARCH.try_into().unwrap());
    let filter: BpfProgram =
        SeccompFilter::new(rules, SeccompAction::Allow, missing, arch).unwrap().try_into().unwrap();
    // SAFETY: applying a filter that is already built takes two system calls and allocates nothing.
    unsafe {
        command.pre_exec(move || seccompiler::apply_filter(&filter).map_err(|_| std::io::Error::last_os_error()))
    };
}

pub struct World {
    pub api: Server,
    pub home: PathBuf,
    pub workspace: PathBuf,
    /// `$DSANCHOR_HOME`.
    pub state: PathBuf,
    /// The binary's whole environment.
    pub env: BTreeMap<&'static str, String>,
    /// System calls that fail for the binary, as they do in a container or on an older kernel.
    #[cfg(target_os = "linux")]
    pub missing_syscalls: Vec<i64>,
    #[cfg_attr(windows, allow(dead_code, reason = "there it only keeps the folder"))]
    root: TempDir,
}

/// A finished run.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl World {
    /// For an agent that runs in this process.
    pub fn config(&self) -> Config {
        let paths = Paths { home: self.home.clone(), config: self.state.clone(), state: self.state.clone() };
        let mut config = Config::new(&self.workspace, paths).unwrap();
        config.settings.base_url = self.api.url.clone();
        config
    }

    pub(crate) fn new() -> Self {
        // Not in /tmp, which the sandbox leaves writable, and not inside this project's own repository.
        let parent = if cfg!(windows) { std::env::temp_dir() } else { "/var/tmp".into() };
        let root = tempfile::Builder::new().prefix("dsanchor-test-").tempdir_in(parent).unwrap();
        let real = root.path().canonicalize().unwrap();
        let home = Path::new(real.to_str().unwrap().trim_start_matches(r"\\?\")).join("home");
        let (workspace, state, api) = (home.join("project"), home.join("dsanchor"), Server::start());
        [&workspace, &state].into_iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        let mut env = BTreeMap::from([
            ("PATH", format!("{}/bin:/usr/local/bin:/usr/bin:/bin", root.path().display())),
            ("HOME", home.display().to_string()),
            ("LANG", "C.UTF-8".into()),
            ("TERM", "xterm-256color".into()),
            ("DSANCHOR_HOME", state.display().to_string()),
            ("DEEPSEEK_API_KEY", KEY.into()),
            ("DEEPSEEK_BASE_URL", api.url.clone()),
            // A request that is wrongly meant for the real API stays on this machine.
            ("HTTPS_PROXY", api.url.clone()),
        ]);
        if cfg!(windows) {
            let temp = home.with_file_name("temp");
            fs::create_dir(&temp).unwrap();
            env.extend([("USERPROFILE", home.display().to_string()), ("TMP", temp.display().to_string())]);
            env.extend(["PATH", "ProgramFiles", "SYSTEMROOT"].map(|name| (name, std::env::var(name).unwrap())));
        }
        Self {
            api,
            home,
            workspace,
            state,
            env,
            root,
            #[cfg(target_os = "linux")]
            missing_syscalls: Vec::new(),
        }
    }

    /// Writes a file. A relative path starts from the workspace.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.workspace.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.workspace.join(path)).unwrap()
    }

    /// Puts a bash script on the PATH.
    #[cfg(unix)]
    pub fn program(&self, name: &str, script: &str) {
        let file = self.write(self.root.path().join("bin").join(name), format!("#!/bin/bash\n{script}\n"));
        fs::set_permissions(file, PermissionsExt::from_mode(0o755)).unwrap();
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]).args(arguments);
        let output = git.current_dir(&self.workspace).env_clear().envs(&self.env).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// The binary, ready to start, with short pauses between retries.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dsanchor"));
        command.args(["--set", "api.retry_delay_ms=1"]).args(arguments);
        command.current_dir(&self.workspace).env_clear().envs(&self.env);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        #[cfg(target_os = "linux")]
        deny(&mut command, &self.missing_syscalls);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        Ran::wait_for(self.command(arguments).spawn().unwrap())
    }

    pub fn run_with_input(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
        Ran::wait_for(self.start_with_input(arguments, input))
    }

    pub fn start_with_input(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Child {
        let mut child = self.command(arguments).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_ref()).unwrap();
        child
    }

    /// A headless run of the prompt `go` against a script.
    pub fn attempt(&self, script: impl IntoIterator<Item = Reply>, arguments: &[&str]) -> Ran {
        Ran::wait_for(self.start(script, arguments))
    }

    /// Starts a headless run of the prompt `go`, and does not wait for it. An rtk on this machine is kept out of it.
    pub fn start(&self, script: impl IntoIterator<Item = Reply>, arguments: &[&str]) -> Child {
        self.api.script(script);
        self.command(&[&["-p", "go", "--set", "rtk.mode=off"], arguments].concat()).spawn().unwrap()
    }

    /// Like [`Self::attempt`], but it must succeed.
    #[track_caller]
    pub fn prompt(&self, script: impl IntoIterator<Item = Reply>, arguments: &[&str]) -> Ran {
        self.attempt(script, arguments).exited(0)
    }

    /// What the model is told for each call, made one per step after promotion.
    #[track_caller]
    pub fn results<const N: usize>(&self, calls: [Call; N], arguments: &[&str]) -> [String; N] {
        self.prompt([bash("true")].into_iter().chain(calls).map(step), arguments);
        self.last_request().results().split_off(1).try_into().unwrap()
    }

    /// Ends the wait of [`UNTIL_RELEASED`].
    pub fn release(&self) {
        self.write("released", "");
    }

    /// Follows a run with [`STREAM_JSON`] to its end, and calls [`Self::release`] at its first event of type `kind`.
    #[track_caller]
    pub fn release_at(&self, kind: &str, mut agent: Child) -> Ran {
        let (mut events, mut stdout) = (BufReader::new(agent.stdout.take().unwrap()), String::new());
        while !stdout.contains(&format!(r#""type":"{kind}""#)) {
            assert!(events.read_line(&mut stdout).unwrap() > 0, "no {kind} event is in: {stdout}");
        }
        self.release();
        events.read_to_string(&mut stdout).unwrap();
        Ran { stdout, ..Ran::wait_for(agent) }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.api.state().requests.clone()
    }

    pub fn last_request(&self) -> Request {
        self.requests().pop().unwrap()
    }

    /// Every file that dsanchor has stored below `folder` of its home.
    pub fn stored(&self, folder: &str) -> Vec<PathBuf> {
        let entries = ignore::WalkBuilder::new(self.state.join(folder)).standard_filters(false).build().flatten();
        entries.map(ignore::DirEntry::into_path).filter(|path| path.is_file()).collect()
    }
}

/// Every request of every test must be one that DeepSeek's own validator accepts.
impl Drop for World {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.requests().iter().for_each(|request| drop(request.prompt()));
        }
    }
}

impl Ran {
    pub fn wait_for(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(!stderr.contains("panicked"), "{stderr}");
        Self { code: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn exited(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:?}");
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
