//! Recipes: a run's actions with their elements described instead of tagged, so that they can be repeated on a page
//! that has changed. This is data and pure functions: the agent does the acting.

mod chores;
mod context;
mod file;
mod given_files;
mod identify;
mod parameters;
mod record;
mod script;
mod step;
mod target;
#[cfg(test)]
mod tests;
mod words;

use url::{Position, Url};

pub use self::{
    chores::{ChoreDraft, ChoreName, SavedChores, site_of},
    parameters::{TemplatePart, is_name, template_parts},
    script::{OnFailure, ScriptOptions},
    step::{RecipeStep, Resolution},
    target::{LocateError, Target},
};
use crate::{
    protocol::{Access, ToolName},
    store::journal::ReadError,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recipe {
    /// One line for the user and the model, in a saved chore.
    pub description: Option<String>,
    pub task: String,
    pub url: Option<String>,
    pub access: Access,
    /// What the user wrote or opened, whose addresses may be private.
    pub said: Vec<String>,
    /// Names with their usual values. Until the recipe is filled in, its steps hold `${name}`.
    pub parameters: Vec<(String, String)>,
    /// The parameters that stand for the user's files, each with the name that its file had.
    pub files: Vec<(String, String)>,
    pub steps: Vec<RecipeStep>,
    /// The path that it must end on, in which `*` stands for any one part.
    pub ends_on: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum RecipeError {
    #[error("--param {name}: no step holds \"{value}\".")]
    UnusedValue { name: String, value: String },
    #[error("There is no parameter `{name}`. The recipe has{}.", if known.is_empty() { " none".into() } else { format!(": {}", known.join(", ")) })]
    UnknownParameter { name: String, known: Vec<String> },
    #[error(
        "--param {name}: a script has that value in a regular expression. Export the recipe without it, and edit the code."
    )]
    InRegex { name: String },
    #[error("`{name}` cannot be a parameter, since a script has a variable of its own that is called `param`.")]
    OwnParam { name: String },
    #[error("The parameter `{name}` must be a number, such as 1.5, and not \"{value}\".")]
    NotANumber { name: String, value: String },
    #[error("It needs a file in place of {old}. Add --file.")]
    NoFile { old: String },
    #[error("It is not clear which file takes the place of {old}. Add --param {name}=FILE.")]
    WhichFile { name: String, old: String },
    #[error("{} cannot be repeated: the element of `{call}` is not known, and its tag would be another's.", script_of(*step))]
    UnknownTag { step: Option<u32>, call: String },
    #[error(
        "{} made some of its changes outside `each` and then failed, so a replay would make those twice. Do the chore \
         once more with the corrected script, and use that run.", script_of(*step)
    )]
    HalfDone { step: Option<u32> },
    #[error(transparent)]
    Journal(#[from] ReadError),
}

fn script_of(step: Option<u32>) -> String {
    step.map_or_else(|| "A script".into(), |step| format!("The script of step {step}"))
}

impl Recipe {
    /// Starts somewhere else. Addresses on the old start page's origin move to the new one's.
    pub fn move_to(&mut self, start: &str) {
        let (old, new) = (self.url.as_deref().and_then(origin), origin(start));
        for step in self.steps.iter_mut().filter(|step| step.tool == ToolName::Navigate) {
            if let (Some(url), Some(new)) = (step.args.get_mut("url"), &new)
                && let Some(parsed) = url.as_str().and_then(|url| Url::parse(url).ok())
                && Some(&parsed[..Position::BeforePath]) == old.as_deref()
            {
                *url = format!("{new}{}", &parsed[Position::BeforePath..]).into();
            }
        }
        for code in self.steps.iter_mut().filter_map(RecipeStep::code_mut) {
            if let (Some(old), Some(new)) = (&old, &new) {
                *code = script::code::move_origin(code, old, new);
            }
        }
        // Paths that were recorded say nothing of a page that lies elsewhere.
        if self.url.as_deref().map(path) != Some(path(start)) {
            self.ends_on = None;
        }
        self.url = Some(start.into());
    }

    /// Why a replay that ends at `address` cannot have done what the run did.
    pub fn wrong_end(&self, address: &str) -> Option<String> {
        let (wanted, found) = (self.ends_on.as_deref()?, path(address));
        let parts = |path: &str| path.trim_matches('/').split('/').map(str::to_owned).collect::<Vec<_>>();
        let (patterns, parts) = (parts(wanted), parts(&found));
        let fits = patterns.len() == parts.len() && patterns.iter().zip(&parts).all(|(a, b)| a == "*" || a == b);
        (!fits).then(|| format!("It ended on {found}, and should have ended on {wanted}."))
    }

    /// Whether one of its scripts calls `ask`.
    pub fn asks_a_model(&self) -> bool {
        self.steps.iter().filter_map(RecipeStep::code).any(|code| script::code::calls(code, "ask"))
    }

    /// Why `step` cannot be typed, if it holds a secret that is not among those `given` as `NAME@SITE`.
    pub fn lacking_secret(&self, step: &RecipeStep, given: &[String]) -> Option<String> {
        let text = step.code().or_else(|| step.args.get("text")?.as_str())?;
        let mut typed =
            text.split("{{TYPED-").skip(1).filter_map(|rest| Some(format!("TYPED_{}", rest.split_once("}}")?.0)));
        if let Some(name) = typed.find(|name| !given.iter().any(|other| secret_name(other) == name)) {
            return Some(format!("it types a password or code that was never stored. Add --secret {name}@SITE"));
        }
        let lacking = self.access.secrets.iter().find(|secret| {
            text.contains(&format!("{{{{{}}}}}", secret_name(secret)))
                && !given.iter().any(|other| secret_name(other) == secret_name(secret))
        });
        lacking.map(|secret| format!("it types a secret that this run lacks. Add --secret {secret}"))
    }
}

/// The name in `NAME@SITE`.
pub fn secret_name(secret: &str) -> &str {
    secret.split('@').next().unwrap_or_default()
}

fn origin(address: &str) -> Option<String> {
    Url::parse(address).ok().map(|url| url[..Position::BeforePath].to_owned())
}

fn path(address: &str) -> String {
    Url::parse(address).map_or_else(|_| address.to_owned(), |url| url.path().to_owned())
}
