//! Lines from stdin. They are read on threads of their own, since a read cannot be cancelled.

use std::{
    io::{self, BufRead, Read},
    thread,
};

use tokio::sync::mpsc;

use crate::platform::discard_typed;

const MAX_LINE: usize = 1 << 20;

#[derive(Debug, PartialEq, Eq)]
pub enum StdinLine {
    Text(String),
    Unreadable(&'static str),
    End,
}

pub struct Stdin {
    sender: mpsc::Sender<StdinLine>,
    lines: mpsc::Receiver<StdinLine>,
    /// A thread already waits for the terminal's next line.
    reading: bool,
}

impl Default for Stdin {
    fn default() -> Self {
        let (sender, lines) = mpsc::channel(16);
        Self { sender, lines, reading: false }
    }
}

impl Stdin {
    /// Reads every line to the end.
    pub fn stream(&self) {
        let sender = self.sender.clone();
        thread::spawn(move || {
            loop {
                let line = read_line(&mut io::stdin().lock());
                let last = line == StdinLine::End;
                if sender.blocking_send(line).is_err() || last {
                    return;
                }
            }
        });
    }

    /// Reads one line from the terminal. Whatever was typed before now is discarded, so that it
    /// cannot answer a question that the user has not seen.
    pub fn read_fresh_line(&mut self) {
        discard_typed();
        if self.lines.try_recv().is_err() && std::mem::replace(&mut self.reading, true) {
            return;
        }
        let sender = self.sender.clone();
        thread::spawn(move || sender.blocking_send(read_line(&mut io::stdin().lock())));
    }

    pub async fn next(&mut self) -> StdinLine {
        let line = self.lines.recv().await.unwrap_or(StdinLine::End);
        self.reading = false;
        line
    }
}

fn read_line(input: &mut impl BufRead) -> StdinLine {
    let mut bytes = Vec::new();
    if !matches!(input.take(MAX_LINE as u64 + 1).read_until(b'\n', &mut bytes), Ok(1..)) {
        return StdinLine::End;
    }
    if bytes.len() > MAX_LINE && !bytes.ends_with(b"\n") {
        let _ = input.skip_until(b'\n');
        return StdinLine::Unreadable("That line is longer than 1 MiB.");
    }
    match String::from_utf8(bytes) {
        Ok(text) => StdinLine::Text(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned()),
        Err(_) => StdinLine::Unreadable("That line is not UTF-8 text."),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_goes_on_after_a_bad_line() {
        let bytes = [b"\xef\xbb\xbfone\r\n\xff\n", &vec![b'x'; 2 * MAX_LINE][..], b"\ntwo"].concat();
        let mut input = &bytes[..];
        assert_eq!(read_line(&mut input), StdinLine::Text("one".into()));
        assert!(matches!(read_line(&mut input), StdinLine::Unreadable(why) if why.contains("UTF-8")));
        assert!(matches!(read_line(&mut input), StdinLine::Unreadable(why) if why.contains("1 MiB")));
        assert_eq!(read_line(&mut input), StdinLine::Text("two".into()));
        assert_eq!(read_line(&mut input), StdinLine::End);
    }
}
