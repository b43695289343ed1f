//! Makes a recipe of a journal: all of its way, or only the way back to its last page.

use std::collections::HashMap;

use url::{Position, Url};

use super::{Recipe, Step, path};
use crate::{
    gate,
    protocol::{
        Action, Decider, Decision, ElementKind, EventKind, FormKind, Observation, ToolName, parse_address, tool,
    },
    store::journal::{Journal, ReadError, StoredAction},
};

impl Recipe {
    /// The actions that worked, from the start page on.
    pub fn of(journal: &Journal) -> Result<Self, ReadError> {
        let mut stored_actions = journal.stored_actions();
        // Workers go one after another. Each begins by opening its own page.
        let firsts: HashMap<_, _> = stored_actions.iter().rev().map(|stored| (stored.agent, stored.at)).collect();
        stored_actions.sort_by_key(|stored| if stored.agent == 0 { stored.at } else { firsts[&stored.agent] });
        let mut recipe = Self::setting_of(journal, &stored_actions);
        // A fork went all of its own way, in a browser that began afresh.
        let fork = journal.kinds().rposition(|kind| matches!(kind, EventKind::Reopened { forked: Some(_), .. }));
        let first = fork.unwrap_or(0);
        let own = stored_actions
            .iter()
            .filter(|stored| stored.reopened_at == first || (stored.reopened_at > first && !stored.retraced));
        let (mut reopened_at, mut left_at, mut read) = (first, None::<String>, None);
        for stored in own.filter(|stored| stored.worked() || may_have_opened(stored)) {
            let (before, after) = (journal.page_at(stored.before)?, journal.page_at(stored.after)?);
            let Some(step) = step(stored, &before, &after) else { continue };
            // A resumed run may not have got back to the page that it left.
            if stored.reopened_at != reopened_at && left_at.as_ref().is_some_and(|address| *address != before.url) {
                recipe.steps.push(Step::navigate(&before.url));
            }
            match &stored.action().tool {
                ToolName::Look | ToolName::Search => {}
                // Only the program that added a tool can run it.
                ToolName::Other(_) => {}
                ToolName::Read => read = Some(step),
                _ => {
                    recipe.steps.push(step);
                    read = None;
                }
            }
            (reopened_at, left_at) = (stored.reopened_at, Some(after.url));
        }
        // Reading changes nothing, so it is kept only where it gives the replay its result.
        recipe.steps.extend(read);
        let is_id = |part: &str| part.contains(|c: char| c.is_ascii_digit());
        recipe.ends_on = left_at.filter(|address| address.starts_with("http")).map(|address| {
            path(&address).split('/').map(|part| if is_id(part) { "*" } else { part }).collect::<Vec<_>>().join("/")
        });
        Ok(recipe)
    }

    /// The last page's address, if opening that does nothing twice, and then what was done on it, up
    /// to anything that may have sent something.
    pub fn way_back(journal: &Journal) -> Result<Self, ReadError> {
        let stored_actions = journal.stored_actions();
        let mut recipe = Self::setting_of(journal, &stored_actions);
        let (reopened_at, seen) = last_page(journal);
        let last = journal.page_at(seen)?;
        let mut on_page = Vec::new();
        for stored in
            stored_actions.iter().rev().filter(|stored| stored.reopened_at == reopened_at && stored.was_approved())
        {
            let before = journal.page_at(stored.before)?;
            if (&before.url, before.document) != (&last.url, last.document) {
                break;
            }
            on_page.push((stored, before));
        }
        recipe.url.take_if(|start| gate::address_changes(start));
        if recipe.url.as_ref() != Some(&last.url) {
            if !last.url.starts_with("http") || changed_something(&last.url, journal, &stored_actions)? {
                return Ok(recipe);
            }
            recipe.steps.push(Step::navigate(&last.url));
        }
        let moves = on_page.iter().rev().filter(|(stored, _)| {
            (stored.worked() || may_have_opened(stored))
                && tool(stored.action().tool.as_str()).is_some()
                && !matches!(
                    &stored.action().tool,
                    ToolName::Look
                        | ToolName::Read
                        | ToolName::Search
                        | ToolName::Wait
                        | ToolName::SwitchTab
                        | ToolName::CloseTab
                )
        });
        for (stored, before) in moves {
            match step(stored, before, &journal.page_at(stored.after)?) {
                Some(step) if step.recorded.sends => break,
                step => recipe.steps.extend(step),
            }
        }
        Ok(recipe)
    }

    /// The way of a fork. A start page that changes something is a step like any other that does.
    pub fn way_to_fork(journal: &Journal) -> Result<Self, ReadError> {
        let mut recipe = Self::of(journal)?;
        if let Some(start) = recipe.url.take_if(|start| gate::address_changes(start)) {
            recipe.steps.insert(0, Step::navigate(&start));
            recipe.said.push(start);
        }
        Ok(recipe)
    }

    /// A recipe with no steps: the task, the start page and the sites.
    fn setting_of(journal: &Journal, stored_actions: &[StoredAction]) -> Self {
        let (mut recipe, mut tasks) = (Self::default(), Vec::new());
        for kind in journal.kinds() {
            match kind {
                EventKind::RunStarted { url, access, .. } => {
                    (recipe.url, recipe.access) = (url.clone(), access.clone())
                }
                EventKind::Reopened { url, access, .. } => {
                    // Earlier steps may type a secret that the run was not given again.
                    let mut secrets = std::mem::take(&mut recipe.access.secrets);
                    secrets.retain(|secret| !access.secrets.contains(secret));
                    (recipe.url, recipe.access) = (url.clone(), access.clone());
                    recipe.access.secrets.extend(secrets);
                }
                EventKind::TaskStarted { text } => {
                    tasks.push(text.as_str());
                    recipe.said.push(text.clone());
                }
                EventKind::MessageQueued { text }
                | EventKind::QuestionAnswered { answer: text }
                | EventKind::Decided { decision: Decision::Reject { reason: Some(text) }, .. } => {
                    recipe.said.push(text.clone());
                }
                _ => {}
            }
        }
        recipe.task = tasks.join("\n");
        for url in stored_actions.iter().filter_map(opened_by_person) {
            let site = url[Position::BeforeHost..Position::AfterPort].to_owned();
            if !recipe.access.allow.is_empty() && !recipe.access.allow.contains(&site) {
                recipe.access.allow.push(site);
            }
            recipe.said.push(url.into());
        }
        recipe
    }
}

/// Whether it may have clicked its element before it failed.
fn may_have_opened(stored: &StoredAction) -> bool {
    matches!(&stored.action().tool, ToolName::Select | ToolName::Upload)
        && stored.was_approved()
        && !stored.dropped
        && stored.outcome.is_some()
}

/// Of an action that failed, only the click is kept with which it opened a list that later steps may use.
fn step(stored: &StoredAction, before: &Observation, after: &Observation) -> Option<Step> {
    let twins = &stored.outcome.as_ref()?.twins;
    let mut step = if stored.worked() {
        Step::of(stored.action(), before, twins)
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
        Step::of(&Action::new("click", &serde_json::json!({"id": element.tag})).ok()?, before, twins)
    };
    step.recorded.step = stored.step;
    step.recorded.opens_tab = after.tabs.len() > before.tabs.len() && step.tool != ToolName::Navigate;
    Some(step)
}

/// Where its browser was opened and the place of the last observation, passing over a way back that was never finished.
fn last_page(journal: &Journal) -> (usize, Option<usize>) {
    let (mut settled, mut current, mut retracing) = ((0, None), (0, None), false);
    for (at, kind) in journal.kinds().enumerate() {
        match kind {
            EventKind::Reopened { .. } => (current, retracing) = ((at, None), true),
            EventKind::Retraced { .. } => retracing = false,
            EventKind::Observed { .. } => current.1 = Some(at),
            _ => {}
        }
        if !retracing && current.1.is_some() {
            settled = current;
        }
    }
    settled
}

fn opened_by_person(stored: &StoredAction) -> Option<Url> {
    let is_own = match stored.decision.as_ref()? {
        (Decision::Edit { .. }, _) => true,
        // A replayed action has no step either, but always says why.
        (_, by) => *by == Decider::Person && stored.step.is_none() && stored.proposed.why.is_none(),
    };
    let address = stored.action().text("url").filter(|_| is_own && stored.worked())?;
    parse_address(address).ok().filter(Url::has_host)
}

/// Whether a request for `address` may have changed something, so that opening it could do that again.
fn changed_something(address: &str, journal: &Journal, stored_actions: &[StoredAction]) -> Result<bool, ReadError> {
    let requested = address.split('#').next().unwrap_or(address);
    let was_sent = |kind: &EventKind| matches!(kind, EventKind::RequestSent { url, .. } if url == requested);
    if gate::address_changes(address) || journal.kinds().any(was_sent) {
        return Ok(true);
    }
    for stored in stored_actions.iter().rev().filter(|stored| stored.was_approved() && stored.after != stored.before) {
        let before = journal.page_at(stored.before)?;
        if before.url != address && journal.page_at(stored.after)?.url == address {
            let target = gate::target(stored.action(), &before);
            let posts = target.is_some_and(|it| it.form_kind == Some(FormKind::Post));
            // A button's script that puts values in an address is a form in all but name.
            let is_scripted = target.is_some_and(|it| it.kind == ElementKind::Control && it.form.is_none());
            return Ok((gate::may_send(stored.action(), &before) && !posts) || (is_scripted && requested.contains('?')));
        }
    }
    Ok(false)
}
