//! The commands that work on the conversation and on what it did.

use super::chat::{Chat, Shown};
use super::table::{CommandError, Done};
use crate::deepseek::Bill;
use crate::ui::text::{amount, money_with_basis};

pub async fn compact(chat: &mut Chat, _: &str) -> Done {
    if !chat.agent.compact(&chat.cancel).await.map_err(CommandError::Stopped)? {
        chat.say(tr!("There is nothing to compact yet."));
    }
    Ok(())
}

pub async fn diff(chat: &mut Chat, _: &str) -> Done {
    let Some(changes) = chat.cancel.run_until_cancelled(chat.agent.diff()).await.transpose()? else { return Ok(()) };
    if changes.is_empty() {
        chat.say(tr!("This session has changed no text file."));
    }
    changes.into_iter().for_each(|change| chat.screen.show(Shown::Diff(change)));
    Ok(())
}

pub async fn cost(chat: &mut Chat, _: &str) -> Done {
    let status = chat.agent.status();
    let spent = |bill: &Bill| {
        let cached = bill.usage.cache_hit_rate().unwrap_or(0.0) * 100.0;
        let (input, output) = (bill.usage.prompt_tokens, bill.usage.completion_tokens);
        tr!(
            "{cost} for {input} tokens in ({cached}% cache hits) and {output} out",
            cost = money_with_basis(bill, status.currency, status.at_deepseek_prices),
            input,
            cached = format!("{cached:.0}"),
            output
        )
    };
    let context =
        tr!("about {used} of {window} tokens", used = amount(status.context_tokens), window = amount(status.window));
    let turn = chat.last_turn.iter().map(|bill| (tr!("last turn"), spent(bill)));
    chat.list(turn.chain([(tr!("session"), spent(&status.bill)), (tr!("context"), context)]));
    Ok(())
}

pub async fn jobs(chat: &mut Chat, _: &str) -> Done {
    let lines: Vec<String> = chat.agent.supplies.shell.jobs().await.iter().map(ToString::to_string).collect();
    let text = if lines.is_empty() { tr!("No background jobs.").into() } else { lines.join("\n") };
    chat.say(&chat.agent.supplies.workspace.secrets.redact(&text));
    Ok(())
}

pub async fn mcp(chat: &mut Chat, _: &str) -> Done {
    let servers = chat.agent.mcp_servers();
    if servers.is_empty() {
        chat.say(&tr!(
            "No MCP servers. Add some to .mcp.json or {file}",
            file = chat.config.paths.mcp_file().display()
        ));
    }
    chat.list(servers.iter().map(|server| (&server.name, server.status.to_string())));
    Ok(())
}
