//! Repairs the framing of an event stream, so that async-openai's strict reader accepts what servers really send.

use serde::de::IgnoredAny;

/// Stands for `[DONE]`, which the reader would otherwise swallow.
pub const DONE: &str = "webagent_done";

#[derive(Default)]
pub struct Framer {
    /// The start of a line whose end has yet to come.
    pending: Vec<u8>,
}

impl Framer {
    /// The lines that `piece` completes. A character that is split between pieces waits with its line.
    pub fn take(&mut self, piece: &[u8]) -> Vec<u8> {
        let mut framed = Vec::new();
        for part in piece.split_inclusive(|&byte| byte == b'\n') {
            self.pending.extend_from_slice(part);
            if part.ends_with(b"\n") {
                let line = String::from_utf8_lossy(&self.pending);
                framed.extend(whole_event(&line).unwrap_or_else(|| line.trim_start_matches('\u{feff}').into()).bytes());
                self.pending.clear();
            }
        }
        framed
    }

    /// A last line with no end counts only if it is whole.
    pub fn finish(&mut self) -> Vec<u8> {
        whole_event(&String::from_utf8_lossy(&std::mem::take(&mut self.pending))).unwrap_or_default().into()
    }
}

/// A line that holds all of an event, with the blank line that some servers leave out. One that fails in
/// mid-stream may also write its error bare.
fn whole_event(line: &str) -> Option<String> {
    let line = line.trim_start_matches('\u{feff}').trim_end();
    match ["data:", "error:"].iter().find_map(|field| line.strip_prefix(field)).map_or(line, str::trim_start) {
        "[DONE]" => Some(format!("data: {{\"{DONE}\": true}}\n\n")),
        data if !data.starts_with('{') || serde_json::from_str::<IgnoredAny>(data).is_err() => None,
        data if line.starts_with("error:") => Some(format!("data: {{\"error\": {data}}}\n\n")),
        data => Some(format!("data: {data}\n\n")),
    }
}
