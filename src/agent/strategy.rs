//! The kinds of agent. A strategy has its role, tools and prompt, chooses who takes each step, and
//! carries out the tools that are its own.

use std::sync::Arc;

use super::workers::{Job, team, team_state::TeamState};
use crate::{
    agent::{
        Agent,
        call_outcome::CallOutcome,
        ending::{Ending, Halt},
        fast,
        origin::Start,
        prompt::{self, Prompter},
        task::TaskState,
        toolbox::Toolbox,
    },
    config::{AgentKind, Role, Settings},
    gate::View,
    model::Model,
    protocol::{ASSIGN, Action, BROWSE, Event, EventKind, TODO, Todo, Tool, ToolName, tool},
};

#[derive(Clone, Default)]
pub enum Strategy {
    /// It does its task or goal itself.
    #[default]
    Solo,
    Planner,
    Supervisor(Box<TeamState>),
    Reviewer {
        approved: Option<bool>,
    },
}

impl Strategy {
    /// That of a run's first agent. A run that goes on from another stays deep or a team.
    pub fn first(settings: &mut Settings, start: &Start) -> Self {
        let past: &[Event] = if let Start::Continue(past) = start { &past.events } else { &[] };
        let led = past.iter().rev().find_map(|event| match event.source.role.as_str() {
            "planner" => Some(AgentKind::Deep),
            "supervisor" => Some(AgentKind::Team),
            _ => None,
        });
        settings.agent = match start {
            // A recipe's step is healed on its page.
            Start::Replay { .. } if matches!(settings.agent, AgentKind::Deep | AgentKind::Team) => AgentKind::Solo,
            _ => led.filter(|_| settings.agent == AgentKind::Solo).unwrap_or(settings.agent),
        };
        match settings.agent {
            AgentKind::Deep => Self::Planner,
            AgentKind::Team => Self::Supervisor(Box::new(TeamState::recall(&settings.crew.team, past))),
            AgentKind::Solo | AgentKind::Fast => Self::Solo,
        }
    }

    pub fn leads(&self) -> bool {
        matches!(self, Self::Planner | Self::Supervisor(_))
    }

    /// The role, tools and prompt of a run's first agent.
    pub fn role_and_tools(&self, settings: &mut Settings) -> (&'static str, Toolbox, Prompter) {
        let tools = |own: &[&'static Tool]| {
            Toolbox::new(own.iter().copied().chain(["note", "ask_user", "done"].into_iter().filter_map(tool)))
        };
        match self {
            Self::Planner => ("planner", tools(&[&TODO, &BROWSE]), Prompter::of_planner(settings)),
            Self::Supervisor(_) => {
                let instructions = team::supervisor_instructions(&settings.crew.team);
                ("supervisor", tools(&[&ASSIGN]), Prompter::fixed(settings, &instructions, "team"))
            }
            Self::Solo | Self::Reviewer { .. } => ("executor", Toolbox::built_in(), Prompter::new(settings)),
        }
    }

    pub fn begin_task(&mut self, text: &str) {
        if let Self::Supervisor(team_state) = self {
            team_state.begin_task(text);
        }
    }

    /// Whether this call is one of the part's own, for [`Agent::run_own_tools`].
    pub fn owns(&self, action: &Action) -> bool {
        matches!(
            (self, &action.tool),
            (Self::Planner, ToolName::Todo | ToolName::Browse)
                | (Self::Supervisor(_), ToolName::Assign)
                | (Self::Reviewer { .. }, ToolName::Approve | ToolName::RequestChanges)
        )
    }

    pub fn delegates(&self, action: &Action) -> bool {
        self.leads() && matches!(&action.tool, ToolName::Browse | ToolName::Assign)
    }
}

impl Agent {
    /// Asks the classifier or the model what to do on this page, and does it.
    pub(in crate::agent) async fn take_step(
        &mut self,
        model: &Arc<Model>,
        view: &View,
        state: &mut TaskState,
    ) -> Result<Option<Ending>, Halt> {
        if !self.inbox.steering.is_empty() {
            state.stall.forget();
        }
        if self.is_classifiers_turn(state) {
            return self.step_fast(model, view, state).await;
        }
        let reply = self.ask_model(model, view, state).await?;
        state.unusable += 1;
        state.fast.after_model(&reply);
        self.perform_reply(reply, view, state).await
    }

    /// The call as it is to be carried out, or why it is refused.
    pub(in crate::agent) fn screen(&self, mut action: Action) -> Result<Action, String> {
        self.refuse_resend(&action)?;
        let blank = ["goal", "task", "changes"].into_iter().find(|name| action.text(name).is_some_and(is_blank));
        match (&action.tool, blank) {
            (tool, Some(name)) if self.strategy.owns(&action) => return Err(format!("`{name}` of `{tool}` is empty.")),
            (ToolName::Todo, _) if self.strategy.owns(&action) => {
                drop(Todo::list(action.text("list").unwrap_or_default())?)
            }
            (ToolName::Assign, _) if let Strategy::Supervisor(team_state) = &self.strategy => {
                team_state.may_assign(team::assignee(&self.settings.crew.team, &action)?, &self.settings.crew.team)?;
            }
            (ToolName::Done, _) if action.flag("success") != Some(false) => {
                let answer = self.final_answer(action.text("answer").unwrap_or_default())?;
                action.args.insert("answer".into(), answer.into());
            }
            _ => {}
        }
        Ok(action)
    }

    /// The answer to finish with, or why there can be none yet.
    pub(in crate::agent) fn final_answer(&self, answer: &str) -> Result<String, String> {
        match &self.strategy {
            Strategy::Supervisor(team_state) => team_state.article(&self.settings.crew.team),
            Strategy::Reviewer { .. } => Err("Give your verdict by calling `approve` or `request_changes`.".into()),
            Strategy::Solo | Strategy::Planner => Ok(answer.into()),
        }
    }

    /// Whether `next` may run beside `calls`.
    pub(in crate::agent) fn may_run_beside(&self, calls: &[Action], next: &Action) -> bool {
        let is_apart = |action: &Action| match &self.strategy {
            Strategy::Supervisor(_) => {
                action.tool == ToolName::Assign && team::is_research(&self.settings.crew.team, action)
            }
            _ => self.strategy.delegates(action),
        };
        let has_room = !matches!(&self.strategy, Strategy::Supervisor(team_state)
            if team_state.rounds as usize + calls.len() >= self.settings.crew.team.rounds as usize);
        calls.iter().chain([next]).all(is_apart) && has_room && self.screen(next.clone()).is_ok()
    }

    /// Carries out calls that the part owns, and gives each its outcome. Several of them run side by side.
    pub(in crate::agent) async fn run_own_tools(
        &mut self,
        calls: &[Action],
        state: &mut TaskState,
    ) -> Result<Option<Ending>, Halt> {
        let Some(first) = calls.first() else { return Ok(None) };
        let (outcomes, ending) = match &first.tool {
            ToolName::Browse => self.browse(calls, state).await?,
            ToolName::Assign => self.assign(calls, state).await?,
            ToolName::Todo => {
                let items = Todo::list(first.text("list").unwrap_or_default()).unwrap_or_default();
                self.recorder.emit(EventKind::TodoChanged { items });
                (vec!["The user sees the list.".into()], None)
            }
            _ => return Ok(Some(self.give_verdict(first.text("changes")))),
        };
        for text in outcomes {
            self.recorder.emit(EventKind::CallAnswered { text: text.clone() });
            self.conversation.answer(CallOutcome::done(text));
        }
        if let Some(halt) = ending {
            return Err(halt);
        }
        // The browser may have died under the workers.
        self.observe_afresh().await?;
        Ok(None)
    }

    async fn browse(&mut self, calls: &[Action], state: &mut TaskState) -> Result<(Vec<String>, Option<Halt>), Halt> {
        let model = self.await_model().await?;
        if self.settings.crew.worker == AgentKind::Fast {
            // Opened here, so that every worker shares them.
            self.classifier(&model).await?;
            self.model_for(Role::Typist, &model).await?;
        }
        let jobs = calls.iter().map(|call| {
            let goal = call.text("goal").unwrap_or_default().trim();
            Job {
                role: "executor".into(),
                goal: goal.into(),
                message: goal.into(),
                url: self.first_page(call),
                browses: true,
                kind: self.settings.crew.worker,
                strategy: Strategy::Solo,
                model: model.clone(),
                tools: Toolbox::built_in(),
                instructions: None,
            }
        });
        let (reports, ending) = self.run_jobs(jobs.collect(), state).await?;
        let outcomes = reports.iter().map(|(agent, report)| {
            // A fast worker's answer is its page.
            let page = report.page.as_deref().filter(|page| !report.answer.contains(&fast::final_page(page)));
            [Some(report.text()), self.resend_warning(*agent).map(Into::into), page.map(prompt::final_page)]
        });
        Ok((outcomes.map(|parts| parts.into_iter().flatten().collect::<Vec<_>>().join("\n")).collect(), ending))
    }

    /// The address in `call`, or else that of this agent's own page.
    pub(super) fn first_page(&self, call: &Action) -> Option<String> {
        let own = || Some(self.gate.last_view()?.page.url.clone()).filter(|url| url.starts_with("http"));
        call.text("url").filter(|url| !is_blank(url)).map(|url| url.trim().to_owned()).or_else(own)
    }

    /// The model that this agent thinks with. A fallback takes a planner's place too.
    pub(in crate::agent) async fn step_model(&mut self) -> Result<Arc<Model>, Halt> {
        let executor = self.await_model().await?;
        self.lead = match self.strategy.leads() && !self.spare_models.has_fallen_back() {
            true => Some(self.model_for(Role::Planner, &executor).await?),
            false => None,
        };
        Ok(self.lead.clone().unwrap_or(executor))
    }
}

fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}
