//! `dsanchor probe`: measures whether the anchor changes how today's model reasons.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use crate::agent::{Agent, Start, Stop};
use crate::config::{Config, Effort};
use crate::deepseek::{ApiError, Bill, Client, Delta, Model, Retries, Usage, borrows_prices, max_tokens_of};
use crate::ui::failure::Failure;
use crate::ui::text::{money, money_with_basis, print, say};
use crate::ui::wording::retry_line;

/// The prompt of each trial. It makes the model look at the project, and has none of the words that [`score`] counts.
const TASK: &str = "Find out what this project does and how its tests are run, then name its weakest part.";
/// How many requests run at once: few enough for an account with a low balance, whose limit is the tightest.
const AT_ONCE: usize = 4;

#[derive(Serialize)]
struct Report<'a> {
    model: &'a str,
    trials: u32,
    anchored: Tally,
    standard: Tally,
    estimated_cost_usd: Option<f64>,
}

#[derive(Default, Serialize)]
struct Tally {
    minimal_like: u32,
    standard_like: u32,
    ambiguous: u32,
}

pub(super) async fn run(config: Config, trials: u32, as_json: bool) -> Result<u8, Failure> {
    config.require_key()?;
    let settings = &config.settings;
    if settings.effort == Effort::Off {
        return Err(Failure::usage(tr!("the probe scores reasoning, so the effort cannot be off")));
    }
    say(&tr!(
        "Sending {trials} first requests to {model} with the anchor, and {trials} without.",
        trials,
        model = settings.model
    ));
    let mut bill = Bill::default();
    let anchored = measure(&config, true, trials, &mut bill).await?;
    let standard = measure(&config, false, trials, &mut bill).await?;
    let report = Report { model: &settings.model, trials, anchored, standard, estimated_cost_usd: bill.cost() };
    let cost = money_with_basis(&bill, settings.ui.currency, borrows_prices(settings));
    match as_json {
        true => print(serde_json::to_string(&report).map_err(Failure::failed)? + "\n")?,
        false => print(tr!("{table}Estimated cost: {cost}\n", table = report.table(), cost))?,
    }
    Ok(0)
}

/// Sends the first request of a session in this folder `trials` times.
async fn measure(config: &Config, is_anchored: bool, trials: u32, bill: &mut Bill) -> Result<Tally, Failure> {
    let mut config = config.clone();
    config.settings.anchor.enabled = is_anchored;
    let body = Agent::open(config.clone(), Start::New, Arc::new(|_| ()))?.dry_run(TASK).await?;
    let (client, mut tally) = (Client::new(&config)?, Tally::default());
    let running = stream::iter(0..trials).map(|_| trial(&client, &config, &body)).buffer_unordered(AT_ONCE);
    let mut results = running.zip(stream::iter(1..));
    while let Some((result, number)) = results.next().await {
        let (points, usage) = result?;
        let (style, count) = match points {
            4.. => ("minimal-like", &mut tally.minimal_like),
            ..=-4 => ("standard-like", &mut tally.standard_like),
            _ => ("ambiguous", &mut tally.ambiguous),
        };
        *count += 1;
        say(&format!("{} {number}/{trials}: {style}", if is_anchored { "anchored" } else { "standard" }));
        *bill += Bill::new(usage, &config.settings, jiff::Timestamp::now());
        if bill.usd >= config.settings.max_cost {
            let message = tr!(
                "the probe stopped at max_cost, after about {cost}",
                cost = money(bill, config.settings.ui.currency)
            );
            return Err(Failure { message, ..Stop::MaxCost(config.settings.max_cost).into() });
        }
    }
    Ok(tally)
}

/// Reads one reply until its reasoning ends. Returns its score and its tokens.
async fn trial(client: &Client, config: &Config, body: &Bytes) -> Result<(i32, Usage), ApiError> {
    let mut retries = Retries::new(&config.settings.api);
    loop {
        let (reasoned, mut reasoning, mut speaks_first, mut usage) =
            (CancellationToken::new(), String::new(), false, None);
        let mut watch = |delta| match delta {
            Delta::Reasoning(more) => reasoning += &more,
            Delta::Usage(so_far) => usage = Some(so_far),
            Delta::Text(text) if text.trim().is_empty() => {}
            Delta::Text(_) | Delta::Call => {
                speaks_first |= delta != Delta::Call;
                reasoned.cancel();
            }
        };
        let sent = reasoned.run_until_cancelled(client.reply(body.clone(), &mut watch)).await;
        // What follows the reasoning, if anything does, need not be sound.
        let sent = sent.map(|sent| sent.and_then(|reply| if reasoning.is_empty() { reply.check() } else { Ok(()) }));
        match sent {
            Some(Err(error)) if !reasoned.is_cancelled() => {
                let pause = retries.after(&error).ok_or_else(|| error.clone())?;
                say(&retry_line(retries.made(), pause, error));
                tokio::time::sleep(pause).await;
            }
            _ => {
                let usage = usage.unwrap_or_else(|| Usage::estimate(body.len(), reasoning.len(), max_tokens_of(body)));
                return Ok((score(&reasoning, speaks_first), usage));
            }
        }
    }
}

/// The community's score of a first reasoning block (github.com/xiaobright/modeltest). It describes style, not ability.
fn score(reasoning: &str, speaks_first: bool) -> i32 {
    let text = reasoning.trim_start().to_lowercase();
    let is_letter = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let first_place = |words: &str| {
        let is_whole =
            |&at: &usize| !text[..at].ends_with(is_letter) && !text[at + words.len()..].starts_with(is_letter);
        text.match_indices(words).map(|(at, _)| at).find(is_whole)
    };
    let let_me = first_place("let me");
    let first_line = text.lines().next().unwrap_or_default().trim_end().trim_end_matches(['.', '!']);
    let signals = [
        (first_place("we need") == Some(0), 3),
        (let_me == Some(0), -3),
        (first_place("we").is_some() && let_me.is_none(), 2),
        (let_me.is_some(), -2),
        (["good", "great", "excellent"].contains(&first_line), 1),
        (speaks_first, -1),
    ];
    signals.into_iter().filter_map(|(occurs, points)| occurs.then_some(points)).sum()
}

impl Report<'_> {
    fn table(&self) -> String {
        let row = |name: &str, cells: [String; 3]| format!("{name:<10}{:<22}{:<22}{}\n", cells[0], cells[1], cells[2]);
        let cell = |count: u32| {
            let (low, high) = wilson_interval(count, self.trials);
            format!("{count}/{} ({:.0}-{:.0}%)", self.trials, low * 100.0, high * 100.0)
        };
        let cells = |tally: &Tally| [tally.minimal_like, tally.standard_like, tally.ambiguous].map(cell);
        row("", ["minimal-like", "standard-like", "ambiguous"].map(String::from))
            + &row("anchored", cells(&self.anchored))
            + &row("standard", cells(&self.standard))
            + tr!("\nIn brackets: 95% intervals. The score describes the style of the reasoning, not its quality.\n")
    }
}

/// The 95% interval of a share, which stays sound for few trials and for shares of 0 and 1.
fn wilson_interval(count: u32, trials: u32) -> (f64, f64) {
    const Z: f64 = 1.96;
    let (count, trials) = (f64::from(count), f64::from(trials));
    let (middle, spread) = (count + Z * Z / 2.0, Z * (count * (trials - count) / trials + Z * Z / 4.0).sqrt());
    (((middle - spread) / (trials + Z * Z)).max(0.0), ((middle + spread) / (trials + Z * Z)).min(1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_signal_counts_on_whole_words() {
        assert_eq!(score("\nWE need to look.", false), 5);
        assert_eq!(score("We need to look.", true), 4);
        assert_eq!(score("We need to look.\nLet me see.", false), 1);
        assert_eq!(score("Let me look, as we must.", false), -5);
        assert_eq!(score("Good.\nNow we look.", false), 3);
        assert_eq!(score("Weigh the outlet meter.", false), 0);
        assert_eq!(score("好的，let me看看", false), -2);
        assert_eq!(score("We need a `let`. Me too.", false), 5);
    }

    #[test]
    fn intervals_match_the_published_values() {
        let percent = |(low, high): (f64, f64)| format!("{:.1} {:.1}", low * 100.0, high * 100.0);
        assert_eq!(
            [0, 5, 10].map(|count| percent(wilson_interval(count, 10))),
            ["0.0 27.8", "23.7 76.3", "72.2 100.0"]
        );
    }
}
