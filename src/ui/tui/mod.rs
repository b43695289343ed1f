//! The full-screen app. It sends commands and reads events, and never touches browser or model.
//!
//! This file is the thin shell that waits and does I/O. `app` is the state, which is handed input,
//! events and the time; `view` and `overlay` draw it.

mod abilities;
mod app;
pub mod dashboard;
mod debugger;
mod field;
mod keys;
mod markdown;
mod overlay;
mod preview;
mod scroll;
mod terminal;
#[cfg(test)]
mod tests;
mod text;
mod theme;
mod view;

use std::time::{Duration, Instant};

use color_eyre::eyre::WrapErr;
use tokio::sync::{mpsc, watch};

pub use self::debugger::{Debugger, Fork, Places};
pub use self::{
    abilities::{Abilities, abilities},
    keys::Keymap,
    text::wrapped,
};
use self::{
    app::{App, Effect, History},
    dashboard::Feed,
    debugger::Shell,
    preview::{Painter, Support},
    terminal::{Input, Keyboard, Terminal},
};
use crate::{
    agent::{Asker, Link},
    config::Settings,
    protocol::Command,
    store::{journal::side_files, run_state::RunState},
    ui::attach::AttachClient,
};

/// Whatever happens within this time shares one frame.
const FRAME: Duration = Duration::from_millis(16);

/// Runs the app until the run has ended. `task` is sent as the first message. Returns the fork that
/// the user ended it for, if they did.
pub async fn run(settings: &Settings, mut link: Link, task: Option<String>) -> color_eyre::Result<Option<Fork>> {
    let mut app = app(settings);
    if let Some(text) = task {
        app.send(Command::Say { text });
    }

    let shown = show(&mut app, &mut link, Feed::new(settings)).await;

    // However the screen ended, the run must close its browser and journal before the process exits.
    let _ = link.commands.send(Command::Quit);
    while link.events.recv().await.is_some() {}
    shown.map(|()| app.fork)
}

/// Shows `debugger` with no run behind it, until the user closes it or `quit` resolves.
pub async fn browse(settings: &Settings, debugger: Debugger, quit: impl Future) -> color_eyre::Result<Option<Fork>> {
    let mut app = app(settings);
    app.debugger = Some(Box::new(debugger));
    let ((commands, mut heard), (_silence, events)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
    let mut link = Link { commands, events, frames: watch::channel(None).1, asker: Asker::new(settings) };
    tokio::select! {
        shown = show(&mut app, &mut link, Feed::new(settings)) => shown?,
        // With no run, the only command that it sends is `Quit`.
        _ = heard.recv() => {}
        _ = quit => {}
    }
    Ok(app.fork)
}

/// How a visit to another process's run ended.
pub struct Detached {
    pub run: RunState,
    /// The run ended or died. Otherwise the user left it.
    pub is_gone: bool,
    pub fork: Option<Fork>,
}

/// Shows a run that is in another process, until it has gone, the user leaves or `quit` resolves.
pub async fn attach(settings: &Settings, visit: AttachClient, quit: impl Future) -> color_eyre::Result<Detached> {
    let AttachClient { host, past, commands: run, events, frames } = visit;
    let mut app = app(settings);
    // Only the run knows its secrets, so nothing here could mask them in the stored messages.
    app.history = History::default();
    app.join(host, past, Instant::now(), chrono::Utc::now().timestamp_millis().try_into().unwrap_or_default());
    let (commands, mut heard) = mpsc::unbounded_channel();
    let mut link = Link { commands, events, frames, asker: Asker::new(settings) };
    let staying = async {
        while let Some(command) = heard.recv().await.filter(|command| *command != Command::Quit) {
            drop(run.send(command));
        }
    };
    tokio::select! {
        shown = show(&mut app, &mut link, Feed::new(settings)) => shown?,
        () = staying => {}
        _ = quit => {}
    }
    let is_gone = link.events.is_closed() && link.events.is_empty();
    Ok(Detached { run: app.run, is_gone, fork: app.fork })
}

fn app(settings: &Settings) -> App {
    let history =
        History::load(settings.folders.data.join(side_files::HISTORY)).masking(settings.browser.secrets.clone());
    let mut app = App::new(settings.screen.clone(), history);
    (app.run.mode, app.places) = (settings.mode, Places::new(settings));
    app.colour = variable("NO_COLOR").is_none();
    app
}

async fn show(app: &mut App, link: &mut Link, mut costs: Feed) -> color_eyre::Result<()> {
    let mut support = Support::new(app.settings.graphics, variable);
    let mut terminal = Terminal::open(app.settings.mouse, support.query())
        .wrap_err("The app needs a terminal. Without one, use `webagent-tui run TASK`")?;
    let mut keyboard = Keyboard::new()?;
    let mut resized = crate::platform::resizes()?;
    let mut painter = Painter::start()?;
    let mut jobs = Shell::new(link.asker.clone());
    let (mut draw_at, mut drawn_at) = (Some(Instant::now()), Instant::now());
    // The time that the last frame shows. What fell due while it was being drawn needs another.
    let mut shown_at = drawn_at;

    loop {
        for effect in std::mem::take(&mut app.effects) {
            match effect {
                Effect::Send(command) => drop(link.commands.send(command)),
                Effect::Bell => terminal.write("\x07"),
                Effect::Mouse(on) => terminal.set_mouse(on),
                Effect::Debug(job) => jobs.run(job, app, &mut terminal),
                Effect::Repaint => terminal.repaint(),
                Effect::Editor(text) => {
                    let edited = terminal.edit(&text).await;
                    app.edited(edited, Instant::now());
                }
            }
        }
        if draw_at.is_some_and(|at| at <= Instant::now()) {
            app.preview.method = support.method(terminal::cell_size());
            shown_at = Instant::now();
            if terminal.draw(|frame| view::draw(app, frame, shown_at)).is_err() {
                return Ok(());
            }
            (draw_at, drawn_at) = (None, Instant::now());
            if app.preview.take_change_of_source() {
                painter.request(None);
            }
            painter.request(app.preview.job(link.frames.borrow().clone()));
        }

        costs.follow(app.dashboard().map(|dashboard| dashboard.want()));
        let wake = draw_at.or_else(|| app.wakes_at(shown_at));
        tokio::select! {
            // Keys come first, so that one which cancels a decision is read before the decision falls due.
            biased;
            input = keyboard.next() => match input {
                Some(Input::Report(report)) => support.learn(report),
                Some(input) => app.input(input, Instant::now()),
                None => return Ok(()),
            },
            () = tokio::time::sleep_until(wake.unwrap_or(drawn_at).into()), if wake.is_some() => {
                app.tick(Instant::now());
            }
            event = link.events.recv() => match event {
                Some(event) => app.apply(&event, Instant::now()),
                None => return Ok(()),
            },
            snapshot = costs.next() => {
                if let Some(dashboard) = app.dashboard() {
                    dashboard.update(snapshot);
                }
            }
            Some(news) = jobs.next() => app.hear(news),
            _ = resized.recv() => terminal.write(support.query_after_resize()),
            picture = painter.finished() => app.preview.picture = picture,
            Ok(()) = link.frames.changed(), if !app.is_debugging() => {
                let frame = link.frames.borrow().clone();
                // A picture of an earlier page would pass for this one, and could be clicked.
                let dropped = frame.is_none() && app.preview.picture.take().is_some();
                painter.request(app.preview.job(frame));
                if !dropped {
                    continue;
                }
            }
        }
        draw_at.get_or_insert(drawn_at + FRAME);
    }
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
