//! The gate's side of a person who takes the browser over.

use super::Gate;
use crate::gate::browser::BrowserError;

impl Gate {
    /// Whether a person can use the browser directly.
    pub fn has_window(&self) -> bool {
        self.session.has_window()
    }

    /// The user may now use the window, where there is one, and their requests are not held.
    pub fn hand_over(&self) {
        if self.has_window() {
            self.policy.hand_over();
        }
    }

    /// Why [`Gate::open_window`] is sure to fail, if it is.
    pub fn window_problem(&self) -> Option<String> {
        self.session.window_problem()
    }

    /// Moves the cookies and tabs to a browser with a window.
    pub async fn open_window(&mut self) -> Result<(), BrowserError> {
        self.expire();
        self.policy.hand_over();
        self.policy.approvals.withdraw_all();
        self.session.open_window(&self.recorder).await
    }

    /// Resolves when something other than an action may have changed the page.
    pub async fn changed_by_user(&mut self) {
        self.session.changed_by_user().await;
        self.expire();
    }
}
