//! Puts placeholders in place of secrets: in a text, a page, or any data.

use std::{borrow::Cow, ops::Range};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{Secrets, read};
use crate::protocol::{Observation, Span};

/// Fields that hold our own names and hashes, in which a short secret could occur by chance.
const OUR_OWN: [&str; 5] = ["tool", "run", "head", "added", "image"];

impl Secrets {
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let hits = read(&self.0.index).find(text);
        if hits.is_empty() {
            return Cow::Borrowed(text);
        }
        let mut masked = text.to_owned();
        hits.into_iter().rev().for_each(|(place, placeholder)| masked.replace_range(place, &placeholder));
        Cow::Owned(masked)
    }

    pub fn mask_in_place(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.mask(text) {
            *text = masked;
        }
    }

    /// Whether `text` holds the value of a secret that the user gave for the site of `url`.
    pub fn is_given_for(&self, text: &str, url: &url::Url) -> bool {
        let found = read(&self.0.index).find(text);
        let is_there = |name: &str| found.iter().any(|(_, placeholder)| **placeholder == super::placeholder(name));
        self.definitions().any(|definition| is_there(&definition.name) && definition.admit(url.as_str()).is_ok())
    }

    /// How far from a place in a text a secret that covers it can reach: none if there are no secrets.
    pub fn reach(&self) -> usize {
        read(&self.0.index).longest().map_or(0, |longest| 300 + longest * 3)
    }

    /// The bytes of `text` that show a secret.
    pub fn places(&self, text: &str) -> Vec<Range<usize>> {
        read(&self.0.index).find(text).into_iter().map(|(place, _)| place).collect()
    }

    /// Masks pieces that are read one after another, so that a secret may run over several. Says
    /// which of them changed.
    pub fn mask_pieces(&self, pieces: &mut [&mut String]) -> Vec<bool> {
        let whole: String = pieces.iter().map(|piece| piece.as_str()).collect();
        let hits = read(&self.0.index).find(&whole);
        let mut end = 0;
        let mask = |piece: &mut &mut String| {
            let start = end;
            end += piece.len();
            let first = hits.partition_point(|(place, _)| place.end <= start);
            let within = &hits[first..hits.partition_point(|(place, _)| place.start < end).max(first)];
            for (place, placeholder) in within.iter().rev() {
                let bytes = place.start.max(start) - start..place.end.min(end) - start;
                piece.replace_range(bytes, if place.start >= start { placeholder } else { "" });
            }
            !within.is_empty()
        };
        pieces.iter_mut().map(mask).collect()
    }

    pub fn mask_page(&self, mut page: Observation) -> Observation {
        if self.is_empty() {
            return page;
        }
        let mut ends = vec!["\n".to_owned(); page.lines.len()];
        let (mut pieces, mut labelled) = (Vec::new(), Vec::new());
        for (line, end) in page.lines.iter_mut().zip(&mut ends) {
            for span in line {
                match span {
                    Span::Text(text) => pieces.push(text),
                    Span::Tag(tag) => labelled.push((*tag, pieces.len())),
                }
            }
            pieces.push(end);
        }
        let changed = self.mask_pieces(&mut pieces);
        // A label that is only a part of a secret is known as one by the text around it.
        for (tag, piece) in labelled.into_iter().filter(|(_, piece)| changed[*piece]) {
            let element = page.elements.iter_mut().find(|element| element.tag == tag);
            if let Some(element) = element.filter(|element| !pieces[piece].contains(&*self.mask(&element.label))) {
                element.label = pieces[piece].trim().to_owned();
            }
        }
        self.mask_all(page)
    }

    /// Masks every text in `data`, apart from the names that give it its shape.
    pub fn mask_all<T: Serialize + DeserializeOwned>(&self, data: T) -> T {
        let Some(Ok(mut tree)) = (!self.is_empty()).then(|| serde_json::to_value(&data)) else { return data };
        let mut changes = Vec::new();
        self.changes(&tree, &mut String::new(), &mut changes);
        let (mut masked, mut all) = (data, tree.clone());
        for (pointer, text) in &changes {
            all.pointer_mut(pointer).into_iter().for_each(|value| *value = text.as_str().into());
        }
        if let Some(Ok(whole)) = (!changes.is_empty()).then(|| T::deserialize(&all)) {
            return whole;
        }
        // A secret is spelt like the name of a variant, so each change is tried by itself.
        for (pointer, text) in changes {
            let mut trial = tree.clone();
            trial.pointer_mut(&pointer).into_iter().for_each(|value| *value = text.as_str().into());
            if let Ok(fitting) = T::deserialize(&trial) {
                (masked, tree) = (fitting, trial);
            }
        }
        masked
    }

    /// Gathers the masked form of each text that has one, under its JSON pointer.
    fn changes(&self, value: &Value, pointer: &mut String, found: &mut Vec<(String, String)>) {
        let mut descend = |key: &str, inner| {
            let length = pointer.len();
            pointer.extend(["/", &key.replace('~', "~0").replace('/', "~1")]);
            self.changes(inner, pointer, found);
            pointer.truncate(length);
        };
        match value {
            Value::Array(items) => items.iter().enumerate().for_each(|(index, item)| descend(&index.to_string(), item)),
            Value::Object(fields) => {
                let theirs = fields.iter().filter(|(key, _)| !OUR_OWN.contains(&key.as_str()));
                theirs.for_each(|(key, inner)| descend(key, inner));
            }
            Value::String(text) => {
                if let Cow::Owned(masked) = self.mask(text) {
                    found.push((pointer.clone(), masked));
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}
