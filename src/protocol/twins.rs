//! The elements of a whole page that have one role and label, and what tells them apart.

use std::{collections::BTreeMap, ops::Not};

use serde::{Deserialize, Serialize};
use url::Url;

use super::{Element, Observation, Tag, one_line};

/// Roles that a redesign swaps freely. A password field is in no family, so a secret stays hidden.
const FAMILIES: [&[&str]; 3] = [
    &["button", "submit", "image", "clickable"],
    &["textbox", "text", "search", "searchbox", "email", "tel", "url", "number"],
    &["checkbox", "switch"],
];
/// How many twins that read differently from the element acted on are stored with it.
const MAX_STORED: usize = 12;

/// What twins have in common.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TwinQuery {
    /// With none, any role will do.
    pub roles: Vec<String>,
    pub label: String,
    /// The host of their frame, where that is not the page's own.
    pub frame: Option<String>,
    /// Those that are in the observation.
    pub seen: Vec<Tag>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Twins {
    /// In the page's order, with frames last.
    pub list: Vec<Twin>,
    /// How many were found, which is more than a stored `list` may hold.
    pub count: usize,
    /// A frame could not be read, or there were too many, so there may be others.
    #[serde(skip_serializing_if = "Not::not")]
    pub partial: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Twin {
    /// Absent if it is not in the observation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<Tag>,
    /// The text of its row, item or card, without that of buttons and fields.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub row: String,
    /// The text beside it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub line: String,
    /// The last text before it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub title: String,
    /// Outermost first. The page's own title begins with `# `.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub headings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub href: Option<String>,
    /// The address that its form is sent to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub form: Option<String>,
    /// Its form's hidden fields, and under names that begin with `@`, attributes.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub fields: BTreeMap<String, String>,
}

impl TwinQuery {
    pub fn new(role: Option<&str>, label: &str, frame: Option<String>, page: &Observation) -> Self {
        let role = role.map(str::to_lowercase);
        let roles = match FAMILIES.iter().find(|family| role.as_deref().is_some_and(|role| family.contains(&role))) {
            Some(family) => family.iter().map(|role| (*role).into()).collect(),
            None => role.into_iter().collect(),
        };
        let normalise = |label: &str| one_line(label).to_lowercase();
        let query = Self { roles, label: label.into(), frame, seen: Vec::new() };
        let wanted = normalise(label);
        let seen =
            page.elements.iter().filter(|element| query.is_of_kind(element) && normalise(&element.label) == wanted);
        Self { seen: seen.map(|element| element.tag).collect(), ..query }
    }

    pub fn like(element: &Element, page: &Observation) -> Self {
        Self::new(Some(&element.role), &element.label, element.frame.as_deref().map(Self::host), page)
    }

    /// Whether it has the role and the frame.
    pub fn is_of_kind(&self, element: &Element) -> bool {
        (self.roles.is_empty() || self.roles.contains(&element.role))
            && element.frame.as_deref().map(Self::host) == self.frame
    }

    /// What `frame` holds for a frame of this origin.
    pub fn host(origin: &str) -> String {
        Url::parse(origin).ok().and_then(|url| url.host_str().map(str::to_owned)).unwrap_or_else(|| origin.into())
    }
}

impl Twins {
    pub fn get(&self, tag: Tag) -> Option<&Twin> {
        self.list.iter().find(|twin| twin.tag == Some(tag))
    }

    /// What is worth storing of an action on `tag`: the twins that are most like it, and only the
    /// fields in which one of them differs.
    pub fn closest_to(mut self, tag: Tag) -> Option<Self> {
        let own = self.get(tag)?.clone();
        let unshared =
            |own: &str, other: &str| own.split(' ').filter(|word| !other.split(' ').any(|it| it == *word)).count();
        let distance = |twin: &Twin| {
            (unshared(&own.row, &twin.row), twin.headings != own.headings, unshared(&own.line, &twin.line))
        };
        let mut distances: Vec<_> = self.list.iter().map(distance).zip(0..).collect();
        distances.sort_unstable();
        let alike = distances.partition_point(|(distance, _)| *distance == (0, false, 0));
        let mut kept: Vec<usize> = distances.iter().take(alike + MAX_STORED).map(|(_, place)| *place).collect();
        // One under another heading shows that the headings matter. Each card may have one of its own.
        let outer = |twin: &Twin| twin.headings.split_last().map(|(_, outer)| outer.to_vec());
        kept.extend(self.list.iter().position(|twin| outer(twin) != outer(&own)));
        kept.extend(self.list.iter().position(|twin| twin.headings != own.headings));
        self.list = (0..).zip(self.list).filter(|(place, _)| kept.contains(place)).map(|(_, twin)| twin).collect();
        let mut shared = own.fields;
        shared.retain(|name, value| self.list.iter().all(|twin| twin.fields.get(name) == Some(value)));
        self.list.iter_mut().for_each(|twin| twin.fields.retain(|name, _| !shared.contains_key(name)));
        Some(self)
    }
}
