//! A client's side of the channel: finding the runs in progress, and following one.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::join_all;
use tokio::sync::{mpsc, watch};

use super::messages::{self, FORMAT, Greeting, Host, News, Reader, Writer};
use crate::{
    platform::socket,
    protocol::{Command, Event, Jpeg},
    store::journal::{self, Journal, Update},
};

/// How long a run may take to greet. One that was suspended never does.
const PATIENCE: Duration = Duration::from_secs(10);

/// A run in progress.
pub struct Live {
    pub name: String,
    /// Where its journal is, once it has one.
    pub folder: PathBuf,
    /// The error says why it cannot be joined.
    pub reached: Result<Reached, String>,
}

pub struct Reached {
    pub host: Host,
    pub directory: String,
    reader: Reader,
    writer: Writer,
}

/// A run that has been joined. Dropping `commands` detaches, and `events` closes when the run has gone.
pub struct AttachClient {
    pub host: Host,
    /// What happened before.
    pub past: Vec<Event>,
    pub commands: mpsc::UnboundedSender<Command>,
    pub events: mpsc::UnboundedReceiver<Event>,
    pub frames: watch::Receiver<Option<Jpeg>>,
}

/// The runs under `data` that take clients, oldest first.
pub async fn live(data: &Path) -> Vec<Live> {
    let sockets = messages::folder(data);
    let names =
        fs::read_dir(&sockets).into_iter().flatten().flatten().filter_map(|it| it.file_name().into_string().ok());
    let mut names: Vec<_> = names.filter(|name| !name.starts_with('.')).collect();
    names.sort();
    let found = names.into_iter().map(async |name| {
        let reached = reach(&sockets, &name).await.transpose()?;
        Some(Live { folder: journal::runs(data).join(&name), name, reached })
    });
    join_all(found).await.into_iter().flatten().collect()
}

async fn reach(sockets: &Path, name: &str) -> Result<Option<Reached>, String> {
    let Some(stream) = socket::connect(sockets, name).await.map_err(|error| error.to_string())? else {
        return Ok(None);
    };
    let (mut reader, writer) = messages::split(stream);
    match tokio::time::timeout(PATIENCE, reader.next()).await {
        Err(_) => Err("it does not answer, and may be suspended".into()),
        Ok(None) => Ok(None),
        Ok(Some(Greeting { format: FORMAT, host, directory })) => Ok(Some(Reached { host, directory, reader, writer })),
        Ok(Some(_)) => Err("it is of another version of webagent-tui".into()),
    }
}

impl Live {
    /// The error is fit to show.
    pub async fn join(self) -> Result<AttachClient, String> {
        let failed = |why: &str| format!("Could not attach to {}: {why}.", self.name);
        let Reached { host, mut reader, mut writer, .. } = self.reached.map_err(|why| failed(&why))?;
        writer.send(&Command::Follow { agent: 0 }).await;
        let Some(News::Update(present)) = reader.next().await else { return Err(failed("it has just ended")) };
        let mut journal = Journal::unread(&self.folder);
        if present.length == 0 {
            return Err(failed(&format!("its journal cannot be written in {}", self.folder.display())));
        }
        let past = catch_up(&mut journal, present);

        let ((commands, mut sent), (listener, events)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let (camera, frames) = watch::channel(None);
        tokio::spawn(async move {
            while let Some(command) = sent.recv().await {
                writer.send::<Command>(&command).await;
            }
        });
        tokio::spawn(follow(reader, journal, listener, camera));
        Ok(AttachClient { host, past, commands, events, frames })
    }
}

async fn follow(
    mut reader: Reader,
    mut journal: Journal,
    listener: mpsc::UnboundedSender<Event>,
    camera: watch::Sender<Option<Jpeg>>,
) {
    let mut hear = |beat| catch_up(&mut journal, beat).into_iter().for_each(|event| drop(listener.send(event)));
    while let Some(news) = reader.next().await {
        match news {
            News::Update(beat) => hear(beat),
            News::Frame(frame) => {
                camera.send_replace(frame.and_then(|frame| BASE64_STANDARD.decode(frame).ok()).map(Into::into));
            }
        }
    }
    // A run does not wait for its clients to hear of its end.
    hear(Update { length: u64::MAX, transient: Vec::new() });
}

fn catch_up(journal: &mut Journal, Update { length, transient }: Update) -> Vec<Event> {
    journal.read_up_to(length);
    let entries = std::mem::take(&mut journal.entries);
    entries.iter().filter_map(|entry| journal.event(entry).ok()).chain(transient).collect()
}
