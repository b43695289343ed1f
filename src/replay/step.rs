//! One step of a recipe: made from an action and its page, and resolved back into an action on another page.

use serde_json::{Map, Value};

use super::{
    LocateError, OnFailure, ScriptOptions, Target, origin, path,
    script::{code, parameters},
};
use crate::{
    gate,
    protocol::{Action, ActionKind, Element, Observation, ToolName, Twins, plain, shorten},
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecipeStep {
    pub tool: ToolName,
    /// The tool's arguments, without its tags.
    pub args: Map<String, Value>,
    /// For `press`, what has the focus. For `click_at`, the element that the point is measured from.
    pub target: Option<Target>,
    pub onto: Option<Target>,
    /// How a click leaves a box. One that is already in that state is not clicked.
    pub checked: Option<bool>,
    /// What the dialog must say.
    pub message: Option<String>,
    /// The path that the page must have, for a key or a point that reaches no known element.
    pub page: Option<String>,
    /// Empty for any other tool.
    pub script: ScriptOptions,
    /// Known only for a step that comes straight from a journal. A recipe's file does not hold it.
    pub recorded: Recorded,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Recorded {
    pub step: Option<u32>,
    pub sends: bool,
    pub opens_tab: bool,
}

pub enum Resolution {
    At(Action),
    AlreadySo,
}

impl RecipeStep {
    /// `twins` are those that its outcome holds.
    pub fn of(action: &Action, page: &Observation, twins: &[Twins]) -> Self {
        let element = gate::target(action, page);
        let sends = gate::may_send(action, page);
        let target = |element| Target::of(element, page, twins, sends);
        let mut args = action.args.clone();
        args.retain(|name, _| !matches!(name.as_str(), "id" | "to_id"));
        let tool = &action.tool;
        if let Some(element) = element.filter(|_| *tool == ToolName::ClickAt) {
            translate_point(&mut args, element, -1.0);
        }
        let is_plain_click = matches!(action.kind(), ActionKind::Click { button: None, count: None, keys: None, .. });
        let toggle = element.filter(|element| is_plain_click && element.role != "button");
        let mut script = ScriptOptions::default();
        if let ActionKind::Script { code } = action.kind() {
            let code = code::as_body(code);
            script = ScriptOptions::of(&code, page, twins);
            args.insert("code".into(), code.into());
        }
        Self {
            script,
            tool: tool.clone(),
            target: element.map(target),
            onto: action.drop_target().and_then(|tag| page.element(tag)).map(target),
            checked: toggle.and_then(|toggle| Some(!toggle.checked? || toggle.role.ends_with("radio"))),
            message: page.dialog.as_ref().filter(|_| *tool == ToolName::Dialog).map(|dialog| dialog.message.clone()),
            page: (element.is_none() && matches!(tool, ToolName::Press | ToolName::ClickAt)).then(|| path(&page.url)),
            recorded: Recorded { sends, ..Recorded::default() },
            args,
        }
    }

    pub fn navigate(address: &str) -> Self {
        let Action { tool, args, .. } = Action::navigate(address);
        Self { tool, args, ..Self::default() }
    }

    /// The step as an action on a placeholder tag, from which its arguments can be read with their types.
    pub fn unbound_action(&self) -> Action {
        let mut args = self.args.clone();
        args.insert("id".into(), 0.into());
        Action { tool: self.tool.clone(), args, why: None }
    }

    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        self.target.iter().chain(&self.onto).chain(self.script.tags.values())
    }

    pub fn code(&self) -> Option<&str> {
        self.args.get("code")?.as_str().filter(|_| self.tool == ToolName::Script)
    }

    pub(super) fn code_mut(&mut self) -> Option<&mut String> {
        match self.args.get_mut("code") {
            Some(Value::String(code)) if self.tool == ToolName::Script => Some(code),
            _ => None,
        }
    }

    /// A call of `page.tag` or `page.like` in its code, whose element it does not describe.
    pub(super) fn undescribed_tag(&self) -> Option<String> {
        self.script.undescribed(self.code()?)
    }

    /// Whether it does the same on the page at `one` address as on that at the `other`.
    pub(super) fn leaves_page(&self, one: &str, other: &str) -> bool {
        // A script's address may be relative.
        self.tool == ToolName::Navigate
            || (self.code().is_some_and(code::opens_an_address) && origin(one) == origin(other))
    }

    /// The action that does this on `page`, given the `twins` of each of its [`RecipeStep::targets`].
    pub fn aim(&self, page: &Observation, twins: &[Option<Twins>]) -> Result<Resolution, LocateError> {
        match (&page.dialog, &self.message) {
            (None, _) if self.tool == ToolName::Dialog => return Err(LocateError::Absent("no dialog is open".into())),
            (Some(dialog), _)
                if self.tool == ToolName::Dialog
                    && self.message.as_ref().is_none_or(|said| *said == dialog.message) => {}
            (Some(dialog), _) if self.tool != ToolName::CloseTab => {
                return Err(LocateError::Unclear(format!(
                    "a dialog says \"{}\"",
                    plain(&shorten(&dialog.message, 200))
                )));
            }
            _ => {}
        }
        if let Some(wanted) = self.page.as_ref().filter(|wanted| **wanted != path(&page.url)) {
            return Err(LocateError::Absent(format!("the page is {}, not {wanted}", path(&page.url))));
        }
        let mut args = self.args.clone();
        let mut twins = twins.iter();
        let mut find = |target: &Target| match twins.next() {
            Some(Some(twins)) => target.find(page, twins),
            _ => Err(LocateError::Unclear(format!("the page could not be searched for the {}", target.name()))),
        };
        let element = self.target.as_ref().map(&mut find).transpose()?;
        match (&self.tool, element) {
            (_, Some(element)) if self.checked.is_some() && element.checked == self.checked => {
                return Ok(Resolution::AlreadySo);
            }
            (ToolName::ClickAt, Some(element)) => translate_point(&mut args, element, 1.0),
            (ToolName::Press, _) | (_, None) => {}
            (_, Some(element)) => drop(args.insert("id".into(), element.tag.0.into())),
        }
        if let Some(onto) = &self.onto {
            args.insert("to_id".into(), find(onto)?.tag.0.into());
        }
        if let Some(code) = self.code() {
            args.insert("code".into(), self.script.retag(code, page, find)?.into());
        }
        let action = Action::new(self.tool.as_str(), &args.into()).map_err(LocateError::Unclear)?;
        // A key or a point names no element, so what it would reach is checked here.
        let reached = gate::target(&action, page);
        let is_bound = element.is_some() || self.page.is_some();
        if is_bound && reached.map(|reached| reached.tag) != element.map(|element| element.tag) {
            let reached = reached.map_or_else(|| "no known element".into(), Element::name);
            return Err(LocateError::Unclear(format!("it would now go to {reached}")));
        }
        Ok(Resolution::At(action))
    }

    /// Such as `type search "Search" "steel" submit=true`.
    pub fn line(&self) -> String {
        if let Some((code, _)) = self.code().map(parameters::without_values) {
            return format!("script {}", shorten(&plain(code), 60));
        }
        let action = Action { tool: self.tool.clone(), args: self.args.clone(), why: None }.describe(None);
        let arguments = action.strip_prefix(self.tool.as_str()).unwrap_or_default();
        let target = self.target.as_ref().map(|target| format!(" {}", target.name())).unwrap_or_default();
        let onto = self.onto.as_ref().map(|onto| format!(" onto {}", onto.name())).unwrap_or_default();
        format!("{}{target}{onto}{arguments}", self.tool)
    }

    /// It only looks, or moves the view, so the replay can go on if it fails.
    pub fn is_optional(&self) -> bool {
        matches!(&self.tool, ToolName::Scroll | ToolName::Find | ToolName::Wait)
            || self.script.on_failure == OnFailure::Ignore
    }
}

/// Moves a point between the viewport's coordinates and an element's own.
fn translate_point(args: &mut Map<String, Value>, element: &Element, sign: f64) {
    for (name, origin) in [("x", element.rect.x), ("y", element.rect.y)] {
        if let Some(value) = args.get_mut(name) {
            *value = (value.as_f64().unwrap_or_default() + sign * f64::from(origin)).into();
        }
    }
}
