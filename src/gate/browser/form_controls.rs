//! Notes a form's controls before an action that may send it, since a page cannot be asked while its navigation is held.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use super::{
    Browser,
    error::{PageError, PageResult},
};
use crate::protocol::{ActionKind, Observation};

/// A control that the page shows, from `formControls` in `form_values.js`. Radio buttons or checkboxes of one name are one.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Control {
    pub name: String,
    pub id: String,
    pub label: String,
    pub kind: ControlKind,
    /// A number that tells its form from others, or 0.
    pub form: u32,
    /// Where its form goes.
    pub action: String,
    /// What it would have sent before it was edited.
    pub loaded: Vec<String>,
    pub current: Vec<String>,
    /// Each option's value and name.
    pub options: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ControlKind {
    #[default]
    Text,
    /// Its values stay in the page. `loaded` says only whether it was filled.
    Secret,
    /// It sends one of its options.
    List,
    /// It sends those of its options that are chosen, and so perhaps nothing.
    Choices,
    Checkbox,
}

impl Browser {
    /// The current tab's requests carry these controls until its next action or document.
    pub(super) async fn note_controls(&mut self, kind: &ActionKind<'_>, seen: &Observation) -> PageResult<()> {
        let target = match *kind {
            ActionKind::Click { id, .. } | ActionKind::Select { id, .. } | ActionKind::Upload { id, .. } => {
                Some((Some(id), None))
            }
            ActionKind::Type { id, text, submit: Some(true), .. } => Some((Some(id), Some(text))),
            ActionKind::Press { .. } | ActionKind::ClickAt { .. } => Some((None, None)),
            // What was noted may be of another record by now.
            ActionKind::Type { .. } | ActionKind::Drag { .. } => None,
            _ if kind.only_leaves_page() => None,
            _ => return Ok(()),
        };
        let shared = self.shared.clone();
        let is_wanted = self.may_label_fields() && shared.policy.as_ref().is_some_and(|policy| policy.may_hold());
        let mut controls = Vec::new();
        if let (Some((tag, text)), Ok(page)) = (target.filter(|_| is_wanted), self.seen_page(seen)) {
            let element = tag.and_then(|tag| page.element(tag));
            let (world, number) =
                element.map_or_else(|| (page.focus.clone(), None), |(world, number)| (world, Some(number)));
            let mut argument = json!({"number": number});
            text.into_iter().for_each(|text| argument["text"] = text.into());
            controls = match world.call("formControls", argument).await {
                Err(error @ (PageError::Timeout | PageError::Gone)) => return Err(error),
                described => described.unwrap_or_default(),
            };
        }
        shared.change(|state| state.tab_mut(&state.current.clone()).map(|tab| tab.controls = Arc::from(controls)));
        Ok(())
    }

    /// A library's filter keeps text out of the journal, and has not seen this text.
    pub(super) fn may_label_fields(&self) -> bool {
        self.shared.settings.filters.is_empty()
    }
}
