//! The spending of runs, one file each in `spent/`, which counts once the journal is deleted. Unlike the index, these
//! files cannot be made again then. They hold no task and no page, so a deleted run is still forgotten.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    Entry, Keep, Run, Summary, index, replace,
    scan::{ScanError, Scanner},
};
use crate::{config::Folders, protocol::Status, store::journal};

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u64,
    start: u64,
    site: String,
    model: String,
    steps: u32,
    status: Option<Status>,
    names: Vec<String>,
    tasks: Vec<Option<Status>>,
    entries: Vec<Entry>,
}

/// Saves what `run` spent, so that it stays on the dashboard and in the day's cap. Delete its folder only after this
/// has succeeded.
pub fn retire(folders: &Folders, run: &str) -> io::Result<()> {
    index::delete_if_outdated(&folders.data)?;
    save(folders, run, Keep::Durably)
}

/// The same for a run that is ending, in case its folder is later deleted by other means than `prune`.
pub fn keep_spending(folders: &Folders, run: &str) {
    if let Err(error) = save(folders, run, Keep::Loosely) {
        tracing::warn!("Could not save the spending of {run}: {error}");
    }
}

fn save(folders: &Folders, run: &str, keep: Keep) -> io::Result<()> {
    let Run { summary, names, tasks, entries } = match Scanner::new(&journal::runs(&folders.data).join(run)).read() {
        Ok(run) if !run.entries.is_empty() => run,
        Err(ScanError::Io(error)) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        Err(newer @ ScanError::Newer(_)) => return Err(io::Error::other(newer)),
        _ => return Ok(()),
    };
    let Summary { name, start, site, model, steps, status, .. } = summary;
    let stored = Stored { version: VERSION, start, site, model, steps, status, names, tasks, entries };
    replace(&path(&folders.data, &name), &serde_json::to_vec(&stored)?, keep)
}

pub fn names(data: &Path) -> impl Iterator<Item = String> {
    let files = fs::read_dir(data.join("spent")).into_iter().flatten().flatten();
    files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".json")?.to_owned()))
}

/// The error completes "… was left out: ".
pub fn read(data: &Path, name: &str) -> Result<Run, String> {
    #[derive(Deserialize)]
    struct Version {
        version: u64,
    }
    let path = path(data, name);
    let fail = |problem: String| format!("{} {problem}", path.display());
    let bytes = fs::read(&path).map_err(|error| fail(format!("cannot be read: {error}")))?;
    let stored = serde_json::from_slice::<Stored>(&bytes).ok().filter(|stored| stored.version == VERSION);
    let run = stored.map(|Stored { start, site, model, steps, status, names, tasks, entries, version: _ }| {
        let (name, gone) = (name.into(), Summary { ended: true, pruned: true, ..Summary::default() });
        let summary = Summary { name, start, site, model, steps, status, ..gone };
        let mut run = Run { summary, names, tasks, entries: Vec::new() };
        entries.into_iter().for_each(|entry| run.push(entry));
        run
    });
    run.filter(Run::is_whole).ok_or_else(|| match serde_json::from_slice(&bytes) {
        Ok(Version { version }) if version > VERSION => {
            fail(format!("is version {version}, and this webagent-tui reads up to version {VERSION}"))
        }
        _ => fail("is damaged".into()),
    })
}

fn path(data: &Path, name: &str) -> PathBuf {
    data.join("spent").join(format!("{name}.json"))
}
