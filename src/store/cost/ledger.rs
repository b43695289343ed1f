//! Every stored run's spending, kept in step with the journals, whichever process writes them.

use std::{
    collections::{HashMap, HashSet},
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
};

use super::{
    Keep, Run, Summary,
    index::{self, Stamp, Stamped},
    pruned, replace,
    scan::{ScanError, Scanner},
};
use crate::{config::Folders, store::journal};

/// Fewer runs than this are not worth a thread.
const RUNS_A_THREAD: usize = 500;
const MOST_THREADS: usize = 8;
const MOST_WARNINGS: usize = 5;

pub struct Ledger {
    pub(super) data: PathBuf,
    /// Newest first.
    runs: Vec<Stamped>,
    /// For journals that were seen to grow, so that only what they gain is read.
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
        let (is_unusable, runs) = (matches!(stored, Some(None)), stored.flatten().unwrap_or_default());
        let mut ledger = Self { data: folders.data.clone(), runs, growing: HashMap::new(), warnings: Vec::new() };
        if (ledger.refresh() || is_unusable)
            && let Err(error) = replace(&file, &index::pack(&ledger.runs), Keep::Loosely)
        {
            tracing::warn!("Could not save {}: {error}", file.display());
        }
        ledger
    }

    /// Newest first.
    pub fn runs(&self) -> impl Iterator<Item = &Arc<Run>> {
        self.runs.iter().map(|(_, run)| run)
    }

    /// Looks at every journal again, and says whether any has changed, come or gone.
    pub fn refresh(&mut self) -> bool {
        let folder = journal::runs(&self.data);
        let mut warnings = Vec::new();
        let names: Vec<_> = match fs::read_dir(&folder) {
            Ok(runs) => runs.flatten().filter_map(|run| run.file_name().into_string().ok()).collect(),
            Err(error) => {
                let missing = error.kind() == io::ErrorKind::NotFound;
                warnings.extend((!missing).then(|| format!("Could not read {}: {error}.", folder.display())));
                Vec::new()
            }
        };
        let known: HashMap<_, _> = self.runs.iter().map(|known| (known.1.summary.name.as_str(), known)).collect();
        let looks = in_parallel(&names, |name| {
            let known = known.get(name.as_str()).copied().filter(|(_, run)| !run.summary.pruned);
            look(&folder.join(name), known, self.growing.get(name))
        });

        let (mut runs, mut changed, mut left_out) = (Vec::with_capacity(self.runs.len()), false, Vec::new());
        let mut stored = HashSet::with_capacity(names.len());
        for (name, look) in names.iter().zip(looks) {
            match look {
                Ok(Look::Same(run)) => runs.push(run),
                Ok(Look::Read(run, scanner)) => {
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
            stored.insert(name.as_str());
        }
        // Listed last: a run that was pruned meanwhile was retired first, and so is found here.
        for name in pruned::names(&self.data).filter(|name| !stored.contains(name.as_str())) {
            match known.get(name.as_str()).filter(|(_, run)| run.summary.pruned) {
                Some(&run) => runs.push(run.clone()),
                None => match pruned::read(&self.data, &name) {
                    Ok(run) => {
                        runs.push((Stamp::default(), Arc::new(run)));
                        changed = true;
                    }
                    Err(problem) => left_out.push(format!("The pruned run {name} was left out: {problem}.")),
                },
            }
        }

        left_out.sort();
        let more = left_out.len().saturating_sub(MOST_WARNINGS);
        warnings.extend(left_out.into_iter().take(MOST_WARNINGS));
        warnings.extend((more > 0).then(|| format!("{more} more runs were left out.")));
        self.warnings = warnings;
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

enum Look {
    Same(Stamped),
    Read(Stamped, Option<Box<Scanner>>),
}

fn look(folder: &Path, known: Option<&Stamped>, scanner: Option<&Scanner>) -> Result<Look, ScanError> {
    // Taken before the reading, so that what is written in between shows as a change next time.
    let stamp = Stamp::from(fs::metadata(folder.join("journal.jsonl"))?);
    if let Some(known) = known.filter(|known| known.0 == stamp) {
        return Ok(Look::Same(known.clone()));
    }
    let mut scanner = scanner.filter(|_| known.is_some()).cloned().unwrap_or_else(|| Scanner::new(folder));
    let run = scanner.read()?;
    let growing = known.is_some() && !run.summary.ended;
    Ok(Look::Read((stamp, Arc::new(run)), growing.then(|| Box::new(scanner))))
}

/// A stray file among the runs is no run.
fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

fn in_parallel<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    if items.len() <= RUNS_A_THREAD {
        return items.iter().map(work).collect();
    }
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(threads).max(RUNS_A_THREAD));
        let workers: Vec<_> = shares.map(|share| scope.spawn(|| share.iter().map(&work).collect::<Vec<_>>())).collect();
        let done =
            workers.into_iter().map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        done.flatten().collect()
    })
}
