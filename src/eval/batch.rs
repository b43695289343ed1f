//! Runs the tasks that are due, several at once. It holds nothing of a task that has ended but sums, so its memory
//! does not grow with their number.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::{sync::mpsc, task::JoinSet};
use tokio_util::sync::CancellationToken;

use super::{
    attempt::Attempt,
    progress::{self, Progress},
    record::{Grade, Record, Setup},
    results::{Earlier, Rerun, Results},
    set::Set,
};
use crate::{
    agent::{BatchModels, Cap, SharedBrowser},
    config::{Remote, Settings},
    protocol::Cost,
    store::cost::BatchBudget,
};

/// After so many errors in a row, as from a wrong key, the rest would only fail the same way.
const MOST_ERRORS: usize = 5;
pub const RUNS_THE_REST: &str =
    "The same command runs the tasks that are left, except any that may have sent something.";
const REDRAW: Duration = Duration::from_millis(500);

pub struct Batch {
    pub settings: Settings,
    pub set: Set,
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
#[derive(Clone, Debug)]
pub enum Halt {
    Interrupted,
    Settings(String),
    Capped(String),
    Failed(String),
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
    /// The errors in a row, and why the batch was closed early.
    trouble: Mutex<(usize, Option<Halt>)>,
}

/// One pass over some tasks. A second takes those that were lost together with a browser.
struct Round {
    due: Mutex<VecDeque<(usize, Cost)>>,
    /// No more of its tasks will start.
    over: CancellationToken,
    /// A task that was lost beside others, and so most likely through no doing of its own, gets another try.
    forgives: bool,
}

enum News {
    Ended(Box<Record>),
    /// The task at this place is for the next round.
    Again(usize, Box<Record>),
    NoBrowser(String),
}

/// Where the jobs' news is shown, and kept for the next round.
struct Collector {
    progress: Progress,
    again: Vec<(usize, Cost)>,
    /// Why browsers were left out, each reason once.
    no_browser: Vec<String>,
    browsers: usize,
}

impl Collector {
    fn hear(&mut self, news: News) {
        match news {
            News::Ended(record) => self.progress.ended(&record),
            News::Again(place, record) => {
                self.progress.say(&format!("warning: {} will run again. {}", record.id, record.reason));
                self.again.push((place, record.spent()));
            }
            News::NoBrowser(why) if self.no_browser.contains(&why) => {}
            News::NoBrowser(why) => {
                if self.browsers > 1 {
                    self.progress.say(&format!("warning: One browser is left out from here on. {why}"));
                }
                self.no_browser.push(why);
            }
        }
    }
}

impl Batch {
    /// Gives the summary, once there are results to sum up, and what kept any task from finishing. The tasks that are
    /// held back are named on stderr.
    pub async fn run(self, signal: impl Future) -> (Option<String>, Result<(), Halt>) {
        let (batch, mut signal) = (Arc::new(self), std::pin::pin!(signal));
        let shift = tokio::select! {
            shift = batch.clone().prepare() => shift,
            _ = &mut signal => Err(Halt::Interrupted),
        };
        let ended = match shift {
            Ok(Some(shift)) => Arc::new(shift).work(signal).await,
            Ok(None) => Ok(()),
            Err(halt) => return (None, Err(halt)),
        };
        let Self { results, settings, set, .. } = &*batch;
        let finished = results.recover(&settings.folders).and_then(|()| results.finish(&set.tasks));
        let (summary, after) = match finished.and_then(|summary| Ok((summary, batch.earlier(false)?))) {
            Ok(finished) => finished,
            Err(problem) => return (None, Err(Halt::Failed(problem))),
        };
        after.held_back_warnings().for_each(|warning| progress::say(&warning));
        let count = after.held_back.len();
        let held_back = Halt::Failed(format!("{count} of {} tasks are held back.", set.tasks.len()));
        (Some(summary), ended.and(if count == 0 { Ok(()) } else { Err(held_back) }))
    }

    /// `None` if no task is due. A report can then be written again with no model.
    async fn prepare(self: Arc<Self>) -> Result<Option<RunningBatch>, Halt> {
        self.results.recover(&self.settings.folders).map_err(Halt::Settings)?;
        let earlier = self.earlier(self.rerun.resubmit).map_err(Halt::Settings)?;
        let models = match BatchModels::open(&self.settings, self.rerun.judged).await {
            Ok(models) => Arc::new(models),
            Err(_) if earlier.due.is_empty() => return Ok(None),
            Err(problem) => return Err(Halt::Settings(problem)),
        };
        let (setup, stop) =
            (Setup { model: models.model().into(), agent: self.settings.agent }, CancellationToken::new());
        if let Some(old) = earlier.setup.filter(|old| *old != setup) {
            let folder = self.results.folder().display();
            let problem = format!("{folder} holds results of {old}, and this is {setup}. Use another --out.");
            return Err(Halt::Settings(problem));
        }
        Ok((!earlier.due.is_empty()).then(|| RunningBatch {
            batch: self,
            models,
            setup,
            budget: BatchBudget::after(earlier.spent),
            due: earlier.due,
            closed: stop.child_token(),
            stop,
            trouble: Mutex::default(),
        }))
    }

    fn earlier(&self, resubmit: bool) -> Result<Earlier, String> {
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
    async fn work(self: &Arc<Self>, mut signal: impl Future + Unpin) -> Result<(), Halt> {
        let (batch, due) = (&self.batch, self.due.len());
        let jobs = batch.jobs.min(due);
        let progress = Progress::begin(batch.set.tasks.len(), due, &self.setup, batch.settings.limits.max_run_cost);
        self.models.caveats(&batch.settings).iter().for_each(|caveat| progress.say(&format!("warning: {caveat}")));
        let (browsers, mut running) = (batch.browsers(jobs), JoinSet::new());
        let mut collector =
            Collector { progress, again: self.due.clone(), no_browser: Vec::new(), browsers: browsers.len() };
        for is_first in [true, false] {
            let (due, over) = (Mutex::new(std::mem::take(&mut collector.again).into()), self.closed.child_token());
            let round = Arc::new(Round { due, over, forgives: is_first && jobs > browsers.len() });
            let (tell, news) = mpsc::unbounded_channel();
            for (job, browser) in browsers.iter().cycle().take(jobs).enumerate() {
                running.spawn(self.clone().job(job, browser.clone(), round.clone(), tell.clone()));
            }
            drop(tell);
            self.follow(news, &mut collector, &mut signal).await;
            if !round.over.is_cancelled() {
                // Every job lost its browser for good.
                collector.no_browser.pop().into_iter().for_each(|why| self.close(Halt::Failed(why)));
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
        let again = format!("{left} of {} tasks are left. {RUNS_THE_REST}", batch.set.tasks.len());
        match self.trouble.lock().1.take() {
            Some(Halt::Failed(why)) => Err(Halt::Failed(format!("{why}\n{again}"))),
            _ if left == 0 => Ok(()),
            _ if self.stop.is_cancelled() => Err(Halt::Interrupted),
            Some(Halt::Capped(why)) => Err(Halt::Capped(format!("{why} Raise it to go on: {left} tasks are left."))),
            _ if has_crashed => Err(Halt::Failed(format!("A job crashed. {again}"))),
            _ => Err(Halt::Failed(again)),
        }
    }

    /// Returns once every job of a round has ended.
    async fn follow(
        &self,
        mut news: mpsc::UnboundedReceiver<News>,
        collector: &mut Collector,
        mut signal: impl Future + Unpin,
    ) {
        let mut redraw = tokio::time::interval(REDRAW);
        loop {
            tokio::select! {
                news = news.recv() => match news {
                    Some(news) => collector.hear(news),
                    None => return,
                },
                _ = &mut signal, if !self.stop.is_cancelled() => self.stop.cancel(),
                _ = redraw.tick() => {}
            }
            collector.progress.draw(self.budget.spent());
        }
    }

    /// A task is taken only once there is a browser for it, so one that does not start costs none.
    async fn job(
        self: Arc<Self>,
        job: usize,
        browser: Arc<SharedBrowser>,
        round: Arc<Round>,
        tell: mpsc::UnboundedSender<News>,
    ) {
        let settings = self.batch.settings.for_job(job);
        while let Some(host) = round.over.run_until_cancelled(browser.host()).await {
            let host = match host {
                Ok(host) => host,
                Err(why) => return drop(tell.send(News::NoBrowser(why))),
            };
            let Some((place, earlier)) = self.next(&round) else { return };
            match self.attempt(&self.batch.set.tasks[place], earlier, &settings, host).await {
                Ok(attempt) => {
                    self.take_note(&attempt);
                    let record = Box::new(attempt.record);
                    let again = round.forgives && attempt.lost_browser && record.may_have_sent == Some(false);
                    _ = tell.send(if again { News::Again(place, record) } else { News::Ended(record) });
                }
                Err(problem) => self.close(Halt::Failed(problem)),
            }
        }
    }

    fn next(&self, round: &Round) -> Option<(usize, Cost)> {
        let (cap, spent) = (self.batch.settings.limits.max_run_cost, self.budget.spent());
        if let Some(refusal) = cap.filter(|_| !self.models.is_free()).and_then(|cap| Cap::Run.refusal(cap, spent)) {
            self.close(Halt::Capped(refusal));
        }
        let mut due = round.due.lock();
        let next = due.pop_front_if(|_| !round.over.is_cancelled());
        if due.is_empty() {
            round.over.cancel();
        }
        next
    }

    fn take_note(&self, Attempt { record, halt, lost_browser }: &Attempt) {
        let errors = {
            let errors = &mut self.trouble.lock().0;
            *errors = if record.grade == Grade::Unfinished { *errors + usize::from(!lost_browser) } else { 0 };
            *errors
        };
        if let Some(halt) = halt {
            self.close(halt.clone());
        } else if errors >= MOST_ERRORS && !self.stop.is_cancelled() {
            self.close(Halt::Failed(format!(
                "Stopped after {MOST_ERRORS} errors in a row. The last: {}",
                record.reason
            )));
        }
    }

    /// Tasks that are under way go on to their end.
    fn close(&self, why: Halt) {
        self.trouble.lock().1.get_or_insert(why);
        self.closed.cancel();
    }
}
