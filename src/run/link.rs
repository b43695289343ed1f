//! The channels between a run and its front ends.

use tokio::sync::{mpsc, watch};

use super::Asker;
use crate::{
    config::Settings,
    protocol::{Command, Event, Jpeg},
    store::journal::Recorder,
};

/// A front end's ends of a run. `events` closes after `RunEnded`, and closing `commands` quits.
pub struct Link {
    pub commands: mpsc::UnboundedSender<Command>,
    pub events: mpsc::UnboundedReceiver<Event>,
    /// The newest picture of the current tab, for a front end that asked for a preview.
    pub frames: watch::Receiver<Option<Jpeg>>,
    /// Asks a model again about any step, and bills this run for its own.
    pub asker: Asker,
}

/// The run's ends of a [`Link`].
pub(super) struct Channels {
    pub commands: mpsc::UnboundedReceiver<Command>,
    pub events: mpsc::UnboundedSender<Event>,
    pub asker: Asker,
}

/// What a front end that joins a run late needs of it, besides the way to send commands.
#[derive(Clone)]
pub struct AttachHandle {
    pub recorder: Recorder,
    /// Pictures of the page are sent from a `Command::Follow` on, for as long as this has a receiver.
    pub frames: watch::Sender<Option<Jpeg>>,
}

impl Link {
    pub(super) fn new(settings: &Settings) -> (Self, Channels) {
        let (commands, command_receiver) = mpsc::unbounded_channel();
        let (event_sender, events) = mpsc::unbounded_channel();
        let asker = Asker::new(settings);
        let channels = Channels { commands: command_receiver, events: event_sender, asker: asker.clone() };
        (Self { commands, events, frames: watch::channel(None).1, asker }, channels)
    }

    /// Ends the run cleanly when `signal` resolves.
    pub fn quit_on(&self, signal: impl Future<Output = ()> + Send + 'static) {
        let commands = self.commands.downgrade();
        tokio::spawn(async move {
            signal.await;
            if let Some(commands) = commands.upgrade() {
                let _ = commands.send(Command::Quit);
            }
        });
    }
}
