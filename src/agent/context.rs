//! Gathers the context, and keeps the log's head and context in step with the phase and the world.

use tokio_util::sync::CancellationToken;

use super::{Agent, Error, Event, instructions};
use crate::anchor::{self, Materials, Section};
use crate::config::Permissions;
use crate::session::{Entry, Phase};
use crate::tools::{OVERTIME, Toolbox};

impl Agent {
    /// Between two steps: promotes the session if that is due, and tells of rules in folders newly worked in.
    pub(super) async fn update_context(&mut self, cancel: &CancellationToken) -> Result<(), Error> {
        self.open_phase(cancel).await?;
        if std::mem::take(&mut self.newly_visited) { self.tell_news() } else { Ok(()) }
    }

    /// Logs the system prompt and catalog of the current phase, unless the log has them.
    pub(super) async fn open_phase(&mut self, _cancel: &CancellationToken) -> Result<(), Error> {
        if self.has_promoted_head() && self.phase() == Phase::Promoted {
            return Ok(());
        }
        let needs_context = anchor::needs_context(&self.settings().anchor, self.entries());
        let context = if needs_context { self.context() } else { Vec::new() };
        let materials = Materials { tools: self.executor.catalog(), context };
        for entry in anchor::opening(&self.settings().anchor, self.entries(), &materials) {
            let promoted = match &entry {
                Entry::Head(head) if head.phase == Phase::Promoted => {
                    Some(head.tools.iter().map(|tool| tool.name.clone()).collect())
                }
                _ => None,
            };
            self.append(entry)?;
            promoted.into_iter().for_each(|tools| self.emit(Event::Promoted { tools }));
        }
        Ok(())
    }

    /// Appends whatever has changed in the context of a promoted session.
    pub(super) fn tell_news(&mut self) -> Result<(), Error> {
        let news = self.has_promoted_head().then(|| anchor::news(self.entries(), &self.context()));
        news.flatten().map_or(Ok(()), |news| self.append(news))
    }

    pub(super) fn phase(&self) -> Phase {
        anchor::phase(&self.settings().anchor, self.entries())
    }

    fn has_promoted_head(&self) -> bool {
        anchor::head(self.entries()).is_some_and(|head| head.phase == Phase::Promoted)
    }

    pub(super) fn has_rules(&self) -> bool {
        !self.rules().is_empty()
    }

    fn rules(&self) -> Vec<Section> {
        instructions::gather(self.toolbox(), &self.visited, self.gauge.window)
    }

    fn context(&self) -> Vec<Section> {
        let mut sections = environment(self.toolbox());
        sections.extend(self.rules());
        sections.iter_mut().for_each(|section| section.text = self.toolbox().secrets.redact(&section.text));
        sections
    }
}

fn environment(toolbox: &Toolbox) -> Vec<Section> {
    let settings = toolbox.settings();
    let silence = settings.shell.timeout_secs;
    let network = match settings.shell.network {
        true => "Network: open, whatever the description of `bash` says.",
        false => "Network: closed, for commands and the web tools.",
    };
    let mut sections = vec![
        Section::fact("folder", format!("Working folder: {}", toolbox.config.workspace.display())),
        Section::fact("platform", format!("Platform: {} {}", std::env::consts::OS, std::env::consts::ARCH)),
        Section::fact("date", format!("Date: {}", jiff::ZonedDateTime::now().date())),
        Section::fact("permissions", permissions(toolbox)),
        Section::fact("network", network),
        Section::fact(
            "shell",
            format!(
                "Shell: no stdin or terminal. A command is killed after {silence} s of silence or {} s in all, so run \
                 longer jobs in the background, with their output in a file.",
                u64::from(silence) * u64::from(OVERTIME)
            ),
        ),
        Section::fact(
            "outputs",
            "Long results are compressed. One that leaves something out names a file with the original: grep or read \
             that file instead of running the command again.",
        ),
    ];
    let withheld = toolbox.secrets.withheld();
    if !withheld.is_empty() {
        sections.push(Section::fact(
            "withheld variables",
            format!("Variables withheld from commands: {}", withheld.join(", ")),
        ));
    }
    if let Some(language) = settings.language.as_deref().filter(|language| !language.trim().is_empty()) {
        sections.push(Section::fact("language", format!("Language: reply and reason in {language}.")));
    }
    sections
}

fn permissions(toolbox: &Toolbox) -> String {
    let roots: Vec<_> = toolbox.policy().roots.iter().map(|root| root.to_string_lossy()).collect();
    let limits = match toolbox.settings().permissions {
        Permissions::Full => return "Permissions: full. There is no sandbox.".into(),
        Permissions::ReadOnly => "read-only. Only $TMPDIR can be written".into(),
        Permissions::Workspace => format!("workspace. Only {} and package caches can be written", roots.join(", ")),
    };
    format!("Permissions: {limits}, and key stores such as ~/.ssh are hidden. For more, use `escalate`.")
}
