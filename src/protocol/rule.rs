//! A standing decision about one kind of action on one site.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Reach, SitePattern, shorten, tool};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    pub effect: Effect,
    /// A tool such as `click`, a risk such as `submit`, a request such as `POST /search`, or `*`.
    pub kind: String,
    /// A host with its subdomains, or `*`.
    pub site: String,
}

/// Ordered by strength: where several rules match, the strongest decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Allow,
    Ask,
    Deny,
}

/// How long a rule lasts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    #[default]
    Run,
    /// It is in the rules file.
    Always,
}

/// A rule in force.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListedRule {
    /// Names it for the whole run, whatever is added or removed.
    pub number: u32,
    #[serde(flatten)]
    pub rule: Rule,
    pub scope: Scope,
}

/// What an action may do that guarded mode asks about. Each is a kind that rules can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Risk {
    Visit,
    Submit,
    Upload,
    Download,
    Secret,
    Confirm,
    Pay,
    Send,
    Delete,
    /// Any other change that a label or an address names, such as cancelling or logging out.
    Change,
    /// It could bring one site's data to another.
    Carry,
    /// What it reaches cannot be told beforehand.
    Blind,
}

const RISKS: [(Risk, &str); 12] = [
    (Risk::Visit, "visit"),
    (Risk::Submit, "submit"),
    (Risk::Upload, "upload"),
    (Risk::Download, "download"),
    (Risk::Secret, "secret"),
    (Risk::Confirm, "confirm"),
    (Risk::Pay, "pay"),
    (Risk::Send, "send"),
    (Risk::Delete, "delete"),
    (Risk::Change, "change"),
    (Risk::Carry, "carry"),
    (Risk::Blind, "blind"),
];

impl Risk {
    pub fn named(word: &str) -> Option<Self> {
        RISKS.iter().find(|(_, own)| *own == word).map(|(risk, _)| *risk)
    }

    pub fn word(self) -> &'static str {
        RISKS.iter().find(|(risk, _)| *risk == self).map_or("", |(_, word)| word)
    }
}

impl Rule {
    /// Reads `KIND on SITE`, or `KIND` for every site, in any letter case.
    pub fn parse(effect: Effect, text: &str) -> Result<Self, String> {
        let words: Vec<_> = text.split_whitespace().collect();
        let (kind, site) = match words.as_slice() {
            [kind @ .., on, site] if on.eq_ignore_ascii_case("on") => (kind, *site),
            kind => (kind, "*"),
        };
        let is_kind = |word: &String| {
            word == "*" || Risk::named(word).is_some() || tool(word).is_some_and(|tool| tool.reach != Reach::Chat)
        };
        if let [_, path] = kind
            && path.split('/').any(misplaces_id)
        {
            return Err(format!(
                "In `{}`, `{{id}}` must be a whole segment of the path, or all before its extension.",
                shorten(path, 60)
            ));
        }
        let read = match kind {
            [word] => Some(word.to_lowercase().replace('-', "_")).filter(is_kind),
            [method, path] if path.starts_with('/') && !path.contains('?') => {
                let methods = ["GET", "POST", "PUT", "PATCH", "DELETE", "WS"];
                methods.iter().find(|known| known.eq_ignore_ascii_case(method)).map(|method| format!("{method} {path}"))
            }
            _ => None,
        };
        let kind = read.ok_or_else(|| {
            let (kind, risks) = (kind.join(" "), RISKS.map(|(_, word)| word).join(", "));
            format!(
                "`{}` is not a kind. Write \"KIND on SITE\", where KIND is a tool such as click, a request such as \
                 POST /search, * for all, or one of {risks}.",
                shorten(&kind, 60)
            )
        })?;
        Ok(Self { effect, kind, site: if site == "*" { site.into() } else { SitePattern::parse(site)?.to_string() } })
    }
}

/// A rule with such a segment would be listed but match nothing, which for a `deny` is a hole.
fn misplaces_id(segment: &str) -> bool {
    let is_ending = |rest: &str| match rest.as_bytes() {
        [] | [b'#', ..] | [b'*'] => true,
        [b'.', first, ..] => first.is_ascii_alphabetic(),
        _ => false,
    };
    segment.to_lowercase().contains("{id}") && !segment.strip_prefix("{id}").is_some_and(is_ending)
}

impl Effect {
    pub fn word(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

impl fmt::Display for Rule {
    /// Such as `allow submit on shop.example`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} on {}", self.effect.word(), self.kind, self.site)
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Run => "this run",
            Self::Always => "always",
        })
    }
}
