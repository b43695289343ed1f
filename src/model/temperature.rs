//! Asking at temperature 0, so that the same question gets the same answer as far as the model allows.

use super::{Model, Prompt, Request, RequestPart, effort};
use crate::config::dialects::{FIXED_TEMPERATURE, FREE_TEMPERATURE};

impl Model {
    /// Like `request`. It sets no temperature for a model that is known to take none, or that has refused one.
    pub fn request_at_temperature_zero(&self, prompt: &Prompt) -> Request {
        let mut request = self.request(prompt);
        let name = self.options.bare_name().to_lowercase();
        let is_of = |families: &[&str]| families.iter().any(|family| name.starts_with(family));
        let is_not_reasoning = name.starts_with("gpt-") && effort::sent(&request) == Some("none");
        let takes_one = !is_of(FIXED_TEMPERATURE) || is_of(FREE_TEMPERATURE) || is_not_reasoning;
        if takes_one && !self.options.refused.has(RequestPart::Temperature) {
            request.head["temperature"] = 0.into();
        }
        request
    }
}
