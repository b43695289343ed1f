//! Choosing from lists, and giving files to a page.

use std::time::Duration;

use chromiumoxide_cdp::cdp::browser_protocol::{
    dom::{BackendNodeId, SetFileInputFilesParams},
    page::SetInterceptFileChooserDialogParams,
};
use serde::Deserialize;
use serde_json::json;

use super::{
    Browser,
    error::{PageError, PageResult},
    page::ElementRef,
    pointer::{AimResult, aim},
};
use crate::protocol::{Button, plain};

const CHOOSER_TIME: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
struct OptionMatch {
    chosen: String,
    #[serde(default)]
    number: u32,
    #[serde(default)]
    revision: u32,
}

impl Browser {
    /// Chooses in a `<select>`, and returns the option's label.
    pub(super) async fn select(&self, target: &ElementRef, option: &str) -> PageResult<String> {
        aim(target, AimResult::ToPoint).await?;
        let choice =
            target.world.call::<OptionMatch>("chooseOption", target.argument_with(json!({"option": option}))).await;
        Ok(self.shared.connection.as_input(choice)?.chosen)
    }

    /// Chooses in a scripted dropdown as the user would: opens it, then clicks the option.
    pub(super) async fn open_and_pick(&mut self, target: &ElementRef, option: &str) -> PageResult<String> {
        if !target.world.call::<bool>("isOpenList", target.as_argument()).await? {
            self.click(target, Button::Left, 1).await?;
            self.settle().await?;
        }
        let find = async || {
            target.world.call::<OptionMatch>("findOption", target.argument_with(json!({"option": option}))).await
        };
        let mut found = find().await;
        // A list that can be searched may hold only some of its options, or none, until it is.
        if found.is_err()
            && let Some(revision) = target.world.call("searchableRevision", target.as_argument()).await?
        {
            self.type_into(&ElementRef { world: target.world.clone(), number: target.number, revision }, option, false)
                .await?;
            found = find().await;
        }
        let OptionMatch { chosen, number, revision } = found?;
        self.click(&ElementRef { world: target.world.clone(), number, revision }, Button::Left, 1).await?;
        Ok(chosen)
    }

    pub(super) async fn upload(&self, target: &ElementRef, path: &str) -> PageResult<String> {
        let file = self.shared.settings.files.find(path).map_err(|error| PageError::refused(error.to_string()))?;
        // That browser would look for the path among its own files.
        if self.shared.is_on_other_machine() {
            return Err(PageError::refused("the browser is on another machine, which does not have the user's files"));
        }
        let mut params = SetFileInputFilesParams::new(vec![file.display().to_string()]);
        let mut session = target.world.session.clone();
        if target.world.call("isFileInput", target.as_argument()).await? {
            params.object_id = Some(target.world.handle("elementOf", target.number.into()).await?);
        } else {
            let node;
            (session, node) = self.open_chooser(target).await?;
            params.backend_node_id = Some(BackendNodeId::new(node));
        }
        self.shared.connection.call(Some(&session), params).await?;
        target.world.release();
        Ok(format!("Gave it {}.", plain(&file.file_name().unwrap_or_default().to_string_lossy())))
    }

    async fn open_chooser(&self, target: &ElementRef) -> PageResult<(String, i64)> {
        // In a window, the chooser is otherwise left for the user to use.
        let intercept =
            |on| self.shared.connection.send(Some(&target.world.session), SetInterceptFileChooserDialogParams::new(on));
        intercept(true);
        let clicked = self.click(target, Button::Left, 1).await;
        if clicked.is_ok() {
            self.shared.wait_up_to(CHOOSER_TIME, |state| state.effects.chooser.is_some()).await?;
        }
        intercept(!self.shared.settings.headed);
        clicked?;
        self.shared
            .change(|state| state.effects.chooser.take())
            .ok_or_else(|| PageError::refused("a click on it opened no file chooser"))
    }
}
