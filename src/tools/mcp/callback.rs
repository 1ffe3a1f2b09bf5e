//! The address on this machine to which the browser comes back from a login.

use std::io;
use std::net::Ipv4Addr;

use reqwest::Url;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

/// In bytes. A browser sends the cookies of every other program on this machine too.
const LARGEST_REQUEST: u64 = 256 << 10;

pub(super) struct Callback {
    listener: TcpListener,
    pub(super) url: Url,
}

impl Callback {
    pub(super) async fn listen() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let url = Url::parse(&format!("http://{}/callback", listener.local_addr()?)).map_err(io::Error::other)?;
        Ok(Self { listener, url })
    }

    /// Waits for the request that carries the `state` of the login `page`, and returns its address.
    pub(super) async fn answer_to(self, page: &Url) -> Result<Url, String> {
        // Side by side, because a browser opens connections that it never uses.
        let mut visits = JoinSet::new();
        let answer = loop {
            tokio::select! {
                accepted = self.listener.accept() => {
                    let (socket, _) = accepted.map_err(|error| error.to_string())?;
                    visits.spawn(receive(socket, self.url.clone(), parameter(page, "state")));
                }
                Some(visit) = visits.join_next() => if let Ok(Some(answer)) = visit { break answer },
            }
        };
        match parameter(&answer, "error") {
            Some(error) => {
                let details = parameter(&answer, "error_description").map(|details| format!(" ({details})"));
                Err(tr!("the login was refused: {error}{details}", error, details = details.unwrap_or_default()))
            }
            None => Ok(answer),
        }
    }
}

/// Answers one request. Returns its address if it has `state`.
async fn receive(mut socket: TcpStream, base: Url, state: Option<String>) -> Option<Url> {
    let mut lines = BufReader::new((&mut socket).take(LARGEST_REQUEST)).lines();
    let asked = base.join(lines.next_line().await.ok()??.split(' ').nth(1)?).ok()?;
    // Closing with headers unread would reset the connection, and the browser would show an error.
    while !lines.next_line().await.ok()??.is_empty() {}
    let is_ours = parameter(&asked, "state") == state;
    let (status, text) = if is_ours {
        ("200 OK", tr!("You can close this page and go back to dsanchor."))
    } else {
        ("404 Not Found", "")
    };
    let headers = format!("content-type: text/plain\r\ncontent-length: {}\r\nconnection: close", text.len());
    let _ = socket.write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{text}").as_bytes()).await;
    is_ours.then_some(asked)
}

fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}
