//! A front end that tells the `Notification` hooks of each question, whichever tool or hook asks it.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::runner::Runner;
use crate::frontend::{Answer, Event, Frontend, Question};

pub(in crate::agent::hooks) struct Notifying {
    pub(in crate::agent::hooks) frontend: Arc<dyn Frontend>,
    pub(in crate::agent::hooks) runner: Arc<Runner>,
}

impl Frontend for Notifying {
    fn event(&self, event: Event) {
        self.frontend.event(event);
    }

    fn is_interactive(&self) -> bool {
        self.frontend.is_interactive()
    }

    fn ask(&self, question: Question) -> Option<BoxFuture<'_, Answer>> {
        let answer = self.frontend.ask(question)?;
        self.runner.notify("permission_prompt", "dsanchor needs your permission");
        Some(answer)
    }

    fn take_typed(&self) -> Vec<String> {
        self.frontend.take_typed()
    }
}
