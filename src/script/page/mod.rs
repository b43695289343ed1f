//! The calls behind a script's `page`, which `assets/script/page*.js` and `locator.js` make.
//!
//! `locate` finds and reads elements, with a short wait for those that are not there yet. `act` turns each of
//! Playwright's actions into ours.

mod act;
mod locate;

use std::{
    collections::HashMap,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use self::{act::ElementAction, locate::Locator};
use super::runner::{CallError, CallResult, Runner};
use crate::{
    gate::{Gate, GateError, Query, QueryError, Read, View},
    protocol::{Action, ActionKind, FileOrigin, Outcome, Tag, parse_address},
};

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum PageCall {
    Goto {
        url: String,
    },
    Back,
    Reload,
    Url,
    Title,
    Text,
    Press {
        key: String,
    },
    Pause {
        millis: f64,
    },
    /// The names of the run's downloads.
    Downloads,
    Dialog {
        accept: bool,
        text: Option<String>,
    },
    /// The step for `page.tag` and `page.like`.
    Pattern {
        tag: Tag,
    },
    /// With `one` it waits for exactly one match, and otherwise reads all that there are now.
    Read {
        locator: Locator,
        read: Read,
        one: bool,
    },
    Act {
        locator: Locator,
        action: ElementAction,
    },
}

impl PageCall {
    /// Whether it needs no page to be open.
    pub fn opens_a_page(&self) -> bool {
        matches!(self, Self::Goto { .. })
    }
}

/// What a script keeps about the page between its calls.
pub struct PageState {
    /// The document whose tags the code uses.
    document: u32,
    patterns: HashMap<Tag, Value>,
    /// See [`Query::epoch`].
    epoch: u32,
    /// Whether the last action may have opened a dialog.
    may_have_dialog: bool,
}

/// Why a call of `page` has no value.
enum PageStop {
    /// A dialog was in the way, so nothing was done. The script's handler answers it, and the call is made again.
    Dialog,
    Call(CallError),
}

type PageResult<T = Value> = Result<T, PageStop>;

impl<E: Into<CallError>> From<E> for PageStop {
    fn from(error: E) -> Self {
        Self::Call(error.into())
    }
}

fn thrown(message: impl Into<String>) -> PageStop {
    CallError::Thrown(message.into()).into()
}

/// `doing` follows "Could not".
fn query_failure(doing: &str, error: QueryError) -> PageStop {
    match error {
        QueryError::Browser(error) => error.into(),
        QueryError::Dialog => PageStop::Dialog,
        QueryError::Failed(cause) => thrown(format!("Could not {doing}: {}.", cause.trim_end_matches('.'))),
    }
}

impl PageState {
    /// Runs before the script, while the page is still the one that its author has `seen`.
    pub async fn new(gate: &mut Gate, code: &str, seen: &View) -> Result<Self, GateError> {
        let mut state =
            Self { document: seen.page.document, patterns: HashMap::new(), epoch: 0, may_have_dialog: false };
        state.forget_matches();
        for tag in tags_in(code) {
            // Any other failure is thrown where the script uses the tag.
            if let Err(QueryError::Browser(error)) = state.pattern(gate, tag).await {
                return Err(error.into());
            }
        }
        Ok(state)
    }

    async fn pattern(&mut self, gate: &mut Gate, tag: Tag) -> Result<Value, QueryError> {
        if let Some(known) = self.patterns.get(&tag) {
            return Ok(known.clone());
        }
        let query = Query::new(Vec::new(), Read::Pattern { tag, document: self.document }, self.epoch);
        let step = gate.query(&query).await?.values.pop();
        let step = step.ok_or_else(|| QueryError::Failed("it is no longer on the page".into()))?;
        Ok(self.patterns.entry(tag).or_insert(step).clone())
    }

    fn forget_matches(&mut self) {
        static EPOCHS: AtomicU32 = AtomicU32::new(0);
        self.epoch = EPOCHS.fetch_add(1, Relaxed);
    }
}

/// The numbers that `code` gives to `like` and `tag`. One that it computes is looked up when it is used.
fn tags_in(code: &str) -> impl Iterator<Item = Tag> {
    [".like(", ".tag("].into_iter().flat_map(|call| code.split(call).skip(1)).filter_map(|rest| {
        let (argument, _) = rest.split_once(')')?;
        argument.trim_matches(|c: char| c.is_whitespace() || "'\"[]$#@".contains(c)).parse().ok().map(Tag)
    })
}

impl Runner<'_> {
    /// Answers with the call's `value`, the `dialog` that is open, and whether the call is to be made `again` after that.
    pub async fn page_call(&mut self, call: PageCall) -> CallResult {
        self.services.check_limits(self.gate.waited()).await?;
        let (value, again) = match self.perform(call).await {
            Ok(value) => (value, false),
            Err(PageStop::Dialog) => (Value::Null, true),
            Err(PageStop::Call(error)) => {
                self.page.forget_matches();
                return Err(error);
            }
        };
        if again {
            self.gate.session.mark_view_stale();
        }
        let may_have_dialog = std::mem::take(&mut self.page.may_have_dialog) || again;
        let dialog = if may_have_dialog { self.observe().await?.page.dialog.clone() } else { None };
        let mut reply = json!({"dialog": dialog, "again": again});
        reply["value"] = value;
        Ok(reply)
    }

    async fn perform(&mut self, call: PageCall) -> PageResult {
        Ok(match call {
            PageCall::Url => json!(self.observe().await?.page.url),
            PageCall::Title => json!(self.observe().await?.page.title),
            PageCall::Downloads => {
                let downloads = self.gate.files().list().into_iter().filter(|it| it.origin == FileOrigin::Downloaded);
                downloads.map(|file| file.name()).collect()
            }
            PageCall::Goto { url } => self.go_to(&url).await?,
            PageCall::Reload => self.reload().await?,
            PageCall::Back => self.act_on_page(ActionKind::Back.into()).await?,
            PageCall::Press { key } => self.act_on_page(act::press(&key)).await?,
            PageCall::Dialog { accept, text } => {
                let view = self.observe().await?;
                self.act_and_note(ActionKind::Dialog { accept, text: text.as_deref() }.into(), &view).await?;
                Value::Null
            }
            PageCall::Pause { millis } => self.pause(millis as u32).await?,
            PageCall::Text => {
                let text = self.gate.read_whole_page(self.page.epoch).await;
                text.map_err(|error| query_failure("read the page", error))?.into()
            }
            PageCall::Pattern { tag } => {
                let step = self.page.pattern(self.gate, tag).await;
                step.map_err(|error| query_failure(&format!("find tag {tag}"), error))?
            }
            PageCall::Read { locator, read, one } => self.read(&locator, read, one).await?,
            PageCall::Act { locator, action } => self.act_on(&locator, action).await?,
        })
    }

    async fn go_to(&mut self, address: &str) -> PageResult {
        let here = Url::parse(&self.starting_address().await?).ok().filter(|_| is_relative(address));
        self.return_to = None;
        let address = here.and_then(|here| here.join(address).ok()).map_or_else(|| address.into(), String::from);
        self.page.forget_matches();
        let outcome = self.leave_for(&address).await?;
        self.page.may_have_dialog = true;
        Ok(json!({"ok": !outcome.http_error}))
    }

    async fn reload(&mut self) -> PageResult {
        let address = self.observe().await?.page.url.clone();
        // An address with a fragment would only move within the page.
        if let Some((bare, _)) = address.split_once('#') {
            self.go_to(bare).await?;
        }
        self.go_to(&address).await
    }

    /// Takes an action that names no element.
    async fn act_on_page(&mut self, action: Action) -> PageResult {
        let view = self.observe().await?;
        if view.page.dialog.is_some() {
            return Err(PageStop::Dialog);
        }
        self.act_and_note(action, &view).await?;
        Ok(Value::Null)
    }

    async fn act_and_note(&mut self, action: Action, view: &View) -> PageResult<Outcome> {
        self.page.forget_matches();
        let outcome = self.act(action, view).await?;
        self.page.may_have_dialog = outcome.navigated;
        Ok(outcome)
    }

    async fn pause(&mut self, millis: u32) -> PageResult {
        self.page.forget_matches();
        Ok(self.sleep(millis).await?)
    }
}

/// Whether `address` is one that a link could have, and not a site's name with no scheme, like `shop.example/cart`.
fn is_relative(address: &str) -> bool {
    let head = address.trim().split(['/', '?', '#']).next().unwrap_or_default();
    let is_site = || {
        let host = parse_address(head).ok().and_then(|url| url.host().map(|host| host.to_owned()));
        match host {
            Some(url::Host::Domain(name)) => name.starts_with("www.") || (address.contains('/') && name.contains('.')),
            other => other.is_some() && head.contains('.'),
        }
    };
    head.starts_with('.') || !(head.contains(':') || is_site())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_relative_unless_it_names_a_site() {
        for address in ["/a", "a.html", "../a", "./a.b/c", "?p=2", "#top", "12/change/", "12", "//shop.example/a"] {
            assert!(is_relative(address), "{address}");
        }
        for address in ["https://shop.example", "shop.example/cart", "www.shop.example", "localhost:80/a", "10.0.0.1"] {
            assert!(!is_relative(address), "{address}");
        }
    }

    #[test]
    fn tags_are_found_in_the_code() {
        let tags: Vec<_> = tags_in("page.like( 12 ).all(); page.tag('[$7]'); page.like(n)").collect();
        assert_eq!(tags, [Tag(12), Tag(7)]);
    }
}
