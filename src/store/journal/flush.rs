//! Tells whether a journal can be written, before something is done that must not go unrecorded.

use super::{JournalError, Recorder};

impl Recorder {
    /// Writes all that has been recorded so far.
    pub fn flush(&self) -> Result<(), JournalError> {
        let inner = &mut *self.lock();
        if inner.ended {
            return Ok(());
        }
        inner.worth_keeping = true;
        let written = inner.store.flush();
        written.map_err(|cause| JournalError {
            folder: inner.store.folder().display().to_string(),
            cause: cause.to_string(),
        })
    }
}
