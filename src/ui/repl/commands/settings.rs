//! The commands that change how the session works.

use std::path::Path;

use super::error::{CommandError, Done};
use crate::config::{Effort, Permissions};
use crate::session::{Phase, Switch};
use crate::ui::failure::Failure;
use crate::ui::repl::conversation::Repl;
use crate::ui::repl::input::as_path;

const MODELS: &[&str] = &["deepseek-v4-pro", "deepseek-flash"];

pub async fn model(repl: &mut Repl, name: &str) -> Done {
    if name.contains(char::is_whitespace) {
        return Err(CommandError::Misuse("/model"));
    }
    choose(repl, "model", MODELS, name)
}

pub async fn effort(repl: &mut Repl, level: &str) -> Done {
    choose(repl, "effort", Effort::WORDS, level)
}

pub async fn permissions(repl: &mut Repl, level: &str) -> Done {
    let approvals = repl.agent.supplies.shell.approvals();
    if level == "forget" {
        approvals.forget().map_err(|error| Failure::failed(format!("the approvals could not be removed: {error}")))?;
        repl.say("This project's stored approvals are forgotten.");
        return Ok(());
    }
    if level.is_empty() {
        let (stored, shell) =
            (approvals.stored().iter().map(ToString::to_string).collect(), repl.agent.settings().shell);
        let rules: [(_, Vec<String>); 3] =
            [("approved here", stored), ("shell.allow", shell.allow), ("shell.deny", shell.deny)];
        repl.list(rules.iter().flat_map(|(source, rules)| rules.iter().map(move |rule| (source, rule))));
    }
    choose(repl, "permissions", Permissions::WORDS, level)
}

/// Sets `key`, or offers its usual values if none is given.
fn choose(repl: &mut Repl, key: &str, usual: &[&str], value: &str) -> Done {
    if !value.is_empty() {
        repl.agent.set(key, &toml::Value::from(value).to_string())?;
    }
    let settings = serde_json::json!(repl.agent.settings());
    let now = settings[key].as_str().unwrap_or_default();
    repl.list([(key, now)]);
    if value.is_empty() {
        let mut values = usual.to_vec();
        let selected = usual.iter().position(|value| *value == now).unwrap_or(usual.len());
        values.extend((selected == usual.len()).then_some(now));
        repl.offer(&format!("/{key}"), values.into_iter().map(|value| (value.into(), value.into())), selected);
    }
    Ok(())
}

pub async fn allow(repl: &mut Repl, folder: &str) -> Done {
    let allowed = repl.agent.allow(Path::new(&as_path(folder)))?;
    let when = match repl.agent.settings().permissions {
        Permissions::ReadOnly => "once the permissions are no longer read-only",
        Permissions::Workspace | Permissions::Full => "for the rest of this session",
    };
    repl.say(&format!("{} is writable {when}.", allowed.display()));
    Ok(())
}

pub async fn anchor(repl: &mut Repl, switch: &str) -> Done {
    match switch.to_lowercase().as_str() {
        "" | "status" => {}
        "promote" => repl.agent.switch_anchor(Switch::Promote)?,
        "on" => repl.agent.switch_anchor(Switch::On)?,
        "off" => repl.agent.switch_anchor(Switch::Off)?,
        _ => return Err(CommandError::Misuse("/anchor")),
    }
    let status = repl.agent.status();
    let (phase, context) = match status.phase {
        Phase::Bootstrap => ("bootstrap", Some("the context and instruction files".to_owned())),
        Phase::Promoted if switch.eq_ignore_ascii_case("off") => ("promoted; the anchor is off for this session", None),
        Phase::Promoted => ("promoted", None),
    };
    let names = |names: Vec<String>| if names.is_empty() { "nothing".to_owned() } else { names.join(", ") };
    let withheld = status.withheld_tools.iter().cloned().chain(context).collect();
    repl.list([("phase", phase.to_owned()), ("shown", names(status.tools.clone())), ("withheld", names(withheld))]);
    repl.show(|view| view.status = Some(status));
    Ok(())
}
