//! A task with its checks, read from the fields of a row in any of the formats.

mod csv;
pub mod file;
mod selection;
mod set;

use color_eyre::eyre::{OptionExt, Result, eyre};
use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub use self::{
    selection::{Selection, Shard},
    set::{TaskSet, TaskSite},
};
use crate::protocol::{Status, parse_address, plain, shorten};

const MAX_TEXT_LENGTH: usize = 20_000;
const MAX_NAME_LENGTH: usize = 200;
/// As much as the page's search takes.
const MAX_PAGE_TEXT_LENGTH: usize = 500;

/// Each field's name here, and in WebVoyager's and GAIA's files.
const FIELDS: [(&str, &str); 11] = [
    ("task", "ques"),
    ("url", "web"),
    ("id", ""),
    ("site", "web_name"),
    ("answer", "final_answer"),
    ("answer_not", ""),
    ("final_url", ""),
    ("page_text", ""),
    ("script", ""),
    ("status", ""),
    ("level", ""),
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct EvalTask {
    pub id: String,
    /// What the report groups it under.
    pub site: String,
    pub text: String,
    /// A whole address, or a path on the site that is served for it.
    pub url: Option<String>,
    pub checks: Checks,
}

/// All that are given must hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Checks {
    pub answer: Vec<String>,
    pub answer_not: Vec<String>,
    pub final_url: Vec<String>,
    pub page_text: Vec<String>,
    pub script: Vec<String>,
    pub status: Option<Status>,
}

/// The field that a key or a column's heading means, in any letter case.
pub fn field(name: &str) -> Option<&'static str> {
    let name = name.trim().to_lowercase().replace([' ', '-'], "_");
    FIELDS.iter().find(|(own, other)| name == *own || (name == *other && !name.is_empty())).map(|(own, _)| *own)
}

/// The check whose name is one edit away from `name`.
pub fn misspelt_check(name: &str) -> Option<&'static str> {
    let name = name.trim().to_lowercase();
    FIELDS[4..10].iter().map(|(own, _)| *own).find(|own| strsim::damerau_levenshtein(own, &name) <= 1)
}

impl EvalTask {
    /// `fields` go by the names that [`field`] gives. The id and the site may be left empty. The error is a clause.
    pub fn read(fields: &[(&'static str, Value)]) -> Result<Self> {
        let list = |name: &str, most: usize| {
            let given = fields.iter().filter(|(key, _)| *key == name);
            let values =
                given.flat_map(|(_, value)| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
            let texts = values.map(|value| match value {
                Value::Null => Ok(String::new()),
                Value::String(text) if text.len() > most => Err(eyre!("`{name}` is over {most} bytes long")),
                Value::String(text) => Ok(text.trim().to_owned()),
                Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
                Value::Array(_) | Value::Object(_) => Err(eyre!("`{name}` must be text")),
            });
            texts.filter(|text| !text.as_ref().is_ok_and(String::is_empty)).collect::<Result<Vec<_>>>()
        };
        let one = |name: &str, most| match list(name, most)? {
            texts if texts.len() > 1 => Err(eyre!("there is more than one `{name}`")),
            mut texts => Ok(texts.pop()),
        };
        let url = one("url", MAX_TEXT_LENGTH)?.map(address).transpose()?;
        let level = one("level", MAX_NAME_LENGTH)?.map(|level| format!("Level {level}"));
        let site = one("site", MAX_NAME_LENGTH)?.or(level).unwrap_or_default();
        Ok(Self {
            id: plain(&one("id", MAX_NAME_LENGTH)?.unwrap_or_default()),
            site: plain(&site),
            text: one("task", MAX_TEXT_LENGTH)?.ok_or_eyre("there is no `task`")?,
            url,
            checks: Checks {
                answer: list("answer", MAX_TEXT_LENGTH)?,
                answer_not: list("answer_not", MAX_TEXT_LENGTH)?,
                final_url: list("final_url", MAX_TEXT_LENGTH)?,
                page_text: list("page_text", MAX_PAGE_TEXT_LENGTH)?,
                script: list("script", MAX_TEXT_LENGTH)?,
                status: one("status", MAX_NAME_LENGTH)?.as_deref().map(status).transpose()?,
            },
        })
    }

    /// Changes with whatever could change its result.
    pub fn fingerprint(&self) -> String {
        format!("{:016x}", hash(&json!([self.text, self.url, self.checks])))
    }

    /// An id that stays the same when rows are added or moved.
    pub fn generated_id(&self) -> String {
        format!("task-{:08x}", hash(&json!([self.text, self.url])) >> 32)
    }
}

impl Checks {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn reads_the_page(&self) -> bool {
        !(self.final_url.is_empty() && self.page_text.is_empty() && self.script.is_empty())
    }
}

/// The same on every machine and in every version.
pub fn hash(value: &Value) -> u64 {
    Sha256::digest(value.to_string()).iter().take(8).fold(0, |all, byte| all << 8 | u64::from(*byte))
}

fn address(text: String) -> Result<String> {
    if text.starts_with('/') && !text.starts_with("//") {
        return Ok(text);
    }
    match parse_address(&text) {
        Ok(url) if matches!(url.scheme(), "http" | "https" | "file" | "about") => Ok(url.into()),
        _ => Err(eyre!("`url` must be an http, https or file address, and is \"{}\"", shorten(&text, 80))),
    }
}

fn status(text: &str) -> Result<Status> {
    match serde_json::from_value(text.to_lowercase().into()) {
        Ok(status @ (Status::Done | Status::Failed | Status::Stalled | Status::Limit)) => Ok(status),
        _ => Err(eyre!("`status` must be done, failed, stalled or limit, and is \"{}\"", shorten(text, 40))),
    }
}
