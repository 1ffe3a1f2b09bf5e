//! The real binary on a pseudo-terminal, seen through a terminal emulator.

use std::ffi::CStr;
use std::fs::File;
use std::io::{Read, Write};
use std::num::NonZero;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};

use crate::support::{Reply, World};

const ROWS: u16 = 120;
/// The line editor wraps each repaint in the codes for synchronized output.
const END_OF_REPAINT: &[u8] = b"\x1b[?2026l";
/// How long the keyboard must rest before a question takes a key.
const QUESTION_PAUSE: Duration = Duration::from_millis(300);

pub struct Terminal {
    /// Every byte that the program has written.
    pub raw: Vec<u8>,
    emulator: vt100::Parser,
    master: File,
    child: Child,
}

fn open_pty() -> (File, File) {
    static NAMING: Mutex<()> = Mutex::new(());
    let open = |path: &str| File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open(path).unwrap();
    let (master, _naming) = (open("/dev/ptmx"), NAMING.lock().unwrap());
    let fd = master.as_raw_fd();
    // SAFETY: `fd` is an open master, and the lock guards the static buffer that `ptsname` returns.
    let name = unsafe {
        assert_eq!((libc::grantpt(fd), libc::unlockpt(fd)), (0, 0));
        CStr::from_ptr(libc::ptsname(fd))
    };
    (master, open(name.to_str().unwrap()))
}

impl Terminal {
    /// The REPL at 80 columns, ready for input.
    pub fn open(world: &World, script: impl IntoIterator<Item = Reply>) -> Self {
        world.api.script(script);
        let mut terminal = Self::start(world.command(&[]), 80, "");
        terminal.ready();
        terminal
    }

    /// Starts `command` with `typed_ahead` already waiting for it.
    pub fn start(mut command: Command, columns: u16, typed_ahead: &str) -> Self {
        let (mut master, slave) = open_pty();
        tcsetwinsize(&master, size(columns)).unwrap();
        master.write_all(typed_ahead.as_bytes()).unwrap();
        command.stdin(slave.try_clone().unwrap()).stdout(slave.try_clone().unwrap()).stderr(slave);
        // SAFETY: the hook makes only system calls, which are safe between fork and exec.
        unsafe {
            command.pre_exec(|| {
                rustix::process::setsid()?;
                Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
            });
        }
        Self {
            raw: Vec::new(),
            emulator: vt100::Parser::new(cells(ROWS), cells(columns), 0),
            master,
            child: command.spawn().unwrap(),
        }
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.emulator.screen()
    }

    pub fn text(&self) -> String {
        self.screen().contents()
    }

    /// The cursor's row, up to the cursor.
    pub fn before_cursor(&self) -> String {
        let (row, column) = self.screen().cursor_position();
        self.screen().contents_between(row, 0, row, column)
    }

    pub fn press(&mut self, keys: impl AsRef<[u8]>) {
        self.master.write_all(keys.as_ref()).unwrap();
    }

    /// Enters a line, and waits for `expected` to appear once more and for the prompt.
    #[track_caller]
    pub fn say(&mut self, line: &str, expected: &str) {
        let before = self.text().matches(expected).count();
        self.press(format!("{line}\r"));
        self.until(|terminal| terminal.text().matches(expected).count() > before);
        self.ready();
    }

    #[track_caller]
    pub fn sees(&mut self, expected: &str) {
        self.until(|terminal| terminal.text().contains(expected));
    }

    /// Waits for the empty prompt of a REPL that has nothing to do.
    #[track_caller]
    pub fn ready(&mut self) {
        self.until(|terminal| terminal.is_drawn() && terminal.before_cursor() == "› ");
    }

    /// Whether the last repaint has arrived whole. Until then, the cursor may be anywhere.
    pub fn is_drawn(&self) -> bool {
        self.raw.ends_with(END_OF_REPAINT)
    }

    /// Whether nothing is written for `time`.
    pub fn stays_silent(&mut self, time: Duration) -> bool {
        !self.pump(time)
    }

    #[track_caller]
    pub fn until(&mut self, mut condition: impl FnMut(&mut Self) -> bool) {
        let deadline = Instant::now() + Duration::from_secs(30);
        while !condition(self) {
            assert!(Instant::now() < deadline, "timed out; the screen shows:\n{}", self.text());
            self.pump(Duration::from_millis(10));
        }
    }

    /// Call it once a question shows. The REPL starts its own count before it draws, so this is always long enough.
    pub fn pause_before_answering(&self) {
        std::thread::sleep(QUESTION_PAUSE);
    }

    pub fn resize(&mut self, columns: u16) {
        self.emulator.screen_mut().set_size(cells(ROWS), cells(columns));
        tcsetwinsize(&self.master, size(columns)).unwrap();
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits for the exit, after which the terminal must be as it was found.
    #[track_caller]
    pub fn exits_with(&mut self, code: i32) {
        self.until(|terminal| terminal.child.try_wait().unwrap().is_some());
        while self.pump(Duration::ZERO) {}
        assert_eq!(self.child.wait().unwrap().code(), Some(code), "{}", self.text());
        assert!(tcgetattr(&self.master).unwrap().local_modes.contains(LocalModes::ECHO | LocalModes::ICANON));
        assert!(!self.screen().bracketed_paste() && !self.screen().hide_cursor());
    }

    /// Takes in what arrives within `patience`, and returns whether anything did.
    fn pump(&mut self, patience: Duration) -> bool {
        let mut buffer = [0; 65536];
        let arrived = poll(&mut [PollFd::new(&self.master, PollFlags::IN)], Timespec::try_from(patience).ok().as_ref());
        let length = if arrived == Ok(1) { self.master.read(&mut buffer).unwrap_or(0) } else { 0 };
        self.raw.extend(&buffer[..length]);
        self.emulator.process(&buffer[..length]);
        length > 0
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn cells(count: u16) -> NonZero<u16> {
    NonZero::new(count).unwrap()
}

fn size(columns: u16) -> Winsize {
    Winsize { ws_row: ROWS, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }
}
