//! Connects the tools to the front end, and runs subagents for them.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::Mutex;

use super::limits::Budget;
use super::{Agent, Answer, Event, Frontend, Question};
use crate::deepseek::Bill;
use crate::session::Session;
use crate::tools::{Call, Host, Output};

/// The [`Host`] of one session's tools.
pub(super) struct Relay {
    frontend: Arc<dyn Frontend>,
    budget: Arc<Budget>,
    session_id: String,
    /// Subagents run side by side, but the user answers one question at a time.
    asking: Arc<Mutex<()>>,
}

impl Relay {
    pub(super) fn new(frontend: &Arc<dyn Frontend>, budget: &Arc<Budget>, session_id: &str) -> Self {
        Self {
            frontend: Arc::clone(frontend),
            budget: Arc::clone(budget),
            session_id: session_id.into(),
            asking: Arc::default(),
        }
    }
}

impl Host for Relay {
    fn show_output(&self, id: &str, text: String) {
        self.frontend.event(Event::ToolOutput { id: id.into(), text });
    }

    fn warn(&self, text: String) {
        self.frontend.event(Event::Warning { text });
    }

    fn charge(&self, bill: Bill) {
        self.budget.add(bill);
    }

    fn ask(&self, question: Question) -> Option<BoxFuture<'_, Answer>> {
        self.frontend.ask(question)
    }

    fn delegate<'a>(&'a self, call: &'a Call, prompt: String) -> BoxFuture<'a, Output> {
        async move {
            let config = &call.toolbox.config;
            let session = Session::create_child(&config.paths, &config.workspace, &self.session_id);
            let frontend: Arc<dyn Frontend> = Arc::new(Nested {
                parent: Arc::clone(&self.frontend),
                call_id: call.id.clone(),
                asking: Arc::clone(&self.asking),
            });
            let toolbox = call.toolbox.for_subagent(Arc::new(Self::new(&frontend, &self.budget, session.id())));
            let mut agent = Agent::assemble(session, toolbox, frontend, Arc::clone(&self.budget));
            let outcome = agent.run_turn(&prompt, &call.cancel).await;
            let bill = Some(agent.session.log().bill());
            agent.close().await;
            let report = outcome
                .result
                .map_or_else(|stop| Output::error(&format!("the subagent gave no report: {stop}")), Output::text);
            Output { bill, ..report }
        }
        .boxed()
    }
}

/// A subagent's front end. Nobody reads its replies, but its questions reach the user.
struct Nested {
    parent: Arc<dyn Frontend>,
    call_id: String,
    asking: Arc<Mutex<()>>,
}

impl Frontend for Nested {
    fn event(&self, event: Event) {
        self.parent.event(Event::Subagent { id: self.call_id.clone(), event: Box::new(event) });
    }

    fn ask(&self, question: Question) -> Option<BoxFuture<'_, Answer>> {
        let asking = async move {
            let _turn = self.asking.lock().await;
            match self.parent.ask(question) {
                Some(answer) => answer.await,
                None => Answer::No,
            }
        };
        self.parent.is_interactive().then(|| asking.boxed())
    }
}
