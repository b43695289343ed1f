//! Choosing from lists.

use serde::Deserialize;
use serde_json::json;

use super::{
    Browser,
    error::PageResult,
    page::ElementRef,
    pointer::{AimResult, Click, aim},
};

#[derive(Deserialize)]
struct SearchBox {
    number: u32,
    revision: u32,
}

#[derive(Deserialize)]
pub(super) struct OptionMatch {
    pub(super) chosen: String,
    /// It was already chosen in a list that allows several, and no longer is.
    #[serde(default)]
    pub(super) removed: bool,
    /// Its scripted list allows several, so a click may take it out.
    #[serde(default)]
    multiple: bool,
    /// Its label is all that was asked for, and does not merely hold that.
    #[serde(default)]
    exact: bool,
    #[serde(default)]
    number: u32,
    #[serde(default)]
    revision: u32,
}

impl Browser {
    /// Chooses in a `<select>`.
    pub(super) async fn select(&self, target: &ElementRef, option: &str) -> PageResult<OptionMatch> {
        aim(target, AimResult::ToPoint).await?;
        let choice =
            target.world.call::<OptionMatch>("chooseOption", target.argument_with(json!({"option": option}))).await;
        self.shared.connection.as_input(choice)
    }

    /// Chooses in a scripted dropdown as the user would: opens it, searches it if need be, and clicks the option.
    pub(super) async fn open_and_pick(&mut self, target: &ElementRef, option: &str) -> PageResult<OptionMatch> {
        if !target.world.call::<bool>("isOpenList", target.as_argument()).await? {
            self.click(target, Click::SINGLE).await?;
            self.settle().await?;
        }
        let find = async || {
            target.world.call::<OptionMatch>("findOption", target.argument_with(json!({"option": option}))).await
        };
        let mut found = find().await;
        // A list that can be searched may hold only some of its options, or none, until it is. Its server may not know
        // a label that is put together from several fields, but will know that label's first word.
        let first_word = option.split([' ', ',']).next().filter(|word| !word.is_empty() && *word != option);
        for query in [option].into_iter().chain(first_word) {
            if found.as_ref().is_ok_and(|found| found.exact || query != option) {
                break;
            }
            let search_box: Option<SearchBox> = target.world.call("searchBoxOf", target.as_argument()).await?;
            let Some(SearchBox { number, revision }) = search_box else { break };
            self.type_into(&ElementRef { world: target.world.clone(), number, revision }, query, false).await?;
            found = find().await;
        }
        let mut choice = found?;
        let (number, revision) = (choice.number, choice.revision);
        self.click(&ElementRef { world: target.world.clone(), number, revision }, Click::SINGLE).await?;
        if choice.multiple {
            self.settle().await?;
            let argument = target.argument_with(json!({"option": choice.chosen}));
            // The click may have opened a dialog, or led to another page.
            let can_ask = self.shared.current_tab().is_ok_and(|tab| tab.dialog.is_none());
            choice.removed = can_ask && target.world.call::<bool>("wasOptionRemoved", argument).await.unwrap_or(false);
        }
        Ok(choice)
    }
}
