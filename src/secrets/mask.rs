//! Puts placeholders in place of secrets: in a text, a page, or any data.

use std::{borrow::Cow, ops::Range};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::Secrets;
use crate::protocol::{Observation, Span};

/// Fields that hold our own names and hashes, in which a short secret could occur by chance.
const STRUCTURAL_FIELDS: [&str; 5] = ["tool", "run", "head", "added", "image"];
/// Fields that are left alone if they hold one word, in our data or in a provider's.
const IDENTIFIER_FIELDS: [&str; 13] = [
    "author",
    "result",
    "type",
    "role",
    "name",
    "model",
    "page",
    "id",
    "call",
    "call_id",
    "tool_call_id",
    "signature",
    "encrypted_content",
];

impl Secrets {
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let hits = self.0.index.read().find(text);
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

    /// How much text around a match is needed to tell whether a secret covers it. Zero if there are no secrets.
    pub fn search_margin(&self) -> usize {
        self.0.index.read().longest().map_or(0, |longest| 300 + longest * 3)
    }

    /// Much faster than `places`, for filtering stored text. It misses a value that is cut short.
    pub fn may_be_in(&self, text: &str) -> bool {
        self.0.index.read().may_be_in(text)
    }

    /// The bytes of `text` that show a secret.
    pub fn find_ranges(&self, text: &str) -> Vec<Range<usize>> {
        self.0.index.read().find(text).into_iter().map(|(place, _)| place).collect()
    }

    /// Masks pieces that are read one after another, so that a secret may run over several. Returns
    /// which of them changed.
    pub fn mask_pieces(&self, pieces: &mut [&mut String]) -> Vec<bool> {
        let whole: String = pieces.iter().map(|piece| piece.as_str()).collect();
        let hits = self.0.index.read().find(&whole);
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
        let changed = self.mask_json(&mut tree, |tree| T::deserialize(tree).is_ok());
        changed.then(|| T::deserialize(&tree).ok()).flatten().unwrap_or(data)
    }

    /// Masks the texts of `tree` so that it still `fits`, if it did. Returns whether any changed.
    pub fn mask_json(&self, tree: &mut Value, fits: impl Fn(&Value) -> bool) -> bool {
        let mut changes = Vec::new();
        self.changes(tree, &mut String::new(), &mut changes);
        if changes.is_empty() {
            return false;
        }
        let with = |mut tree: Value, (pointer, masked): &(String, Value)| {
            tree.pointer_mut(pointer).into_iter().for_each(|value| value.clone_from(masked));
            tree
        };
        let mut masked = changes.iter().fold(tree.clone(), with);
        if !fits(&masked) && fits(tree) {
            // A secret is spelt like the name of a variant, so each change is tried by itself.
            masked = changes
                .iter()
                .fold(tree.clone(), |tree, it| Some(with(tree.clone(), it)).filter(&fits).unwrap_or(tree));
        }
        std::mem::replace(tree, masked) != *tree
    }

    /// Gathers the masked form of each value that has one, under its JSON pointer.
    fn changes(&self, value: &Value, pointer: &mut String, found: &mut Vec<(String, Value)>) {
        let mut descend = |key: &str, inner, found: &mut _| {
            let length = pointer.len();
            pointer.extend(["/", &key.replace('~', "~0").replace('/', "~1")]);
            self.changes(inner, pointer, found);
            pointer.truncate(length);
        };
        match value {
            Value::Array(items) => {
                // A provider rejects signed reasoning that was changed, so such an item is dropped whole.
                let holds_secret =
                    |item: &&Value| item.get("signature").is_some() && self.mask_json(&mut (*item).clone(), |_| true);
                if items.iter().any(|item| holds_secret(&item)) {
                    let mut rest = items.iter().filter(|item| !holds_secret(item)).cloned().collect();
                    self.mask_json(&mut rest, |_| true);
                    return found.push((pointer.clone(), rest));
                }
                items.iter().enumerate().for_each(|(index, item)| descend(&index.to_string(), item, found));
            }
            Value::Object(fields) => {
                let theirs = fields.iter().filter(|(key, inner)| !is_structural(key, inner));
                theirs.for_each(|(key, inner)| descend(key, inner, found));
            }
            // A call's arguments are JSON in a text, and must stay so.
            Value::String(text)
                if pointer.ends_with("/arguments")
                    && let Ok(mut arguments @ Value::Object(_)) = serde_json::from_str(text) =>
            {
                let changed = self.mask_json(&mut arguments, |_| true);
                found.extend(changed.then(|| (pointer.clone(), arguments.to_string().into())));
            }
            Value::String(text) if !text.starts_with("data:image/") && !text.starts_with("/9j/") => {
                if let Cow::Owned(masked) = self.mask(text) {
                    found.push((pointer.clone(), masked.into()));
                }
            }
            // A model may write a code without quotes.
            Value::Number(number) if pointer.ends_with("/text") => {
                self.changes(&number.to_string().into(), pointer, found);
            }
            _ => {}
        }
    }
}

fn is_structural(key: &str, value: &Value) -> bool {
    let is_word = value.as_str().is_some_and(|text| !text.contains(' '));
    STRUCTURAL_FIELDS.contains(&key) || (is_word && IDENTIFIER_FIELDS.contains(&key))
}
