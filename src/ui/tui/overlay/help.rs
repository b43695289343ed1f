//! The list of keys and commands, made from the tables that drive them.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::{Frame, layout::Rect, text::Span};

use super::Flow;
use crate::ui::tui::{
    app::{App, commands},
    dashboard,
    keys::{self, BINDINGS, Binding, Intent, Scope, spell},
    scroll::{Items, Scroll},
    text::{Row, paragraph},
    theme::{ACCENT, PLAIN, STRONG},
    view::{Window, put},
};

const KEY_COLUMN: usize = 21;
const DETACH: &str = "Detach, and let the run go on";

pub struct Help {
    pub scroll: Scroll,
    /// The run is another terminal's, so quitting only leaves it.
    attached: bool,
}

impl Help {
    pub fn of(app: &App) -> Self {
        Self { scroll: Scroll::at_top(), attached: app.host.is_some() }
    }

    pub(super) fn key(&mut self, key: KeyEvent) -> Flow {
        match keys::intent(&[Scope::Pane, Scope::Empty, Scope::Anywhere], key) {
            Some(Intent::Scroll(to)) => self.scroll.go(to),
            Some(Intent::Help) => return Flow::Close,
            _ if matches!(key.code, KeyCode::Enter | KeyCode::Char('q')) => return Flow::Close,
            _ => {}
        }
        Flow::Stay
    }

    pub(super) fn draw(&mut self, frame: &mut Frame, area: Rect) {
        let window = Window::new(area, 96);
        let rows = rows(window.room(), self.attached);
        let inside = window.draw(frame, "Help", spell(&[(&*keys::up_down(), "scroll"), ("Esc", "close")]), rows.len());
        let items = Items { count: rows.len(), rows: Box::new(|index| vec![rows[index].clone()]) };
        put(frame, inside, self.scroll.window(&items, inside.height.into()));
    }
}

fn rows(width: usize, attached: bool) -> Vec<Row> {
    let entry = |name: String, about: &str| {
        let lead = |name: &str| Span::styled(format!("{name:KEY_COLUMN$}"), ACCENT);
        if name.len() < KEY_COLUMN {
            return paragraph(lead(&name), about, PLAIN, width);
        }
        [paragraph("".into(), &name, ACCENT, width), paragraph(lead(""), about, PLAIN, width)].concat()
    };
    let mut rows = Vec::new();
    let own = BINDINGS.iter().map(|Binding { action, intent, .. }| match intent {
        Intent::Cancel if attached => (action, "Clear the message, then detach"),
        Intent::Quit if attached => (action, DETACH),
        _ => (action, action.about),
    });
    let others = dashboard::keys::BINDINGS.iter().map(|binding| (&binding.action, binding.action.about));
    for group in Vec::from_iter(own.chain(others)).chunk_by(|a, b| a.0.scope == b.0.scope) {
        rows.push(Row::styled(group[0].0.scope.title(), STRONG));
        rows.extend(group.iter().flat_map(|(action, about)| entry(action.names(), about)));
        rows.push(Row::default());
    }
    rows.push(Row::styled("Commands", STRONG));
    rows.extend(commands::all().flat_map(|command| {
        entry(format!("/{}", command.usage), if attached && command.name == "quit" { DETACH } else { command.about })
    }));
    rows
}
