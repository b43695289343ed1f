//! What passes over the socket, as JSON lines. The run greets; the client's first command joins it.

use std::path::{Path, PathBuf};

use futures_util::{SinkExt, StreamExt};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec};

use crate::{
    platform::socket::{OwnedReadHalf, OwnedWriteHalf, Stream},
    store::journal::Update,
};

/// The version of all that follows the greeting.
pub const FORMAT: u32 = 1;
/// Far more than a picture or a pasted message takes. A longer line ends the connection.
const MAX_LINE_BYTES: usize = 16 << 20;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Greeting {
    pub format: u32,
    pub host: HostCommand,
    /// Where it was started, which tells one project's server from another's.
    pub directory: String,
}

/// The command that a run is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HostCommand {
    Run,
    Mcp,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ServerMessage {
    #[serde(rename = "beat")]
    Update(Update),
    /// A JPEG in Base64, or that there is no picture.
    Frame(Option<String>),
}

pub struct MessageReader(FramedRead<OwnedReadHalf, LinesCodec>);

pub struct MessageWriter(FramedWrite<OwnedWriteHalf, LinesCodec>);

/// The folder with a socket for each run in progress, under the run's name.
pub fn folder(data: &Path) -> PathBuf {
    data.join("live")
}

pub fn split(stream: Stream) -> (MessageReader, MessageWriter) {
    let (read, write) = stream.into_split();
    let lines = LinesCodec::new_with_max_length(MAX_LINE_BYTES);
    (MessageReader(FramedRead::new(read, lines.clone())), MessageWriter(FramedWrite::new(write, lines)))
}

impl MessageReader {
    /// `None` once the other side has gone. A line that this version cannot read is passed over.
    pub async fn next<T: DeserializeOwned>(&mut self) -> Option<T> {
        loop {
            if let Ok(message) = serde_json::from_str(&self.0.next().await?.ok()?) {
                return Some(message);
            }
        }
    }
}

impl MessageWriter {
    /// `None` once the other side has gone.
    pub async fn send<T: Serialize>(&mut self, message: &T) -> Option<()> {
        self.0.send(serde_json::to_string(message).ok()?).await.ok()
    }
}
