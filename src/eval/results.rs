//! A folder of results. `results.jsonl` gains a line as each task ends, and the last line of an id counts. `finish`
//! leaves one line a task, and writes the report.

use std::{
    collections::{HashMap, HashSet},
    fs::{self, File, OpenOptions, TryLockError},
    io::{BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
};

use color_eyre::eyre::{Result, WrapErr, bail};

use super::{
    record::{MAY_HAVE_SENT, ResultRecord, Setup, TaskGrade},
    report,
    score::Score,
    tasks::{EvalTask, TaskSet},
    unreadable,
};
use crate::{
    agent,
    config::Folders,
    export,
    platform::{self, Durability},
    protocol::{Cost, printable_json},
    store::{
        cost,
        journal::{self, Journal},
        run_log::RunLog,
    },
};

const FILE: &str = "results.jsonl";
const REPORT: &str = "report.html";
/// Holds the steps of each run that did not pass.
const PAGES: &str = "runs";
/// Holds a record for each task that is under way, so that a kill does not hide what it spent.
const RUNNING: &str = ".running";
const MAX_LINE_LENGTH: u64 = 16 << 20;

/// A folder of results, locked against other writers.
pub struct Results {
    folder: PathBuf,
    _lock: File,
}

/// What a folder holds of the tasks that are about to run.
#[derive(Default)]
pub struct PriorResults {
    pub setup: Option<Setup>,
    pub spent: Cost,
    /// The place of each task that is still to run, and what earlier tries spent on it.
    pub due: Vec<(usize, Cost)>,
    /// The last try of each task that would be due, but may have sent something.
    pub held_back: Vec<ResultRecord>,
}

/// Which tasks that have a record run again.
#[derive(Clone, Copy)]
pub struct Rerun {
    /// Those that only lacked a judge.
    pub judged: bool,
    /// Even those that may have sent something.
    pub resubmit: bool,
}

impl PriorResults {
    pub fn held_back_warnings(&self) -> impl Iterator<Item = String> {
        self.held_back.iter().map(|ResultRecord { id, run, .. }| {
            format!(
                "warning: {id} does not run again, since it may have sent something. `webagent-tui open {run}` shows \
                 what it did, and --resubmit runs it again."
            )
        })
    }
}

impl Results {
    pub fn open(folder: &Path) -> Result<Self> {
        let lock = fs::create_dir_all(folder).and_then(|()| File::create(folder.join(".lock")));
        let lock = lock.wrap_err_with(|| format!("Could not write in {}", folder.display()))?;
        // Where the file system has no locks, results are still worth more than none.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            bail!("Another eval is writing in {}. Give each its own --out.", folder.display());
        }
        Ok(Self { folder: folder.into(), _lock: lock })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The last record of each id, from a folder or its file.
    pub fn read(path: &Path) -> Result<Vec<ResultRecord>> {
        let path = if path.is_dir() { path.join(FILE) } else { path.into() };
        let mut file = BufReader::new(File::open(&path).wrap_err_with(|| unreadable(&path))?);
        let mut records = Vec::new();
        let mut places = HashMap::new();
        for number in 1.. {
            let mut bytes = Vec::new();
            let length = file
                .by_ref()
                .take(MAX_LINE_LENGTH)
                .read_until(b'\n', &mut bytes)
                .wrap_err_with(|| unreadable(&path))?;
            let is_last = !bytes.ends_with(b"\n") && (length as u64) < MAX_LINE_LENGTH;
            let line = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
            match ResultRecord::parse(line) {
                Ok(record) => match *places.entry(record.id.clone()).or_insert(records.len()) {
                    place if place < records.len() => records[place] = record,
                    _ => records.push(record),
                },
                // A full disk or a power cut can leave half a line.
                Err(_) if line.is_empty() || (is_last && is_torn(line)) => {}
                Err(problem) => bail!("{}, line {number}: {problem}.", path.display()),
            }
            if is_last {
                break;
            }
        }
        Ok(records)
    }

    /// A task is due unless it has a finished record and has not changed since, or if it only lacked the judge that
    /// there now is. One whose last try may have sent something is held back. This writes nothing.
    pub fn earlier(folder: Option<&Path>, set: &TaskSet, folders: &Folders, rerun: Rerun) -> Result<PriorResults> {
        let records = folder.map(|folder| recovered(folder, folders)).transpose()?.unwrap_or_default();
        let by_id: HashMap<_, _> = records.iter().map(|record| (&record.id, record)).collect();
        let is_current = |record: &ResultRecord, task: &EvalTask| match record.grade {
            TaskGrade::Unfinished => false,
            TaskGrade::Ungraded if rerun.judged && record.graded_by.is_none() => false,
            _ => record.fingerprint == task.fingerprint(),
        };
        let setup = records.first().map(|record| record.setup.clone());
        let mut earlier = PriorResults { setup, spent: Score::of(&records).spent, ..PriorResults::default() };
        for (place, task) in set.tasks.iter().enumerate() {
            match by_id.get(&task.id).copied() {
                Some(record) if is_current(record, task) => {}
                Some(record) if !rerun.resubmit && !set.is_served() && may_have_sent(record, folders) => {
                    earlier.held_back.push(record.clone());
                }
                record => earlier.due.push((place, record.map(ResultRecord::spent).unwrap_or_default())),
            }
        }
        Ok(earlier)
    }

    /// Records the tasks that were under way when a process died, with what their journals say they spent and sent.
    pub fn recover(&self, folders: &Folders) -> Result<()> {
        let records = recovered(&self.folder, folders)?;
        self.replace(FILE, &lines(&records))?;
        _ = fs::remove_dir_all(self.folder.join(RUNNING));
        Ok(())
    }

    /// `record` is what counts if the task never ends.
    pub(super) fn begin(&self, record: &ResultRecord) -> Result<()> {
        let folder = self.folder.join(RUNNING);
        let written = fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join(&record.run), line(record)));
        written.wrap_err_with(|| self.unwritable(RUNNING))
    }

    pub(super) fn add(&self, record: &ResultRecord) -> Result<()> {
        let file = OpenOptions::new().create(true).append(true).open(self.folder.join(FILE));
        let added = file.and_then(|mut file| {
            let length = file.metadata()?.len();
            // Half a line would spoil the next one too.
            file.write_all(line(record).as_bytes()).inspect_err(|_| drop(file.set_len(length)))
        });
        added.wrap_err_with(|| self.unwritable(FILE))?;
        _ = fs::remove_file(self.folder.join(RUNNING).join(&record.run));
        Ok(())
    }

    /// Writes a run's steps as a page beside the report, so that the report needs nothing outside its folder.
    pub(super) fn keep_steps(&self, folders: &Folders, run: &str) -> Result<()> {
        let Ok(log) = RunLog::open(&journal::runs(&folders.data).join(run)) else { return Ok(()) };
        self.replace(&page(run), export::to_html(&log).as_bytes())
    }

    /// Adds other results. Of two for one task, a finished one counts before a newer one.
    pub fn merge(&self, sources: &[PathBuf]) -> Result<()> {
        let mut all: Vec<_> = stored(&self.folder)?.into_iter().map(|record| (record, None)).collect();
        for source in sources {
            let folder = if source.is_dir() { Some(source.as_path()) } else { source.parent() };
            all.extend(Self::read(source)?.into_iter().map(|record| (record, folder)));
        }
        if let Some(pair) = all.windows(2).find(|pair| pair[0].0.setup != pair[1].0.setup) {
            let (one, other) = (&pair[0].0.setup, &pair[1].0.setup);
            bail!("Results of {one} and of {other} do not merge. `eval compare` sets them side by side.");
        }
        let mut seen = HashSet::new();
        all.sort_by_key(|(record, _)| std::cmp::Reverse((record.grade != TaskGrade::Unfinished, record.started_at)));
        all.retain(|(record, _)| seen.insert(record.id.clone()));
        all.sort_by_key(|(record, _)| record.started_at);
        for (record, folder) in &all {
            if let Some(Ok(steps)) = folder.map(|folder| fs::read(folder.join(page(&record.run)))) {
                self.replace(&page(&record.run), &steps)?;
            }
        }
        self.replace(FILE, &lines(all.iter().map(|(record, _)| record)))
    }

    /// Puts the lines in the order of `tasks`, writes the report, and gives a summary.
    pub fn finish(&self, tasks: &[EvalTask]) -> Result<String> {
        let mut records = stored(&self.folder)?;
        let places: HashMap<_, _> = tasks.iter().map(|task| &task.id).zip(0..).collect();
        records.sort_by_cached_key(|record| places.get(&record.id).copied().unwrap_or(usize::MAX));
        self.replace(FILE, &lines(&records))?;
        let link = |record: &ResultRecord| Some(page(&record.run)).filter(|page| self.folder.join(page).is_file());
        self.replace(REPORT, report::html(&records, link).as_bytes())?;
        Ok(format!("{}Report: {}\n", report::summary(&records), self.folder.join(REPORT).display()))
    }

    /// Like a journal, the file may hold what pages showed, so only the owner can read it.
    fn replace(&self, name: &str, content: &[u8]) -> Result<()> {
        let path = self.folder.join(name);
        let durability = if name == FILE { Durability::Synced } else { Durability::Unsynced };
        let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
        folder
            .and_then(|()| platform::replace_file(&path, content, durability))
            .map(drop)
            .wrap_err_with(|| self.unwritable(name))
    }

    fn unwritable(&self, name: &str) -> String {
        format!("Could not write {}", self.folder.join(name).display())
    }
}

/// The stored records, with those of the tasks that were under way when a process died.
fn recovered(folder: &Path, folders: &Folders) -> Result<Vec<ResultRecord>> {
    let mut records = stored(folder)?;
    let running: Vec<_> = fs::read_dir(folder.join(RUNNING)).into_iter().flatten().flatten().collect();
    for mut unfinished in running.iter().filter_map(|file| ResultRecord::parse(&fs::read(file.path()).ok()?).ok()) {
        if records.iter().all(|record| record.run != unfinished.run) {
            unfinished.set_cost(cost::of_run(folders, &unfinished.run));
            unfinished.may_have_sent = Some(may_have_sent(&unfinished, folders));
            if unfinished.may_have_sent == Some(true) {
                unfinished.reason = format!("{} {MAY_HAVE_SENT}", unfinished.reason);
            }
            records.retain(|record| record.id != unfinished.id);
            records.push(unfinished);
        }
    }
    Ok(records)
}

/// A journal that was pruned, or is on another machine, cannot rule it out.
fn may_have_sent(record: &ResultRecord, folders: &Folders) -> bool {
    record.may_have_sent.unwrap_or_else(|| {
        let journal = Journal::open(&journal::runs(&folders.data).join(&record.run));
        journal.map_or(true, |journal| agent::may_have_sent(journal.kinds()))
    })
}

fn stored(folder: &Path) -> Result<Vec<ResultRecord>> {
    if folder.join(FILE).exists() { Results::read(folder) } else { Ok(Vec::new()) }
}

/// Whether it is one of our own lines, cut short.
fn is_torn(line: &[u8]) -> bool {
    let is_ours = line.iter().zip(br#"{"version":"#).all(|(byte, ours)| byte == ours);
    is_ours && serde_json::from_slice::<serde::de::IgnoredAny>(line).is_err()
}

fn page(run: &str) -> String {
    format!("{PAGES}/{run}.html")
}

fn line(record: &ResultRecord) -> String {
    printable_json(&serde_json::json!(record)) + "\n"
}

fn lines<'a>(records: impl IntoIterator<Item = &'a ResultRecord>) -> Vec<u8> {
    records.into_iter().map(line).collect::<String>().into_bytes()
}
