//! A case as a TOML file that a person can read, edit and commit.

use std::{
    fs,
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use toml::Value;

use super::Case;
use crate::{
    config,
    protocol::{Action, Call, Fill, Message, Reply, printable},
};

const VERSION: i64 = 1;
/// As much as is read of any file that a person writes.
const MOST_BYTES: usize = 1 << 20;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Stored {
    version: i64,
    from: String,
    expect: Vec<String>,
    reject: Vec<String>,
    recorded: Vec<String>,
    date: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    extras: String,
    page: String,
    history: Vec<Said>,
    /// Last, since it is long and not for reading.
    data: Data,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Said {
    role: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    call: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    calls: Vec<Call>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Data {
    /// The observation as JSON, which names the elements.
    observation: Option<String>,
    /// A JPEG in base 64.
    picture: Option<String>,
}

impl Case {
    /// Writes it into `folder` under a free name that begins with `name`, unless it is there already.
    pub fn save(&self, folder: &Path, name: &str) -> Result<PathBuf, String> {
        let text = self.text()?;
        if text.len() > MOST_BYTES {
            return Err("The case would be over 1 MiB, which is the most that `check` reads.".into());
        }
        let fail = |error| format!("Could not write a case in {}: {error}.", folder.display());
        fs::create_dir_all(folder).map_err(fail)?;
        let mut copy = 1;
        loop {
            let path = folder.join(if copy == 1 { format!("{name}.toml") } else { format!("{name}-{copy}.toml") });
            match crate::platform::private_file().write(true).create_new(true).open(&path) {
                Ok(mut file) => {
                    let written = file.write_all(text.as_bytes()).inspect_err(|_| drop(fs::remove_file(&path)));
                    return written.map(|()| path).map_err(fail);
                }
                Err(_) if fs::read(&path).is_ok_and(|old| old == text.as_bytes()) => return Ok(path),
                Err(error) if error.kind() == ErrorKind::AlreadyExists => copy += 1,
                Err(error) => return Err(fail(error)),
            }
        }
    }

    pub fn load(path: &Path) -> Result<Self, String> {
        let text = config::read_text(path).map_err(|error| error.to_string())?;
        Self::parse(&text).map_err(|problem| format!("{}: {problem}", path.display()))
    }

    fn text(&self) -> Result<String, String> {
        let Some((Message::User { text: page, image, .. }, history)) = self.messages.split_last() else {
            return Err("The stored prompt does not end with a page.".into());
        };
        let said = |message: &Message| match message.clone() {
            Message::User { text, .. } => Said { role: "user".into(), text, ..Said::default() },
            Message::Assistant(Reply { text, calls, .. }) => {
                Said { role: "assistant".into(), text, calls, ..Said::default() }
            }
            Message::Outcome { call, text, .. } => Said { role: "outcome".into(), call, text, ..Said::default() },
        };
        let lines = |actions: &[Action]| actions.iter().map(Action::line).collect();
        let stored = Stored {
            version: VERSION,
            from: self.from.clone(),
            expect: lines(&self.expect),
            reject: lines(&self.reject),
            recorded: lines(&self.recorded),
            date: self.fill.date.clone(),
            extras: self.fill.extras.clone(),
            page: page.clone(),
            history: history.iter().map(said).collect(),
            data: Data {
                observation: self.page.as_ref().and_then(|page| serde_json::to_string(page).ok()),
                picture: image.as_ref().map(|image| BASE64_STANDARD.encode(image)),
            },
        };
        let body = toml::to_string(&stored).map_err(|error| error.to_string())?;
        Ok(format!("# This case {}.\n{body}", printable(&self.summary()).replace('\n', " ")))
    }

    fn parse(text: &str) -> Result<Self, String> {
        let table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
            let line = error
                .span()
                .map_or(0, |span| text.as_bytes()[..span.start.min(text.len())].split(|&byte| byte == b'\n').count());
            format!("line {line} is not TOML: {}.", error.message())
        })?;
        let table = tidy(Value::Table(table));
        if let Some(version) = table.get("version").and_then(Value::as_integer).filter(|&version| version > VERSION) {
            return Err(format!(
                "it is a case of version {version}, and this webagent-tui reads up to {VERSION}. Upgrade webagent-tui."
            ));
        }
        let stored = Stored::deserialize(table).map_err(|error| error.to_string().trim().replace('\n', " ") + ".")?;
        let actions = |key: &str, lines: &[String]| -> Result<Vec<_>, String> {
            let lines = lines.iter().filter(|line| !line.trim().is_empty());
            lines.map(|line| Action::parse(line).map_err(|problem| format!("in `{key}`: {problem}"))).collect()
        };
        let (expect, reject) = (actions("expect", &stored.expect)?, actions("reject", &stored.reject)?);
        if expect.is_empty() && reject.is_empty() {
            return Err("it needs an action in `expect` or in `reject`.".into());
        }
        if stored.page.trim().is_empty() || stored.history.is_empty() {
            return Err("it needs a `page`, and a `[[history]]` that holds the task.".into());
        }
        let picture = stored.data.picture.map(|text| BASE64_STANDARD.decode(text.trim())).transpose();
        let image = picture.map_err(|_| "`data.picture` is not base 64.")?.map(Arc::from);
        let page = stored.data.observation.map(|text| serde_json::from_str(&text)).transpose();
        let history = stored.history.into_iter().map(|Said { role, call, text, calls }| {
            match role.trim().to_lowercase().as_str() {
                "user" if text.trim().is_empty() => Err("a `[[history]]` of the user's has no `text`.".into()),
                "user" => Ok(Message::user(text, None).upgraded()),
                "assistant" => Ok(Message::Assistant(Reply { text, calls, ..Reply::default() })),
                "outcome" => Ok(Message::outcome(call, text).upgraded()),
                _ => Err(format!("a `role` must be user, assistant or outcome, not \"{role}\".")),
            }
        });
        Ok(Self {
            from: stored.from,
            expect,
            reject,
            recorded: actions("recorded", &stored.recorded)?,
            fill: Fill { date: stored.date, extras: stored.extras },
            messages: history.chain([Ok(Message::user(stored.page, image))]).collect::<Result<_, _>>()?,
            page: page.map_err(|error| format!("`data.observation` is damaged: {error}."))?,
        })
    }
}

/// Keys in any letter case, a lone action in place of a list, and a date or a version with or without quotes.
fn tidy(value: Value) -> Value {
    let field = |(key, value): (String, Value)| {
        let key = key.trim().to_lowercase();
        let value = match (key.as_str(), value) {
            ("expect" | "reject" | "recorded", line @ Value::String(_)) => Value::Array(vec![line]),
            ("version", Value::String(text)) if let Ok(number) = text.trim().parse() => Value::Integer(number),
            (_, Value::Datetime(date)) => Value::String(date.to_string()),
            (_, value) => tidy(value),
        };
        (key, value)
    };
    match value {
        Value::Table(table) => Value::Table(table.into_iter().map(field).collect()),
        Value::Array(items) => Value::Array(items.into_iter().map(tidy).collect()),
        other => other,
    }
}
