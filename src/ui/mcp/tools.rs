//! The tools as an MCP client sees them: their list, their arguments and their results.

use base64::{Engine, engine::general_purpose::STANDARD};
use rmcp::model::{self, CallToolResponse, CallToolResult, ContentBlock, JsonObject, ToolAnnotations};
use serde_json::Value;

use crate::protocol::{Action, BROWSE, Outcome, Reach, TOOLS, Tool};

/// In characters.
const LONGEST_GOAL: usize = 20_000;

/// A planner's `browse` differs in what its caller may expect, though not in its arguments.
static WHOLE_TASK: Tool = Tool {
    about: "Have a browser agent do a whole task, starting at url or else on the current page. The user may be asked \
            to approve its actions. Gives its status, its answer and the final page, where the other tools go on. \
            It remembers no earlier goal, so say all that it needs.",
    ..BROWSE
};

/// The client's own model keeps its notes and talks to its user.
pub fn offered() -> impl Iterator<Item = &'static Tool> + Clone {
    [&WHOLE_TASK].into_iter().chain(TOOLS.iter().filter(|tool| tool.reach != Reach::Chat))
}

pub fn entry(tool: &'static Tool) -> model::Tool {
    let schema = tool.schema().as_object().cloned().unwrap_or_default();
    model::Tool::new(tool.name, tool.about, schema)
        .annotate(ToolAnnotations::new().read_only(tool.reach == Reach::View))
}

/// Arguments that the tool does not name are dropped. The error is fit to show a model.
pub fn action(name: &str, arguments: Option<JsonObject>) -> Result<Action, String> {
    let action = Action::among(offered(), name, &arguments.map_or(Value::Null, Value::Object))?;
    match action.text("goal") {
        Some(goal) if goal.trim().is_empty() => Err("`goal` of `browse` is empty.".into()),
        Some(goal) if goal.chars().nth(LONGEST_GOAL).is_some() => {
            Err(format!("`goal` of `browse` can have {LONGEST_GOAL} characters at most."))
        }
        _ => Ok(action),
    }
}

pub fn result(Outcome { ok, text, image, .. }: Outcome) -> CallToolResponse {
    let mut content = vec![ContentBlock::text(text)];
    content.extend(image.map(|jpeg| ContentBlock::image(STANDARD.encode(jpeg), "image/jpeg")));
    if ok { CallToolResult::success(content) } else { CallToolResult::error(content) }.into()
}
