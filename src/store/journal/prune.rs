//! Chooses old runs by age or by the room that all take, and deletes one.

use std::{
    fs, io,
    path::Path,
    time::{Duration, SystemTime},
};

use super::{JournalLock, in_progress, names, side_files};

#[derive(Clone, Debug, PartialEq)]
pub struct Stored {
    pub name: String,
    pub bytes: u64,
    /// Since it was last written to.
    pub age: Duration,
    pub in_progress: bool,
}

/// Oldest first.
pub fn stored(data: &Path) -> Vec<Stored> {
    let each = names(data).into_iter().filter_map(|name| {
        let folder = super::runs(data).join(&name);
        let journal = folder.join("journal.jsonl").metadata().ok()?;
        let blobs = fs::read_dir(folder.join("blobs")).into_iter().flatten().flatten();
        let bytes = journal.len() + blobs.filter_map(|blob| Some(blob.metadata().ok()?.len())).sum::<u64>();
        let age = SystemTime::now().duration_since(journal.modified().ok()?).unwrap_or_default();
        Some(Stored { name, bytes, age, in_progress: in_progress(&folder) })
    });
    let mut runs: Vec<_> = each.collect();
    runs.sort_by_key(|run| std::cmp::Reverse(run.age));
    runs
}

/// Those over `older_than`, and then the oldest until the rest fit in `most_bytes`.
pub fn due(runs: &[Stored], older_than: Option<Duration>, most_bytes: Option<u64>) -> Vec<&Stored> {
    let mut total: u64 = runs.iter().map(|run| run.bytes).sum();
    let due = runs.iter().filter(|run| !run.in_progress).filter(|run| {
        let is_due = older_than.is_some_and(|age| run.age > age) || most_bytes.is_some_and(|most| total > most);
        total -= if is_due { run.bytes } else { 0 };
        is_due
    });
    due.collect()
}

/// Runs `first` and then deletes the run with its words in other files, while nothing can resume it. `false` if it
/// is in progress.
pub fn delete(data: &Path, run: &Path, first: impl FnOnce() -> io::Result<()>) -> io::Result<bool> {
    let Some(_claim) = JournalLock::take(run)? else { return Ok(false) };
    first()?;
    side_files::forget(data, run)?;
    // The journal goes last, so that a run which is half deleted is still found the next time.
    match fs::remove_dir_all(run.join("blobs")) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => fs::remove_dir_all(run).map(|()| true),
    }
}
