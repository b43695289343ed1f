//! Files and folders that only their owner can read.

use std::{
    fs::{DirBuilder, Metadata, OpenOptions, Permissions},
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt},
    path::Path,
    time::SystemTime,
};

/// Tells a file from one that has taken its name. Its number alone may be used again.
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

/// Options under which a new file is private from its first moment.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600);
    options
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
