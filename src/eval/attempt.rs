//! One task of a batch, from its start page to its line in the results.

use std::time::Instant;

use color_eyre::eyre::{Report, Result, WrapErr, eyre};
use serde_json::Value;

use super::{
    batch::RunningBatch,
    grade::{self, Graded},
    miniwob::{Episode, INSTRUCTION},
    record::{MAY_HAVE_SENT, ResultRecord, TaskGrade, VERSION},
    tasks::{EvalTask, TaskSite},
};
use crate::{
    agent::Ending,
    config::Settings,
    gate::{BrowserSource, Evaluated},
    protocol::{Cost, Level, Status, Usage, Usd},
    run::BatchTask,
};

pub struct AttemptOutcome {
    pub record: ResultRecord,
    /// Which spending cap stopped it, in which case no more tasks should start.
    pub capped: Option<String>,
    pub lost_browser: bool,
}

impl RunningBatch {
    /// `earlier` is what was spent on this task before. An error is one that every other task would meet too.
    pub(super) async fn attempt(
        &self,
        task: &EvalTask,
        earlier: Cost,
        settings: &Settings,
        host: BrowserSource,
    ) -> Result<AttemptOutcome> {
        let batch = &self.batch;
        let since = Instant::now();
        let (site, url) = batch.set.serve(task).wrap_err("Could not serve a task's site")?;
        let stop_signal = site.episode().map(Episode::stop_signal).unwrap_or_default();
        let own = Settings { url, ..settings.clone() };
        let mut batch_task =
            BatchTask::begin(own, host.clone(), self.models.clone(), &self.budget, stop_signal, self.stop.clone())
                .map_err(Report::msg)?;
        let mut record = self.blank_record(task, batch_task.run(), earlier);
        batch.results.begin(&record)?;

        let ending = match instruction(task, &site, &mut batch_task).await {
            Ok(text) => {
                record.task = text;
                batch_task.attempt(&record.task).await
            }
            Err(cause) => Ending::new(Status::Error, format!("The episode did not begin: {cause}")),
        };
        record.seconds = since.elapsed().as_millis() as f64 / 1000.0;
        let mut graded = self.grade(task, &site, &ending, &mut batch_task).await;

        // The agent is not to blame for whatever a dying browser did to it.
        let is_in_doubt =
            graded.grade != TaskGrade::Pass && (ending.status != Status::Done || task.checks.reads_the_page());
        let lost_browser = is_in_doubt && !self.stop.is_cancelled() && !host.answers().await;
        if lost_browser {
            let place = settings.browser.cdp.as_ref().and_then(|remote| remote.endpoint());
            let place = place.map_or(String::new(), |it| format!(" at {it}"));
            graded = Graded::unfinished(format!("The browser{place} was lost."));
        } else if graded.grade == TaskGrade::Fail {
            batch_task.picture().await;
        }
        let may_have_sent = *record.may_have_sent.get_or_insert_with(|| batch_task.may_have_sent());
        if may_have_sent && graded.grade == TaskGrade::Unfinished {
            graded.reason = format!("{} {MAY_HAVE_SENT}", graded.reason);
        }
        let capped = batch_task.capped().map(String::from);
        let level = if graded.grade == TaskGrade::Fail { Level::Warning } else { Level::Info };
        let totals = batch_task.end(level, &format!("Graded {} in the eval: {}", graded.grade, graded.reason)).await;

        record.set_cost(totals.cost);
        let record = ResultRecord {
            grade: graded.grade,
            graded_by: graded.by,
            reason: graded.reason,
            status: ending.status,
            answer: ending.answer,
            reward: site
                .episode()
                .map(|episode| episode.reward().unwrap_or(0.0))
                .filter(|_| graded.grade != TaskGrade::Unfinished),
            steps: totals.steps,
            usage: totals.usage,
            ..record
        };
        let record = self.masked(record);
        tracing::info!(run = record.run, grade = %record.grade, lost_browser, "a task of the batch ended");
        batch.results.add(&record)?;
        if record.grade != TaskGrade::Pass {
            let (batch, run) = (batch.clone(), record.run.clone());
            tokio::task::spawn_blocking(move || batch.results.keep_steps(&batch.settings.folders, &run)).await??;
        }
        Ok(AttemptOutcome { record, capped, lost_browser })
    }

    async fn grade(&self, task: &EvalTask, site: &TaskSite, ending: &Ending, batch_task: &mut BatchTask) -> Graded {
        let is_cut_short =
            matches!(ending.status, Status::Error | Status::Interrupted) || batch_task.capped().is_some();
        match (site, self.models.judge()) {
            (TaskSite::Episode(episode), _) if episode.reward().is_some() => grade::by_reward(episode.reward()),
            _ if is_cut_short => Graded::unfinished(batch_task.capped().unwrap_or(&ending.answer)),
            (TaskSite::Episode(_), _) => grade::by_reward(None),
            _ if !task.checks.is_empty() => grade::by_checks(&task.checks, ending, batch_task).await,
            (_, Some(judge)) => grade::by_judge(&task.text, ending, batch_task, judge, self.batch.screenshots).await,
            (_, None) => Graded::ungraded(None, "It has no check, and there is no --judge."),
        }
    }

    fn blank_record(&self, task: &EvalTask, run: String, earlier: Cost) -> ResultRecord {
        self.masked(ResultRecord {
            version: VERSION,
            id: task.id.clone(),
            site: task.site.clone(),
            task: task.text.clone(),
            url: task.url.clone(),
            grade: TaskGrade::Unfinished,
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

    /// A task, and what a check quotes of a page, have not passed the recorder that masks secrets.
    fn masked(&self, mut record: ResultRecord) -> ResultRecord {
        let texts = [&mut record.task, &mut record.reason].into_iter().chain(&mut record.url);
        texts.for_each(|text| self.batch.settings.browser.secrets.mask_in_place(text));
        record
    }
}

async fn instruction(task: &EvalTask, site: &TaskSite, batch_task: &mut BatchTask) -> Result<String> {
    let TaskSite::Episode(_) = site else { return Ok(task.text.clone()) };
    match batch_task.evaluate(INSTRUCTION).await.map_err(Report::msg)? {
        Evaluated::Value(Value::String(text)) if !text.trim().is_empty() => Ok(text),
        Evaluated::Value(_) => Err(eyre!("its page gave no instruction.")),
        Evaluated::Threw(error) | Evaluated::Malformed(error) => Err(eyre!("its page did not load ({error}).")),
    }
}
