//! What the debugger does beyond looking: asking again, steering a live run, forking and saving.

use super::{
    BackgroundJob, Debugger, Fork, Tab,
    experiment::{Asking, Edits, Instructions, Part},
    keys::Intent,
};
use crate::{
    agent::{Answer, Question, Template},
    debug::{Case, Choice, NOT_ASKED, Verdict},
    protocol::{Changes, Command},
    ui::tui::app::{App, Effect},
};

impl Debugger {
    pub(super) fn ask(&mut self, times: u32, app: &mut App) -> Result<(), String> {
        if let Some(step) = self.trial.running {
            return Err(format!("Step {step} is still being asked. Esc stops that."));
        }
        let (prompt, changes) = self.edited_prompt()?;
        let asked = self.timeline.asked(self.at).ok_or(NOT_ASKED)?;
        let (step, model) = (asked.step, self.trial.model.clone().unwrap_or_else(|| asked.model.into()));
        let mut question = Box::new(Question::new(Some(model.clone()), prompt, self.loaded.page.clone()));
        question.tools.clone_from(&self.loaded.tools);
        app.effects.push(Effect::Debug(BackgroundJob::Ask { run: self.name(), question, times }));
        self.trial.askings.entry(step).or_default().push(Asking { model, changes, wanted: times, ..Asking::default() });
        self.trial.chosen.remove(&step);
        self.trial.running = Some(step);
        self.show(Tab::Answers);
        Ok(())
    }

    pub(super) fn answered(&mut self, answer: Answer) {
        self.running().into_iter().for_each(|asking| asking.answers.push(answer.clone()));
    }

    pub(super) fn finished(&mut self, early: Option<String>) {
        self.running().into_iter().for_each(|asking| asking.stopped.clone_from(&early));
        self.trial.running = None;
    }

    fn running(&mut self) -> Option<&mut Asking> {
        self.trial.askings.get_mut(&self.trial.running?)?.last_mut()
    }

    /// Fails unless this is the run that the app is running.
    pub(super) fn live(&self, app: &App) -> Result<(), String> {
        if self.name() == app.run.run {
            Ok(())
        } else {
            Err(format!("This run is not live here. `{}` forks a new one from this step.", Intent::Fork))
        }
    }

    pub(super) fn go_on(&mut self, once: bool, app: &mut App) -> Result<(), String> {
        self.live(app)?;
        let step = app.run.stopped.as_ref().ok_or("The run is not at a breakpoint.")?.step;
        self.go_to_step(step)?;
        let (_, changes) = self.edited_prompt()?;
        app.send(Command::Continue { step, changes, once });
        self.hand_over();
        Ok(())
    }

    pub(super) fn adopt(&mut self, app: &mut App) -> Result<(), String> {
        self.live(app)?;
        let step = self.step().ok_or(NOT_ASKED)?;
        let records = self.timeline.step(self.at).into_iter().flat_map(|step| &step.actions);
        let mut waiting =
            records.map(|record| &record.proposal).filter(|it| it.action().is_some() && app.run.waiting.contains(it));
        let proposal = waiting.next().map(|proposal| proposal.id);
        if proposal.is_none() && app.run.stopped.as_ref().is_none_or(|stopped| stopped.step != step) {
            return Err(format!("Step {step} is not waiting for you. `{}` forks a new run from it.", Intent::Fork));
        }
        let (reply, changes) = self
            .chosen_answer()
            .filter(|_| self.tab == Tab::Answers)
            .ok_or("Ask again first, and choose an answer in Answers.")?;
        let reply = reply
            .and_then(|reply| Choice::among(&self.loaded.tools, &reply).0.map(|_| reply))
            .map_err(|why| format!("That answer cannot run. {why}"))?;
        app.send(Command::Adopt { step, reply: Box::new(reply), changes, proposal });
        self.hand_over();
        self.presence = super::Presence::Summoned;
        Ok(())
    }

    /// The run has the edits now, and a stale copy here would undo a later change to the prompt files.
    fn hand_over(&mut self) {
        self.trial.edits = Edits::default();
        if self.tab == Tab::Answers {
            self.show(Tab::Step);
        }
    }

    pub(super) fn fork(&self, app: &App) -> Result<Fork, String> {
        let asked = self.timeline.asked(self.at).ok_or("A fork starts from a step at which a model was asked.")?;
        if !asked.sent {
            let go_on = Intent::Continue { once: false };
            return Err(format!("This step has yet to be asked. `{go_on}` sends it with your changes."));
        }
        let (prompt, Changes { task, .. }) = self.edited_prompt()?;
        let instructions = match self.trial.edits.instructions {
            // Instructions that were edited on the way to this step are in no file.
            Instructions::Recorded => asked.template.is_some_and(|template| template.source == "edited"),
            Instructions::Edited(_) => true,
            Instructions::Files => false,
        };
        Ok(Fork {
            run: self.timeline.journal.folder.clone(),
            step: asked.step,
            changes: Changes { instructions: instructions.then_some(prompt.instructions), task, page: None },
            model: self.trial.model.clone().or_else(|| self.timeline.run.model.clone()),
            mode: app.run.mode,
            breakpoints: app.run.breakpoints.clone(),
        })
    }

    pub(super) fn use_files(&mut self) -> Result<String, String> {
        let template = Template::load(&self.places.prompts)?;
        self.trial.edits.instructions = Instructions::Files;
        Ok(match template.source {
            "file" => format!("The instructions now come from {}.", self.places.prompts.display()),
            _ => "You have no prompt files, so these are the built-in ones. `webagent-tui prompts` makes the files."
                .into(),
        })
    }

    pub(super) fn write_prompt(&mut self) -> Result<String, String> {
        let Instructions::Edited(text) = &self.trial.edits.instructions else {
            return self.write_recorded();
        };
        let saved = self.save_prompt(text)?;
        self.trial.edits.instructions = Instructions::Files;
        Ok(saved)
    }

    /// After a fork or a breakpoint, the edited instructions are the step's own.
    fn write_recorded(&self) -> Result<String, String> {
        let template = self.timeline.asked(self.at).and_then(|asked| asked.template);
        if template.is_none_or(|template| template.source != "edited") {
            return Err(format!(
                "The instructions have not been edited. `{}` edits them.",
                Intent::Edit(Part::Instructions)
            ));
        }
        self.save_prompt(&self.timeline.prompt(self.at)?.instructions)
    }

    /// Saved prompts and cases stand for the executor's instructions and tools.
    fn is_executors(&self) -> Result<(), String> {
        match self.timeline.asked(self.at).map(|asked| asked.source.role.as_str()) {
            None | Some("executor" | "classifier") => Ok(()),
            Some(role) => Err(format!("Only an executor's prompt or step can be saved, and this is the {role}'s.")),
        }
    }

    fn save_prompt(&self, instructions: &str) -> Result<String, String> {
        self.is_executors()?;
        let current = Template::load(&self.places.prompts).unwrap_or_else(|_| Template::built_in());
        let template = current.behind(instructions, &self.fill());
        let path = template.save(&self.places.prompts)?;
        Ok(format!("Runs now use prompt {}, in {}", template.version(), path.display()))
    }

    /// With no `verdict`, it is the answer chosen in Answers, or else the decisions made at the time.
    pub(super) fn save_case(&self, verdict: Option<Verdict>) -> Result<String, String> {
        self.is_executors()?;
        let mut prompt = self.timeline.prompt(self.at)?;
        let verdict = match (verdict, self.chosen_answer().filter(|_| self.tab == Tab::Answers)) {
            (Some(verdict), _) => verdict,
            (None, Some((reply, changes))) => {
                // The answer is right for the task and page that it was given.
                self.put_changes(&mut prompt, changes);
                Verdict::Prefer(Choice::of(&reply?))
            }
            (None, None) => Verdict::AsDecided,
        };
        let case = Case::of(&self.timeline, self.at, prompt, verdict)?;
        let path =
            case.save(&self.places.cases, &format!("{}-step-{}", self.name(), self.step().unwrap_or_default()))?;
        Ok(format!("Saved a case that {}: {}", case.summary(), path.display()))
    }

    /// The view as text.
    pub(super) fn copy(&self) -> Result<String, String> {
        match self.tab {
            Tab::Step | Tab::Picture => {
                self.loaded.page.as_ref().map(|page| page.text()).ok_or("There is no page text here.".into())
            }
            Tab::Json => Ok(format!("{:#}\n", self.timeline.body(self.at)?)),
            Tab::Answers => Ok(self.answers_text()),
            Tab::Request | Tab::Reply | Tab::Changes => Ok(self.loaded.sheet.text(&self.timeline.journal)),
        }
    }
}
