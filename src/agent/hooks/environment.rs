//! Tells the model where it is and what it may do there.

use super::hook::Hook;
use crate::agent::conversation::Conversation;
use crate::anchor::Section;
use crate::config::{Mode, Permissions};
use crate::os::files::shown_path;
use crate::os::programs::SHELL_NOTE;
use crate::tools::OVERTIME;
use crate::workspace::Workspace;

pub(super) struct Environment;

impl Hook for Environment {
    fn context(&self, conversation: &Conversation) -> Vec<Section> {
        let (workspace, settings) = (&conversation.workspace, conversation.settings());
        let silence = settings.shell.timeout_secs;
        let network = match settings.shell.network {
            true => "Network: open, whatever the description of `bash` says.",
            false => "Network: closed, for commands and the web tools.",
        };
        let mut sections = vec![
            Section::fact("folder", format!("Working folder: {}", shown_path(&workspace.folder))),
            Section::fact(
                "platform",
                format!("Platform: {} {}{SHELL_NOTE}", std::env::consts::OS, std::env::consts::ARCH),
            ),
            Section::fact("date", format!("Date: {}", jiff::ZonedDateTime::now().date())),
            Section::fact("permissions", permissions(workspace)),
            Section::fact("network", network),
            Section::fact(
                "shell",
                format!(
                    "Shell: no stdin or terminal. A command is killed after {silence} s of silence or {} s in all, so run \
                 servers and longer work with `&`, and follow them with `jobs`.",
                    u64::from(silence) * u64::from(OVERTIME)
                ),
            ),
            Section::fact(
                "outputs",
                "Long results are compressed. One that leaves something out names a file with the original: grep or read \
             that file instead of running the command again.",
            ),
        ];
        let withheld = workspace.secrets.withheld();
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
}

fn permissions(workspace: &Workspace) -> String {
    let policy = workspace.policy();
    let roots: Vec<_> = policy.roots.iter().map(|root| shown_path(root)).collect();
    let limits = match policy.permissions {
        Permissions::Full => return "Permissions: full. There is no sandbox.".into(),
        Permissions::ReadOnly => "read-only. Only $TMPDIR can be written".into(),
        Permissions::Workspace => format!("workspace. Only {} and package caches can be written", roots.join(", ")),
    };
    let more = if workspace.mode() == Mode::Plan { "" } else { " For more, use `escalate`." };
    format!("Permissions: {limits}, and key stores such as ~/.ssh are hidden.{more}")
}
