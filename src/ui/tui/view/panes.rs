//! What all panes share: a heading with tabs, scrolling and search.

use ratatui::{Frame, layout::Rect, text::Span};

use super::{
    chat,
    chrome::{padded, put, rule},
    layout::Slot,
    page, steps,
};
use crate::ui::tui::{
    app::{App, Pane},
    overlay::Overlay,
    scroll::Seek,
    text::{Row, matches, paragraph, restyle, span},
    theme::{ACCENT, BAD, MATCH, QUIET, STRONG},
};

/// Returns the place for the picture, which is drawn last.
pub fn draw(app: &mut App, frame: &mut Frame) -> Option<Rect> {
    let mut picture = None;
    (app.preview.room, app.preview.place) = (None, Rect::ZERO);
    let slots: Vec<_> = app.areas.slots.iter().copied().filter(|slot| !slot.area.is_empty()).collect();
    for slot in &slots {
        let inside = padded(Rect { y: slot.area.y + 1, height: slot.area.height - 1, ..slot.area });
        let note = if slot.pane == Pane::Screenshot {
            picture = Some(inside);
            screenshot(app, frame, inside)
        } else {
            text(app, frame, slot.pane, inside)
        };
        rule(frame, slot.area, &heading(app, slot), note.as_slice());
    }
    for slot in slots.iter().filter(|slot| slot.area.x > 0) {
        let top = if slot.area.y == 0 { "┬" } else { "├" };
        let line = std::iter::once(top).chain(std::iter::repeat("│")).map(|symbol| Row::styled(symbol, QUIET));
        put(frame, Rect { x: slot.area.x - 1, width: 1, ..slot.area }, line);
    }
    picture
}

fn heading(app: &App, slot: &Slot) -> Vec<Span<'static>> {
    let tab = |pane: &Pane| match *pane {
        pane if app.pane() == Some(pane) => vec![span(pane.name(), ACCENT.bold().reversed())],
        pane => vec![span(pane.name(), if pane == slot.pane { STRONG } else { QUIET })],
    };
    let mut heading = slot.tabs.iter().map(tab).collect::<Vec<_>>().join(&span(" │ ", QUIET));
    if let Some(worker) = app.run.crew.worker(app.run.crew.shown).filter(|_| slot.pane == Pane::Page) {
        heading.push(span(format!(" · {}", worker.name), ACCENT));
    }
    if let Some(page) = app.run.page.as_deref().filter(|_| slot.pane == Pane::Page) {
        heading.push(span(format!(" · {}", page::place(page)), QUIET));
    }
    heading
}

/// Returns a note for the heading.
fn text(app: &mut App, frame: &mut Frame, pane: Pane, area: Rect) -> Option<Span<'static>> {
    let (width, height) = (area.width.into(), area.height.into());
    let marked = app.marked_action().and_then(|action| app.run.page.as_ref()?.element(action.target()?));
    let marker = marked.map(|element| element.marker());
    let items = match pane {
        _ if let Some(items) = super::attached::items(&app.run, app.waits_for_caller(), pane, width) => items,
        Pane::Chat => chat::items(&app.run, width),
        Pane::Steps => steps::items(&app.run, width),
        Pane::Page | Pane::Screenshot => page::items(&app.run, &app.page_lines, marked, width),
    };
    let scroll = &mut app.scrolls[pane as usize];
    let tag = marked.map(|element| (element.tag, area));
    if pane == Pane::Page
        && std::mem::replace(&mut app.revealed, tag) != tag
        && let Some(marker) = marker
    {
        scroll.seek(&items, height, Seek::Nearest, |row| row.to_string().contains(&marker));
    }
    let (mut query, mut missing) = (String::new(), false);
    if let Some(Overlay::Search(search)) = app.overlays.last_mut()
        && search.pane == pane
    {
        query = search.field.text();
        if let Some(seek) = search.seek.take() {
            search.missing =
                !query.is_empty() && !scroll.seek(&items, height, seek, |row| !matches(row, &query).is_empty());
        }
        missing = search.missing;
    }
    let rows = scroll.window(&items, height).into_iter().map(|row| match matches(&row, &query).as_slice() {
        [] => row,
        found => restyle(&row, found, MATCH),
    });
    let rows: Vec<_> = rows.collect();
    if let Some(page) = app.run.page.as_deref().filter(|_| pane == Pane::Page) {
        app.areas.tags = area.rows().zip(&rows).flat_map(|(line, row)| page::tags(page, row, line)).collect();
    }
    put(frame, area, rows);
    match (missing, scroll.more_above, scroll.more_below) {
        (true, ..) => Some(span("no match", BAD)),
        (_, true, true) => Some(span("↑↓", QUIET)),
        (_, true, false) => Some(span("↑", QUIET)),
        (_, false, true) => Some(span("↓", QUIET)),
        (_, false, false) => None,
    }
}

/// Says what the picture should be, and stands in for it while there is none.
fn screenshot(app: &mut App, frame: &mut Frame, area: Rect) -> Option<Span<'static>> {
    let action = app.marked_action();
    app.preview.room = Some(area.as_size());
    app.preview.aim(action.as_ref(), app.run.page.as_deref());
    if app.preview.method.is_none() {
        put(
            frame,
            area,
            paragraph("".into(), "Pictures are off. The Page pane shows the text.", QUIET, area.width.into()),
        );
    } else if app.preview.picture.is_none() {
        put(frame, area, [Row::styled("No picture yet.", QUIET)]);
    }
    app.preview.mark_is_out_of_view().then(|| span("element out of view", QUIET))
}
