//! `dsanchor acp`: the Agent Client Protocol on stdin and stdout, for editors.
//!
//! `peer` speaks JSON-RPC and `methods` answers the editor's requests. Each open `session` has a `view`, which turns
//! the agent's events into updates, and its questions into requests for permission.

mod call;
mod frontend;
mod methods;
mod peer;
mod prompt;
mod question;
mod replay;
mod session;
mod shown;
mod view;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::cli::Cli;
use super::failure::Failure;
use super::stuck::force_exit_if_stuck;
use crate::os::signals::Signals;
use methods::Server;
use peer::Peer;

/// Runs until the editor goes away, and returns the exit code.
pub(super) async fn run(cli: &Cli) -> Result<u8, Failure> {
    let mut signals = Signals::listen()?;
    force_exit_if_stuck(Signals::listen()?);
    let peer = Peer::start();
    let (server, mut requests) = (Server::new(cli, peer.clone()), peer.listen());
    // They begin in the order of their arrival, so a cancel finds the prompt that came before it.
    let mut working = FuturesUnordered::new();
    let code = loop {
        tokio::select! {
            biased;
            code = signals.next() => break code,
            Some(()) = working.next() => {}
            Some(request) = requests.recv() => working.push(server.handle(request)),
            () = peer.gone.cancelled() => break 0,
        }
    };
    peer.gone.cancel();
    working.count().await;
    server.close().await;
    peer.finish().await;
    Ok(code)
}
