//! The life of one server: start it, notice its end, and start it again when it is wanted.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::protocol::{Connection, Greeting};
use super::server::{Server, State};
use super::{http, stdio};
use crate::locale::{READER, Reader};
use crate::workspace::Workspace;

/// In bytes. A cause may quote the server's log.
const LONGEST_CAUSE: usize = 1000;

/// Runs the server until it fails to start, or the session closes.
pub(super) async fn run(server: Arc<Server>, workspace: Arc<Workspace>, closing: CancellationToken) {
    let mut connection = Connection { server: &server, closing: &closing, greeting: Greeting::Newest };
    while !closing.is_cancelled() {
        let running = async {
            match (&server.launch.command, &server.launch.url) {
                (Some(program), _) => stdio::run(&mut connection, program, &workspace).await,
                (None, Some(_)) => http::run(&mut connection, &workspace.paths).await,
                (None, None) => Err(tr!("it has neither `command` nor `url`").into()),
            }
        };
        // A server that has offered tools can fail a call of the model, which is then told why.
        let reader = if server.offer.get().is_some() { Reader::Model } else { Reader::User };
        let ended = READER.scope(reader, running).await;
        if connection.greeting == Greeting::Refused {
            connection.greeting = Greeting::Old;
            continue;
        }
        let mut cause = match &*server.state.borrow() {
            State::Failed(given_up) => given_up.clone(),
            _ => workspace.secrets.redact(&server.redact(&ended.unwrap_or_else(|cause| cause))),
        };
        cause.truncate(cause.floor_char_boundary(LONGEST_CAUSE));
        if server.offer.get().is_none() {
            server.state.send_replace(State::Failed(cause));
            return;
        }
        server.state.send_replace(State::Crashed(cause));
        closing.run_until_cancelled(server.until(|state| !matches!(state, State::Crashed(_)))).await;
    }
}
