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
        if self.visited.take_has_new_rules() { self.tell_news() } else { Ok(()) }
    }

    /// Logs the system prompt and catalog of the current phase, unless the log has them.
    pub(super) async fn open_phase(&mut self, cancel: &CancellationToken) -> Result<(), Error> {
        if self.has_promoted_head() && self.phase() == Phase::Promoted {
            return Ok(());
        }
        // A catalog is for good, so after an interrupt none is logged: the next turn waits for the servers again.
        if !self.executor.discover(&self.tool_names(), cancel).await {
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
            if let Some(tools) = promoted {
                self.emit(Event::Promoted { tools });
            }
        }
        Ok(())
    }

    /// Appends whatever has changed in the context of a promoted session.
    pub(super) fn tell_news(&mut self) -> Result<(), Error> {
        if self.has_promoted_head()
            && let Some(news) = anchor::news(self.entries(), &self.context())
        {
            self.append(news)?;
        }
        Ok(())
    }

    pub(super) fn phase(&self) -> Phase {
        anchor::phase(&self.settings().anchor, self.entries())
    }

    fn tool_names(&self) -> Vec<String> {
        anchor::tool_names(self.phase(), &self.settings().anchor).to_vec()
    }

    /// Skills that appear after promotion come too late for the tool.
    fn skill_list(&self) -> Option<Section> {
        let has_tool = match anchor::head(self.entries()).filter(|head| head.phase == Phase::Promoted) {
            Some(head) => head.tools.iter().any(|tool| tool.name == "skill"),
            None => self.tool_names().iter().any(|name| name == "all" || name == "skill"),
        };
        Some(Section { topic: "skills".into(), text: self.toolbox().skill_list(has_tool)?, from_project: true })
    }

    pub(super) fn has_promoted_head(&self) -> bool {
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
        sections.extend(self.skill_list());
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
