//! Which model has each role in a run.

use std::collections::BTreeMap;

use super::ModelSettings;
use crate::config::{
    ConfigError, Flags,
    sources::{SettingSources, values},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Executor,
    Validator,
    Planner,
    Typist,
    Classifier,
    Judge,
}

const KEYS: [(Role, &str); 6] = [
    (Role::Executor, "roles.executor"),
    (Role::Validator, "roles.validator"),
    (Role::Planner, "roles.planner"),
    (Role::Typist, "roles.typist"),
    (Role::Classifier, "roles.classifier"),
    (Role::Judge, "roles.judge"),
];

impl Role {
    pub fn named(name: &str) -> Option<Self> {
        KEYS.iter().map(|(role, _)| *role).find(|role| role.name() == name)
    }

    /// As events and reports name it.
    pub fn name(self) -> &'static str {
        KEYS.iter().find(|(role, _)| *role == self).map_or("", |(_, key)| key.trim_start_matches("roles."))
    }
}

impl ModelSettings {
    /// The name of `role`'s model: its own, or else the run's. `None` is the default model.
    pub fn for_role(&self, role: Role) -> Option<&str> {
        self.roles.get(&role).or(self.name.as_ref()).map(String::as_str)
    }
}

pub fn resolve(flags: &Flags, sources: &SettingSources) -> Result<BTreeMap<Role, String>, ConfigError> {
    let mut roles = BTreeMap::new();
    for (role, key) in KEYS {
        // A model that a stronger source names drives the browser, whatever a weaker one sets as the executor.
        let outranked =
            flags.model.is_some() || sources.layer("model.name").is_some_and(|it| Some(it) < sources.layer(key));
        if let Some(name) = sources.get(key, values::line)?.filter(|_| role != Role::Executor || !outranked) {
            roles.insert(role, name);
        }
    }
    roles.extend(flags.classifier.clone().map(|name| (Role::Classifier, name)));
    Ok(roles)
}
