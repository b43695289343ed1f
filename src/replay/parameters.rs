//! A recipe's parameters: `${name}` in a step's text, with `$$` for a `$` that must stay one.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use url::form_urlencoded;

use super::{
    Recipe, RecipeError, RecipeStep, Target,
    script::parameters as in_script,
    words::{is_subset, words},
};
use crate::protocol::{ToolName, shorten};

#[derive(Debug, PartialEq)]
pub enum TemplatePart<'a> {
    Text(&'a str),
    Parameter(&'a str),
}

pub fn template_parts(mut template: &str) -> Vec<TemplatePart<'_>> {
    let mut parts = Vec::new();
    while let Some((before, after)) = template.split_once('$') {
        let named = after.strip_prefix('{').and_then(|rest| rest.split_once('}')).filter(|(name, _)| is_name(name));
        parts.extend([
            TemplatePart::Text(before),
            named.map_or(TemplatePart::Text("$"), |(name, _)| TemplatePart::Parameter(name)),
        ]);
        template = named.map_or(after.strip_prefix('$').unwrap_or(after), |(_, rest)| rest);
    }
    parts.push(TemplatePart::Text(template));
    parts.retain(|part| *part != TemplatePart::Text(""));
    parts
}

pub fn is_name(text: &str) -> bool {
    (1..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

impl Recipe {
    /// Makes a template of a recorded recipe. Each `named` value becomes a parameter wherever it stands
    /// as whole words, and all else that is typed or chosen becomes one that is named after its field.
    pub fn with_parameters(mut self, named: &[(String, String)]) -> Result<Self, RecipeError> {
        let mut longest_first = named.to_vec();
        longest_first.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
        self.parameters = named.to_vec();
        let mut used = Vec::new();
        let files = std::mem::take(&mut self.files);
        // Their names must not go to a field.
        self.parameters.extend(files.clone());
        let reserved = self.parameters.len();
        for step in &mut self.steps {
            if let Some(code) = step.code_mut() {
                let (own, values) = in_script::without_values(code);
                let is_new = |(name, _): &(String, String)| self.parameters.iter().all(|(known, _)| known != name);
                self.parameters.extend(values.clone().into_iter().filter(is_new).collect::<Vec<_>>());
                used.extend(values.into_keys());
                *code = in_script::with_parameters(own, &longest_first, &files, &mut used)?;
            }
            let label = step.target.as_ref().map(|target| target.label.clone());
            for (kind, text) in step.texts() {
                let literal = std::mem::take(text);
                let known = used.len();
                *text = match kind {
                    TextKind::Paths => paths_template(&literal, &longest_first, &files, &mut used),
                    _ => to_template(&literal, &longest_first, kind == TextKind::Address, &mut used),
                };
                match (kind, &label) {
                    (TextKind::Entered, Some(label))
                        if used.len() == known && !literal.is_empty() && !literal.contains("{{") =>
                    {
                        *text = format!("${{{}}}", parameter_for(&mut self.parameters, label, literal));
                    }
                    // Another element or address may well lead to another page.
                    (TextKind::Address | TextKind::Element, _) if used.len() > known => self.ends_on = None,
                    _ => {}
                }
            }
            for target in step.targets_mut() {
                // A heading such as "Results for kettle" follows a parameter, and tells nothing.
                target.heading.take_if(|heading| {
                    let repeats = |value: &str| !words(value).is_empty() && is_subset(&words(value), &words(heading));
                    self.parameters[reserved..].iter().any(|(_, value)| repeats(value))
                });
                target.drop_old_context();
            }
        }
        self.parameters.drain(named.len()..reserved);
        self.files = files.into_iter().filter(|(name, _)| used.contains(name)).collect();
        self.parameters.retain(|(name, _)| self.files.iter().all(|(file, _)| file != name));
        match named.iter().find(|(name, _)| !used.contains(name)) {
            Some((name, value)) => {
                Err(RecipeError::UnusedValue { name: name.clone(), value: shorten(value, 60).into() })
            }
            None => Ok(self),
        }
    }

    /// Puts the `given` values, or else the usual ones, in place of the parameters, and the user's `files` in place of
    /// those that it was recorded with.
    pub fn filled(mut self, given: &[(String, String)], files: &[PathBuf]) -> Result<Self, RecipeError> {
        let mut values = std::mem::take(&mut self.parameters);
        values.extend(self.choose_files(given, files)?);
        self.files.clear();
        let known: Vec<_> = values.iter().map(|(name, _)| name.clone()).collect();
        let unknown = |name: &str| RecipeError::UnknownParameter { name: name.into(), known: known.clone() };
        let index_of = |values: &[(String, String)], name: &str| {
            values.iter().position(|(known, _)| known.eq_ignore_ascii_case(name)).ok_or_else(|| unknown(name))
        };
        for (name, value) in given {
            let index = index_of(&values, name)?;
            values[index].1.clone_from(value);
        }
        for (kind, text) in self.steps.iter_mut().flat_map(RecipeStep::texts) {
            let mut filled = String::new();
            for part in template_parts(text) {
                match part {
                    TemplatePart::Text(part) => filled += part,
                    // In an address a value is one part of it, unless it is where the address begins.
                    TemplatePart::Parameter(name) if kind == TextKind::Address && !filled.is_empty() => {
                        filled += &encoded(&values[index_of(&values, name)?].1).replace('+', "%20");
                    }
                    TemplatePart::Parameter(name) => filled += &values[index_of(&values, name)?].1,
                }
            }
            *text = filled;
        }
        for code in self.steps.iter_mut().filter_map(RecipeStep::code_mut) {
            let mut asked = BTreeMap::new();
            for (name, is_number) in in_script::uses(code) {
                let value = &values[index_of(&values, &name)?].1;
                if is_number && !value.trim().parse().is_ok_and(f64::is_finite) {
                    return Err(RecipeError::NotANumber { name, value: shorten(value, 60).into() });
                }
                asked.insert(name, value.clone());
            }
            *code = in_script::with_values(code, &asked);
        }
        Ok(self)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum TextKind {
    /// Typed or chosen.
    Entered,
    Address,
    Element,
    /// Of files to upload, one a line.
    Paths,
    Other,
}

impl RecipeStep {
    fn targets_mut(&mut self) -> impl Iterator<Item = &mut Target> {
        self.target.iter_mut().chain(&mut self.onto).chain(self.script.tags.values_mut())
    }

    fn texts(&mut self) -> impl Iterator<Item = (TextKind, &mut String)> {
        let is_typing = self.tool == ToolName::Type;
        let arguments = self.args.iter_mut().filter_map(move |(name, value)| {
            let kind = match name.as_str() {
                "text" if is_typing => TextKind::Entered,
                "option" => TextKind::Entered,
                "url" => TextKind::Address,
                "path" => TextKind::Paths,
                "text" | "replace" => TextKind::Other,
                _ => return None,
            };
            if let serde_json::Value::String(text) = value { Some((kind, text)) } else { None }
        });
        let targets = self.target.iter_mut().chain(&mut self.onto).chain(self.script.tags.values_mut());
        let targets = targets.flat_map(Target::texts);
        arguments
            .chain(targets.map(|text| (TextKind::Element, text)))
            .chain(self.message.iter_mut().map(|text| (TextKind::Other, text)))
    }
}

impl Target {
    /// If a parameter picks this element, drops the context that only fitted the recorded value.
    fn drop_old_context(&mut self) {
        let varies = |text: &str| template_parts(text).iter().any(|part| matches!(part, TemplatePart::Parameter(_)));
        // A heading that only repeats a value does not pick the element.
        let heading = self.heading.take();
        let is_picked = self.texts().any(|text| varies(text));
        self.heading = heading.filter(|heading| !is_picked || varies(heading));
        if is_picked {
            (self.href, self.form, self.count) = (None, None, None);
            self.fields.clear();
            self.under.take_if(|title| !varies(title));
            let row_varies = self.row.iter().chain(&self.near).any(|row| varies(row));
            self.section.take_if(|section| row_varies || !varies(section));
            let row = self.row.take().or(self.near.take());
            let names = row.iter().flat_map(|row| template_parts(row)).filter_map(|part| match part {
                TemplatePart::Parameter(name) => Some(format!("${{{name}}} ")),
                TemplatePart::Text(_) => None,
            });
            self.row = Some(names.collect::<String>() + "*").filter(|row| row != "*");
        }
    }

    fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        let context = [&mut self.row, &mut self.near, &mut self.section, &mut self.heading, &mut self.under];
        [&mut self.label].into_iter().chain(context.into_iter().flatten())
    }
}

/// Each of the user's `files` becomes its parameter. Of any other only the name is kept, since its folder was the run's.
fn paths_template(
    paths: &str,
    named: &[(String, String)],
    files: &[(String, String)],
    used: &mut Vec<String>,
) -> String {
    let lines = paths.lines().map(|path| {
        let name = Path::new(path.trim()).file_name().unwrap_or_default().to_string_lossy();
        let is_named = named.iter().any(|(_, value)| value == path);
        match files.iter().find(|(_, file)| *file == name) {
            _ if is_named => to_template(path, named, false, used),
            Some(file) => to_template(&name, std::slice::from_ref(file), false, used),
            None => to_template(&name, named, false, used),
        }
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// `text` as a template, noting the names that it `used`. A secret's placeholder stays whole.
pub(super) fn to_template(text: &str, named: &[(String, String)], is_address: bool, used: &mut Vec<String>) -> String {
    let mut template = String::new();
    let mut at = 0;
    while let Some(next) = text[at..].chars().next() {
        let stands_here = |form: &String| {
            let is_edge = |side: Option<char>| side.is_none_or(|c| !c.is_alphanumeric() && !"{}_".contains(c));
            text[at..]
                .strip_prefix(form.as_str())
                .is_some_and(|rest| is_edge(text[..at].chars().next_back()) && is_edge(rest.chars().next()))
        };
        let found = named.iter().filter(|(_, value)| !value.is_empty()).find_map(|(name, value)| {
            let in_address = [encoded(value), encoded(value).replace('+', "%20")].into_iter().filter(|_| is_address);
            [value.clone()].into_iter().chain(in_address).find(stands_here).map(|form| (name, form.len()))
        });
        if let Some((name, length)) = found {
            if template.ends_with('$') && !template.ends_with("$$") {
                template.push('$');
            }
            template += &format!("${{{name}}}");
            used.push(name.clone());
            at += length;
            continue;
        }
        at += next.len_utf8();
        template.push(next);
        if next == '$' && (text[at..].starts_with(['$', '{']) || text[..at - 1].ends_with('$')) {
            template.push('$');
        }
    }
    template
}

/// Names a value after its field. The same value in the same field again is the same parameter.
fn parameter_for(parameters: &mut Vec<(String, String)>, label: &str, value: String) -> String {
    let words: Vec<_> =
        label.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).take(3).collect();
    let stem = Some(words.join("_").to_lowercase())
        .filter(|stem| is_name(stem) && stem.len() < 50)
        .unwrap_or_else(|| "text".into());
    for name in (1..).map(|count| if count == 1 { stem.clone() } else { format!("{stem}_{count}") }) {
        match parameters.iter().find(|(known, _)| *known == name) {
            Some((_, known)) if *known != value => continue,
            Some(_) => {}
            None => parameters.push((name.clone(), value)),
        }
        return name;
    }
    unreachable!("there are more names than parameters")
}

fn encoded(value: &str) -> String {
    form_urlencoded::byte_serialize(value.as_bytes()).collect()
}
