//! A recipe as a script for Node and Playwright. Every text in it is a string literal.

use std::fmt::Write;

use serde_json::{Map, Value, json};

use crate::{
    protocol::{ToolName, printable},
    replay::{Piece, Recipe, Step, Target, pieces, secret_name},
};

const RUNTIME: &str = include_str!("../../assets/export/playwright.mjs");
/// The script reads an element's context with the same code as the recording did.
const CONTEXT: &str = include_str!("../../assets/page/context.js");
/// The runtime is a whole script, so that it can be linted. A run's own part replaces what is between these.
const MARKS: [&str; 2] = ["// The run begins here.\n", "// The run ends here."];

pub fn playwright(recipe: &Recipe, run: &str) -> String {
    let Recipe { task, url, access, parameters, steps, ends_on, .. } = recipe;
    let parameters: Map<_, _> = parameters.iter().map(|(name, value)| (name.clone(), json!(value))).collect();
    let mut own = String::from("const recorded = {\n");
    let facts = json!({"run": run, "task": task, "url": url, "parameters": parameters, "secrets": access.secrets, "endsOn": ends_on});
    facts
        .as_object()
        .into_iter()
        .flatten()
        .for_each(|(name, value)| _ = writeln!(own, "  {name}: {},", literal(value)));
    own += "};\n\nasync function steps() {\n";
    for (at, step) in steps.iter().enumerate().filter(|(_, step)| step.tool != ToolName::Dialog) {
        // Playwright must know a dialog's answer before the action that opens it.
        for dialog in steps[at + 1..].iter().take_while(|step| step.tool == ToolName::Dialog) {
            let said = dialog.message.as_deref().map_or_else(|| "undefined".into(), |message| template(message, false));
            let text = dialog
                .args
                .get("text")
                .and_then(Value::as_str)
                .map(|text| format!(", text: {}", template(text, false)));
            let accept = dialog.args.get("accept") == Some(&true.into());
            _ = writeln!(own, "  answers.push({{ message: {said}, accept: {accept}{} }});", text.unwrap_or_default());
        }
        let line = statement(step, recipe);
        _ = match step.recorded.opens_tab {
            true => writeln!(own, "  await inNewTab(async () => {line});"),
            false => writeln!(own, "  await {line};"),
        };
    }
    let (head, rest) = RUNTIME.split_once(MARKS[0]).unwrap_or_default();
    let (_, tail) = rest.split_once(MARKS[1]).unwrap_or_default();
    format!("{head}{own}}}{tail}\n{CONTEXT}")
}

fn statement(step: &Step, recipe: &Recipe) -> String {
    let find = |target: &Option<Target>| target.as_ref().map(|target| format!("await find({})", object(target)));
    let element = find(&step.target).unwrap_or_default();
    let raw = |name: &str| step.args.get(name).and_then(Value::as_str).unwrap_or_default();
    let text = |name: &str| template(raw(name), name == "url");
    let value = |name: &str| literal(step.args.get(name).unwrap_or(&Value::Null));
    let is_set = |name: &str| step.args.get(name) == Some(&true.into());
    let point = format!("{{ x: {}, y: {} }}", value("x"), value("y"));
    match (&step.tool, step.checked) {
        (ToolName::Click, Some(checked)) => format!("tick({element}, {checked})"),
        (ToolName::Click, None) if step.args.is_empty() => format!("({element}).click()"),
        (ToolName::Click, None) => {
            let count = step.args.get("count").map_or_else(|| "1".into(), literal);
            let button = step.args.get("button").map_or_else(|| "\"left\"".into(), literal);
            format!("({element}).click({{ button: {button}, clickCount: {count} }})")
        }
        (ToolName::Type, _) => {
            let is_secret = |secret: &String| raw("text").contains(&format!("{{{{{}}}}}", secret_name(secret)));
            let has_secret = recipe.access.secrets.iter().any(is_secret) || raw("text").contains("{{TYPED-");
            let submit = if is_set("submit") { ", \"Enter\"" } else { "" };
            format!("{}({element}, {}{submit})", if has_secret { "typeSecret" } else { "type" }, text("text"))
        }
        (ToolName::Select, _) => format!("select({element}, {})", text("option")),
        (ToolName::Press, _) => format!("press({})", value("key")),
        (ToolName::Hover, _) => format!("({element}).hover()"),
        (ToolName::Drag, _) => format!("dragTo({element}, {})", find(&step.onto).unwrap_or(point)),
        (ToolName::ClickAt, _) if step.target.is_some() => format!("({element}).click({{ position: {point} }})"),
        (ToolName::ClickAt, _) => format!("page.mouse.click({}, {})", value("x"), value("y")),
        (ToolName::Upload, _) => format!("upload({element}, {})", text("path")),
        (ToolName::Scroll, _) if step.target.is_some() => format!("scroll({}, {element})", value("direction")),
        (ToolName::Scroll, _) => format!("scroll({})", value("direction")),
        (ToolName::Find, _) => format!("show({})", text("text")),
        (ToolName::Navigate, _) if is_set("new_tab") => {
            format!("inNewTab(() => context.newPage()).then(() => open({}))", text("url"))
        }
        (ToolName::Navigate, _) => format!("open({})", text("url")),
        (ToolName::Back, _) => "page.goBack()".into(),
        (ToolName::Wait, _) => format!("page.waitForTimeout({} * 1000)", value("seconds")),
        (ToolName::SwitchTab, _) => format!("switchTab({})", value("tab")),
        (ToolName::CloseTab, _) => format!("tab({}).close()", value("tab")),
        // The script ends by printing the page in any case.
        (ToolName::Read | ToolName::Look | ToolName::Search, _) => "page.waitForLoadState()".into(),
        (tool, _) => format!("fail({})", literal(&format!("Playwright has no `{tool}`.").into())),
    }
}

fn object(target: &Target) -> String {
    let target = json!(target);
    let fields = target.as_object().into_iter().flatten().map(|(name, value)| match (name.as_str(), value.as_str()) {
        ("label" | "row" | "near" | "section" | "heading" | "under", Some(text)) => {
            format!("{name}: {}", template(text, false))
        }
        _ => format!("{name}: {}", literal(value)),
    });
    format!("{{ {} }}", fields.collect::<Vec<_>>().join(", "))
}

/// An expression for a text with parameters.
fn template(text: &str, is_address: bool) -> String {
    let (mut batch, mut plain) = (Vec::new(), String::new());
    for piece in pieces(text) {
        match piece {
            Piece::Text(text) => plain += text,
            Piece::Parameter(name) => {
                batch.extend((!plain.is_empty()).then(|| literal(&std::mem::take(&mut plain).into())));
                let value = format!("param({})", literal(&name.into()));
                batch.push(if is_address && !batch.is_empty() {
                    format!("encodeURIComponent({value})")
                } else {
                    value
                });
            }
        }
    }
    batch.extend((!plain.is_empty() || batch.is_empty()).then(|| literal(&plain.into())));
    batch.join(" + ")
}

/// JSON, with whatever could hide from the reader spelt out.
fn literal(value: &Value) -> String {
    let spell = |c: char| match printable(c.encode_utf8(&mut [0; 4])).is_empty() {
        true => c.escape_unicode().to_string(),
        false => c.into(),
    };
    value.to_string().chars().map(spell).collect()
}
