//! Acting on the page by pointing: with the picker, at a tag in the page pane, or at the picture.

use ratatui::layout::Position;

use super::{App, Focus, Pane};
use crate::{
    protocol::{Element, ElementKind, Level, Observation, Rect},
    store::run_state::RunState,
    ui::tui::{
        keys::{Intent, key_for},
        overlay::{Edit, Flow, Overlay, Pick},
    },
};

/// A control taller than this, in the page's pixels, is a map or a canvas: where it is clicked matters.
const SURFACE: i32 = 120;

impl App {
    pub(super) fn pick(&mut self) {
        if !person_has_browser(&self.run) {
            self.tell_browser_is_taken();
        } else if self.run.page.as_ref().is_none_or(|page| page.elements.is_empty()) {
            self.tell(Level::Info, "The page shows nothing to pick.");
        } else {
            self.overlays.push(Overlay::Pick(Pick::default()));
        }
    }

    /// A cell is too coarse to act on unseen, so one click shows the action and a second runs it.
    pub(super) fn click(&mut self, pane: Pane, at: Position) {
        let page = self.run.page.clone().unwrap_or_default();
        let patch = self.preview.patch_at(at).filter(|_| pane == Pane::Screenshot);
        let tag = self.areas.tags.iter().find(|(area, _)| area.contains(at)).map(|(_, tag)| *tag);
        let element = tag.and_then(|tag| page.element(tag)).or_else(|| element_in(&page, patch?));
        let point = patch.map(|patch| format!("click_at {} {}", patch.x + patch.width / 2, patch.y + patch.height / 2));
        let line = element.map(usual_action).or(point);
        match (self.overlays.pop(), line) {
            (Some(Overlay::Edit(edit)), _) if edit.is_confirmed_at(at) => {
                if edit.run(self) == Flow::Stay {
                    self.overlays.push(Overlay::Edit(edit));
                }
            }
            (Some(Overlay::Edit(mut edit)), Some(line)) => {
                edit.clicked = Some(at);
                if edit.point(&line, element, self) == Flow::Stay {
                    self.overlays.push(Overlay::Edit(edit));
                }
            }
            (None | Some(Overlay::Pick(_)), Some(line)) if person_has_browser(&self.run) => {
                self.focus = Focus::Pane(pane);
                let mut edit = Edit::new(None, &line, &self.run);
                edit.clicked = Some(at);
                self.overlays.push(Overlay::Edit(edit));
            }
            (None, Some(_)) if self.pane() == Some(pane) => self.tell_browser_is_taken(),
            (None, _) => self.focus = Focus::Pane(pane),
            (Some(overlay), _) => {
                // The tabs still work, so that a choice can be seen in the picture.
                if matches!(overlay, Overlay::Edit(_) | Overlay::Pick(_)) {
                    self.focus = Focus::Pane(pane);
                }
                self.overlays.push(overlay);
            }
        }
    }

    fn tell_browser_is_taken(&mut self) {
        self.tell(Level::Info, format!("A task is using the browser. {} takes over.", key_for(Intent::TakeOver)));
    }
}

/// Whether the browser is the user's to act in. It is while a question waits, as for a login.
pub fn person_has_browser(run: &RunState) -> bool {
    run.paused || run.question.is_some() || run.running_task().is_none()
}

/// What a person usually does with `element`, as a line. One that ends in a space still needs its text.
pub fn usual_action(element: &Element) -> String {
    match (element.kind, element.role.as_str()) {
        (_, "select") => format!("select {} ", element.tag),
        (_, "file") => format!("upload {} ", element.tag),
        (ElementKind::Field, _) => format!("type {} ", element.tag),
        _ => format!("click {}", element.tag),
    }
}

/// The element that fills most of `patch`. Of one inside another, the inner.
fn element_in(page: &Observation, patch: Rect) -> Option<&Element> {
    let shared = |a: i32, a_length: i32, b: i32, b_length: i32| {
        i64::from(a.saturating_add(a_length).min(b + b_length).saturating_sub(a.max(b)).max(0))
    };
    let overlap =
        |at: Rect| shared(at.x, at.width, patch.x, patch.width) * shared(at.y, at.height, patch.y, patch.height);
    let hit = page.elements.iter().filter(|element| overlap(element.rect) > 0);
    hit.filter(|element| element.kind != ElementKind::Control || element.rect.height <= SURFACE)
        .max_by_key(|element| (overlap(element.rect), -i64::from(element.rect.width) * i64::from(element.rect.height)))
}
