//! Looks for what a recorded step needs on the live page: waits for it, then searches and scrolls.

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;

use crate::{
    agent::{Agent, Halt},
    gate::{Proposer, Submitted, View},
    protocol::{Action, ActionKind, Direction, Observation, ToolName},
    replay::{LocateError, RecipeStep, Resolution},
};

/// How long a page gets to show an element by itself. No event says that a page is complete, so it is polled.
const WAIT_TIME: Duration = Duration::from_secs(3);
const POLL_INTERVAL: Duration = Duration::from_millis(100);
const MAX_MATCHES: usize = 5;
const MAX_SCROLLS: usize = 30;

/// The step's action, with the view whose tags it uses.
pub async fn await_element(
    agent: &mut Agent,
    step: &RecipeStep,
    by: Proposer,
) -> Result<Result<(Resolution, View), LocateError>, Halt> {
    let since = Instant::now();
    let mut has_searched = false;
    loop {
        let (aimed, view) = locate(agent, step).await?;
        let miss = match aimed {
            Ok(aim) => return Ok(Ok((aim, view))),
            Err(miss) if step.is_optional() || since.elapsed() >= WAIT_TIME => return Ok(Err(miss)),
            Err(miss) => miss,
        };
        let may_be_out_of_view = matches!(miss, LocateError::Absent(_)) && can_scroll(&view.page);
        if may_be_out_of_view
            && since.elapsed() >= WAIT_TIME / 6
            && !std::mem::replace(&mut has_searched, true)
            && let Some(found) = search(agent, step, view, by).await?
        {
            return Ok(Ok(found));
        }
        sleep(agent).await?;
    }
}

/// Aims `step` at the whole page as it is now, and scrolls to its element if that is out of view.
pub async fn locate(agent: &mut Agent, step: &RecipeStep) -> Result<(Result<Resolution, LocateError>, View), Halt> {
    // A key goes wherever the focus is, so scrolling is of no use to it.
    let mut may_scroll = step.tool != ToolName::Press;
    loop {
        let view = agent.observe().await?;
        let mut twins = Vec::new();
        for target in step.targets() {
            twins
                .push(agent.control.try_during(agent.gate.session.twins(&target.query(&view.page), &view.page)).await?);
        }
        match step.aim(&view.page, &twins) {
            Err(LocateError::OutOfView { query, place, .. }) if may_scroll => {
                agent.control.try_during(agent.gate.session.show_twin(&query, &view.page, place)).await?;
                may_scroll = false;
            }
            aimed => return Ok((aimed, view)),
        }
    }
}

/// The page, once its address `is_expected` or it has had its time to get there.
pub async fn await_address(
    agent: &mut Agent,
    is_expected: &(dyn Fn(&str) -> bool + Sync),
) -> Result<Arc<Observation>, Halt> {
    let since = Instant::now();
    loop {
        let page = agent.observe().await?.page;
        if is_expected(&page.url) || since.elapsed() >= WAIT_TIME {
            return Ok(page);
        }
        sleep(agent).await?;
    }
}

async fn search(
    agent: &mut Agent,
    step: &RecipeStep,
    mut view: View,
    by: Proposer,
) -> Result<Option<(Resolution, View)>, Halt> {
    let Some(target) = step.targets().next().filter(|_| step.tool != ToolName::Press) else { return Ok(None) };
    let text = target.landmark();
    let finds = (1..=MAX_MATCHES).map(|nth| ActionKind::Find { text: &text, nth: Some(nth) }.into()).collect();
    // A placeholder, an icon and what has yet to load are not text that `find` can match.
    let scrolls = |direction| vec![Action::from(ActionKind::Scroll { direction, id: None }); MAX_SCROLLS];
    for actions in [finds, scrolls(Direction::Down), scrolls(Direction::Up)] {
        for action in actions {
            let is_scroll = action.tool == ToolName::Scroll;
            let moved =
                match agent.submit(action.because(&format!("looks for the {}", target.name())), &view, by).await? {
                    Submitted::Ran(outcome) | Submitted::Edited(_, outcome) => outcome.ok,
                    Submitted::Refused(_) | Submitted::Rejected(_) => return Ok(None),
                };
            let (aimed, now) = locate(agent, step).await?;
            let before = std::mem::replace(&mut view, now);
            match aimed {
                Ok(aim) => return Ok(Some((aim, view))),
                Err(LocateError::Unclear(_)) => return Ok(None),
                Err(LocateError::Absent(_) | LocateError::OutOfView { .. }) => {}
            }
            if !moved || (is_scroll && before.id == view.id) {
                break;
            }
        }
    }
    Ok(None)
}

async fn sleep(agent: &mut Agent) -> Result<(), Halt> {
    agent.control.during(tokio::time::sleep(POLL_INTERVAL)).await?;
    agent.gate.session.mark_view_stale();
    Ok(())
}

fn can_scroll(page: &Observation) -> bool {
    page.screen.1 > 1 || page.elements.iter().any(|element| element.role == "panel")
}
