//! Transports a connection's messages: over a pipe to a browser of ours, or a WebSocket to another.

use std::{borrow::Cow, sync::Arc};

use futures_util::{Sink, SinkExt, Stream, StreamExt};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead, FramedWrite};

use super::connection::Connection;
use crate::platform::pipe;

/// Our own calls ask for far less, but an event can carry whatever a page put in an address.
pub const MAX_MESSAGE: usize = 256 << 20;

/// On a pipe, each message ends with a zero byte.
pub fn over_pipe(to_browser: pipe::Sender, from_browser: pipe::Receiver) -> Arc<Connection> {
    let codec = || AnyDelimiterCodec::new_with_max_length(vec![0], vec![0], MAX_MESSAGE);
    let incoming = FramedRead::new(from_browser, codec()).map(Result::ok);
    connect_streams(FramedWrite::new(to_browser, codec()), incoming, |text| text)
}

/// Moves messages both ways until either side ends. `None` in `incoming` is a failure.
pub fn connect_streams<Out: Send + 'static, In: AsRef<[u8]> + Send>(
    mut sink: impl Sink<Out> + Unpin + Send + 'static,
    mut incoming: impl Stream<Item = Option<In>> + Unpin + Send + 'static,
    wrap: fn(String) -> Out,
) -> Arc<Connection> {
    let (connection, mut to_send) = Connection::new();
    let ours = connection.clone();
    tokio::spawn(async move {
        let write = async {
            while let Some(text) = to_send.recv().await
                && sink.send(wrap(text)).await.is_ok()
            {}
        };
        let read = async {
            while let Some(Some(message)) = incoming.next().await {
                ours.receive(&String::from_utf8_lossy(message.as_ref()));
            }
        };
        tokio::select! {
            () = write => {}
            () = read => {}
            () = ours.closed.cancelled() => {}
        }
        ours.close();
    });
    connection
}

/// Replaces halves of surrogate pairs. A page can put one in a title or a dialog's message, and
/// JSON that holds one cannot be read into a Rust string.
pub fn well_formed(json: &str) -> Cow<'_, str> {
    let half = |at: usize| {
        let unit = u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok()?;
        (0xd800..0xe000).contains(&unit).then_some(unit < 0xdc00)
    };
    let mut text = Cow::Borrowed(json);
    if !json.contains("\\ud") && !json.contains("\\uD") {
        return text;
    }
    let mut at = 0;
    while let Some(found) = json.as_bytes().get(at..).and_then(|rest| rest.iter().position(|&byte| byte == b'\\')) {
        at += found;
        match half(at) {
            Some(true) if half(at + 6) == Some(false) => at += 6,
            Some(_) => text.to_mut().replace_range(at..at + 6, "\\ufffd"),
            None => {}
        }
        at += 2;
    }
    text
}

#[cfg(test)]
mod tests {
    use super::well_formed;

    #[test]
    fn only_lone_halves_are_replaced() {
        let json = r#""\ud83d \ud83d\ude00 \ude00 \\ud83d é\ud83d""#;
        let text: String = serde_json::from_str(&well_formed(json)).unwrap();
        assert_eq!(text, "\u{fffd} 😀 \u{fffd} \\ud83d é\u{fffd}");
    }
}
