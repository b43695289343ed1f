//! Chooses old runs by age or by their total size, and deletes one.

use std::{
    fs, io,
    path::Path,
    time::{Duration, SystemTime},
};

use super::{JournalLock, blobs_folder, events_file, in_progress, names, side_files};

#[derive(Clone, Debug, PartialEq)]
pub struct StoredRun {
    pub name: String,
    pub bytes: u64,
    /// Since it was last written to.
    pub age: Duration,
    pub in_progress: bool,
}

/// Oldest first.
pub fn stored(data: &Path) -> Vec<StoredRun> {
    let found = names(data).into_iter().filter_map(|name| {
        let folder = super::runs(data).join(&name);
        let journal = events_file(&folder).metadata().ok()?;
        let blobs = fs::read_dir(blobs_folder(&folder)).into_iter().flatten().flatten();
        let bytes = journal.len() + blobs.filter_map(|blob| Some(blob.metadata().ok()?.len())).sum::<u64>();
        let age = SystemTime::now().duration_since(journal.modified().ok()?).unwrap_or_default();
        Some(StoredRun { name, bytes, age, in_progress: in_progress(&folder) })
    });
    let mut runs: Vec<_> = found.collect();
    runs.sort_by_key(|run| std::cmp::Reverse(run.age));
    runs
}

/// Those over `older_than`, and then the oldest until the rest fit in `max_bytes`.
pub fn due(runs: &[StoredRun], older_than: Option<Duration>, max_bytes: Option<u64>) -> Vec<&StoredRun> {
    let mut total: u64 = runs.iter().map(|run| run.bytes).sum();
    let due = runs.iter().filter(|run| !run.in_progress).filter(|run| {
        let is_due = older_than.is_some_and(|age| run.age > age) || max_bytes.is_some_and(|max| total > max);
        total -= if is_due { run.bytes } else { 0 };
        is_due
    });
    due.collect()
}

/// Calls `first`, then deletes the run and its traces in the shared files, all under its lock. Returns `false` if it
/// is in progress.
pub fn delete(data: &Path, run: &Path, first: impl FnOnce() -> io::Result<()>) -> io::Result<bool> {
    let Some(_lock) = JournalLock::take(run)? else { return Ok(false) };
    first()?;
    side_files::forget_run(data, run)?;
    // The journal goes last, so that a run which is half deleted is still found the next time.
    match fs::remove_dir_all(blobs_folder(run)) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => fs::remove_dir_all(run).map(|()| true),
    }
}
