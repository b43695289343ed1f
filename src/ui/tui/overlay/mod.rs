//! What can open over the app and take its keys. Overlays form a stack; a new view is a new variant.

mod arguments;
mod edit;
mod help;
mod offer;
mod picker;
mod prompts;
mod rules;

use crossterm::event::KeyEvent;
use ratatui::{Frame, layout::Rect};

pub use self::{
    edit::Edit,
    help::Help,
    offer::Offer,
    picker::Pick,
    prompts::{Reason, Recall, Search},
    rules::Rules,
};
use super::{
    app::{App, person_has_browser},
    dashboard::{Dashboard, Wish},
    field::Field,
    view::Prompt,
};
use crate::store::{cost::Meter, run_state::RunState};

pub enum Overlay {
    Help(Help),
    Offer(Offer),
    Rules(Rules),
    Cost(Box<Dashboard>),
    Edit(Edit),
    Pick(Pick),
    Reason(Reason),
    Recall(Recall),
    Search(Search),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Stay,
    Close,
}

impl Overlay {
    pub fn key(&mut self, key: KeyEvent, app: &mut App) -> Flow {
        match self {
            Self::Help(help) => help.key(key),
            Self::Offer(offer) => offer.key(key, app),
            Self::Rules(rules) => rules.key(key, app),
            Self::Cost(cost) => match cost.key(key, Some((&app.meter, &app.run))) {
                Wish::Stay => Flow::Stay,
                Wish::Open(run) => {
                    app.debugging(super::debugger::Debugging::Open(run));
                    Flow::Stay
                }
                Wish::Close => Flow::Close,
            },
            Self::Edit(edit) => edit.key(key, app),
            Self::Pick(pick) => pick.key(key, app),
            Self::Reason(reason) => reason.key(key, app),
            Self::Recall(recall) => recall.key(key, app),
            Self::Search(search) => search.key(key),
        }
    }

    /// Esc or Ctrl+C.
    pub fn dismiss(&mut self, app: &mut App) -> Flow {
        match self {
            Self::Offer(offer) => offer.dismiss(app),
            Self::Rules(rules) => rules.dismiss(),
            Self::Cost(cost) => match cost.back() {
                Wish::Close => Flow::Close,
                _ => Flow::Stay,
            },
            Self::Edit(edit) => edit.dismiss(),
            _ => Flow::Close,
        }
    }

    pub fn paste(&mut self, text: &str, run: &RunState) {
        match self {
            Self::Help(_) | Self::Rules(_) | Self::Cost(_) => {}
            Self::Offer(offer) => offer.paste(text, run),
            Self::Edit(edit) => edit.paste(text),
            Self::Pick(pick) => pick.picker.change(|field| field.insert_flat(text)),
            Self::Reason(reason) => reason.field.insert_flat(text),
            Self::Recall(recall) => recall.change(|field: &mut Field| field.insert_flat(text)),
            Self::Search(search) => search.change(|field: &mut Field| field.insert_flat(text)),
        }
    }

    /// Whether what it asks about has gone.
    pub fn is_stale(&self, run: &RunState) -> bool {
        match self {
            Self::Offer(_) => run.setup.is_none(),
            Self::Edit(edit) => edit.is_stale(run),
            Self::Pick(_) => !person_has_browser(run),
            Self::Reason(Reason { proposal, .. }) => run.waiting.iter().all(|waiting| waiting.id != *proposal),
            Self::Help(_) | Self::Rules(_) | Self::Cost(_) | Self::Recall(_) | Self::Search(_) => false,
        }
    }

    /// The user's words in it, as a draft.
    pub fn unsent(&self, run: &RunState) -> Option<String> {
        match self {
            Self::Edit(edit) => edit.unsent(run),
            Self::Reason(reason) => Some(reason.field.text()),
            _ => None,
        }
    }

    /// What takes the place of the message box. An overlay with none is a window over the panes.
    pub fn prompt(&self, app: &App, width: usize) -> Option<Prompt> {
        match self {
            Self::Help(_) | Self::Offer(_) | Self::Rules(_) | Self::Cost(_) => None,
            Self::Pick(pick) => Some(pick.prompt(app, width)),
            Self::Edit(edit) => Some(edit.prompt(app, width)),
            Self::Reason(reason) => Some(reason.prompt(app, width)),
            Self::Recall(recall) => Some(recall.prompt(app, width)),
            Self::Search(search) => Some(search.prompt(width)),
        }
    }

    pub fn is_window(&self) -> bool {
        matches!(self, Self::Help(_) | Self::Offer(_) | Self::Rules(_) | Self::Cost(_))
    }

    pub fn draw_window(&mut self, run: &RunState, meter: &Meter, frame: &mut Frame, area: Rect) {
        match self {
            Self::Help(help) => help.draw(frame, area),
            Self::Offer(offer) => offer.draw(run, frame, area),
            Self::Cost(cost) => cost.draw(Some((meter, run)), frame, area),
            Self::Rules(rules) => rules.draw(&run.rules, frame, area),
            Self::Edit(_) | Self::Pick(_) | Self::Reason(_) | Self::Recall(_) | Self::Search(_) => {}
        }
    }
}
