//! A client's side of the channel: finding the runs in progress, and following one.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::join_all;
use tokio::sync::{mpsc, watch};

use super::messages::{self, FORMAT, Greeting, HostCommand, MessageReader, MessageWriter, ServerMessage};
use crate::{
    platform::socket,
    protocol::{Command, Event, Jpeg},
    store::journal::{self, Journal, Update},
};

/// How long a run may take to greet. One that was suspended never does.
const GREETING_TIMEOUT: Duration = Duration::from_secs(10);

/// A run in progress.
pub struct LiveRun {
    pub name: String,
    /// Where its journal is, once it has one.
    pub folder: PathBuf,
    pub reached: Result<Reached, JoinError>,
}

/// Why a run cannot be joined, as the end of a sentence.
#[derive(Debug, thiserror::Error)]
pub enum JoinError {
    #[error(transparent)]
    Socket(#[from] io::Error),
    #[error("it does not answer, and may be suspended")]
    NoGreeting,
    #[error("it is of another version of webagent-tui")]
    OtherVersion,
    #[error("it has just ended")]
    Ended,
    #[error("its journal cannot be written in {}", .0.display())]
    NoJournal(PathBuf),
}

pub struct Reached {
    pub host: HostCommand,
    pub directory: String,
    reader: MessageReader,
    writer: MessageWriter,
}

/// A run that has been joined. Dropping `commands` detaches, and `events` closes when the run has gone.
pub struct AttachClient {
    pub host: HostCommand,
    /// What happened before.
    pub past: Vec<Event>,
    pub commands: mpsc::UnboundedSender<Command>,
    pub events: mpsc::UnboundedReceiver<Event>,
    pub frames: watch::Receiver<Option<Jpeg>>,
}

/// The runs under `data` that take clients, oldest first.
pub async fn live(data: &Path) -> Vec<LiveRun> {
    let sockets = messages::folder(data);
    let names =
        fs::read_dir(&sockets).into_iter().flatten().flatten().filter_map(|it| it.file_name().into_string().ok());
    let mut names: Vec<_> = names.filter(|name| !name.starts_with('.')).collect();
    names.sort();
    let found = names.into_iter().map(async |name| {
        let reached = connect(&sockets, &name).await.transpose()?;
        Some(LiveRun { folder: journal::runs(data).join(&name), name, reached })
    });
    join_all(found).await.into_iter().flatten().collect()
}

async fn connect(sockets: &Path, name: &str) -> Result<Option<Reached>, JoinError> {
    let Some(stream) = socket::connect(sockets, name).await? else {
        return Ok(None);
    };
    let (mut reader, writer) = messages::split(stream);
    match tokio::time::timeout(GREETING_TIMEOUT, reader.next()).await {
        Err(_) => Err(JoinError::NoGreeting),
        Ok(None) => Ok(None),
        Ok(Some(Greeting { format: FORMAT, host, directory })) => Ok(Some(Reached { host, directory, reader, writer })),
        Ok(Some(_)) => Err(JoinError::OtherVersion),
    }
}

impl LiveRun {
    /// The error is fit to show.
    pub async fn join(self) -> Result<AttachClient, String> {
        let failed = |why: JoinError| format!("Could not attach to {}: {why}.", self.name);
        let Reached { host, mut reader, mut writer, .. } = self.reached.map_err(failed)?;
        writer.send(&Command::Follow { agent: 0 }).await;
        let Some(ServerMessage::Update(present)) = reader.next().await else { return Err(failed(JoinError::Ended)) };
        let mut journal = Journal::unread(&self.folder);
        if present.length == 0 {
            return Err(failed(JoinError::NoJournal(self.folder)));
        }
        let past = catch_up(&mut journal, present);

        let (commands, mut outgoing) = mpsc::unbounded_channel();
        let (event_sender, events) = mpsc::unbounded_channel();
        let (frame_sender, frames) = watch::channel(None);
        tokio::spawn(async move {
            while let Some(command) = outgoing.recv().await {
                writer.send::<Command>(&command).await;
            }
        });
        tokio::spawn(follow(reader, journal, event_sender, frame_sender));
        Ok(AttachClient { host, past, commands, events, frames })
    }
}

async fn follow(
    mut reader: MessageReader,
    mut journal: Journal,
    event_sender: mpsc::UnboundedSender<Event>,
    frame_sender: watch::Sender<Option<Jpeg>>,
) {
    let mut send_events =
        |update| catch_up(&mut journal, update).into_iter().for_each(|event| drop(event_sender.send(event)));
    while let Some(message) = reader.next().await {
        match message {
            ServerMessage::Update(update) => send_events(update),
            ServerMessage::Frame(frame) => {
                frame_sender.send_replace(frame.and_then(|frame| BASE64_STANDARD.decode(frame).ok()).map(Into::into));
            }
        }
    }
    // A run does not wait for its clients to learn of its end.
    send_events(Update { length: u64::MAX, transient: Vec::new() });
}

fn catch_up(journal: &mut Journal, Update { length, transient }: Update) -> Vec<Event> {
    journal.read_up_to(length);
    let entries = std::mem::take(&mut journal.entries);
    entries.iter().filter_map(|entry| journal.event(entry).ok()).chain(transient).collect()
}
