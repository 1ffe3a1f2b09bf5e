//! What every HTTP client of dsanchor's has in common.

use std::net::IpAddr;
use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{ClientBuilder, Url};

use super::error::root_cause;
use super::tls;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// An HTTP client for `url`, with whatever `adjust` adds.
pub(crate) fn http_client(
    url: &Url,
    adjust: impl FnOnce(ClientBuilder) -> ClientBuilder,
) -> Result<reqwest::Client, String> {
    let builder = reqwest::Client::builder()
        .tls_backend_preconfigured(tls::config(url.scheme() == "https").map_err(|error| root_cause(&error))?)
        .user_agent(concat!("dsanchor/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT);
    // To a proxy, such an address would mean its own machine.
    let builder = if is_this_machine(url) { builder.no_proxy() } else { builder };
    adjust(builder).build().map_err(|error| root_cause(&error))
}

/// Follows up to `most` redirects, but given a `home`, only within its origin.
pub(crate) fn redirects_within(home: Option<&Url>, most: usize) -> Policy {
    let origin = home.map(Url::origin);
    Policy::custom(move |attempt| {
        let leaves = origin.as_ref().is_some_and(|origin| *origin != attempt.url().origin());
        if leaves || attempt.previous().len() > most { attempt.stop() } else { attempt.follow() }
    })
}

fn is_this_machine(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']', '.']);
    match host.parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host.rsplit('.').next() == Some("localhost"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_loopback_is_this_machine() {
        let is_local = |host: &str| is_this_machine(&Url::parse(&format!("http://{host}:8000")).unwrap());
        let local = ["127.0.0.2", "[::1]", "[::ffff:127.0.0.1]", "0.0.0.0", "LOCALHOST.", "llm.localhost"];
        assert!(local.into_iter().all(is_local));
        assert!(!["localhost.example.com", "127.0.0.1.example.com", "192.0.2.1"].into_iter().any(is_local));
    }
}
