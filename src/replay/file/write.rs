//! Writes a recipe, with invisible characters escaped, and every text but a script's code on one line.

use serde_json::{Value, json};
use toml_edit::{Array, ArrayOfTables, DocumentMut, InlineTable, Key, Table};

use super::{VERSIONS, argument_key};
use crate::{
    protocol::{Access, printable, printable_with_tabs},
    replay::{OnFailure, Recipe, RecipeStep, is_name},
};

const HEADING: &str = "# Run this with `webagent-tui replay FILE`. `--param NAME=VALUE` sets a parameter.\n";

impl Recipe {
    pub fn to_toml(&self) -> String {
        let Access { allow, block, secrets, .. } = &self.access;
        let has_scripts = self.steps.iter().any(|step| step.code().is_some());
        let version = VERSIONS[usize::from(has_scripts || !self.files.is_empty() || self.description.is_some())];
        let mut document = DocumentMut::from(table(&[json!({
            "version": version, "description": self.description, "task": self.task, "url": self.url,
            "allow_sites": allow, "block_sites": block, "secrets": secrets, "ends_on": self.ends_on,
        })]));
        for (name, values) in [("parameters", &self.parameters), ("files", &self.files)] {
            if !values.is_empty() {
                document[name] = table(&[values.iter().cloned().collect()]).into();
            }
        }
        document["step"] = self.steps.iter().map(step_table).collect::<ArrayOfTables>().into();
        format!("{HEADING}{document}")
    }
}

fn script_table(step: &RecipeStep, code: &str) -> Table {
    let on_failure = Some(step.script.on_failure).filter(|it| *it != OnFailure::Stop);
    let mut script = table(&[json!({"do": step.tool, "on_failure": on_failure})]);
    script["code"] = lines(code).parse().unwrap_or_else(|_| toml_value(&code.into())).into();
    for (name, described) in [("tags", json!(step.script.tags)), ("lists", json!(step.script.lists))] {
        if described != json!({}) {
            script[name] = table(&[described]).into();
        }
    }
    script
}

/// A string of several lines, with no escapes unless the text needs them.
fn lines(text: &str) -> String {
    if !text.contains("'''") && !text.contains(char::REPLACEMENT_CHARACTER) && printable_with_tabs(text) == text {
        return format!("'''\n{text}\n'''");
    }
    let escaped = text.split('\n').map(quoted).map(|line| format!("{}\n", &line[1..line.len() - 1]));
    format!("\"\"\"\n{}\"\"\"", escaped.collect::<String>())
}

fn step_table(step: &RecipeStep) -> Table {
    if let Some(code) = step.code() {
        return script_table(step, code);
    }
    let has_attribute = step.target.iter().flat_map(|target| target.fields.keys()).any(|name| name.starts_with('@'));
    table(&[
        json!({"do": step.tool}),
        json!(step.target),
        step.args.iter().map(|(name, value)| (argument_key(name, has_attribute), value.clone())).collect(),
        json!({"onto": step.onto, "checked": step.checked, "message": step.message, "page": step.page}),
    ])
}

/// The fields of all the `objects`, without nulls and empty lists.
fn table(objects: &[Value]) -> Table {
    let fields = objects.iter().filter_map(Value::as_object).flatten();
    let given = fields.filter(|(_, value)| !value.is_null() && **value != json!([]));
    given.map(|(name, value)| (key(name), toml_value(value))).collect()
}

fn key(name: &str) -> Key {
    if is_name(name) { name.into() } else { quoted(name).parse().unwrap_or_else(|_| name.into()) }
}

fn toml_value(value: &Value) -> toml_edit::Value {
    match value {
        Value::String(text) => quoted(text).parse().unwrap_or_else(|_| text.into()),
        Value::Array(items) => items.iter().map(toml_value).collect::<Array>().into(),
        Value::Object(fields) => {
            fields.iter().map(|(name, value)| (key(name), toml_value(value))).collect::<InlineTable>().into()
        }
        Value::Bool(flag) => (*flag).into(),
        number => number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Into::into),
    }
}

/// A basic string. toml_edit would leave invisible characters as they are, where they could mislead a reviewer.
fn quoted(text: &str) -> String {
    let escape = |c: char| match c == char::REPLACEMENT_CHARACTER || printable(c.encode_utf8(&mut [0; 4])).is_empty() {
        true => format!("\\U{:08X}", u32::from(c)),
        false => c.into(),
    };
    Value::from(text).to_string().chars().map(escape).collect()
}
