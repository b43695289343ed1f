//! An action taken apart, so that its arguments can be changed one at a time.

use crossterm::event::KeyEvent;
use ratatui::text::Span;
use serde_json::{Map, Value};

use super::picker::{Entry, Picker};
use crate::{
    protocol::{Action, Observation, Param, ParamKind, Tool, tool},
    ui::tui::{
        app::commands,
        field::Field,
        text::{Row, span},
        theme::{ACCENT, QUIET},
    },
};

pub struct Arguments {
    tool: &'static Tool,
    /// One for each of the tool's parameters. An empty one is left out.
    values: Vec<String>,
    /// The one that is being changed.
    at: usize,
    /// Its field is the value itself where there is no list to pick from.
    pub picker: Picker,
}

impl Arguments {
    /// Opens at the first argument. `line` may be unfinished, but must name a tool that takes some.
    pub fn open(line: &str) -> Option<Self> {
        let tool = tool_of(line).filter(|tool| !tool.params.is_empty())?;
        let action = commands::aim(line);
        let mut words = line.split_whitespace().skip(1);
        let value = |param: &Param| match action.as_ref().map(|action| action.args.get(param.name)) {
            None => words.next().unwrap_or_default().to_owned(),
            Some(None) => String::new(),
            Some(Some(Value::String(text))) => text.clone(),
            Some(Some(Value::Bool(on))) => if *on { "yes" } else { "no" }.to_owned(),
            Some(Some(other)) => other.to_string(),
        };
        let values = tool.params.iter().map(value).collect();
        Some(Self { tool, values, at: 0, picker: Picker::default() }.entered())
    }

    /// Keeps the value and moves on. After the last argument there is nothing left.
    pub fn next(mut self, page: Option<&Observation>) -> Option<Self> {
        self.values[self.at] = self.value(page);
        self.at += 1;
        (self.at < self.values.len()).then(|| self.entered())
    }

    /// What is wrong with the value that is being typed.
    pub fn problem(&self, page: Option<&Observation>) -> Option<String> {
        let (Param { name, kind, .. }, value) = (self.param(), self.value(page));
        (!value.is_empty() && kind.coerce(&value.into()).is_none())
            .then(|| format!("`{name}` must be {}.", kind.expected()))
    }

    pub fn param(&self) -> &'static Param {
        &self.tool.params[self.at]
    }

    pub fn key(&mut self, key: KeyEvent, page: Option<&Observation>) {
        let entries = self.entries(page);
        self.picker.key(key, &entries);
    }

    /// The one-line form, with the value that is being typed or picked.
    pub fn line(&self, page: Option<&Observation>) -> String {
        let mut values = self.values.clone();
        values[self.at] = self.value(page);
        let given = self.tool.params.iter().zip(&values);
        let given =
            given.filter(|(param, value)| !value.is_empty() || (param.required && param.kind == ParamKind::Text));
        let args: Map<_, _> = given.map(|(param, value)| (param.name.to_owned(), value.as_str().into())).collect();
        // With a value still missing, the line keeps the others, and its error names that one.
        Action::new(self.tool.name, &args.into())
            .map_or_else(|_| format!("{} {}", self.tool.name, values.join(" ").trim_end()), |action| action.line())
    }

    /// The action that holds the element being picked, to mark it.
    pub fn aim(&self, page: Option<&Observation>) -> Option<Action> {
        let line =
            if self.param().kind == ParamKind::Tag { format!("hover {}", self.value(page)) } else { self.line(page) };
        commands::aim(&line)
    }

    pub fn is_listed(&self) -> bool {
        matches!(self.param().kind, ParamKind::Tag | ParamKind::Flag | ParamKind::OneOf(_))
    }

    pub fn list(&self, page: Option<&Observation>, width: usize) -> Vec<Row> {
        if self.is_listed() { self.picker.rows(&self.entries(page), width) } else { Vec::new() }
    }

    fn entered(mut self) -> Self {
        let value = &self.values[self.at];
        self.picker = Picker::at(value);
        if !self.is_listed() {
            self.picker.field = Field::new(value);
        }
        self
    }

    fn value(&self, page: Option<&Observation>) -> String {
        let (old, typed) = (&self.values[self.at], self.picker.field.text());
        match self.picker.chosen(&self.entries(page)) {
            Some(entry) => entry.value.clone(),
            // A field drops what cannot be printed, which an untouched text must keep.
            None if self.is_listed() || Field::new(old).text() == typed => old.clone(),
            None => typed,
        }
    }

    fn entries(&self, page: Option<&Observation>) -> Vec<Entry> {
        let words = |words: &[&str]| words.iter().map(|word| Entry::word(word, word)).collect();
        let mut entries = match self.param().kind {
            ParamKind::Tag => Entry::elements(page),
            ParamKind::Flag => words(&["yes", "no"]),
            ParamKind::OneOf(choices) => words(choices),
            ParamKind::Text | ParamKind::Count | ParamKind::Number => return Vec::new(),
        };
        // A panel may be scrolled by an element that has left the view.
        let own = &self.values[self.at];
        if self.tool.name == "scroll" && !own.is_empty() && entries.iter().all(|entry| entry.value != *own) {
            entries.push(Entry::word(own, own));
        }
        if !self.param().required {
            entries.insert(0, Entry::word("", "(not set)"));
        }
        entries
    }
}

/// Such as `element · text · submit`, with the open argument lit.
pub fn names(line: &str, open: Option<&Arguments>) -> Vec<Span<'static>> {
    let params = tool_of(line).map_or(&[][..], |tool| tool.params);
    let lit = |index| if open.is_some_and(|open| open.at == index) { ACCENT.bold().reversed() } else { QUIET };
    let names: Vec<_> = params.iter().enumerate().map(|(index, param)| vec![span(name(param), lit(index))]).collect();
    names.join(&span(" · ", QUIET))
}

pub fn name(param: &Param) -> &'static str {
    match param.name {
        "id" => "element",
        "to_id" => "onto",
        name => name,
    }
}

fn tool_of(line: &str) -> Option<&'static Tool> {
    tool(&line.split_whitespace().next()?.to_lowercase())
}
