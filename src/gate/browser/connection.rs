//! The session router: matches replies to calls and hands events to listeners, over any transport.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use chromiumoxide_types::{Command, Method, MethodId};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::{
    clock::PausableClock,
    error::{PageError, PageResult},
};

/// Every call has a limit, since a stuck page simply never answers.
pub const CALL_TIME: Duration = Duration::from_secs(10);

/// The commands that give a page input or begin a navigation, by how their names start.
const INPUT_METHODS: [&str; 5] =
    ["Input.dispatch", "Input.insertText", "DOM.setFileInputFiles", "Page.navigate", "Page.handleJavaScriptDialog"];

/// An event, with its parameters not yet parsed: most are of no interest.
pub struct BrowserEvent<'a> {
    pub session: Option<&'a str>,
    pub method: &'a str,
    pub params: &'a str,
}

/// Runs on the reading task, so it sees each event before any later reply is delivered.
type Listener = Arc<dyn Fn(&BrowserEvent) + Send + Sync>;

pub struct Connection {
    pub clock: PausableClock,
    outgoing: mpsc::UnboundedSender<String>,
    calls: Arc<Mutex<Calls>>,
    listeners: Mutex<Vec<Listener>>,
    pub closed: CancellationToken,
    input_sent: AtomicBool,
}

#[derive(Default)]
struct Calls {
    last: u64,
    waiting: HashMap<u64, PendingCall>,
}

struct PendingCall {
    session: Option<String>,
    reply: oneshot::Sender<PageResult<Box<RawValue>>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Outgoing<'a> {
    id: u64,
    method: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    session_id: Option<&'a str>,
    params: Box<RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Incoming<'a> {
    id: Option<u64>,
    method: Option<&'a str>,
    session_id: Option<&'a str>,
    #[serde(borrow, alias = "result")]
    params: Option<&'a RawValue>,
    error: Option<ProtocolError>,
}

#[derive(Deserialize)]
struct ProtocolError {
    message: String,
}

/// A command in plain JSON. The generated types would drop a cookie's newer fields, or refuse them.
#[derive(Serialize)]
#[serde(transparent)]
pub struct RawCommand {
    #[serde(skip)]
    pub method: &'static str,
    pub params: Value,
}

impl Method for RawCommand {
    fn identifier(&self) -> MethodId {
        self.method.into()
    }
}

impl Command for RawCommand {
    type Response = Value;
}

impl Connection {
    /// The transport sends what the receiver yields, and passes what arrives to `receive`.
    pub fn new() -> (Arc<Self>, mpsc::UnboundedReceiver<String>) {
        let (outgoing, to_send) = mpsc::unbounded_channel();
        (Self::over(outgoing, Arc::default(), CancellationToken::new()), to_send)
    }

    /// A handle on the same transport with its own clock. It gets no events, and cancelling its `closed` ends it alone.
    pub fn branch(&self) -> Arc<Self> {
        Self::over(self.outgoing.clone(), self.calls.clone(), self.closed.child_token())
    }

    fn over(outgoing: mpsc::UnboundedSender<String>, calls: Arc<Mutex<Calls>>, closed: CancellationToken) -> Arc<Self> {
        Arc::new(Self {
            clock: PausableClock::default(),
            outgoing,
            calls,
            listeners: Mutex::default(),
            closed,
            input_sent: AtomicBool::default(),
        })
    }

    pub fn listen(&self, listener: impl Fn(&BrowserEvent) + Send + Sync + 'static) {
        self.listeners.lock().push(Arc::new(listener));
    }

    /// Sends at once, before the future is polled, so that several calls can be in flight in order.
    pub fn call<C: Command>(
        &self,
        session: Option<&str>,
        command: C,
    ) -> impl Future<Output = PageResult<C::Response>> + use<C> {
        self.call_within(CALL_TIME, session, command)
    }

    pub fn call_within<C: Command>(
        &self,
        limit: Duration,
        session: Option<&str>,
        command: C,
    ) -> impl Future<Output = PageResult<C::Response>> + use<C> {
        let reply = self.raw_call(limit, session, command.identifier(), to_raw_value(&command));
        async move {
            serde_json::from_str(reply.await?.get())
                .map_err(|error| PageError::refused(format!("the browser's reply is unreadable: {error}")))
        }
    }

    /// Sends a command whose reply does not matter.
    pub fn send<C: Command>(&self, session: Option<&str>, command: C) {
        self.enqueue(session, &command.identifier(), to_raw_value(&command), None);
    }

    /// The part of a call that is not generic, so that it is compiled once and not for each command.
    fn raw_call(
        &self,
        limit: Duration,
        session: Option<&str>,
        method: MethodId,
        params: serde_json::Result<Box<RawValue>>,
    ) -> BoxFuture<'static, PageResult<Box<RawValue>>> {
        let (reply, answer) = oneshot::channel();
        self.enqueue(session, &method, params, Some(reply));
        let clock = self.clock.clone();
        Box::pin(async move {
            let Some(answer) = clock.timeout(limit, answer).await else {
                tracing::warn!(%method, ?limit, "the browser did not answer");
                return Err(PageError::Timeout);
            };
            answer.unwrap_or(Err(PageError::Gone))
        })
    }

    fn enqueue(
        &self,
        session: Option<&str>,
        method: &str,
        params: serde_json::Result<Box<RawValue>>,
        reply: Option<oneshot::Sender<PageResult<Box<RawValue>>>>,
    ) {
        let mut calls = self.calls.lock();
        if self.closed.is_cancelled() {
            return;
        }
        calls.last += 1;
        let id = calls.last;
        let text =
            params.and_then(|params| serde_json::to_string(&Outgoing { id, method, session_id: session, params }));
        let Ok(text) = text else { return };
        if INPUT_METHODS.iter().any(|start| method.starts_with(start)) {
            self.input_sent.store(true, Relaxed);
        }
        if let Some(reply) = reply {
            calls.waiting.insert(id, PendingCall { session: session.map(str::to_owned), reply });
        }
        let _ = self.outgoing.send(text);
    }

    /// Whether any input was sent since the last time that this was asked.
    pub fn take_input_sent(&self) -> bool {
        self.input_sent.swap(false, Relaxed)
    }

    /// Records that a page script gave input, unless its reply is a refusal. Returns the reply.
    pub fn as_input<T>(&self, reply: PageResult<T>) -> PageResult<T> {
        self.input_sent.fetch_or(!matches!(reply, Err(PageError::Refused(_))), Relaxed);
        reply
    }

    pub fn receive(&self, text: &str) {
        let text = super::transport::well_formed(text);
        let Ok(message) = serde_json::from_str::<Incoming>(&text) else {
            return tracing::warn!("unreadable message from the browser");
        };
        if let Some(method) = message.method {
            let event = BrowserEvent {
                session: message.session_id,
                method,
                params: message.params.map_or("{}", RawValue::get),
            };
            let listeners = self.listeners.lock().clone();
            listeners.iter().for_each(|listener| listener(&event));
        } else if let Some(waiting) = message.id.and_then(|id| self.calls.lock().waiting.remove(&id)) {
            let cause =
                || PageError::from_message(message.error.as_ref().map_or("an empty reply", |error| &error.message));
            let _ = waiting.reply.send(message.params.map(ToOwned::to_owned).ok_or_else(cause));
        }
    }

    /// Fails the calls to a session that has crashed or gone, which the browser never answers.
    pub fn abandon(&self, session: &str) {
        let mut calls = self.calls.lock();
        for (_, waiting) in calls.waiting.extract_if(|_, waiting| waiting.session.as_deref() == Some(session)) {
            let _ = waiting.reply.send(Err(PageError::Stale));
        }
    }

    pub fn close(&self) {
        self.closed.cancel();
        self.calls.lock().waiting.clear();
        self.listeners.lock().clear();
    }
}
