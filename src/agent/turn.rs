//! The loop: build the request, stream the reply, run the calls, append.

use bytes::Bytes;
use tokio_util::sync::CancellationToken;

use super::limits::Repeats;
use super::{Agent, Error, Event, Outcome, Stop};
use crate::anchor::{self, Verdict};
use crate::session::{Entry, NoticeKind, Phase, Switch};

impl Agent {
    /// Works on one prompt until the model answers or something stops it. `cancel` interrupts it at any point.
    pub async fn turn(&mut self, prompt: &str, cancel: &CancellationToken) -> Outcome {
        self.budget.reset();
        self.start_snapshot();
        self.run_turn(prompt, cancel).await
    }

    /// A turn within the budget as it stands, which is how a subagent shares its parent's.
    pub(super) async fn run_turn(&mut self, prompt: &str, cancel: &CancellationToken) -> Outcome {
        self.executor.warm_up();
        let start = self.entries().len();
        let mut result = self.converse(prompt, cancel).await;
        let recorded = self.finish_snapshot().await.and_then(|()| Ok(self.session.checkpoint()?));
        let has_failed = matches!(result, Err(Stop::Failed(_)));
        if !has_failed && let Err(error) = recorded {
            result = Err(error.into());
        }
        let replies = self.entries()[start..].iter().filter(|entry| matches!(entry, Entry::Assistant { .. })).count();
        Outcome { result, replies: replies as u32, bill: self.budget.spent() }
    }

    async fn converse(&mut self, prompt: &str, cancel: &CancellationToken) -> Result<String, Stop> {
        self.begin(prompt, cancel).await?;
        let mut repeats = Repeats::default();
        loop {
            self.budget.take_step(self.settings())?;
            let (text, calls) = self.ask_model(cancel).await?;
            let results = self.run_calls(calls, cancel).await?;
            if results.is_empty() && self.is_answer()? {
                return Ok(text);
            }
            let reminder = repeats.check(&results)?;
            self.update_context(cancel).await?;
            if let Some(reminder) = reminder {
                self.append(Entry::notice(NoticeKind::Reminder, reminder))?;
            }
            for text in self.frontend.take_typed() {
                self.add_user_message(&text)?;
                self.emit(Event::Steered { text });
                repeats = Repeats::default();
            }
        }
    }

    async fn begin(&mut self, prompt: &str, cancel: &CancellationToken) -> Result<(), Error> {
        self.log_model()?;
        let title = self.toolbox().secrets.redact(prompt).split_whitespace().take(100).collect::<Vec<_>>().join(" ");
        self.append(Entry::Turn {
            time: jiff::Timestamp::now().as_second(),
            title: title.chars().take(100).collect(),
        })?;
        self.open_phase(cancel).await?;
        self.tell_news()?;
        self.add_user_message(prompt)
    }

    fn add_user_message(&mut self, text: &str) -> Result<(), Error> {
        let text = self.toolbox().secrets.redact(text);
        anchor::user_message(&self.settings().anchor, self.entries(), text)
            .into_iter()
            .try_for_each(|entry| self.append(entry))
    }

    fn log_model(&mut self) -> Result<(), Error> {
        let (model, effort) = (self.settings().model.clone(), self.settings().effort);
        match self.session.log().model() {
            Some(logged) if logged == (&model, effort) => return Ok(()),
            Some(_) => self.tell("The model or its effort changed, so this request does not hit the cache."),
            None => {}
        }
        self.append(Entry::Model { model, effort })
    }

    /// Whether the reply just logged, which made no call, ends the turn.
    fn is_answer(&mut self) -> Result<bool, Error> {
        match anchor::verdict(&self.settings().anchor, self.entries(), || self.has_rules()) {
            Verdict::Unfinished => return Ok(false),
            Verdict::Draft if !self.frontend.is_interactive() => {
                self.append(Entry::Anchor { switch: Switch::Promote })?;
                return Ok(false);
            }
            Verdict::Draft => {
                self.tell("This reply was written without the project's rules. They apply from your next message.")
            }
            Verdict::Answer => {}
        }
        if let Some(head) = anchor::head(self.entries()).filter(|head| head.phase == Phase::Bootstrap)
            && !self.frontend.is_interactive()
        {
            let tools: Vec<&str> = head.tools.iter().map(|tool| tool.name.as_str()).collect();
            self.tell(format!(
                "Answered in bootstrap, with {} alone; other tools were withheld (anchor.enabled=false shows all).",
                tools.join(" and ")
            ));
        }
        Ok(true)
    }

    /// The body of the request that [`Self::turn`] would send first. Nothing is sent or stored.
    pub async fn dry_run(mut self, prompt: &str) -> Result<Bytes, Error> {
        self.session.detach();
        let begun = self.begin(prompt, &CancellationToken::new()).await;
        let body = begun.map(|()| self.next_body());
        self.close().await;
        body
    }
}
