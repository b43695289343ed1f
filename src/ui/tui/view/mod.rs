//! Draws the app. It changes only what depends on the screen: scrolling, and what has been shown.

mod attached;
pub mod chat;
pub mod chrome;
mod layout;
pub mod page;
mod panes;
mod prompt;
mod proposal;
mod requests;
mod rules;
mod status;
pub mod steps;
mod workers;

use std::time::Instant;

use ratatui::{Frame, layout::Rect, style::Color};

pub use self::{
    chat::notice,
    chrome::{Window, put},
    layout::Areas,
    prompt::{Prompt, would_do},
};
use super::{app::App, overlay::Overlay, theme::QUIET};

pub fn draw(app: &mut App, frame: &mut Frame, now: Instant) {
    if app.is_debugging() {
        app.arming.show(None, now);
        return app.draw_debugger(frame, now);
    }
    app.preview.hold(None);
    let screen = frame.area();
    let width = usize::from(screen.width).saturating_sub(2);
    let prompt = app.overlays.last().and_then(|top| top.prompt(app, width));
    let prompt = prompt.unwrap_or_else(|| prompt::message(app, width, now));
    let proposal = proposal::rows(app, width.saturating_sub(2));
    app.areas = Areas::new(app, screen, proposal.len(), prompt.height());

    let covered = app.overlays.iter().any(Overlay::is_window);
    let visible = app.areas.proposal.height > 2 && !covered;
    app.arming.show(app.proposal_id().filter(|_| visible), now);

    let picture = panes::draw(app, frame);
    workers::draw(app, frame);
    proposal::draw(app, frame, &proposal, now);
    status::draw_activity(app, frame, now);
    status::draw_footer(app, frame, &prompt.hints);
    prompt.draw(frame, chrome::padded(app.areas.prompt));
    let above_footer = Rect { height: screen.height - app.areas.footer.height, ..screen };
    for overlay in app.overlays.iter_mut().filter(|overlay| overlay.is_window()) {
        frame.buffer_mut().set_style(above_footer, QUIET.not_bold());
        overlay.draw_window(&app.run, &app.meter, frame, above_footer);
    }
    if !app.colour {
        for cell in &mut frame.buffer_mut().content {
            cell.set_fg(Color::Reset).set_bg(Color::Reset);
        }
    }
    // Graphics lie above the text in most terminals, so the picture is left out while a window is open.
    if let Some(area) = picture.filter(|_| !covered) {
        app.preview.draw(frame, area);
    }
}
