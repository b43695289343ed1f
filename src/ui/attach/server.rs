//! A run's side of the channel. With no client it is one task that sleeps in `accept`.

use std::{path::Path, time::Duration};

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::{
    sync::{mpsc, watch},
    task::{JoinHandle, JoinSet},
};

use super::messages::{self, FORMAT, Greeting, Host, News, Writer};
use crate::{
    agent::AttachHandle,
    platform::socket::{Listener, Stream},
    protocol::{Command, Jpeg},
};

/// After a failure to accept, as when the process is out of descriptors.
const RESPITE: Duration = Duration::from_secs(1);

pub struct AttachServer {
    keeper: JoinHandle<()>,
}

#[derive(Clone)]
struct Inside {
    host: Host,
    attach_handle: AttachHandle,
    commands: mpsc::WeakUnboundedSender<Command>,
    visitors: watch::Sender<usize>,
}

impl AttachServer {
    /// `clients` is kept at how many are attached. The error is fit to show.
    pub fn open(
        data: &Path,
        host: Host,
        attach_handle: AttachHandle,
        commands: &mpsc::UnboundedSender<Command>,
        visitors: watch::Sender<usize>,
    ) -> Result<Self, String> {
        let folder = messages::folder(data);
        let listener = Listener::bind(&folder, &attach_handle.recorder.run()).map_err(|cause| {
            format!("Nobody can attach, since no socket can be made in {}: {cause}.", folder.display())
        })?;
        let inside = Inside { host, attach_handle, commands: commands.downgrade(), visitors };
        Ok(Self { keeper: tokio::spawn(keep(listener, inside)) })
    }

    /// Removes the socket. Clients then read the run's end from its journal.
    pub async fn close(self) {
        self.keeper.abort();
        drop(self.keeper.await);
    }
}

async fn keep(listener: Listener, inside: Inside) {
    let mut visits = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok(stream) => drop(visits.spawn(inside.clone().receive(stream))),
                Err(_) => tokio::time::sleep(RESPITE).await,
            },
            Some(_) = visits.join_next() => {}
        }
    }
}

impl Inside {
    async fn receive(self, stream: Stream) -> Option<()> {
        let (mut reader, mut writer) = messages::split(stream);
        let directory = std::env::current_dir().unwrap_or_default().display().to_string();
        writer.send(&Greeting { format: FORMAT, host: self.host, directory }).await?;
        // Whoever only lists the runs leaves here, and was never a client.
        let first = reader.next().await?;

        let mut frames = self.attach_handle.frames.subscribe();
        self.visitors.send_modify(|count| *count += 1);
        let listening = async {
            self.pass_on(first);
            while let Some(command) = reader.next().await {
                self.pass_on(command);
            }
        };
        tokio::select! {
            () = listening => {}
            _ = self.tell(&mut writer, &mut frames) => {}
        }
        self.visitors.send_modify(|count| *count -= 1);
        None
    }

    /// Ending the run, and saying who attends it, is left to whoever started it.
    fn pass_on(&self, command: Command) {
        if !matches!(command, Command::Quit | Command::Leave) {
            self.commands.upgrade().map(|commands| commands.send(command));
        }
    }

    /// While a slow client holds this up, the run goes on, and only the newest picture is kept.
    async fn tell(&self, writer: &mut Writer, frames: &mut watch::Receiver<Option<Jpeg>>) -> Option<()> {
        let mut tap = self.attach_handle.recorder.tap();
        loop {
            let news = tokio::select! {
                biased;
                beat = tap.next() => News::Update(beat),
                Ok(()) = frames.changed() => News::Frame(frames.borrow().as_ref().map(|jpeg| BASE64_STANDARD.encode(jpeg))),
            };
            writer.send(&news).await?;
        }
    }
}
