//! A journal as a list of moments, one for each row of the step log. Only the events are held; pages,
//! prompts and pictures are read when a moment is looked at.

use std::{collections::HashMap, ops::Range, path::Path, sync::Arc};

use crate::{
    protocol::{
        BlobId, Decision, Event, EventKind, Observation, ObservationId, PromptParts, PromptVersion, Reply,
        RequestRecord, Source,
    },
    store::{
        journal::{Journal, ReadError, StoredPrompt},
        run_state::{RunState, Step, Totals},
    },
};

pub struct Timeline {
    pub journal: Journal,
    /// The state after the last event.
    pub run: RunState,
    /// One for each of `run.steps`.
    moments: Vec<Moment>,
    /// The step that waits at a breakpoint and has yet to be asked.
    unsent: Option<Moment>,
    /// What a moment that began now would start from, for the agent of the last event.
    now: Moment,
    /// The same for the other agents, each of which has its own page and task.
    others: HashMap<u32, Moment>,
    /// A new task has begun, so what follows is no longer about the last moment.
    between_tasks: bool,
    folded: usize,
}

/// Its numbers are places in the journal's entries.
#[derive(Clone, Default)]
pub struct Moment {
    agent: u32,
    asked: Option<usize>,
    replied: Option<usize>,
    observed: Option<(usize, ObservationId)>,
    pub screenshot: Option<BlobId>,
    /// The task's words at the time.
    pub task: Option<Arc<str>>,
    /// What it added to `run.chat`.
    pub chat: Range<usize>,
    /// The run's spending up to its end.
    pub so_far: Totals,
    /// The step whose other answer the user chose as this one's reply.
    pub adopted_from: Option<u32>,
    pub inherited: bool,
    pub at: u64,
}

/// A step's request, as the journal names it.
#[derive(Clone, Copy)]
pub struct Asked<'a> {
    pub step: u32,
    pub source: &'a Source,
    pub model: &'a str,
    pub request: &'a RequestRecord,
    pub prompt: Option<&'a RequestRecord>,
    pub parts: PromptParts,
    pub template: Option<&'a PromptVersion>,
    pub sent: bool,
}

impl Asked<'_> {
    /// Whose instructions its prompt has. A classifier's step stores those of the executor that it stands in for.
    pub fn author(&self) -> &str {
        if self.source.role == "classifier" { "executor" } else { &self.source.role }
    }

    /// Such as `planner` or `worker 2`, and nothing for a run's only agent.
    pub fn who(&self) -> Option<String> {
        match (self.source.parent, self.source.role.as_str()) {
            (None, "executor") => None,
            (None, role) => Some(role.into()),
            (Some(_), "executor") => Some(format!("worker {}", self.source.agent)),
            (Some(_), role) => Some(format!("{role} {}", self.source.agent)),
        }
    }
}

impl Timeline {
    pub fn open(folder: &Path) -> Result<Self, ReadError> {
        let mut timeline = Self {
            journal: Journal::open(folder)?,
            run: RunState::default(),
            moments: Vec::new(),
            unsent: None,
            now: Moment::default(),
            others: HashMap::new(),
            between_tasks: false,
            folded: 0,
        };
        timeline.fold();
        Ok(timeline)
    }

    /// Takes in what has been written since, by this process or another.
    pub fn catch_up(&mut self) {
        self.journal.read_on();
        self.fold();
    }

    pub fn len(&self) -> usize {
        self.moments.len() + usize::from(self.unsent.is_some())
    }

    /// Past the last moment, this is the run as it stands.
    pub fn moment(&self, index: usize) -> &Moment {
        self.moments.get(index).or(self.unsent.as_ref()).unwrap_or(&self.now)
    }

    pub fn step(&self, index: usize) -> Option<&Step> {
        self.run.steps.get(index)
    }

    pub fn index_of(&self, step: u32) -> Option<usize> {
        (0..self.len()).rfind(|&index| self.asked(index).is_some_and(|asked| asked.step == step))
    }

    /// Whether something failed there, or the user edited or rejected something.
    pub fn is_notable(&self, index: usize) -> bool {
        self.step(index).is_some_and(|step| {
            !step.refused.is_empty()
                || step.actions.iter().any(|record| {
                    record.outcome.as_ref().is_some_and(|outcome| !outcome.ok)
                        || record.decision.as_ref().is_some_and(|(decision, _)| *decision != Decision::Approve)
                })
        })
    }

    /// `None` where no model was asked, as for the user's own action.
    pub fn asked(&self, index: usize) -> Option<Asked<'_>> {
        let Event { source, kind, .. } = &self.journal.entries[self.moment(index).asked?].event;
        match kind {
            EventKind::ModelRequested { step, model, request, prompt, parts, template } => {
                let (prompt, template) = (prompt.as_ref(), template.as_ref());
                Some(Asked { step: *step, source, model, request, prompt, parts: *parts, template, sent: true })
            }
            EventKind::BreakpointHit { step, unsent: Some(it), .. } => {
                let (model, request, prompt, template) = (&it.model, &it.request, Some(&it.prompt), Some(&it.template));
                Some(Asked { step: *step, source, model, request, prompt, parts: it.parts, template, sent: false })
            }
            _ => None,
        }
    }

    /// The last moment before `index` at which the same agent asked in the same role.
    pub fn asked_before(&self, index: usize) -> Option<usize> {
        let source = self.asked(index)?.source;
        (0..index).rfind(|&index| self.asked(index).is_some_and(|asked| asked.source == source))
    }

    /// The reply, and the milliseconds that it took.
    pub fn reply(&self, index: usize) -> Option<(&Reply, u64)> {
        match &self.journal.entries[self.moment(index).replied?].event.kind {
            EventKind::ModelReplied { reply, millis, .. } => Some((reply, *millis)),
            _ => None,
        }
    }

    pub fn page(&self, index: usize) -> Result<Option<Arc<Observation>>, ReadError> {
        let Some((entry, _)) = self.moment(index).observed else { return Ok(None) };
        let event = self.journal.event(&self.journal.entries[entry])?;
        Ok(if let EventKind::Observed { page, .. } = event.kind { Some(page) } else { None })
    }

    /// The messages of the exact request.
    pub fn messages(&self, index: usize) -> Vec<&BlobId> {
        self.rebuild(index, |asked| Some(asked.request))
    }

    /// The request in no provider's form. The error is fit to show.
    pub fn prompt(&self, index: usize) -> Result<StoredPrompt, String> {
        let asked = self.asked(index).ok_or("No model was asked at this step.")?;
        let record = asked.prompt.ok_or("This journal does not hold the prompt in a form that can be asked again.")?;
        let prompt = self.journal.prompt_of(&record.head, self.rebuild(index, |asked| asked.prompt));
        prompt.map_err(|error| error.to_string())
    }

    /// What the same agent did up to its next step, each with its place in the journal. A task's first step also
    /// has what came before it.
    pub(super) fn events_of(&self, index: usize) -> impl Iterator<Item = (usize, &Event)> {
        let Moment { agent, asked, .. } = self.moment(index);
        let events = self.journal.entries.iter().map(|entry| &entry.event).enumerate();
        let own = move |(_, event): &(usize, &Event)| event.source.agent == *agent;
        let begins =
            |event: &Event| matches!(event.kind, EventKind::ModelRequested { .. } | EventKind::TaskStarted { .. });
        let before = events.clone().take(asked.unwrap_or(0)).rev().filter(own).find(|(_, event)| begins(event));
        let task = before.filter(|(_, event)| matches!(event.kind, EventKind::TaskStarted { .. })).map(|(at, _)| at);
        let since = events.skip(task.or(*asked).map_or(usize::MAX, |at| at + 1)).filter(own);
        since.take_while(move |(at, event)| Some(*at) == *asked || !begins(event))
    }

    fn rebuild<'a>(&'a self, index: usize, pick: impl Fn(Asked<'a>) -> Option<&'a RequestRecord>) -> Vec<&'a BlobId> {
        let Some(Asked { source, .. }) = self.asked(index) else { return Vec::new() };
        let earlier = (0..=index).rev().filter_map(|index| self.asked(index));
        chain(earlier.filter(|asked| asked.source == source).filter_map(pick))
    }

    fn fold(&mut self) {
        for place in std::mem::replace(&mut self.folded, self.journal.entries.len())..self.folded {
            self.apply(place);
        }
    }

    fn apply(&mut self, place: usize) {
        let event = &self.journal.entries[place].event;
        let agent = event.source.agent;
        if agent != self.now.agent {
            let own = self.others.remove(&agent).unwrap_or_else(|| Moment { agent, ..Moment::default() });
            self.others.insert(self.now.agent, std::mem::replace(&mut self.now, own));
        }
        // Only an edit's summary needs the page itself.
        if let EventKind::Decided { decision: Decision::Edit { .. }, .. } = event.kind
            && let Some(Ok(page)) = self.now.observed.map(|(at, _)| self.journal.event(&self.journal.entries[at]))
        {
            self.run.apply(&page);
        }
        self.run.apply(event);
        let chat = self.run.chat.len();
        (self.now.chat, self.now.so_far) = (chat..chat, self.run.totals);
        (self.now.at, self.now.inherited) = (event.at, event.inherited);
        if self.run.steps.len() > self.moments.len() {
            let asked = matches!(event.kind, EventKind::ModelRequested { .. }).then_some(place);
            self.moments.push(Moment { asked, ..self.now.clone() });
            self.between_tasks = false;
        }
        let numbered = self.moments.iter_mut().rev().filter(|it| it.asked.is_some() && it.agent == agent).take(1);
        match &event.kind {
            EventKind::TaskStarted { text } => (self.now.task, self.between_tasks) = (Some(text.as_str().into()), true),
            EventKind::TaskReworded { text } | EventKind::WorkerHired { goal: text, .. } => {
                self.now.task = Some(text.as_str().into())
            }
            EventKind::Observed { id, .. } => (self.now.observed, self.now.screenshot) = (Some((place, *id)), None),
            EventKind::ScreenshotTaken { observation, image } => {
                // After an action, the same text may go with another picture.
                let last = self.moments.iter_mut().zip(&self.run.steps).rfind(|(moment, _)| moment.agent == agent);
                let last = last.filter(|(_, step)| step.actions.iter().all(|it| it.outcome.is_none())).map(|it| it.0);
                for moment in [Some(&mut self.now), self.unsent.as_mut(), last].into_iter().flatten() {
                    if moment.agent == agent && moment.observed.is_some_and(|(_, id)| id == *observation) {
                        moment.screenshot = Some(image.clone());
                    }
                }
            }
            EventKind::ModelReplied { .. } => numbered.for_each(|moment| moment.replied = Some(place)),
            EventKind::ReplyAdopted { from, .. } => numbered.for_each(|moment| moment.adopted_from = Some(*from)),
            EventKind::BreakpointHit { unsent: Some(_), .. } => {
                self.unsent = Some(Moment { asked: Some(place), ..self.now.clone() });
            }
            EventKind::ModelRequested { .. } | EventKind::TaskEnded { .. } => {
                self.unsent.take_if(|unsent| unsent.agent == agent || event.source.parent.is_none());
            }
            EventKind::Paused | EventKind::Reopened { .. } => self.unsent = None,
            _ => {}
        }
        if let Some(last) = self.moments.last_mut().filter(|_| !self.between_tasks) {
            (last.chat.end, last.so_far) = (chat, self.run.totals);
        }
    }
}

/// The messages of the first of `records`, which run backwards. It goes only as far as they reach, which a compaction ends.
pub(super) fn chain<'a>(records: impl Iterator<Item = &'a RequestRecord>) -> Vec<&'a BlobId> {
    let (mut pieces, mut wanted) = (Vec::new(), usize::MAX);
    for record in records {
        pieces.push(&record.added[..wanted.saturating_sub(record.kept).min(record.added.len())]);
        wanted = wanted.min(record.kept);
        if wanted == 0 {
            break;
        }
    }
    pieces.into_iter().rev().flatten().collect()
}
