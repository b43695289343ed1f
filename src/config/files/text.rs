//! Reads a text file, whichever editor saved it.

use std::{fs::File, io::Read, path::Path};

use crate::config::ConfigError;

const MAX_BYTES: u64 = 1 << 20;

/// Lines end in `\n`. What is not a file reads as empty, since a `.env` is often a Python environment's folder.
pub fn read_text(path: &Path) -> Result<String, ConfigError> {
    if !path.is_file() {
        return Ok(String::new());
    }
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| ConfigError::unreadable(path, error))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(ConfigError::unreadable(path, "it is over 1 MiB"));
    }
    // A byte order mark chooses UTF-16, and is dropped.
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    if text.contains('\0') {
        return Err(ConfigError::unreadable(path, "it is not text; save it as UTF-8"));
    }
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}
