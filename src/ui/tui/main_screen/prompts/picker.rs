//! Choosing from a list that typing filters: an element by its label, or one of an argument's values.

use crossterm::event::KeyEvent;

use crate::{
    protocol::{Element, Observation},
    ui::tui::{
        keys::{self, Intent, KeyScope},
        widgets::{DIM, Row, TextField, cycle, list_row},
    },
};

const MAX_LISTED: usize = 5;

pub struct PickerEntry {
    /// As the one-line form writes it.
    pub value: String,
    name: String,
    label: String,
    detail: String,
}

impl PickerEntry {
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
    pub field: TextField,
    /// Kept by value, so that the choice stays put when the page changes.
    selected: Option<String>,
}

impl Picker {
    pub fn at(value: &str) -> Self {
        Self { field: TextField::default(), selected: Some(value.into()) }
    }

    pub fn chosen<'a>(&self, entries: &'a [PickerEntry]) -> Option<&'a PickerEntry> {
        let (listed, at) = self.listed(entries);
        listed.get(at).copied()
    }

    pub fn key(&mut self, key: KeyEvent, entries: &[PickerEntry]) {
        let by = match keys::intent(&[KeyScope::Message], key) {
            Some(Intent::Recall(by)) => by,
            _ => return self.change(|field| field.key(key)),
        };
        let (listed, at) = self.listed(entries);
        let to = cycle(at, by, listed.len());
        self.selected = listed.get(to).map(|entry| entry.value.clone());
    }

    pub fn paste(&mut self, text: &str) {
        self.change(|field| field.insert_one_line(text));
    }

    fn change(&mut self, edit: impl FnOnce(&mut TextField)) {
        let before = self.field.text();
        edit(&mut self.field);
        if self.field.text() != before {
            self.selected = None;
        }
    }

    /// As many rows whatever the filter, so that the panes do not jump.
    pub fn rows(&self, entries: &[PickerEntry], width: usize) -> Vec<Row> {
        let (listed, at) = self.listed(entries);
        let row = |(index, entry): (usize, &&PickerEntry)| {
            list_row(&format!("{}  ", entry.name), &entry.detail, index == at, width)
        };
        let first = at.saturating_sub(MAX_LISTED / 2).min(listed.len().saturating_sub(MAX_LISTED));
        let mut rows: Vec<_> = listed.iter().enumerate().skip(first).take(MAX_LISTED).map(row).collect();
        rows.extend(listed.is_empty().then(|| Row::styled("  Nothing matches.", DIM)));
        rows.resize(entries.len().clamp(1, MAX_LISTED), Row::default());
        rows
    }

    /// The entries that pass the filter, and the place of the selected one.
    fn listed<'a>(&self, entries: &'a [PickerEntry]) -> (Vec<&'a PickerEntry>, usize) {
        let query = self.field.text().to_lowercase();
        let mut listed: Vec<_> = entries.iter().filter(|entry| entry.rank(&query).is_some()).collect();
        listed.sort_by_cached_key(|entry| entry.rank(&query));
        let at = listed.iter().position(|entry| Some(&entry.value) == self.selected.as_ref());
        (listed, at.unwrap_or(0))
    }
}
