//! A script as a step of a recipe. Its code is the step's one argument.
//!
//! | Where | What |
//! |---|---|
//! | `choose` | Which scripts of a run a replay repeats |
//! | `stored` | What a stored script did |
//! | `code`, `parameters`, `tokens` | Reading and rewriting the code |
//! | `list` | The lists that `page.like` points at |

pub(super) mod choose;
pub(super) mod code;
mod list;
pub(super) mod parameters;
pub(super) mod stored;
#[cfg(test)]
mod tests;
mod tokens;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use self::list::ListTarget;
use super::{LocateError, Target};
use crate::protocol::{Element, Observation, Tag, Twins};

/// What a script's step has besides its code. The numbers are those that stand in the code.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ScriptOptions {
    pub on_failure: OnFailure,
    /// The elements of `page.tag`.
    pub tags: BTreeMap<String, Target>,
    /// The lists of `page.like`.
    pub lists: BTreeMap<String, ListTarget>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnFailure {
    #[default]
    Stop,
    /// The later steps run, and the replay then counts as failed.
    Continue,
    Ignore,
}

impl ScriptOptions {
    /// Describes the elements that `code` names on `page`. `twins` are those that its outcome holds.
    pub(super) fn of(code: &str, page: &Observation, twins: &[Twins]) -> Self {
        let mut options = Self::default();
        for tag_use in code::tag_uses(code) {
            let Some(element) = tag_use.tag.and_then(|tag| page.element(Tag(tag))) else { continue };
            let number = element.tag.0.to_string();
            if tag_use.is_like {
                options.lists.insert(number, ListTarget::of(element, page));
            } else {
                options.tags.insert(number, Target::of(element, page, twins, true));
            }
        }
        options
    }

    /// A call in `code` whose element is not described, as it is written there.
    pub(super) fn undescribed(&self, code: &str) -> Option<String> {
        code::tag_uses(code).into_iter().find_map(|tag_use| {
            let number = tag_use.tag.map(|tag| tag.to_string()).unwrap_or_default();
            let (name, is_described) = match tag_use.is_like {
                true => ("like", self.lists.contains_key(&number)),
                false => ("tag", self.tags.contains_key(&number)),
            };
            (!is_described).then(|| format!("page.{name}({})", &code[tag_use.span]))
        })
    }

    /// `code` with the tags that its elements have on `page`. `find` is called for each of `tags`, in order.
    pub(super) fn retag<'a>(
        &self,
        code: &str,
        page: &Observation,
        mut find: impl FnMut(&Target) -> Result<&'a Element, LocateError>,
    ) -> Result<String, LocateError> {
        let mut found = BTreeMap::new();
        for (number, target) in &self.tags {
            found.insert((false, number.clone()), find(target)?.tag);
        }
        for (number, list) in &self.lists {
            found.insert((true, number.clone()), list.find(page)?.tag);
        }
        let edits = code::tag_uses(code).into_iter().map(|tag_use| {
            let now = tag_use.tag.and_then(|tag| found.get(&(tag_use.is_like, tag.to_string())));
            let unknown = || LocateError::Unclear("the script names a tag that the recipe does not describe".into());
            Ok((tag_use.span, now.ok_or_else(unknown)?.0.to_string()))
        });
        Ok(code::edited(code, edits.collect::<Result<Vec<_>, _>>()?))
    }
}
