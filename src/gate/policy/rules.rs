//! The rules in force, and what they make of an action or a request.

use url::Url;

use super::visited::site;
use crate::{
    config::{ConfigError, RulesFile},
    protocol::{Effect, ListedRule, Risk, Rule, Scope, SitePattern},
};

/// In a rule's path, it stands for a record's number or UUID. A page cannot forge it, since addresses encode braces.
const ANY_ID: &str = "{id}";

/// One thing that an action or a request does, on one site.
#[derive(Clone, Debug)]
pub struct Concern {
    pub kind: Kind,
    pub url: Url,
    /// Why it needs approval, or empty if the proposal says enough. With `None`, only `ask` and `deny` rules apply.
    pub reason: Option<String>,
    /// Whether the action's line in a plan shows it.
    pub evident: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Tool(String),
    Risk(Risk),
    /// A request to the concern's address.
    Request {
        method: String,
        operation: Option<String>,
    },
}

pub enum Ruling<'a> {
    Deny(&'a Rule),
    Ask(&'a Rule),
    /// Of the concerns that need approval, some are `open` and the others allowed `by` rules.
    Weighed {
        open: Vec<Concern>,
        by: Vec<String>,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum RuleError {
    #[error("There is no rule {0}.")]
    Unknown(u32),
    #[error(transparent)]
    NotSaved(#[from] ConfigError),
    #[error("{0} The rules stay as they were.")]
    NotReloaded(ConfigError),
}

pub struct Rules {
    file: RulesFile,
    listed: Vec<ListedRule>,
    last_number: u32,
}

impl Concern {
    pub fn new(kind: Kind, url: &Url, reason: Option<String>) -> Self {
        Self { kind, url: url.clone(), reason, evident: true }
    }

    pub fn is(&self, risk: Risk) -> bool {
        self.kind == Kind::Risk(risk)
    }

    /// Whether it is something that a request carries out.
    pub fn is_change(&self) -> bool {
        [Risk::Submit, Risk::Pay, Risk::Send, Risk::Delete, Risk::Change].into_iter().any(|risk| self.is(risk))
    }

    fn rule_kind(&self) -> String {
        match &self.kind {
            Kind::Tool(name) => name.clone(),
            Kind::Risk(risk) => risk.word().into(),
            // A page must not be able to put a wildcard in a rule.
            Kind::Request { method, operation } => {
                let operation = operation.as_ref().map(|name| format!("#{name}")).unwrap_or_default();
                format!("{method} {}{operation}", self.url.path().replace('*', "%2A"))
            }
        }
    }

    fn matches(&self, rule: &Rule) -> bool {
        let of_kind = match (&self.kind, rule.kind.as_str()) {
            // To ask about everything on a site is not to ask about each of its images.
            (Kind::Request { .. }, "*") => rule.effect != Effect::Ask || self.reason.is_some(),
            (_, "*") => true,
            (Kind::Request { .. }, kind) => {
                // Another spelling of a path must neither get round a deny nor gain an allow.
                let spell =
                    |text: &str| if rule.effect == Effect::Allow { text.to_owned() } else { normalize_path(text) };
                let word = self.rule_kind();
                // To deny or ask about a path is to do so for each of its operations.
                let by_path = rule.effect != Effect::Allow && !kind.contains('#');
                let word = spell(word.split('#').next().filter(|_| by_path).unwrap_or(&word));
                let word = with_ids_of(&spell(kind), &word);
                let prefix = kind.strip_suffix('*').map(spell);
                prefix.map_or_else(|| word == spell(kind), |prefix| word.starts_with(&prefix))
            }
            (_, kind) => kind == self.rule_kind(),
        };
        of_kind && (rule.site == "*" || SitePattern::parse(&rule.site).is_ok_and(|site| site.covers(&self.url)))
    }
}

/// `kind` with [`ANY_ID`] for each segment of its path that is a number or a UUID, with or without an extension.
pub fn with_any_id(kind: &str) -> String {
    let (path, operation) = kind.split_at(kind.find('#').unwrap_or(kind.len()));
    let segments = path.split('/').map(|segment| {
        let (stem, extension) = segment.split_at(segment.find('.').unwrap_or(segment.len()));
        let is_number = !stem.is_empty() && stem.bytes().all(|byte| byte.is_ascii_digit());
        let is_uuid = stem.split('-').map(str::len).eq([8, 4, 4, 4, 12])
            && stem.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
        // `1.1` is a version.
        let is_id =
            (is_number || is_uuid) && !extension.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit());
        if is_id { format!("{ANY_ID}{extension}") } else { segment.into() }
    });
    segments.collect::<Vec<_>>().join("/") + operation
}

/// The path of `address`, with [`ANY_ID`] for a record's number.
pub fn path_pattern(address: &str) -> String {
    Url::parse(address).map(|url| with_any_id(url.path())).unwrap_or_default()
}

/// `kind` with [`ANY_ID`] only in the segments where `pattern` has it.
fn with_ids_of(pattern: &str, kind: &str) -> String {
    let wanted = pattern.split('/').map(|segment| segment.starts_with(ANY_ID)).chain(std::iter::repeat(false));
    let segments =
        kind.split('/').zip(wanted).map(|(segment, is_id)| if is_id { with_any_id(segment) } else { segment.into() });
    segments.collect::<Vec<_>>().join("/")
}

/// Decoded, in lower case, and with one slash after each segment.
fn normalize_path(text: &str) -> String {
    let decoded = url::form_urlencoded::parse(text.as_bytes()).flat_map(|(name, value)| [name, value]);
    let decoded = decoded.collect::<String>().to_lowercase();
    decoded.split('/').filter(|segment| !segment.is_empty()).flat_map(|segment| [segment, "/"]).collect()
}

/// The rules that would allow all of `open`, or none if one of them has no site that a rule could name.
pub fn allowing(open: &[Concern]) -> Vec<Rule> {
    let mut rules = Vec::new();
    for concern in open {
        let Ok(rule) =
            Rule::parse(Effect::Allow, &format!("{} on {}", with_any_id(&concern.rule_kind()), site(&concern.url)))
        else {
            return Vec::new();
        };
        if !concern.matches(&rule) {
            return Vec::new();
        }
        if !rules.contains(&rule) {
            rules.push(rule);
        }
    }
    rules
}

impl Rules {
    pub fn new(file: RulesFile, stored: &[Rule]) -> Self {
        let mut rules = Self { file, listed: Vec::new(), last_number: 0 };
        rules.insert(stored, Scope::Always);
        rules
    }

    pub fn listed(&self) -> &[ListedRule] {
        &self.listed
    }

    pub fn can_stop(&self) -> bool {
        self.listed.iter().any(|listed| listed.rule.effect != Effect::Allow)
    }

    pub fn find(&self, effect: Effect, concerns: &[Concern]) -> Option<&Rule> {
        let mut rules = self.listed.iter().map(|listed| &listed.rule).filter(|rule| rule.effect == effect);
        rules.find(|rule| concerns.iter().any(|concern| concern.matches(rule)))
    }

    pub fn weigh(&self, concerns: &[Concern]) -> Ruling<'_> {
        if let Some(rule) = self.find(Effect::Deny, concerns) {
            return Ruling::Deny(rule);
        }
        if let Some(rule) = self.find(Effect::Ask, concerns) {
            return Ruling::Ask(rule);
        }
        let mut open = Vec::new();
        let mut by = Vec::new();
        for concern in concerns.iter().filter(|concern| concern.reason.is_some()) {
            match self.find(Effect::Allow, std::slice::from_ref(concern)).map(Rule::to_string) {
                Some(rule) if by.contains(&rule) => {}
                Some(rule) => by.push(rule),
                None => open.push(concern.clone()),
            }
        }
        Ruling::Weighed { open, by }
    }

    pub fn add(&mut self, rules: &[Rule], scope: Scope) -> Result<(), RuleError> {
        if scope == Scope::Always {
            self.file.add(rules)?;
        }
        self.insert(rules, scope);
        Ok(())
    }

    pub fn remove(&mut self, number: u32) -> Result<(), RuleError> {
        let index = self.listed.iter().position(|listed| listed.number == number);
        let index = index.ok_or(RuleError::Unknown(number))?;
        if self.listed[index].scope == Scope::Always {
            self.file.remove(&self.listed[index].rule)?;
        }
        self.listed.remove(index);
        Ok(())
    }

    /// Takes in the user's edits of the file.
    pub fn reload(&mut self) -> Result<(), RuleError> {
        let stored = self.file.read().map_err(RuleError::NotReloaded)?;
        self.listed.retain(|listed| listed.scope == Scope::Run || stored.contains(&listed.rule));
        self.insert(&stored, Scope::Always);
        Ok(())
    }

    fn insert(&mut self, rules: &[Rule], scope: Scope) {
        for rule in rules {
            match self.listed.iter_mut().find(|listed| listed.rule == *rule) {
                Some(listed) if scope == Scope::Always => listed.scope = scope,
                Some(_) => {}
                None => {
                    self.last_number += 1;
                    self.listed.push(ListedRule { number: self.last_number, rule: rule.clone(), scope });
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn post(address: &str) -> Concern {
        Concern::new(
            Kind::Request { method: "POST".into(), operation: None },
            &address.parse().unwrap(),
            Some(String::new()),
        )
    }

    #[test]
    fn only_a_deny_covers_other_spellings_of_a_path() {
        for (rule, address, allowed, denied) in [
            ("POST /pay on a.example", "https://www.a.example/pay?x=1", true, true),
            ("POST /pay on a.example", "https://a.example//P%61y/", false, true),
            ("POST /pay on a.example", "https://a.example/payments", false, false),
            ("POST /pay on a.example", "https://nota.example/pay", false, false),
            ("PUT /pay", "https://a.example/pay", false, false),
            ("POST /api/*", "https://a.example/api/a/b", true, true),
            ("POST /api/*", "https://a.example/apis", false, false),
        ] {
            let covers = |effect| post(address).matches(&Rule::parse(effect, rule).unwrap());
            assert_eq!((covers(Effect::Allow), covers(Effect::Deny)), (allowed, denied), "{rule} {address}");
        }
    }

    #[test]
    fn only_a_deny_of_a_path_covers_all_its_operations() {
        let kind = Kind::Request { method: "POST".into(), operation: Some("Close".into()) };
        let close = Concern { kind, ..post("https://a.example/graphql") };
        for (rule, allowed, denied) in [
            ("POST /graphql", false, true),
            ("POST /graphql#Orders", false, false),
            ("POST /graphql#Close", true, true),
            ("POST /graphql*", true, true),
        ] {
            let covers = |effect| close.matches(&Rule::parse(effect, rule).unwrap());
            assert_eq!((covers(Effect::Allow), covers(Effect::Deny)), (allowed, denied), "{rule}");
        }
    }

    #[test]
    fn allowing_one_record_covers_only_the_same_path_of_others() {
        let rules = allowing(&[post("https://a.example/v2/orders/17/change.json")]);
        assert_eq!(rules[0].to_string(), "allow POST /v2/orders/{id}/change.json on a.example");
        for (path, covered) in [
            ("v2/orders/18/change.json", true),
            ("v2/orders/3f2b8c1e-9a4d-4c6e-8b7a-1d2e3f4a5b6c/change.json", true),
            ("v2/orders/18/delete.json", false),
            ("v2/orders/all/change.json", false),
            ("v2/orders/1/2/change.json", false),
            ("v2/orders/{id}/change.json", false),
            ("v3/orders/18/change.json", false),
        ] {
            assert_eq!(post(&format!("https://a.example/{path}")).matches(&rules[0]), covered, "{path}");
        }
    }

    #[test]
    fn an_id_that_could_never_match_is_refused() {
        for kind in ["POST /orders/{id}:cancel", "POST /order-{id}/delete", "POST /a/{ID}", "POST /a/{id}.5"] {
            assert!(Rule::parse(Effect::Deny, kind).unwrap_err().contains("whole segment"), "{kind}");
        }
        assert!(
            post("https://a.example/videos/7.mp4")
                .matches(&Rule::parse(Effect::Deny, "POST /videos/{id}.mp4").unwrap())
        );
    }

    #[test]
    fn a_deny_with_an_id_covers_other_spellings() {
        let rule = Rule::parse(Effect::Deny, "POST /accounts/7/users/{id}/delete").unwrap();
        for path in ["accounts/7/users/18/delete", "accounts/7//Users/%31%38/delete/"] {
            assert!(post(&format!("https://a.example/{path}")).matches(&rule), "{path}");
        }
        assert!(!post("https://a.example/accounts/8/users/18/delete").matches(&rule));
    }

    #[test]
    fn a_page_cannot_widen_the_rule_that_allows_its_request() {
        let rules = allowing(&[post("https://www.a.example/*")]);
        assert_eq!(rules[0].to_string(), "allow POST /%2A on a.example");
        assert!(!post("https://a.example/pay").matches(&rules[0]));
    }

    #[test]
    fn no_rule_is_offered_for_an_address_with_no_site() {
        assert!(allowing(&[post("file:///tmp/a")]).is_empty());
    }
}
