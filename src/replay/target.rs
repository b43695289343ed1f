//! A recipe's description of an element, and the search for it among its twins (elements with the same role and label)
//! on a page that may have changed. If the match is not certain, nothing is found.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, de::Error};
use url::{Position, Url};

use super::{
    context,
    words::{Word, is_subset, matches, words},
};
use crate::protocol::{Element, ElementKind, Observation, Twin, TwinQuery, Twins, plain, shorten};

/// Everything that is given must match, except `near` and `heading`. An empty text means that there was none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Target {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    pub label: String,
    /// The words of its row, where the page had others like it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row: Option<String>,
    /// The words of its row, where they did not have to tell it from others. They pick among others
    /// that have appeared, and rule out one whose row is plainly another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub near: Option<String>,
    /// Its headings, outermost first and separated by `>`, where others like it had other ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub section: Option<String>,
    /// Its nearest heading, which is to `section` as `near` is to `row`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heading: Option<String>,
    /// The last text before it, or its nearest heading.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub under: Option<String>,
    /// With `near` or `heading`, it is enough that either this or they match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub href: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub form: Option<String>,
    /// Some of [`Twin::fields`].
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub fields: BTreeMap<String, String>,
    /// The host of its frame, where that is not the page's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frame: Option<String>,
    /// How many the page had with its role and label, where an attribute tells it from them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<usize>,
    /// Its index, from 1, among the twins that nothing tells apart, and their number.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "nth")]
    pub nth: Option<(usize, usize)>,
}

fn nth<'de, D: Deserializer<'de>>(value: D) -> Result<Option<(usize, usize)>, D::Error> {
    Option::deserialize(value).map_err(|_| D::Error::custom("this must be a place and a count, such as [2, 3]"))
}

#[derive(Clone, Debug, PartialEq)]
pub enum LocateError {
    /// It may yet appear, or load when the page is scrolled.
    Absent(String),
    Unclear(String),
    /// It is the twin at `place`, which the observation does not reach.
    OutOfView {
        name: String,
        query: Box<TwinQuery>,
        place: usize,
    },
}

impl LocateError {
    pub fn why(self) -> String {
        match self {
            Self::Absent(why) | Self::Unclear(why) => why,
            Self::OutOfView { name, .. } => format!("the {name} is covered, or cannot be scrolled into view"),
        }
    }
}

impl Target {
    /// What to ask the page for before [`Target::find`].
    pub fn query(&self, page: &Observation) -> TwinQuery {
        let mut query = TwinQuery::new(self.role.as_deref(), &self.label, self.frame.clone(), page);
        let own = words(&self.label);
        // "Basket (2)" is still the basket, and an icon is named after its class.
        let is_renamed = |element: &&Element| {
            let found = words(&element.label);
            self.leads_to(element.href.as_deref(), page)
                && ((is_hint(&self.label) && is_hint(&element.label))
                    || (is_subset(&own, &found) && is_subset(&found, &own)))
        };
        let others = page.elements.iter().filter(|it| query.is_of_kind(it) && !query.seen.contains(&it.tag));
        query.seen.extend(others.filter(is_renamed).map(|element| element.tag).collect::<Vec<_>>());
        query
    }

    pub fn find<'a>(&self, page: &'a Observation, twins: &Twins) -> Result<&'a Element, LocateError> {
        let name = self.name();
        let mut found = self.matching(twins, page);
        if found.is_empty() {
            found = twins.list.iter().filter(|twin| self.matches(twin, page, true)).collect();
        }
        let is_sole = twins.list.len() == 1;
        found.retain(|twin| self.leads_to(twin.href.as_deref(), page) || self.is_near(twin, page, is_sole));
        let unclear = |why: String| Err(LocateError::Unclear(why));
        let twin = match (&found[..], self.nth, self.count) {
            ([], ..) => return Err(LocateError::Absent(format!("there is no {name}"))),
            _ if twins.partial => return unclear(format!("not all of the page could be searched for another {name}")),
            (_, _, Some(count)) if count != twins.count => {
                return unclear(format!("{count} elements were like the {name}, and now {} are", twins.count));
            }
            (_, Some((place, count)), _) if count != found.len() || !(1..=count).contains(&place) => {
                return unclear(format!("{count} elements were a {name}, and now {} are", found.len()));
            }
            ([first, ..], Some((place, _)), _) if found.iter().all(|twin| are_alike(first, twin)) => found[place - 1],
            (_, Some(_), _) => return unclear(format!("only its place tells the {name} from others that differ")),
            ([only], None, _) => only,
            ([first, ..], None, _) if lead_to_one_place(found.iter().copied(), page) => {
                found.iter().find(|twin| twin.tag.is_some()).unwrap_or(first)
            }
            _ => return unclear(format!("{} elements could be the {name}", found.len())),
        };
        element(twin, page).ok_or_else(|| {
            let place = twins.list.iter().position(|other| std::ptr::eq(other, twin)).unwrap_or_default();
            LocateError::OutOfView { name, query: self.query(page).into(), place }
        })
    }

    /// Whether `picked` is this element under another name: it has the same context, and none of its
    /// `twins` has. Only where it has none may its heading have been reworded too.
    pub fn is_renamed_to(&self, picked: &Element, page: &Observation, twins: &Twins) -> bool {
        let renamed = Self { heading: self.heading.clone().filter(|_| twins.count > 1), ..self.clone() };
        renamed.find(page, twins).is_ok_and(|found| found.tag == picked.tag)
    }

    /// Such as `button "Delete" in the row "Ana"`.
    pub fn name(&self) -> String {
        let places = [
            ("in the row", &self.row),
            ("near", &self.near),
            ("under", &self.section),
            ("under", &self.heading),
            ("under", &self.under),
        ];
        let quoted = |text: &str| format!("\"{}\"", plain(&shorten(text, 80)));
        let places = places.into_iter().filter_map(|(how, text)| {
            Some(format!(" {how} {}", quoted(text.as_ref().filter(|text| !text.is_empty())?)))
        });
        format!(
            "{} {}{}",
            plain(self.role.as_deref().unwrap_or("element")),
            quoted(&self.label),
            places.collect::<String>()
        )
    }

    /// Text that the page shows at it, for a search beyond the view.
    pub fn landmark(&self) -> String {
        let longest =
            self.row.as_deref().and_then(|row| words(row).into_iter().rev().max_by_key(|word| word.text.len()));
        longest.map(|word| word.text).or_else(|| self.under.clone()).unwrap_or_else(|| self.label.clone())
    }

    pub(super) fn matching<'a>(&self, twins: &'a Twins, page: &Observation) -> Vec<&'a Twin> {
        twins.list.iter().filter(|twin| self.matches(twin, page, false)).collect()
    }

    /// With `as_shown`, rows and titles are read from the page text, which is where people and older
    /// journals take them from. A twin that is not in that text counts if it has the words at all.
    fn matches(&self, twin: &Twin, page: &Observation, as_shown: bool) -> bool {
        let shown = element(twin, page).filter(|_| as_shown).map(|element| context::twin(element, page));
        let has = |wanted: &str, texts: fn(&Twin) -> [&str; 2]| match words(wanted).as_mut_slice() {
            [] if !wanted.contains('*') => words(texts(twin)[0]).is_empty(),
            wanted if as_shown && twin.tag.is_none() => {
                // The last word of a long text may be cut.
                let whole = &wanted[..wanted.len() - usize::from(wanted.len() > 8)];
                is_subset(whole, &words(&texts(twin).join(" ")))
            }
            _ => [twin].into_iter().chain(&shown).flat_map(texts).any(|text| matches(wanted, &words(text))),
        };
        let is_address =
            |wanted: &str, found: &Option<String>| address(found.as_deref(), page).unwrap_or_default() == wanted;
        let href = self.href.as_ref().filter(|_| self.near.is_none() && self.heading.is_none());
        self.row.as_ref().is_none_or(|row| has(row, |twin| [row_or_line(twin), &twin.line]))
            && self.section.as_ref().is_none_or(|section| is_in_section(section, twin))
            && self
                .under
                .as_ref()
                .is_none_or(|title| has(title, |twin| [&twin.title, heading(twin).unwrap_or_default()]))
            && href.is_none_or(|href| is_address(href, &twin.href))
            && self.form.as_ref().is_none_or(|form| is_address(form, &twin.form))
            && self.fields.iter().all(|(name, value)| twin.fields.get(name).map_or("", String::as_str) == value)
    }

    /// Whether `near` and `heading` allow it. One that has no twin need only not be plainly another.
    fn is_near(&self, twin: &Twin, page: &Observation, is_sole: bool) -> bool {
        let element = element(twin, page);
        let allows = |then: &str, now: &[Word]| match is_sole {
            true => is_subset(&words(then), now) || is_subset(now, &words(then)),
            false => matches(then, now),
        };
        let in_row = |near: &str| {
            let shown = element.map(|element| context::row(element, page)).filter(|row| !row.is_empty());
            // Outside a row, the words beside a field are those of whatever follows it.
            let is_field = element.is_some_and(|element| element.kind == ElementKind::Field);
            // One that is out of view is judged once it has been scrolled to.
            (is_sole && element.is_none())
                || allows(near, &words(if is_field { &twin.row } else { row_or_line(twin) }))
                || shown.is_some_and(|row| matches(near, &row))
        };
        let is_under = |then: &str| match heading(twin) {
            Some(now) if is_sole && now.starts_with("# ") => true,
            now => now.map_or(is_sole, |now| matches(then, &words(now))),
        };
        self.near.as_deref().is_none_or(in_row) && self.heading.as_deref().is_none_or(is_under)
    }

    fn leads_to(&self, link: Option<&str>, page: &Observation) -> bool {
        self.href.is_some() && self.href == address(link, page)
    }
}

fn element<'a>(twin: &Twin, page: &'a Observation) -> Option<&'a Element> {
    page.element(twin.tag?)
}

pub(super) fn heading(twin: &Twin) -> Option<&str> {
    twin.headings.last().map(String::as_str)
}

pub(super) fn row_or_line(twin: &Twin) -> &str {
    if twin.row.is_empty() { &twin.line } else { &twin.row }
}

/// Whether its innermost headings are those of `section`. A subsection is another section.
fn is_in_section(section: &str, twin: &Twin) -> bool {
    let mut found = twin.headings.iter().rev();
    match section.trim() {
        "" => found.next().is_none(),
        _ => section.rsplit(" > ").all(|wanted| found.next().is_some_and(|found| matches(wanted, &words(found)))),
    }
}

/// Whether nothing that a person sees or that a click sends tells them apart.
fn are_alike(one: &Twin, other: &Twin) -> bool {
    let sent = |twin: &Twin| twin.fields.clone().into_iter().filter(|(name, _)| !name.starts_with('@'));
    let (row, other_row) = (words(&one.row), words(&other.row));
    (is_subset(&row, &other_row) && is_subset(&other_row, &row))
        && (&one.headings, &one.href, &one.form) == (&other.headings, &other.href, &other.form)
        && sent(one).eq(sent(other))
}

pub(super) fn is_hint(label: &str) -> bool {
    label.starts_with('(') && label.ends_with(')')
}

/// Where a link or a form leads, without the page's own origin. `None` where a script must be doing the work.
pub(super) fn address(full: Option<&str>, page: &Observation) -> Option<String> {
    let (link, here) = (Url::parse(full?).ok()?, Url::parse(&page.url).ok()?);
    let stays =
        link[..Position::AfterQuery] == here[..Position::AfterQuery] && link.fragment().is_none_or(str::is_empty);
    let start = if link.origin() == here.origin() { Position::BeforePath } else { Position::BeforeScheme };
    (link.has_host() && !stays).then(|| link[start..].to_owned())
}

pub(super) fn lead_to_one_place<'a>(links: impl IntoIterator<Item = &'a Twin>, page: &Observation) -> bool {
    let mut addresses = links.into_iter().map(|link| address(link.href.as_deref(), page));
    let first = addresses.next().flatten();
    first.is_some() && addresses.all(|other| other == first)
}
