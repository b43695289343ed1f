//! A recipe as a TOML file that a person can read and change.

use std::{collections::BTreeMap, fmt::Write};

use serde_json::{Map, Value, json};

use super::{Recipe, Step, Target, parameters::is_name};
use crate::protocol::{Access, Action, ParamKind, Pattern, Reach, parse_address, printable, shorten, tool};

const VERSION: u32 = 1;
const MAX_STEPS: usize = 10_000;
const TARGET_KEYS: [&str; 13] =
    ["role", "label", "row", "near", "section", "heading", "under", "href", "form", "frame", "fields", "count", "nth"];

type Table = Map<String, Value>;

impl Recipe {
    pub fn to_toml(&self) -> String {
        let Access { allow, block, secrets, .. } = &self.access;
        let mut text =
            String::from("# Run this with `webagent-tui replay FILE`. `--param NAME=VALUE` sets a parameter.\n");
        let head = json!({
            "version": VERSION, "task": self.task, "url": self.url, "allow_sites": allow, "block_sites": block,
            "secrets": secrets, "ends_on": self.ends_on,
        });
        write_fields(&mut text, head.as_object().into_iter().flatten());
        if !self.parameters.is_empty() {
            text += "\n[parameters]\n";
            self.parameters.iter().for_each(|(name, value)| _ = writeln!(text, "{name} = {}", quoted(value)));
        }
        for step in &self.steps {
            text += "\n[[step]]\n";
            let parts = [
                json!({"do": step.tool}),
                json!(step.target),
                json!(step.args),
                json!({"onto": step.onto, "checked": step.checked, "message": step.message, "page": step.page}),
            ];
            write_fields(&mut text, parts.iter().filter_map(Value::as_object).flatten());
        }
        text
    }

    /// The error is to follow the file's name.
    pub fn from_toml(text: &str) -> Result<Self, String> {
        let table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
            let line = 1 + text.bytes().take(error.span().map_or(0, |span| span.start)).filter(|&b| b == b'\n').count();
            format!("line {line} is not valid TOML: {}.", error.message())
        })?;
        let mut table = self::table(plain(table.into()), "the file")?;
        match take_text(&mut table, "version")? {
            Some(version) if version != VERSION.to_string() => {
                let version = shorten(&version, 20);
                return Err(format!("its version is {version}, and this webagent-tui reads version {VERSION}."));
            }
            _ => {}
        }
        let task = take_text(&mut table, "task")?.unwrap_or_default();
        let url = take_text(&mut table, "url")?.map(|url| parse_address(&url).map(String::from)).transpose()?;
        let (allow, block) = (take_texts(&mut table, "allow_sites")?, take_texts(&mut table, "block_sites")?);
        allow.iter().chain(&block).try_for_each(|site| Pattern::parse(site).map(drop))?;
        let access = Access { allow, block, secrets: take_texts(&mut table, "secrets")?, ..Access::default() };
        let ends_on = take_text(&mut table, "ends_on")?;
        let parameters = table.shift_remove("parameters").map_or(Ok(Vec::new()), parameters)?;
        let steps = match table.shift_remove("step") {
            Some(Value::Array(steps)) if steps.len() > MAX_STEPS => {
                return Err(format!("it has over {MAX_STEPS} steps."));
            }
            Some(Value::Array(steps)) if !steps.is_empty() => steps,
            _ => return Err("it has no [[step]], so it is no recipe.".into()),
        };
        refuse_rest(&table, "a recipe")?;
        let steps = (1..).zip(steps).map(|(number, value)| step(value).map_err(|why| format!("step {number}: {why}")));
        let steps: Vec<_> = steps.collect::<Result<_, _>>()?;
        // The file is the user's own, so its addresses are given like those in a task.
        let addresses = steps.iter().filter_map(|step| step.args.get("url")?.as_str()).map(str::to_owned);
        let said = addresses.chain([task.clone()]).collect();
        Ok(Self { task, url, access, said, parameters, steps, ends_on })
    }
}

fn parameters(value: Value) -> Result<Vec<(String, String)>, String> {
    let mut table = table(value, "`parameters`")?;
    let names: Vec<_> = table.keys().cloned().collect();
    let each = names.into_iter().map(|name| match take_text(&mut table, &name)? {
        Some(value) if is_name(&name) => Ok((name, value)),
        _ => Err(format!("the parameter `{}` needs a name of letters, digits and underscores.", shorten(&name, 40))),
    });
    each.collect()
}

fn step(value: Value) -> Result<Step, String> {
    let mut fields = table(value, "a step")?;
    let name = take_text(&mut fields, "do")?.ok_or("it needs `do`, such as do = \"click\".")?.trim().to_lowercase();
    let tool = tool(&name).filter(|tool| tool.reach != Reach::Chat);
    let tool = tool.ok_or_else(|| format!("`{}` is not an action on the browser.", shorten(&name, 40)))?;
    let mut args = Table::new();
    for param in tool.params.iter().filter(|param| param.kind != ParamKind::Tag) {
        let Some(value) = fields.shift_remove(param.name) else { continue };
        args.insert(
            param.name.into(),
            if param.kind == ParamKind::Text { text(&value, param.name)?.into() } else { value },
        );
    }
    let described: Table =
        TARGET_KEYS.iter().filter_map(|&key| Some((key.into(), fields.shift_remove(key)?))).collect();
    let target = (!described.is_empty()).then(|| target(described)).transpose()?;
    let onto = fields.shift_remove("onto").map(|onto| self::target(table(onto, "`onto`")?)).transpose()?;
    let checked = fields.shift_remove("checked").map(|checked| {
        ParamKind::Flag.coerce(&checked).and_then(|flag| flag.as_bool()).ok_or("`checked` must be true or false.")
    });
    let (message, page) = (take_text(&mut fields, "message")?, take_text(&mut fields, "page")?);
    refuse_rest(&fields, &format!("`{name}`"))?;
    let takes = |key| tool.params.iter().find(|param| param.name == key);
    match (takes("id"), &target) {
        (Some(id), None) if id.required => return Err(format!("`{name}` needs the `label` of its element.")),
        (None, Some(_)) if !matches!(tool.name, "press" | "click_at") => {
            return Err(format!("`{name}` takes no element."));
        }
        _ if onto.is_some() && takes("to_id").is_none() => return Err(format!("`{name}` has no `onto`.")),
        _ => {}
    }
    args.insert("id".into(), 0.into());
    let mut args = Action::new(&name, &args.into())?.args;
    args.shift_remove("id");
    Ok(Step { tool: name.into(), args, target, onto, checked: checked.transpose()?, message, page, ..Step::default() })
}

fn target(mut fields: Table) -> Result<Target, String> {
    let nth = fields.shift_remove("nth").map(serde_json::from_value).transpose();
    let nth = nth.map_err(|_| "`nth` must be a place and a count, such as [2, 3].")?;
    let count = fields.shift_remove("count").map(serde_json::from_value).transpose();
    let count = count.map_err(|_| "`count` must be a number.")?;
    let hidden = fields.shift_remove("fields").map_or_else(|| Ok(BTreeMap::new()), serde_json::from_value);
    let hidden = hidden.map_err(|_| "`fields` must be a table of texts, such as { id = \"7\" }.")?;
    let [role, label, row, near, section, heading, under, href, form, frame, ..] =
        TARGET_KEYS.map(|key| take_text(&mut fields, key));
    refuse_rest(&fields, "an element")?;
    let label = label?.ok_or("an element needs its `label`.")?;
    Ok(Target {
        role: role?,
        label,
        row: row?,
        near: near?,
        section: section?,
        heading: heading?,
        under: under?,
        href: href?,
        form: form?,
        fields: hidden,
        frame: frame?,
        count,
        nth,
    })
}

/// A date that lacks its quotes is still the text to type.
fn plain(value: toml::Value) -> Value {
    match value {
        toml::Value::Datetime(date) => date.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(plain).collect(),
        toml::Value::Table(table) => table.into_iter().map(|(key, value)| (key, plain(value))).collect(),
        value => json!(value),
    }
}

/// With its keys in lower case.
fn table(value: Value, what: &str) -> Result<Table, String> {
    let Value::Object(fields) = value else { return Err(format!("{what} must be a table.")) };
    let mut table = Table::new();
    for (key, value) in fields {
        if table.insert(key.trim().to_lowercase().replace('-', "_"), value).is_some() {
            return Err(format!("`{}` is given twice.", shorten(&key, 40)));
        }
    }
    Ok(table)
}

fn take_text(table: &mut Table, key: &str) -> Result<Option<String>, String> {
    table.shift_remove(key).map(|value| text(&value, key)).transpose()
}

fn take_texts(table: &mut Table, key: &str) -> Result<Vec<String>, String> {
    match table.shift_remove(key) {
        Some(Value::Array(items)) => items.iter().map(|item| text(item, key)).collect(),
        one => one.iter().map(|item| text(item, key)).collect(),
    }
}

fn text(value: &Value, key: &str) -> Result<String, String> {
    match ParamKind::Text.coerce(value) {
        // 1.50 would be typed as 1.5.
        Some(Value::String(text)) if !value.is_f64() => Ok(text),
        _ => Err(format!("`{key}` must be text in quotes.")),
    }
}

fn refuse_rest(table: &Table, what: &str) -> Result<(), String> {
    table.keys().next().map_or(Ok(()), |key| Err(format!("{what} has no `{}`.", shorten(key, 40))))
}

fn write_fields<'a>(text: &mut String, fields: impl Iterator<Item = (&'a String, &'a Value)>) {
    for (key, value) in fields.filter(|(_, value)| !value.is_null() && **value != json!([])) {
        let _ = writeln!(text, "{key} = {}", written(value));
    }
}

fn written(value: &Value) -> String {
    match value {
        Value::String(text) => quoted(text),
        Value::Array(items) => format!("[{}]", items.iter().map(written).collect::<Vec<_>>().join(", ")),
        Value::Object(fields) => {
            let key = |key: &String| if is_name(key) { key.clone() } else { quoted(key) };
            let fields: Vec<_> =
                fields.iter().map(|(name, value)| format!("{} = {}", key(name), written(value))).collect();
            format!("{{ {} }}", fields.join(", "))
        }
        value => value.to_string(),
    }
}

/// Whatever could hide from the reader, or pass for a wrong encoding, is spelt out.
fn quoted(text: &str) -> String {
    let spell = |c: char| match c == char::REPLACEMENT_CHARACTER || printable(c.encode_utf8(&mut [0; 4])).is_empty() {
        true => format!("\\U{:08X}", u32::from(c)),
        false => c.into(),
    };
    Value::from(text).to_string().chars().map(spell).collect()
}
