//! Turns an action on a locator into ours: its element is brought into view, and named by its tag in a fresh observation.

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{
    PageResult, PageStop,
    locate::{Locator, RETRY_MILLIS},
    thrown,
};
use crate::{
    gate::{Read, View},
    protocol::{Action, ActionKind, Tag},
    script::runner::Runner,
};

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ElementAction {
    Click {
        button: Option<String>,
        count: Option<u32>,
        keys: Option<String>,
    },
    Hover,
    Fill {
        text: String,
        append: Option<bool>,
    },
    Press {
        key: String,
    },
    Check {
        checked: bool,
    },
    /// Each is an object with `label`, `value` or `index`, or with `any` for a label or a value.
    Select {
        options: Vec<Value>,
    },
    Upload {
        files: Vec<String>,
    },
    Drag {
        to: Locator,
    },
}

/// What `prepareTarget` in `locator_reads.js` says of an element.
#[derive(Deserialize)]
struct Target {
    tag: Tag,
    revision: u32,
    checked: Option<bool>,
    /// It is a file input that would keep the files that it has.
    #[serde(default)]
    adds_files: bool,
    /// For a `<select>`: the options to give to `select`, and the values that it then has.
    options: Option<Vec<String>>,
    #[serde(default)]
    chosen: Vec<String>,
}

impl Target {
    fn is_in(&self, view: &View) -> bool {
        view.page.element(self.tag).is_some_and(|element| element.revision == self.revision)
    }
}

pub(super) fn press(key: &str) -> Action {
    let key = key.replace("ControlOrMeta", if cfg!(target_os = "macos") { "Meta" } else { "Control" });
    ActionKind::Press { key: &key }.into()
}

fn checked_action(tool: &str, arguments: Value) -> PageResult<Action> {
    Action::new(tool, &arguments).map_err(thrown)
}

impl Runner<'_> {
    pub(super) async fn act_on(&mut self, locator: &Locator, action: ElementAction) -> PageResult {
        let (tool, mut arguments) = match action {
            ElementAction::Click { button, count, keys } => {
                ("click", json!({"button": button, "count": count, "keys": keys}))
            }
            ElementAction::Hover => ("hover", json!({})),
            ElementAction::Fill { text, append } => ("type", json!({"text": text, "append": append})),
            ElementAction::Upload { files } => ("upload", json!({"path": files.join("\n")})),
            ElementAction::Press { key } => return self.press_on(locator, &key).await,
            ElementAction::Check { checked } => return self.set_checked(locator, checked).await,
            ElementAction::Select { options } => return self.select(locator, options).await,
            ElementAction::Drag { to } => return self.drag(locator, &to).await,
        };
        let (mut target, mut view) = self.target(locator, tool, Value::Null).await?;
        if tool == "upload" && target.adds_files {
            self.act_and_note(checked_action(tool, json!({"id": target.tag, "path": ""}))?, &view).await?;
            (target, view) = self.target(locator, tool, Value::Null).await?;
        }
        arguments["id"] = json!(target.tag);
        self.act_and_note(checked_action(tool, arguments)?, &view).await?;
        Ok(Value::Null)
    }

    async fn press_on(&mut self, locator: &Locator, key: &str) -> PageResult {
        let read = Read::Target { action: "press".into(), options: Value::Null };
        self.read_one(locator, read, "press a key at", locator.deadline()).await?;
        // The focus may have moved.
        self.gate.session.mark_view_stale();
        self.act_on_page(press(key)).await
    }

    async fn set_checked(&mut self, locator: &Locator, checked: bool) -> PageResult {
        let (target, view) = self.target(locator, "check", Value::Null).await?;
        if target.checked == Some(checked) || self.act_and_note(Action::click(target.tag), &view).await?.navigated {
            return Ok(Value::Null);
        }
        // The next action needs this observation anyway.
        if self.observe().await?.page.element(target.tag).is_some_and(|element| element.checked == Some(!checked)) {
            return Err(thrown(format!("A click on {} did not change its state.", locator.name())));
        }
        Ok(Value::Null)
    }

    async fn select(&mut self, locator: &Locator, wanted: Vec<Value>) -> PageResult {
        let (mut target, mut view) = self.target(locator, "select", wanted.clone().into()).await?;
        let is_native = target.options.is_some();
        // A scripted list has only its labels to go by.
        let label =
            |option: &Value| ["any", "label", "value"].iter().find_map(|key| option[key].as_str().map(Into::into));
        let options = target.options.take().map_or_else(|| wanted.iter().map(label).collect(), Some);
        let options: Vec<String> =
            options.ok_or_else(|| thrown("This list takes an option's label, not its index."))?;
        let chosen = json!(if is_native { &target.chosen } else { &options });
        for (done, option) in options.iter().enumerate() {
            if done > 0 {
                (target, view) = self.target(locator, "select", wanted.clone().into()).await?;
            }
            self.act_and_note(checked_action("select", json!({"id": target.tag, "option": option}))?, &view).await?;
        }
        Ok(chosen)
    }

    async fn drag(&mut self, from: &Locator, to: &Locator) -> PageResult {
        let (onto, _) = self.target(to, "drop", Value::Null).await?;
        let (target, view) = self.target(from, "drag", Value::Null).await?;
        self.act_and_note(checked_action("drag", json!({"id": target.tag, "to_id": onto.tag}))?, &view).await?;
        Ok(Value::Null)
    }

    /// The locator's one element, and an observation that has it as it is now.
    async fn target(&mut self, locator: &Locator, action: &str, options: Value) -> PageResult<(Target, View)> {
        let (read, until) = (Read::Target { action: action.into(), options }, locator.deadline());
        loop {
            let target = Target::deserialize(self.read_one(locator, read.clone(), action, until).await?);
            let target = target.map_err(|error| thrown(format!("The page's answer is unreadable: {error}.")))?;
            let mut view = self.observe().await?;
            if !target.is_in(&view) {
                self.gate.session.mark_view_stale();
                view = self.observe().await?;
            }
            if view.page.dialog.is_some() {
                return Err(PageStop::Dialog);
            }
            if target.is_in(&view) {
                return Ok((target, view));
            }
            if Instant::now() >= until {
                return Err(thrown(format!("Could not {action} {}: it has no tag in the page text.", locator.name())));
            }
            self.pause(RETRY_MILLIS).await?;
        }
    }
}
