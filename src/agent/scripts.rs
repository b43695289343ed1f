//! Gives a script what only an agent has, a model and a budget, and lets a stop wait for the end of its action.

use std::{pin::pin, time::Duration};

use async_trait::async_trait;

use super::{
    Agent, Halt,
    budget::{Budget, BudgetError, Expense},
    control::Stop,
    conversation::CallOutcome,
    models::Models,
    prompt::Toolbox,
};
use crate::{
    gate::{Gate, GateError, Proposer, ScriptRunner, Submitted, View},
    model::{Form, ReasoningUse},
    protocol::{Action, Message, Observation, Outcome},
    script::{self, Question, ServiceError, Services},
};

/// How long a stop waits for a script's action to end.
const STOP_TIME: Duration = Duration::from_secs(2);

pub struct Scripts<'a> {
    models: &'a mut Models,
    budget: &'a Budget,
    /// Whether the script belongs to a task, and so counts against its time limit.
    in_task: bool,
    /// Those of the task.
    tools: Option<&'a Toolbox>,
    /// The limit that ended the script.
    limit: Option<BudgetError>,
}

impl<'a> Scripts<'a> {
    /// For the user's own script, or an MCP caller's.
    pub fn outside_task(models: &'a mut Models, budget: &'a Budget) -> Self {
        Self { models, budget, in_task: false, tools: None, limit: None }
    }

    fn stop_at(&mut self, limit: BudgetError) -> ServiceError {
        ServiceError::Limit(self.limit.insert(limit).to_string())
    }
}

impl Agent {
    /// Takes a task's action through the gate while commands are served. The inner error is the gate's.
    pub(super) async fn submit_to_gate(
        &mut self,
        action: Action,
        view: &View,
        by: Proposer,
    ) -> Result<Result<Submitted, GateError>, Halt> {
        let (activity, approvals) = (self.gate.script_activity(), self.gate.approvals());
        let mut scripts = Scripts {
            in_task: true,
            tools: Some(&self.prompt.tools),
            ..Scripts::outside_task(&mut self.models, &self.budget)
        };
        let submitted: Result<_, (Stop, _)> = {
            let mut work = pin!(self.gate.submit(action, view, by, &mut scripts));
            match self.control.during(&mut work).await {
                Ok(submitted) => Ok(submitted),
                Err(stop) => {
                    let finishing = async {
                        approvals.withdraw_all();
                        work.await
                    };
                    tokio::select! {
                        biased;
                        () = activity.stop() => Err((stop, None)),
                        finished = tokio::time::timeout(STOP_TIME, finishing) => Err((stop, finished.ok())),
                    }
                }
            }
        };
        let limit = scripts.limit;
        self.budget.stopwatch().discount(self.gate.waited());
        let (halt, ended) = match (submitted, limit) {
            (Ok(submitted), None) => return Ok(submitted),
            (Ok(submitted), Some(limit)) => (limit.into(), submitted.ok()),
            (Err((stop, finished)), _) => {
                (stop.into(), self.gate.abandon_script().map(Submitted::Ran).or(finished.and_then(Result::ok)))
            }
        };
        ended.inspect(|ended| self.conversation.answer(CallOutcome::of_submitted(ended)));
        Err(halt)
    }
}

#[async_trait]
impl ScriptRunner for Scripts<'_> {
    async fn run(&mut self, gate: &mut Gate, code: &str, seen: &View) -> Result<Outcome, GateError> {
        if !self.in_task {
            self.budget.begin_script();
        }
        script::run(gate, self, code, seen).await
    }
}

#[async_trait]
impl Services for Scripts<'_> {
    fn refusal(&self, action: &Action, page: &Observation) -> Option<&'static str> {
        self.tools?.refuse_resend(action, page)
    }

    async fn check_limits(&mut self, waited: Duration) -> Result<(), ServiceError> {
        if !self.in_task {
            return Ok(());
        }
        self.budget.stopwatch().discount(waited);
        self.budget.reserve(Expense::Time).await.map(drop).map_err(|limit| self.stop_at(limit))
    }

    async fn ask(&mut self, question: &Question) -> Result<String, ServiceError> {
        let model = self.models.for_script().await.map_err(|error| ServiceError::Failed(error.to_string()))?;
        let instructions = question.instructions();
        let request = || {
            let question = Message::user(question.message(), None);
            model.form(Form { instructions: &instructions, question, fields: Vec::new(), manner: ReasoningUse::Quick })
        };
        match self.models.call_for_script(&model, self.budget).consult(&request).await {
            Ok(Ok(answered)) if answered.reply.truncated => {
                Err(ServiceError::Failed("The model's answer was cut off at its output limit.".into()))
            }
            Ok(Ok(answered)) => Ok(answered.reply.text),
            Ok(Err(error)) => Err(ServiceError::Failed(error.to_string())),
            Err(limit) => Err(self.stop_at(limit)),
        }
    }
}
