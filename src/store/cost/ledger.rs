//! Every stored run's spending, kept up to date with the journals, whichever process writes them.

use std::{
    collections::{HashMap, HashSet},
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
};

use super::{
    Run, Summary,
    index::{self, FileStamp, IndexedRun},
    pruned,
    scan::{ScanError, Scanner},
};
use crate::{
    config::Folders,
    platform::{Durability, save_private},
    store::journal,
};

/// Fewer runs than this are not worth a thread.
const RUNS_PER_THREAD: usize = 500;
const MAX_THREADS: usize = 8;
const MAX_WARNINGS: usize = 5;

pub struct Ledger {
    pub(super) data: PathBuf,
    /// Newest first.
    runs: Vec<IndexedRun>,
    /// For journals that were seen to grow, so that only their new lines are read.
    growing: HashMap<String, Scanner>,
    /// Runs that were left out, each with the reason.
    pub warnings: Vec<String>,
}

/// Every stored run, newest first, and a warning for those that could not be read.
pub fn summaries(folders: &Folders) -> (Vec<Summary>, Vec<String>) {
    let ledger = Ledger::open(folders);
    (ledger.runs().map(|run| run.summary.clone()).collect(), ledger.warnings)
}

impl Ledger {
    /// Reads the index and the journals that are newer than it, and brings the index up to date.
    pub fn open(folders: &Folders) -> Self {
        let file = index::path(&folders.data);
        let stored = fs::read(&file).ok().map(|bytes| index::unpack(&bytes, &journal::runs(&folders.data)));
        let is_unusable = matches!(stored, Some(None));
        let runs = stored.flatten().unwrap_or_default();
        let mut ledger = Self { data: folders.data.clone(), runs, growing: HashMap::new(), warnings: Vec::new() };
        if (ledger.refresh() || is_unusable)
            && let Err(error) = save_private(&file, &index::pack(&ledger.runs), Durability::Unsynced)
        {
            tracing::warn!("Could not save {}: {error}", file.display());
        }
        ledger
    }

    /// Newest first.
    pub fn runs(&self) -> impl Iterator<Item = &Arc<Run>> {
        self.runs.iter().map(|(_, run)| run)
    }

    /// Checks every journal again, and says whether any was changed, added or removed.
    pub fn refresh(&mut self) -> bool {
        let folder = journal::runs(&self.data);
        self.warnings.clear();
        let names: Vec<_> = match fs::read_dir(&folder) {
            Ok(runs) => runs.flatten().filter_map(|run| run.file_name().into_string().ok()).collect(),
            Err(error) => {
                let missing = error.kind() == io::ErrorKind::NotFound;
                self.warnings.extend((!missing).then(|| format!("Could not read {}: {error}.", folder.display())));
                Vec::new()
            }
        };
        let known: HashMap<_, _> = self.runs.iter().map(|known| (known.1.summary.name.as_str(), known)).collect();
        let checked = in_parallel(&names, |name| {
            let known = known.get(name.as_str()).copied().filter(|(_, run)| !run.summary.pruned);
            check_run(&folder.join(name), known, self.growing.get(name))
        });

        let mut runs = Vec::with_capacity(self.runs.len());
        let mut changed = false;
        let mut left_out = Vec::new();
        let mut has_journal = HashSet::with_capacity(names.len());
        for (name, checked) in names.iter().zip(checked) {
            match checked {
                Ok(Checked::Unchanged(run)) => runs.push(run),
                Ok(Checked::Scanned(run, scanner)) => {
                    match scanner {
                        Some(scanner) => self.growing.insert(name.clone(), *scanner),
                        None => self.growing.remove(name),
                    };
                    runs.push(run);
                    changed = true;
                }
                Err(ScanError::Io(error)) if is_absent(&error) => continue,
                Err(error) => left_out.push(format!("The run {name} was left out: {error}.")),
            }
            has_journal.insert(name.as_str());
        }
        // Listed last: `prune` saves a run's spending before it deletes the journal, so no run is missed in between.
        for name in pruned::names(&self.data).filter(|name| !has_journal.contains(name.as_str())) {
            match known.get(name.as_str()).filter(|(_, run)| run.summary.pruned) {
                Some(&run) => runs.push(run.clone()),
                None => match pruned::read(&self.data, &name) {
                    Ok(run) => {
                        runs.push((FileStamp::default(), Arc::new(run)));
                        changed = true;
                    }
                    Err(error) => left_out.push(format!("The pruned run {name} was left out: {error}.")),
                },
            }
        }

        left_out.sort();
        let more = left_out.len().saturating_sub(MAX_WARNINGS);
        self.warnings.extend(left_out.into_iter().take(MAX_WARNINGS));
        self.warnings.extend((more > 0).then(|| format!("{more} more runs were left out.")));
        changed |= runs.len() != self.runs.len();
        if changed {
            runs.sort_unstable_by(|(_, a), (_, b)| {
                (b.summary.start, &b.summary.name).cmp(&(a.summary.start, &a.summary.name))
            });
            self.runs = runs;
        }
        changed
    }
}

enum Checked {
    Unchanged(IndexedRun),
    /// With its scanner, if the run is still growing.
    Scanned(IndexedRun, Option<Box<Scanner>>),
}

fn check_run(folder: &Path, known: Option<&IndexedRun>, scanner: Option<&Scanner>) -> Result<Checked, ScanError> {
    // Taken before the reading, so that what is written in between shows as a change next time.
    let stamp = FileStamp::from(fs::metadata(journal::events_file(folder))?);
    if let Some(known) = known.filter(|known| known.0 == stamp) {
        return Ok(Checked::Unchanged(known.clone()));
    }
    let mut scanner = scanner.filter(|_| known.is_some()).cloned().unwrap_or_else(|| Scanner::new(folder));
    let run = scanner.read()?;
    let growing = known.is_some() && !run.summary.ended;
    Ok(Checked::Scanned((stamp, Arc::new(run)), growing.then(|| Box::new(scanner))))
}

/// A stray file among the runs is not a run.
fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

fn in_parallel<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    if items.len() <= RUNS_PER_THREAD {
        return items.iter().map(work).collect();
    }
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    thread::scope(|scope| {
        let chunks = items.chunks(items.len().div_ceil(threads).max(RUNS_PER_THREAD));
        let workers: Vec<_> = chunks.map(|chunk| scope.spawn(|| chunk.iter().map(&work).collect::<Vec<_>>())).collect();
        let done =
            workers.into_iter().map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        done.flatten().collect()
    })
}
