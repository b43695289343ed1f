//! Reads a script from a file of the user's.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use crate::protocol::{Action, ActionKind};

const MAX_BYTES: usize = 512 << 10;

#[derive(Debug, thiserror::Error)]
pub enum ScriptFileError {
    #[error("There is no file {}.", .0.display())]
    Missing(PathBuf),
    #[error("{} is not a file.", .0.display())]
    NotAFile(PathBuf),
    #[error("Could not read {}: {}.", .0.display(), .1)]
    Unreadable(PathBuf, io::Error),
    #[error("{} is larger than a script may be, which is {} KiB.", .0.display(), MAX_BYTES >> 10)]
    TooLarge(PathBuf),
    #[error("{} is not text. Save it as UTF-8.", .0.display())]
    NotText(PathBuf),
    #[error("{} is empty.", .0.display())]
    Empty(PathBuf),
}

/// `written` is a path as a person types it: perhaps in quotes, after an `@`, or from `~/`.
pub fn read_script(written: &str) -> Result<Action, ScriptFileError> {
    let path = match expand_home(written.trim()) {
        exact if exact.exists() => exact,
        _ => expand_home(written.trim().trim_start_matches('@').trim_matches(['"', '\''])),
    };
    // Opening a pipe would wait for its writer.
    let bytes = match path.metadata() {
        Ok(metadata) if !metadata.is_file() => return Err(ScriptFileError::NotAFile(path)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(ScriptFileError::Missing(path)),
        _ => read_start(&path).map_err(|error| ScriptFileError::Unreadable(path.clone(), error))?,
    };
    if bytes.len() > MAX_BYTES {
        return Err(ScriptFileError::TooLarge(path));
    }
    // A byte order mark chooses the encoding, and is dropped.
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    match text.replace("\r\n", "\n") {
        code if is_malformed || code.contains('\0') => Err(ScriptFileError::NotText(path)),
        code if code.trim().is_empty() => Err(ScriptFileError::Empty(path)),
        code => Ok(ActionKind::Script { code: &code }.into()),
    }
}

pub fn expand_home(path: &str) -> PathBuf {
    path.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest))).unwrap_or_else(|| path.into())
}

fn read_start(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> Result<String, String> {
        let folder = tempfile::TempDir::new().unwrap();
        let path = folder.path().join("my chore.js");
        std::fs::write(&path, bytes).unwrap();
        let action = read_script(&format!("\"{}\" ", path.display())).map_err(|error| error.to_string())?;
        Ok(action.script_code().unwrap().into())
    }

    #[test]
    fn a_file_from_windows_reads_like_any_other() {
        for bytes in [&b"\xef\xbb\xbfa\r\nb"[..], b"\xff\xfea\0\r\0\n\0b\0"] {
            assert_eq!(read(bytes).unwrap(), "a\nb");
        }
    }

    #[test]
    fn each_refusal_names_its_cause() {
        for (bytes, cause) in
            [(&b" \r\n"[..], "is empty"), (b"caf\xe9", "not text"), (&[b'x'; MAX_BYTES + 1], "512 KiB")]
        {
            assert!(read(bytes).unwrap_err().contains(cause), "{cause}");
        }
        assert!(matches!(read_script("return 1"), Err(ScriptFileError::Missing(_))));
        assert!(matches!(read_script("."), Err(ScriptFileError::NotAFile(_))));
    }
}
