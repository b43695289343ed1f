//! How hard a model is told to reason. One `model.effort` serves every role, and a model refuses a level that it lacks.

use super::{DEFAULT_MODEL, Failure, Model, Request, RequestOptions, RequestPart};
use crate::config::{
    Api,
    dialects::{THINKING_CLAUDES, TOOLS_NEED_NO_EFFORT},
};

/// These refuse the field itself.
const NO_EFFORT: &[&str] = &["claude-haiku-4", "claude-sonnet-4-5", "claude-sonnet-4.5"];
/// How servers name the field in a refusal, in lower case. Others only quote its value.
const FIELD_NAMES: &[&str] = &["effort", "thinking level", "thinking_level", "support thinking"];
/// How they say that reasoning cannot be turned off.
const ALWAYS_REASONS: &[&str] = &["reasoning is mandatory", "only works in thinking mode"];
/// Thoughts count as output, and at the two highest levels they outgrow the usual cap.
const CAP_FACTOR: u32 = 4;
/// Every model with those levels can write this much.
const MAX_CAP: u32 = 64_000;

impl Model {
    /// Its options for one request, with the level nearest to `wanted` that it takes.
    pub(super) fn options_at(&self, wanted: Option<&str>, has_tools: bool) -> RequestOptions {
        let (mut options, refused) = (self.options.clone(), &self.options.refused);
        let wanted = wanted.filter(|_| !(has_tools && refused.has(RequestPart::EffortWithTools)));
        options.effort = std::iter::successors(wanted.or(usual(&options, has_tools)), |level| next_best(level))
            .find(|level| !lacks(&options, level) && !refused.has(RequestPart::EffortLevel((*level).into())))
            .map(Into::into);
        if let Some(limit) = refused.output_limit() {
            options.max_tokens = Some(limit);
        } else if matches!(options.effort.as_deref(), Some("xhigh" | "max")) {
            options.max_tokens = options.max_tokens.map(|cap| (cap * CAP_FACTOR).min(MAX_CAP));
        }
        options
    }

    /// Avoids from now on the level of `request`, if `failure` is about that, and says how it goes on.
    pub(super) fn change_effort(&self, request: &Request, failure: &Failure) -> Option<String> {
        let Failure::Refused(refusal) = failure else { return None };
        let level = sent(request).filter(|_| refusal.cause.is_none() && matches!(refusal.status, Some(400 | 422)))?;
        let said = refusal.message.to_lowercase();
        let has_tools = !request.tool_names().is_empty();
        let is_new = if said.contains("/v1/responses") {
            level != "none" && self.options.refused.add(RequestPart::EffortWithTools)
        } else {
            let is_quoted = ['\'', '"', '`'].iter().any(|quote| said.contains(&format!("{quote}{level}{quote}")));
            (is_quoted || FIELD_NAMES.iter().chain(ALWAYS_REASONS).any(|words| said.contains(words)))
                && self.options.refused.add(RequestPart::EffortLevel(level.into()))
        };
        is_new.then(|| match self.options_at(Some(level), has_tools).effort {
            Some(next) => format!("at effort {next}, not {level}"),
            None => "at its own effort".into(),
        })
    }
}

/// The level that `request` asks for, in any API.
pub fn sent(request: &Request) -> Option<&str> {
    let places = ["/reasoning_effort", "/reasoning/effort", "/output_config/effort"];
    places.iter().find_map(|place| request.head.pointer(place)?.as_str())
}

/// It is given tools only if it does not reason. Under a maker's prefix, the gateway calls Responses for it.
fn needs_none(options: &RequestOptions) -> bool {
    options.api == Api::Chat && TOOLS_NEED_NO_EFFORT.iter().any(|family| options.model.starts_with(family))
}

/// The level where none is set.
fn usual(options: &RequestOptions, has_tools: bool) -> Option<&'static str> {
    if has_tools && needs_none(options) {
        return Some("none");
    }
    let reaches_claude = options.is_thinking_claude() && (options.api == Api::Messages || options.takes_control());
    (reaches_claude || options.bare_name().starts_with(DEFAULT_MODEL)).then_some("low")
}

/// What to try when `level` is not to be had. After the common three, the field is left out.
fn next_best(level: &str) -> Option<&'static str> {
    match level {
        "none" | "minimal" => Some("low"),
        "max" => Some("xhigh"),
        "xhigh" => Some("high"),
        _ => None,
    }
}

/// Whether the model's maker says that it has no such level.
fn lacks(options: &RequestOptions, level: &str) -> bool {
    let name = options.bare_name();
    let is_one_of = |families: &[&str]| families.iter().any(|family| name.contains(family));
    let (is_gpt_6, is_gemini) = (name.starts_with("gpt-6"), name.starts_with("gemini-"));
    match level {
        _ if is_one_of(NO_EFFORT) => true,
        "none" | "minimal" if options.api == Api::Messages || is_one_of(THINKING_CLAUDES) => true,
        "none" if is_gemini => !name.starts_with("gemini-2.5-flash"),
        "none" => is_gpt_6 && !is_one_of(TOOLS_NEED_NO_EFFORT),
        "minimal" => is_gpt_6 || name.starts_with("gpt-5.6") || (is_gemini && !name.contains("-lite")),
        "max" => is_gemini,
        "xhigh" => is_gemini && !name.starts_with("gemini-4"),
        _ => false,
    }
}
