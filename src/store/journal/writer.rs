//! Writes a run's lines and blobs to its folder, which only the owner can read.

use std::{
    collections::HashSet,
    fs::{self, File, OpenOptions},
    io::{self, Write},
    path::{Path, PathBuf},
};

use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};

use super::{JournalLock, blobs_folder, events_file, scrub};
use crate::{protocol::BlobId, secrets::Secrets};

/// What is added waits in memory until a `flush` succeeds, so a full disk leaves no gap.
#[derive(Default)]
pub struct Writer {
    folder: PathBuf,
    file: Option<File>,
    /// The first half of each added blob's hash. Whole names would be most of the memory that a long run keeps per step.
    known: HashSet<u128>,
    blobs: Vec<(BlobId, Vec<u8>)>,
    /// Blobs of another run that are still to be linked, with their paths.
    links: Vec<(BlobId, PathBuf)>,
    lines: Vec<u8>,
    /// An event that was built before a secret was removed still names the old blobs.
    renamed: scrub::Renamed,
}

impl Writer {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, ..Self::default() }
    }

    pub fn reopen(JournalLock { folder, file }: JournalLock) -> Self {
        Self { file: Some(file), ..Self::new(folder) }
    }

    /// Lets another process resume or prune the run.
    pub fn release(&mut self) {
        self.file = None;
    }

    pub fn link_blob(&mut self, run: &Path, id: BlobId) {
        let path = blobs_folder(run).join(&id.0);
        if path.is_file() && self.insert_known(&id) {
            self.links.push((id, path));
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn add_blob(&mut self, content: &[u8]) -> BlobId {
        let id = blob_id(content);
        if self.insert_known(&id) {
            self.blobs.push((id.clone(), content.to_vec()));
        }
        id
    }

    /// Like `add_blob`, for JSON that may have been put together before one of `secrets` was learned.
    pub fn add_masked(&mut self, content: &[u8], secrets: &Secrets) -> BlobId {
        let id = blob_id(content);
        if self.insert_known(&id) {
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
        if let Some(file) = scrub::rewrite_run(&self.folder, secrets, &mut renamed)? {
            self.file = Some(file);
        }
        self.renamed = renamed;
        Ok(())
    }

    /// Returns whether the blob is new.
    fn insert_known(&mut self, id: &BlobId) -> bool {
        let start = id.0.get(..32).and_then(|digits| u128::from_str_radix(digits, 16).ok());
        start.is_none_or(|start| self.known.insert(start))
    }

    pub fn add_line(&mut self, line: &[u8]) {
        self.lines.extend(scrub::with_new_names(line, &self.renamed));
        self.lines.push(b'\n');
    }

    /// Writes everything, blobs before the lines that name them. That survives a crash of this process.
    /// Surviving a power cut would cost an `fsync`, which takes milliseconds, for every action.
    pub fn flush(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                crate::platform::private_folder(blobs_folder(&self.folder))?;
                let file = create_private().append(true).open(events_file(&self.folder))?;
                // Where the file system has no locks, a journal is still worth more than none.
                drop(file.lock());
                self.file.insert(file)
            }
        };
        while let Some((id, original)) = self.links.last() {
            let path = blobs_folder(&self.folder).join(&id.0);
            match fs::hard_link(original, &path) {
                Err(_) if original.exists() && !path.exists() => drop(fs::copy(original, path)?),
                _ => {}
            }
            self.links.pop();
        }
        while let Some((id, content)) = self.blobs.last() {
            let path = blobs_folder(&self.folder).join(&id.0);
            // A resumed run may have it already, and share it with a fork.
            if !path.metadata().is_ok_and(|stored| stored.len() == content.len() as u64) {
                create_private().truncate(true).open(path)?.write_all(content)?;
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

pub fn blob_id(content: &[u8]) -> BlobId {
    BlobId(HEXLOWER.encode(&Sha256::digest(content)))
}

fn create_private() -> OpenOptions {
    let mut options = crate::platform::private_file();
    options.write(true).create(true);
    options
}
