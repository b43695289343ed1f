//! Reads the ledger and journals for the dashboard, on a thread of its own and only while the dashboard is open.

use std::{
    collections::HashSet,
    path::PathBuf,
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError},
    },
    time::Duration,
};

use tokio::sync::watch;

use crate::{
    config::Settings,
    protocol::{Cost, Usd},
    store::{
        cost::{self, Ledger, Meter, Run, calendar, prices::Table},
        journal::{self, Journal},
        run_state::RunState,
    },
};

/// How soon another terminal's run shows.
const POLL: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub struct Snapshot {
    pub now: u64,
    /// Newest first. The same allocation for as long as nothing changes.
    pub runs: Arc<[Arc<Run>]>,
    /// The runs that a process is writing to.
    pub live: HashSet<String>,
    pub today: Cost,
    pub day_cap: Option<Usd>,
    pub prices: Arc<Table>,
    pub warnings: Vec<String>,
    /// The run that was wanted, step by step.
    pub stored: Option<Arc<StoredRun>>,
}

pub struct StoredRun {
    pub run: Arc<Run>,
    pub meter: Meter,
    pub state: RunState,
}

/// Which stored run to read in full.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum WantedRun {
    #[default]
    None,
    Newest,
    Named(String),
}

impl Snapshot {
    /// One reading, for a report that is printed.
    pub fn take(settings: &Settings, want: &WantedRun) -> Self {
        let mut reader = LedgerReader::open(settings);
        reader.read_runs(want);
        reader.snapshot
    }
}

struct LedgerReader {
    folder: PathBuf,
    ledger: Ledger,
    snapshot: Snapshot,
}

impl LedgerReader {
    fn open(settings: &Settings) -> Self {
        let ledger = Ledger::open(&settings.folders);
        let runs = ledger.runs().cloned().collect();
        let prices = Arc::new(settings.model.prices.clone());
        let snapshot = Snapshot { runs, prices, day_cap: settings.limits.max_day_cost, ..Snapshot::default() };
        Self { folder: journal::runs(&settings.folders.data), ledger, snapshot }
    }

    fn refresh(&mut self) {
        if self.ledger.refresh() {
            self.snapshot.runs = self.ledger.runs().cloned().collect();
        }
    }

    fn read_runs(&mut self, want: &WantedRun) {
        let Snapshot { now, runs, live, today, warnings, stored, .. } = &mut self.snapshot;
        *now = calendar::now();
        *today = cost::spent_on(calendar::local(*now).date_naive(), runs.iter().map(|run| &**run));
        let unended = runs.iter().filter(|run| !run.summary.ended).map(|run| &run.summary.name);
        *live = unended.filter(|name| journal::in_progress(&self.folder.join(name))).cloned().collect();
        warnings.clone_from(&self.ledger.warnings);

        let wanted = runs.iter().filter(|run| !run.summary.pruned).find(|run| match want {
            WantedRun::None => false,
            WantedRun::Newest => !run.entries.is_empty(),
            WantedRun::Named(name) => run.summary.name == *name,
        });
        *stored = wanted.and_then(|run| {
            stored.take().filter(|stored| Arc::ptr_eq(&stored.run, run)).or_else(|| {
                let journal = Journal::open(&self.folder.join(&run.summary.name));
                let journal = journal.inspect_err(|error| warnings.push(error.to_string())).ok()?;
                let (meter, state) = Meter::of(journal.entries.iter().map(|entry| &entry.event));
                Some(Arc::new(StoredRun { run: run.clone(), meter, state }))
            })
        });
    }
}

pub struct Feed {
    settings: Settings,
    thread: Option<ReaderThread>,
}

/// Dropping it ends the thread.
struct ReaderThread {
    want: WantedRun,
    wants: mpsc::Sender<WantedRun>,
    snapshots: watch::Receiver<Snapshot>,
}

impl Feed {
    pub fn new(settings: &Settings) -> Self {
        Self { settings: settings.clone(), thread: None }
    }

    /// `None` says that the dashboard is closed.
    pub fn follow(&mut self, want: Option<WantedRun>) {
        match (want, &mut self.thread) {
            (None, _) => self.thread = None,
            (Some(want), None) => self.thread = Some(ReaderThread::start(self.settings.clone(), want)),
            (Some(want), Some(thread)) if want != thread.want => {
                let _ = thread.wants.send(want.clone());
                thread.want = want;
            }
            _ => {}
        }
    }

    /// Never resolves while the dashboard is closed. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Snapshot {
        if let Some(thread) = &mut self.thread
            && thread.snapshots.changed().await.is_ok()
        {
            return thread.snapshots.borrow_and_update().clone();
        }
        std::future::pending().await
    }
}

impl ReaderThread {
    fn start(settings: Settings, want: WantedRun) -> Self {
        let (wants, wanted) = mpsc::channel();
        let (send, snapshots) = watch::channel(Snapshot::default());
        let mut current = want.clone();
        std::thread::spawn(move || {
            let mut reader = LedgerReader::open(&settings);
            loop {
                reader.read_runs(&current);
                send.send_replace(reader.snapshot.clone());
                match wanted.recv_timeout(POLL) {
                    Ok(want) => current = want,
                    Err(RecvTimeoutError::Timeout) => reader.refresh(),
                    Err(RecvTimeoutError::Disconnected) => return,
                }
            }
        });
        Self { want, wants, snapshots }
    }
}
