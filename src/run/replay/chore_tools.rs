//! The solo agent with the user's saved chores as tools. A call replays the chore, with each action through the gate.
//!
//! The tools are chosen before a task's first step and then stay, so that every request of the task extends the last.

use async_trait::async_trait;

use super::{Replay, Replayer};
use crate::{
    agent::{
        Agent, Ending, Halt,
        strategy::{AgentSpec, OwnTool, Strategy},
    },
    config::{AgentKind, Settings},
    protocol::{Action, Level, Param, ParamKind, Reach, Status, Tool, plain, shorten},
    replay::{ChoreName, Recipe, RecipeStep, SavedChores, site_of},
};

/// Each costs tokens at every step.
const MAX_OFFERED: usize = 12;
const MAX_PARAMETERS: usize = 30;
const MAX_USUAL_VALUE: usize = 40;

/// Leaves any other kind of agent as it is, and so one whose tools or pages a library user has restricted.
pub fn with_chores(spec: AgentSpec, settings: &Settings) -> AgentSpec {
    let extensions = &settings.extensions;
    if settings.agent != AgentKind::Solo || extensions.only.is_some() || !extensions.filters.is_empty() {
        return spec;
    }
    let strategy =
        ChoreTools { saved: SavedChores::new(&settings.folders), task: Some(String::new()), offered: Vec::new() };
    AgentSpec { strategy: Box::new(strategy), ..spec }
}

struct ChoreTools {
    saved: SavedChores,
    /// The text of a task whose tools have yet to be chosen.
    task: Option<String>,
    offered: Vec<OfferedChore>,
}

struct OfferedChore {
    name: ChoreName,
    recipe: Recipe,
    tool: &'static Tool,
}

#[async_trait]
impl Strategy for ChoreTools {
    fn begin_task(&mut self, text: &str) {
        self.task = Some(text.into());
    }

    async fn before_step(&mut self, agent: &mut Agent) -> Result<Option<Ending>, Halt> {
        if let Some(task) = self.task.take() {
            self.offer(agent, &task);
        }
        Ok(None)
    }

    async fn run_tool(&mut self, agent: &mut Agent, calls: &[Action]) -> Result<OwnTool, Halt> {
        let call = &calls[0];
        let Some(chore) = self.offered.iter().find(|chore| chore.tool.name == call.tool.as_str()) else {
            return Ok(OwnTool::Refused(format!("`{}` cannot be used here.", call.tool)));
        };
        let values = call.args.iter().filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())));
        let mut recipe = match chore.recipe.clone().filled(&Vec::from_iter(values), &[]) {
            Ok(recipe) => recipe,
            Err(problem) => return Ok(OwnTool::Refused(problem.to_string())),
        };
        recipe.steps.splice(..0, recipe.url.as_deref().map(RecipeStep::navigate));
        agent.recorder.notice(Level::Info, format!("Running the saved chore {}.", chore.name));
        let mut replay = Replay::new(agent, &recipe, Replayer::Model);
        let (played, done) = (replay.play_rest().await, replay.done);
        match played {
            Ok(Ending { status: Status::Done, answer, .. }) => {
                Ok(OwnTool::Delegated { reports: vec![answer], halt: None })
            }
            Ok(Ending { answer, .. }) | Err(Halt::End(Ending { status: Status::Failed, answer, .. })) => {
                Ok(OwnTool::Refused(answer))
            }
            Err(halt) => {
                let remark = format!("`{}` was stopped after {done} of its steps, which took effect.", call.tool);
                agent.conversation.remark("program", &remark);
                Err(halt)
            }
        }
    }
}

impl ChoreTools {
    /// Offers the chores of the current page's site, and of those that the task names.
    fn offer(&mut self, agent: &mut Agent, task: &str) {
        let page = agent.gate.session.last_view().map(|view| view.page.url.clone());
        let named = task.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
        let named = named.filter(|word| word.contains(['.', ':']) && !word.contains('@'));
        let sites: Vec<_> = page.as_deref().into_iter().chain(named).filter_map(site_of).collect();
        let earlier = std::mem::take(&mut self.offered);
        for name in self.saved.names() {
            let recipe = match self.saved.read(&name) {
                Ok(recipe) if recipe.site().is_some_and(|site| sites.contains(&site)) => recipe,
                Ok(_) => continue,
                Err(problem) => {
                    agent.recorder.notice(Level::Warning, format!("The chore {name} is left out. {problem}"));
                    continue;
                }
            };
            if self.offered.len() == MAX_OFFERED {
                let text = format!("The model is offered only the first {MAX_OFFERED} of this site's chores.");
                agent.recorder.notice(Level::Warning, text);
                break;
            }
            let known = earlier.iter().find(|known| known.name == name && known.recipe == recipe);
            let tool = known.map_or_else(|| tool(&name, &recipe), |known| known.tool);
            self.offered.push(OfferedChore { name, recipe, tool });
        }
        let tools = |chores: &[OfferedChore]| chores.iter().map(|chore| chore.tool).collect::<Vec<_>>();
        agent.prompt.tools.swap(&tools(&earlier), &tools(&self.offered));
    }
}

/// A tool lasts as long as the program, so each is made once.
fn tool(name: &ChoreName, recipe: &Recipe) -> &'static Tool {
    let optional = &recipe.parameters[..recipe.parameters.len().min(MAX_PARAMETERS)];
    let example = |(name, value): &(String, String)| format!("{name}={:?}", shorten(&plain(value), MAX_USUAL_VALUE));
    let lists = [("Give a file's name, as in", &recipe.files[..]), ("Defaults:", optional)];
    let lists = lists.into_iter().filter(|(_, list)| !list.is_empty());
    let lists =
        lists.map(|(lead, list)| format!(" {lead} {}.", list.iter().map(example).collect::<Vec<_>>().join(", ")));
    let summary = recipe.summary();
    let about = format!(
        "The user's saved chore, done from start to end: {}.{}",
        summary.trim_end_matches('.'),
        lists.collect::<String>()
    );
    let param = |required| {
        move |(name, _): &(String, String)| Param { name: name.clone().leak(), kind: ParamKind::Text, required }
    };
    let params: Vec<_> = recipe.files.iter().map(param(true)).chain(optional.iter().map(param(false))).collect();
    Box::leak(Box::new(Tool {
        name: format!("chore_{name}").leak(),
        about: about.leak(),
        params: params.leak(),
        reach: Reach::Chat,
    }))
}
