//! What a replay does in place of each script of a run. A model tries scripts out: some only look, some fail, and a
//! later one may finish what an earlier one began. Only what made the chore is repeated.

use super::{
    OnFailure, code,
    stored::{ScriptAction, StoredScript, are_fixed},
};
use crate::{
    protocol::ItemState,
    replay::{RecipeError, RecipeStep, record::step_of},
    store::{journal::ReadError, run_log::RunLog},
};

/// What follows a script in the run and in the recipe.
pub struct Later<'a> {
    pub scripts: &'a [StoredScript<'a>],
    /// The steps that the recipe keeps after it.
    pub steps: &'a [RecipeStep],
}

enum Choice {
    Keep(OnFailure),
    /// It is left out, but for its first so many actions and, if the next step needs that, the way to its last page.
    Replace(usize),
}

pub fn steps_for(
    log: &RunLog,
    script: &StoredScript,
    earlier: &[StoredScript],
    later: &Later,
) -> Result<Vec<RecipeStep>, RecipeError> {
    let stored = script.stored;
    let (before, after) = (log.page_at(stored.before)?, log.page_at(stored.after)?);
    let has_moved = script.gave_input || (script.has_acted && before.url != after.url);
    let needs_page = has_moved && later.steps.first().is_some_and(|next| !next.leaves_page(&before.url, &after.url));
    let step = RecipeStep::of(stored.action(), &before, stored.outcome.as_ref().map_or(&[], |it| &it.twins));
    match choose(script, earlier, later, needs_page)? {
        Choice::Keep(OnFailure::Ignore) if step.undescribed_tag().is_some() => Ok(Vec::new()),
        Choice::Keep(on_failure) => {
            let mut step = step;
            step.script.on_failure = on_failure;
            step.recorded.step = stored.step;
            step.recorded.sends = script.sends();
            Ok(vec![step])
        }
        Choice::Replace(_) if needs_page && !script.has_loops() && are_fixed(&script.actions, script.code()) => {
            Ok(own_steps(log, &script.actions)?)
        }
        Choice::Replace(count) => {
            let mut steps = own_steps(log, &script.actions[..count])?;
            steps.extend((needs_page && after.url.starts_with("http")).then(|| RecipeStep::navigate(&after.url)));
            Ok(steps)
        }
    }
}

fn choose(
    script: &StoredScript,
    earlier: &[StoredScript],
    later: &Later,
    needs_page: bool,
) -> Result<Choice, RecipeError> {
    let has_worked = script.stored.worked();
    if script.sent_items().next().is_some() && is_redone(script, later.scripts) {
        return without_loops(script).or(Ok(Choice::Keep(OnFailure::Continue)));
    }
    if names_leftovers(script, earlier) {
        return Ok(Choice::Replace(0));
    }
    let has_sent_items = script.sent_items().next().is_some() || script.skipped() > 0;
    Ok(match (has_worked, later.steps.is_empty()) {
        (true, _) if script.sends() || script.made_files || needs_page => Choice::Keep(OnFailure::Stop),
        // It gave the run its answer. After a change it may only have checked that, against that day's figures.
        (true, true) if earlier.iter().any(StoredScript::sends) => Choice::Keep(OnFailure::Ignore),
        (true, true) => Choice::Keep(OnFailure::Stop),
        // A page may keep what it was given, with no request.
        (true, false) if script.gave_input => Choice::Keep(OnFailure::Ignore),
        (true, false) => Choice::Replace(0),
        // `each` lets no later script send these items again.
        (false, false) if has_sent_items => Choice::Keep(OnFailure::Continue),
        (false, true) if has_sent_items => Choice::Keep(OnFailure::Stop),
        (false, _) if script.sends() && !later.steps.iter().any(|step| step.recorded.sends) => {
            without_loops(script).unwrap_or(Choice::Keep(OnFailure::Continue))
        }
        (false, _) => without_loops(script)?,
    })
}

/// Keeps what a script sent before its loop or its failure, such as a sign-in, as steps of their own.
fn without_loops(script: &StoredScript) -> Result<Choice, RecipeError> {
    let count = script.actions.iter().rposition(|action| action.sent).map_or(0, |last| last + 1);
    if count > 0 && !are_fixed(&script.actions[..count], script.code()) {
        return Err(RecipeError::HalfDone { step: script.stored.step });
    }
    Ok(Choice::Replace(count))
}

/// Whether a later script went over the items that this one sent, so that it does the whole chore by itself.
fn is_redone(script: &StoredScript, later: &[StoredScript]) -> bool {
    later.iter().any(|other| {
        let lists_them = || script.sent_items().all(|sent| other.items().any(|item| item.label == sent.label));
        other.skipped() >= script.sent_items().count() || (!script.stored.worked() && other.sends() && lists_them())
    })
}

/// Whether its code spells out items that an earlier script read and failed on. They mean nothing on another day.
fn names_leftovers(script: &StoredScript, earlier: &[StoredScript]) -> bool {
    let own = code::texts(script.code());
    script.skipped() == 0
        && earlier.iter().filter(|other| other.sent_items().next().is_some()).any(|other| {
            let theirs = code::texts(other.code());
            let failed = other.items().filter(|item| item.state == ItemState::Failed);
            let mut names = failed.flat_map(|item| item.label.split(" · ")).filter(|name| name.len() > 2);
            names.any(|name| own.iter().any(|text| text == name) && !theirs.iter().any(|text| text == name))
        })
}

fn own_steps(log: &RunLog, actions: &[ScriptAction]) -> Result<Vec<RecipeStep>, ReadError> {
    let mut steps = Vec::new();
    for ScriptAction { stored, .. } in actions {
        steps.extend(step_of(stored, &log.page_at(stored.before)?, &log.page_at(stored.after)?));
    }
    Ok(steps)
}
