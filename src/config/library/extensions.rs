//! A library user's own tools, and their choice among the built-in ones. Every agent of the run gets the same.

use std::{fmt, sync::Arc};

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::Filters;
use crate::protocol::{Outcome, Tool, tool};

pub type Handler = Arc<dyn Fn(Value) -> BoxFuture<'static, Outcome> + Send + Sync>;

#[derive(Clone, Default)]
pub struct Extensions {
    pub tools: Vec<AddedTool>,
    /// The built-in tools that may be used, if not all.
    pub only: Option<Vec<String>>,
    /// Each observation passes these in turn, before any event has it.
    pub filters: Filters,
}

#[derive(Clone)]
pub struct AddedTool {
    pub tool: &'static Tool,
    /// Guarded mode does not ask about it.
    pub harmless: bool,
    pub handler: Handler,
}

impl Extensions {
    pub fn added(&self, name: &str) -> Option<&AddedTool> {
        self.tools.iter().find(|added| added.tool.name == name)
    }

    /// No task could end without `done`. No filter can read a picture, so with one there is none to take or to click.
    pub fn withholds(&self, name: &str) -> bool {
        let is_left_out = self.only.as_ref().is_some_and(|only| !only.iter().any(|kept| kept == name));
        let needs_picture = matches!(name, "look" | "click_at") && !self.filters.is_empty();
        (is_left_out || needs_picture) && name != "done" && tool(name).is_some()
    }
}

impl fmt::Debug for Extensions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.tools.iter().map(|added| added.tool.name)).finish()
    }
}
