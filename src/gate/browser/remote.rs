//! Reaches a browser that is not ours, over HTTP and a WebSocket. No error here contains an access token.

use std::{error::Error, sync::Arc, time::Duration};

use futures_util::StreamExt;
use reqwest::{Client, Response, StatusCode, header::AUTHORIZATION, redirect::Policy};
use tokio_tungstenite::tungstenite::{self, Message, client::IntoClientRequest, protocol::WebSocketConfig};
use url::Url;

use super::{
    BrowserError,
    connection::Connection,
    discover,
    transport::{MAX_MESSAGE, connect_streams},
};
use crate::config::{Endpoint, is_loopback};

/// A service starts a browser before it answers.
const CONNECT_TIME: Duration = Duration::from_secs(30);
/// On its usual profile, Chrome asks the user before it answers.
const CONSENT_TIME: Duration = Duration::from_secs(60);
const MAX_REPLY: usize = 1 << 20;

/// `endpoint` is a WebSocket's address, or the HTTP address of a browser that names one.
pub async fn attach(endpoint: &Endpoint) -> Result<Arc<Connection>, BrowserError> {
    connect(endpoint).await.map_err(|cause| BrowserError::Attach(format!("{endpoint}: {cause}")))
}

pub async fn attach_to_any() -> Result<Arc<Connection>, BrowserError> {
    for address in tokio::task::spawn_blocking(discover::addresses).await.unwrap_or_default() {
        if let Ok(Ok(connection)) = tokio::time::timeout(CONSENT_TIME, open_socket(&Endpoint(address))).await {
            return Ok(connection);
        }
    }
    Err(BrowserError::Attach(
        "none that is running allowed it. Turn debugging on at chrome://inspect/#remote-debugging and agree when \
         the browser asks, or give --cdp its address."
            .into(),
    ))
}

pub async fn connect(endpoint: &Endpoint) -> Result<Arc<Connection>, String> {
    let connecting = async {
        if !endpoint.0.scheme().starts_with("http") {
            return open_socket(endpoint).await;
        }
        open_socket(&socket_address(endpoint).await?).await.map_err(|cause| endpoint.quote(&cause))
    };
    tokio::time::timeout(CONNECT_TIME, connecting).await.unwrap_or_else(|_| Err(unreachable(endpoint, "no answer")))
}

async fn socket_address(endpoint: &Endpoint) -> Result<Endpoint, String> {
    let asking = async { read(client(endpoint)?.get(with_path(endpoint, &["json", "version"])).send().await?).await };
    let (status, body) = asking.await.map_err(|error| unreachable(endpoint, &cause(error)))?;
    if !status.is_success() {
        return Err(refusal(endpoint, status, &body));
    }
    let version: serde_json::Value = serde_json::from_str(&body).unwrap_or_default();
    let named = version["webSocketDebuggerUrl"].as_str().and_then(|address| address.parse().ok());
    Ok(as_seen_from(endpoint, named.ok_or_else(|| unreachable(endpoint, "that is no browser"))?))
}

async fn open_socket(endpoint: &Endpoint) -> Result<Arc<Connection>, String> {
    crate::tls::install();
    let fail = |error| match error {
        tungstenite::Error::Http(response) => {
            let body = String::from_utf8_lossy(response.body().as_deref().unwrap_or_default());
            refusal(endpoint, response.status(), &body)
        }
        error => unreachable(endpoint, &error.to_string()),
    };
    let mut request = endpoint.0.as_str().into_client_request().map_err(fail)?;
    request.headers_mut().extend(endpoint.authorization().and_then(|it| Some((AUTHORIZATION, it.parse().ok()?))));
    let config = WebSocketConfig::default().max_message_size(Some(MAX_MESSAGE)).max_frame_size(Some(MAX_MESSAGE));
    let (socket, _) = tokio_tungstenite::connect_async_with_config(request, Some(config), true).await.map_err(fail)?;
    let (sink, stream) = socket.split();
    // tungstenite answers pings itself, and they are not protocol messages.
    let messages =
        stream.filter(|message| std::future::ready(!matches!(message, Ok(Message::Ping(_) | Message::Pong(_)))));
    Ok(connect_streams(
        sink,
        messages.map(|message| message.ok().filter(|it| !it.is_close()).map(Message::into_data)),
        Message::text,
    ))
}

/// An address that `server` named for its browser. A server in a container or behind a proxy calls
/// itself `localhost`, which here would be another machine, and leaves out the token.
pub fn as_seen_from(server: &Endpoint, named: Url) -> Endpoint {
    let is_local = is_loopback(named.as_str()) || matches!(named.host_str(), Some("0.0.0.0" | "[::]"));
    let is_same = named.host() == server.0.host()
        && (named.port().is_none() || named.port_or_known_default() == server.0.port_or_known_default());
    if is_local || is_same { through(server, &named) } else { Endpoint(named) }
}

/// The path of `named` as a WebSocket on `server`, with the server's credentials.
pub fn through(server: &Endpoint, named: &Url) -> Endpoint {
    let mut url = server.0.clone();
    // This cannot fail between schemes of the web.
    let _ = url.set_scheme(if server.0.scheme() == "https" { "wss" } else { "ws" });
    url.set_path(named.path());
    url.set_query(named.query().or(server.0.query()));
    Endpoint(url)
}

/// Appends path segments to the server's address, keeping its query.
pub fn with_path(server: &Endpoint, path: &[&str]) -> Url {
    let mut url = server.0.clone();
    if let Ok(mut pieces) = url.path_segments_mut() {
        pieces.pop_if_empty().extend(path);
    }
    url
}

/// It follows no redirect, which could take a token to another host.
pub fn client(server: &Endpoint) -> reqwest::Result<Client> {
    crate::tls::install();
    let client = Client::builder().no_proxy().redirect(Policy::none()).connect_timeout(CONNECT_TIME);
    // Reading the system's certificates takes longer than all the rest.
    if server.0.scheme() == "http" { client.tls_certs_only([]) } else { client }.build()
}

/// A reply's status, and no more than the start of an endless body.
pub async fn read(mut response: Response) -> reqwest::Result<(StatusCode, String)> {
    let mut body = Vec::new();
    while body.len() < MAX_REPLY
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    Ok((response.status(), String::from_utf8_lossy(&body).into()))
}

/// The innermost cause, since the outer ones only repeat the address.
pub fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    std::iter::successors(error.source(), |&cause| cause.source()).last().unwrap_or(&error).to_string()
}

pub fn is_denial(status: StatusCode) -> bool {
    matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
}

pub fn refusal(server: &Endpoint, status: StatusCode, body: &str) -> String {
    let is_words = !body.trim().is_empty() && !body.trim_start().starts_with('<');
    let words = if is_words { format!(" ({})", server.quote(body)) } else { String::new() };
    let advice = match status {
        _ if is_denial(status) => "Check the token or password in the address.",
        StatusCode::TOO_MANY_REQUESTS => "It has no browser free: run fewer at once.",
        _ if status.is_server_error() => "Try again later.",
        _ => "Check the address.",
    };
    format!("it answered {status}{words}. {advice}")
}

fn unreachable(endpoint: &Endpoint, cause: &str) -> String {
    let is_here = is_loopback(endpoint.0.as_str());
    let advice = if is_here { "Is it running with --remote-debugging-port?" } else { "Check the address." };
    format!("{}. {advice}", endpoint.quote(cause))
}
