//! The JavaScript engine, on a thread of its own. Its only way out is one function, which sends a call to the runner
//! and blocks until it is answered.

use std::{
    cell::RefCell,
    hash::{BuildHasher, RandomState},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc as blocking,
    },
};

use rquickjs::{CatchResultExt, CaughtError, Context, Ctx, Function, Promise, Runtime, context::EvalOptions};
use serde_json::{Value, json};
use tokio::sync::mpsc;

macro_rules! scripts {
    ($($name:literal)*) => { concat!($(include_str!(concat!("../../assets/script/", $name, ".js"))),*) };
}

const PRELUDE: &str = scripts!(
    "host"
    // The page.
    "page"
    // Loops.
    "each"
    // Files, questions and what the engine lacks.
    "files"
);
const MAX_MEMORY: usize = 512 << 20;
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
    code: Arc<str>,
    /// For `Math.random`, which must repeat itself after a rewind.
    seed: u32,
    engine: EngineThread,
    /// Every answer so far.
    history: Option<Vec<Arc<str>>>,
    history_bytes: usize,
}

/// Dropping it ends the thread.
struct EngineThread {
    messages: mpsc::UnboundedReceiver<Message>,
    answers: blocking::Sender<Arc<str>>,
    stop: Arc<AtomicBool>,
}

impl Sandbox {
    pub fn start(code: &str) -> Self {
        let (code, seed) = (Arc::from(code), RandomState::new().hash_one(0) as u32);
        let engine = EngineThread::start(Arc::clone(&code), seed, Vec::new());
        Self { code, seed, engine, history: Some(Vec::new()), history_bytes: 0 }
    }

    pub async fn next(&mut self) -> Message {
        let crashed = || Message::Ended(Err(ScriptError { message: "The engine failed.".into(), line: None }));
        self.engine.messages.recv().await.unwrap_or_else(crashed)
    }

    /// An `Err` is thrown in the script.
    pub fn answer(&mut self, answer: Result<Value, String>) {
        let answer = answer.map_or_else(|error| json!({"error": error}), |value| json!({"value": value}));
        let answer = Arc::<str>::from(answer.to_string());
        self.history_bytes += answer.len();
        self.history = self.history.take().filter(|_| self.history_bytes <= MAX_HISTORY);
        self.history.iter_mut().for_each(|history| history.push(answer.clone()));
        drop(self.engine.answers.send(answer));
    }

    /// The point just before the call that is being answered, if the sandbox can be brought back there.
    pub fn mark(&self) -> Option<usize> {
        // A preview adds about as much again.
        self.history.as_ref().filter(|_| self.history_bytes <= MAX_HISTORY / 4).map(Vec::len)
    }

    /// Starts the script again, and gives it its earlier answers up to `mark`, with nothing done a second time.
    pub fn rewind(&mut self, mark: usize) {
        let Some(history) = &mut self.history else { return self.engine.stop.store(true, Relaxed) };
        history.truncate(mark);
        self.history_bytes = history.iter().map(|answer| answer.len()).sum();
        self.engine = EngineThread::start(self.code.clone(), self.seed, history.clone());
    }
}

impl EngineThread {
    fn start(code: Arc<str>, seed: u32, replayed: Vec<Arc<str>>) -> Self {
        let (sender, messages) = mpsc::unbounded_channel();
        let (answers, answered) = blocking::channel();
        let stop = Arc::new(AtomicBool::new(false));
        let (calls, stopped) = (sender.clone(), stop.clone());
        let replayed = RefCell::new(replayed.into_iter());
        let host = move |call: String| {
            let answer = replayed.borrow_mut().next().or_else(|| {
                calls.send(Message::Call(call)).ok()?;
                answered.recv().ok()
            });
            answer.map_or_else(|| r#"{"error": "Stopped."}"#.into(), |answer| answer.to_string())
        };
        let thread = std::thread::Builder::new().name("script".into()).stack_size(8 << 20);
        drop(thread.spawn(move || sender.send(Message::Ended(execute(&code, seed, host, stopped))).is_ok()));
        Self { messages, answers, stop }
    }
}

impl Drop for EngineThread {
    fn drop(&mut self) {
        self.stop.store(true, Relaxed);
    }
}

fn execute(
    code: &str,
    seed: u32,
    host: impl Fn(String) -> String + 'static,
    stop: Arc<AtomicBool>,
) -> Result<Option<String>, ScriptError> {
    let failed = |error: rquickjs::Error| ScriptError { message: error.to_string(), line: None };
    let runtime = Runtime::new().map_err(failed)?;
    runtime.set_memory_limit(MAX_MEMORY);
    runtime.set_interrupt_handler(Some(Box::new(move || stop.load(Relaxed))));
    Context::full(&runtime).map_err(failed)?.with(|ctx| {
        let run = || {
            let prelude = format!("(function (callHost, seed) {{ 'use strict'; {PRELUDE} return runScript; }})");
            let run_script: Function =
                function(&ctx, "prelude", prelude)?.call((Function::new(ctx.clone(), host), seed))?;
            let script = function(&ctx, "script", format!("(async function () {{{code}\n}})"))?;
            run_script.call::<_, Promise>((script,))?.finish()
        };
        run().catch(&ctx).map_err(script_error)
    })
}

fn function<'js>(ctx: &Ctx<'js>, name: &str, source: String) -> rquickjs::Result<Function<'js>> {
    let mut options = EvalOptions::default();
    options.strict = false;
    options.filename = Some(name.into());
    ctx.eval_with_options(source, options)
}

fn script_error(error: CaughtError) -> ScriptError {
    let (message, stack) = match error {
        CaughtError::Exception(exception) => (exception.message().unwrap_or_default(), exception.stack()),
        CaughtError::Error(rquickjs::Error::WouldBlock) => {
            ("It waits for a promise that nothing resolves.".into(), None)
        }
        other => (other.to_string(), None),
    };
    let line = stack.and_then(|stack| stack.split_once("script:")?.1.split([':', ')', '\n']).next()?.parse().ok());
    ScriptError { message, line }
}
