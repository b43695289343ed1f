//! Chooses what a recipe keeps of an element, so that none of its twins is ever taken for it.

use std::collections::BTreeSet;

use super::{
    Target, context,
    target::{address, heading, is_hint, lead_to_one_place, row_or_line},
    words::{is_subset, join, words},
};
use crate::protocol::{Element, Observation, Twin, TwinQuery, Twins};

impl Target {
    /// Describes `element` uniquely. `stored` is the journal's list of twins on the whole page, without which only
    /// those in `page` count. If the action `sends` something, a link's address is not trusted.
    pub fn of(element: &Element, page: &Observation, stored: &[Twins], sends: bool) -> Self {
        let query = TwinQuery::like(element, page);
        let stored = stored.iter().find(|twins| twins.get(element.tag).is_some());
        let mut twins = stored.cloned().unwrap_or_else(|| context::twins(&query, page));
        // Under a filter, only tags are stored.
        for twin in twins.list.iter_mut().filter(|twin| **twin == Twin { tag: twin.tag, ..Twin::default() }) {
            if let Some(shown) = twin.tag.and_then(|tag| page.element(tag)) {
                *twin = context::twin(shown, page);
            }
        }
        let own = &twins.get(element.tag).cloned().unwrap_or_default();
        let base = Self {
            role: Some(element.role.clone()),
            label: element.label.clone(),
            frame: query.frame,
            ..Self::default()
        };
        let near = stable_text(&own.row).filter(|_| !context::is_section(element, page));
        if twins.count > 1 && (sends || !lead_to_one_place(&twins.list, page)) {
            return base
                .by_row_and_section(own, &twins, near, page)
                .unwrap_or_else(|| base.by_every_difference(own, &twins, page));
        }
        let href = address(own.href.as_deref(), page).filter(|_| !sends);
        let is_unstable = is_hint(&element.label) || words(&element.label).iter().any(|word| word.is_volatile);
        if href.is_some() && (twins.count > 1 || (is_unstable && near.is_none())) {
            return Self { href, ..base };
        }
        let heading = heading(own).filter(|heading| !heading.starts_with("# ")).and_then(stable_text);
        Self { href: href.filter(|_| near.is_some() || heading.is_some()), near, heading, ..base }
    }

    /// By its row and its section, if those single it out.
    fn by_row_and_section(&self, own: &Twin, twins: &Twins, near: Option<String>, page: &Observation) -> Option<Self> {
        // A card's own heading is part of its row already.
        let outer = |twin: &Twin| {
            let row = words(&twin.row);
            twin.headings.iter().filter(|heading| !is_subset(&words(heading), &row)).cloned().collect::<Vec<_>>()
        };
        let needs_section = twins.list.iter().any(|twin| outer(twin) != outer(own));
        let rows = [
            (stable_text(&own.row), None),
            (stable_text(&own.line), near.clone()),
            (full_text(&own.row), None),
            (full_text(&own.line), near),
        ];
        let sections = [None, section(own, twins, stable_text), section(own, twins, full_text)];
        let mut candidates =
            rows.iter().enumerate().filter(|(at, (row, _))| *at == 0 || row.is_some()).flat_map(|(_, (row, near))| {
                let sections = sections.iter().filter(|section| section.is_some() || !needs_section);
                sections.map(|section| Self {
                    row: row.clone(),
                    near: near.clone(),
                    section: section.clone(),
                    ..self.clone()
                })
            });
        candidates.find(|target| target.matching(twins, page) == [own])
    }

    /// By every property in which any twin differs, since one alone may only reflect its position.
    fn by_every_difference(&self, own: &Twin, twins: &Twins, page: &Observation) -> Self {
        let remaining = |target: &Self| target.matching(twins, page).len();
        let if_distinctive =
            |key: Self| Some(key).filter(|key| (1..twins.list.len()).contains(&remaining(key))).unwrap_or_default();
        let none = Self::default;
        let text = |text: Option<String>| Some(text.unwrap_or_default());
        let row = if_distinctive(Self { row: text(full_text(row_or_line(own))), ..none() }).row;
        let mut target = Self {
            row: row.or_else(|| stable_text(&own.row)),
            section: section(own, twins, full_text),
            href: if_distinctive(Self { href: text(address(own.href.as_deref(), page)), ..none() }).href,
            form: if_distinctive(Self { form: text(address(own.form.as_deref(), page)), ..none() }).form,
            ..self.clone()
        };
        let names: BTreeSet<_> = twins.list.iter().flat_map(|twin| twin.fields.keys()).collect();
        let (attributes, sent): (Vec<_>, Vec<_>) = names.into_iter().partition(|name| name.starts_with('@'));
        for name in sent.into_iter().chain(attributes) {
            let mut narrower = target.clone();
            narrower.fields.insert(name.clone(), own.fields.get(name).cloned().unwrap_or_default());
            if remaining(&narrower) < remaining(&target) {
                // An id such as "row-2" passes to another row when one is added or removed.
                target = Self { count: name.starts_with('@').then_some(twins.count), ..narrower };
            }
        }
        let by_title = Self { under: text(full_text(&own.title)), ..none() };
        target.under = if_distinctive(by_title).under;
        let rest = target.matching(twins, page);
        let place = rest.iter().position(|twin| *twin == own).unwrap_or_default();
        Self { nth: (rest.len() > 1).then_some((place + 1, rest.len())), ..target }
    }
}

/// Its headings, without an outermost one that all share. `None` if no twin has others.
fn section(own: &Twin, twins: &Twins, wording: fn(&str) -> Option<String>) -> Option<String> {
    twins.list.iter().find(|twin| twin.headings != own.headings)?;
    let is_shared =
        own.headings.len() > 1 && twins.list.iter().all(|twin| twin.headings.first() == own.headings.first());
    let parts =
        own.headings.iter().skip(is_shared.into()).map(|heading| wording(heading).unwrap_or_else(|| "*".into()));
    Some(parts.collect::<Vec<_>>().join(" > "))
}

fn stable_text(text: &str) -> Option<String> {
    Some(join(words(text).iter().filter(|word| !word.is_volatile))).filter(|text| !text.is_empty())
}

fn full_text(text: &str) -> Option<String> {
    Some(join(&words(text))).filter(|text| !text.is_empty())
}
