//! The line editor's thread, which stays in `readline` even while the agent works.
//!
//! It also does all the drawing. rustyline asks for the prompt's text each time it repaints, with the cursor where
//! the prompt begins, and is given a whole frame with the prompt at its end. Other threads only ask for a repaint,
//! so output can never race with the draft.

use std::borrow::Cow;
use std::cell::RefCell;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rustyline::config::{BellStyle, ColorMode};
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{Context, Editor, ExternalPrinter, completion, highlight, hint, validate};

use super::complete;
use super::keys::{Draft, Keys, Leave};
use super::screen::{PROMPT_WIDTH, Screen, draft_rows, erase_up};
use crate::config::{Config, read_text};
use crate::os::files::{create_private_parent, private_file};
use crate::os::signals;
use crate::os::terminal::{fit_for_prompt, run_editor};
use crate::ui::repl::console::Console;
use crate::ui::repl::render::{ACCENT, DIM, Line};
use crate::ui::repl::tty;
use crate::workspace::Secrets;

/// Printing through rustyline is the only way to make it repaint. This prints nothing: the cursor goes up and down.
const NOTHING: &str = "\x1b[A\n";
const FRAME_TIME: Duration = Duration::from_millis(16);
/// Keys such as the arrows arrive as Esc and more bytes. If none follows within this time, it was the Esc key.
const ESCAPE_WAIT_MS: u16 = 40;
const HISTORY_ENTRIES: usize = 2000;

pub struct Handle(JoinHandle<()>);

impl Handle {
    /// Ends the thread once the console is closed. Only SIGINT gets it out of `readline`, and one that falls
    /// between two calls is missed, so it is sent until it works.
    pub fn stop(self) {
        for _ in 0..200 {
            if self.0.is_finished() {
                break;
            }
            signals::interrupt_thread(&self.0);
            thread::sleep(Duration::from_millis(5));
        }
    }
}

pub fn start(console: &Arc<Console>, config: &Config) -> rustyline::Result<Handle> {
    let (folder, history, secrets) =
        (config.workspace.clone(), config.paths.state.join("history"), Secrets::gather(config));
    let options = rustyline::Config::builder()
        .color_mode(ColorMode::Forced) // or the hook that draws would not be called under NO_COLOR
        .bracketed_paste(false) // kept on throughout by `tty`
        .bell_style(BellStyle::None)
        .keyseq_timeout(Some(ESCAPE_WAIT_MS))
        .max_history_size(HISTORY_ENTRIES)?
        .build();
    let mut editor = Editor::with_config(options)?;
    let keys = Keys::bind(&mut editor, console.clone(), folder.clone());
    let mut printer = editor.create_external_printer()?;
    console.state().away = true; // until the first frame
    let watched = console.clone();
    thread::spawn(move || {
        while watched.await_frame() && printer.print(NOTHING.into()).is_ok() {
            thread::sleep(FRAME_TIME);
        }
    });
    let (console, styled) = (console.clone(), tty::wants_styles());
    editor.set_helper(Some(Painter { console: console.clone(), folder, styled, drawn: RefCell::default() }));
    Ok(Handle(thread::spawn(move || Reader { editor, keys, console, history, secrets }.run())))
}

struct Reader {
    editor: Editor<Painter, FileHistory>,
    keys: Keys,
    console: Arc<Console>,
    history: PathBuf,
    /// A line with a secret in it stays out of the history.
    secrets: Secrets,
}

impl Reader {
    fn run(mut self) {
        let _ = create_history(&self.history);
        let _ = self.editor.load_history(&self.history);
        let mut draft = Draft::default();
        while !self.console.state().closed {
            let result = self.editor.readline_with_initial(&" ".repeat(PROMPT_WIDTH), (&draft.0, &draft.1));
            let (last, menu_rows) = self.painter(|_, drawn| (drawn.draft.clone(), drawn.menu_rows));
            // `readline` leaves the draft on the screen and the cursor under it.
            let rows = |text| draft_rows(text, tty::size().width);
            tty::write(&erase_up(result.as_ref().map_or_else(|_| rows(&last) + menu_rows, |line| rows(line))));
            draft = match result {
                Ok(line) => self.act(line),
                Err(error) => {
                    match error {
                        ReadlineError::Io(error) if error.kind() == io::ErrorKind::InvalidData => {}
                        // Ctrl+C and Ctrl+D are handled as keys, so these are a real signal and a lost terminal.
                        ReadlineError::Interrupted => self.console.exit_and_wait(signals::INTERRUPTED),
                        _ => self.console.exit_and_wait(signals::HUNG_UP),
                    }
                    (last, String::new())
                }
            };
        }
        self.remember(&(draft.0 + &draft.1));
        self.clear_live_rows();
    }

    /// Does what the key that ended `readline` stands for, and returns the next draft.
    fn act(&mut self, line: String) -> Draft {
        match self.keys.take_reason() {
            Leave::Submit => {
                self.remember(&line);
                let text = self.keys.pastes().expand(&line);
                if self.console.submit(&text) { Draft::default() } else { (line, String::new()) }
            }
            Leave::Replace(draft) => draft,
            Leave::Suspend(draft) => {
                let _ = self.hand_over(signals::suspend);
                draft
            }
            Leave::Edit => {
                let text = self.keys.pastes().expand(&line);
                match self.hand_over(|| edit_externally(&text)) {
                    Ok(text) => (self.keys.pastes().admit(text.trim_end()), String::new()),
                    Err(error) => {
                        self.console.update(|state| state.view.warn(&tr!("The draft is unchanged: {error}", error)));
                        (line, String::new())
                    }
                }
            }
        }
    }

    /// Lends the terminal to another program. Output waits meanwhile.
    fn hand_over<T>(&self, program: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        self.console.state().away = true;
        self.clear_live_rows();
        tty::restore();
        let result = program();
        self.console.update(|state| state.away = false);
        tty::capture().and(result)
    }

    fn clear_live_rows(&self) {
        let finished = self.console.state().view.take_finished();
        let frame = |painter: &Painter, drawn: &mut Drawn| {
            drawn.screen.frame(&finished, Vec::new(), tty::size().width, painter.styled)
        };
        tty::write(&self.painter(frame));
    }

    fn painter<T: Default>(&self, read: impl FnOnce(&Painter, &mut Drawn) -> T) -> T {
        self.editor.helper().map(|painter| read(painter, &mut painter.drawn.borrow_mut())).unwrap_or_default()
    }

    fn remember(&mut self, line: &str) {
        let entry = self.keys.pastes().for_history(line);
        let has_secret = self.secrets.redact(&entry) != entry;
        if !entry.trim().is_empty() && !has_secret && self.editor.add_history_entry(entry).is_ok() {
            let _ = self.editor.append_history(&self.history);
        }
    }
}

/// rustyline would create the file by changing the process's umask, which a command starting then would inherit.
fn create_history(path: &Path) -> io::Result<()> {
    create_private_parent(path)?;
    private_file().write(true).create_new(true).open(path)?.write_all(b"#V2\n")
}

fn edit_externally(text: &str) -> io::Result<String> {
    // It is closed at once, because many editors on Windows cannot save a file that another program has open.
    let file = tempfile::Builder::new().prefix("dsanchor-").suffix(".md").tempfile()?.into_temp_path();
    std::fs::write(&file, text)?;
    let status = run_editor(&file)?;
    if !status.success() {
        return Err(io::Error::other(tr!("the editor failed ({status})", status)));
    }
    read_text(&file)
}

#[derive(Default)]
struct Drawn {
    screen: Screen,
    draft: String,
    menu_rows: usize,
}

/// rustyline's hooks.
pub struct Painter {
    console: Arc<Console>,
    folder: PathBuf,
    styled: bool,
    drawn: RefCell<Drawn>,
}

impl highlight::Highlighter for Painter {
    fn highlight_prompt<'b, 's: 'b, 'p: 'b>(&'s self, prompt: &'p str, is_ours: bool) -> Cow<'b, str> {
        let (size, mut drawn) = (tty::size(), self.drawn.borrow_mut());
        let room = size.height.saturating_sub(draft_rows(&drawn.draft, size.width) + drawn.menu_rows);
        if self.console.state().away != (room == 0) {
            self.console.update(|state| state.away = room == 0);
        }
        let mut state = self.console.state();
        if std::mem::take(&mut state.cleared) {
            drawn.screen = Screen::default();
        }
        let (finished, live) = (state.view.take_finished(), state.live_rows(size.width, room));
        let cursor = if state.question.is_some() { "\x1b[?25l" } else { "\x1b[?25h" };
        let mark = if state.view.is_busy() { Line::of(DIM, "» ") } else { Line::of(ACCENT.bold(), "› ") };
        drop(state);
        let prompt = if is_ours { mark.paint(self.styled) } else { prompt.to_owned() };
        fit_for_prompt(drawn.screen.frame(&finished, live, size.width, self.styled) + cursor + &prompt).into()
    }
}

/// The completions listed under the draft.
pub struct Menu(String);

impl hint::Hint for Menu {
    fn display(&self) -> &str {
        &self.0
    }

    fn completion(&self) -> Option<&str> {
        None
    }
}

impl hint::Hinter for Painter {
    type Hint = Menu;

    fn hint(&self, line: &str, caret: usize, _: &Context) -> Option<Menu> {
        let commands = self.console.state().commands.clone();
        let rows = complete::menu(&complete::candidates(&line[..caret], &commands, &self.folder), tty::size());
        let mut drawn = self.drawn.borrow_mut();
        (drawn.draft, drawn.menu_rows) = (line.to_owned(), rows.len());
        Some(Menu(rows.iter().flat_map(|row| ["\n".to_owned(), row.paint(self.styled)]).collect()))
    }
}

// Tab is handled in `keys`: rustyline's own completion would hold back output until the next key.
impl completion::Completer for Painter {
    type Candidate = String;
}

impl validate::Validator for Painter {}

impl rustyline::Helper for Painter {}
