//! A reader's position in a journal that may grow or be rewritten.

use std::{
    fs::File,
    io::{self, Seek, SeekFrom},
    path::Path,
};

use crate::platform::FileId;

#[derive(Clone, Default)]
pub struct Tail {
    /// How many bytes have been read. The reader advances it.
    pub offset: u64,
    file: Option<FileId>,
}

impl Tail {
    /// Opens the journal of `run` at `offset`, and says whether it was rewritten since the last call. Removing a secret
    /// replaces the file, with the same events at other offsets, so a rewritten journal is opened at its start.
    pub fn open(&mut self, run: &Path) -> io::Result<(File, bool)> {
        let mut file = File::open(super::events_file(run))?;
        let metadata = file.metadata()?;
        let id = FileId::of(&metadata);
        let is_rewritten = self.file.replace(id).is_some_and(|known| known != id || metadata.len() < self.offset);
        if is_rewritten {
            self.offset = 0;
        }
        file.seek(SeekFrom::Start(self.offset))?;
        Ok((file, is_rewritten))
    }
}
