//! When the validator checks, and how sure it must be.

use crate::config::{
    ConfigError,
    sources::{
        SettingSources,
        values::{self, InvalidValue},
    },
};

#[derive(Clone, Copy, Debug)]
pub struct ValidatorSettings {
    /// Steps between two checks.
    pub every: u32,
    /// The least `completion` at which it may finish a task.
    pub finish_score: u8,
    /// The most `on_track` at which it may restart one.
    pub restart_score: u8,
    pub max_restarts: u32,
    /// How many of a task's answers it may send back. The next that it refuses ends the task as failed.
    pub max_returns: u32,
    pub screenshot: bool,
}

pub fn resolve(sources: &SettingSources) -> Result<ValidatorSettings, ConfigError> {
    Ok(ValidatorSettings {
        every: sources.get("validator.every", values::count)?.unwrap_or(5),
        finish_score: sources.get("validator.finish_score", score)?.unwrap_or(8),
        restart_score: sources.get("validator.restart_score", score)?.unwrap_or(2),
        max_restarts: sources.get("validator.max_restarts", times)?.unwrap_or(1),
        max_returns: sources.get("validator.max_returns", times)?.unwrap_or(3),
        screenshot: sources.get("validator.screenshot", values::switch)?.unwrap_or(true),
    })
}

fn score(text: &str) -> Result<u8, InvalidValue> {
    text.parse().ok().filter(|&score| score <= 10).ok_or_else(|| "must be a whole number from 0 to 10".into())
}

fn times(text: &str) -> Result<u32, InvalidValue> {
    text.parse().ok().filter(|&times| times <= 100).ok_or_else(|| "must be a whole number from 0 to 100".into())
}
