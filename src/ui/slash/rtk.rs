//! `/rtk`: the settings and savings of compression, and the state of the rtk program.

use serde_json::json;

use super::chat::Chat;
use super::table::{CommandError, Done};
use crate::config::{RtkMode, Settings};
use crate::locale::translate;
use crate::ui::failure::Failure;
use crate::ui::text::saved;

const HELP: &[(&str, &str)] = &[
    ("/rtk show", message!("The settings, rtk's status and the savings")),
    ("/rtk verify", message!("rtk's path and version")),
    ("/rtk stats", message!("What compression saved, in all and by stage")),
    ("/rtk clear-stats", message!("Zero the savings")),
    (
        "/rtk set KEY VALUE",
        message!("For this session: compress.*, rtk.*, mode, enabled, guardWhenRtkMissing or readCompaction"),
    ),
    ("/rtk reset", message!("Take back what set changed")),
];

pub async fn run(chat: &mut Chat, arguments: &str) -> Done {
    match arguments.to_lowercase().split_whitespace().collect::<Vec<_>>()[..] {
        [] | ["show"] => {
            show_settings(chat, |_| true);
            verify(chat).await;
            stats(chat);
        }
        ["verify"] => verify(chat).await,
        ["stats"] => stats(chat),
        ["clear-stats"] => {
            chat.agent.clear_savings()?;
            chat.say(tr!("The savings are cleared."));
        }
        ["reset"] => {
            let Settings { compress, rtk, .. } = chat.config.settings.clone();
            chat.agent.reconfigure(Settings { compress, rtk, ..chat.agent.settings() })?;
            chat.say(tr!("Compression and rtk are reset to the settings at the start."));
        }
        ["set", key, value] => set(chat, key, value)?,
        ["help"] => chat.list(HELP.iter().map(|(form, about)| (form, translate(about)))),
        _ => return Err(CommandError::Misuse),
    }
    Ok(())
}

/// Takes our own keys, and dsh-rtk-optimizer's four in lower case.
fn set(chat: &mut Chat, key: &str, value: &str) -> Done {
    let own_key = match key {
        "mode" => "rtk.mode",
        "enabled" => "compress.enabled",
        "guardwhenrtkmissing" => "rtk.guard_when_missing",
        "readcompaction" => "compress.read",
        _ if key.starts_with("compress.") || key.starts_with("rtk.") => key,
        _ => return Err(Failure::usage(tr!("Unknown key {key}: see /rtk help", key)).into()),
    };
    let mut settings = chat.agent.settings();
    let value = match value {
        "on" if own_key != "rtk.mode" => "true",
        "off" if own_key != "rtk.mode" => "false",
        _ => value,
    };
    settings.set(own_key, value)?;
    if key == "enabled" {
        let modes = [settings.rtk.mode, chat.config.settings.rtk.mode, RtkMode::Suggest];
        let wanted = modes.into_iter().find(|&mode| settings.compress.enabled && mode != RtkMode::Off);
        settings.rtk.mode = wanted.unwrap_or(RtkMode::Off);
    }
    chat.agent.reconfigure(settings)?;
    show_settings(chat, |name| name == own_key || key == "enabled" && name == "rtk.mode");
    Ok(())
}

fn show_settings(chat: &Chat, is_wanted: impl Fn(&str) -> bool) {
    let settings = json!(chat.agent.settings());
    let entries = ["compress", "rtk"].into_iter().flat_map(|table| {
        let values = settings[table].as_object().into_iter().flatten();
        values.map(move |(key, value)| (format!("{table}.{key}"), value.to_string().replace('"', "")))
    });
    chat.list(entries.filter(|(name, _)| is_wanted(name)));
}

async fn verify(chat: &Chat) {
    chat.say(&match chat.agent.supplies.rtk.status().await {
        Some(rtk) => {
            format!("{}\n{}", rtk.version.as_deref().unwrap_or(tr!("rtk gave no version")), rtk.path.display())
        }
        None => tr!("rtk: not found on the PATH. Compression works without it.").to_owned(),
    });
}

fn stats(chat: &Chat) {
    let status = chat.agent.status();
    let stages = status.savings.iter().map(|(stage, bytes)| (format!("  {stage}"), tr!("{bytes} bytes", bytes)));
    chat.list([(tr!("saved").to_owned(), tr!("{bytes} bytes", bytes = saved(&status)))].into_iter().chain(stages));
}
