//! The mouse: real input events at a point that is known to reach the element.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use chromiumoxide_cdp::cdp::browser_protocol::input::{
    DispatchDragEventParams, DispatchDragEventType, DispatchMouseEventParams,
    DispatchMouseEventType::{self, MouseMoved, MousePressed, MouseReleased, MouseWheel},
    DragDataItem, MouseButton, SetInterceptDragsParams,
};
use chromiumoxide_types::Command;
use futures_util::future::join_all;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{
    Browser,
    error::{PageError, PageResult},
    keys::HeldKeys,
    page::ElementRef,
    world::World,
};
use crate::protocol::{Button, VIEWPORT};

const MAX_CLICKS: u32 = 3;
/// To ask where a pressed element has gone. A page that the press has begun to leave does not answer.
const RELEASE_TIME: Duration = Duration::from_millis(500);
/// Drag libraries start after a few pixels, and sort by where the pointer passes.
const DRAG_STEPS: u32 = 8;
/// A sortable list makes room only once the pointer has passed an item's middle, so a drag ends this far beyond it.
const DROP_OVERSHOOT: f64 = 3.0;

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Aimed {
    #[serde(flatten)]
    point: Point,
    /// A press there may take the focus from a field.
    leaves_field: bool,
}

/// Whether a press follows that must reach the element or nothing.
#[derive(PartialEq)]
pub enum AimResult {
    ToPress,
    ToPoint,
}

/// How the mouse is clicked.
#[derive(Clone, Copy)]
pub struct Click {
    button: Button,
    count: u32,
    keys: HeldKeys,
}

impl Click {
    pub const SINGLE: Self = Self { button: Button::Left, count: 1, keys: HeldKeys(0) };
    pub const DOUBLE: Self = Self { count: 2, ..Self::SINGLE };

    /// Checks the arguments that `click` and `click_at` share.
    pub fn new(button: Option<Button>, count: Option<u32>, keys: Option<&str>) -> PageResult<Self> {
        let count = count.unwrap_or(1);
        if !(1..=MAX_CLICKS).contains(&count) {
            return Err(PageError::refused(format!("count must be 1 to {MAX_CLICKS}")));
        }
        let keys = HeldKeys::parse(keys.unwrap_or_default())
            .ok_or_else(|| PageError::refused("keys can be Control, Shift, Alt and Meta, joined by +"))?;
        Ok(Self { button: button.unwrap_or(Button::Left), count, keys })
    }
}

/// Runs a function when it is dropped.
struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// Where a drag ends.
#[derive(Clone, Copy)]
pub enum DropTarget<'a> {
    Element(&'a ElementRef),
    Pixel(Point),
}

fn on_screen(at: Point) -> PageResult<Point> {
    let (width, height) = VIEWPORT;
    if at.x >= width.into() || at.y >= height.into() {
        return Err(PageError::refused(format!("the screen is {width} by {height}")));
    }
    Ok(at)
}

fn mouse(kind: DispatchMouseEventType, at: Point) -> DispatchMouseEventParams {
    DispatchMouseEventParams::new(kind, at.x, at.y)
}

/// `count` says which press of a double or triple click this is, or 0 for a move with the button held.
fn with_button(kind: DispatchMouseEventType, at: Point, button: Button, count: u32) -> DispatchMouseEventParams {
    let (button, bit) = match button {
        Button::Left => (MouseButton::Left, 1),
        Button::Right => (MouseButton::Right, 2),
        Button::Middle => (MouseButton::Middle, 4),
    };
    let held = kind != MouseReleased;
    DispatchMouseEventParams {
        button: Some(button),
        buttons: Some(if held { bit } else { 0 }),
        force: held.then_some(0.5),
        click_count: Some(count.into()),
        ..mouse(kind, at)
    }
}

/// Turns a point in a frame into one in the tab's viewport, scrolling the frame into view.
pub async fn in_viewport(world: &World, mut point: Point) -> PageResult<Point> {
    let mut outer = world.parent.clone();
    while let Some((parent, number)) = outer.take() {
        let parent = parent.upgrade().ok_or(PageError::Stale)?;
        point = parent.call("throughFrame", json!({"number": number, "x": point.x, "y": point.y})).await?;
        parent.begin().await?;
        outer.clone_from(&parent.parent);
    }
    Ok(point)
}

/// Confirms that the element is unchanged, enabled and uncovered, and gives a point on it.
pub async fn aim(target: &ElementRef, purpose: AimResult) -> PageResult<Point> {
    Ok(aim_at(target, purpose).await?.point)
}

async fn aim_at(target: &ElementRef, purpose: AimResult) -> PageResult<Aimed> {
    let argument = target.argument_with(json!({"guarded": purpose == AimResult::ToPress}));
    let aimed: Aimed = target.world.call("aim", argument).await?;
    let point = in_viewport(&target.world, aimed.point).await.inspect_err(|_| target.world.send("releaseGuard"))?;
    Ok(Aimed { point, ..aimed })
}

impl Browser {
    pub(super) async fn click(&self, target: &ElementRef, click: Click) -> PageResult<()> {
        let Aimed { point, leaves_field } = aim_at(target, AimResult::ToPress).await?;
        if leaves_field && matches!(click, Click { button: Button::Left, count: 1, keys: HeldKeys(0) }) {
            return self.click_and_follow(target, point).await;
        }
        self.press_at(point, click).await
    }

    /// Lets the button go wherever the press has moved the element to.
    async fn click_and_follow(&self, target: &ElementRef, at: Point) -> PageResult<()> {
        let session = self.shared.current_tab()?.session;
        let release = |at| with_button(MouseReleased, at, Button::Left, 1);
        let is_held = AtomicBool::new(true);
        // The button comes up even if a dialog or a stop cuts the click short.
        let _release = OnDrop(|| {
            if is_held.load(Relaxed) {
                self.shared.connection.send(Some(&session), release(at));
            }
        });
        self.send_input(vec![mouse(MouseMoved, at), with_button(MousePressed, at, Button::Left, 1)]).await?;
        let end = match timeout(RELEASE_TIME, target.world.call("releasePoint", Value::Null)).await {
            Ok(Ok(Some(moved))) => in_viewport(&target.world, moved).await.unwrap_or(at),
            _ => at,
        };
        is_held.store(false, Relaxed);
        self.send_input(vec![release(end)]).await
    }

    pub(super) async fn click_at(&self, at: Point, click: Click) -> PageResult<()> {
        self.press_at(on_screen(at)?, click).await
    }

    pub(super) async fn hover(&self, target: &ElementRef) -> PageResult<()> {
        self.send_input(vec![mouse(MouseMoved, aim(target, AimResult::ToPoint).await?)]).await
    }

    /// Turns the wheel, for what scrolls by script and not by overflow.
    pub(super) async fn wheel(&self, at: Point, by: Point) -> PageResult<()> {
        self.send_input(vec![DispatchMouseEventParams {
            delta_x: Some(by.x),
            delta_y: Some(by.y),
            ..mouse(MouseWheel, at)
        }])
        .await
    }

    async fn press_at(&self, at: Point, Click { button, count, keys }: Click) -> PageResult<()> {
        let session = self.shared.current_tab()?.session;
        let [downs, mut ups] = keys.events();
        // The keys come up even if a dialog or a stop cuts the click short.
        let _release = OnDrop(|| ups.drain(..).for_each(|up| self.shared.connection.send(Some(&session), up)));
        self.send_input(downs).await?;
        let presses =
            (1..=count).flat_map(|nth| [MousePressed, MouseReleased].map(|kind| with_button(kind, at, button, nth)));
        let events = [mouse(MouseMoved, at)].into_iter().chain(presses);
        self.send_input(events.map(|event| DispatchMouseEventParams { modifiers: Some(keys.0), ..event }).collect())
            .await
    }

    /// Sends events together. A lone mouse move would wait for the next frame, and the page runs no timer between
    /// keys that are sent together.
    pub(super) async fn send_input<C: Command>(&self, events: Vec<C>) -> PageResult<()> {
        let session = self.shared.current_tab()?.session;
        let sent: Vec<_> = events.into_iter().map(|event| self.shared.connection.call(Some(&session), event)).collect();
        join_all(sent).await.into_iter().try_for_each(delivered)
    }

    /// Serves both kinds of dragging: the browser's own, and that which scripts make of mouse events.
    pub(super) async fn drag(&self, target: &ElementRef, drop_target: DropTarget<'_>) -> PageResult<()> {
        let connection = &self.shared.connection;
        let session = self.shared.current_tab()?.session;
        let world = match drop_target {
            DropTarget::Element(onto) => aim(onto, AimResult::ToPoint).await.map(|_| &onto.world)?,
            DropTarget::Pixel(at) => on_screen(at).map(|_| &target.world)?,
        };
        let from = aim(target, AimResult::ToPress).await?;
        connection.send(Some(&session), SetInterceptDragsParams::new(true));
        self.send_input(vec![mouse(MouseMoved, from), with_button(MousePressed, from, Button::Left, 1)]).await?;
        let dragged = self.drag_to(&session, from, drop_target, world).await;
        connection.send(Some(&session), SetInterceptDragsParams::new(false));
        let end = *dragged.as_ref().unwrap_or(&from);
        self.send_input(vec![with_button(MouseReleased, end, Button::Left, 1)]).await?;
        dragged.map(drop)
    }

    /// Moves the held button to `drop_target`, which lies in `world`, and returns that point.
    async fn drag_to(
        &self,
        session: &str,
        from: Point,
        drop_target: DropTarget<'_>,
        world: &World,
    ) -> PageResult<Point> {
        let to = match drop_target {
            DropTarget::Element(onto) => {
                let middle = in_viewport(world, world.call("dropPoint", onto.as_argument()).await?).await?;
                let overshoot = |distance: f64, level: f64| {
                    if distance.abs() > 2.0 * DROP_OVERSHOOT { DROP_OVERSHOOT.copysign(distance) } else { level }
                };
                // An item that comes from the side goes before the one that it is dropped on.
                Point {
                    x: middle.x + overshoot(middle.x - from.x, 0.0),
                    y: middle.y + overshoot(middle.y - from.y, -1.0),
                }
            }
            DropTarget::Pixel(at) => at,
        };
        for step in 1..=DRAG_STEPS {
            let share = f64::from(step) / f64::from(DRAG_STEPS);
            let at = Point { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share };
            self.send_input(vec![with_button(MouseMoved, at, Button::Left, 0)]).await?;
            if self.shared.read(|state| state.effects.drag.is_some()) {
                break;
            }
        }
        self.shared.wait_up_to(Duration::from_millis(60), |state| state.effects.drag.is_some()).await?;
        // Sorted lists look at the pointer on a timer, and not while their items slide.
        let settle = async || delivered(world.call::<IgnoredAny>("settleDuringDrag", json!(null)).await);
        settle().await?;
        if let Some(mut data) = self.shared.change(|state| state.effects.drag.take()) {
            // The typed command leaves out an empty list, which the browser then refuses.
            if data.items.is_empty() {
                data.items.push(DragDataItem::new("text/plain", ""));
            }
            use DispatchDragEventType::{DragEnter, DragOver, Drop};
            for kind in [DragEnter, DragOver, DragOver, Drop] {
                let event = DispatchDragEventParams::new(kind, to.x, to.y, data.clone());
                delivered(self.shared.connection.call(Some(session), event).await)?;
                delivered(world.call::<()>("nextFrame", json!(null)).await)?;
            }
        } else {
            self.send_input(vec![with_button(MouseMoved, to, Button::Left, 0)]).await?;
            settle().await?;
        }
        Ok(to)
    }
}

/// Input that closes its tab or replaces its page has still been delivered.
pub fn delivered<T>(reply: PageResult<T>) -> PageResult<()> {
    match reply {
        Ok(_) | Err(PageError::Stale) => Ok(()),
        Err(error) => Err(error),
    }
}
