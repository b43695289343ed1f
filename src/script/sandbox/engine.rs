//! Runs one script in QuickJS, with its jobs and timers, and says how it ended. This blocks.

use std::{
    cell::RefCell,
    collections::HashMap,
    rc::Rc,
    sync::{Arc, atomic::AtomicBool},
};

use rquickjs::{
    Context, Ctx, Error, Function, Object, Persistent, Promise, Runtime, Value, context::EvalOptions, function::MutFn,
    promise::PromiseState,
};

use super::{
    ScriptError,
    limits::{Interruption, Limits, Meter, MeteredAllocator, STACK_BYTES},
    urls,
};

macro_rules! scripts {
    ($($name:literal)*) => { concat!($(include_str!(concat!("../../../assets/script/", $name, ".js"))),*) };
}

const PRELUDE: &str = scripts!(
    "host"
    // What the engine lacks.
    "clock" "builtins" "url" "intl"
    // The page.
    "page_calls" "locator" "page_table" "page"
    // Loops.
    "each"
    // Files and questions.
    "files"
);

/// All that a run of a script depends on, apart from its answers.
#[derive(Clone)]
pub struct Program {
    pub code: Arc<str>,
    /// For `Math.random`.
    pub seed: u32,
    /// In milliseconds since 1970.
    pub started_at: i64,
    pub limits: Limits,
}

/// The rejected promises that nothing has handled, each with its turn and its reason.
#[derive(Default)]
struct Rejections {
    count: u64,
    unhandled: HashMap<Persistent<Value<'static>>, (u64, Persistent<Value<'static>>)>,
}

enum Failure<'js> {
    Thrown(Value<'js>),
    Unhandled(Value<'js>),
    Syntax(Value<'js>),
    NeverResolved,
    Engine(Error),
}

/// `host` answers a call. Gives the JSON of what the script returned.
pub fn execute(
    program: &Program,
    mut host: impl FnMut(String) -> Result<Arc<str>, Interruption> + 'static,
    stop: Arc<AtomicBool>,
) -> Result<Option<String>, ScriptError> {
    let failed = |error: Error| ScriptError { message: error.to_string(), line: None };
    let meter = Meter::new(program.limits, stop);
    let runtime = Runtime::new_with_alloc(MeteredAllocator::new(meter.clone())).map_err(failed)?;
    runtime.set_max_stack_size(STACK_BYTES);
    let interrupter = meter.clone();
    runtime.set_interrupt_handler(Some(Box::new(move || interrupter.must_end())));
    // It holds values of the runtime, so it is declared later and dropped earlier.
    let rejections = track_rejections(&runtime);
    let caller = meter.clone();
    let call_host = move |call: String, line: Option<u32>| {
        let answer = caller.call(call.len(), line, || host(call));
        answer.map_or_else(|| r#"{"error": "The script is ending."}"#.into(), |answer| answer.to_string())
    };
    let ended = Context::full(&runtime).map_err(failed)?.with(|ctx| {
        let hooks = prelude(&ctx, program, call_host).map_err(failed)?;
        let code = without_fence(&program.code);
        run(&ctx, &hooks, &code, &meter, &rejections).map_err(|failure| failure.describe(&hooks, &code))
    });
    let Some((cause, line)) = meter.interruption() else { return ended };
    Err(ScriptError { message: cause.to_string(), line: line.or(ended.err().and_then(|error| error.line)) })
}

fn track_rejections(runtime: &Runtime) -> Rc<RefCell<Rejections>> {
    let rejections = Rc::<RefCell<Rejections>>::default();
    let weak = Rc::downgrade(&rejections);
    runtime.set_host_promise_rejection_tracker(Some(Box::new(move |ctx, promise, reason, is_handled| {
        let Some(rejections) = weak.upgrade() else { return };
        let Rejections { count, unhandled } = &mut *rejections.borrow_mut();
        let promise = Persistent::save(&ctx, promise);
        *count += 1;
        match is_handled {
            true => drop(unhandled.remove(&promise)),
            false => drop(unhandled.insert(promise, (*count, Persistent::save(&ctx, reason)))),
        }
    })));
    rejections
}

/// The function that sets up a script's globals. The Playwright export runs it too.
pub fn prelude_source() -> String {
    let parameters = "callHost, parseUrl, parseQuery, seed, startedAt";
    format!("(function ({parameters}) {{ 'use strict'; {PRELUDE} return engineHooks(); }})")
}

/// Sets up the script's globals, and gives what `engineHooks` in `host.js` does.
fn prelude<'js>(
    ctx: &Ctx<'js>,
    program: &Program,
    call_host: impl FnMut(String, Option<u32>) -> String + 'static,
) -> rquickjs::Result<Object<'js>> {
    evaluate(ctx, "prelude", prelude_source())?.call((
        Function::new(ctx.clone(), MutFn::new(call_host))?,
        Function::new(ctx.clone(), urls::parse_url)?,
        Function::new(ctx.clone(), urls::parse_query)?,
        program.seed,
        program.started_at as f64,
    ))
}

fn run<'js>(
    ctx: &Ctx<'js>,
    hooks: &Object<'js>,
    code: &str,
    meter: &Meter,
    rejections: &RefCell<Rejections>,
) -> Result<Option<String>, Failure<'js>> {
    let caught =
        |error| if let Error::Exception = error { Failure::Thrown(ctx.catch()) } else { Failure::Engine(error) };
    let hook = |name: &str| hooks.get::<_, Function>(name).map_err(caught);
    let script = compile(ctx, code).map_err(|error| match caught(error) {
        Failure::Thrown(error) => Failure::Syntax(error),
        other => other,
    })?;
    let body: Promise = hook("runScript")?.call((script,)).map_err(caught)?;
    loop {
        // A body that fails ends the script at once. One that returns lets what it started go on.
        match body.finish::<Value>() {
            Ok(_) => ctx.drain_jobs().map_err(|error| error.into_value(ctx).map_or_else(caught, Failure::Thrown))?,
            Err(Error::WouldBlock) => {}
            Err(error) => return Err(caught(error)),
        }
        if meter.must_end() || !hook("runNextTimer")?.call::<_, bool>(()).map_err(caught)? {
            break;
        }
    }
    let first = rejections.borrow().unhandled.values().min_by_key(|(turn, _)| *turn).map(|(_, reason)| reason.clone());
    match first {
        Some(reason) => Err(Failure::Unhandled(reason.restore(ctx).map_err(caught)?)),
        None if body.state() == PromiseState::Pending => Err(Failure::NeverResolved),
        None => body.finish().map_err(caught),
    }
}

/// Code that is one function, or one call of a function, gives its value as if `return` stood before it.
fn compile<'js>(ctx: &Ctx<'js>, code: &str) -> rquickjs::Result<Function<'js>> {
    let mut lines = code.lines().map(str::trim);
    let first = lines.find(|line| !line.is_empty() && !["//", "/*", "*"].iter().any(|start| line.starts_with(start)));
    if ["async", "function", "("].iter().any(|start| first.unwrap_or_default().starts_with(start)) {
        let expression = code.trim_end().trim_end_matches(';');
        match evaluate(ctx, "script", format!("(async function () {{return ({expression}\n)}})")) {
            Ok(script) => return Ok(script),
            Err(_) => drop(ctx.catch()),
        }
    }
    evaluate(ctx, "script", format!("(async function () {{{code}\n}})"))
}

fn evaluate<'js>(ctx: &Ctx<'js>, name: &str, source: String) -> rquickjs::Result<Function<'js>> {
    let mut options = EvalOptions::default();
    options.strict = false;
    options.filename = Some(name.into());
    ctx.eval_with_options(source, options)
}

/// The lines keep their numbers.
fn without_fence(code: &str) -> String {
    let is_fenced = code.trim_start().starts_with("```") && code.trim_end().ends_with("```");
    let inside = code.split_once("```").filter(|_| is_fenced).and_then(|(before, rest)| {
        Some(before.to_owned() + rest.trim_start_matches(char::is_alphabetic).trim_end().strip_suffix("```")?)
    });
    inside.unwrap_or_else(|| code.into())
}

impl<'js> Failure<'js> {
    fn describe(self, hooks: &Object<'js>, code: &str) -> ScriptError {
        let thrown = match &self {
            Self::Thrown(thrown) | Self::Unhandled(thrown) | Self::Syntax(thrown) => thrown,
            Self::NeverResolved => {
                return ScriptError { message: "It waits for a promise that nothing resolves.".into(), line: None };
            }
            Self::Engine(error) => return ScriptError { message: error.to_string(), line: None },
        };
        // An unclosed bracket is found on the line that we add.
        let line = line_of(thrown).map(|line| line.min(code.trim_end().lines().count() as u32));
        let text = hooks.get::<_, Function>("describe").and_then(|describe| describe.call((thrown.clone(),)));
        let text: String = text.unwrap_or_else(|_| "It threw a value that cannot be shown.".into());
        let source = line.and_then(|line| code.lines().nth((line as usize).checked_sub(1)?)).unwrap_or_default();
        let message = match self {
            Self::Unhandled(_) => format!("{text} (in a promise that nothing awaited)"),
            Self::Syntax(_) if ["import ", "export "].iter().any(|word| source.trim_start().starts_with(word)) => {
                "A script is the body of an async function, with no import or export. It has page, files, each, ask \
                 and log."
                    .into()
            }
            _ => text,
        };
        ScriptError { message, line }
    }
}

fn line_of(thrown: &Value) -> Option<u32> {
    let stack: String = thrown.as_object()?.get("stack").ok()?;
    stack.split_once("script:")?.1.split([':', ')', '\n']).next()?.parse().ok()
}
