//! The tools that one agent offers its model. A call of any other is refused, even a built-in one.

use std::sync::Arc;

use serde_json::Value;

use crate::{
    agent::workers::Unconfirmed,
    config::Extensions,
    protocol::{Action, Call, Observation, Reach, TOOLS, Tool, tool},
};

const RESEND: &str = "An earlier worker did this and then did not finish, so it may have been sent already. It is \
    not done again before the user has been asked. Check whether it took effect, and say so in your answer.";

pub struct Toolbox {
    tools: Vec<&'static Tool>,
    unconfirmed: Arc<Unconfirmed>,
}

impl Toolbox {
    /// They need not be built in. Of two with one name, the later takes the earlier's place.
    pub fn new(tools: impl IntoIterator<Item = &'static Tool>) -> Self {
        let mut kept: Vec<&Tool> = Vec::new();
        for tool in tools {
            match kept.iter_mut().find(|other| other.name == tool.name) {
                Some(other) => *other = tool,
                None => kept.push(tool),
            }
        }
        Self { tools: kept, unconfirmed: Arc::default() }
    }

    pub fn built_in() -> Self {
        Self::new(TOOLS)
    }

    /// With a library user's changes. Their tools go to an agent that works on the web, and to no planner or writer.
    pub fn extended(self, extensions: &Extensions) -> Self {
        let browses = self.tools.iter().any(|own| own.reach != Reach::Chat && tool(own.name).is_some());
        let added = extensions.tools.iter().filter(|_| browses).map(|added| added.tool);
        let kept = self.tools.into_iter().filter(|own| !extensions.withholds(own.name));
        Self::new(kept.chain(added)).refusing(self.unconfirmed)
    }

    /// Takes the `old` tools out, and adds the `new` ones at the end. A tool that it keeps wins over one of its name.
    pub fn swap(&mut self, old: &[&'static Tool], new: &[&'static Tool]) {
        self.tools.retain(|tool| !old.iter().any(|old| std::ptr::eq(*old, *tool)));
        let is_free = |new: &&&Tool| self.tools.iter().all(|tool| tool.name != new.name);
        self.tools.extend(new.iter().filter(is_free).collect::<Vec<_>>());
    }

    pub fn list(&self) -> &[&'static Tool] {
        &self.tools
    }

    /// For a worker, which must not send again what an unfinished one may have sent.
    pub fn refusing(self, unconfirmed: Arc<Unconfirmed>) -> Self {
        Self { unconfirmed, ..self }
    }

    /// The reason for the model, if `action` would do that.
    pub fn refuse_resend(&self, action: &Action, page: &Observation) -> Option<&'static str> {
        self.unconfirmed.would_repeat(action, page).then_some(RESEND)
    }

    /// False for a tool that touches only the conversation or other agents.
    pub fn needs_gate(&self, action: &Action) -> bool {
        !self.tools.iter().any(|tool| tool.name == action.tool.as_str() && tool.reach == Reach::Chat)
    }

    /// Checks a model's call. The error is fit to show that model.
    pub fn parse(&self, call: &Call) -> Result<Action, String> {
        let arguments = match call.arguments.trim() {
            "" => Value::Null,
            text => {
                serde_json::from_str(text).map_err(|error| format!("The arguments are not valid JSON: {error}."))?
            }
        };
        Action::among(self.tools.iter().copied(), &call.name, &arguments)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::{Param, ParamKind};

    static WEATHER: Tool = Tool {
        name: "weather",
        about: "Get the forecast.",
        params: &[Param { name: "town", kind: ParamKind::Text, required: true }],
        reach: Reach::View,
    };

    fn parse(name: &str, arguments: &str) -> Result<Action, String> {
        let call = Call { name: name.into(), arguments: arguments.into(), ..Call::default() };
        Toolbox::new([&Tool::Done, &WEATHER, &WEATHER]).parse(&call)
    }

    #[test]
    fn an_added_tools_arguments_are_shown_by_name() {
        let action = parse("weather", r#"{"town": "Oslo\u202e"}"#).unwrap();
        assert_eq!([action.describe(None), action.line()], [r#"weather town="Oslo\u202e""#; 2]);
    }

    #[test]
    fn an_added_tools_arguments_are_checked() {
        assert!(parse("weather", "").unwrap_err().contains("needs `town`"));
    }

    #[test]
    fn a_built_in_tool_that_it_does_not_offer_is_refused() {
        assert_eq!(parse("back", "").unwrap_err(), "There is no tool `back`. The tools are: done, weather.");
    }
}
