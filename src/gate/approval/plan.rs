//! What is known of the actions that are about to be submitted: the rest of the model's reply, the form that they
//! fill in, and a classifier's other candidates.

use std::collections::VecDeque;

use super::form::ShownForm;
use crate::{
    gate::{Session, risk},
    protocol::{Action, ActionKind, Candidate, Observation},
};

/// The other things that an action's proposer might have done, which the user may pick in its place.
#[derive(Clone, Debug, Default)]
pub struct Ranking {
    /// The first is the action itself.
    pub candidates: Vec<Candidate>,
    /// Why the user must decide, whatever the mode and the rules allow.
    pub doubt: Option<String>,
}

#[derive(Default)]
pub struct Plan {
    step: u32,
    /// Those actions of `step` that have yet to be submitted.
    rest: VecDeque<Action>,
    /// The form that the user last saw, until the action that submits it runs.
    shown_form: Option<ShownForm>,
    ranking: Ranking,
    /// The index of the candidate for which the last action was rejected.
    pub picked: Option<usize>,
}

impl Plan {
    pub fn set_actions(&mut self, step: u32, actions: &[Action]) {
        self.step = step;
        self.rest = actions.iter().cloned().collect();
    }

    pub fn set_ranking(&mut self, ranking: Ranking) {
        self.ranking = ranking;
        self.picked = None;
    }

    /// An action of `step` is being submitted. Gives its ranking.
    pub fn advance(&mut self, step: Option<u32>) -> Ranking {
        if step == Some(self.step) {
            self.rest.pop_front();
        }
        std::mem::take(&mut self.ranking)
    }

    /// The form that `action` submits, or else the first that the rest of its plan does, as it will be by then.
    /// It is remembered as the one that the user saw.
    pub async fn show_next_form(
        &mut self,
        session: &mut Session,
        action: &Action,
        step: Option<u32>,
        page: &Observation,
    ) -> Option<&ShownForm> {
        let mut actions = vec![action];
        actions.extend(self.rest.iter().filter(|_| step == Some(self.step)));
        self.shown_form = first_form(session, actions, page).await;
        self.shown_form.as_ref()
    }

    pub fn take_shown_form(&mut self) -> Option<ShownForm> {
        self.shown_form.take()
    }
}

async fn first_form(session: &mut Session, actions: Vec<&Action>, page: &Observation) -> Option<ShownForm> {
    let mut entries = Vec::new();
    let mut focus = page.focus.and_then(|tag| page.element(tag));
    for action in actions {
        let kind = action.kind();
        if !matches!(kind, ActionKind::Press { .. }) {
            focus = risk::target(action, page);
        }
        // What the field will hold is not known yet, so its request is shown when it is made.
        if action.edits_part() {
            return None;
        }
        if let ActionKind::Type { id, text, .. } | ActionKind::Select { id, option: text } = kind {
            entries.push((id, text));
        }
        if let Some(submitter) = focus.filter(|element| risk::submits(action, element)) {
            return ShownForm::new(session.driver().await.ok()?.form_request(page, submitter.tag, &entries).await?);
        }
    }
    None
}
