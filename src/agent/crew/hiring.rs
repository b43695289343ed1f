//! Runs jobs side by side, and meanwhile passes the person's commands on to the workers.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    time::{Duration, Instant},
};

use tokio::{sync::mpsc, task::JoinSet};

use super::{
    Common,
    worker::{Job, Report},
};
use crate::{
    agent::{
        Agent,
        ending::Halt,
        inbox::{Heard, Stop},
        task::Tally,
    },
    gate::GateError,
    journal::Recorder,
    protocol::{Action, Command, EventKind, Level, Status},
};

/// How many of the workers' final pages the validator sees.
const PAGES_KEPT: usize = 6;

/// The workers that are running, each with the way to its inbox.
#[derive(Default)]
pub struct Roster(BTreeMap<u32, mpsc::UnboundedSender<Command>>);

/// The jobs of one reply.
#[derive(Default)]
struct Shift {
    queued: VecDeque<(Job, Common, Recorder)>,
    running: JoinSet<Report>,
    recorders: HashMap<tokio::task::Id, Recorder>,
    /// By agent, and so in the order of the jobs.
    reports: BTreeMap<u32, Report>,
    /// Why the task ends once the workers have.
    ending: Option<Halt>,
}

impl Roster {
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
    pub(super) async fn hand_out(
        &mut self,
        jobs: Vec<Job>,
        tally: &mut Tally,
    ) -> Result<(BTreeMap<u32, Report>, Option<Halt>), Halt> {
        let host = self.inbox.during(self.gate.host()).await??;
        let (since, mut shift) = (Instant::now(), Shift::default());
        self.common.rest(tally.spent, tally.worked);
        self.note_unconfirmed();
        for job in jobs {
            let common = self.common.hire();
            let recorder = self.recorder.of_worker(common.agent(), &job.role);
            recorder.emit(EventKind::WorkerHired { goal: job.goal.clone(), url: job.url.clone() });
            shift.queued.push_back((job, common, recorder));
        }
        loop {
            while shift.running.len() < self.settings.crew.workers as usize
                && !self.paused
                && let Some((job, common, recorder)) = shift.queued.pop_front()
            {
                let (commands, heard) = mpsc::unbounded_channel();
                self.inbox.workers.0.insert(common.agent(), commands);
                let worker = self.worker(&job, &host, common, recorder.clone(), heard);
                shift.recorders.insert(shift.running.spawn(worker.start(job)).id(), recorder);
            }
            if shift.running.is_empty() && !self.paused {
                break;
            }
            tokio::select! {
                biased;
                heard = self.inbox.idle(&mut self.gate), if shift.ending.is_none() => match self.pass_on(heard).await {
                    Ok(()) => {}
                    Err(halt) => self.call_off(&mut shift, halt),
                },
                Some(joined) = shift.running.join_next_with_id() => self.take_report(&mut shift, joined),
            }
        }
        // The workers have counted that time, less what they spent waiting for the person.
        tally.asking += since.elapsed();
        tally.worked = self.common.work(Duration::ZERO);
        self.take_limits(tally);
        self.note_unconfirmed();
        self.evidence.extend(shift.reports.values().filter_map(|report| report.page.clone()));
        self.evidence.drain(..self.evidence.len().saturating_sub(PAGES_KEPT));
        Ok((shift.reports, shift.ending))
    }

    fn take_report(&mut self, shift: &mut Shift, joined: Result<(tokio::task::Id, Report), tokio::task::JoinError>) {
        let (id, report) = joined.unwrap_or_else(|crash| (crash.id(), Report::bare(Status::Error, "It crashed.")));
        let Some(recorder) = shift.recorders.remove(&id) else { return };
        self.inbox.workers.0.remove(&recorder.agent());
        // Whatever the next worker would propose, nobody could decide it either.
        if report.unattended {
            self.call_off(shift, GateError::Unattended.into());
        }
        shift.file(&recorder, report);
    }

    fn call_off(&mut self, shift: &mut Shift, why: Halt) {
        shift.ending.get_or_insert(why);
        self.paused = false;
        self.inbox.workers.tell_all(&Command::Interrupt);
        for (_, _, recorder) in std::mem::take(&mut shift.queued) {
            shift.file(&recorder, Report::bare(Status::Interrupted, "It never began."));
        }
    }

    async fn pass_on(&mut self, heard: Result<Heard, Stop>) -> Result<(), Halt> {
        let asking = self.common.asking();
        match heard? {
            Heard::Say(text) if let Some(agent) = asking => {
                self.inbox.workers.tell(agent, Command::Say { text });
                self.resume_workers(asking);
            }
            Heard::Say(text) => {
                self.inbox.workers.tell_all(&Command::Say { text: text.clone() });
                self.inbox.steer(text);
            }
            Heard::Act(action) => self.act_among_workers(action, asking).await?,
            Heard::Pause => {
                self.inbox.workers.tell_all(&Command::Pause);
                self.set_paused(true);
                self.gate.hand_over();
            }
            Heard::Resume if self.paused => self.resume_workers(None),
            Heard::Resume if let Some(agent) = asking => self.inbox.workers.tell(agent, Command::Resume),
            Heard::Resume => self.recorder.notice(Level::Info, "The task is not paused."),
            Heard::Window => self.recorder.notice(
                Level::Warning,
                "No window was opened, since the workers' tabs cannot move to one. Stop the task first.",
            ),
            Heard::Left if self.paused => {
                let why = "The task was paused, and nobody is left to resume it.";
                return Err(Halt::end(Status::Stalled, why.into()));
            }
            Heard::Left => self.inbox.workers.tell_all(&Command::Leave),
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

    /// The person's action goes to the page that they are looking at, since its tags mean nothing on another.
    async fn act_among_workers(&mut self, action: Action, asking: Option<u32>) -> Result<(), Stop> {
        match Some(self.inbox.follower.followed()).filter(|agent| *agent != 0).or(asking) {
            Some(agent) if self.inbox.workers.has(agent) => {
                self.inbox.workers.tell(agent, Command::Act { action: action.line() });
            }
            None if self.paused => self.act_for_person(action).await?,
            Some(_) | None => {
                let advice = "pause the task, and follow a worker that is running";
                self.recorder.notice(Level::Warning, format!("`{}` was not run: {advice}.", action.discreet_line()));
            }
        }
        Ok(())
    }
}

impl Shift {
    fn file(&mut self, recorder: &Recorder, report: Report) {
        let Report { status, answer, pages, .. } = report.clone();
        recorder.emit(EventKind::WorkerEnded { status, answer, pages });
        self.reports.insert(recorder.agent(), report);
    }
}
