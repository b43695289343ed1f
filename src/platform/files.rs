//! Files and folders that only their owner can read, and replacing a file atomically.

use std::{
    fs::{DirBuilder, File, Metadata, OpenOptions, Permissions},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt},
    path::Path,
    time::SystemTime,
};

/// Distinguishes a file from one that has replaced it. An inode number alone may be reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileId(u64, Option<SystemTime>);

impl FileId {
    pub fn of(file: &Metadata) -> Self {
        Self(file.ino(), file.created().ok())
    }
}

/// Makes the folder and any that are missing above it. One that exists is left as it is.
pub fn private_folder(path: impl AsRef<Path>) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Options under which a new file is private from its creation.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600);
    options
}

/// Whether [`replace_file`] waits for the disk.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// The new content survives a power cut.
    Synced,
    /// For content that can be made again.
    Unsynced,
}

/// Replaces the file at `path` atomically, with one that only its owner can read. Its folder must exist.
///
/// The returned handle appends. It holds a lock that was taken before the file got its name, until it is dropped.
pub fn replace_file(path: &Path, content: &[u8], durability: Durability) -> io::Result<File> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Only the kind is kept, since the full error names the temporary file, which would confuse the user.
    let mut file = tempfile::Builder::new().append(true).tempfile_in(folder).map_err(|error| error.kind())?;
    file.as_file_mut().write_all(content)?;
    if durability == Durability::Synced {
        file.as_file().sync_all()?;
    }
    // Some file systems can neither lock a file nor sync a folder.
    _ = file.as_file().lock();
    let file = file.persist(path)?;
    if durability == Durability::Synced {
        _ = File::open(folder).and_then(|folder| folder.sync_all());
    }
    Ok(file)
}

/// As [`replace_file`], in a folder of the program's own, which is made if it is missing.
pub fn save_private(path: &Path, content: &[u8], durability: Durability) -> io::Result<()> {
    path.parent().map(private_folder).transpose()?;
    replace_file(path, content, durability).map(drop)
}

/// For a folder or a script.
pub fn owner_only() -> Permissions {
    Permissions::from_mode(0o700)
}

/// Whether other users could read the file, going by its own mode and its folder's.
pub fn is_shared(file: &Path) -> bool {
    let allows = |path: &Path, bits: u32| path.metadata().is_ok_and(|found| found.permissions().mode() & bits != 0);
    allows(file, 0o044) && file.parent().is_some_and(|folder| allows(folder, 0o011))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replaced_file_is_private() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        std::fs::write(&path, "old").unwrap();
        replace_file(&path, b"new", Durability::Synced).unwrap();
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }

    #[test]
    fn a_failed_replacement_leaves_no_temporary_file() {
        let folder = tempfile::tempdir().unwrap();
        private_folder(folder.path().join("taken")).unwrap();
        replace_file(&folder.path().join("taken"), b"new", Durability::Unsynced).unwrap_err();
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
