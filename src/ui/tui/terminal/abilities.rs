//! What the app would make of this terminal, found out without opening it.

use std::{
    io::{self, IsTerminal},
    time::Duration,
};

use crate::{
    config::Graphics,
    platform,
    ui::tui::{env_variable, preview::GraphicsSupport},
};

/// A terminal with no graphics does not answer at all, so this must be long enough for a slow SSH link.
const ANSWER_TIMEOUT: Duration = Duration::from_millis(700);

pub struct TerminalSupport {
    /// Columns and rows.
    pub size: (u16, u16),
    pub graphics: Graphics,
    pub in_tmux: bool,
}

/// `None` where there is no terminal to ask.
pub async fn abilities(setting: Graphics) -> Option<TerminalSupport> {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() || platform::in_background() {
        return None;
    }
    let mut support = GraphicsSupport::new(setting, env_variable);
    for report in super::query_terminal(support.query(), ANSWER_TIMEOUT).await.ok()? {
        support.record_report(report);
    }
    let method = support.method(super::cell_size());
    Some(TerminalSupport {
        size: crossterm::terminal::size().ok()?,
        graphics: method.map_or(Graphics::Off, |method| method.graphics),
        in_tmux: method.is_some_and(|method| method.in_tmux),
    })
}
