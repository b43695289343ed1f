//! What a stored script did, read from the events between its start and its outcome.

use std::collections::{HashMap, HashSet};

use crate::{
    protocol::{ActionKind, Decider, Decision, ElementKind, EventKind, ItemState, Proposal, Reach, Subject, ToolName},
    store::{
        run_log::{RunLog, StoredAction},
        run_state::{ItemRecord, ScriptProgress},
    },
};

pub struct StoredScript<'a> {
    pub stored: &'a StoredAction,
    progress: &'a ScriptProgress,
    /// Those of its actions on a page that worked, up to its first `each`.
    pub actions: Vec<ScriptAction>,
    /// It acted on a page, if only to open one.
    pub has_acted: bool,
    /// It did more on a page than follow links.
    pub gave_input: bool,
    /// It wrote or downloaded a file.
    pub made_files: bool,
    typed_secret: bool,
}

pub struct ScriptAction {
    pub stored: StoredAction,
    /// A request followed it that may have changed something.
    pub sent: bool,
    /// Its line, its tool and its element's label. An action that shares these with another may be part of a loop.
    origin: (Option<u32>, String, Option<String>),
}

impl<'a> StoredScript<'a> {
    /// `None` for any other action, and for a script that was never started.
    pub fn read(log: &RunLog, stored: &'a StoredAction) -> Option<Self> {
        let progress = stored.script.as_ref()?;
        let mut script = Self {
            stored,
            progress,
            actions: Vec::new(),
            has_acted: false,
            gave_input: false,
            made_files: false,
            typed_secret: false,
        };
        let (mut pages, mut open, mut in_loop) = (HashMap::new(), None, false);
        let events = log.entries.iter().map(|entry| &entry.event).enumerate().skip(stored.at);
        for (position, event) in events.filter(|(_, event)| event.source.agent == stored.agent) {
            let last = script.actions.last_mut().filter(|_| open.is_some());
            match &event.kind {
                EventKind::Acted { proposal, .. } if *proposal == progress.proposal => break,
                EventKind::Reopened { .. } => break,
                EventKind::EachStarted { .. } => (open, in_loop) = (None, true),
                EventKind::FileAdded { .. } => script.made_files = true,
                EventKind::Observed { id, .. } => {
                    pages.insert(*id, position);
                    last.into_iter().for_each(|last| last.stored.after = Some(position));
                }
                EventKind::RequestSent { .. } if let Some(last) = last => last.sent = true,
                EventKind::Acted { proposal, outcome, .. }
                    if let Some(last) = last.filter(|_| open == Some(*proposal)) =>
                {
                    last.stored.outcome = Some(outcome.clone());
                }
                EventKind::Proposed { proposal: proposal @ Proposal { script: Some(place), subject, .. }, .. }
                    if let Subject::Action { action, observation, .. } = subject
                        && action.reach() == Reach::Page =>
                {
                    script.note(proposal);
                    open = Some(proposal.id).filter(|_| !in_loop);
                    let before = pages.get(observation).copied().or(stored.before);
                    script.actions.extend(open.map(|_| ScriptAction {
                        stored: StoredAction {
                            at: position,
                            proposed: action.clone(),
                            decision: Some((Decision::Approve, Decider::Mode)),
                            outcome: None,
                            before,
                            after: before,
                            script: None,
                            ..stored.clone()
                        },
                        sent: false,
                        origin: (place.line, action.tool.to_string(), proposal.element().map(|it| it.label.clone())),
                    }));
                }
                _ => {}
            }
        }
        script.actions.retain(|action| action.stored.worked());
        Some(script)
    }

    fn note(&mut self, proposal: &Proposal) {
        let Some(action) = proposal.action() else { return };
        let follows_link =
            action.tool == ToolName::Click && proposal.element().is_some_and(|it| it.kind == ElementKind::Link);
        self.has_acted = true;
        self.gave_input |= !follows_link && !action.kind().only_leaves_page();
        self.typed_secret |= matches!(action.kind(), ActionKind::Type { text, .. } if text.contains("{{"));
    }

    pub fn code(&self) -> &'a str {
        if let ActionKind::Script { code } = self.stored.action().kind() { code } else { "" }
    }

    pub fn has_loops(&self) -> bool {
        !self.progress.loops.is_empty()
    }

    pub fn items(&self) -> impl Iterator<Item = &'a ItemRecord> {
        self.progress.loops.iter().flat_map(|each| each.items.values())
    }

    pub fn sent_items(&self) -> impl Iterator<Item = &'a ItemRecord> {
        self.items().filter(|item| item.sent)
    }

    /// How many of its items it skipped, since an earlier script had sent them.
    pub fn skipped(&self) -> usize {
        self.items().filter(|item| matches!(item.state, ItemState::SentBefore | ItemState::InDoubt)).count()
    }

    /// Whether it changed something on a site outside `each`, or signed in.
    pub fn sent_outside_loops(&self) -> bool {
        self.progress.other_sends > 0 || (self.typed_secret && self.stored.worked())
    }

    /// Whether it changed something on a site, or would have but for an earlier script.
    pub fn sends(&self) -> bool {
        self.sent_outside_loops() || self.sent_items().next().is_some() || self.skipped() > 0
    }
}

/// Whether the `actions` would be the same on another day: none is from a loop, and what they enter stands in `code`.
pub fn are_fixed(actions: &[ScriptAction], code: &str) -> bool {
    let texts = super::code::texts(code);
    let mut origins = HashSet::new();
    actions.iter().all(|ScriptAction { stored, origin, .. }| {
        let entered = match stored.action().kind() {
            ActionKind::Type { text, .. } | ActionKind::Select { option: text, .. } => Some(text),
            _ => None,
        };
        origins.insert(origin) && entered.is_none_or(|entered| texts.iter().any(|text| text == entered))
    })
}
