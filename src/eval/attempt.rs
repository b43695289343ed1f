//! One task of a batch, from its start page to its line in the results.

use std::time::Instant;

use serde_json::Value;

use super::{
    batch::{Halt, RunningBatch},
    grade::{self, Mark},
    miniwob::INSTRUCTION,
    record::{Grade, MAY_HAVE_SENT, Record, VERSION},
    set::Scene,
    task::Task,
};
use crate::{
    agent::{BatchTask, Ending, Evaluated, Host},
    config::Settings,
    protocol::{Cost, Level, Status, Usage, Usd},
};

pub struct Attempt {
    pub record: Record,
    /// Why no more tasks should start.
    pub halt: Option<Halt>,
    pub lost_browser: bool,
}

impl RunningBatch {
    /// `earlier` is what was spent on this task before. The error is one that no other task would be spared.
    pub(super) async fn attempt(
        &self,
        task: &Task,
        earlier: Cost,
        settings: &Settings,
        host: Host,
    ) -> Result<Attempt, String> {
        let (batch, since) = (&self.batch, Instant::now());
        let (scene, url) = batch.set.serve(task).map_err(|error| format!("Could not serve a task's site: {error}."))?;
        let stop_signal = if let Scene::Episode(episode) = &scene { episode.stop_signal() } else { Default::default() };
        let (own, models) = (Settings { url, ..settings.clone() }, self.models.clone());
        let mut batch_task = BatchTask::begin(own, host.clone(), models, &self.budget, stop_signal, self.stop.clone())?;
        let mut record = self.blank_record(task, batch_task.run(), earlier);
        batch.results.begin(&record)?;

        let ending = match instruction(task, &scene, &mut batch_task).await {
            Ok(text) => {
                record.task = text;
                batch_task.attempt(&record.task).await
            }
            Err(cause) => Ending { status: Status::Error, answer: format!("The episode did not begin: {cause}") },
        };
        record.seconds = since.elapsed().as_millis() as f64 / 1000.0;
        let mut mark = self.mark(task, &scene, &ending, &mut batch_task).await;

        // The agent is not to blame for whatever a dying browser did to it.
        let is_in_doubt = mark.grade != Grade::Pass && (ending.status != Status::Done || task.checks.reads_the_page());
        let lost_browser = is_in_doubt && !self.stop.is_cancelled() && !host.answers().await;
        if lost_browser {
            let place = settings.browser.cdp.as_ref().and_then(|remote| remote.endpoint());
            let place = place.map_or(String::new(), |it| format!(" at {it}"));
            mark = Mark::unfinished(format!("The browser{place} was lost."));
        } else if mark.grade == Grade::Fail {
            batch_task.picture().await;
        }
        let may_have_sent = *record.may_have_sent.get_or_insert_with(|| batch_task.may_have_sent());
        if may_have_sent && mark.grade == Grade::Unfinished {
            mark.reason = format!("{} {MAY_HAVE_SENT}", mark.reason);
        }
        let halt = batch_task.capped().map(|why| Halt::Capped(why.into()));
        let level = if mark.grade == Grade::Fail { Level::Warning } else { Level::Info };
        let totals = batch_task.end(level, &format!("Graded {} in the eval: {}", mark.grade, mark.reason)).await;

        record.bill(totals.cost);
        let record = Record {
            grade: mark.grade,
            graded_by: mark.by,
            reason: mark.reason,
            status: ending.status,
            answer: ending.answer,
            reward: if let Scene::Episode(episode) = &scene { episode.reward().or(Some(0.0)) } else { None }
                .filter(|_| mark.grade != Grade::Unfinished),
            steps: totals.steps,
            usage: totals.usage,
            ..record
        };
        let record = self.masked(record);
        batch.results.add(&record)?;
        if record.grade != Grade::Pass {
            batch.results.keep_steps(&settings.folders, &record.run)?;
        }
        Ok(Attempt { record, halt, lost_browser })
    }

    async fn mark(&self, task: &Task, scene: &Scene, ending: &Ending, batch_task: &mut BatchTask) -> Mark {
        let is_cut_short =
            matches!(ending.status, Status::Error | Status::Interrupted) || batch_task.capped().is_some();
        match (scene, self.models.judge()) {
            (Scene::Episode(episode), _) if episode.reward().is_some() => grade::by_reward(episode.reward()),
            _ if is_cut_short => Mark::unfinished(batch_task.capped().unwrap_or(&ending.answer)),
            (Scene::Episode(_), _) => grade::by_reward(None),
            _ if !task.checks.is_empty() => grade::by_checks(&task.checks, ending, batch_task).await,
            (_, Some(judge)) => grade::by_judge(&task.text, ending, batch_task, judge, self.batch.screenshots).await,
            (_, None) => Mark::ungraded(None, "It has no check, and there is no --judge."),
        }
    }

    fn blank_record(&self, task: &Task, run: String, earlier: Cost) -> Record {
        self.masked(Record {
            version: VERSION,
            id: task.id.clone(),
            site: task.site.clone(),
            task: task.text.clone(),
            url: task.url.clone(),
            grade: Grade::Unfinished,
            graded_by: None,
            reason: "The program ended while this task was running.".into(),
            status: Status::Interrupted,
            answer: String::new(),
            reward: None,
            steps: 0,
            seconds: 0.0,
            usage: Usage::default(),
            cost_usd: Usd::default(),
            unpriced_calls: 0,
            earlier_cost_usd: earlier.priced,
            assumed_usd: earlier.assumed,
            // Each try on a served site gets a fresh one, so nothing can happen twice there.
            may_have_sent: self.batch.set.is_served().then_some(false),
            run,
            started_at: chrono::Utc::now().timestamp_millis().try_into().unwrap_or_default(),
            setup: self.setup.clone(),
            set: self.batch.set.name.clone(),
            of: self.batch.chosen,
            fingerprint: task.fingerprint(),
        })
    }

    /// A task, and what a check quotes of a page, have passed no recorder.
    fn masked(&self, mut record: Record) -> Record {
        let texts = [&mut record.task, &mut record.reason].into_iter().chain(&mut record.url);
        texts.for_each(|text| self.batch.settings.browser.secrets.mask_in_place(text));
        record
    }
}

async fn instruction(task: &Task, scene: &Scene, batch_task: &mut BatchTask) -> Result<String, String> {
    let Scene::Episode(_) = scene else { return Ok(task.text.clone()) };
    match batch_task.evaluate(INSTRUCTION).await? {
        Evaluated::Value(Value::String(text)) if !text.trim().is_empty() => Ok(text),
        Evaluated::Value(_) => Err("its page gave no instruction.".into()),
        Evaluated::Threw(error) | Evaluated::Malformed(error) => Err(format!("its page did not load ({error}).")),
    }
}
