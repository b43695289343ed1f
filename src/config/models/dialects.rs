//! How the providers differ, as data. No other file names a provider's quirk.

use super::{Api, OPENAI_URL};

pub const DEFAULT_MODEL: &str = "gpt-6.1-terra";

/// A provider's address, variables and rules. A provider in `config.toml` borrows the rules of one of these.
#[derive(Debug)]
pub struct Dialect {
    pub name: &'static str,
    pub address: Address,
    /// In each list of variables the first that is set wins.
    pub address_variables: &'static [&'static str],
    /// Added to an address that is only a host.
    pub path: &'static str,
    pub key_variables: &'static [&'static str],
    /// The one of `key_variables` that holds a bearer token, whatever `key_header` says.
    pub bearer_variable: Option<&'static str>,
    /// How its keys begin, where no other provider's do.
    pub key_prefixes: &'static [&'static str],
    /// A path that is free to get, and that refuses a wrong key.
    pub key_check: &'static str,
    /// What a pasted key starts on.
    pub default_model: Option<&'static str>,
    /// The key's header, and what precedes the key in it.
    pub key_header: (&'static str, &'static str),
    pub headers: &'static [(&'static str, &'static str)],
    /// The variable that holds more headers, as lines of `Name: value`.
    pub headers_variable: Option<&'static str>,
    /// The variable that names a workspace or a project for the key, and its header.
    pub workspace: Option<(&'static str, &'static str)>,
    pub api: Api,
    /// It runs on the user's own machines, so it costs nothing and needs no key.
    pub free: bool,
    /// Every reply says what it cost, so no model of its needs a price.
    pub reports_cost: bool,
    /// The path of a list of models that gives each one's context, and the field for that.
    pub lists_context: Option<(&'static str, &'static str)>,
    /// The `max_tokens` to send.
    pub output_cap: Option<u32>,
    pub effort: EffortField,
    /// A field that every earlier reply must have, even another model's.
    pub requires_field: Option<&'static str>,
    /// Fields that it writes or others do, and that it refuses to be sent.
    pub refuses_fields: &'static [&'static str],
    /// The thought signature that it accepts on a call that it did not sign.
    pub stand_in_signature: Option<&'static str>,
    /// Models whose names begin so are cached only up to a mark in the prompt.
    pub marks_cache: &'static [&'static str],
    /// What comes before the name of one of [`BREAKPOINT_MODELS`], if it takes their marks in Chat Completions.
    pub takes_breakpoints: Option<&'static str>,
    /// Past about 15 requests a minute with one `prompt_cache_key`, some miss its cache.
    pub limits_cache_key: bool,
    /// It spreads a model's requests over several hosts, each with its own cache, unless they name one `session_id`.
    pub routes_by_session: bool,
    /// Its docs allow no call in a conversation that its model did not make.
    pub refuses_made_up_calls: bool,
    /// The most screenshots that one request is given. Many servers take only one, or a few.
    pub max_pictures: usize,
}

#[derive(Debug)]
pub enum Address {
    Usual(&'static str),
    /// Each account has its own.
    Own,
    /// From `local.ollama`.
    Ollama,
    /// From `local.lm_studio`.
    LmStudio,
}

/// How Chat Completions is told how hard to reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EffortField {
    /// `reasoning_effort`.
    Plain,
    /// `reasoning.effort`.
    Nested,
    /// `reasoning_effort`, but `thinking.type` for none.
    Switched,
}

/// Anthropic has stricter limits for a request with more.
const MANY_PICTURES: usize = 20;
pub const BEARER: (&str, &str) = ("authorization", "Bearer ");

/// Any server that speaks Chat Completions.
pub const COMPATIBLE: Dialect = Dialect {
    name: "",
    address: Address::Own,
    address_variables: &[],
    path: "",
    key_variables: &[],
    bearer_variable: None,
    key_prefixes: &[],
    key_check: "models",
    default_model: None,
    key_header: BEARER,
    headers: &[],
    headers_variable: None,
    workspace: None,
    api: Api::Chat,
    free: false,
    reports_cost: false,
    lists_context: None,
    output_cap: None,
    effort: EffortField::Plain,
    requires_field: None,
    refuses_fields: &[],
    stand_in_signature: None,
    marks_cache: &[],
    takes_breakpoints: None,
    limits_cache_key: false,
    routes_by_session: false,
    refuses_made_up_calls: false,
    max_pictures: 1,
};

/// Its address and key are the `model.*` settings, and at any address but its own it speaks Chat Completions.
pub const OPENAI: Dialect = Dialect {
    name: "openai",
    address: Address::Usual(OPENAI_URL),
    address_variables: &["OPENAI_BASE_URL"],
    key_variables: &["OPENAI_API_KEY"],
    max_pictures: MANY_PICTURES,
    key_prefixes: &["sk-proj-", "sk-svcacct-"],
    default_model: Some(DEFAULT_MODEL),
    workspace: Some(("OPENAI_PROJECT_ID", "openai-project")),
    api: Api::Responses,
    ..COMPATIBLE
};

pub const ANTHROPIC: Dialect = Dialect {
    name: "anthropic",
    address: Address::Usual("https://api.anthropic.com/v1"),
    address_variables: &["ANTHROPIC_BASE_URL"],
    path: "/v1",
    key_variables: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
    bearer_variable: Some("ANTHROPIC_AUTH_TOKEN"),
    key_prefixes: &["sk-ant-"],
    default_model: Some("claude-sonnet-5-5"),
    headers_variable: Some("ANTHROPIC_CUSTOM_HEADERS"),
    workspace: Some(("ANTHROPIC_WORKSPACE_ID", "anthropic-workspace-id")),
    key_header: ("x-api-key", ""),
    headers: &[("anthropic-version", "2023-06-01")],
    // Its compatible endpoint does not cache.
    api: Api::Messages,
    output_cap: Some(16_384),
    max_pictures: MANY_PICTURES,
    ..COMPATIBLE
};

/// Whichever server on this machine has the model. A small model that starts to repeat itself would go on
/// until its context is full, but for the cap.
pub const LOCAL: Dialect = Dialect { name: "local", free: true, output_cap: Some(4096), ..COMPATIBLE };
pub const OLLAMA: Dialect = Dialect { name: "ollama", address: Address::Ollama, path: "/v1", ..LOCAL };
pub const LM_STUDIO: Dialect = Dialect {
    name: "lmstudio",
    address: Address::LmStudio,
    path: "/v1",
    key_variables: &["LM_API_TOKEN"],
    lists_context: Some(("../api/v0/models", "loaded_context_length")),
    ..LOCAL
};

pub const DIALECTS: &[Dialect] = &[
    OPENAI,
    Dialect {
        name: "azure",
        address_variables: &["AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE"],
        path: "/openai/v1",
        key_variables: &["AZURE_OPENAI_API_KEY", "AZURE_API_KEY"],
        key_header: ("api-key", ""),
        limits_cache_key: true,
        max_pictures: MANY_PICTURES,
        // A deployment's name does not tell whether Chat Completions would give its model tools.
        api: Api::Responses,
        ..COMPATIBLE
    },
    Dialect {
        name: "openrouter",
        address: Address::Usual("https://openrouter.ai/api/v1"),
        address_variables: &["OPENROUTER_BASE_URL"],
        path: "/api/v1",
        key_variables: &["OPENROUTER_API_KEY"],
        key_prefixes: &["sk-or-"],
        // Its list of models is public.
        key_check: "key",
        default_model: Some("openai/gpt-6.1-terra"),
        reports_cost: true,
        // It refuses a call if the credit would not cover the longest reply that is allowed.
        output_cap: Some(8192),
        effort: EffortField::Nested,
        marks_cache: &[
            "anthropic/",
            "~anthropic/",
            "qwen/qwen-plus",
            "qwen/qwen3-max",
            "qwen/qwen3.6-plus",
            "qwen/qwen3-coder-plus",
            "qwen/qwen3-coder-flash",
        ],
        takes_breakpoints: Some("openai/"),
        routes_by_session: true,
        max_pictures: MANY_PICTURES,
        ..COMPATIBLE
    },
    ANTHROPIC,
    Dialect {
        name: "gemini",
        address: Address::Usual("https://generativelanguage.googleapis.com/v1beta/openai"),
        address_variables: &["GEMINI_BASE_URL"],
        path: "/v1beta/openai",
        key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        key_prefixes: &["AIza", "AQ."],
        default_model: Some("gemini-3.8-flash"),
        stand_in_signature: Some("skip_thought_signature_validator"),
        max_pictures: MANY_PICTURES,
        ..COMPATIBLE
    },
    Dialect {
        name: "deepseek",
        address: Address::Usual("https://api.deepseek.com/v1"),
        address_variables: &["DEEPSEEK_BASE_URL"],
        path: "/v1",
        key_variables: &["DEEPSEEK_API_KEY"],
        default_model: Some("deepseek-flash"),
        effort: EffortField::Switched,
        requires_field: Some("reasoning_content"),
        refuses_made_up_calls: true,
        max_pictures: MANY_PICTURES,
        ..COMPATIBLE
    },
    Dialect {
        name: "groq",
        address: Address::Usual("https://api.groq.com/openai/v1"),
        address_variables: &["GROQ_BASE_URL"],
        path: "/openai/v1",
        key_variables: &["GROQ_API_KEY"],
        key_prefixes: &["gsk_"],
        default_model: Some("openai/gpt-oss-120b"),
        refuses_fields: &["reasoning_content", "channel"],
        ..COMPATIBLE
    },
    OLLAMA,
    LM_STUDIO,
    Dialect {
        name: "vllm",
        address: Address::Usual("http://127.0.0.1:8000/v1"),
        address_variables: &["VLLM_BASE_URL"],
        path: "/v1",
        key_variables: &["VLLM_API_KEY"],
        free: true,
        // It gets no output cap, since it refuses one that does not fit beside the prompt.
        lists_context: Some(("models", "max_model_len")),
        ..COMPATIBLE
    },
];

/// Models that reason unless told not to. Chat Completions gives tools only to one that does not.
pub const TOOLS_NEED_NO_EFFORT: &[&str] = &["gpt-5.6", "gpt-6-luna", "gpt-6-sol", "gpt-6.1-terra"];

/// Models that Responses may be asked for encrypted reasoning. One that does not reason refuses that.
pub const REASONING_MODELS: &[&str] = &["gpt-5", "gpt-6"];

/// Models whose cache holds a prefix only where a request or a `prompt_cache_breakpoint` ended.
pub const BREAKPOINT_MODELS: &[&str] = &["gpt-5.6", "gpt-6"];

/// In the name of a model whose thoughts are valid only while all that came before them is unchanged.
pub const BINDS_THOUGHTS: &str = "claude";

/// In the names of the Claude models that think hard unless told otherwise, and hide their notes between calls.
pub const THINKING_CLAUDES: &[&str] = &[
    "claude-opus-5",
    "claude-sonnet-5",
    "claude-haiku-5",
    "claude-fable-",
    "claude-mythos-",
    "claude-opus-latest",
    "claude-sonnet-latest",
    "claude-haiku-latest",
];

/// How a server says that it takes no call that its model did not reason about, in lower case.
pub const UNSIGNED_CALL_PHRASES: &[&str] =
    &["missing a thought_signature", "reasoning_content is missing", "must be passed back"];

/// Families that refuse or ignore a temperature.
pub const FIXED_TEMPERATURE: &[&str] = &["gpt-5", "gpt-6", "o1", "o3", "o4", "claude-", "gemini-"];
/// Their older members, which take one.
pub const FREE_TEMPERATURE: &[&str] =
    &["claude-haiku-4", "claude-sonnet-4", "claude-opus-4-5", "claude-opus-4-6", "gemini-2", "gemini-3.1"];

/// The providers that a key can be pasted for.
pub fn hosted() -> impl Iterator<Item = &'static Dialect> {
    DIALECTS.iter().filter(|dialect| !dialect.free)
}

/// The provider that `key` is from, if its start tells.
pub fn of_key(key: &str) -> Option<&'static Dialect> {
    DIALECTS.iter().find(|dialect| dialect.key_prefixes.iter().any(|start| key.starts_with(start)))
}

pub fn named(name: &str) -> Option<&'static Dialect> {
    DIALECTS.iter().find(|dialect| dialect.name.eq_ignore_ascii_case(name))
}
