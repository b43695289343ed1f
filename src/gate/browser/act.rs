//! Performs one action, waits for its effects, and builds its `Outcome`. Each browser tool has an arm in `perform`.

use std::time::Duration;

use super::{
    Browser, BrowserError,
    edit_part::Part,
    error::{PageError, PageResult},
    new_tabs,
    pointer::{Click, DropTarget, Point},
    requests,
    state::{Effects, Shared, Tab},
};
use crate::protocol::{Action, ActionKind, Observation, Outcome, Tag, plain, shorten};

const MAX_WAIT_SECONDS: f64 = 60.0;
/// Without this warning, a model that is told of a failure repeats the action.
pub(super) const MAY_HAVE_TAKEN_EFFECT: &str = "It may have taken effect: check before you repeat it.";

/// While it lives, page events count as effects of the action. It resets them even if the action is cancelled.
struct ActionGuard<'a>(&'a Shared);

impl Drop for ActionGuard<'_> {
    fn drop(&mut self) {
        self.0.change(|state| state.effects = Effects::default());
        new_tabs::stop_watching(self.0);
    }
}

impl Browser {
    /// Does any action that is not `Reach::Chat` and waits for what it started. `seen` is the
    /// observation that its proposer saw: an element that has changed since is not acted on.
    #[tracing::instrument(skip_all, fields(tool = %action.tool))]
    pub async fn act(&mut self, action: &Action, seen: &Observation) -> Result<Outcome, BrowserError> {
        let shared = self.shared.clone();
        let before = shared.current_tab().unwrap_or_default();
        shared.change(|state| state.effects = Effects { acting: true, ..Effects::default() });
        let _guard = ActionGuard(&shared);
        self.activity.clear();
        shared.connection.take_input_sent();
        let attempted = self.attempt(action, seen, &before).await;
        let input_sent = shared.connection.take_input_sent();
        let outcome = match attempted {
            Ok(outcome) => outcome,
            Err(PageError::Gone) => return Err(BrowserError::GoneMidway),
            Err(error) => {
                if let PageError::Timeout = error {
                    self.stop_script().await;
                }
                failure(action, seen, &error, input_sent)
            }
        };
        Ok(self.add_effects(outcome, action, &before, input_sent))
    }

    /// Completes an outcome with what else happened: a new page, a failed load, a dialog and the notices.
    fn add_effects(&self, mut outcome: Outcome, action: &Action, before: &Tab, input_sent: bool) -> Outcome {
        let after = self.shared.current_tab().unwrap_or_default();
        let moved = (&after.id, after.document) != (&before.id, before.document);
        let address = |tab: &Tab| tab.url.split('#').next().map(str::to_owned);
        outcome.navigated = moved || after.dialog.is_some() || address(&after) != address(before);
        let mut notices = self.shared.change(|state| {
            if state.effects.chooser.is_some() {
                state.add_notice("It asks for a file: use upload.");
            }
            outcome.http_error = std::mem::take(&mut state.http_error);
            std::mem::take(&mut state.notices)
        });
        if let Some(dialog) = after.dialog.as_ref().filter(|_| outcome.ok) {
            notices.push(format!("A dialog is open ({}): \"{}\"", dialog.kind, plain(&shorten(&dialog.message, 200))));
        }
        if let Some(broken) = after.broken.filter(|_| after.id == before.id && moved) {
            // A click may have sent other requests than the one that failed.
            let may_have_sent = !matches!(action.kind(), ActionKind::Navigate { .. }) || broken.may_have_sent_request();
            if input_sent && outcome.ok && may_have_sent {
                notices.insert(0, MAY_HAVE_TAKEN_EFFECT.into());
            }
            notices.insert(0, broken.to_string());
            outcome.ok = false;
        }
        outcome.ok &= !self.shared.read(|state| state.effects.failed);
        if outcome.navigated && outcome.ok && after.dialog.is_none() {
            notices.push(format!("Now at {}", plain(&shorten(&after.url, 120))));
        }
        let secrets = &self.shared.settings.secrets;
        let effects: Vec<String> = self.shared.change(|state| state.page_effects.take().collect());
        outcome.refused_field = self.shared.change(|state| std::mem::take(&mut state.page_effects.refused_field));
        outcome.effects = effects.iter().map(|effect| secrets.mask(effect).into()).collect();
        let sentences: Vec<_> =
            [outcome.text].into_iter().chain(notices).chain(effects).filter(|text| !text.is_empty()).collect();
        Outcome { text: secrets.mask(&sentences.join(" ")).into(), ..outcome }
    }

    async fn attempt(&mut self, action: &Action, seen: &Observation, before: &Tab) -> PageResult<Outcome> {
        let kind = action.kind();
        let shared = self.shared.clone();
        requests::begin_action(&shared, action);
        match kind {
            ActionKind::Dialog { accept, text } => self.answer_dialog(before, accept, text).await?,
            // Closing a tab is a way out of its dialog.
            ActionKind::CloseTab { .. } if before.dialog.is_some() => return self.perform(kind, seen).await,
            ActionKind::Wait { seconds: 0.0 } => return Ok(Outcome::done("Looked again.")),
            _ if before.dialog.is_some() => return Err(PageError::refused("a dialog is open; answer it first")),
            _ => {}
        }
        tokio::select! {
            biased;
            opened = shared.dialog_opened() => opened.map(|()| Outcome::done("")),
            outcome = self.perform(kind, seen) => outcome,
        }
    }

    async fn perform(&mut self, kind: ActionKind<'_>, seen: &Observation) -> PageResult<Outcome> {
        if !matches!(kind, ActionKind::Navigate { .. } | ActionKind::Dialog { .. } | ActionKind::CloseTab { .. }) {
            self.ready_tab().await?.check_unblocked(&kind)?;
        }
        self.note_controls(&kind, seen).await?;
        // The page may have printed since the last action.
        self.follow_print().await?;
        let text = match kind {
            ActionKind::Click { id, button, count, keys } => {
                let target = self.target(id, seen)?;
                if seen.element(id).is_some_and(|element| element.role == "select") {
                    return Err(PageError::refused("it is a list; use select"));
                }
                // Such a link starts no navigation, so nothing else says that a download is coming.
                if seen.element(id).is_some_and(|element| element.download) {
                    self.shared.change(|state| state.effects.download = true);
                }
                let click = Click::new(button, count, keys)?;
                self.click(&target, click).await?;
                format!("Clicked {}.", quoted_label(id, seen))
            }
            ActionKind::ClickAt { x, y, button, count, keys } => {
                self.seen_page(seen)?.main.begin().await?;
                let click = Click::new(button, count, keys)?;
                self.click_at(Point { x, y }, click).await?;
                "Clicked.".into()
            }
            ActionKind::Hover { id } => {
                let target = self.target(id, seen)?;
                self.hover(&target).await?;
                format!("Pointing at {}.", quoted_label(id, seen))
            }
            ActionKind::Drag { id, to_id: Some(to_id), .. } => {
                let (onto, target) = (self.target(to_id, seen)?, self.target(id, seen)?);
                self.drag(&target, DropTarget::Element(&onto)).await?;
                format!("Dragged {} onto {}.", quoted_label(id, seen), quoted_label(to_id, seen))
            }
            ActionKind::Drag { id, x: Some(x), y: Some(y), .. } => {
                let target = self.target(id, seen)?;
                self.drag(&target, DropTarget::Pixel(Point { x, y })).await?;
                format!("Dragged {} to {x},{y}.", quoted_label(id, seen))
            }
            ActionKind::Drag { .. } => return Err(PageError::refused("give to_id, or x and y")),
            ActionKind::Type { id, text, submit, append, replace } if let Some(part) = Part::new(append, replace)? => {
                let target = self.target(id, seen)?;
                let shown = self.edit_part(&target, part, text, submit == Some(true)).await?;
                let remark = shown.map(|shown| format!(" It now holds {}.", plain(&shown))).unwrap_or_default();
                let done = if part == Part::End { "Added it to the end of" } else { "Replaced that part of" };
                return Ok(Outcome::done(format!("{done} {}.{remark}", quoted_label(id, seen))));
            }
            ActionKind::Type { id, text, submit, .. } if self.shared.settings.secrets.has_placeholder(text) => {
                let target = self.target(id, seen)?;
                self.type_secret(&target, text, submit == Some(true)).await?;
                return Ok(Outcome::done(format!("Typed into {}.", quoted_label(id, seen))));
            }
            ActionKind::Type { id, text, submit, .. } => {
                let target = self.target(id, seen)?;
                let shown = self.type_into(&target, text, submit == Some(true)).await?;
                let remark = shown.map(|shown| format!(" It now holds {}.", plain(&shown))).unwrap_or_default();
                return Ok(Outcome::done(format!("Typed into {}.{remark}", quoted_label(id, seen))));
            }
            ActionKind::Select { id, option } => {
                let native = seen.element(id).is_some_and(|element| element.role == "select");
                let target = self.target(id, seen)?;
                let choice = if native {
                    self.select(&target, option).await?
                } else {
                    self.open_and_pick(&target, option).await?
                };
                let (chosen, list) = (plain(&choice.chosen), quoted_label(id, seen));
                if choice.removed {
                    format!("Removed \"{chosen}\" from {list}.")
                } else {
                    format!("Chose \"{chosen}\" in {list}.")
                }
            }
            ActionKind::Press { key } => {
                let page = self.seen_page(seen)?;
                tokio::try_join!(page.main.begin(), page.focus.begin())?;
                self.press(key).await?;
                "Pressed.".into()
            }
            ActionKind::Upload { id, path } => {
                let target = self.target(id, seen)?;
                let is_drop_zone = seen.element(id).is_some_and(|element| element.role == "dropzone");
                self.upload(&target, path, is_drop_zone).await?
            }
            ActionKind::Scroll { direction, id } => {
                let within = id.map(|id| self.tagged(id, seen)).transpose()?;
                self.scroll(direction, within).await?
            }
            ActionKind::Find { text, nth } => self.find(text, nth.unwrap_or(1).max(1)).await?,
            ActionKind::Navigate { url, new_tab } => self.navigate(url, new_tab == Some(true)).await?,
            ActionKind::Back => self.back().await?,
            ActionKind::SwitchTab { tab } => self.switch_tab(tab).await?,
            ActionKind::Dialog { accept, .. } => if accept { "Accepted." } else { "Dismissed." }.into(),
            ActionKind::CloseTab { tab } => self.close_tab(tab).await?,
            ActionKind::Read { tab, part, .. } => {
                return self.read(tab, part.unwrap_or(1).max(1)).await.map(Outcome::done);
            }
            ActionKind::SavePdf => return self.save_pdf().await.map(Outcome::done),
            ActionKind::PageTool { name, input } => self.call_page_tool(name, input.unwrap_or_default(), seen).await?,
            ActionKind::Look => {
                let image =
                    Some(self.screenshotter().screenshot().await.ok_or(PageError::refused("the tab gave no picture"))?);
                return Ok(Outcome { image, ..Outcome::done("Took a screenshot.") });
            }
            ActionKind::Wait { seconds } => {
                let seconds = seconds.clamp(0.0, MAX_WAIT_SECONDS);
                if let Some(page) = self.pages.get(&self.shared.current_tab()?.id) {
                    page.used_frames().for_each(|world| world.send("watchEffects"));
                }
                self.shared.wait_up_to(Duration::from_secs_f64(seconds), |_| false).await?;
                self.follow_print().await?;
                return Ok(Outcome::done(format!("Waited {seconds} s.")));
            }
            // Listed one by one, so that a new tool without an arm does not compile.
            ActionKind::Search { .. }
            | ActionKind::Write { .. }
            | ActionKind::Script { .. }
            | ActionKind::Note { .. }
            | ActionKind::AskUser { .. }
            | ActionKind::Done { .. }
            | ActionKind::Browse { .. }
            | ActionKind::Todo { .. }
            | ActionKind::Assign { .. }
            | ActionKind::Approve
            | ActionKind::RequestChanges { .. }
            | ActionKind::Other { .. } => return Err(PageError::refused("the browser has no such tool")),
        };
        self.settle().await?;
        Ok(Outcome::done(text))
    }
}

fn failure(action: &Action, seen: &Observation, error: &PageError, input_sent: bool) -> Outcome {
    let target = action.target().map(|tag| format!(" {}", quoted_label(tag, seen))).unwrap_or_default();
    let tool = &action.tool;
    let cause = error.to_string();
    let cause = cause.trim_end_matches('.');
    Outcome::failed(if input_sent {
        format!("Began to {tool}{target}, but {cause}. {MAY_HAVE_TAKEN_EFFECT}")
    } else {
        format!("Could not {tool}{target}: {cause}.")
    })
}

/// An element's label, which stays meaningful in the history after its page is gone.
fn quoted_label(tag: Tag, seen: &Observation) -> String {
    seen.element(tag)
        .map_or_else(|| format!("tag {tag}"), |element| format!("\"{}\"", plain(&shorten(&element.label, 60))))
}
