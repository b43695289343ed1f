//! The JavaScript engine, on a thread of its own. Its only way out is one function, which sends a call to the runner
//! and blocks until it is answered.

mod engine;
mod limits;
#[cfg(test)]
mod tests;
mod urls;

use std::{
    hash::{BuildHasher, DefaultHasher, Hash, Hasher, RandomState},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc as blocking,
    },
};

use serde_json::{Value, json};
use tokio::sync::mpsc;

#[cfg(feature = "cli")]
pub use self::engine::prelude_source;
use self::{
    engine::Program,
    limits::{Interruption, Limits, STACK_BYTES},
};

/// Past this many bytes of answers, none are kept, and the sandbox cannot be rewound.
const MAX_HISTORY: usize = 256 << 20;

pub enum Message {
    /// As JSON. It must be answered.
    Call(String),
    /// With the JSON of what the script returned.
    Ended(Result<Option<String>, ScriptError>),
}

#[derive(Debug)]
pub struct ScriptError {
    pub message: String,
    pub line: Option<u32>,
}

pub struct Sandbox {
    program: Program,
    engine: EngineThread,
    /// The hash of the call that is being answered.
    call: u64,
    /// Every answer so far.
    history: Option<Vec<AnsweredCall>>,
    history_bytes: usize,
}

#[derive(Clone)]
struct AnsweredCall {
    call: u64,
    answer: Arc<str>,
}

/// Dropping it ends the thread.
struct EngineThread {
    messages: mpsc::UnboundedReceiver<Message>,
    answers: blocking::Sender<Arc<str>>,
    stop: Arc<AtomicBool>,
}

impl Sandbox {
    pub fn start(code: &str) -> Self {
        Self::with_limits(code, Limits::STATED)
    }

    fn with_limits(code: &str, limits: Limits) -> Self {
        let seed = RandomState::new().hash_one(0) as u32;
        let program = Program { code: code.into(), seed, started_at: now(), limits };
        let engine = EngineThread::start(program.clone(), Vec::new());
        Self { program, engine, call: 0, history: Some(Vec::new()), history_bytes: 0 }
    }

    pub async fn next(&mut self) -> Message {
        // A paused clock jumps ahead whenever the runtime has nothing to do, unless a blocking task is running.
        #[cfg(test)]
        let _holds_clock = {
            let (sender, dropped) = blocking::channel::<()>();
            tokio::task::spawn_blocking(move || dropped.recv());
            sender
        };
        let crashed = || Message::Ended(Err(ScriptError { message: "The engine failed.".into(), line: None }));
        let message = self.engine.messages.recv().await.unwrap_or_else(crashed);
        if let Message::Call(call) = &message {
            self.call = hash_of(call);
        }
        message
    }

    /// An `Err` is thrown in the script.
    pub fn answer(&mut self, answer: Result<Value, String>) {
        let (key, value) = answer.map_or_else(|error| ("error", error.into()), |value| ("value", value));
        let mut answer = json!({"at": now()});
        answer[key] = value;
        let answer = Arc::<str>::from(answer.to_string());
        self.history_bytes += answer.len();
        self.history = self.history.take().filter(|_| self.history_bytes <= MAX_HISTORY);
        if let Some(history) = &mut self.history {
            history.push(AnsweredCall { call: self.call, answer: answer.clone() });
        }
        drop(self.engine.answers.send(answer));
    }

    /// The point just before the call that is being answered, if the sandbox can be brought back there.
    pub fn mark(&self) -> Option<usize> {
        // A preview adds about as much again.
        self.history.as_ref().filter(|_| self.history_bytes <= MAX_HISTORY / 4).map(Vec::len)
    }

    /// Starts the script again, and gives it its earlier answers up to `mark`, with nothing done a second time.
    pub fn rewind(&mut self, mark: usize) {
        let Some(history) = &mut self.history else {
            self.engine = EngineThread::failed(format!(
                "The preview read over {} MB, so it cannot be applied. Run fewer items at a time.",
                MAX_HISTORY >> 20
            ));
            return;
        };
        history.truncate(mark);
        self.history_bytes = history.iter().map(|answered| answered.answer.len()).sum();
        self.engine = EngineThread::start(self.program.clone(), history.clone());
    }
}

impl EngineThread {
    fn start(program: Program, replayed: Vec<AnsweredCall>) -> Self {
        let (sender, messages) = mpsc::unbounded_channel();
        let (answers, answered) = blocking::channel();
        let stop = Arc::new(AtomicBool::new(false));
        let (calls, stopped) = (sender.clone(), stop.clone());
        let mut replayed = replayed.into_iter();
        let host = move |call: String| match replayed.next() {
            Some(earlier) if earlier.call == hash_of(&call) => Ok(earlier.answer),
            Some(_) => Err(Interruption::Diverged),
            None => {
                calls.send(Message::Call(call)).ok().and_then(|()| answered.recv().ok()).ok_or(Interruption::Stopped)
            }
        };
        // The engine's limit on its stack is checked between its own frames, so the thread needs more.
        let thread = std::thread::Builder::new().name("script".into()).stack_size(STACK_BYTES * 2);
        match thread.spawn(move || drop(sender.send(Message::Ended(engine::execute(&program, host, stopped))))) {
            Ok(_) => Self { messages, answers, stop },
            Err(error) => Self::failed(format!("The engine did not start: {error}.")),
        }
    }

    fn failed(message: String) -> Self {
        let (sender, messages) = mpsc::unbounded_channel();
        drop(sender.send(Message::Ended(Err(ScriptError { message, line: None }))));
        Self { messages, answers: blocking::channel().0, stop: Arc::default() }
    }
}

impl Drop for EngineThread {
    fn drop(&mut self) {
        self.stop.store(true, Relaxed);
    }
}

fn hash_of(call: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    call.hash(&mut hasher);
    hasher.finish()
}

fn now() -> i64 {
    chrono::Utc::now().timestamp_millis()
}
