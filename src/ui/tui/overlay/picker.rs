//! Choosing from a list that typing filters: an element by its label, or one of an argument's values.

use crossterm::event::{KeyCode, KeyEvent};

use super::{Edit, Flow, Overlay};
use crate::{
    protocol::{Action, Command, Element, Observation, ToolName},
    ui::tui::{
        app::{App, commands, usual_action},
        field::Field,
        keys::{self, Intent, Scope, or_back, spell},
        text::{Row, clip, span},
        theme::{ACCENT, PLAIN, QUIET},
        view::Prompt,
    },
};

const MOST_LISTED: usize = 5;

pub struct Entry {
    /// As the one-line form writes it.
    pub value: String,
    name: String,
    label: String,
    detail: String,
}

impl Entry {
    pub fn word(value: &str, label: &str) -> Self {
        Self { value: value.into(), name: label.into(), label: label.into(), detail: String::new() }
    }

    pub fn elements(page: Option<&Observation>) -> Vec<Self> {
        let entry = |element: &Element| Self {
            value: element.tag.to_string(),
            name: element.name(),
            label: element.label.clone(),
            detail: element.context.clone(),
        };
        page.iter().flat_map(|page| &page.elements).map(entry).collect()
    }

    /// How well `query` fits, best first. Words that the label lacks may come from its row.
    fn rank(&self, query: &str) -> Option<u8> {
        let label = self.label.to_lowercase();
        let holds = |text: &str| query.split_whitespace().all(|word| text.contains(word));
        match query.trim() {
            "" => Some(0),
            query if query == self.value || query == label => Some(0),
            query if label.starts_with(query) => Some(1),
            _ if holds(&label) => Some(2),
            query => {
                let leads = query.split_whitespace().next().is_some_and(|word| label.starts_with(word));
                holds(&format!("{label} {}", self.detail.to_lowercase())).then_some(if leads { 3 } else { 4 })
            }
        }
    }
}

#[derive(Default)]
pub struct Picker {
    pub field: Field,
    /// Kept by value, so that the choice stays put when the page changes.
    selected: Option<String>,
}

impl Picker {
    pub fn at(value: &str) -> Self {
        Self { field: Field::default(), selected: Some(value.into()) }
    }

    pub fn chosen<'a>(&self, entries: &'a [Entry]) -> Option<&'a Entry> {
        let (listed, at) = self.listed(entries);
        listed.get(at).copied()
    }

    pub fn key(&mut self, key: KeyEvent, entries: &[Entry]) {
        let by = match keys::intent(&[Scope::Message], key) {
            Some(Intent::Recall(by)) => by,
            _ => return self.change(|field| field.key(key)),
        };
        let (listed, at) = self.listed(entries);
        let to = (at + listed.len()).saturating_add_signed(by) % listed.len().max(1);
        self.selected = listed.get(to).map(|entry| entry.value.clone());
    }

    pub fn change(&mut self, edit: impl FnOnce(&mut Field)) {
        let before = self.field.text();
        edit(&mut self.field);
        if self.field.text() != before {
            self.selected = None;
        }
    }

    /// As many rows whatever the filter, so that the panes do not jump.
    pub fn rows(&self, entries: &[Entry], width: usize) -> Vec<Row> {
        let (listed, at) = self.listed(entries);
        let row = |(index, entry): (usize, &&Entry)| {
            let (mark, style) = if index == at { ("▶", ACCENT.bold()) } else { (" ", PLAIN) };
            clip(&[span(format!("{mark} {}  ", entry.name), style), span(&entry.detail, QUIET)], width)
        };
        let first = at.saturating_sub(MOST_LISTED / 2).min(listed.len().saturating_sub(MOST_LISTED));
        let mut rows: Vec<_> = listed.iter().enumerate().skip(first).take(MOST_LISTED).map(row).collect();
        rows.extend(listed.is_empty().then(|| Row::styled("  Nothing matches.", QUIET)));
        rows.resize(entries.len().clamp(1, MOST_LISTED), Row::default());
        rows
    }

    /// The entries that pass the filter, and the place of the selected one.
    fn listed<'a>(&self, entries: &'a [Entry]) -> (Vec<&'a Entry>, usize) {
        let query = self.field.text().to_lowercase();
        let mut listed: Vec<_> = entries.iter().filter(|entry| entry.rank(&query).is_some()).collect();
        listed.sort_by_cached_key(|entry| entry.rank(&query));
        let at = listed.iter().position(|entry| Some(&entry.value) == self.selected.as_ref());
        (listed, at.unwrap_or(0))
    }
}

/// The user picks an element to act on by hand.
#[derive(Default)]
pub struct Pick {
    pub picker: Picker,
}

impl Pick {
    pub fn aim(&self, page: Option<&Observation>) -> Option<Action> {
        commands::aim(&self.line(page)?)
    }

    pub(super) fn key(&mut self, key: KeyEvent, app: &mut App) -> Flow {
        let page = app.run.page.as_deref();
        match (key.code, self.line(page)) {
            (KeyCode::Enter, Some(action)) if !action.ends_with(' ') => app.send(Command::Act { action }),
            (KeyCode::Enter | KeyCode::Tab, Some(line)) => {
                app.overlays.push(Overlay::Edit(Edit::new(None, &line, &app.run)));
            }
            _ => {
                self.picker.key(key, &Entry::elements(page));
                return Flow::Stay;
            }
        }
        Flow::Close
    }

    pub(super) fn prompt(&self, app: &App, width: usize) -> Prompt {
        let page = app.run.page.as_deref();
        let verb = match self.aim(page) {
            Some(action) if action.tool != ToolName::Click => "fill",
            _ => "click",
        };
        let choose = keys::label([-1, 1].map(|by| Intent::Recall(by).key()));
        let hints = or_back(spell(&[(&*choose, "choose"), ("Tab", "edit"), ("Enter", verb)]));
        let mut prompt = Prompt::new("pick", &self.picker.field, width, hints).or_placeholder("Type part of a label");
        prompt.above = self.picker.rows(&Entry::elements(page), width);
        prompt
    }

    fn line(&self, page: Option<&Observation>) -> Option<String> {
        let entries = Entry::elements(page);
        let chosen = self.picker.chosen(&entries)?;
        page?.elements.iter().find(|element| element.tag.to_string() == chosen.value).map(usual_action)
    }
}
