//! Why an action is refused without asking anybody. The messages are for its proposer.

use super::sites::SiteRefusal;
use crate::protocol::{Action, ActionKind, Observation, Reach, Rule, Tag, ToolName};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ActionRefusal {
    #[error("`{0}` is not an action on the browser.")]
    NotForBrowser(ToolName),
    #[error("`{0}` is not among this agent's tools.")]
    ToolWithheld(ToolName),
    #[error("There is no tag {0} on the current page.")]
    UnknownTag(Tag),
    /// An address or a query that cannot be used, with what is wrong with it.
    #[error("{0}")]
    BadArgument(String),
    /// It would put a secret where that may not go.
    #[error("{0}")]
    Secret(String),
    #[error(transparent)]
    Site(#[from] SiteRefusal),
    #[error("The user has turned search off.")]
    SearchOff,
    #[error("No search service is left: {0}")]
    SearchBlocked(SiteRefusal),
    #[error("The user's rule \"{0}\" forbids this.")]
    Denied(Rule),
    #[error("Since you saw the page, {0}.")]
    PageChanged(String),
    /// The browser was started again since the page that this action line was written for.
    #[error("`{0}` was not run: the page it meant is gone.")]
    PageGone(String),
}

impl From<ActionRefusal> for String {
    fn from(refusal: ActionRefusal) -> Self {
        refusal.to_string()
    }
}

/// Whether `action` is one for the browser, and names only elements of `page`.
pub fn check_action(action: &Action, page: &Observation) -> Result<(), ActionRefusal> {
    match action.kind() {
        _ if action.reach() == Reach::Chat => Err(ActionRefusal::NotForBrowser(action.tool.clone())),
        // A panel is scrolled by naming an element in it, which may have left the view since.
        ActionKind::Scroll { .. } => Ok(()),
        _ => action
            .tags()
            .find(|tag| page.element(*tag).is_none())
            .map_or(Ok(()), |tag| Err(ActionRefusal::UnknownTag(tag))),
    }
}
