//! Waits for the terminal's input, and reads only when asked, so that an editor can have it.

use std::{collections::VecDeque, io};

use tokio::time::{Instant, timeout_at};

use super::decode::{Decoder, Input};
use crate::platform::RawInput;

pub struct Keyboard {
    stdin: RawInput,
    decoder: Decoder,
    ready: VecDeque<Input>,
    read_at: Instant,
}

impl Keyboard {
    pub fn new() -> io::Result<Self> {
        let stdin = RawInput::new()?;
        Ok(Self { stdin, decoder: Decoder::default(), ready: VecDeque::new(), read_at: Instant::now() })
    }

    /// `None` once the terminal is closed. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Option<Input> {
        while self.ready.is_empty() {
            let bytes = match self.decoder.timeout() {
                Some(timeout) => timeout_at(self.read_at + timeout, self.stdin.read()).await,
                None => Ok(self.stdin.read().await),
            };
            self.read_at = Instant::now();
            self.ready.extend(match bytes {
                Ok(bytes) => self.decoder.feed(&bytes?),
                Err(_) => self.decoder.flush_incomplete(),
            });
        }
        self.ready.pop_front()
    }
}
