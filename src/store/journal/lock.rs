//! One writer for a journal. A run holds a lock on its file, which the system drops when the process dies.

use std::{
    fs::{File, OpenOptions, TryLockError},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use serde_json::Value;

use super::events_file;
use crate::platform::FileId;

/// The sole right to change a stored run.
pub struct JournalLock {
    pub(super) folder: PathBuf,
    pub(super) file: File,
}

/// Whether a process is writing to this run.
pub fn in_progress(run: &Path) -> bool {
    File::open(events_file(run)).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

impl JournalLock {
    /// `None` if the run is in progress.
    pub fn take(run: &Path) -> io::Result<Option<Self>> {
        let path = events_file(run);
        // A process that calls `in_progress` holds the lock briefly, so try a few times.
        for _ in 0..5 {
            let file = OpenOptions::new().read(true).append(true).open(&path)?;
            match file.try_lock() {
                // The journal was just replaced to remove a secret, so the new file must be locked.
                Ok(()) if FileId::of(&file.metadata()?) != FileId::of(&path.metadata()?) => {}
                Ok(()) => return Ok(Some(Self { folder: run.into(), file })),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        Ok(None)
    }

    /// Ends a last line that lacks only its line break, and drops one that lacks more.
    pub fn repair_last_line(&mut self) -> io::Result<()> {
        let mut bytes = Vec::new();
        self.file.read_to_end(&mut bytes)?;
        let whole = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        match &bytes[whole..] {
            [] => Ok(()),
            rest if serde_json::from_slice::<Value>(rest).is_ok() => self.file.write_all(b"\n"),
            _ => self.file.set_len(whole as u64),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_journal_cut_at_any_byte_is_repaired_to_its_whole_lines() {
        let run = tempfile::TempDir::new().unwrap();
        let (path, text) = (run.path().join("journal.jsonl"), "{\"a\":\"é\"}\n{\"b\":2}\n");
        for cut in 0..=text.len() {
            fs::write(&path, &text.as_bytes()[..cut]).unwrap();
            JournalLock::take(run.path()).unwrap().unwrap().repair_last_line().unwrap();
            let kept = [0, 11, 19][usize::from(cut >= 10) + usize::from(cut >= 18)];
            assert_eq!(fs::read_to_string(&path).unwrap(), text[..kept], "cut at {cut}");
        }
    }

    #[test]
    fn a_journal_has_one_lock_holder() {
        let run = tempfile::TempDir::new().unwrap();
        fs::write(events_file(run.path()), "").unwrap();
        let _first = JournalLock::take(run.path()).unwrap().unwrap();
        assert!(in_progress(run.path()) && JournalLock::take(run.path()).unwrap().is_none());
    }
}
