//! The session router: matches replies to calls and hands events to listeners, over any transport.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use chromiumoxide_types::Command;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::{
    fault::{Attempt, Fault},
    holds::Holds,
};

/// Every call has a limit, since a stuck page simply never answers.
pub const CALL_TIME: Duration = Duration::from_secs(10);

/// The commands that give a page input or begin a navigation, by how their names start.
const INPUT: [&str; 5] =
    ["Input.dispatch", "Input.insertText", "DOM.setFileInputFiles", "Page.navigate", "Page.handleJavaScriptDialog"];

/// An event, with its parameters not yet parsed: most are of no interest.
pub struct Notification<'a> {
    pub session: Option<&'a str>,
    pub method: &'a str,
    pub params: &'a str,
}

/// Runs on the reading task, so it sees each event before any later reply is delivered.
type Listener = Arc<dyn Fn(&Notification) + Send + Sync>;

pub struct Connection {
    pub holds: Holds,
    outgoing: mpsc::UnboundedSender<String>,
    calls: Arc<Mutex<Calls>>,
    listeners: Mutex<Vec<Listener>>,
    pub closed: CancellationToken,
    input_sent: AtomicBool,
}

#[derive(Default)]
struct Calls {
    last: u64,
    waiting: HashMap<u64, Waiting>,
}

struct Waiting {
    session: Option<String>,
    reply: oneshot::Sender<Attempt<Box<RawValue>>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Outgoing<'a, C> {
    id: u64,
    method: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    session_id: Option<&'a str>,
    params: C,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Incoming<'a> {
    id: Option<u64>,
    method: Option<&'a str>,
    session_id: Option<&'a str>,
    #[serde(borrow, alias = "result")]
    params: Option<&'a RawValue>,
    error: Option<Refusal>,
}

#[derive(Deserialize)]
struct Refusal {
    message: String,
}

impl Connection {
    /// The transport sends what the receiver yields, and passes what arrives to `receive`.
    pub fn new() -> (Arc<Self>, mpsc::UnboundedReceiver<String>) {
        let (outgoing, to_send) = mpsc::unbounded_channel();
        let closed = CancellationToken::new();
        (
            Arc::new(Self {
                holds: Holds::default(),
                outgoing,
                calls: Arc::default(),
                listeners: Mutex::default(),
                closed,
                input_sent: AtomicBool::default(),
            }),
            to_send,
        )
    }

    /// A handle on the same line, whose clock stops only for its own holds. It hears no events, and
    /// cancelling its `closed` ends it alone.
    pub fn branch(&self) -> Arc<Self> {
        Arc::new(Self {
            holds: Holds::default(),
            outgoing: self.outgoing.clone(),
            calls: self.calls.clone(),
            listeners: Mutex::default(),
            closed: self.closed.child_token(),
            input_sent: AtomicBool::default(),
        })
    }

    pub fn listen(&self, listener: impl Fn(&Notification) + Send + Sync + 'static) {
        self.listeners.lock().push(Arc::new(listener));
    }

    /// Sends at once, before the future is polled, so that several calls can be in flight in order.
    pub fn call<C: Command>(
        &self,
        session: Option<&str>,
        command: C,
    ) -> impl Future<Output = Attempt<C::Response>> + use<C> {
        self.call_within(CALL_TIME, session, command)
    }

    pub fn call_within<C: Command>(
        &self,
        limit: Duration,
        session: Option<&str>,
        command: C,
    ) -> impl Future<Output = Attempt<C::Response>> + use<C> {
        let (reply, answer) = oneshot::channel();
        self.send(session, command, Some(reply));
        let holds = self.holds.clone();
        async move {
            let raw = holds.timeout(limit, answer).await.ok_or(Fault::Timeout)?.map_err(|_| Fault::Gone)??;
            serde_json::from_str(raw.get())
                .map_err(|error| Fault::refused(format!("the browser's reply is unreadable: {error}")))
        }
    }

    /// Sends a command whose reply does not matter.
    pub fn tell<C: Command>(&self, session: Option<&str>, command: C) {
        self.send(session, command, None);
    }

    fn send<C: Command>(
        &self,
        session: Option<&str>,
        params: C,
        reply: Option<oneshot::Sender<Attempt<Box<RawValue>>>>,
    ) {
        let mut calls = self.calls.lock();
        if self.closed.is_cancelled() {
            return;
        }
        calls.last += 1;
        let (id, method) = (calls.last, params.identifier());
        let Ok(text) = serde_json::to_string(&Outgoing { id, method: &method, session_id: session, params }) else {
            return;
        };
        if INPUT.iter().any(|start| method.starts_with(start)) {
            self.input_sent.store(true, Relaxed);
        }
        if let Some(reply) = reply {
            calls.waiting.insert(id, Waiting { session: session.map(str::to_owned), reply });
        }
        let _ = self.outgoing.send(text);
    }

    /// Whether any input was sent since the last time that this was asked.
    pub fn take_input_sent(&self) -> bool {
        self.input_sent.swap(false, Relaxed)
    }

    /// Passes on the reply of a page script that gives input, which it did unless it refused.
    pub fn as_input<T>(&self, reply: Attempt<T>) -> Attempt<T> {
        self.input_sent.fetch_or(!matches!(reply, Err(Fault::Refused(_))), Relaxed);
        reply
    }

    pub fn receive(&self, text: &str) {
        let text = super::transport::well_formed(text);
        let Ok(message) = serde_json::from_str::<Incoming>(&text) else {
            return tracing::warn!("unreadable message from the browser");
        };
        if let Some(method) = message.method {
            let event = Notification {
                session: message.session_id,
                method,
                params: message.params.map_or("{}", RawValue::get),
            };
            let listeners = self.listeners.lock().clone();
            listeners.iter().for_each(|listener| listener(&event));
        } else if let Some(waiting) = message.id.and_then(|id| self.calls.lock().waiting.remove(&id)) {
            let cause = || Fault::from_message(message.error.as_ref().map_or("an empty reply", |error| &error.message));
            let _ = waiting.reply.send(message.params.map(ToOwned::to_owned).ok_or_else(cause));
        }
    }

    /// Fails the calls to a session that has crashed or gone, which the browser never answers.
    pub fn abandon(&self, session: &str) {
        let mut calls = self.calls.lock();
        for (_, waiting) in calls.waiting.extract_if(|_, waiting| waiting.session.as_deref() == Some(session)) {
            let _ = waiting.reply.send(Err(Fault::Stale));
        }
    }

    pub fn close(&self) {
        self.closed.cancel();
        self.calls.lock().waiting.clear();
        self.listeners.lock().clear();
    }
}
