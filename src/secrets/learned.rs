//! Secrets that a run learns: what is typed into a password, code or card field, and what the user
//! enters when asked for one. They are named `TYPED-1` and so on, since no configured name has a hyphen.

use std::collections::VecDeque;

use url::Url;

use super::{LENGTHS, Secrets, index::SecretIndex, mentions, placeholder};
use crate::protocol::{Action, ActionKind, Observation, is_web};

pub(super) const PREFIX: &str = "{{TYPED-";
/// How many of the user's messages are kept, to find where they gave a value.
const MAX_MESSAGES: usize = 100;

#[derive(Clone, Default)]
pub(super) struct LearnedSecrets {
    secrets: Vec<LearnedSecret>,
    /// The highest number in use, also by the past of a resumed run.
    last_number: usize,
    messages: VecDeque<String>,
    /// A stricter index, for text from outside this run.
    elsewhere: SecretIndex,
}

#[derive(Clone, Default)]
struct LearnedSecret {
    name: String,
    value: String,
    /// Where a model may type it. With none, and not `unbound`, only the user may.
    origins: Vec<String>,
    /// The model was given the value itself, for no stated site. It is bound to the next one that it is typed on.
    unbound: bool,
    /// The user entered it for its origins, when asked.
    asked: bool,
    /// The user has just typed the value themselves, which they may do on any site.
    typed_by_user: bool,
}

impl Secrets {
    /// Makes a secret of what an action types into a password, code or card field, and leaves the
    /// placeholder in the action. Returns whether it did.
    pub fn capture(&self, action: &mut Action, page: &Observation, by_user: bool) -> bool {
        // A stored run names a secret that it learned, and `--secret TYPED_1@SITE` gives it back.
        for name in self.definitions().map(|definition| &definition.name).filter(|name| name.starts_with("TYPED_")) {
            if let Some(serde_json::Value::String(text)) = action.args.get_mut("text") {
                *text = text.replace(&placeholder(&name.replace('_', "-")), &placeholder(name));
            }
        }
        let ActionKind::Type { id, text, .. } = action.kind() else { return false };
        let into_secret = page.element(id).is_some_and(|element| element.secret);
        let names_one = self.has_placeholder(text) || (text.starts_with("{{") && text.ends_with("}}"));
        // A digit for one box of a code cannot be masked, and a model must see which it has typed.
        let fits = if by_user { !text.is_empty() } else { LENGTHS.contains(&text.chars().count()) };
        if !into_secret || names_one || !fits {
            return false;
        }
        let name = self.learn_typed(text, Some(page), |secret| {
            secret.typed_by_user = by_user;
            if !by_user {
                secret.unbound = true;
                secret.asked = false;
            }
        });
        action.args.insert("text".into(), name.into());
        true
    }

    /// The same, for what the user types in the browser's window.
    pub fn capture_from_window(&self, text: &str) {
        if LENGTHS.contains(&text.chars().count()) {
            self.learn_typed(text, None, |_| {});
        }
    }

    /// The origin that a secret asked for on `page` is bound to: the page's, unless only a frame has a field for one.
    pub fn origin_to_ask_for(page: &Observation) -> Result<String, String> {
        let frames: Vec<_> = page.elements.iter().filter(|it| it.secret).map(|it| it.frame.as_deref()).collect();
        let frame = frames.first().copied().flatten().filter(|_| !frames.contains(&None));
        let url = Url::parse(frame.unwrap_or(&page.url)).ok().filter(is_web);
        match url {
            None => Err("A secret is for one site, and no site is open. Open the page that needs it first.".into()),
            Some(url) if url.scheme() == "http" && !super::is_local_network(&url) => {
                Err("A secret is not asked for on a page that came over plain http. Use https.".into())
            }
            Some(url) => Ok(origin(url.as_str())),
        }
    }

    /// Keeps what the user entered when asked for a secret, and gives its placeholder.
    pub fn keep_answer(&self, value: &str, origin: &str, page: &Observation) -> String {
        self.learn_typed(value, Some(page), |secret| {
            secret.origins.push(origin.into());
            secret.unbound = false;
            secret.asked = true;
        })
    }

    /// Notes a message of the user's. One that repeats a secret gives it again, perhaps for another site.
    pub fn note_message(&self, message: &str) {
        let hits = self.0.index.read().find(message);
        let mut typed = self.0.typed.write();
        for secret in &mut typed.secrets {
            // Masking also finds a few letters of a value, which could be guessed.
            if message.contains(&secret.value) && hits.iter().any(|(_, hit)| **hit == placeholder(&secret.name)) {
                secret.unbound = true;
                secret.asked = false;
            }
        }
        if typed.messages.len() == MAX_MESSAGES {
            typed.messages.pop_front();
        }
        typed.messages.push_back(message.into());
    }

    /// Keeps the names in `past` from being given to other values.
    pub fn reserve_names(&self, past: &str) {
        let numbers = past.split(PREFIX).skip(1).filter_map(|rest| rest.split_once("}}")?.0.parse::<u16>().ok());
        let mut typed = self.0.typed.write();
        typed.last_number = numbers.map(usize::from).fold(typed.last_number, usize::max);
    }

    /// `action` with the values that its proposer wrote or was told, so that masking them hides no risk.
    pub fn as_written(&self, action: &Action) -> Action {
        let mut action = action.clone();
        for secret in self.0.typed.read().secrets.iter().filter(|secret| !secret.asked) {
            if let Some(serde_json::Value::String(text)) = action.args.get_mut("text") {
                *text = text.replace(&placeholder(&secret.name), &secret.value);
            }
        }
        action
    }

    /// Finds the learned secrets in text from outside this run, where an ordinary word or a short number
    /// counts only if it stands as the user gave it.
    pub fn for_other_runs(&self) -> Self {
        let elsewhere = Self::default();
        *elsewhere.0.index.write() = self.0.typed.read().elsewhere.clone();
        elsewhere
    }

    /// Masks `value` from now on, and gives its placeholder.
    fn learn_typed(&self, value: &str, page: Option<&Observation>, bind: impl FnOnce(&mut LearnedSecret)) -> String {
        let mut typed = self.0.typed.write();
        let known = typed.secrets.iter().position(|secret| secret.value == value);
        let LearnedSecrets { secrets, last_number, messages, elsewhere } = &mut *typed;
        let at = known.unwrap_or_else(|| {
            *last_number += 1;
            secrets.push(LearnedSecret {
                name: format!("TYPED-{last_number}"),
                value: value.into(),
                ..LearnedSecret::default()
            });
            secrets.len() - 1
        });
        bind(&mut secrets[at]);
        let name = placeholder(&secrets[at].name);

        // What is stored of a message may have an earlier secret masked, right beside this one.
        let given = messages.iter().filter(|message| message.contains(value));
        let given: Vec<_> = given.flat_map(|message| [message.clone(), self.mask(message).into_owned()]).collect();
        let distinctive = is_distinctive(value);
        let mut index = self.0.index.write();
        let add = |index: &mut SecretIndex, everywhere: bool| {
            index.exempt(name.clone());
            if everywhere {
                index.add(&name, value);
            }
            if !distinctive {
                index.add_in_context(&name, value, &given);
            }
        };
        let is_shown = |page: &Observation| page.text().to_lowercase().contains(&value.to_lowercase());
        let is_common = value.chars().count() <= *LENGTHS.start() || page.is_some_and(is_shown);
        add(&mut index, distinctive || !is_common);
        index.add_alone(&name, value);
        add(elsewhere, distinctive);
        if let Some(batch) = &self.0.batch {
            add(&mut batch.0.index.write(), distinctive);
        }
        name
    }

    pub(super) fn typed_names(&self, only_asked: bool) -> Vec<String> {
        let typed = self.0.typed.read();
        typed.secrets.iter().filter(|secret| secret.asked || !only_asked).map(|secret| secret.name.clone()).collect()
    }

    /// The names of those that the user entered when asked on the origin of `url`.
    pub(super) fn asked_for(&self, url: &Url) -> Vec<String> {
        let typed = self.0.typed.read();
        let here = origin(url.as_str());
        let asked = typed.secrets.iter().filter(|secret| secret.asked && secret.origins.contains(&here));
        asked.map(|secret| secret.name.clone()).collect()
    }

    /// `address` is that of the field's frame.
    pub(super) fn check_typed(&self, action: &Action, address: &str) -> Result<(), String> {
        const ASK: &str = "Ask for it with `ask_user` and secret.";
        let typed_text = if let ActionKind::Type { text, .. } = action.kind() { Some(text) } else { None };
        let mut rest = typed_text.unwrap_or_default().to_owned();
        for secret in self.0.typed.read().secrets.iter().filter(|secret| mentions(action, &secret.name)) {
            let name = placeholder(&secret.name);
            if !secret.unbound && secret.origins.is_empty() {
                return Err(format!("{name} is what the user typed, and only they can enter it."));
            }
            if typed_text.is_none() {
                return Err(format!("{name} is a secret, which only `type` can enter."));
            }
            secret.check_site(address).map_err(|problem| format!("{problem} {ASK}"))?;
            rest = rest.replace(&name, "");
        }
        if rest.contains(PREFIX) {
            return Err(format!("That secret was never stored, and this run does not have it. {ASK}"));
        }
        Ok(())
    }

    pub(super) fn typed_value(&self, name: &str, address: &str) -> Result<Option<String>, String> {
        let mut typed = self.0.typed.write();
        let Some(secret) = typed.secrets.iter_mut().find(|secret| secret.name == name) else { return Ok(None) };
        match (std::mem::take(&mut secret.typed_by_user), secret.unbound) {
            (true, _) => {}
            (false, true) => {
                secret.origins.push(origin(address));
                secret.unbound = false;
            }
            (false, false) if secret.origins.is_empty() => {}
            (false, false) => secret.check_site(address)?,
        }
        Ok(Some(secret.value.clone()))
    }
}

impl LearnedSecret {
    fn check_site(&self, address: &str) -> Result<(), String> {
        let here = origin(address);
        if self.unbound || self.origins.contains(&here) {
            return Ok(());
        }
        let mut places = self.origins.clone();
        places.dedup();
        Err(format!("{} is for {} only, and this field is on {here}.", placeholder(&self.name), places.join(" or ")))
    }
}

fn origin(address: &str) -> String {
    Url::parse(address).map_or_else(|_| "null".into(), |url| url.origin().ascii_serialization())
}

/// Whether a value is too unusual to be a word, a name or an amount in unrelated text.
fn is_distinctive(value: &str) -> bool {
    let count = |counts: fn(char) -> bool| value.chars().filter(|c| counts(*c)).count();
    let (letters, digits) = (count(char::is_alphabetic), count(char::is_numeric));
    let signs = count(|c| !c.is_alphanumeric() && !c.is_whitespace());
    match letters + digits {
        ..6 => false,
        6..8 => letters > 0 && digits > 0,
        8..12 => digits + signs > 0,
        _ => true,
    }
}
