//! Finds what a server's moderation refuses, so that the session can go on without it.
//!
//! The server does not say which text it means. So each kind that is new since the last accepted request is left out
//! in turn, then all of them. What did not help is put back.

use super::conversation::Conversation;
use super::outcome::Error;
use crate::session::{Entry, Suspect, unaccepted};

/// The likeliest comes first. The user's message is not tried, since without it there is nothing to ask.
const SUSPECTS: [Suspect; 5] =
    [Suspect::Results, Suspect::ShellOutput, Suspect::Context, Suspect::Summary, Suspect::Reply];

#[derive(Default)]
pub(super) struct Search {
    trials: usize,
    /// What is being left out.
    on_trial: Vec<Suspect>,
}

impl Search {
    /// Begins the next trial after a refusal. When none is left, the fault is in the user's message or further back.
    pub(super) fn go_on(&mut self, conversation: &mut Conversation, said: &str) -> Result<(), Error> {
        self.give_up(conversation)?;
        let entries = conversation.entries();
        let is_new = |suspect: &Suspect| unaccepted(entries).any(|at| entries[at].has(*suspect));
        let new: Vec<Suspect> = SUSPECTS.into_iter().filter(is_new).collect();
        let together = (new.len() > 1).then_some(&new[..]);
        if let Some(suspects) = new.chunks(1).chain(together).nth(self.trials) {
            (self.trials, self.on_trial) = (self.trials + 1, suspects.to_vec());
            return conversation.append(Entry::Withheld { suspects: suspects.to_vec() });
        }
        let remedy = if is_new(&Suspect::UserMessage) {
            conversation.append(Entry::Withheld { suspects: vec![Suspect::UserMessage] })?;
            tr!("your message was taken back. If other words are refused too, take earlier turns back with /undo")
        } else {
            tr!("take the last turn back with /undo, or start a new session")
        };
        Err(Error::Moderated { said: said.into(), remedy })
    }

    /// Puts back what is being left out.
    pub(super) fn give_up(&mut self, conversation: &mut Conversation) -> Result<(), Error> {
        if std::mem::take(&mut self.on_trial).is_empty() { Ok(()) } else { conversation.append(Entry::Readmitted) }
    }

    /// Tells the user what the accepted request did without.
    pub(super) fn report(&self, conversation: &Conversation) {
        if !self.on_trial.is_empty() {
            let what = self.on_trial.iter().map(name).collect::<Vec<_>>().join(tr!(" and "));
            conversation
                .frontend
                .warn(tr!("the server's moderation refused {what}; the model gets a note instead", what));
        }
    }
}

fn name(suspect: &Suspect) -> &'static str {
    match suspect {
        Suspect::Results => tr!("the newest results"),
        Suspect::ShellOutput => tr!("the newest output of the shell or a hook"),
        Suspect::Context => tr!("the context, which has the project's instructions"),
        Suspect::Reply => tr!("the model's last reply"),
        Suspect::Summary => tr!("the summary"),
        Suspect::UserMessage => tr!("your message"),
    }
}
