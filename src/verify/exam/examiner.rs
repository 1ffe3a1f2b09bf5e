//! Follows the agent through the script, one request at a time.

use std::collections::VecDeque;

use super::given::Given;
use super::marks;
use super::script::{Step, Turn, done};
use crate::config::PERSONA;
use crate::deepseek::stand_in::Reply;
use crate::verify::checks;
use crate::verify::diff;
use crate::verify::lineage::{Lineage, Link, Place};
use crate::verify::prompt::{Digest, Prompt, Reader};
use crate::verify::report::{Report, Rule};

/// How often a reply is given again to an agent that asks again without it.
const MOST_RETRIES: usize = 2;

pub(crate) struct Exam {
    reader: Reader,
    lineage: Lineage,
    report: Report,
    /// Gives what a file has in it by now.
    read_file: fn(&str) -> Option<String>,
    /// Whether the agent's command has `{prompt}`, and so the user's words are known.
    knows_prompt: bool,
    prompt: &'static str,
    ahead: VecDeque<Step>,
    /// The reply that has not come back yet.
    given: Option<Given>,
    /// How many replies there were, and the newest, in the session's last request, or `None` before its first request.
    newest: Option<Option<(usize, Digest)>>,
    was_error: bool,
    /// The first request of this turn that is no part of the conversation, such as one for a title.
    aside: Option<(Place, Prompt)>,
    has_asked: bool,
    has_context: bool,
}

impl Exam {
    pub(crate) fn new(knows_prompt: bool, read_file: fn(&str) -> Option<String>) -> Self {
        Self {
            reader: Reader::default(),
            lineage: Lineage::default(),
            report: Report::default(),
            read_file,
            knows_prompt,
            prompt: "",
            ahead: VecDeque::new(),
            given: None,
            newest: None,
            was_error: false,
            aside: None,
            has_asked: false,
            has_context: false,
        }
    }

    pub(crate) fn begin(&mut self, turn: &Turn, is_resumed: bool) {
        (self.prompt, self.ahead, self.has_asked) = (turn.prompt, turn.steps.clone().into(), false);
        match &mut self.given {
            Some(given) if is_resumed => {
                (given.retries, given.may_be_lost) = (MOST_RETRIES, !given.step.reply.calls.is_empty());
            }
            _ => (self.given, self.newest, self.was_error) = (None, None, false),
        }
    }

    /// Checks the request with this `number`, from 0, and gives its reply. An error says why it is not a request.
    pub(crate) fn answer(&mut self, number: usize, body: &str) -> Result<Reply, String> {
        let (place, prompt) = (Place::Request(number + 1), self.reader.read(body.as_bytes())?);
        let (is_unstreamed, thinks) = (!prompt.is_streamed, prompt.effort != "off");
        if prompt.head.tools.is_empty() && prompt.head.system != PERSONA {
            self.aside.get_or_insert((place, prompt));
            return Ok(Reply { is_unstreamed, ..done() });
        }
        self.has_asked = true;
        let retried = self.check(place, prompt);
        let (mut step, retries) = match retried {
            Some(given) => (given.step, given.retries + 1),
            None => (self.ahead.pop_front().unwrap_or_else(|| Step { reply: done(), ..Step::default() }), 0),
        };
        step.reply.reasoning.retain(|_| thinks);
        let reply = Reply { is_unstreamed, ..step.reply.clone() };
        self.was_error = reply.status.is_some();
        self.given = (!self.was_error).then_some(Given { step, number, retries, may_be_lost: false });
        Ok(reply)
    }

    /// Returns the reply that the request asks for again, if it does.
    fn check(&mut self, place: Place, prompt: Prompt) -> Option<Given> {
        let step = self.lineage.add(place, prompt);
        let (prompt, found) = (&step.sent.prompt, self.report.conversation(&step));
        let last_reply = prompt.last_reply();
        let newest = last_reply.map(|at| (prompt.replies(), prompt.messages[at].digest));
        let before = self.newest.replace(newest);
        let has_new_reply = newest != before.flatten();

        let retried = self.given.take_if(|given| !has_new_reply && given.retries < MOST_RETRIES);
        match (self.given.take(), last_reply.filter(|_| has_new_reply)) {
            (Some(given), Some(at)) => {
                given.check_replay(&prompt.messages[at], found);
                given.check_results(prompt, at, self.read_file, found);
            }
            (Some(given), None) if !given.may_be_lost => {
                let fault = format!("the reply to request {} is not sent back", given.number + 1);
                found.fail(Rule::Replay, fault, Vec::new());
            }
            (None, Some(at)) if self.was_error => {
                let fault = "a request that failed has left a reply in the session";
                found.fail(Rule::Replay, fault, vec![format!("+ {}", diff::message(&prompt.messages[at]))]);
            }
            (None, None)
                if self.was_error && last_reply.is_none() && !matches!(step.base, Some((Link::Repeats, _))) =>
            {
                let sent = prompt.messages.iter().map(|message| format!("+ {}", diff::message(message)));
                found.fail(Rule::Minimal, "request #1 failed, and is not sent again unchanged", sent.collect());
            }
            _ => {}
        }
        self.has_context |= marks::check(prompt, self.prompt, found);
        checks::check(&step, found);
        if let ([only], None, true) = (&prompt.messages[..], before, self.knows_prompt)
            && only.content != self.prompt
        {
            let lines = diff::texts("the user's message", self.prompt, &only.content);
            found.fail(Rule::Minimal, "request #1 does not have the user's message as it was written", lines);
        }
        retried
    }

    /// Call it when the agent has ended. Says whether the turn has had all the requests that it needs.
    pub(crate) fn end_turn(&mut self) -> bool {
        if let Some((place, prompt)) = self.aside.take().filter(|_| !self.has_asked) {
            // With no other request, it was meant as the conversation.
            self.check(place, prompt);
        }
        if self.was_error {
            self.skip("What follows a failed request: the agent did not try again.");
        }
        self.is_turn_over() || self.was_error
    }

    /// Whether the last reply of the turn has been given.
    pub(crate) fn is_turn_over(&self) -> bool {
        self.ahead.is_empty()
    }

    /// Whether no must has been broken so far.
    pub(crate) fn holds(&self) -> bool {
        self.report.holds()
    }

    /// Records a must that was not checked, with the reason.
    pub(crate) fn skip(&mut self, what: &str) {
        self.report.unchecked.push(what.into());
    }

    /// What was found, or `None` if there was no request.
    pub(crate) fn finish(mut self, is_cut_short: bool) -> Option<Report> {
        self.report.is_cut_short = is_cut_short;
        if is_cut_short {
            self.skip("The rest of the script: the check ended early.");
            for (tool, arguments) in self.given.take().into_iter().flat_map(|given| given.step.reply.calls) {
                self.skip(&format!("The result of the last call, which never came: {tool} {arguments}"));
            }
        } else if !self.has_context {
            self.skip("The place of the context: the agent never sent the folder's AGENTS.md.");
        }
        if !self.knows_prompt {
            self.skip("That the user's message is sent as written: the command has no {prompt}.");
        }
        self.skip("Subagents, a crash, and the notice of a timeout: no script can cause them in every agent.");
        self.skip("Of compression: diffs, the saved original, and that the same input gives the same result.");
        self.report.conclude()
    }
}
