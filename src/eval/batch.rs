//! Runs the tasks that are due, several at once. It holds nothing of a task that has ended but sums, so its memory
//! does not grow with their number.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use color_eyre::eyre::{Report, Result, eyre};
use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::{sync::mpsc, task::JoinSet};
use tokio_util::sync::CancellationToken;

use super::{
    attempt::AttemptOutcome,
    progress::{self, BatchProgress},
    record::{ResultRecord, Setup, TaskGrade},
    results::{PriorResults, Rerun, Results},
    tasks::TaskSet,
};
use crate::{
    agent::budget::Cap,
    config::{Remote, Settings},
    gate::SharedBrowser,
    protocol::Cost,
    run::BatchModels,
    store::cost::BatchBudget,
};

/// After so many errors in a row, as from a wrong key, the rest would only fail the same way.
const MAX_ERRORS: usize = 5;
pub const RUNS_THE_REST: &str =
    "The same command runs the tasks that are left, except any that may have sent something.";
const REDRAW: Duration = Duration::from_millis(500);

pub struct Batch {
    pub settings: Settings,
    pub set: TaskSet,
    /// How many tasks all the shards have.
    pub chosen: usize,
    pub results: Results,
    pub jobs: usize,
    /// How many are launched, where the browsers are not elsewhere.
    pub browsers: usize,
    pub rerun: Rerun,
    /// The most that the judge sees.
    pub screenshots: usize,
}

/// Why a batch ends with tasks unfinished.
pub enum BatchHalt {
    Interrupted,
    Settings(Report),
    Capped(String),
    Failed(Report),
    /// No more tasks were started after `cause`. `advice` says how to run the rest.
    Aborted {
        cause: Report,
        advice: String,
    },
}

/// What the jobs of a batch share.
pub(super) struct RunningBatch {
    pub batch: Arc<Batch>,
    pub models: Arc<BatchModels>,
    pub setup: Setup,
    pub budget: BatchBudget,
    pub stop: CancellationToken,
    /// The place of each task that is still to run, and what earlier tries spent on it.
    due: Vec<(usize, Cost)>,
    /// No more tasks will start.
    closed: CancellationToken,
    /// Why it was closed early.
    halt: Mutex<Option<BatchHalt>>,
    errors_in_a_row: AtomicUsize,
}

/// One pass over some tasks. A second takes those that were lost together with a browser.
struct Pass {
    due: Mutex<VecDeque<(usize, Cost)>>,
    /// No more of its tasks will start.
    exhausted: CancellationToken,
    /// A task that shared its lost browser with others, and so most likely did not crash it, gets another try.
    retries_lost: bool,
}

enum JobEvent {
    Ended(Box<ResultRecord>),
    /// The task at this place is for the next pass.
    Retry(usize, Box<ResultRecord>),
    NoBrowser(String),
}

/// Shows the jobs' events, and collects the tasks for the next pass.
struct Collector {
    progress: BatchProgress,
    again: Vec<(usize, Cost)>,
    /// Why browsers were left out, each reason once.
    no_browser: Vec<String>,
    browsers: usize,
}

impl Collector {
    fn handle(&mut self, event: JobEvent) {
        match event {
            JobEvent::Ended(record) => self.progress.ended(&record),
            JobEvent::Retry(place, record) => {
                self.progress.print_line(&format!("warning: {} will run again. {}", record.id, record.reason));
                self.again.push((place, record.spent()));
            }
            JobEvent::NoBrowser(why) if self.no_browser.contains(&why) => {}
            JobEvent::NoBrowser(why) => {
                if self.browsers > 1 {
                    self.progress.print_line(&format!("warning: One browser is left out from here on. {why}"));
                }
                self.no_browser.push(why);
            }
        }
    }
}

impl Batch {
    /// Gives the summary, once there are results to sum up, and what kept any task from finishing. The tasks that are
    /// held back are named on stderr.
    pub async fn run(self, signal: impl Future) -> (Option<String>, Result<(), BatchHalt>) {
        let batch = Arc::new(self);
        let mut signal = std::pin::pin!(signal);
        let running = tokio::select! {
            running = batch.clone().prepare() => running,
            _ = &mut signal => Err(BatchHalt::Interrupted),
        };
        let ended = match running {
            Ok(Some(running)) => Arc::new(running).work(signal).await,
            Ok(None) => Ok(()),
            Err(halt) => return (None, Err(halt)),
        };
        let Self { results, settings, set, .. } = &*batch;
        let finished = results.recover(&settings.folders).and_then(|()| results.finish(&set.tasks));
        let (summary, after) = match finished.and_then(|summary| Ok((summary, batch.earlier(false)?))) {
            Ok(finished) => finished,
            Err(problem) => return (None, Err(BatchHalt::Failed(problem))),
        };
        after.held_back_warnings().for_each(|warning| progress::print_line(&warning));
        let count = after.held_back.len();
        let held_back = BatchHalt::Failed(eyre!("{count} of {} tasks are held back.", set.tasks.len()));
        (Some(summary), ended.and(if count == 0 { Ok(()) } else { Err(held_back) }))
    }

    /// `None` if no task is due. A report can then be written again with no model.
    async fn prepare(self: Arc<Self>) -> Result<Option<RunningBatch>, BatchHalt> {
        self.results.recover(&self.settings.folders).map_err(BatchHalt::Settings)?;
        let earlier = self.earlier(self.rerun.resubmit).map_err(BatchHalt::Settings)?;
        let models = match BatchModels::open(&self.settings, self.rerun.judged).await {
            Ok(models) => Arc::new(models),
            Err(_) if earlier.due.is_empty() => return Ok(None),
            Err(problem) => return Err(BatchHalt::Settings(eyre!("{problem}"))),
        };
        let setup = Setup { model: models.model().into(), agent: self.settings.agent };
        let stop = CancellationToken::new();
        if let Some(old) = earlier.setup.filter(|old| *old != setup) {
            let folder = self.results.folder().display();
            let problem = eyre!("{folder} holds results of {old}, and this is {setup}. Use another --out.");
            return Err(BatchHalt::Settings(problem));
        }
        Ok((!earlier.due.is_empty()).then(|| RunningBatch {
            batch: self,
            models,
            setup,
            budget: BatchBudget::after(earlier.spent),
            due: earlier.due,
            closed: stop.child_token(),
            stop,
            halt: Mutex::default(),
            errors_in_a_row: AtomicUsize::new(0),
        }))
    }

    fn earlier(&self, resubmit: bool) -> Result<PriorResults> {
        Results::earlier(
            Some(self.results.folder()),
            &self.set,
            &self.settings.folders,
            Rerun { resubmit, ..self.rerun },
        )
    }

    fn browsers(&self, jobs: usize) -> Vec<Arc<SharedBrowser>> {
        let count = match &self.settings.browser.cdp {
            None => self.browsers,
            Some(Remote::Auto) => 1,
            Some(Remote::Endpoints(all)) => all.len(),
            Some(Remote::Grid(_)) => jobs,
        };
        (0..count.min(jobs)).map(|job| Arc::new(SharedBrowser::new(self.settings.for_job(job).browser))).collect()
    }
}

impl RunningBatch {
    async fn work(self: &Arc<Self>, mut signal: impl Future + Unpin) -> Result<(), BatchHalt> {
        let batch = &self.batch;
        let due = self.due.len();
        let jobs = batch.jobs.min(due);
        let progress =
            BatchProgress::begin(batch.set.tasks.len(), due, &self.setup, batch.settings.limits.max_run_cost);
        self.models
            .caveats(&batch.settings)
            .iter()
            .for_each(|caveat| progress.print_line(&format!("warning: {caveat}")));
        let browsers = batch.browsers(jobs);
        let mut running = JoinSet::new();
        let mut collector =
            Collector { progress, again: self.due.clone(), no_browser: Vec::new(), browsers: browsers.len() };
        for is_first in [true, false] {
            let pass = Arc::new(Pass {
                due: Mutex::new(std::mem::take(&mut collector.again).into()),
                exhausted: self.closed.child_token(),
                retries_lost: is_first && jobs > browsers.len(),
            });
            let (sender, events) = mpsc::unbounded_channel();
            for (job, browser) in browsers.iter().cycle().take(jobs).enumerate() {
                running.spawn(self.clone().job(job, browser.clone(), pass.clone(), sender.clone()));
            }
            drop(sender);
            self.follow(events, &mut collector, &mut signal).await;
            if !pass.exhausted.is_cancelled() {
                // Every job lost its browser for good.
                collector.no_browser.pop().into_iter().for_each(|why| self.close(BatchHalt::Failed(eyre!(why))));
            }
            if collector.again.is_empty() {
                break;
            }
        }
        let score = collector.progress.end();
        let mut has_crashed = false;
        while let Some(joined) = running.join_next().await {
            has_crashed |= joined.is_err();
        }
        join_all(browsers.iter().map(|browser| browser.close())).await;

        let left = due - (score.all() - score.unfinished);
        let advice = format!("{left} of {} tasks are left. {RUNS_THE_REST}", batch.set.tasks.len());
        match self.halt.lock().take() {
            Some(BatchHalt::Failed(cause)) => Err(BatchHalt::Aborted { cause, advice }),
            _ if left == 0 => Ok(()),
            _ if self.stop.is_cancelled() => Err(BatchHalt::Interrupted),
            Some(BatchHalt::Capped(why)) => {
                Err(BatchHalt::Capped(format!("{why} Raise it to go on: {left} tasks are left.")))
            }
            _ if has_crashed => Err(BatchHalt::Failed(eyre!("A job crashed. {advice}"))),
            _ => Err(BatchHalt::Failed(eyre!(advice))),
        }
    }

    /// Returns once every job of a pass has ended.
    async fn follow(
        &self,
        mut events: mpsc::UnboundedReceiver<JobEvent>,
        collector: &mut Collector,
        mut signal: impl Future + Unpin,
    ) {
        let mut redraw = tokio::time::interval(REDRAW);
        loop {
            tokio::select! {
                event = events.recv() => match event {
                    Some(event) => collector.handle(event),
                    None => return,
                },
                _ = &mut signal, if !self.stop.is_cancelled() => self.stop.cancel(),
                _ = redraw.tick() => {}
            }
            collector.progress.draw(self.budget.spent());
        }
    }

    /// A task is taken only once there is a browser for it, so a browser that fails to start costs no task.
    async fn job(
        self: Arc<Self>,
        job: usize,
        browser: Arc<SharedBrowser>,
        pass: Arc<Pass>,
        sender: mpsc::UnboundedSender<JobEvent>,
    ) {
        let settings = self.batch.settings.for_job(job);
        while let Some(host) = pass.exhausted.run_until_cancelled(browser.host()).await {
            let host = match host {
                Ok(host) => host,
                Err(why) => return drop(sender.send(JobEvent::NoBrowser(why))),
            };
            let Some((place, earlier)) = self.next(&pass) else { return };
            match self.attempt(&self.batch.set.tasks[place], earlier, &settings, host).await {
                Ok(attempt) => {
                    self.close_if_stuck(&attempt);
                    let record = Box::new(attempt.record);
                    let again = pass.retries_lost && attempt.lost_browser && record.may_have_sent == Some(false);
                    _ = sender.send(if again { JobEvent::Retry(place, record) } else { JobEvent::Ended(record) });
                }
                Err(problem) => self.close(BatchHalt::Failed(problem)),
            }
        }
    }

    fn next(&self, pass: &Pass) -> Option<(usize, Cost)> {
        let cap = self.batch.settings.limits.max_run_cost;
        let spent = self.budget.spent();
        if let Some(refusal) = cap.filter(|_| !self.models.is_free()).and_then(|cap| Cap::Run.refusal(cap, spent)) {
            self.close(BatchHalt::Capped(refusal));
        }
        let mut due = pass.due.lock();
        let next = due.pop_front_if(|_| !pass.exhausted.is_cancelled());
        if due.is_empty() {
            pass.exhausted.cancel();
        }
        next
    }

    fn close_if_stuck(&self, AttemptOutcome { record, capped, lost_browser }: &AttemptOutcome) {
        if record.grade == TaskGrade::Unfinished {
            self.errors_in_a_row.fetch_add(usize::from(!lost_browser), Relaxed);
        } else {
            self.errors_in_a_row.store(0, Relaxed);
        }
        if let Some(why) = capped {
            self.close(BatchHalt::Capped(why.clone()));
        } else if self.errors_in_a_row.load(Relaxed) >= MAX_ERRORS && !self.stop.is_cancelled() {
            self.close(BatchHalt::Failed(eyre!(
                "Stopped after {MAX_ERRORS} errors in a row. The last: {}",
                record.reason
            )));
        }
    }

    /// Tasks that are under way go on to their end.
    fn close(&self, why: BatchHalt) {
        self.halt.lock().get_or_insert(why);
        self.closed.cancel();
    }
}
