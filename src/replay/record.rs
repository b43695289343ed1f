//! Makes a recipe from a run: all of its actions, or only those that lead back to its last page.

use std::collections::{HashMap, VecDeque};

use url::{Position, Url};

use super::{
    Recipe, RecipeError, RecipeStep, given_files, path,
    script::{
        choose::{self, Later},
        stored::StoredScript,
    },
};
use crate::{
    gate,
    protocol::{
        Action, ActionKind, Decider, Decision, ElementKind, EventKind, FileOrigin, FormKind, Observation, ToolName,
        parse_address, tool,
    },
    store::{
        journal::ReadError,
        run_log::{RunLog, StoredAction},
    },
};

impl Recipe {
    /// The actions that worked, from the start page on, with the scripts that made the chore.
    pub fn record(log: &RunLog) -> Result<Self, RecipeError> {
        let actions = replayable_actions(log);
        let scripts: Vec<_> = actions.iter().filter_map(|stored| StoredScript::read(log, stored)).collect();
        let (mut pieces, last_url) = pieces(log, &actions)?;
        // From the end, since what becomes of a script depends on what follows it.
        let (mut steps, mut index) = (VecDeque::new(), scripts.len());
        while let Some(piece) = pieces.pop() {
            match piece {
                Piece::Step(step) => steps.push_front(*step),
                Piece::Script(_) => {
                    index -= 1;
                    let later = Later { scripts: &scripts[index + 1..], steps: steps.make_contiguous() };
                    let own = choose::steps_for(log, &scripts[index], &scripts[..index], &later)?;
                    own.into_iter().rev().for_each(|step| steps.push_front(step));
                }
            }
        }
        if let Some((step, call)) = steps.iter().find_map(|step| Some((step.recorded.step, step.undescribed_tag()?))) {
            return Err(RecipeError::UnknownTag { step, call });
        }
        let is_id = |part: &str| part.contains(|c: char| c.is_ascii_digit());
        let ends_on = last_url.filter(|address| address.starts_with("http")).map(|address| {
            path(&address).split('/').map(|part| if is_id(part) { "*" } else { part }).collect::<Vec<_>>().join("/")
        });
        let given = log.kinds().filter_map(|kind| match kind {
            EventKind::FileAdded { file } if file.origin == FileOrigin::Given => Some(file.name()),
            _ => None,
        });
        Ok(Self { steps: steps.into(), ends_on, files: given_files::as_parameters(given), ..Self::without_steps(log) })
    }

    /// The last page's address, if opening that does nothing twice, and then what was done on it, up
    /// to anything that may have sent something.
    pub fn for_resume(log: &RunLog) -> Result<Self, ReadError> {
        let mut recipe = Self::without_steps(log);
        // A session that never got back to the page says nothing of where the run was.
        let session = log.sessions().iter().rfind(|session| !session.is_retracing && session.last_page.is_some());
        let last = log.page_at(session.and_then(|session| session.last_page))?;
        let session = session.map_or(0, |session| session.position);
        let mut on_page = Vec::new();
        for stored in log.actions().iter().rev().filter(|stored| stored.session == session && stored.was_approved()) {
            let before = log.page_at(stored.before)?;
            if (&before.url, before.document) != (&last.url, last.document) {
                break;
            }
            // No script runs again, and what followed one may depend on it.
            if stored.script.is_some() {
                on_page.clear();
                continue;
            }
            on_page.push((stored, before));
        }
        recipe.url.take_if(|start| gate::address_changes(start));
        if recipe.url.as_ref() != Some(&last.url) {
            if !last.url.starts_with("http") || may_have_changed_something(&last.url, log)? {
                return Ok(recipe);
            }
            recipe.steps.push(RecipeStep::navigate(&last.url));
        }
        let moves = on_page.iter().rev().filter(|(stored, _)| {
            (stored.worked() || may_have_opened(stored))
                && tool(stored.action().tool.as_str()).is_some()
                && !matches!(
                    &stored.action().tool,
                    ToolName::Look
                        | ToolName::Read
                        | ToolName::Write
                        | ToolName::SavePdf
                        | ToolName::Search
                        | ToolName::Wait
                        | ToolName::SwitchTab
                        | ToolName::CloseTab
                )
        });
        for (stored, before) in moves {
            match step_of(stored, before, &log.page_at(stored.after)?) {
                Some(step) if step.recorded.sends => break,
                step => recipe.steps.extend(step),
            }
        }
        Ok(recipe)
    }

    /// What a fork repeats. A start page that changes something becomes a step, so that it is decided like any other.
    pub fn for_fork(log: &RunLog) -> Result<Self, ReadError> {
        let mut recipe = Self::without_steps(log);
        for piece in pieces(log, &replayable_actions(log))?.0 {
            match piece {
                Piece::Step(step) => recipe.steps.push(*step),
                // No script runs again, so the way goes on from the address where it left off.
                Piece::Script(stored) => {
                    let (before, after) = (log.page_at(stored.before)?, log.page_at(stored.after)?);
                    if before.url != after.url && after.url.starts_with("http") {
                        let mut step = RecipeStep::navigate(&after.url);
                        step.recorded.sends = may_have_changed_something(&after.url, log)?;
                        recipe.steps.push(step);
                    }
                }
            }
        }
        if let Some(start) = recipe.url.take_if(|start| gate::address_changes(start)) {
            recipe.steps.insert(0, RecipeStep::navigate(&start));
            recipe.said.push(start);
        }
        Ok(recipe)
    }

    /// A recipe with no steps: the task, the start page and the sites.
    fn without_steps(log: &RunLog) -> Self {
        let mut recipe = Self {
            task: log.tasks().map(|task| &*task.text).collect::<Vec<_>>().join("\n"),
            said: log.kinds().filter_map(EventKind::user_text).map(str::to_owned).collect(),
            ..Self::default()
        };
        for start in log.sessions().iter().filter_map(|session| log.entries.get(session.position)) {
            if let EventKind::RunStarted { url, access, .. } | EventKind::Reopened { url, access, .. } =
                &start.event.kind
            {
                // Earlier steps may type a secret that the run was not given again.
                let earlier = std::mem::replace(&mut recipe.access, access.clone()).secrets;
                recipe.access.secrets.extend(earlier.into_iter().filter(|secret| !access.secrets.contains(secret)));
                recipe.url.clone_from(url);
            }
        }
        for url in log.actions().iter().filter_map(opened_by_user) {
            let site = url[Position::BeforeHost..Position::AfterPort].to_owned();
            if !recipe.access.allow.is_empty() && !recipe.access.allow.contains(&site) {
                recipe.access.allow.push(site);
            }
            recipe.said.push(url.into());
        }
        recipe
    }
}

enum Piece<'a> {
    Step(Box<RecipeStep>),
    Script(&'a StoredAction),
}

/// What the `actions` come to, and the address that they ended on. Where a script ends depends on its data, so after
/// one there is none.
fn pieces<'a>(log: &RunLog, actions: &[&'a StoredAction]) -> Result<(Vec<Piece<'a>>, Option<String>), ReadError> {
    let (mut pieces, mut session, mut last_url, mut read) = (Vec::new(), None, None::<String>, None);
    for stored in actions {
        let (before, after) = (log.page_at(stored.before)?, log.page_at(stored.after)?);
        let piece = match stored.script {
            Some(_) => Some(Piece::Script(stored)),
            None => step_of(stored, &before, &after).map(|step| Piece::Step(step.into())),
        };
        let Some(piece) = piece else { continue };
        // A resumed run may not have got back to the page that it left.
        if session != Some(stored.session) && last_url.as_ref().is_some_and(|url| *url != before.url) {
            pieces.push(Piece::Step(RecipeStep::navigate(&before.url).into()));
        }
        match &stored.action().tool {
            // What a model wrote to a file would be stale.
            ToolName::Look | ToolName::Search | ToolName::Write => {}
            ToolName::Read if stored.action().file_to_read().is_some() => {}
            // Only the program that added a tool can run it.
            ToolName::Other(_) => {}
            ToolName::Read => read = Some(piece),
            _ => {
                pieces.push(piece);
                read = None;
            }
        }
        session = Some(stored.session);
        last_url = Some(after.url);
    }
    last_url.take_if(|_| matches!(pieces.last(), Some(Piece::Script(_))));
    // Reading changes nothing, so it is kept only where it gives the replay its result.
    pieces.extend(read);
    Ok((pieces, last_url))
}

/// The actions that had an effect, and the scripts that were started, each once, in the order in which a replay does them.
fn replayable_actions(log: &RunLog) -> Vec<&StoredAction> {
    // A fork repeated everything before it in a new browser, so its own actions are the whole sequence. It repeats
    // no script, though.
    let first_script = log.actions().iter().find(|stored| stored.script.is_some()).map_or(usize::MAX, |it| it.at);
    let fork = log.sessions().iter().rfind(|session| session.is_fork && session.position < first_script);
    let start = fork.map_or(0, |fork| fork.position);
    let is_new = |stored: &StoredAction| stored.session == start || (stored.session > start && !stored.retraced);
    let has_run = |stored: &StoredAction| stored.worked() || may_have_opened(stored) || stored.script.is_some();
    let mut actions: Vec<_> = log.actions().iter().filter(|stored| is_new(stored) && has_run(stored)).collect();
    // Workers go one after another. Each begins by opening its own page.
    let firsts: HashMap<_, _> = log.actions().iter().rev().map(|stored| (stored.agent, stored.at)).collect();
    actions.sort_by_key(|stored| if stored.agent == 0 { stored.at } else { firsts[&stored.agent] });
    actions
}

/// Whether it may have clicked its element before it failed.
fn may_have_opened(stored: &StoredAction) -> bool {
    matches!(&stored.action().tool, ToolName::Select | ToolName::Upload)
        && stored.was_approved()
        && !stored.request_rejected
        && stored.outcome.is_some()
}

/// Of an action that failed, only the click is kept with which it opened a list that later steps may use.
pub(super) fn step_of(stored: &StoredAction, before: &Observation, after: &Observation) -> Option<RecipeStep> {
    let twins = &stored.outcome.as_ref()?.twins;
    let mut step = if stored.worked() {
        RecipeStep::of(stored.action(), before, twins)
    } else {
        let element =
            gate::target(stored.action(), before).filter(|it| !matches!(it.role.as_str(), "select" | "file"))?;
        let is_closed = |page: &Observation| {
            let text = page.body();
            let state = text.split_once(&element.marker()).and_then(|(_, rest)| rest.split(['\n', '[']).next());
            !state.is_some_and(|state| state.contains("(open"))
        };
        let shows_more = after.elements.iter().any(|element| before.element(element.tag).is_none());
        if before.document != after.document || !is_closed(before) || (is_closed(after) && !shows_more) {
            return None;
        }
        RecipeStep::of(&Action::click(element.tag), before, twins)
    };
    step.recorded.step = stored.step;
    step.recorded.opens_tab = after.tabs.len() > before.tabs.len() && step.tool != ToolName::Navigate;
    Some(step)
}

fn opened_by_user(stored: &StoredAction) -> Option<Url> {
    let is_own = match stored.decision.as_ref()? {
        (Decision::Edit { .. }, _) => true,
        // A replayed action has no step either, but always says why.
        (_, by) => *by == Decider::Person && stored.step.is_none() && stored.proposed.why.is_none(),
    };
    match stored.action().kind() {
        ActionKind::Navigate { url, .. } if is_own && stored.worked() => parse_address(url).ok().filter(Url::has_host),
        _ => None,
    }
}

/// Whether a request for `address` may have changed something, so that opening it could do that again.
fn may_have_changed_something(address: &str, log: &RunLog) -> Result<bool, ReadError> {
    let requested = address.split('#').next().unwrap_or(address);
    let was_sent = |kind: &EventKind| matches!(kind, EventKind::RequestSent { url, .. } if url == requested);
    if gate::address_changes(address) || log.kinds().any(was_sent) {
        return Ok(true);
    }
    for stored in log.actions().iter().rev().filter(|stored| stored.was_approved() && stored.after != stored.before) {
        let before = log.page_at(stored.before)?;
        if before.url != address && log.page_at(stored.after)?.url == address {
            let target = gate::target(stored.action(), &before);
            let posts = target.is_some_and(|it| it.form_kind == Some(FormKind::Post));
            // A button's script that puts values in an address is a form in all but name.
            let is_scripted = target.is_some_and(|it| it.kind == ElementKind::Control && it.form.is_none());
            return Ok((gate::may_send(stored.action(), &before) && !posts) || (is_scripted && requested.contains('?')));
        }
    }
    Ok(false)
}
