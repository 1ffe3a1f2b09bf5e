//! `jobs`: lists the shell's background jobs, reads what they have printed, and ends them.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::compress::Source;
use crate::deepseek::ToolSpec;
use crate::tools::capture::Captures;
use crate::tools::shell::{Job, JobState, Shell};
use crate::tools::tool::{Call, Effect, Output, Tool, ToolError};

const LONGEST_WAIT: Duration = Duration::from_secs(600);
const NO_JOBS: &str = "There are no jobs. A `bash` command that ends in `&` starts one.";

pub(super) struct Jobs {
    pub(super) shell: Arc<Shell>,
    pub(super) captures: Captures,
}

#[derive(Deserialize)]
struct Arguments {
    action: Action,
    id: Option<u32>,
    wait_secs: Option<f64>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Action {
    List,
    Output,
    Kill,
}

#[async_trait]
impl Tool for Jobs {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "jobs",
            "Manage what bash started with `&`. `output` gives what is new; `kill` takes its children too. You are told \
             when a job ends.",
            json!({
                "action": { "type": "string", "enum": ["list", "output", "kill"] },
                "id": { "type": "integer", "description": "Job number. Default: the newest." },
                "wait_secs": { "type": "integer", "description": "Wait up to this long (max 600) for output or the end." },
            }),
            &["action"],
        )
    }

    fn effect(&self, arguments: &Value) -> Effect {
        if arguments["action"] == "kill" { Effect::Changes } else { Effect::ReadsInOrder }
    }

    fn limits_own_output(&self) -> bool {
        true
    }

    async fn run(&self, call: Call) -> Result<Output, ToolError> {
        let Arguments { action, id, wait_secs } = call.parse()?;
        match action {
            Action::List => Ok(self.captures.start(Source::Other).of(&self.list().await)),
            Action::Output => {
                let job = self.find(id).await?;
                let patience = Duration::from_secs_f64(wait_secs.unwrap_or(0.0).clamp(0.0, LONGEST_WAIT.as_secs_f64()));
                let waited = call.cancel.run_until_cancelled(timeout(patience, job.wait_for_news())).await;
                waited.map(drop).ok_or(ToolError::interrupted("the user interrupted the wait. The job goes on."))?;
                Ok(self.output(job).await)
            }
            Action::Kill => {
                let job = self.find(id).await?;
                job.kill().await;
                let done =
                    if job.state == JobState::Running { "Killed, with its children." } else { "Nothing to kill." };
                Ok(Output::text(format!("{done} {}", self.report(job).await.with_unread_output())))
            }
        }
    }
}

impl Jobs {
    async fn list(&self) -> String {
        let lines: Vec<String> = self.shell.jobs().await.iter().map(Job::with_unread_output).collect();
        self.shell.take_ended_jobs(|_| true);
        if lines.is_empty() { NO_JOBS.into() } else { lines.join("\n") }
    }

    async fn find(&self, id: Option<u32>) -> Result<Job, String> {
        match self.shell.jobs().await.into_iter().rfind(|job| id.is_none_or(|id| job.id == id)) {
            Some(job) => Ok(job),
            None => Err(format!("no such job.\n{}", self.list().await)),
        }
    }

    /// The job as it is now. The result will say that, so an end is no longer news.
    async fn report(&self, job: Job) -> Job {
        let is_same = |other: &Job| other.leader == job.leader;
        let now = self.shell.jobs().await.into_iter().find(is_same);
        self.shell.take_ended_jobs(is_same);
        now.unwrap_or(job)
    }

    async fn output(&self, job: Job) -> Output {
        let sharing = self.shell.jobs().await.into_iter().filter(|other| other.shares_output_with(&job));
        let sharing: Vec<String> = sharing.map(|other| other.id.to_string()).collect();
        let job = self.report(job).await;
        let (unread, mut capture) = (job.read(), self.captures.start(Source::Command(&job.command)));
        capture.push(&unread.bytes, |_| ());
        let mut output = capture.finish(if let JobState::Ended(Some(code)) = job.state { code } else { 0 });
        output.text =
            if unread.bytes.is_empty() { "(no new output)".into() } else { output.text.trim_matches('\n').into() };
        if unread.dropped > 0 {
            output.text.insert_str(0, &format!("[{} earlier bytes were not kept]\n", unread.dropped));
        }
        if !sharing.is_empty() {
            output.note(&format!("[This output is shared with job {}: one call started them.]", sharing.join(", ")));
        }
        output.note(&format!("[{job}]"));
        output
    }
}
