//! A tool of the library user's own, and its checked form.

use std::{fmt, sync::Arc};

use parking_lot::Mutex;
use serde_json::Value;

use crate::{
    config::{AddedTool, Extensions, Handler},
    protocol::{self, Outcome, Param, ParamKind, Reach},
};

/// A function that the model may call. Each call is a proposal, and is journalled like any action.
#[derive(Clone)]
#[must_use]
pub struct Tool {
    name: &'static str,
    about: &'static str,
    /// Name, kind, and whether it is required.
    params: Vec<(&'static str, ParamKind, bool)>,
    harmless: bool,
    handler: Handler,
}

impl Tool {
    /// `handler` gets the checked arguments as an object. The model is told what it returns, an error too.
    pub fn new<F>(name: &'static str, about: &'static str, handler: impl Fn(Value) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<String, String>> + Send + 'static,
    {
        let handler: Handler = Arc::new(move |arguments| {
            let running = handler(arguments);
            Box::pin(async { running.await.map_or_else(Outcome::failed, Outcome::done) })
        });
        Self::with_handler(name, about, handler)
    }

    pub(super) fn with_handler(name: &'static str, about: &'static str, handler: Handler) -> Self {
        Self { name, about, params: Vec::new(), harmless: false, handler }
    }

    /// Adds an argument that is text.
    pub fn text(self, name: &'static str) -> Self {
        self.param(name, ParamKind::Text)
    }

    /// Adds an argument that is a whole number from 0 to `u32::MAX`.
    pub fn count(self, name: &'static str) -> Self {
        self.param(name, ParamKind::Count)
    }

    /// Adds an argument that is true or false.
    pub fn flag(self, name: &'static str) -> Self {
        self.param(name, ParamKind::Flag)
    }

    /// Lets the model leave out the argument that was added last.
    pub fn optional(mut self) -> Self {
        self.params.last_mut().into_iter().for_each(|(_, _, required)| *required = false);
        self
    }

    /// Lets guarded mode run it unasked. Say so only if it changes nothing and sends its arguments nowhere.
    pub fn harmless(self) -> Self {
        Self { harmless: true, ..self }
    }

    fn param(mut self, name: &'static str, kind: ParamKind) -> Self {
        self.params.push((name, kind, true));
        self
    }

    pub(super) fn added(&self, to: &Extensions) -> Result<AddedTool, String> {
        let is_name = |name: &str| {
            (1..=64).contains(&name.len()) && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
        };
        let (name, names) = (self.name, Vec::from_iter(self.params.iter().map(|(name, ..)| *name)));
        if let Some(wrong) = [name].iter().chain(&names).find(|name| !is_name(name)) {
            return Err(format!("\"{wrong}\" cannot name a tool or an argument: use up to 64 of a-z, 0-9 and _."));
        }
        if protocol::tool(name).is_some() || to.added(name).is_some() {
            return Err(format!("There is already a tool `{name}`."));
        }
        // Every tool has `why`.
        if let Some((_, twin)) = names.iter().enumerate().find(|(at, it)| **it == "why" || names[..*at].contains(it)) {
            return Err(format!("The tool `{name}` already has an argument `{twin}`."));
        }
        Ok(AddedTool { tool: self.definition(), harmless: self.harmless, handler: self.handler.clone() })
    }

    /// Definitions live for ever, so each is made once, however many runs use it.
    fn definition(&self) -> &'static protocol::Tool {
        static MADE: Mutex<Vec<&protocol::Tool>> = Mutex::new(Vec::new());
        let mut made = MADE.lock();
        let is_this = |tool: &&protocol::Tool| {
            let params = tool.params.iter().map(|param| (param.name, param.kind, param.required));
            (tool.name, tool.about) == (self.name, self.about) && params.eq(self.params.iter().copied())
        };
        made.iter().copied().find(is_this).unwrap_or_else(|| {
            let params =
                Vec::from_iter(self.params.iter().map(|&(name, kind, required)| Param { name, kind, required }));
            let tool = protocol::Tool { name: self.name, about: self.about, params: params.leak(), reach: Reach::Page };
            let tool = &*Box::leak(Box::new(tool));
            made.push(tool);
            tool
        })
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tool").field("name", &self.name).finish_non_exhaustive()
    }
}
