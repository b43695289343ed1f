//! What a page has yet to send: a form's fields, and an autosave.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Browser, Control};
use crate::protocol::{Observation, Tag};

const AUTOSAVE_POLL: Duration = Duration::from_millis(50);

/// What submitting a form would send, unless a script changes it.
#[derive(Clone, Debug, Deserialize)]
pub struct FormRequest {
    pub method: String,
    pub url: String,
    pub fields: Vec<(String, String)>,
    /// The names of its password and code fields.
    pub secret: Vec<String>,
    pub controls: Vec<Control>,
}

impl Browser {
    /// `submitter` is a button, or a field in which Enter is pressed. `entries` are yet to be typed or chosen.
    pub async fn form_request(
        &mut self,
        seen: &Observation,
        submitter: Tag,
        entries: &[(Tag, &str)],
    ) -> Option<FormRequest> {
        // A dialog blocks every call to its page.
        self.shared.current_tab().ok().filter(|tab| tab.dialog.is_none())?;
        let page = self.seen_page(seen).ok()?;
        let (world, number) = page.element(submitter)?;
        let entry = |(tag, text): &(Tag, &str)| {
            let (_, number) = page.element(*tag).filter(|(other, _)| other.serial == world.serial)?;
            Some(json!({"number": number, "text": text}))
        };
        let entries: Vec<_> = entries.iter().filter_map(entry).collect();
        let argument = json!({"number": number, "entries": entries, "labels": self.may_label_fields()});
        world.call("formRequest", argument).await.ok()?
    }

    /// Waits for the timers and requests that edits have started, in every tab. The time in which
    /// a request is held does not count towards `limit`.
    pub async fn await_autosave(&self, limit: Duration) {
        let is_open = |id: &str| self.shared.read(|state| state.tab(id).is_some_and(|tab| tab.dialog.is_none()));
        let pages = self.pages.iter().filter(|(id, _)| is_open(id));
        let saving = async {
            for world in pages.flat_map(|(_, page)| page.used_frames()) {
                while world.call("isSaving", Value::Null).await.unwrap_or(false) {
                    tokio::time::sleep(AUTOSAVE_POLL).await;
                }
            }
        };
        self.shared.connection.clock.timeout(limit, saving).await;
    }
}
