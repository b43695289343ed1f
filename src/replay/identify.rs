//! Chooses what a recipe keeps of an element, so that none of its twins is ever taken for it.

use std::collections::BTreeSet;

use super::{
    Target,
    surroundings::{self, join, within, words},
    target::{address, heading, is_hint, lead_to_one_place, row_or_line},
};
use crate::protocol::{Element, Observation, Twin, TwinQuery, Twins};

impl Target {
    /// What singles `element` out. `stored` is what the journal has of the whole page, without which
    /// `page` must do. A link's address is not trusted where it `sends`.
    pub fn of(element: &Element, page: &Observation, stored: &[Twins], sends: bool) -> Self {
        let query = TwinQuery::like(element, page);
        let stored = stored.iter().find(|twins| twins.get(element.tag).is_some());
        let mut twins = stored.cloned().unwrap_or_else(|| surroundings::twins(&query, page));
        // Under a filter, only tags are stored.
        for twin in twins.list.iter_mut().filter(|twin| **twin == Twin { tag: twin.tag, ..Twin::default() }) {
            if let Some(shown) = twin.tag.and_then(|tag| page.element(tag)) {
                *twin = surroundings::twin(shown, page);
            }
        }
        let own = &twins.get(element.tag).cloned().unwrap_or_default();
        let plain = Self {
            role: Some(element.role.clone()),
            label: element.label.clone(),
            frame: query.frame,
            ..Self::default()
        };
        let near = lasting(&own.row).filter(|_| !surroundings::is_section(element, page));
        if twins.count > 1 && (sends || !lead_to_one_place(&twins.list, page)) {
            return plain.by_text(own, &twins, near, page).unwrap_or_else(|| plain.by_all(own, &twins, page));
        }
        let href = address(own.href.as_deref(), page).filter(|_| !sends);
        let is_unsteady = is_hint(&element.label) || words(&element.label).iter().any(|word| word.passing);
        if href.is_some() && (twins.count > 1 || (is_unsteady && near.is_none())) {
            return Self { href, ..plain };
        }
        let heading = heading(own).filter(|heading| !heading.starts_with("# ")).and_then(lasting);
        Self { href: href.filter(|_| near.is_some() || heading.is_some()), near, heading, ..plain }
    }

    /// By its row and its section, if those single it out.
    fn by_text(&self, own: &Twin, twins: &Twins, near: Option<String>, page: &Observation) -> Option<Self> {
        // A card's own heading is part of its row already.
        let outer = |twin: &Twin| {
            let row = words(&twin.row);
            twin.headings.iter().filter(|heading| !within(&words(heading), &row)).cloned().collect::<Vec<_>>()
        };
        let needs_section = twins.list.iter().any(|twin| outer(twin) != outer(own));
        let rows = [
            (lasting(&own.row), None),
            (lasting(&own.line), near.clone()),
            (whole(&own.row), None),
            (whole(&own.line), near),
        ];
        let sections = [None, section(own, twins, lasting), section(own, twins, whole)];
        let mut tries =
            rows.iter().enumerate().filter(|(at, (row, _))| *at == 0 || row.is_some()).flat_map(|(_, (row, near))| {
                let sections = sections.iter().filter(|section| section.is_some() || !needs_section);
                sections.map(|section| Self {
                    row: row.clone(),
                    near: near.clone(),
                    section: section.clone(),
                    ..self.clone()
                })
            });
        tries.find(|target| target.fitting(twins, page) == [own])
    }

    /// By all in which any twin differs, since each of these alone may only reflect its place.
    fn by_all(&self, own: &Twin, twins: &Twins, page: &Observation) -> Self {
        let left = |target: &Self| target.fitting(twins, page).len();
        let telling =
            |key: Self| Some(key).filter(|key| (1..twins.list.len()).contains(&left(key))).unwrap_or_default();
        let (none, text) = (Self::default, |text: Option<String>| Some(text.unwrap_or_default()));
        let row = telling(Self { row: text(whole(row_or_line(own))), ..none() }).row;
        let mut target = Self {
            row: row.or_else(|| lasting(&own.row)),
            section: section(own, twins, whole),
            href: telling(Self { href: text(address(own.href.as_deref(), page)), ..none() }).href,
            form: telling(Self { form: text(address(own.form.as_deref(), page)), ..none() }).form,
            ..self.clone()
        };
        let names: BTreeSet<_> = twins.list.iter().flat_map(|twin| twin.fields.keys()).collect();
        let (attributes, sent): (Vec<_>, Vec<_>) = names.into_iter().partition(|name| name.starts_with('@'));
        for name in sent.into_iter().chain(attributes) {
            let mut narrower = target.clone();
            narrower.fields.insert(name.clone(), own.fields.get(name).cloned().unwrap_or_default());
            if left(&narrower) < left(&target) {
                // An id such as "row-2" passes to another row when one is added or removed.
                target = Self { count: name.starts_with('@').then_some(twins.count), ..narrower };
            }
        }
        let by_title = Self { under: text(whole(&own.title)), ..none() };
        target.under = telling(by_title).under;
        let rest = target.fitting(twins, page);
        let place = rest.iter().position(|twin| *twin == own).unwrap_or_default();
        Self { nth: (rest.len() > 1).then_some((place + 1, rest.len())), ..target }
    }
}

/// Its headings, less an outermost one that all share. `None` if no twin has others.
fn section(own: &Twin, twins: &Twins, wording: fn(&str) -> Option<String>) -> Option<String> {
    twins.list.iter().find(|twin| twin.headings != own.headings)?;
    let is_shared =
        own.headings.len() > 1 && twins.list.iter().all(|twin| twin.headings.first() == own.headings.first());
    let parts =
        own.headings.iter().skip(is_shared.into()).map(|heading| wording(heading).unwrap_or_else(|| "*".into()));
    Some(parts.collect::<Vec<_>>().join(" > "))
}

fn lasting(text: &str) -> Option<String> {
    Some(join(words(text).iter().filter(|word| !word.passing))).filter(|text| !text.is_empty())
}

fn whole(text: &str) -> Option<String> {
    Some(join(&words(text))).filter(|text| !text.is_empty())
}
