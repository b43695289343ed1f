//! The user's changes to a prompt, and the answers that they got.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use color_eyre::{Report, eyre::eyre};

use super::Debugger;
use crate::{
    agent::prompt::Template,
    debug::Choice,
    protocol::{Changes, Cost, Message, Observation, PromptFill, Reply, Tool},
    run::Answer,
    store::journal::StoredPrompt,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PromptPart {
    Instructions,
    Task,
    Page,
}

impl PromptPart {
    pub fn name(self) -> &'static str {
        match self {
            Self::Instructions => "instructions",
            Self::Task => "task",
            Self::Page => "page text",
        }
    }
}

#[derive(Clone, Default, PartialEq)]
pub enum InstructionSource {
    #[default]
    Recorded,
    Edited(String),
    /// Whatever the prompt files hold when they are needed.
    Files,
}

/// Edited instructions apply to every step, an edited task to the steps of that task, and a page to its own step.
#[derive(Clone, Default, PartialEq)]
pub struct Edits {
    pub instructions: InstructionSource,
    tasks: HashMap<Arc<str>, String>,
    pages: HashMap<u32, String>,
}

#[derive(Default)]
pub struct Experiment {
    pub edits: Edits,
    pub model: Option<String>,
    /// The role whose instructions `edits` has, and the edited instructions of the others.
    roles: (String, HashMap<String, InstructionSource>),
    /// What the last undo took away.
    undone: (Edits, Option<String>),
    /// By step.
    pub attempts: BTreeMap<u32, Vec<Attempt>>,
    /// By step: the index of the chosen answer among the step's distinct ones.
    pub chosen: HashMap<u32, usize>,
    /// The step whose newest attempt is under way.
    pub running: Option<u32>,
}

/// One question, asked once or several times.
#[derive(Clone, Default)]
pub struct Attempt {
    pub model: String,
    pub changes: Changes,
    pub wanted: u32,
    pub answers: Vec<Answer>,
    /// Why it ended early.
    pub stopped: Option<String>,
}

/// The answers of one attempt that would do the same.
pub struct AnswerGroup {
    pub summary: String,
    pub count: usize,
    /// The first of them, or why there was none.
    pub reply: Result<Reply, String>,
    pub choice: Choice,
}

impl Experiment {
    /// One role's instructions never stand in for another's.
    pub fn switch_role(&mut self, role: &str) {
        let (current, others) = &mut self.roles;
        if current != role {
            let own = others.remove(role).unwrap_or_default();
            others
                .insert(std::mem::replace(current, role.into()), std::mem::replace(&mut self.edits.instructions, own));
            self.undone = Default::default();
        }
    }

    pub fn running_attempt(&mut self) -> Option<&mut Attempt> {
        self.attempts.get_mut(&self.running?)?.last_mut()
    }

    /// `stopped` is why it ended early, if it did.
    pub fn finish_attempt(&mut self, stopped: Option<String>) {
        if let Some(attempt) = self.running_attempt() {
            attempt.stopped = stopped;
        }
        self.running = None;
    }

    pub fn is_changed(&self) -> bool {
        self.edits != Edits::default() || self.model.is_some()
    }

    /// Says whether it took changes away, rather than brought them back.
    pub fn undo(&mut self) -> bool {
        let was_changed = self.is_changed();
        let now = (std::mem::take(&mut self.edits), self.model.take());
        if was_changed {
            self.undone = now;
        } else {
            (self.edits, self.model) = std::mem::take(&mut self.undone);
        }
        was_changed
    }
}

impl Attempt {
    /// The most frequent first.
    fn groups(&self, tools: &[&Tool], page: Option<&Observation>) -> Vec<AnswerGroup> {
        let mut groups: Vec<AnswerGroup> = Vec::new();
        for Answer { reply, .. } in &self.answers {
            let choice = Choice(reply.as_ref().map_err(Clone::clone).and_then(|reply| Choice::among(tools, reply).0));
            let summary = if reply.is_ok() { choice.summary(page) } else { "no answer".into() };
            match groups.iter_mut().find(|group| group.summary == summary) {
                Some(group) => group.count += 1,
                None => groups.push(AnswerGroup { summary, count: 1, reply: reply.clone(), choice }),
            }
        }
        groups.sort_by_key(|group| std::cmp::Reverse(group.count));
        groups
    }
}

impl Debugger {
    pub(super) fn fill(&self) -> PromptFill {
        self.timeline.asked(self.at).and_then(|asked| asked.template).map(|it| it.fill.clone()).unwrap_or_default()
    }

    /// The step's prompt with the edits made, and those of them that make a difference.
    pub(super) fn edited_prompt(&self) -> color_eyre::Result<(StoredPrompt, Changes)> {
        let mut prompt = self.timeline.prompt(self.at)?;
        let edits = &self.experiment.edits;
        let instructions = match &edits.instructions {
            InstructionSource::Recorded => None,
            InstructionSource::Edited(text) => Some(text.clone()),
            InstructionSource::Files => {
                Some(Template::load(&self.folders.prompts).map_err(Report::msg)?.render(&self.fill()))
            }
        };
        let task = self.timeline.moment(self.at).task.as_ref().and_then(|task| edits.tasks.get(task)).cloned();
        let page = self.step().and_then(|step| edits.pages.get(&step)).cloned();
        let changes = self.apply_changes(&mut prompt, Changes { instructions, task, page });
        Ok((prompt, changes))
    }

    /// Returns those that made a difference.
    pub(super) fn apply_changes(&self, prompt: &mut StoredPrompt, changes: Changes) -> Changes {
        let mut apply = |part, text: Option<String>| {
            let (old, new) = self.text_in(prompt, part).zip(text).filter(|(old, new)| *old != new)?;
            old.clone_from(&new);
            Some(new)
        };
        let Changes { instructions, task, page } = changes;
        Changes {
            instructions: apply(PromptPart::Instructions, instructions),
            task: apply(PromptPart::Task, task),
            page: apply(PromptPart::Page, page),
        }
    }

    /// `part` as the user last left it.
    pub(super) fn text_of(&self, part: PromptPart) -> color_eyre::Result<String> {
        let (mut prompt, Changes { task, .. }) = self.edited_prompt()?;
        let text = task.filter(|_| part == PromptPart::Task).or_else(|| self.text_in(&mut prompt, part).cloned());
        text.ok_or_else(|| eyre!("This step's prompt does not hold the {} by itself.", part.name()))
    }

    pub(super) fn set_text(&mut self, part: PromptPart, text: String) {
        let task = self.timeline.moment(self.at).task.clone();
        let step = self.step();
        let edits = &mut self.experiment.edits;
        match part {
            PromptPart::Instructions => edits.instructions = InstructionSource::Edited(text),
            PromptPart::Task => edits.tasks.extend(task.map(|task| (task, text))),
            PromptPart::Page => edits.pages.extend(step.map(|step| (step, text))),
        }
    }

    /// What is changed at this step, in words.
    pub(super) fn changed_parts(&self) -> Vec<String> {
        let Experiment { edits, model, .. } = &self.experiment;
        let task = self.timeline.moment(self.at).task.as_ref().is_some_and(|task| edits.tasks.contains_key(task));
        let parts = [
            (matches!(edits.instructions, InstructionSource::Edited(_)), PromptPart::Instructions.name()),
            (edits.instructions == InstructionSource::Files, "instructions from your files"),
            (task, PromptPart::Task.name()),
            (self.step().is_some_and(|step| edits.pages.contains_key(&step)), PromptPart::Page.name()),
        ];
        let parts = parts.into_iter().filter(|(changed, _)| *changed).map(|(_, name)| name.to_owned());
        parts.chain(model.iter().map(|model| format!("model {model}"))).collect()
    }

    fn text_in<'a>(&self, prompt: &'a mut StoredPrompt, part: PromptPart) -> Option<&'a mut String> {
        let task = self.timeline.moment(self.at).task.as_deref();
        let mut said = prompt.messages.iter_mut().rev().filter_map(|message| match message {
            Message::User { text, .. } => Some(text),
            _ => None,
        });
        match part {
            PromptPart::Instructions => Some(&mut prompt.instructions),
            // A worker's job is the first thing that it is told.
            PromptPart::Task if self.timeline.asked(self.at)?.source.parent.is_some() => said.skip(1).last(),
            PromptPart::Task => said.skip(1).find(|text| Some(text.as_str()) == task),
            PromptPart::Page => said.next(),
        }
    }

    /// What stands side by side: the recorded reply, as an attempt of its own, and then each attempt since.
    pub(super) fn columns(&self) -> Vec<Attempt> {
        let Some(asked) = self.timeline.asked(self.at) else { return Vec::new() };
        let recorded = self.timeline.reply(self.at).map(|(reply, millis)| {
            let mut cost = Cost::default();
            cost.add(reply.cost_usd);
            Answer { reply: Ok(reply.clone()), cost, millis }
        });
        let recorded =
            Attempt { model: asked.model.into(), wanted: 1, answers: Vec::from_iter(recorded), ..Attempt::default() };
        [recorded].into_iter().chain(self.experiment.attempts.get(&asked.step).into_iter().flatten().cloned()).collect()
    }

    /// Each distinct answer with its column.
    pub(super) fn options(&self, columns: &[Attempt]) -> Vec<(usize, AnswerGroup)> {
        let groups = columns.iter().map(|attempt| attempt.groups(&self.loaded.tools, self.loaded.text.page.as_deref()));
        groups.enumerate().flat_map(|(column, groups)| groups.into_iter().map(move |group| (column, group))).collect()
    }

    /// The chosen one's index in `options`. Unless the user has moved, it is the newest attempt's most frequent.
    pub(super) fn chosen(&self, options: &[(usize, AnswerGroup)]) -> usize {
        let newest = options.iter().position(|(column, _)| Some(column) == options.last().map(|(last, _)| last));
        let moved = self.step().and_then(|step| self.experiment.chosen.get(&step)).copied();
        moved.filter(|place| *place < options.len()).or(newest).unwrap_or(0)
    }

    /// The chosen answer and what was changed to get it, unless it is the recorded one.
    pub(super) fn chosen_answer(&self) -> Option<(Result<Reply, String>, Changes)> {
        let columns = self.columns();
        let options = self.options(&columns);
        let (column, group) = options.get(self.chosen(&options)).filter(|(column, _)| *column > 0)?;
        Some((group.reply.clone(), columns[*column].changes.clone()))
    }
}
