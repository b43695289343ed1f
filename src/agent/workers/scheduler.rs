//! Runs jobs side by side, and meanwhile passes the user's commands on to the workers.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    time::{Duration, Instant},
};

use tokio::{sync::mpsc, task::JoinSet};

use super::{
    SharedState,
    worker::{Job, Report},
};
use crate::{
    agent::{
        Agent,
        ending::Halt,
        inbox::{Stop, UserInput},
        task::TaskState,
    },
    gate::GateError,
    protocol::{Action, Command, EventKind, Level, Status},
    store::journal::Recorder,
};

/// How many of the workers' final pages the validator sees.
const PAGES_KEPT: usize = 6;

/// The workers that are running, each with the way to its inbox.
#[derive(Default)]
pub struct RunningWorkers(BTreeMap<u32, mpsc::UnboundedSender<Command>>);

/// The jobs of one reply.
#[derive(Default)]
struct JobQueue {
    queued: VecDeque<(Job, SharedState, Recorder)>,
    running: JoinSet<Report>,
    recorders: HashMap<tokio::task::Id, Recorder>,
    /// By agent, and so in the order of the jobs.
    reports: BTreeMap<u32, Report>,
    /// Why the task ends once the workers have.
    ending: Option<Halt>,
}

impl RunningWorkers {
    pub fn has(&self, agent: u32) -> bool {
        self.0.contains_key(&agent)
    }

    pub fn tell(&self, agent: u32, command: Command) {
        self.0.get(&agent).map(|worker| worker.send(command));
    }

    pub fn tell_all(&self, command: &Command) {
        self.0.keys().for_each(|agent| self.tell(*agent, command.clone()));
    }
}

impl Agent {
    /// Gives a report for every job by its agent, and so in order. No worker outlives it. The task must then end if
    /// there is a `Halt`.
    pub(in crate::agent) async fn run_jobs(
        &mut self,
        jobs: Vec<Job>,
        state: &mut TaskState,
    ) -> Result<(BTreeMap<u32, Report>, Option<Halt>), Halt> {
        let host = self.inbox.during(self.gate.host()).await??;
        let (since, mut queue) = (Instant::now(), JobQueue::default());
        self.shared.rest(state.spent, state.worked);
        self.note_unconfirmed();
        for job in jobs {
            let shared = self.shared.add_worker();
            let recorder = self.recorder.of_worker(shared.agent(), &job.role);
            recorder.emit(EventKind::WorkerHired { goal: job.goal.clone(), url: job.url.clone() });
            queue.queued.push_back((job, shared, recorder));
        }
        loop {
            while queue.running.len() < self.settings.crew.workers as usize
                && !self.paused
                && let Some((job, shared, recorder)) = queue.queued.pop_front()
            {
                let (commands, input) = mpsc::unbounded_channel();
                self.inbox.workers.0.insert(shared.agent(), commands);
                let worker = self.worker(&job, &host, shared, recorder.clone(), input);
                queue.recorders.insert(queue.running.spawn(worker.start(job)).id(), recorder);
            }
            if queue.running.is_empty() && !self.paused {
                break;
            }
            tokio::select! {
                biased;
                input = self.inbox.idle(&mut self.gate), if queue.ending.is_none() => match self.route_to_workers(input).await {
                    Ok(()) => {}
                    Err(halt) => self.cancel_jobs(&mut queue, halt),
                },
                Some(joined) = queue.running.join_next_with_id() => self.take_report(&mut queue, joined),
            }
        }
        // The workers have counted that time, less what they spent waiting for the user.
        state.asking += since.elapsed();
        state.worked = self.shared.work(Duration::ZERO);
        self.take_limits(state);
        self.note_unconfirmed();
        self.worker_pages.extend(queue.reports.values().filter_map(|report| report.page.clone()));
        self.worker_pages.drain(..self.worker_pages.len().saturating_sub(PAGES_KEPT));
        Ok((queue.reports, queue.ending))
    }

    fn take_report(&mut self, queue: &mut JobQueue, joined: Result<(tokio::task::Id, Report), tokio::task::JoinError>) {
        let (id, report) = joined.unwrap_or_else(|crash| (crash.id(), Report::bare(Status::Error, "It crashed.")));
        let Some(recorder) = queue.recorders.remove(&id) else { return };
        self.inbox.workers.0.remove(&recorder.agent());
        // Whatever the next worker would propose, nobody could decide it either.
        if report.unattended {
            self.cancel_jobs(queue, GateError::Unattended.into());
        }
        queue.file(&recorder, report);
    }

    fn cancel_jobs(&mut self, queue: &mut JobQueue, why: Halt) {
        queue.ending.get_or_insert(why);
        self.paused = false;
        self.inbox.workers.tell_all(&Command::Interrupt);
        for (_, _, recorder) in std::mem::take(&mut queue.queued) {
            queue.file(&recorder, Report::bare(Status::Interrupted, "It never began."));
        }
    }

    async fn route_to_workers(&mut self, input: Result<UserInput, Stop>) -> Result<(), Halt> {
        let asking = self.shared.asking();
        match input? {
            UserInput::Say(text) if let Some(agent) = asking => {
                self.inbox.workers.tell(agent, Command::Say { text });
                self.resume_workers(asking);
            }
            UserInput::Say(text) => {
                self.inbox.workers.tell_all(&Command::Say { text: text.clone() });
                self.inbox.steer(text);
            }
            UserInput::Act(action) => self.act_among_workers(action, asking).await?,
            UserInput::Pause => {
                self.inbox.workers.tell_all(&Command::Pause);
                self.set_paused(true);
                self.gate.hand_over();
            }
            UserInput::Resume if self.paused => self.resume_workers(None),
            UserInput::Resume if let Some(agent) = asking => self.inbox.workers.tell(agent, Command::Resume),
            UserInput::Resume => self.recorder.notice(Level::Info, "The task is not paused."),
            UserInput::Window => self.recorder.notice(
                Level::Warning,
                "No window was opened, since the workers' tabs cannot move to one. Stop the task first.",
            ),
            UserInput::Left if self.paused => {
                let why = "The task was paused, and nobody is left to resume it.";
                return Err(Halt::end(Status::Stalled, why.into()));
            }
            UserInput::Left => self.inbox.workers.tell_all(&Command::Leave),
        }
        Ok(())
    }

    /// An answer has already resumed the worker that asked.
    fn resume_workers(&mut self, answered: Option<u32>) {
        let workers = &self.inbox.workers;
        let paused = workers.0.keys().filter(|agent| self.paused && Some(**agent) != answered);
        paused.for_each(|agent| workers.tell(*agent, Command::Resume));
        self.set_paused(false);
    }

    /// The user's action goes to the page that they are looking at, since its tags mean nothing on another.
    async fn act_among_workers(&mut self, action: Action, asking: Option<u32>) -> Result<(), Stop> {
        match Some(self.inbox.follower.followed()).filter(|agent| *agent != 0).or(asking) {
            Some(agent) if self.inbox.workers.has(agent) => {
                self.inbox.workers.tell(agent, Command::Act { action: action.line() });
            }
            None if self.paused => self.run_users_action(action).await?,
            Some(_) | None => {
                let advice = "pause the task, and follow a worker that is running";
                self.recorder.notice(Level::Warning, format!("`{}` was not run: {advice}.", action.discreet_line()));
            }
        }
        Ok(())
    }
}

impl JobQueue {
    fn file(&mut self, recorder: &Recorder, report: Report) {
        let Report { status, answer, pages, .. } = report.clone();
        recorder.emit(EventKind::WorkerEnded { status, answer, pages });
        self.reports.insert(recorder.agent(), report);
    }
}
