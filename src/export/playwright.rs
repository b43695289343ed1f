//! A recipe as a script for Node and Playwright. Every text in it is a string literal.

use std::fmt::Write;

use serde_json::{Map, Value, json};

use crate::{
    protocol::{ActionKind, Button, ToolName, printable},
    replay::{Recipe, RecipeStep, Target, TemplatePart, secret_name, template_parts},
};

const RUNTIME: &str = include_str!("../../assets/export/playwright.mjs");
/// The script reads an element's context with the same code as the recording did.
const CONTEXT: &str = include_str!("../../assets/page/context.js");
/// The runtime is a whole script, so that it can be linted. A run's own part replaces what is between these.
const MARKERS: [&str; 2] = ["// The run begins here.\n", "// The run ends here."];

pub fn playwright(recipe: &Recipe, run: &str) -> String {
    let Recipe { task, url, access, parameters, steps, ends_on, .. } = recipe;
    let parameters: Map<_, _> = parameters.iter().map(|(name, value)| (name.clone(), json!(value))).collect();
    let mut script = String::from("const recorded = {\n");
    let facts = [
        ("run", json!(run)),
        ("task", json!(task)),
        ("url", json!(url)),
        ("parameters", json!(parameters)),
        ("secrets", json!(access.secrets)),
        ("endsOn", json!(ends_on)),
    ];
    facts.iter().for_each(|(name, value)| _ = writeln!(script, "  {name}: {},", literal(value)));
    script += "};\n\nasync function steps() {\n";
    for (at, step) in steps.iter().enumerate().filter(|(_, step)| step.tool != ToolName::Dialog) {
        // Playwright must know a dialog's answer before the action that opens it.
        script.extend(steps[at + 1..].iter().map_while(dialog_answer));
        let line = statement(step, recipe);
        _ = match step.recorded.opens_tab {
            true => writeln!(script, "  await inNewTab(async () => {line});"),
            false => writeln!(script, "  await {line};"),
        };
    }
    let (head, rest) = RUNTIME.split_once(MARKERS[0]).unwrap_or_default();
    let (_, tail) = rest.split_once(MARKERS[1]).unwrap_or_default();
    format!("{head}{script}}}{tail}\n{CONTEXT}")
}

fn dialog_answer(step: &RecipeStep) -> Option<String> {
    let action = step.unbound_action();
    let ActionKind::Dialog { accept, text } = action.kind() else { return None };
    let message = step.message.as_deref().map_or_else(|| "undefined".into(), text_expression);
    let text = text.map(|text| format!(", text: {}", text_expression(text))).unwrap_or_default();
    Some(format!("  answers.push({{ message: {message}, accept: {accept}{text} }});\n"))
}

fn statement(step: &RecipeStep, recipe: &Recipe) -> String {
    let find = |target: &Option<Target>| target.as_ref().map(|target| format!("await find({})", object(target)));
    let element = find(&step.target).unwrap_or_default();
    match step.unbound_action().kind() {
        ActionKind::Click { .. } if let Some(checked) = step.checked => format!("tick({element}, {checked})"),
        ActionKind::Click { button: None, count: None, keys: None, .. } => format!("({element}).click()"),
        ActionKind::Click { button, count, keys: None, .. } => {
            let button = button.map_or("left", Button::as_str);
            format!("({element}).click({{ button: \"{button}\", clickCount: {} }})", count.unwrap_or(1))
        }
        ActionKind::Type { text, submit, append: None | Some(false), replace: None, .. } => {
            let is_typed = |secret: &String| text.contains(&format!("{{{{{}}}}}", secret_name(secret)));
            let has_secret = recipe.access.secrets.iter().any(is_typed) || text.contains("{{TYPED-");
            let submit = if submit == Some(true) { ", \"Enter\"" } else { "" };
            format!("{}({element}, {}{submit})", if has_secret { "typeSecret" } else { "type" }, text_expression(text))
        }
        ActionKind::Select { option, .. } => format!("select({element}, {})", text_expression(option)),
        ActionKind::Press { key } => format!("press({})", literal(&key.into())),
        ActionKind::Hover { .. } => format!("({element}).hover()"),
        ActionKind::Drag { x, y, .. } => {
            let point = || format!("{{ x: {}, y: {} }}", json!(x), json!(y));
            format!("dragTo({element}, {})", find(&step.onto).unwrap_or_else(point))
        }
        ActionKind::ClickAt { x, y, button: None, count: None, keys: None } if step.target.is_none() => {
            format!("page.mouse.click({x}, {y})")
        }
        ActionKind::ClickAt { x, y, button: None, count: None, keys: None } => {
            format!("({element}).click({{ position: {{ x: {x}, y: {y} }} }})")
        }
        ActionKind::Upload { path, .. } => format!("upload({element}, {})", text_expression(path)),
        ActionKind::Scroll { direction, .. } if step.target.is_none() => format!("scroll(\"{}\")", direction.as_str()),
        ActionKind::Scroll { direction, .. } => format!("scroll(\"{}\", {element})", direction.as_str()),
        ActionKind::Find { text, .. } => format!("show({})", text_expression(text)),
        ActionKind::Navigate { url, new_tab: Some(true) } => {
            format!("inNewTab(() => context.newPage()).then(() => open({}))", expression(url, true))
        }
        ActionKind::Navigate { url, .. } => format!("open({})", expression(url, true)),
        ActionKind::Back => "page.goBack()".into(),
        ActionKind::Wait { seconds } => format!("page.waitForTimeout({seconds} * 1000)"),
        ActionKind::SwitchTab { tab } => format!("switchTab({tab})"),
        ActionKind::CloseTab { tab } => format!("tab({tab}).close()"),
        // The script ends by printing the page in any case.
        ActionKind::Read { .. } | ActionKind::Look | ActionKind::Search { .. } => "page.waitForLoadState()".into(),
        _ => format!("fail({})", literal(&format!("Playwright has no `{}`.", step.tool).into())),
    }
}

fn object(target: &Target) -> String {
    let target = json!(target);
    let fields = target.as_object().into_iter().flatten().map(|(name, value)| match (name.as_str(), value.as_str()) {
        ("label" | "row" | "near" | "section" | "heading" | "under", Some(text)) => {
            format!("{name}: {}", text_expression(text))
        }
        _ => format!("{name}: {}", literal(value)),
    });
    format!("{{ {} }}", fields.collect::<Vec<_>>().join(", "))
}

fn text_expression(text: &str) -> String {
    expression(text, false)
}

/// A JavaScript expression for a text with parameters. Inside an address, their values are URL-encoded.
fn expression(text: &str, is_address: bool) -> String {
    let mut terms = Vec::new();
    let mut plain = String::new();
    for part in template_parts(text) {
        match part {
            TemplatePart::Text(text) => plain += text,
            TemplatePart::Parameter(name) => {
                terms.extend((!plain.is_empty()).then(|| literal(&std::mem::take(&mut plain).into())));
                let value = format!("param({})", literal(&name.into()));
                terms.push(if is_address && !terms.is_empty() {
                    format!("encodeURIComponent({value})")
                } else {
                    value
                });
            }
        }
    }
    terms.extend((!plain.is_empty() || terms.is_empty()).then(|| literal(&plain.into())));
    terms.join(" + ")
}

/// JSON, with invisible characters escaped.
fn literal(value: &Value) -> String {
    let escape = |c: char| match printable(c.encode_utf8(&mut [0; 4])).is_empty() {
        true => c.escape_unicode().to_string(),
        false => c.into(),
    };
    value.to_string().chars().map(escape).collect()
}
