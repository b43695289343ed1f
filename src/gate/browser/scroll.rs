//! The `scroll` tool: scrolls the page or a panel, or else turns the mouse wheel.

use serde::Deserialize;
use serde_json::json;

use super::{
    Browser,
    error::{PageError, PageResult},
    page::ElementRef,
    pointer::{Point, in_viewport},
};
use crate::protocol::{Direction, VIEWPORT};

/// In pixels.
const WHEEL_STEP: f64 = VIEWPORT.1 as f64 * 0.8;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Scrolled {
    stuck: bool,
    moved: bool,
    panel: bool,
    /// Where to turn the wheel, if nothing scrolls by itself.
    at: Option<Point>,
    /// Where and how far to turn it, for a panel that a script moves.
    wheel: Option<Point>,
    step: f64,
}

impl Browser {
    pub(super) async fn scroll(&mut self, direction: Direction, within: Option<ElementRef>) -> PageResult<String> {
        let tab = self.shared.current_tab()?;
        let (mut world, mut number) = match within {
            Some(target) => (target.world, Some(target.number)),
            None => (self.page(&tab).await?.main.clone(), None),
        };
        let scrolled = loop {
            let scrolled: Scrolled =
                world.call("scrollOnce", json!({"direction": direction.as_str(), "number": number})).await?;
            // A frame that does not scroll moves with what holds it.
            match world.parent.as_ref().filter(|_| scrolled.stuck) {
                Some((parent, frame)) => (world, number) = (parent.upgrade().ok_or(PageError::Stale)?, Some(*frame)),
                None => break scrolled,
            }
        };
        let what = if scrolled.panel { "panel" } else { "page" };
        if let Some(at) = scrolled.wheel {
            self.wheel(in_viewport(&world, at).await?, wheel_turn(direction, scrolled.step)).await?;
            return Ok("Turned the mouse wheel over the panel.".into());
        }
        if let Some(at) = scrolled.at {
            self.wheel(at, wheel_turn(direction, WHEEL_STEP)).await?;
            return Ok("The page has no scroll bar that way, so the mouse wheel was turned.".into());
        }
        Ok(if scrolled.moved {
            format!("Scrolled the {what}.")
        } else {
            format!("The {what} goes no further {}.", direction.as_str())
        })
    }
}

fn wheel_turn(direction: Direction, pixels: f64) -> Point {
    let (x, y) = match direction {
        Direction::Up => (0.0, -pixels),
        Direction::Down => (0.0, pixels),
        Direction::Left => (-pixels, 0.0),
        Direction::Right => (pixels, 0.0),
    };
    Point { x, y }
}
