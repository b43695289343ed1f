//! The library's public face: one more front end, which sends commands and reads events.

mod browse;
mod event;
mod page;
mod run;
mod tool;

use std::{collections::BTreeMap, fmt, sync::Arc};

pub use browse::Browse;
use clap::Parser;
pub use event::{Answer, Change, Decision, Event, PreviewItem, Proposal, Request, ScriptPlace};
pub use page::{Element, Page};
pub use run::Run;
use serde_json::Value;
pub use tool::Tool;

use crate::{
    config::{self, AgentKind, Extensions, Flags, Schema, Settings},
    gate::Sites,
    protocol::{self, Mode},
    run::Origin,
};

/// Why there is no answer at all. A task that went badly still has one, with its [`Status`](crate::Status).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option, a setting, a tool or the model cannot be used.
    #[error("{0}")]
    Settings(String),
    /// The run ended first, as it does if a tool or a filter panics.
    #[error("The run ended with no answer.")]
    Ended,
}

type Decider = Arc<dyn Fn(&Proposal) -> Decision + Send + Sync>;

/// How tasks are to be run. What is not set here comes from the environment, `config.toml` and
/// `.env`, as for the command. Nothing is read or checked until a task starts.
#[derive(Clone, Default)]
#[must_use]
pub struct Agent {
    options: Vec<String>,
    variables: Option<BTreeMap<String, String>>,
    kind: Option<AgentKind>,
    schema: Option<Value>,
    tools: Vec<Tool>,
    extensions: Extensions,
    decider: Option<Decider>,
}

#[derive(Parser)]
#[command(no_binary_name = true, args_override_self = true, disable_help_flag = true)]
struct Options {
    #[command(flatten)]
    flags: Flags,
}

impl Agent {
    /// The solo agent in supervised mode, unless the settings say otherwise.
    pub fn new() -> Self {
        Self::default()
    }

    /// Which agent runs the task.
    pub fn kind(self, kind: AgentKind) -> Self {
        Self { kind: Some(kind), ..self }
    }

    /// When a proposal waits for a decision.
    pub fn mode(self, mode: Mode) -> Self {
        self.options([format!("--mode={mode}")])
    }

    /// The page to start on. Its site is trusted like one that a user gave.
    pub fn url(self, url: &str) -> Self {
        self.options([format!("--url={url}")])
    }

    /// The model, as `--model` names it.
    pub fn model(self, name: &str) -> Self {
        self.options([format!("--model={name}")])
    }

    /// Any of the command's shared options, such as `["--validate", "--max-cost", "0.25"]`.
    pub fn options(mut self, options: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.options.extend(options.into_iter().map(Into::into));
        self
    }

    /// Reads settings from these variables, and from neither the process's own nor a `.env`.
    pub fn environment(self, variables: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Self {
        Self {
            variables: Some(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect()),
            ..self
        }
    }

    /// Makes each answer JSON that fits this JSON Schema. See [`Answer::data`].
    pub fn schema(self, schema: Value) -> Self {
        Self { schema: Some(schema), ..self }
    }

    /// Offers the model one more tool.
    pub fn tool(mut self, tool: Tool) -> Self {
        self.tools.push(tool);
        self
    }

    /// Leaves the agent only these built-in tools, and `done`.
    pub fn only_tools(mut self, names: &[&str]) -> Self {
        self.extensions.only = Some(names.iter().map(|&name| name.into()).collect());
        self
    }

    /// Changes each observation before the model or the journal has it. One page may be observed many times.
    ///
    /// What `read`, `find`, `search` and other actions report passes it too. No screenshot is taken under a filter.
    pub fn filter(mut self, filter: impl Fn(&mut Page) + Send + Sync + 'static) -> Self {
        self.extensions.filters.push(Arc::new(move |observation| {
            let mut page = Page(observation);
            filter(&mut page);
            page.0
        }));
        self
    }

    /// Decides each proposal that waits, in place of [`Event::Proposal`].
    pub fn decide(self, decider: impl Fn(&Proposal) -> Decision + Send + Sync + 'static) -> Self {
        Self { decider: Some(Arc::new(decider)), ..self }
    }

    /// Does one task, and closes the browser. Nobody answers the agent's questions, and with no
    /// [`Agent::decide`] a proposal that must wait ends the task as stalled.
    pub async fn run(&self, task: &str) -> Result<Answer, Error> {
        self.start(task)?.finish().await
    }

    /// Starts a task in a new browser. It must be called within a Tokio runtime.
    pub fn start(&self, task: &str) -> Result<Run, Error> {
        let mut run = Run::open(self, Origin::New)?;
        run.say(task)?;
        Ok(run)
    }

    /// This agent as a tool for another program's model.
    pub fn into_browse(self) -> Browse {
        Browse(self)
    }

    fn settings(&self) -> Result<(Settings, Sites), String> {
        let flags = Options::try_parse_from(&self.options).map_err(|error| {
            error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ").to_owned()
        })?;
        let mut settings =
            config::load_with(&flags.flags, self.variables.clone()).map_err(|error| error.to_string())?;
        if !settings.breakpoints.is_empty() {
            return Err("--step and --break need the app or `run`. Here, supervised mode stops at each action.".into());
        }
        crate::store::cost::litellm::add_to(&mut settings);
        settings.agent = self.kind.unwrap_or(settings.agent);
        if let Some(schema) = &self.schema {
            settings.schema = Some(Schema::new(schema.clone()).map_err(|problem| format!("The schema {problem}."))?);
        }
        settings.extensions = self.extensions.clone();
        settings.browser.filters = self.extensions.filters.clone();
        if settings.vision && !self.extensions.filters.is_empty() {
            settings
                .warnings
                .push("--vision has no effect, since a screenshot would show what the filter hides.".into());
        }
        if let Some(name) = self.extensions.only.iter().flatten().find(|name| protocol::tool(name).is_none()) {
            return Err(format!("There is no built-in tool `{name}`."));
        }
        for tool in &self.tools {
            let added = tool.added(&settings.extensions)?;
            settings.extensions.tools.push(added);
        }
        let sites = Sites::new(&settings.sites)?.resolving_as(&settings.browser.args);
        Ok((settings, sites))
    }
}

/// Leaves out the variables, which hold keys.
impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Agent").field("kind", &self.kind).field("tools", &self.tools).finish_non_exhaustive()
    }
}
