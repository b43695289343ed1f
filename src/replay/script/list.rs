//! The list that `page.like` points at. On another day it has other rows, so it is described by what its rows share.

use serde::{Deserialize, Serialize};
use url::Url;

use crate::{
    protocol::{Element, Observation, TwinQuery, plain, shorten},
    replay::{
        LocateError, context,
        words::{matches, words},
    },
};

/// Everything that is given must match.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListTarget {
    pub role: String,
    /// Where each row has the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The path of its link, in which `*` is any one part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Its place, from 1, among those of its row that fit the keys above.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<usize>,
    /// Its nearest heading, where the page had another such list under another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heading: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frame: Option<String>,
}

impl ListTarget {
    pub fn of(example: &Element, page: &Observation) -> Self {
        let frame = example.frame.as_deref().map(TwinQuery::host);
        let mut list = Self { role: example.role.clone(), frame, ..Self::default() };
        list.place = list.place_of(example, page);
        let in_other_rows: Vec<_> = list.members(page).filter(|other| other.tag != example.tag).collect();
        let same_label = in_other_rows.iter().filter(|other| other.label == example.label).count();
        list.label = (same_label * 2 > in_other_rows.len()).then(|| example.label.clone());
        list.path = shared_path(example, &in_other_rows);
        list.place = None;
        list.place = list.place_of(example, page);

        let own = heading(example, page);
        let (under_own, elsewhere): (Vec<_>, Vec<_>) = list.members(page).partition(|it| heading(it, page) == own);
        // Each card may have a heading of its own.
        if under_own.len() > 1 && !elsewhere.is_empty() {
            list.heading = Some(own);
        }
        if list.place.is_none() && list.path.is_none() {
            list.label = Some(example.label.clone());
        }
        list
    }

    /// The first of the list.
    pub fn find<'a>(&self, page: &'a Observation) -> Result<&'a Element, LocateError> {
        self.members(page).next().ok_or_else(|| {
            let label = self.label.as_ref().map(|label| format!(" \"{label}\"")).unwrap_or_default();
            let path = self.path.as_ref().map(|path| format!(" to {path}")).unwrap_or_default();
            LocateError::Absent(plain(&shorten(&format!("no list has a {}{label}{path}", self.role), 200)))
        })
    }

    fn members<'a>(&self, page: &'a Observation) -> impl Iterator<Item = &'a Element> {
        page.elements.iter().filter(move |element| {
            self.fits(element)
                && (self.place.is_none() || self.place == self.place_of(element, page))
                && self.heading.as_ref().is_none_or(|wanted| matches(wanted, &words(&heading(element, page))))
        })
    }

    fn fits(&self, element: &Element) -> bool {
        let leads_to = |pattern: &String| {
            let (wanted, found) = (Vec::from_iter(pattern.split('/')), path_parts(element).unwrap_or_default());
            wanted.len() == found.len() && wanted.iter().zip(&found).all(|(a, b)| *a == "*" || a == b)
        };
        element.role.eq_ignore_ascii_case(&self.role)
            && element.frame.as_deref().map(TwinQuery::host) == self.frame
            && self.label.as_ref().is_none_or(|label| label.to_lowercase() == element.label.to_lowercase())
            && self.path.as_ref().is_none_or(leads_to)
    }

    /// `None` outside a row.
    fn place_of(&self, element: &Element, page: &Observation) -> Option<usize> {
        let mut row = page.elements.iter().filter(|other| other.context == element.context && self.fits(other));
        row.position(|other| other.tag == element.tag).filter(|_| !element.context.is_empty()).map(|at| at + 1)
    }
}

/// The example's path, with `*` for its numbers and for the part in which the links most like it differ.
fn shared_path(example: &Element, others: &[&Element]) -> Option<String> {
    let own = path_parts(example)?;
    let differences = others.iter().filter_map(|other| path_parts(other)).filter(|parts| parts.len() == own.len());
    let differences: Vec<Vec<_>> =
        differences.map(|parts| (0..own.len()).filter(|at| parts[*at] != own[*at]).collect()).collect();
    let commonest = differences.iter().max_by_key(|it| differences.iter().filter(|other| other == it).count());
    let varies =
        |at: usize| own[at].contains(|c: char| c.is_ascii_digit()) || commonest.is_some_and(|it| it.contains(&at));
    Some((0..own.len()).map(|at| if varies(at) { "*" } else { &own[at] }).collect::<Vec<_>>().join("/"))
}

fn path_parts(element: &Element) -> Option<Vec<String>> {
    Some(Url::parse(element.href.as_deref()?).ok()?.path().split('/').map(str::to_owned).collect())
}

fn heading(element: &Element, page: &Observation) -> String {
    context::twin(element, page).headings.pop().unwrap_or_default()
}
