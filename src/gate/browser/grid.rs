//! A session on a Selenium Grid, or on any WebDriver server that starts Chrome: asking for it,
//! finding its debugging connection, keeping it alive and deleting it.

use std::{
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use parking_lot::Mutex;
use reqwest::{Client, header::CONTENT_TYPE};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::{BrowserError, connection::Connection, remote};
use crate::config::{BrowserSettings, Endpoint};

/// A full Grid keeps a request in its queue, for 300 s by default, and then says why it gave up.
const QUEUE_TIME: Duration = Duration::from_secs(330);
/// A Grid ends a session that has been idle for 300 s by default, and the user can think for longer.
/// It is also how a dead browser shows, so it is shorter than the time that a call may take.
const HEARTBEAT: Duration = Duration::from_secs(5);
const CLOSE_TIME: Duration = Duration::from_secs(15);

/// Dropping it deletes the session, also one that is still being made, and blocks until that is done.
/// Its requests run on their own thread, since the runtime may be ending by then.
pub struct GridSession {
    end: Option<oneshot::Sender<()>>,
    ended: Mutex<mpsc::Receiver<()>>,
}

/// Starts a browser on the Grid and connects to it.
pub async fn open(grid: &Endpoint, settings: &BrowserSettings) -> Result<(Arc<Connection>, GridSession), BrowserError> {
    let fail = |cause: String| BrowserError::Grid { grid: grid.to_string(), cause };
    let (created, creation) = oneshot::channel();
    let (end, ending) = oneshot::channel();
    let (alive, ended) = mpsc::channel();
    let lost = CancellationToken::new();
    let address = grid.clone();
    let requested = requested_capabilities(settings);
    let loss = lost.clone();
    let session_thread = move || {
        let _alive = alive;
        match tokio::runtime::Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => runtime.block_on(run_session(&address, &requested, created, ending, loss)),
            Err(error) => drop(created.send(Err(error.to_string()))),
        }
    };
    thread::Builder::new().name("grid".into()).spawn(session_thread).map_err(|error| fail(error.to_string()))?;
    let session = GridSession { end: Some(end), ended: Mutex::new(ended) };
    let connecting = async {
        let capabilities = creation.await.unwrap_or_else(|_| Err("no answer".into()))?;
        connect(grid, &capabilities).await
    };
    match connecting.await {
        Ok(connection) => {
            // A Grid keeps its end of the WebSocket open after the browser has died.
            let watched = connection.clone();
            tokio::spawn(async move {
                watched.closed.run_until_cancelled(lost.cancelled()).await;
                watched.close();
            });
            Ok((connection, session))
        }
        Err(cause) => {
            session.close().await;
            Err(fail(cause))
        }
    }
}

impl GridSession {
    pub async fn close(self) {
        let _ = tokio::task::spawn_blocking(|| drop(self)).await;
    }
}

impl Drop for GridSession {
    fn drop(&mut self) {
        self.end.take();
        let _ = self.ended.lock().recv_timeout(CLOSE_TIME);
    }
}

fn requested_capabilities(settings: &BrowserSettings) -> Value {
    let headless = (!settings.headed).then_some("--headless");
    let args: Vec<_> = headless.into_iter().chain(settings.args.iter().map(String::as_str)).collect();
    json!({"capabilities": {"alwaysMatch": {
        "browserName": "chrome",
        // Dialogs are the agent's to answer.
        "unhandledPromptBehavior": "ignore",
        // A prefetch would pass the request policy unseen.
        "goog:chromeOptions": {"args": args, "prefs": {"net.network_prediction_options": 2}},
    }}})
}

/// Creates a session, keeps it alive and deletes it. `created` gets its capabilities, and `lost` is cancelled if it
/// ends without us.
async fn run_session(
    grid: &Endpoint,
    requested: &Value,
    created: oneshot::Sender<Result<Value, String>>,
    ending: oneshot::Receiver<()>,
    lost: CancellationToken,
) {
    let (client, id, capabilities) = match create(grid, requested).await {
        Ok(session) => session,
        Err(cause) => return drop(created.send(Err(cause))),
    };
    let _ = created.send(Ok(capabilities));
    let heartbeat = async {
        loop {
            tokio::time::sleep(HEARTBEAT).await;
            let asking = client.get(remote::with_path(grid, &["session", &id, "window", "handles"]));
            if let Ok(response) = asking.timeout(CLOSE_TIME).send().await
                && let Ok((_, body)) = remote::read(response).await
                && serde_json::from_str::<Value>(&body).is_ok_and(|it| it["value"]["error"] == "invalid session id")
            {
                break lost.cancel();
            }
        }
    };
    tokio::select! {
        _ = ending => {}
        () = heartbeat => {}
    }
    let deleting = client.delete(remote::with_path(grid, &["session", &id])).timeout(CLOSE_TIME).send();
    if let Err(error) = deleting.await.and_then(reqwest::Response::error_for_status) {
        tracing::warn!("the Grid at {grid} did not delete its session: {}", grid.quote(&remote::cause(error)));
    }
}

async fn create(grid: &Endpoint, requested: &Value) -> Result<(Client, String, Value), String> {
    let unreachable = |error| format!("{}. Is it running?", grid.quote(&remote::cause(error)));
    let client = remote::client(grid).map_err(unreachable)?;
    // Some versions of the Grid refuse JSON whose character set is not named.
    let request =
        client.post(remote::with_path(grid, &["session"])).header(CONTENT_TYPE, "application/json; charset=utf-8");
    let response = request.body(requested.to_string()).timeout(QUEUE_TIME).send().await.map_err(unreachable)?;
    let (status, body) = remote::read(response).await.map_err(unreachable)?;
    let mut reply: Value = serde_json::from_str(&body).unwrap_or_default();
    let value = reply.get_mut("value").map(Value::take).unwrap_or_default();
    match (value["sessionId"].as_str(), value["message"].as_str()) {
        (Some(id), _) => Ok((client, id.into(), value["capabilities"].clone())),
        (None, Some(message)) if !remote::is_denial(status) => {
            // What follows is the server's build and host, of no use to the reader.
            Err(grid
                .quote(message.split("Build info:").flat_map(|it| it.split("Host info:")).next().unwrap_or(message)))
        }
        _ if status.is_success() => Err("that is no WebDriver server.".into()),
        _ => Err(remote::refusal(grid, status, &body)),
    }
}

async fn connect(grid: &Endpoint, capabilities: &Value) -> Result<Arc<Connection>, String> {
    let mut causes = Vec::new();
    for address in debugger_endpoints(grid, capabilities) {
        match remote::connect(&address).await {
            Ok(connection) => return Ok(connection),
            Err(cause) => causes.push(format!("{address}: {}", grid.quote(&cause))),
        }
    }
    Err(match causes.is_empty() {
        true => "its session has neither se:cdp nor a debugger address. Turn CDP on for its Chrome nodes.".into(),
        false => format!("its browser cannot be reached at {}", causes.join(" Nor at ")),
    })
}

/// Where the session's browser may be reached, the likeliest first.
fn debugger_endpoints(grid: &Endpoint, capabilities: &Value) -> Vec<Endpoint> {
    if let Some(named) = capabilities["se:cdp"].as_str().and_then(|address| Url::parse(address).ok()) {
        // A node names the Grid as it knows it, often by an address inside a container's network.
        let through_grid = named.path().ends_with("/se/cdp").then(|| remote::through(grid, &named));
        let mut found: Vec<_> = through_grid.into_iter().chain([remote::as_seen_from(grid, named)]).collect();
        found.dedup();
        return found;
    }
    // A driver names a port on its own machine.
    let named = capabilities["goog:chromeOptions"]["debuggerAddress"].as_str();
    let port = named.and_then(|address| address.rsplit_once(':')?.1.parse::<u16>().ok());
    let address = port.and_then(|port| format!("http://{}:{port}", grid.0.host_str()?).parse().ok());
    address.map(Endpoint).into_iter().collect()
}
