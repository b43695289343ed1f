//! A run's folder: `journal.jsonl`, and `blobs/` with content under its SHA-256. Only the owner
//! can read either.

use std::{
    collections::HashSet,
    fs::{self, File, OpenOptions},
    io::{self, Write},
    path::{Path, PathBuf},
};

use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};

use super::{JournalLock, scrub};
use crate::{protocol::BlobId, secrets::Secrets};

/// What is added waits in memory until a `flush` succeeds, so a full disk leaves no gap.
#[derive(Default)]
pub struct Store {
    folder: PathBuf,
    file: Option<File>,
    /// The starts of the digests that were added. Whole names would take most of what a long run keeps of a step.
    known: HashSet<u128>,
    blobs: Vec<(BlobId, Vec<u8>)>,
    /// Blobs of another run, by their paths.
    adopted: Vec<(BlobId, PathBuf)>,
    lines: Vec<u8>,
    /// An event that was on its way while a secret was removed still has the old names.
    renamed: scrub::Renamed,
}

impl Store {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, ..Self::default() }
    }

    pub fn reopened(JournalLock { folder, file }: JournalLock) -> Self {
        Self { file: Some(file), ..Self::new(folder) }
    }

    /// Lets another process resume or prune the run.
    pub fn release(&mut self) {
        self.file = None;
    }

    pub fn adopt_blob(&mut self, run: &Path, id: BlobId) {
        let path = run.join("blobs").join(&id.0);
        if path.is_file() && self.is_new(&id) {
            self.adopted.push((id, path));
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn add_blob(&mut self, content: &[u8]) -> BlobId {
        let id = name_of(content);
        if self.is_new(&id) {
            self.blobs.push((id.clone(), content.to_vec()));
        }
        id
    }

    /// Like `add_blob`, for JSON that may have been put together before one of `secrets` was learned.
    pub fn add_masked(&mut self, content: &[u8], secrets: &Secrets) -> BlobId {
        let id = name_of(content);
        if self.is_new(&id) {
            match scrub::masked_blob(content, secrets, &mut Vec::new()) {
                Some(masked) => {
                    let new = self.add_blob(&masked);
                    self.renamed.insert(id.0.clone(), new.0);
                }
                None => self.blobs.push((id.clone(), content.to_vec())),
            }
        }
        self.renamed.get(&id.0).cloned().map_or(id, BlobId)
    }

    /// Removes `secrets` from all that has been flushed.
    pub fn scrub(&mut self, secrets: &Secrets) -> io::Result<()> {
        // A rewrite that fails leaves the old names in force.
        let mut renamed = self.renamed.clone();
        if let Some(file) = scrub::run(&self.folder, secrets, &mut renamed)? {
            self.file = Some(file);
        }
        self.renamed = renamed;
        Ok(())
    }

    fn is_new(&mut self, id: &BlobId) -> bool {
        let start = id.0.get(..32).and_then(|digits| u128::from_str_radix(digits, 16).ok());
        start.is_none_or(|start| self.known.insert(start))
    }

    pub fn add_line(&mut self, line: &[u8]) {
        self.lines.extend(scrub::with_new_names(line, &self.renamed));
        self.lines.push(b'\n');
    }

    /// Hands everything to the system, blobs before the lines that name them. That survives our
    /// own death; surviving a power cut would cost an `fsync`, milliseconds, for every action.
    pub fn flush(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                crate::platform::private_folder(self.folder.join("blobs"))?;
                let file = private().append(true).open(self.folder.join("journal.jsonl"))?;
                // Where the file system has no locks, a journal is still worth more than none.
                drop(file.lock());
                self.file.insert(file)
            }
        };
        while let Some((id, original)) = self.adopted.last() {
            let path = self.folder.join("blobs").join(&id.0);
            match fs::hard_link(original, &path) {
                Err(_) if original.exists() && !path.exists() => drop(fs::copy(original, path)?),
                _ => {}
            }
            self.adopted.pop();
        }
        while let Some((id, content)) = self.blobs.last() {
            let path = self.folder.join("blobs").join(&id.0);
            // A resumed run may have it already, and share it with a fork.
            if !path.metadata().is_ok_and(|stored| stored.len() == content.len() as u64) {
                private().truncate(true).open(path)?.write_all(content)?;
            }
            self.blobs.pop();
        }
        // After a short write, the next flush goes on in the middle of the same line.
        while !self.lines.is_empty() {
            match file.write(&self.lines) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(written) => drop(self.lines.drain(..written)),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

pub fn name_of(content: &[u8]) -> BlobId {
    BlobId(HEXLOWER.encode(&Sha256::digest(content)))
}

fn private() -> OpenOptions {
    let mut options = crate::platform::private_file();
    options.write(true).create(true);
    options
}
