//! Our script inside one document: an isolated world, which shares the page's DOM and none of its
//! JavaScript.

use std::{
    collections::HashMap,
    sync::{
        Arc, LazyLock, Weak,
        atomic::{AtomicU32, Ordering},
    },
};

use chromiumoxide_cdp::cdp::{
    browser_protocol::{
        dom::{BackendNodeId, ResolveNodeParams},
        page::CreateIsolatedWorldParams,
    },
    js_protocol::runtime::{
        AddBindingParams, CallArgument, CallFunctionOnParams, EvaluateParams, ExceptionDetails, ExecutionContextId,
        ReleaseObjectGroupParams, RemoteObject, RemoteObjectId, SerializationOptions,
        SerializationOptionsSerialization,
    },
};
use parking_lot::Mutex;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    compact_script::compact,
    connection::Connection,
    effects,
    error::{PageError, PageResult},
    sockets,
    state::Shared,
};

macro_rules! page_scripts {
    ($($name:literal)*) => { concat!($(include_str!(concat!("../../../assets/page/", $name, ".js"))),*) };
}

/// The body of a function, which `entry` ends.
pub const SCRIPT: &str = page_scripts!(
    "entry" "dom"
    // What an element is.
    "visibility" "obscured" "style_rules" "controls" "hover" "kinds" "names" "states" "options" "colours" "surfaces"
    "identity" "redrawn" "context" "twins"
    // What every reading of the page makes of it.
    "typography" "ratings" "drawn_words" "list_markers" "graphics" "icon_shapes" "formulas" "cell_spans" "layout_tables"
    // The page text.
    "layout" "reading_order" "measures" "out_of_flow" "walk" "walk_replaced" "prune" "lines" "pictures" "observe"
    // Actions.
    "scroll" "aim" "fields" "edit_part" "dropdowns" "upload" "settle" "secrets" "watch_typing"
    // What an action did.
    "messages" "effects" "changed_values" "print"
    // Other readings of the page.
    "text" "fade_in" "list_cursor" "virtual_lists" "virtual_columns" "find" "markdown" "metadata" "small_page"
    // A script's locators.
    "page_index" "roles" "selectors" "like" "locators" "locator_reads" "tables"
    // What a form sends.
    "forms" "form_values"
);
/// It is the same for every document, so a renderer compiles it once and not on each page.
static INSTALL: LazyLock<String> = LazyLock::new(|| {
    format!("function (key, prefix) {{ 'use strict'; {} globalThis[key] = entry(prefix); }}", compact(SCRIPT))
});
/// Declares `installHooks` and `installTraits`.
pub const HOOKS: &str = page_scripts!("autosave" "output_hooks" "hooks" "traits");
const GROUP: &str = "webagent";
const MAX_ROOT_DEPTH: usize = 8;

/// The script for the page's own world.
pub fn hooks(channel: &str) -> String {
    // The socket hooks come first, so that their own timers are not counted.
    format!(
        "{} (() => {{ 'use strict'; {HOOKS} installHooks('{channel}'); installTraits('{channel}'); }})()",
        sockets::script()
    )
}

pub struct World {
    /// Unique in this process.
    pub serial: u32,
    pub session: String,
    /// The document that holds this frame, and the frame element's number there.
    pub parent: Option<(Weak<World>, u32)>,
    context: ExecutionContextId,
    /// The script's global name. A context's id is used again after a navigation, but this is not.
    name: String,
    connection: Arc<Connection>,
    frames: Mutex<HashMap<u32, Arc<World>>>,
}

/// What a page script returns when it refuses.
#[derive(Deserialize)]
struct Problem {
    problem: String,
}

impl World {
    pub async fn install(
        shared: &Shared,
        session: &str,
        frame: &str,
        parent: Option<(Weak<World>, u32)>,
    ) -> PageResult<Arc<Self>> {
        static SERIALS: AtomicU32 = AtomicU32::new(1);
        let create = CreateIsolatedWorldParams {
            world_name: Some(GROUP.into()),
            ..CreateIsolatedWorldParams::new(frame.to_owned())
        };
        let context = shared.connection.call(Some(session), create).await?.execution_context_id;
        let binding = AddBindingParams { execution_context_name: Some(GROUP.into()), name: effects::binding(shared) };
        shared.connection.send(Some(session), binding);
        let serial = SERIALS.fetch_add(1, Ordering::Relaxed);
        let (channel, connection) = (&shared.channel, shared.connection.clone());
        let name = format!("{channel}_{serial}");
        let arguments = [&name, channel].map(|text| CallArgument::builder().value(text.as_str()).build());
        let install = CallFunctionOnParams {
            execution_context_id: Some(context),
            arguments: Some(arguments.into()),
            ..CallFunctionOnParams::new(INSTALL.as_str())
        };
        let world =
            Self { serial, session: session.into(), parent, context, name, connection, frames: Mutex::default() };
        world.check(world.connection.call(Some(session), install).await?.exception_details)?;
        if shared.settings.has_window() {
            // What the user types there passes through no action.
            let mut binding = AddBindingParams::new(format!("{channel}_typed"));
            binding.execution_context_name = Some(GROUP.into());
            world.connection.send(Some(session), binding);
            world
                .connection
                .send(Some(session), world.params(format!("{}.watchTyping('{channel}_typed')", world.name)));
        }
        Ok(Arc::new(world))
    }

    /// Calls one of the functions in `entry.js`. A `problem` that it returns becomes a refusal.
    pub async fn call<T: DeserializeOwned>(&self, function: &str, argument: Value) -> PageResult<T> {
        serde_json::from_str(&self.call_for_json(function, argument).await?).map_err(unreadable)
    }

    /// The part of `call` that is not generic, so that it is compiled once.
    async fn call_for_json(&self, function: &str, argument: Value) -> PageResult<String> {
        let result = self.evaluate(self.params(format!("{}.call('{function}', {argument})", self.name))).await?;
        let Some(Value::String(text)) = result.value else { return Ok("null".into()) };
        if text.starts_with(r#"{"problem":"#) {
            return Err(PageError::refused(serde_json::from_str::<Problem>(&text).map_err(unreadable)?.problem));
        }
        Ok(text)
    }

    /// Starts counting the page's timers and requests. It is awaited because input reaches the page by
    /// another channel and could overtake it. A frame that has gone has nothing to count.
    pub async fn begin(&self) -> PageResult<()> {
        match self.call("begin", Value::Null).await {
            Err(PageError::Stale) => Ok(()),
            reply => reply,
        }
    }

    /// Calls a function that takes nothing, without waiting for it.
    pub fn send(&self, function: &str) {
        self.connection.send(Some(&self.session), self.params(format!("void {}.{function}()", self.name)));
    }

    /// A handle to the object that a function returns, which lives until `release`.
    pub async fn handle(&self, function: &str, argument: Value) -> PageResult<RemoteObjectId> {
        let result = self.evaluate(self.params(format!("{}.{function}({argument})", self.name))).await?;
        result.object_id.ok_or_else(|| PageError::refused("it is no longer on the page"))
    }

    pub fn release(&self) {
        self.connection.send(Some(&self.session), ReleaseObjectGroupParams::new(GROUP));
    }

    /// The world of the frame that the element `number` holds.
    async fn frame(self: &Arc<Self>, shared: &Shared, number: u32) -> PageResult<Arc<Self>> {
        if let Some(known) = self.frames.lock().get(&number) {
            return Ok(known.clone());
        }
        let node = self.describe(&format!("elementOf({number})")).await?;
        let frame = node["value"]["frameId"].as_str().ok_or(PageError::Stale)?;
        let session = shared.read(|state| state.frame_sessions.get(frame).cloned());
        let parent = Some((Arc::downgrade(self), number));
        let world = Self::install(shared, session.as_ref().unwrap_or(&self.session), frame, parent).await?;
        self.frames.lock().insert(number, world.clone());
        Ok(world)
    }

    /// Calls a function in a frame, starting afresh there if the frame has loaded another document.
    pub async fn call_in_frame<T: DeserializeOwned>(
        self: &Arc<Self>,
        shared: &Shared,
        number: u32,
        function: &str,
        argument: Value,
    ) -> PageResult<(Arc<Self>, T)> {
        let mut frame = self.frame(shared, number).await?;
        let mut result = frame.call(function, argument.clone()).await;
        if let Err(PageError::Stale) = result {
            self.frames.lock().remove(&number);
            frame = self.frame(shared, number).await?;
            result = frame.call(function, argument).await;
        }
        Ok((frame, result?))
    }

    /// Opens the closed shadow roots that `report` suspects, and calls `function` again until it finds no more.
    /// `suspected` gives a report's number of suspected hosts.
    pub async fn retry_with_closed_roots<T: DeserializeOwned>(
        &self,
        mut report: T,
        suspected: fn(&T) -> usize,
        function: &str,
        argument: &Value,
    ) -> PageResult<T> {
        // Each round can only find the hosts inside the roots that the round before opened.
        for _ in 0..MAX_ROOT_DEPTH {
            if suspected(&report) == 0 || !self.open_closed_roots().await? {
                break;
            }
            report = self.call(function, argument.clone()).await?;
        }
        Ok(report)
    }

    /// Gives the script the closed shadow roots of the hosts that it suspects, and returns whether there were any.
    /// No script can open one, but the browser can.
    async fn open_closed_roots(&self) -> PageResult<bool> {
        let hosts = self.describe("takeHosts()").await?;
        let roots = hosts["value"].as_array().into_iter().flatten().map(|host| &host["value"]["shadowRoot"]["value"]);
        let closed: Vec<_> =
            roots.filter(|root| root["mode"] == "closed").filter_map(|root| root["backendNodeId"].as_i64()).collect();
        let adopt = async |node| {
            let resolve = ResolveNodeParams {
                backend_node_id: Some(BackendNodeId::new(node)),
                execution_context_id: Some(self.context),
                object_group: Some(GROUP.into()),
                node_id: None,
            };
            let object_id = self.connection.call(Some(&self.session), resolve).await?.object.object_id;
            let call = CallFunctionOnParams::new(format!("function () {{ {}.adoptRoot(this); }}", self.name));
            self.connection.call(Some(&self.session), CallFunctionOnParams { object_id, ..call }).await
        };
        futures_util::future::try_join_all(closed.iter().copied().map(adopt)).await?;
        self.release();
        Ok(!closed.is_empty())
    }

    /// What the browser knows of the nodes that a call returns, in one round trip.
    async fn describe(&self, call: &str) -> PageResult<Value> {
        let options = SerializationOptions {
            serialization: SerializationOptionsSerialization::Deep,
            max_depth: Some(3),
            additional_parameters: Some(json!({"includeShadowTree": "all", "maxNodeDepth": 0})),
        };
        let params =
            EvaluateParams { serialization_options: Some(options), ..self.params(format!("{}.{call}", self.name)) };
        Ok(json!({"value": self.evaluate(params).await?.deep_serialized_value.and_then(|described| described.value)}))
    }

    fn params(&self, expression: String) -> EvaluateParams {
        EvaluateParams {
            context_id: Some(self.context),
            await_promise: Some(true),
            object_group: Some(GROUP.into()),
            ..EvaluateParams::new(expression)
        }
    }

    async fn evaluate(&self, params: EvaluateParams) -> PageResult<RemoteObject> {
        let reply = self.connection.call(Some(&self.session), params).await?;
        self.check(reply.exception_details).map(|()| reply.result)
    }

    fn check(&self, thrown: Option<ExceptionDetails>) -> PageResult<()> {
        let Some(details) = thrown else { return Ok(()) };
        let description = details.exception.and_then(|exception| exception.description).unwrap_or(details.text);
        if description.starts_with(&format!("ReferenceError: {}", self.name)) {
            return Err(PageError::Stale);
        }
        tracing::warn!("page script failed: {description}");
        Err(PageError::refused(format!("the page script failed: {}", description.lines().next().unwrap_or_default())))
    }
}

fn unreadable(error: serde_json::Error) -> PageError {
    PageError::refused(format!("the page script's answer is unreadable: {error}"))
}
