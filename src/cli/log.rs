//! The log, which goes to a file because the terminal belongs to the screen or to results.

use std::{
    fs::{self, File},
    io,
    path::Path,
    sync::Mutex,
};

use tracing::Level;
use tracing_subscriber::{filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};

use crate::{platform, secrets::Secrets, store::journal::side_files};

/// A log that has grown past this is set aside at the next start, in place of the one before.
const MAX_BYTES: u64 = 5_000_000;

/// A log that cannot be opened is no reason to refuse work.
pub fn start(data: &Path, secrets: Secrets) {
    let level = std::env::var("WEBAGENT_LOG").ok().and_then(|level| level.parse::<Level>().ok());
    // Ours name no task, page or text at this level. A library's may.
    let targets = Targets::new()
        .with_target(env!("CARGO_CRATE_NAME"), level.unwrap_or(Level::INFO))
        .with_default(level.unwrap_or(Level::WARN));
    if let Ok(file) = open(data) {
        let log = tracing_subscriber::fmt().with_max_level(Level::TRACE).with_ansi(false).log_internal_errors(false);
        let _ = log.with_writer(Mutex::new(Masked(file, secrets))).finish().with(targets).try_init();
    }
}

/// Each entry comes in one write, so no secret is split.
struct Masked(File, Secrets);

impl io::Write for Masked {
    fn write(&mut self, entry: &[u8]) -> io::Result<usize> {
        self.0.write_all(self.1.mask(&String::from_utf8_lossy(entry)).as_bytes()).map(|()| entry.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

fn open(data: &Path) -> io::Result<File> {
    platform::private_folder(data)?;
    let path = data.join(side_files::LOG);
    if fs::metadata(&path).is_ok_and(|log| log.len() > MAX_BYTES) {
        fs::rename(&path, data.join(side_files::OLD_LOG))?;
    }
    platform::private_file().create(true).append(true).open(path)
}
