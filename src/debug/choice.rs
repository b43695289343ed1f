//! What a reply chose to do, in a form in which two replies can be compared.

use serde_json::Value;

use crate::protocol::{Action, ActionKind, Observation, Reach, Reply, TOOLS, Tool, ToolName, shorten};

/// The values of optional arguments that are left out, as JSON.
const DEFAULTS: [(&str, &str); 7] = [
    ("button", "\"left\""),
    ("count", "1"),
    ("nth", "1"),
    ("part", "1"),
    ("submit", "false"),
    ("new_tab", "false"),
    ("success", "true"),
];

/// A reply's actions, or why it has none that could run.
#[derive(Clone, Debug, PartialEq)]
pub struct Choice(pub Result<Vec<Action>, String>);

impl Choice {
    /// Read as a run would: up to the first call that cannot be used, with bare text as `done`.
    /// A note changes nothing, so it counts only where it is all that there is.
    pub fn of(reply: &Reply) -> Self {
        Self::among(&Vec::from_iter(TOOLS), reply)
    }

    /// Like `of`, for an agent that has these `tools`.
    pub fn among(tools: &[&Tool], reply: &Reply) -> Self {
        let whole = &reply.calls[..reply.calls.len().saturating_sub(reply.truncated.into())];
        let read = |name: &str, arguments: &str| {
            let arguments = if arguments.trim().is_empty() { Ok(Value::Null) } else { serde_json::from_str(arguments) };
            Action::among(
                tools.iter().copied(),
                name,
                &arguments.map_err(|_| format!("The arguments of `{}` are not JSON.", shorten(name, 40)))?,
            )
        };
        let calls: Vec<_> = whole.iter().map(|call| read(&call.name, &call.arguments)).collect();
        let usable = calls.iter().map_while(|call| call.clone().ok());
        let (notes, actions): (Vec<_>, Vec<_>) = usable.partition(|action| action.tool == ToolName::Note);
        Self(match (calls.into_iter().find_map(Result::err), reply.text.trim()) {
            _ if !actions.is_empty() => Ok(actions),
            (Some(problem), _) => Err(problem),
            _ if !notes.is_empty() => Ok(notes),
            _ if reply.truncated => Err("The reply was cut off at the output limit.".into()),
            (None, "") => Err("The reply was empty.".into()),
            (None, answer) => Ok(vec![ActionKind::Done { answer, success: None }.into()]),
        })
    }

    /// One line that is the same for any two replies that would do the same. Free text is left out.
    pub fn summary(&self, page: Option<&Observation>) -> String {
        let one = |action: &Action| match action.kind() {
            ActionKind::Done { success: Some(false), .. } => format!("{} success=false", action.tool),
            _ if action.reach() == Reach::Chat => action.tool.to_string(),
            ActionKind::Script { .. } => action.line(),
            _ => normalized(action).describe(page),
        };
        match &self.0 {
            Ok(actions) => actions.iter().map(one).collect::<Vec<_>>().join("; "),
            Err(_) => "nothing usable".into(),
        }
    }
}

/// Whether `action` does what `pattern` says. The text of an answer, a question or a note need
/// only contain the pattern's, in any letter case.
pub fn matches_pattern(pattern: &Action, action: &Action) -> bool {
    let (wanted, given) = (normalized(pattern).args, normalized(action).args);
    let same = |(name, wanted): (&String, &Value)| match (wanted, given.get(name)) {
        (Value::String(part), Some(Value::String(text))) if pattern.reach() == Reach::Chat => {
            text.to_lowercase().contains(&part.to_lowercase())
        }
        (Value::Number(a), Some(Value::Number(b))) => a.as_f64() == b.as_f64(),
        (wanted, given) => Some(wanted) == given,
    };
    pattern.tool == action.tool && wanted.len() == given.len() && wanted.iter().all(same)
}

/// `action` with its free text blanked, so that it matches any wording.
pub fn without_free_text(mut action: Action) -> Action {
    if action.reach() == Reach::Chat {
        action.args.values_mut().filter(|value| value.is_string()).for_each(|value| *value = "".into());
    }
    action
}

/// Without its reason, and without the arguments that have their default value.
pub fn normalized(action: &Action) -> Action {
    let mut action = Action { why: None, ..action.clone() };
    action.args.retain(|name, value| !DEFAULTS.contains(&(name, &value.to_string())));
    action
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Call;

    #[test]
    fn replies_are_read_as_a_run_would_read_them() {
        let note = ("note", r#"{"text":"x"}"#);
        for (text, calls, truncated, summary) in [
            ("", &[note, ("click", r#"{"id":"3","button":"left","why":"a"}"#)][..], false, "click [3]"),
            ("", &[("back", ""), ("click", "{"), ("back", "")], false, "back"),
            ("", &[("back", ""), ("click", r#"{"id":1}"#)], true, "back"),
            ("", &[note], false, "note"),
            ("", &[note, ("clik", "{}")], false, "nothing usable"),
            ("It costs 24.", &[], false, "done"),
            ("It costs", &[], true, "nothing usable"),
            ("", &[("done", r#"{"answer":"No.","success":false}"#)], false, "done success=false"),
        ] {
            let call = |(name, arguments): &(&str, &str)| Call {
                name: (*name).into(),
                arguments: (*arguments).into(),
                ..Call::default()
            };
            let reply =
                Reply { text: text.into(), calls: calls.iter().map(call).collect(), truncated, ..Reply::default() };
            assert_eq!(Choice::of(&reply).summary(None), summary, "{calls:?}");
        }
    }

    #[test]
    fn a_pattern_matches_by_meaning() {
        for (pattern, action, agreed) in [
            ("click 3", "click 3 left 1", true),
            ("click 3", "click 3 count=2", false),
            ("click 3", "hover 3", false),
            ("type 3 steel", "type 3 steel kettle", false),
            ("type 3 steel submit=yes", "type 3 steel", false),
            ("wait 1", "wait 1.0", true),
            ("done CLASSIC", "done The Classic, at 24. success=yes", true),
            ("done \"\"", "done No. success=no", false),
            ("done Camp", "done The Classic.", false),
        ] {
            assert_eq!(
                matches_pattern(&Action::parse(pattern).unwrap(), &Action::parse(action).unwrap()),
                agreed,
                "{pattern} / {action}"
            );
        }
    }
}
