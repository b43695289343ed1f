//! The dashboard with no app under it: the shell that waits and does I/O.

use std::pin::pin;

use color_eyre::eyre::WrapErr;
use ratatui::{Frame, style::Color};

use super::{Dashboard, Feed, Wish};
use crate::{
    config::Settings,
    platform,
    ui::tui::{
        keys::{self, Intent, Scope},
        scroll::Move,
        terminal::{Input, Keyboard, Mouse, Terminal},
        variable,
    },
};

/// Shows `dashboard` until it is closed or `quit` resolves, or until a run is to be opened, whose name it returns.
pub async fn watch(
    settings: &Settings,
    dashboard: &mut Dashboard,
    quit: impl Future,
) -> color_eyre::Result<Option<String>> {
    let mut feed = Feed::new(settings);
    feed.follow(Some(dashboard.want()));
    let mut terminal = Terminal::open(settings.screen.mouse, "").wrap_err("--watch needs a terminal")?;
    let (mut keyboard, mut resized, mut quit) = (Keyboard::new()?, platform::resizes()?, pin!(quit));
    let in_colour = variable("NO_COLOR").is_none();
    loop {
        let draw = |frame: &mut Frame| {
            dashboard.draw(None, frame, frame.area());
            if !in_colour {
                frame.buffer_mut().content.iter_mut().for_each(|cell| _ = cell.set_fg(Color::Reset));
            }
        };
        if terminal.draw(draw).is_err() {
            return Ok(None);
        }
        tokio::select! {
            input = keyboard.next() => match input {
                Some(Input::Key(key)) => match keys::intent(&[Scope::Anywhere, Scope::Empty], key) {
                    Some(Intent::Repaint) => terminal.repaint(),
                    Some(Intent::Quit) => return Ok(None),
                    _ => match dashboard.key(key, None) {
                        Wish::Stay => {}
                        Wish::Close => return Ok(None),
                        Wish::Open(run) => return Ok(Some(run)),
                    },
                },
                Some(Input::Mouse(Mouse::WheelUp, _)) => dashboard.go(Move::Rows(-1), None),
                Some(Input::Mouse(Mouse::WheelDown, _)) => dashboard.go(Move::Rows(1), None),
                Some(_) => {}
                None => return Ok(None),
            },
            snapshot = feed.next() => dashboard.update(snapshot),
            _ = resized.recv() => {}
            _ = &mut quit => return Ok(None),
        }
        feed.follow(Some(dashboard.want()));
    }
}
