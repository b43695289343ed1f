//! Parses a recipe. Keys may be in any letter case, and a number, a date or a flag may stand for a text.

use std::{collections::BTreeMap, fmt::Display};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value};
use toml::{
    Spanned,
    de::{DeTable, DeValue, Deserializer},
};

use super::{VERSIONS, argument_key};
use crate::{
    config::{ConfigError, OneOrMany, TomlFile, plain_key},
    protocol::{Access, Action, ParamKind, Reach, SitePattern, Tool, ToolName, parse_address, plain, shorten, tool},
    replay::{Recipe, RecipeStep, ScriptOptions, Target, is_name, script::code},
};

const MAX_STEPS: usize = 10_000;
const TARGET_KEYS: [&str; 13] =
    ["role", "label", "row", "near", "section", "heading", "under", "href", "form", "frame", "fields", "count", "nth"];
const STEP_KEYS: [&str; 4] = ["onto", "checked", "message", "page"];
const SCRIPT_KEYS: [&str; 3] = ["on_failure", "tags", "lists"];
/// The keys of a step whose values stay as written: numbers, and the names of a form's fields.
const VERBATIM_KEYS: [&str; 4] = ["count", "nth", "place", "fields"];

/// Everything but the steps.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Header {
    description: Option<String>,
    task: String,
    url: Option<Spanned<String>>,
    allow_sites: Option<Spanned<OneOrMany>>,
    block_sites: Option<Spanned<OneOrMany>>,
    secrets: OneOrMany,
    ends_on: Option<String>,
    parameters: BTreeMap<String, Spanned<String>>,
    files: BTreeMap<String, Spanned<String>>,
}

/// The [`STEP_KEYS`].
#[derive(Deserialize)]
struct StepOptions {
    onto: Option<Target>,
    checked: Option<Value>,
    message: Option<String>,
    page: Option<String>,
}

/// What is wrong, at which byte of the file.
struct Invalid(usize, String);

impl Recipe {
    pub fn parse(file: &TomlFile) -> Result<Self, ConfigError> {
        let [old, new] = VERSIONS;
        recipe(file.table(old).or_else(|_| file.table(new))?)
            .map_err(|Invalid(offset, problem)| file.error(offset, problem))
    }
}

fn recipe(mut table: DeTable) -> Result<Recipe, Invalid> {
    normalize_table(&mut table, &[])?;
    let steps = match table.remove("step").map(Spanned::into_inner) {
        Some(DeValue::Array(steps)) if steps.len() > MAX_STEPS => Err(format!("it has over {MAX_STEPS} steps")),
        Some(DeValue::Array(steps)) if !steps.is_empty() => Ok(steps),
        _ => Err("it has no [[step]], so it is no recipe".into()),
    };
    let steps = (1..).zip(steps.map_err(at(0))?).map(|(number, value)| {
        step(value).map_err(|Invalid(offset, problem)| Invalid(offset, format!("step {number}: {problem}")))
    });
    let steps: Vec<_> = steps.collect::<Result<_, _>>()?;

    let Header { description, task, url, allow_sites, block_sites, secrets, ends_on, parameters, files } =
        deserialize(table, 0)?;
    let url = url.map(|url| parse_address(url.get_ref()).map_err(at(url.span().start))).transpose()?;
    let access =
        Access { allow: sites(allow_sites)?, block: sites(block_sites)?, secrets: secrets.0, ..Access::default() };
    if let Some((name, value)) = parameters.iter().chain(&files).find(|(name, _)| !is_name(name)) {
        let problem = format!("the parameter `{}` needs a name of letters, digits and underscores", shorten(name, 40));
        return Err(Invalid(value.span().start, problem));
    }
    if let Some((name, value)) = files.iter().find(|(name, _)| parameters.contains_key(*name)) {
        return Err(Invalid(value.span().start, format!("`{name}` is both a parameter and a file")));
    }
    let [parameters, files] =
        [parameters, files].map(|table| table.into_iter().map(|(name, value)| (name, value.into_inner())).collect());
    // The file is the user's own, so its addresses count as given by them, like those in a task.
    let addresses = steps.iter().filter_map(|step| step.args.get("url")?.as_str()).map(str::to_owned);
    let in_scripts = steps.iter().filter_map(RecipeStep::code).flat_map(code::texts);
    let said = addresses.chain(in_scripts.filter(|text| text.starts_with("http"))).chain([task.clone()]).collect();
    let description = description.map(|text| plain(&text)).filter(|text| !text.trim().is_empty());
    Ok(Recipe { description, task, url: url.map(String::from), access, said, parameters, files, steps, ends_on })
}

fn sites(list: Option<Spanned<OneOrMany>>) -> Result<Vec<String>, Invalid> {
    let Some(list) = list else { return Ok(Vec::new()) };
    list.get_ref().0.iter().try_for_each(|site| SitePattern::parse(site).map(drop)).map_err(at(list.span().start))?;
    Ok(list.into_inner().0)
}

/// A step's table holds its tool's arguments, its element's keys and its options side by side.
fn step(value: Spanned<DeValue>) -> Result<RecipeStep, Invalid> {
    let start = value.span().start;
    let invalid = |problem: String| Invalid(start, problem);
    let DeValue::Table(mut table) = value.into_inner() else { return Err(invalid("a step must be a table".into())) };
    let name = table.remove("do").and_then(|name| Some(name.get_ref().as_str()?.trim().to_lowercase()));
    let name = name.ok_or_else(|| invalid("it needs `do`, such as do = \"click\"".into()))?;
    let tool = tool(&name).filter(|tool| tool.reach != Reach::Chat);
    let tool = tool.ok_or_else(|| invalid(format!("`{}` is not an action on the browser", shorten(&name, 40))))?;

    let mut args = take_arguments(&mut table, tool)?;
    let element = take(&mut table, &TARGET_KEYS);
    let StepOptions { onto, checked, message, page } = deserialize(take(&mut table, &STEP_KEYS), start)?;
    let script_keys = if tool.name == ToolName::Script.as_str() { &SCRIPT_KEYS[..] } else { &[] };
    let script: ScriptOptions = deserialize(take(&mut table, script_keys), start)?;
    if let Some(key) = table.keys().next() {
        return Err(Invalid(key.span().start, format!("`{name}` has no `{}`", shorten(key.get_ref(), 40))));
    }
    let target: Option<Target> = (!element.is_empty()).then(|| deserialize(element, start)).transpose()?;
    let checked = checked.map(|checked| ParamKind::Flag.coerce(&checked).and_then(|flag| flag.as_bool()));
    let param = |key| tool.params.iter().find(|param| param.name == key);
    match (param("id"), &target) {
        (Some(id), None) if id.required => Err(format!("`{name}` needs the `label` of its element")),
        (None, Some(_)) if !matches!(tool.name, "press" | "click_at") => Err(format!("`{name}` takes no element")),
        _ if onto.is_some() && param("to_id").is_none() => Err(format!("`{name}` has no `onto`")),
        _ if checked == Some(None) => Err("`checked` must be true or false".into()),
        _ => Ok(()),
    }
    .map_err(invalid)?;
    // The arguments are checked as those of an action on a placeholder tag.
    args.extend(param("id").map(|_| ("id".into(), 0.into())));
    let Action { tool, mut args, .. } = Action::new(&name, &args.into()).map_err(at(start))?;
    args.shift_remove("id");
    let checked = checked.flatten();
    let mut step = RecipeStep { tool, args, target, onto, checked, message, page, script, ..RecipeStep::default() };
    if let Some(code) = step.code_mut() {
        *code = code::as_body(code);
    }
    match step.undescribed_tag() {
        Some(call) => Err(invalid(format!("`{}` needs a number that `tags` or `lists` describes", shorten(&call, 60)))),
        None if step.code() == Some("") => Err(invalid("`code` is empty".into())),
        None => Ok(step),
    }
}

fn take_arguments(table: &mut DeTable, tool: &Tool) -> Result<Map<String, Value>, Invalid> {
    let fields = table.get("fields").and_then(|fields| fields.get_ref().as_table());
    let has_attribute = fields.is_some_and(|fields| fields.keys().any(|name| name.get_ref().starts_with('@')));
    let mut args = Map::new();
    for param in tool.params.iter().filter(|param| param.kind != ParamKind::Tag) {
        let Some(value) = table.remove(argument_key(param.name, has_attribute)) else { continue };
        // 1.50 would be typed as 1.5.
        if param.kind == ParamKind::Text && !value.get_ref().is_str() {
            return Err(Invalid(value.span().start, format!("`{}` must be text in quotes", param.name)));
        }
        let start = value.span().start;
        args.insert(
            param.name.into(),
            Value::deserialize(toml::de::ValueDeserializer::from(value)).map_err(at(start))?,
        );
    }
    Ok(args)
}

fn take<'a>(table: &mut DeTable<'a>, keys: &[&str]) -> DeTable<'a> {
    keys.iter().filter_map(|key| table.remove_entry(*key)).collect()
}

/// `start` is where the table begins, for a key that is missing.
fn deserialize<T: DeserializeOwned>(table: DeTable, start: usize) -> Result<T, Invalid> {
    T::deserialize(Deserializer::from(Spanned::new(start..start, table))).map_err(|error| {
        let problem = error.to_string().trim().replace('\n', ", ");
        Invalid(error.span().map_or(start, |span| span.start), shorten(&problem, 400).into())
    })
}

fn at<E: Display>(offset: usize) -> impl Fn(E) -> Invalid {
    move |problem| Invalid(offset, problem.to_string())
}

/// Folds the keys, and turns whole numbers, flags and dates into text, except under the `verbatim` keys.
fn normalize_table(table: &mut DeTable, verbatim: &[&str]) -> Result<(), Invalid> {
    for (key, mut value) in std::mem::take(table) {
        let name = plain_key(key.get_ref());
        if !verbatim.contains(&name.as_str()) {
            normalize(value.get_mut(), if name == "step" { &VERBATIM_KEYS } else { verbatim })?;
        }
        if table.insert(Spanned::new(key.span(), name.into()), value).is_some() {
            return Err(Invalid(key.span().start, format!("`{}` is given twice", shorten(key.get_ref(), 40))));
        }
    }
    Ok(())
}

fn normalize(value: &mut DeValue, verbatim: &[&str]) -> Result<(), Invalid> {
    let text = match value {
        DeValue::Table(table) => return normalize_table(table, verbatim),
        DeValue::Array(items) => return items.iter_mut().try_for_each(|item| normalize(item.get_mut(), verbatim)),
        DeValue::String(_) | DeValue::Float(_) => return Ok(()),
        DeValue::Integer(number) => number.to_string(),
        DeValue::Boolean(flag) => flag.to_string(),
        DeValue::Datetime(date) => date.to_string(),
    };
    *value = DeValue::String(text.into());
    Ok(())
}
