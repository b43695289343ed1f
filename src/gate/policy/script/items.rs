//! What identifies the items of an `each`, and which of them an earlier script of the run has sent.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::{
    gate::classify::same_request::short_hash,
    protocol::{Event, EventKind, ItemIdentity, ItemState, SentItem, plain, shorten},
};

const MAX_LABEL: usize = 80;
const MAX_VALUES: usize = 8;
/// How many of an item's texts are looked at.
const MAX_TEXTS: usize = 50;

pub struct Item {
    pub label: String,
    pub identity: ItemIdentity,
    /// The texts and numbers in it.
    pub texts: Vec<String>,
}

/// Every item that the run's scripts have sent, oldest first.
#[derive(Clone, Default)]
pub struct SentItems {
    list: Vec<(SentItem, Completion)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completion {
    Done,
    /// It failed or was stopped after its request, or the process died.
    InDoubt,
}

/// The items that were sent before the running script began. Each stands for one item of this script, so that a list
/// with the same row twice is sent twice and no more.
pub struct EarlierSends {
    sent: SentItems,
    /// The indexes into `sent` that have each hash, of whatever kind.
    by_hash: HashMap<String, Vec<usize>>,
    used: HashSet<usize>,
    /// For those that an item of the current list is, by its key or else its values: that item's key.
    owners: HashMap<usize, String>,
}

impl Item {
    /// `list` is masked, since labels and hashes are stored.
    pub fn all(list: &[Value]) -> Vec<Self> {
        let texts: Vec<_> = list.iter().map(texts_of).collect();
        let mut counts = HashMap::<String, usize>::new();
        for text in texts.iter().flat_map(|texts| texts.iter().collect::<HashSet<_>>()) {
            *counts.entry(text.clone()).or_default() += 1;
        }
        let item = |(value, texts): (&Value, Vec<String>)| {
            let is_name = |text: &&String| counts[*text] == 1 && text.contains(char::is_alphabetic);
            let names: Vec<_> = texts.iter().filter(is_name).take(MAX_VALUES).collect();
            let mut shown: Vec<_> = names.iter().filter(|name| !name.contains("://")).copied().collect();
            if shown.is_empty() {
                shown = texts.iter().collect();
            }
            let label = shown.into_iter().take(2).map(String::as_str).collect::<Vec<_>>().join(" · ");
            let identity = ItemIdentity {
                key: short_hash(format!("item {value}").as_bytes()),
                values: names.iter().map(|name| short_hash(name.to_lowercase().as_bytes())).collect(),
            };
            Self { label: plain(&shorten(&label, MAX_LABEL)), identity, texts }
        };
        list.iter().zip(texts).map(item).collect()
    }
}

fn texts_of(value: &Value) -> Vec<String> {
    let inner: Box<dyn Iterator<Item = &Value>> = match value {
        Value::Null => return Vec::new(),
        Value::String(text) => return Vec::from_iter(Some(text.trim().to_owned()).filter(|text| !text.is_empty())),
        Value::Number(_) | Value::Bool(_) => return vec![value.to_string()],
        Value::Array(items) => Box::new(items.iter()),
        Value::Object(members) => Box::new(members.values()),
    };
    inner.flat_map(texts_of).take(MAX_TEXTS).collect()
}

impl SentItems {
    pub fn restore(&mut self, past: &[Event]) {
        let mut sending = HashMap::new();
        for event in past {
            let EventKind::ItemChanged { state, sent, .. } = &event.kind else { continue };
            match (sending.remove(&event.source.agent), sent) {
                (_, Some(sent)) => _ = sending.insert(event.source.agent, self.add((**sent).clone())),
                (Some(index), None) if *state == ItemState::Done => self.finish(index),
                _ => {}
            }
        }
    }

    /// Gives the index for [`Self::finish`].
    pub fn add(&mut self, item: SentItem) -> usize {
        self.list.push((item, Completion::InDoubt));
        self.list.len() - 1
    }

    pub fn finish(&mut self, index: usize) {
        self.list[index].1 = Completion::Done;
    }
}

impl EarlierSends {
    pub fn new(sent: SentItems) -> Self {
        let mut by_hash = HashMap::<_, Vec<_>>::new();
        for (index, (item, _)) in sent.list.iter().enumerate() {
            for hash in [&item.identity.key].into_iter().chain(&item.identity.values).chain(&item.request) {
                by_hash.entry(hash.clone()).or_default().push(index);
            }
        }
        Self { sent, by_hash, used: HashSet::new(), owners: HashMap::new() }
    }

    /// A corrected script may describe its items differently, or read them again after some were changed. So an item
    /// also counts as an earlier one if they share most of their values.
    pub fn compare_with(&mut self, items: &[Item]) {
        let mut owners = HashMap::new();
        for Item { identity, .. } in items {
            owners.extend(self.with_hash(&identity.key).map(|index| (index, identity.key.clone())));
        }
        for Item { identity, .. } in items {
            for index in identity.values.iter().flat_map(|value| self.with_hash(value)) {
                let earlier = &self.sent.list[index].0.identity.values;
                let shared = earlier.iter().filter(|value| identity.values.contains(value)).count();
                if shared * 2 > earlier.len().min(identity.values.len()) {
                    owners.entry(index).or_insert_with(|| identity.key.clone());
                }
            }
        }
        self.owners = owners;
    }

    /// The earlier send that `item` is, on `site` if that is known.
    pub fn of_item(&self, item: &ItemIdentity, site: Option<&str>) -> Option<usize> {
        let candidates = [&item.key].into_iter().chain(&item.values).flat_map(|hash| self.with_hash(hash));
        let mut owned = candidates.filter(|index| self.owners.get(index) == Some(&item.key));
        owned.find(|index| site.is_none_or(|site| self.sent.list[*index].0.site == site))
    }

    /// The earlier send that had this request or record to itself, and that no item of the list is known to be.
    pub fn of_request(&self, hashes: &[String]) -> Option<usize> {
        hashes.iter().find_map(|hash| match self.by_hash.get(hash)?.as_slice() {
            [index] if !self.used.contains(index) && !self.owners.contains_key(index) => Some(*index),
            _ => None,
        })
    }

    pub fn take(&mut self, index: usize) -> Completion {
        self.used.insert(index);
        self.sent.list[index].1
    }

    fn with_hash(&self, hash: &str) -> impl Iterator<Item = usize> {
        self.by_hash.get(hash).into_iter().flatten().copied().filter(|index| !self.used.contains(index))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// For each of `now`, whether it counts as sent, when the first `count` of `then` were.
    fn recognised(then: Value, count: usize, now: Value) -> Vec<bool> {
        let items = |list: &Value| Item::all(list.as_array().unwrap());
        let mut sent = SentItems::default();
        for item in items(&then).into_iter().take(count) {
            sent.add(SentItem { identity: item.identity, ..SentItem::default() });
        }
        let (mut earlier, now) = (EarlierSends::new(sent), items(&now));
        earlier.compare_with(&now);
        now.iter()
            .map(|item| earlier.of_item(&item.identity, None).map(|index| earlier.take(index)).is_some())
            .collect()
    }

    #[test]
    fn a_row_that_is_listed_twice_counts_twice() {
        assert_eq!(recognised(json!(["a", "a", "b"]), 1, json!(["a", "a", "b"])), [true, false, false]);
    }

    #[test]
    fn a_row_that_was_read_again_after_its_change_is_recognised() {
        let then = json!([{"sku": "A-1", "price": "1.00"}, {"sku": "B-2", "price": "1.08"}]);
        let now = json!([{"sku": "B-2", "price": "1.08"}, {"sku": "A-1", "price": "1.08"}]);
        assert_eq!(recognised(then, 1, now), [false, true]);
    }

    #[test]
    fn a_row_that_is_described_differently_is_recognised() {
        let then = json!([{"name": "Ada", "email": "a@x"}, {"name": "Bo", "email": "b@x"}]);
        assert_eq!(recognised(then, 1, json!(["a@x", "b@x"])), [true, false]);
    }

    #[test]
    fn one_shared_value_does_not_make_two_rows_the_same() {
        let then = json!([{"name": "Ada", "city": "Bonn"}, {"name": "Bo", "city": "Graz"}]);
        let now = json!([{"name": "Cy", "city": "Bonn"}, {"name": "Di", "city": "Linz"}]);
        assert_eq!(recognised(then, 2, now), [false, false]);
    }

    #[test]
    fn a_label_has_what_tells_an_item_from_the_others() {
        let list = [
            json!({"kind": "mug", "href": "https://a.example/1", "sku": "A-1", "name": "Blue", "note": "x"}),
            json!({"kind": "mug"}),
        ];
        let labels: Vec<_> = Item::all(&list).into_iter().map(|item| item.label).collect();
        assert_eq!(labels, ["A-1 · Blue", "mug"]);
    }
}
