//! A server that is reached over streamable HTTP.

use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::auth::AuthClient;
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;

use super::login;
use super::protocol::Connection;
use crate::config::Paths;
use crate::deepseek::{http_client, redirects_within};
use crate::text::as_text;

const MOST_REDIRECTS: usize = 4;
/// By default a broken stream is reopened for ever, so a call would outlast a server that has died.
const MOST_REOPENINGS: usize = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(250);

/// Returns why it ended, or why it could not start.
pub(super) async fn run(connection: &mut Connection<'_>, paths: &Paths) -> Result<String, String> {
    let server = connection.server;
    let url = server.launch.address(&server.places)?;
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
    for (name, value) in &server.launch.headers {
        let value = HeaderValue::try_from(server.places.expand(&as_text(value))?);
        let header = HeaderName::try_from(name).ok().zip(value.ok());
        config.custom_headers.extend([header.ok_or_else(|| tr!("its header {name} is not valid", name))?]);
    }
    let mut reopening = ExponentialBackoff::default();
    (reopening.max_times, reopening.base_duration) = (Some(MOST_REOPENINGS), FIRST_PAUSE);
    config.retry_config = Arc::new(reopening);
    // The headers and the token are for this server alone.
    let client = http_client(&url, |builder| builder.redirect(redirects_within(Some(&url), MOST_REDIRECTS)))?;
    let stored = connection.closing.run_until_cancelled(login::stored(server, &url, paths)).await;
    Ok(match stored.transpose()?.flatten() {
        Some(login) => {
            let transport = StreamableHttpClientTransport::with_client(AuthClient::new(client, login), config);
            connection.serve(transport, Arc::default()).await
        }
        None => connection.serve(StreamableHttpClientTransport::with_client(client, config), Arc::default()).await,
    })
}
