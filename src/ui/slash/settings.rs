//! The commands that change how the session works.

use std::path::Path;

use super::chat::Chat;
use super::input::as_path;
use super::table::{CommandError, Done};
use crate::config::{Effort, Mode, Permissions};
use crate::session::{Phase, Switch};
use crate::ui::failure::Failure;

const MODELS: &[&str] = &["deepseek-v4-pro", "deepseek-flash"];

pub async fn model(chat: &mut Chat, name: &str) -> Done {
    if name.contains(char::is_whitespace) {
        return Err(CommandError::Misuse);
    }
    choose(chat, "model", MODELS, name)
}

pub async fn effort(chat: &mut Chat, level: &str) -> Done {
    choose(chat, "effort", Effort::WORDS, level)
}

pub async fn permissions(chat: &mut Chat, level: &str) -> Done {
    let approvals = chat.agent.supplies.shell.approvals();
    if level == "forget" {
        approvals
            .forget()
            .map_err(|error| Failure::failed(tr!("the approvals could not be removed: {error}", error)))?;
        chat.say(tr!("This project's stored approvals are forgotten."));
        return Ok(());
    }
    if level.is_empty() {
        let (stored, shell) =
            (approvals.stored().iter().map(ToString::to_string).collect(), chat.agent.settings().shell);
        let rules: [(_, Vec<String>); 3] =
            [(tr!("approved here"), stored), ("shell.allow", shell.allow), ("shell.deny", shell.deny)];
        chat.list(rules.iter().flat_map(|(source, rules)| rules.iter().map(move |rule| (source, rule))));
    }
    choose(chat, "permissions", Permissions::WORDS, level)
}

/// Sets `key`, or offers its usual values if none is given.
fn choose(chat: &mut Chat, key: &str, usual: &[&str], value: &str) -> Done {
    if !value.is_empty() {
        chat.agent.set(key, &toml::Value::from(value).to_string())?;
    }
    let settings = serde_json::json!(chat.agent.settings());
    let now = settings[key].as_str().unwrap_or_default();
    chat.list([(key, now)]);
    if value.is_empty() {
        let mut values = usual.to_vec();
        let selected = usual.iter().position(|value| *value == now).unwrap_or(usual.len());
        values.extend((selected == usual.len()).then_some(now));
        chat.offer(&format!("/{key}"), values.into_iter().map(|value| (value.into(), value.into())), selected);
    }
    Ok(())
}

pub async fn plan(chat: &mut Chat, text: &str) -> Done {
    let mode = match text.to_lowercase().as_str() {
        "" => chat.agent.mode_switch().toggle(),
        "on" => Mode::Plan,
        "off" => Mode::Default,
        _ => {
            chat.agent.set_mode(Mode::Plan)?;
            return chat.send_typed(text, text).await.map_err(CommandError::Stopped);
        }
    };
    chat.agent.set_mode(mode)?;
    chat.say(match mode {
        Mode::Plan => tr!("Plan mode is on. Nothing is changed until you accept a plan."),
        Mode::Default => tr!("Plan mode is off."),
    });
    Ok(())
}

pub async fn allow(chat: &mut Chat, folder: &str) -> Done {
    let allowed = chat.agent.allow(Path::new(&as_path(folder)))?;
    let when = match chat.agent.settings().permissions {
        Permissions::ReadOnly => tr!("once the permissions are no longer read-only"),
        _ if chat.agent.mode_switch().get() == Mode::Plan => tr!("once plan mode ends"),
        Permissions::Workspace | Permissions::Full => tr!("for the rest of this session"),
    };
    chat.say(&tr!("{folder} is writable {when}.", folder = allowed.display(), when));
    Ok(())
}

pub async fn anchor(chat: &mut Chat, switch: &str) -> Done {
    match switch.to_lowercase().as_str() {
        "" | "status" => {}
        "promote" => chat.agent.switch_anchor(Switch::Promote)?,
        "on" => chat.agent.switch_anchor(Switch::On)?,
        "off" => chat.agent.switch_anchor(Switch::Off)?,
        _ => return Err(CommandError::Misuse),
    }
    let status = chat.agent.status();
    let (phase, context) = match status.phase {
        Phase::Bootstrap => (tr!("bootstrap"), Some(tr!("the context and instruction files").to_owned())),
        Phase::Promoted if switch.eq_ignore_ascii_case("off") => {
            (tr!("promoted; the anchor is off for this session"), None)
        }
        Phase::Promoted => (tr!("promoted"), None),
    };
    let names = |names: Vec<String>| if names.is_empty() { tr!("nothing").to_owned() } else { names.join(", ") };
    let withheld = status.withheld_tools.iter().cloned().chain(context).collect();
    chat.list([
        (tr!("phase"), phase.to_owned()),
        (tr!("shown"), names(status.tools.clone())),
        (tr!("withheld"), names(withheld)),
    ]);
    Ok(())
}
