//! The file that caches every run's entries. It is packed, since JSON for a few hundred thousand calls takes longer to
//! parse than the dashboard may take to open. Whatever is wrong with it, it is made again from the journals.
//! It holds no task, so it has none to forget when a run is deleted.

use std::{
    fs::{self, File, Metadata},
    hash::{DefaultHasher, Hasher},
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use super::{Entry, Kind, Run, Summary};
use crate::protocol::{Status, Usage, Usd};

/// A change to the layout, or to what `scan` makes of a journal, needs a new number.
const HEAD: &[u8] = b"webagent-tui cost index 4\n";

/// Tells whether a journal has changed since it was read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    bytes: u64,
    /// In nanoseconds.
    modified: u64,
}

impl From<Metadata> for Stamp {
    fn from(file: Metadata) -> Self {
        let modified = file.modified().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        Self { bytes: file.len(), modified: modified.unwrap_or_default().as_nanos() as u64 }
    }
}

pub type Stamped = (Stamp, Arc<Run>);

pub fn path(data: &Path) -> PathBuf {
    data.join("cost-index")
}

/// An index in an earlier layout holds the start of every task.
pub fn delete_if_outdated(data: &Path) -> io::Result<()> {
    let mut head = [0; HEAD.len()];
    match File::open(path(data)).and_then(|mut file| file.read_exact(&mut head)) {
        Ok(()) if head != HEAD => fs::remove_file(path(data)),
        _ => Ok(()),
    }
}

/// A run in plain numbers and texts. Money's own JSON form is a fraction, which would round.
#[derive(Serialize, Deserialize)]
struct Packed {
    stamp: Stamp,
    summary: Summary,
    names: Vec<String>,
    tasks: Vec<Option<Status>>,
    entries: Vec<PackedEntry>,
}

/// The time, the kind, the model, site and role, the task, the usage and the cost.
type PackedEntry = (u64, Kind, [u32; 3], Option<u32>, Usage, Option<u64>);

pub fn pack(runs: &[Stamped]) -> Vec<u8> {
    let entry =
        |it: &Entry| (it.at, it.kind, [it.model, it.site, it.role], it.task, it.usage, it.cost.map(|cost| cost.nanos));
    let packed = runs.iter().map(|(stamp, run)| Packed {
        stamp: *stamp,
        summary: run.summary.clone(),
        names: run.names.clone(),
        tasks: run.tasks.clone(),
        entries: run.entries.iter().map(entry).collect(),
    });
    let mut bytes = postcard::to_extend(&packed.collect::<Vec<_>>(), HEAD.to_vec()).unwrap_or_default();
    bytes.extend(checksum(&bytes));
    bytes
}

/// `runs` is the folder that holds them.
pub fn unpack(bytes: &[u8], runs: &Path) -> Option<Vec<Stamped>> {
    let (body, _) = bytes.split_last_chunk().filter(|(body, sum)| checksum(body) == **sum)?;
    let unpacked = |Packed { stamp, mut summary, names, tasks, entries }| {
        if !summary.pruned {
            summary.folder = runs.join(&summary.name);
        }
        let mut run = Run { summary, names, tasks, entries: Vec::with_capacity(entries.len()) };
        for (at, kind, [model, site, role], task, usage, nanos) in entries {
            run.push(Entry { at, kind, model, site, role, task, usage, cost: nanos.map(|nanos| Usd { nanos }) });
        }
        run.is_whole().then(|| (stamp, Arc::new(run)))
    };
    postcard::from_bytes::<Vec<Packed>>(body.strip_prefix(HEAD)?).ok()?.into_iter().map(unpacked).collect()
}

/// Another Rust may hash differently, which costs one rebuild.
fn checksum(bytes: &[u8]) -> [u8; 8] {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish().to_le_bytes()
}
