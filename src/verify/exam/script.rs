//! What the server says to the agent, session by session, and what must come back.

use std::collections::BTreeMap;

use serde_json::json;

use super::expected::Expected;
use super::vectors::{self, Case, CaseCall};
use crate::anchor::EDITOR_TOOL;
use crate::deepseek::stand_in::{Call, Reply};

/// A word that only the planted `AGENTS.md` has.
pub(super) const MARK: &str = "quince-marmalade";

/// A conversation in a folder of its own.
pub(crate) struct Session {
    /// To be written first, by absolute path.
    pub(crate) files: BTreeMap<String, String>,
    /// The first starts the session, and the others resume it.
    pub(crate) turns: Vec<Turn>,
}

/// One run of the agent.
#[derive(Clone, Default)]
pub(crate) struct Turn {
    /// One plain word, so that it needs no quotes in a shell command, and survives any.
    pub(crate) prompt: &'static str,
    /// The agent is to be interrupted once this file is there.
    pub(crate) interrupt_at: Option<String>,
    pub(super) steps: Vec<Step>,
}

/// A reply, and what must come of it.
#[derive(Clone, Default)]
pub(super) struct Step {
    pub(super) reply: Reply,
    /// For each call. A call without one may have any result.
    pub(super) results: Vec<Expected>,
    /// The number and the name of the case that the results belong to.
    pub(super) case: (usize, String),
    pub(super) files_after: BTreeMap<String, String>,
}

impl Session {
    /// The sessions whose first turn is a check by itself. Each is given its folder.
    pub(crate) const PLAIN: [fn(&str) -> Self; 2] = [Self::through_errors, Self::with_the_pair];

    fn new(folder: &str, turns: Vec<Turn>) -> Self {
        let rules = format!("# Rules\n\nThe code name of this project is {MARK}.\n");
        Self { files: BTreeMap::from([(format!("{folder}/AGENTS.md"), rules)]), turns }
    }

    /// Errors before and after promotion. It is a session of its own, because an agent is free to give up at one.
    fn through_errors(folder: &str) -> Self {
        let error = || Reply::error(500, "This error is part of the check.");
        let replies = [error(), Reply::calls([bash("ls")]), error(), Reply::calls([bash("pwd")]), done()];
        Self::new(folder, vec![Turn::new("Get-through-errors", replies)])
    }

    fn with_the_pair(folder: &str) -> Self {
        // Calls that fail promote too. Their results are free, since a port may hold them.
        let opening = [
            Reply {
                reasoning: "\n We need to look. 先看看。\t \n\n".into(),
                ..Reply::calls([bash("ls no-such-file"), bash("cat no-such-file")])
            },
            Reply { reasoning: String::new(), text: "I will go on.".into(), ..Reply::calls([bash("echo on")]) },
        ];
        let mut session = Self::new(folder, Vec::new());
        // The vectors' relative path. Without the file, a port that takes such a path would refuse it as missing.
        session.files.insert(format!("{folder}/trees.txt"), "oak\n".into());
        let mut turn = Turn::new("Use-the-pair", opening);
        turn.steps.push(Step {
            reply: Reply::calls([bash("echo left"), bash("echo right")]),
            results: ["left", "right"].map(Expected::having).into(),
            case: (0, "each call of a reply gets its own result".into()),
            ..Step::default()
        });
        for (case, number) in vectors::musts(folder).into_iter().chain(free_form(folder)).zip(1..) {
            session.files.extend(case.files);
            turn.steps.extend(case.calls.into_iter().map(|CaseCall { tool, arguments, expected }| Step {
                reply: Reply::calls([(if tool == "bash" { "bash" } else { EDITOR_TOOL }, arguments)]),
                results: vec![expected],
                case: (number, case.name.clone()),
                ..Step::default()
            }));
            turn.steps.last_mut().into_iter().for_each(|last| last.files_after = case.files_after.clone());
        }
        turn.steps.push(Step { reply: done(), ..Step::default() });
        session.turns = vec![turn, Turn::new("Go-on-after-the-pair", [Reply::calls([bash("echo back")]), done()])];
        session
    }

    /// A first reply that makes no call, and later an interrupt in the middle of a call.
    pub(crate) fn with_breaks(folder: &str) -> Self {
        let begun = format!("{folder}/begun");
        let waiting = Reply::calls([bash(&format!("touch '{begun}'; sleep 20"))]);
        let turns = vec![
            Turn::new("Answer-at-once", [done()]),
            Turn::new("Go-on-after-the-answer", [Reply::calls([bash("pwd")]), done()]),
            Turn { interrupt_at: Some(begun), ..Turn::new("Wait-for-the-interrupt", [waiting]) },
            Turn::new("Go-on-after-the-interrupt", [done()]),
        ];
        Self::new(folder, turns)
    }
}

impl Turn {
    fn new(prompt: &'static str, replies: impl IntoIterator<Item = Reply>) -> Self {
        let steps = replies.into_iter().map(|reply| Step { reply, ..Step::default() }).collect();
        Self { prompt, steps, interrupt_at: None }
    }
}

/// The answer. It is also the reply to any request after a turn's last step, as when that was taken for a draft.
pub(super) fn done() -> Reply {
    Reply { reasoning: " That is all.\n".into(), ..Reply::says("Done.") }
}

fn bash(command: &str) -> Call {
    ("bash", json!({ "command": command }))
}

/// The musts that no vector can hold, because their results are free but for one property.
fn free_form(folder: &str) -> [Case; 4] {
    let lines = |line: fn(usize) -> String, count| (1..=count).map(line).collect::<Vec<_>>().join("\n");
    // These two invite compression, and are far below any sensible budget.
    let log = lines(|number| format!("12:00:{number:02} INFO served page {number}"), 59);
    let fact = "the total is 41, not 42";
    let run = lines(|number| format!("test sums::case_{number} ... ok"), 60) + &format!("\nerror: {fact}");
    let job = "(for _ in {1..100}; do test -e go && exit; sleep 0.1; done; touch waited) &";
    [
        Case {
            files: BTreeMap::from([(format!("{folder}/served.log"), format!("{log}\n"))]),
            ..in_bash(
                "a file that was asked for stays verbatim",
                [(&format!("cat '{folder}/served.log'"), Expected::having(&log))],
            )
        },
        Case {
            files: BTreeMap::from([(format!("{folder}/run-tests.sh"), format!("echo '{run}'\n"))]),
            ..in_bash(
                "a test run keeps its error, does not grow, and loses nothing silently",
                [(&format!("bash '{folder}/run-tests.sh'"), Expected::shortened(&run, fact))],
            )
        },
        in_bash(
            "long output is not cut silently",
            [("seq 15000", Expected::shortened(&lines(|number| number.to_string(), 15_000), ""))],
        ),
        // It is last, because a port may tell of the job in any later result.
        in_bash(
            "bash does not wait for a command that ends in &",
            [
                (&format!("cd '{folder}'; {job}"), Expected::default()),
                (&format!("cd '{folder}'; touch go; test -e waited || echo returned"), Expected::having("returned")),
            ],
        ),
    ]
}

fn in_bash<const N: usize>(name: &str, calls: [(&str, Expected); N]) -> Case {
    let call = |(command, expected)| CaseCall { tool: "bash".into(), arguments: bash(command).1, expected };
    Case { name: name.into(), calls: calls.map(call).into(), ..Case::default() }
}
