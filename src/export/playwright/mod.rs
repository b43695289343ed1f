//! A recipe as a script for Node and Playwright. Every text in it is a string literal, and so is a script's code.

mod runtime;

use std::fmt::Write;

use serde_json::{Map, Value, json};

use crate::{
    protocol::{ActionKind, EventKind, FileOrigin, printable},
    replay::{OnFailure, Recipe, RecipeStep, Target, TemplatePart, template_parts},
    store::run_log::RunLog,
};

/// `recipe` is that of `log`.
pub fn playwright(recipe: &Recipe, log: &RunLog) -> String {
    let Recipe { task, url, access, parameters, files, steps, ends_on, .. } = recipe;
    let path_of = |name: &String| {
        log.kinds().find_map(|kind| match kind {
            EventKind::FileAdded { file } if file.origin == FileOrigin::Given && file.name() == *name => {
                Some(file.path.to_string_lossy())
            }
            _ => None,
        })
    };
    let facts = [
        ("run", json!(log.name())),
        ("task", json!(task)),
        ("url", json!(url)),
        ("parameters", parameters.iter().cloned().collect()),
        ("files", files.iter().map(|(parameter, name)| (parameter, path_of(name))).collect()),
        ("secrets", json!(access.secrets)),
        ("endsOn", json!(ends_on)),
        ("endsInScript", json!(steps.last().is_some_and(|step| step.code().is_some()))),
    ];
    let mut run = String::from("const recorded = {\n");
    facts.iter().for_each(|(name, value)| _ = writeln!(run, "  {name}: {},", literal(value)));
    run += "};\n\nasync function steps() {\n";
    for step in steps {
        let line = statement(step);
        _ = match step.recorded.opens_tab {
            true => writeln!(run, "  await inNewTab(async () => {line});"),
            false => writeln!(run, "  await {line};"),
        };
    }
    runtime::around(&(run + "}"), steps.iter().any(|step| step.code().is_some()))
}

fn statement(step: &RecipeStep) -> String {
    let find = |target: &Option<Target>| target.as_ref().map(|target| format!("await find({})", object(target)));
    let element = find(&step.target).unwrap_or_else(|| "null".into());
    // The arguments with these names, as the function's last.
    let options = |names: &[&str]| {
        let given: Map<_, _> =
            step.args.clone().into_iter().filter(|(name, _)| names.contains(&name.as_str())).collect();
        if given.is_empty() { String::new() } else { format!(", {}", fields(&given, &["replace"])) }
    };
    match step.unbound_action().kind() {
        ActionKind::Click { .. } if let Some(checked) = step.checked => format!("tick({element}, {checked})"),
        ActionKind::Click { .. } | ActionKind::ClickAt { .. } => {
            format!("click({element}{})", options(&["x", "y", "button", "count", "keys"]))
        }
        ActionKind::Type { text, .. } => {
            format!("type({element}, {}{})", text_expression(text), options(&["submit", "append", "replace"]))
        }
        ActionKind::Select { option, .. } => format!("select({element}, {})", text_expression(option)),
        ActionKind::Press { key } => format!("press({})", literal(&key.into())),
        ActionKind::Hover { .. } => format!("hover({element})"),
        ActionKind::Drag { x, y, .. } => {
            let point = || format!("{{ x: {}, y: {} }}", json!(x), json!(y));
            format!("dragTo({element}, {})", find(&step.onto).unwrap_or_else(point))
        }
        ActionKind::Upload { path, .. } => format!("upload({element}, {})", text_expression(path)),
        ActionKind::Scroll { direction, .. } if step.target.is_none() => format!("scroll(\"{}\")", direction.as_str()),
        ActionKind::Scroll { direction, .. } => format!("scroll(\"{}\", {element})", direction.as_str()),
        ActionKind::Find { text, .. } => format!("show({})", text_expression(text)),
        ActionKind::Navigate { url, new_tab: Some(true) } => {
            format!("newTab().then(() => open({}))", expression(url, true))
        }
        ActionKind::Navigate { url, .. } => format!("open({})", expression(url, true)),
        ActionKind::Dialog { .. } => {
            let mut answer = step.args.clone();
            answer.extend(step.message.clone().map(|message| ("message".into(), message.into())));
            format!("answer({})", fields(&answer, &["text", "message"]))
        }
        ActionKind::Script { code } => {
            format!("script({}, {})", script_options(step), template_literal(&format!("{code}\n")))
        }
        ActionKind::SavePdf => "savePdf()".into(),
        ActionKind::Back => "back()".into(),
        ActionKind::Wait { seconds } => format!("page.waitForTimeout({seconds} * 1000)"),
        ActionKind::SwitchTab { tab } => format!("switchTab({tab})"),
        ActionKind::CloseTab { tab } => format!("tab({tab}).close()"),
        // The script ends by printing the page in any case.
        ActionKind::Read { .. } | ActionKind::Look | ActionKind::Search { .. } => "page.waitForLoadState()".into(),
        _ => format!("fail({})", literal(&format!("Playwright has no `{}`.", step.tool).into())),
    }
}

fn script_options(step: &RecipeStep) -> String {
    let script = &step.script;
    let tags: Vec<_> =
        script.tags.iter().map(|(tag, target)| format!("{}: {}", literal(&json!(tag)), object(target))).collect();
    let options = [
        (script.on_failure != OnFailure::Stop).then(|| format!("onFailure: {}", json!(script.on_failure))),
        (!tags.is_empty()).then(|| format!("tags: {{ {} }}", tags.join(", "))),
        (!script.lists.is_empty()).then(|| format!("lists: {}", literal(&json!(script.lists)))),
    ];
    format!("{{{}}}", options.into_iter().flatten().collect::<Vec<_>>().join(", "))
}

fn object(target: &Target) -> String {
    let templates = ["label", "row", "near", "section", "heading", "under"];
    json!(target).as_object().map(|target| fields(target, &templates)).unwrap_or_default()
}

/// An object, in which the texts under the keys `templates` may hold parameters.
fn fields(object: &Map<String, Value>, templates: &[&str]) -> String {
    let fields = object.iter().map(|(name, value)| match value.as_str() {
        Some(text) if templates.contains(&name.as_str()) => format!("{name}: {}", text_expression(text)),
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

fn literal(value: &Value) -> String {
    visible(&value.to_string())
}

/// A text that keeps its lines.
fn template_literal(text: &str) -> String {
    format!("`{}`", visible(&text.replace('\\', "\\\\").replace('`', "\\`").replace("${", "\\${")))
}

/// With invisible characters escaped.
fn visible(literal: &str) -> String {
    let escape = |c: char| match printable(c.encode_utf8(&mut [0; 4])).is_empty() {
        true => c.escape_unicode().to_string(),
        false => c.into(),
    };
    literal.chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scripts_code_stays_inside_its_literal() {
        assert_eq!(template_literal("a(`${b}\\`)\n\u{202e}"), "`a(\\`\\${b}\\\\\\`)\n\\u{202e}`");
    }

    #[test]
    fn the_joined_file_has_every_shared_part_and_no_import_of_ours() {
        let joined = runtime::around("", true);
        for gone in [" go here.", " goes here.", "from './", "\nexport "] {
            assert!(!joined.contains(gone), "{gone}");
        }
        assert_eq!(joined.matches("from 'node:fs'").count(), 1);
    }
}
