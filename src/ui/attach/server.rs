//! A run's side of the channel. With no client it is one task that sleeps in `accept`.

use std::{
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::{
    sync::{mpsc, watch},
    task::{JoinHandle, JoinSet},
};

use super::messages::{self, FORMAT, Greeting, HostCommand, MessageWriter, ServerMessage};
use crate::{
    platform::socket::{Listener, Stream},
    protocol::{Command, Jpeg},
    run::AttachHandle,
};

/// After a failure to accept, as when the process is out of descriptors.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
#[error("Nobody can attach, since no socket can be made in {}: {cause}.", .folder.display())]
pub struct NoSocket {
    folder: PathBuf,
    cause: io::Error,
}

pub struct AttachServer {
    acceptor: JoinHandle<()>,
}

#[derive(Clone)]
struct ServerState {
    host: HostCommand,
    attach_handle: AttachHandle,
    commands: mpsc::WeakUnboundedSender<Command>,
    client_count: watch::Sender<usize>,
}

impl AttachServer {
    /// `client_count` is kept at how many are attached.
    pub fn open(
        data: &Path,
        host: HostCommand,
        attach_handle: AttachHandle,
        commands: &mpsc::UnboundedSender<Command>,
        client_count: watch::Sender<usize>,
    ) -> Result<Self, NoSocket> {
        let folder = messages::folder(data);
        let listener =
            Listener::bind(&folder, &attach_handle.recorder.run()).map_err(|cause| NoSocket { folder, cause })?;
        let state = ServerState { host, attach_handle, commands: commands.downgrade(), client_count };
        Ok(Self { acceptor: tokio::spawn(accept_clients(listener, state)) })
    }

    /// Removes the socket. Clients then read the run's end from its journal.
    pub async fn close(self) {
        self.acceptor.abort();
        drop(self.acceptor.await);
    }
}

async fn accept_clients(listener: Listener, state: ServerState) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok(stream) => drop(connections.spawn(state.clone().serve_client(stream))),
                Err(_) => tokio::time::sleep(ACCEPT_RETRY_DELAY).await,
            },
            Some(_) = connections.join_next() => {}
        }
    }
}

impl ServerState {
    async fn serve_client(self, stream: Stream) -> Option<()> {
        let (mut reader, mut writer) = messages::split(stream);
        let directory = std::env::current_dir().unwrap_or_default().display().to_string();
        writer.send(&Greeting { format: FORMAT, host: self.host, directory }).await?;
        // A connection that only lists the runs ends here, and is never counted as a client.
        let first = reader.next().await?;

        let mut frames = self.attach_handle.frames.subscribe();
        self.client_count.send_modify(|count| *count += 1);
        tracing::debug!("a client attached");
        let reading = async {
            self.forward(first);
            while let Some(command) = reader.next().await {
                self.forward(command);
            }
        };
        tokio::select! {
            () = reading => {}
            _ = self.send_updates(&mut writer, &mut frames) => {}
        }
        self.client_count.send_modify(|count| *count -= 1);
        tracing::debug!("a client detached");
        None
    }

    /// Only the process that started the run may end it, or say that nobody attends it.
    fn forward(&self, command: Command) {
        if !matches!(command, Command::Quit | Command::Leave) {
            self.commands.upgrade().map(|commands| commands.send(command));
        }
    }

    /// While a slow client holds this up, the run goes on, and only the newest picture is kept.
    async fn send_updates(&self, writer: &mut MessageWriter, frames: &mut watch::Receiver<Option<Jpeg>>) -> Option<()> {
        let mut tap = self.attach_handle.recorder.follow();
        loop {
            let message = tokio::select! {
                biased;
                update = tap.next() => ServerMessage::Update(update),
                Ok(()) = frames.changed() => {
                    ServerMessage::Frame(frames.borrow().as_ref().map(|jpeg| BASE64_STANDARD.encode(jpeg)))
                }
            };
            writer.send(&message).await?;
        }
    }
}
