//! What can follow a `/`: the app's own commands, and every tool that touches the browser.

use crate::{
    protocol::{Action, Mode, Observation, ParamKind, Reach, TOOLS, ToolName, shorten, tool},
    ui::tui::debugger::Debugging,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Slash {
    Help,
    /// With no mode named, the next one.
    Mode(Option<Mode>),
    Model,
    SetModel(String),
    Mouse,
    Bell,
    Rules,
    Cost,
    Pause,
    Resume,
    Pick,
    Window,
    /// With no agent, whichever needs the user.
    Follow(Option<u32>),
    Stop,
    Quit,
    Debug(Debugging),
    Act(Action),
}

pub struct Entry {
    pub name: &'static str,
    pub usage: String,
    pub about: &'static str,
    pub needs_arguments: bool,
}

const OWN: &[(&str, &str, Slash)] = &[
    ("help", "Show the keys and commands.", Slash::Help),
    ("mode", "Ask before every action (supervised), a risky one (guarded) or none (auto).", Slash::Mode(None)),
    ("rules", "List the rules, and remove one.", Slash::Rules),
    ("cost", "Show what this run and all the others have cost.", Slash::Cost),
    ("pause", "Pause the task and take over the browser.", Slash::Pause),
    ("resume", "Hand the browser back to the task.", Slash::Resume),
    ("pick", "Pick an element to click or fill.", Slash::Pick),
    ("window", "Reopen the browser in a window, with its cookies.", Slash::Window),
    ("follow", "Stay with worker N, or with no N go to whichever needs you.", Slash::Follow(None)),
    ("model", "Change the model, as in /model anthropic/claude-sonnet-5-5.", Slash::Model),
    ("mouse", "Turn the mouse off to select text, or on again.", Slash::Mouse),
    ("bell", "Ring when a decision or an answer is due, or stop ringing.", Slash::Bell),
    ("stop", "Stop the task.", Slash::Stop),
    ("quit", "Close the browser and leave.", Slash::Quit),
];

pub fn all() -> impl Iterator<Item = Entry> {
    let own = OWN.iter().map(|&(name, about, _)| {
        let usage = match name {
            "mode" => "mode [MODE]",
            "follow" => "follow [N]",
            name => name,
        };
        let usage = usage.to_owned();
        Entry { name, usage, about, needs_arguments: false }
    });
    let debugging =
        Debugging::ALL.map(|(name, usage, about)| Entry { name, usage: usage.into(), about, needs_arguments: false });
    own.chain(debugging).chain(TOOLS.iter().filter(|tool| tool.reach != Reach::Chat).map(|tool| Entry {
        name: tool.name,
        usage: tool.usage(),
        about: tool.about,
        needs_arguments: tool.params.iter().any(|param| param.required),
    }))
}

/// The commands that `draft` could become, while it is a `/` and the start of a name.
pub fn completions(draft: &str) -> Vec<Entry> {
    let Some(start) = draft.strip_prefix('/').map(str::to_lowercase) else { return Vec::new() };
    all().filter(|entry| entry.name.starts_with(&start)).collect()
}

/// The line after the slash, if `draft` is meant as a command. A message may begin with a path.
pub fn line(draft: &str) -> Option<&str> {
    draft.strip_prefix('/').filter(|line| !line.split_whitespace().next().is_some_and(|name| name.contains('/')))
}

pub fn parse(line: &str, page: Option<&Observation>) -> Result<Slash, String> {
    let (name, rest) = line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
    let name = name.to_lowercase();
    let own = OWN.iter().find(|(own, ..)| *own == name || (*own, name.as_str()) == ("quit", "exit"));
    match own.map(|(.., command)| command) {
        Some(Slash::Mode(_)) if !rest.is_empty() => serde_json::from_value(rest.trim().to_lowercase().into())
            .map(|mode| Slash::Mode(Some(mode)))
            .map_err(|cause| format!("That is no mode: {cause}.")),
        Some(Slash::Follow(_)) if !rest.is_empty() => {
            let agent = rest.trim().parse().map_err(|_| "/follow takes a worker's number, or 0 for its planner.")?;
            Ok(Slash::Follow(Some(agent)))
        }
        Some(Slash::Model) if !rest.is_empty() => Ok(Slash::SetModel(rest.trim().into())),
        Some(_) if !rest.is_empty() => Err(format!("/{name} takes nothing after it.")),
        Some(command) => Ok(command.clone()),
        None if let Some(command) = Debugging::parse(&name, rest.trim()) => command.map(Slash::Debug),
        None if all().any(|entry| entry.name == name) => action(line, page).map(Slash::Act),
        None => {
            let nearest = all().min_by_key(|entry| strsim::damerau_levenshtein(entry.name, &shorten(&name, 30)));
            Err(format!("There is no /{}. Did you mean /{}?", shorten(&name, 30), nearest.map_or("help", |e| e.name)))
        }
    }
}

/// What `line` points at, even while it still lacks its text.
pub fn aim(line: &str) -> Option<Action> {
    Action::parse(line).or_else(|_| Action::parse(&format!("{line} \"\""))).ok()
}

/// Reads an action's one-line form, and checks that its tags are on the page.
pub fn action(line: &str, page: Option<&Observation>) -> Result<Action, String> {
    let action = Action::parse(line)?;
    if action.reach() == Reach::Chat {
        return Err(format!("`{}` is not a browser action.", action.tool));
    }
    let params = tool(action.tool.as_str()).map_or(&[][..], |tool| tool.params);
    let mut tags =
        params.iter().filter(|param| param.kind == ParamKind::Tag).filter_map(|param| action.tag(param.name));
    // A panel may be scrolled by an element that has left the view.
    match tags.find(|tag| action.tool != ToolName::Scroll && page.and_then(|page| page.element(*tag)).is_none()) {
        Some(tag) => Err(format!("The page shows no tag {tag}.")),
        None => Ok(action),
    }
}
