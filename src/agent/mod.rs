//! The agent: the loop, and the context, limits and compaction that it calls. It emits events and prints nothing.
//!
//! Start at [`Agent::turn`]. The loop itself is `converse`, in `turn.rs`.

mod calls;
mod compaction;
mod context;
mod controls;
mod event;
mod input;
mod instructions;
mod limits;
mod model;
mod outcome;
mod subagent;
mod turn;
mod undo;
mod window;

use std::sync::Arc;

pub use controls::Status;
pub use event::{Event, Frontend};
pub use outcome::{Error, Outcome, Stop};
pub use undo::Undone;

use crate::config::{Config, Settings};
use crate::deepseek::{Client, Encoder};
use crate::session::{self, Entry, Session};
pub use crate::tools::{Answer, Detail, McpServer, McpStatus, Question, RtkStatus, Skill};
use crate::tools::{Executor, Toolbox};
use instructions::Visited;
use limits::Budget;
use subagent::Relay;
use undo::Recorder;
use window::Gauge;

/// Which session to work in.
#[derive(Debug, Clone, PartialEq)]
pub enum Start {
    /// A new one.
    New,
    /// The working folder's newest.
    Continue,
    /// The one whose id begins like this.
    Resume(String),
}

/// One session with the model. It needs a Tokio runtime; a single thread is enough.
///
/// ```no_run
/// use std::sync::Arc;
///
/// use dsanchor::agent::{Agent, Event, Start};
/// use dsanchor::config::Config;
/// use tokio_util::sync::CancellationToken;
///
/// # async fn example() -> Result<(), Box<dyn std::error::Error>> {
/// let show_calls = |event| {
///     if let Event::ToolCall { name, .. } = event {
///         eprintln!("calling {name}");
///     }
/// };
/// let mut agent = Agent::open(Config::load(".".as_ref(), &[])?, Start::New, Arc::new(show_calls))?;
/// let outcome = agent.turn("Fix the failing test.", &CancellationToken::new()).await;
/// agent.close().await;
/// println!("{}", outcome.result?);
/// # Ok(())
/// # }
/// ```
pub struct Agent {
    session: Session,
    executor: Executor,
    frontend: Arc<dyn Frontend>,
    budget: Arc<Budget>,
    gauge: Gauge,
    /// The last request's bytes, and the log's revision that they were made from.
    encoded: (u64, Encoder),
    recorder: Recorder,
    visited: Visited,
}

impl Agent {
    /// Opens a session. Nothing is sent or started before the first turn.
    pub fn open(config: Config, start: Start, frontend: Arc<dyn Frontend>) -> Result<Self, Error> {
        let stored = match &start {
            Start::New => None,
            Start::Continue => Some(session::newest(&config.paths, &config.workspace)?),
            Start::Resume(id) => Some(session::find(&config.paths, id)?),
        };
        let (session, damaged) = match stored {
            Some(path) => Session::open(&path)?,
            None => (Session::create(&config.paths, &config.workspace), 0),
        };
        let config = keeping_model(config, &session);
        let (budget, client) = (Arc::<Budget>::default(), Client::new(&config)?);
        let host = Arc::new(Relay::new(&frontend, &budget, session.id()));
        let toolbox = Toolbox::new(config, client, session.id(), host);
        let mut agent = Self::assemble(session, toolbox, frontend, budget);
        agent.executor.check_settings()?;
        if start != Start::New {
            agent.recover(damaged)?;
        }
        Ok(agent)
    }

    fn assemble(session: Session, toolbox: Toolbox, frontend: Arc<dyn Frontend>, budget: Arc<Budget>) -> Self {
        Self {
            gauge: Gauge::new(toolbox.settings()),
            executor: Executor::new(toolbox),
            encoded: Default::default(),
            recorder: Recorder::default(),
            visited: Visited::default(),
            session,
            frontend,
            budget,
        }
    }

    /// Picks a stored session up where it stopped.
    fn recover(&mut self, damaged: usize) -> Result<(), Error> {
        if damaged > 0 {
            self.warn(format!("passed over {damaged} damaged line(s) of the session log; every whole entry was kept"));
        }
        let workspace = self.toolbox().config.workspace.to_string_lossy();
        if let Some(folder) = self.session.log().folder().filter(|folder| *folder != workspace) {
            self.warn(format!("this session began in {folder} and goes on in {workspace}"));
        }
        for result in self.session.log().missing_results() {
            self.append(result)?;
        }
        self.recall();
        Ok(())
    }

    /// Works out again what is kept beside the log for speed.
    fn recall(&mut self) {
        let seen = self.entries().iter().filter_map(|entry| match entry {
            Entry::ToolResult { seen: Some(seen), .. } => Some((seen.path.clone(), seen.version.clone())),
            _ => None,
        });
        *self.toolbox().seen() = seen.collect();
        self.visited = Visited::recalled(self.entries(), &self.config().workspace);
        self.gauge.forget();
        let last_usage = self.entries().iter().rev().find_map(|entry| match entry {
            Entry::Assistant { bill, .. } => Some(bill.usage.total_tokens),
            Entry::Compaction { .. } => Some(0),
            _ => None,
        });
        let size = self.encode();
        self.gauge.measure(size, last_usage.unwrap_or(0));
    }

    /// Ends every process that the session started, and waits until they are gone.
    pub async fn close(mut self) {
        self.executor.close().await;
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        self.toolbox().settings()
    }

    /// The conversation so far.
    pub fn entries(&self) -> &[Entry] {
        self.session.log().entries()
    }

    fn toolbox(&self) -> &Toolbox {
        &self.executor.toolbox
    }

    fn append(&mut self, entry: Entry) -> Result<(), Error> {
        Ok(self.session.append(entry)?)
    }

    fn emit(&self, event: Event) {
        self.frontend.event(event);
    }

    fn tell(&self, text: impl Into<String>) {
        self.emit(Event::Notice { text: text.into() });
    }

    fn warn(&self, text: String) {
        self.emit(Event::Warning { text });
    }
}

/// A stored session keeps its model and effort, and so its cache, unless a flag says otherwise.
fn keeping_model(mut config: Config, session: &Session) -> Config {
    if let Some((model, effort)) = session.log().model() {
        if !config.flagged.iter().any(|key| key == "model") {
            config.settings.model = model.into();
        }
        if !config.flagged.iter().any(|key| key == "effort") {
            config.settings.effort = effort;
        }
    }
    config
}
