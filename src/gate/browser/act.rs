//! Does one action, waits for what it started, and puts what happened into words.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::{
    Browser, BrowserError,
    fault::{Attempt, Fault},
    pointer::{Button, Goal, Point},
    requests,
    state::{Effects, Shared, Tab},
};
use crate::protocol::{Action, Observation, Outcome, Tag, ToolName, plain, shorten};

const LONGEST_WAIT: f64 = 60.0;
/// A model that reads only of a failure does the action again.
pub(super) const MAY_HAVE_TAKEN_EFFECT: &str = "It may have taken effect: check before you repeat it.";
/// What the error of a page has in it if its request cannot have left.
const NEVER_SENT: [&str; 10] = [
    "NOT_RESOLVED",
    "REFUSED",
    "UNREACHABLE",
    "CONNECTION_FAILED",
    "CONNECTION_TIMED_OUT",
    "DISCONNECTED",
    "ERR_CERT",
    "ERR_SSL",
    "ERR_UNSAFE_PORT",
    "private address",
];

/// The tools of `protocol::TOOLS` that the browser carries out, with their arguments typed.
#[derive(Deserialize)]
#[serde(tag = "tool", rename_all = "snake_case")]
enum BrowserAction {
    Click { id: Tag, button: Option<Button>, count: Option<u32> },
    ClickAt { x: f64, y: f64 },
    Hover { id: Tag },
    Drag { id: Tag, to_id: Option<Tag>, x: Option<f64>, y: Option<f64> },
    Type { id: Tag, text: String, submit: Option<bool> },
    Select { id: Tag, option: String },
    Press { key: String },
    Upload { id: Tag, path: String },
    Scroll { direction: String, id: Option<Tag> },
    Find { text: String, nth: Option<usize> },
    Read { tab: Option<usize>, part: Option<usize> },
    Look,
    Wait { seconds: f64 },
    Navigate { url: String, new_tab: Option<bool> },
    Back,
    SwitchTab { tab: usize },
    CloseTab { tab: usize },
    Dialog { accept: bool, text: Option<String> },
}

impl BrowserAction {
    fn of(action: &Action) -> serde_json::Result<Self> {
        let mut fields = action.args.clone();
        fields.insert("tool".into(), action.tool.as_str().into());
        serde_json::from_value(Value::Object(fields))
    }
}

/// Marks the time in which a page's doings are put down to an action, however that time ends.
struct Acting<'a>(&'a Shared);

impl Drop for Acting<'_> {
    fn drop(&mut self) {
        self.0.change(|state| state.effects = Effects::default());
    }
}

impl Browser {
    /// Does any action that is not `Reach::Chat` and waits for what it started. `seen` is the
    /// observation that its proposer saw: an element that has changed since is not acted on.
    pub async fn act(&mut self, action: &Action, seen: &Observation) -> Result<Outcome, BrowserError> {
        let shared = self.shared.clone();
        let before = shared.current_tab().unwrap_or_default();
        shared.change(|state| state.effects = Effects { acting: true, ..Effects::default() });
        let _acting = Acting(&shared);
        self.uses.clear();
        shared.connection.take_input_sent();
        let attempted = self.attempt(action, seen, &before).await;
        let input_sent = shared.connection.take_input_sent();
        let mut outcome = match attempted {
            Ok(outcome) => outcome,
            Err(Fault::Gone) => return Err(BrowserError::GoneMidway),
            Err(fault) => {
                if let Fault::Timeout = fault {
                    self.stop_script().await;
                }
                let target = action.target().map(|tag| format!(" {}", name(tag, seen))).unwrap_or_default();
                let (what, cause) = (format!("{}{target}", action.tool), fault.to_string());
                let cause = cause.trim_end_matches('.');
                Outcome::failed(if input_sent {
                    format!("Began to {what}, but {cause}. {MAY_HAVE_TAKEN_EFFECT}")
                } else {
                    format!("Could not {what}: {cause}.")
                })
            }
        };
        let after = shared.current_tab().unwrap_or_default();
        let moved = (&after.id, after.document) != (&before.id, before.document);
        let address = |tab: &Tab| tab.url.split('#').next().map(str::to_owned);
        outcome.navigated = moved || after.dialog.is_some() || address(&after) != address(&before);
        let (mut news, failed) = shared.change(|state| {
            if state.effects.chooser.is_some() {
                state.tell("It asks for a file: use upload.");
            }
            (std::mem::take(&mut state.news), state.effects.failed)
        });
        if let Some(dialog) = after.dialog.as_ref().filter(|_| outcome.ok) {
            news.push(format!("A dialog is open ({}): \"{}\"", dialog.kind, plain(&shorten(&dialog.message, 200))));
        }
        let broken = after.broken.filter(|_| after.id == before.id && moved);
        // A click may have sent other requests than the one that failed.
        let reached =
            |why: &String| action.tool != ToolName::Navigate || !NEVER_SENT.iter().any(|code| why.contains(code));
        if input_sent && outcome.ok && broken.as_ref().is_some_and(reached) {
            news.insert(0, MAY_HAVE_TAKEN_EFFECT.into());
        }
        outcome.ok &= !failed && broken.is_none();
        if outcome.navigated && outcome.ok && after.dialog.is_none() {
            news.push(format!("Now at {}", plain(&shorten(&after.url, 120))));
        }
        let sentences: Vec<_> =
            [outcome.text].into_iter().chain(broken).chain(news).filter(|text| !text.is_empty()).collect();
        Ok(Outcome { text: shared.settings.secrets.mask(&sentences.join(" ")).into(), ..outcome })
    }

    async fn attempt(&mut self, action: &Action, seen: &Observation, before: &Tab) -> Attempt<Outcome> {
        let typed = BrowserAction::of(action).map_err(|_| Fault::refused("the browser has no such tool"))?;
        let shared = self.shared.clone();
        requests::begin_action(&shared, action);
        match typed {
            BrowserAction::Dialog { accept, ref text } => self.answer_dialog(before, accept, text.clone()).await?,
            // Closing a tab is a way out of its dialog.
            BrowserAction::CloseTab { .. } if before.dialog.is_some() => return self.perform(typed, seen).await,
            BrowserAction::Wait { seconds: 0.0 } => return Ok(Outcome::done("Looked again.")),
            _ if before.dialog.is_some() => return Err(Fault::refused("a dialog is open; answer it first")),
            _ => {}
        }
        tokio::select! {
            biased;
            opened = shared.dialog_opened() => opened.map(|()| Outcome::done("")),
            outcome = self.perform(typed, seen) => outcome,
        }
    }

    async fn perform(&mut self, typed: BrowserAction, seen: &Observation) -> Attempt<Outcome> {
        if !matches!(
            typed,
            BrowserAction::Navigate { .. } | BrowserAction::Dialog { .. } | BrowserAction::CloseTab { .. }
        ) {
            self.ready_tab().await?;
        }
        let text = match typed {
            BrowserAction::Click { id, button, count } => {
                let target = self.target(id, seen)?;
                if seen.element(id).is_some_and(|element| element.role == "select") {
                    return Err(Fault::refused("it is a list; use select"));
                }
                // Such a link starts no navigation, so nothing else says that a download is coming.
                if seen.element(id).is_some_and(|element| element.download) {
                    self.shared.change(|state| state.effects.download = true);
                }
                self.click(&target, button.unwrap_or_default(), count.unwrap_or(1)).await?;
                format!("Clicked {}.", name(id, seen))
            }
            BrowserAction::ClickAt { x, y } => {
                self.seen_page(seen)?.main.begin().await?;
                self.click_at(Point { x, y }).await?;
                "Clicked.".into()
            }
            BrowserAction::Hover { id } => {
                let target = self.target(id, seen)?;
                self.hover(&target).await?;
                format!("Pointing at {}.", name(id, seen))
            }
            BrowserAction::Drag { id, to_id: Some(to_id), .. } => {
                let (onto, target) = (self.target(to_id, seen)?, self.target(id, seen)?);
                self.drag(&target, Goal::Element(&onto)).await?;
                format!("Dragged {} onto {}.", name(id, seen), name(to_id, seen))
            }
            BrowserAction::Drag { id, x: Some(x), y: Some(y), .. } => {
                let target = self.target(id, seen)?;
                self.drag(&target, Goal::Pixel(Point { x, y })).await?;
                format!("Dragged {} to {x},{y}.", name(id, seen))
            }
            BrowserAction::Drag { .. } => return Err(Fault::refused("give to_id, or x and y")),
            BrowserAction::Type { id, text, submit } if self.shared.settings.secrets.stands_in(&text) => {
                let target = self.target(id, seen)?;
                self.type_secret(&target, &text, submit == Some(true)).await?;
                return Ok(Outcome::done(format!("Typed into {}.", name(id, seen))));
            }
            BrowserAction::Type { id, text, submit } => {
                let target = self.target(id, seen)?;
                let shown = self.type_into(&target, &text, submit == Some(true)).await?;
                let remark = shown.map(|shown| format!(" It now holds {}.", plain(&shown))).unwrap_or_default();
                return Ok(Outcome::done(format!("Typed into {}.{remark}", name(id, seen))));
            }
            BrowserAction::Select { id, option } => {
                let native = seen.element(id).is_some_and(|element| element.role == "select");
                let target = self.target(id, seen)?;
                let chosen = if native {
                    self.select(&target, &option).await?
                } else {
                    self.open_and_pick(&target, &option).await?
                };
                format!("Chose \"{}\" in {}.", plain(&chosen), name(id, seen))
            }
            BrowserAction::Press { key } => {
                let page = self.seen_page(seen)?;
                tokio::try_join!(page.main.begin(), page.focus.begin())?;
                self.press(&key).await?;
                "Pressed.".into()
            }
            BrowserAction::Upload { id, path } => {
                let target = self.target(id, seen)?;
                self.upload(&target, &path).await?
            }
            BrowserAction::Scroll { direction, id } => {
                let within = id.map(|id| self.tagged(id, seen)).transpose()?;
                self.scroll(&direction, within).await?
            }
            BrowserAction::Find { text, nth } => self.find(&text, nth.unwrap_or(1).max(1)).await?,
            BrowserAction::Navigate { url, new_tab } => self.navigate(&url, new_tab == Some(true)).await?,
            BrowserAction::Back => self.back().await?,
            BrowserAction::SwitchTab { tab } => self.switch_tab(tab).await?,
            BrowserAction::Dialog { accept, .. } => if accept { "Accepted." } else { "Dismissed." }.into(),
            BrowserAction::CloseTab { tab } => self.close_tab(tab).await?,
            BrowserAction::Read { tab, part } => {
                return self.read(tab, part.unwrap_or(1).max(1)).await.map(Outcome::done);
            }
            BrowserAction::Look => {
                let image = Some(self.camera().screenshot().await.ok_or(Fault::refused("the tab gave no picture"))?);
                return Ok(Outcome { image, ..Outcome::done("Took a screenshot.") });
            }
            BrowserAction::Wait { seconds } => {
                let seconds = seconds.clamp(0.0, LONGEST_WAIT);
                self.shared.within(Duration::from_secs_f64(seconds), |_| false).await?;
                return Ok(Outcome::done(format!("Waited {seconds} s.")));
            }
        };
        self.settle().await?;
        Ok(Outcome::done(text))
    }
}

/// An element's label, which stays meaningful in the history after its page is gone.
fn name(tag: Tag, seen: &Observation) -> String {
    seen.element(tag)
        .map_or_else(|| format!("tag {tag}"), |element| format!("\"{}\"", plain(&shorten(&element.label, 60))))
}

#[cfg(test)]
mod tests {
    use serde_json::{Map, json};

    use super::*;
    use crate::protocol::{ParamKind, Reach, TOOLS};

    #[test]
    fn the_browser_understands_every_tool_that_reaches_it() {
        for tool in TOOLS {
            let sample = |kind| match kind {
                ParamKind::Flag => json!(true),
                ParamKind::OneOf(choices) => json!(choices[0]),
                _ => json!(1),
            };
            let arguments: Map<_, _> =
                tool.params.iter().map(|param| (param.name.into(), sample(param.kind))).collect();
            let action = Action::new(tool.name, &arguments.into()).unwrap();
            assert_eq!(
                BrowserAction::of(&action).is_ok(),
                tool.reach != Reach::Chat && tool.name != "search",
                "{}",
                tool.name
            );
        }
    }
}
