//! Settings after flags, environment and files have been resolved and checked.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    Extensions, FastSettings, Filters, Remote, Role, RulesFile, Schema, SearchService, SecretSources, SiteReader,
    ValidatorSettings, WorkerSettings, providers::Providers,
};
use crate::protocol::{Breakpoint, Limits, Mode, Rule, Usd};
use crate::secrets::Secrets;

pub const OPENAI_URL: &str = "https://api.openai.com/v1";

#[derive(Clone, Debug)]
pub struct Settings {
    pub folders: Folders,
    /// The start page, with its scheme.
    pub url: Option<String>,
    pub mode: Mode,
    pub agent: AgentKind,
    /// A second model checks the progress of each task.
    pub validate: bool,
    pub validator: ValidatorSettings,
    pub fast: FastSettings,
    /// What each answer must fit.
    pub schema: Option<Schema>,
    pub crew: WorkerSettings,
    /// What the rules file held at the start.
    pub rules: Vec<Rule>,
    pub limits: Limits,
    /// Send a screenshot with every step.
    pub vision: bool,
    pub breakpoints: Vec<Breakpoint>,
    /// Where the debugger saves cases, and where `check` looks for them.
    pub cases: PathBuf,
    pub model: ModelSettings,
    pub browser: BrowserSettings,
    pub sites: SiteSettings,
    /// In the order in which they are asked.
    pub search: Vec<SearchService>,
    pub screen: ScreenSettings,
    pub extensions: Extensions,
    pub secret_sources: SecretSources,
    /// What was ignored on the way, for the user to read.
    pub warnings: Vec<String>,
}

/// A way to run a task.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AgentKind {
    /// One model sees each page and chooses each action.
    #[default]
    Solo,
    /// A classifier chooses each action.
    Fast,
    /// A planner hands goals to workers.
    Deep,
    /// A supervisor routes among the members of a team.
    Team,
}

#[derive(Clone, Debug)]
pub struct Folders {
    /// Holds `config.toml` and the stored key.
    pub config: PathBuf,
    /// Holds journals, logs and the chat's history.
    pub data: PathBuf,
}

impl Folders {
    pub fn rules_file(&self) -> RulesFile {
        RulesFile(self.config.join("rules.toml"))
    }

    /// Holds a pasted key, which goes to OpenAI's own address and no other.
    pub fn key_file(&self) -> PathBuf {
        self.config.join("openai-key")
    }

    /// Holds the local model that the user chose.
    pub fn choice_file(&self) -> PathBuf {
        self.config.join("model-choice.json")
    }

    /// Holds the user's own prompt templates.
    pub fn prompts(&self) -> PathBuf {
        self.config.join("prompts")
    }

    pub fn profile(&self, name: &str) -> PathBuf {
        self.data.join("profiles").join(name)
    }
}

#[derive(Clone, Debug)]
pub struct ModelSettings {
    /// `provider/name`, a bare name for OpenAI, or `local`. `None` is the default model.
    pub name: Option<String>,
    /// The roles that have a model of their own.
    pub roles: BTreeMap<Role, String>,
    /// Takes over a task whose model fails.
    pub fallback: Option<String>,
    /// All but OpenAI, whose settings follow.
    pub providers: Providers,
    /// With no final slash. `None` is OpenAI's own address.
    pub base_url: Option<String>,
    pub key: Option<ApiKey>,
    pub organization: Option<String>,
    /// `None` picks Responses for OpenAI's own address and Chat Completions for any other.
    pub api: Option<Api>,
    pub effort: Option<String>,
    /// How long the endpoint may stay silent.
    pub timeout: Duration,
    /// Old steps are compacted once they take about this many tokens.
    pub history_tokens: u32,
    /// Ask in the form made for small models. `None` goes by the model's size.
    pub compact: Option<bool>,
    /// Rows that replace or add to the built-in price table.
    pub prices: BTreeMap<String, Price>,
    pub local: LocalSettings,
}

/// Model servers on this machine. Addresses have no `/v1` and no final slash.
#[derive(Clone, Debug)]
pub struct LocalSettings {
    pub ollama: String,
    pub lm_studio: String,
    pub llama_server: String,
    /// The Ollama program, as a path or a name to look for.
    pub program: PathBuf,
    /// What `--model local` runs. `None` leaves the choice to us.
    pub model: Option<String>,
    /// The least context, in tokens, that a model on Ollama is given.
    pub context: u32,
    /// How long a local server may stay silent.
    pub timeout: Duration,
    /// A script that installs Ollama and builds a model, in place of the built-in one.
    pub installer: Option<PathBuf>,
}

/// A key that prints as nothing.
#[derive(Clone, PartialEq, Eq)]
pub struct ApiKey(pub String);

impl ApiKey {
    /// Drops the space that copying leaves around a key, and refuses what cannot go in a header.
    pub fn parse(text: &str) -> Result<Self, String> {
        let key = text.trim();
        if key.is_empty() || key.len() > 8192 || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err("must be one word of at most 8,192 ASCII characters, with no space or line break inside".into());
        }
        Ok(Self(key.into()))
    }
}

impl std::fmt::Debug for ApiKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("ApiKey")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Api {
    Chat,
    Responses,
    Messages,
}

/// Dollars for a million tokens.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: Usd,
    pub cached: Option<Usd>,
    pub cache_write: Option<Usd>,
    pub output: Usd,
    /// A prompt of more tokens than this is billed, whole, at the long rates.
    pub long_above: Option<u64>,
    /// The cache rates rise in proportion.
    pub long_input: Option<Usd>,
    pub long_output: Option<Usd>,
    /// The most tokens of a prompt.
    pub context: Option<u64>,
}

impl Price {
    pub fn is_free(&self) -> bool {
        let rates =
            [Some(self.input), self.cached, self.cache_write, Some(self.output), self.long_input, self.long_output];
        rates.into_iter().flatten().all(|rate| rate.nanos == 0)
    }
}

#[derive(Clone, Debug)]
pub struct BrowserSettings {
    pub path: Option<PathBuf>,
    pub headed: bool,
    pub args: Vec<String>,
    /// The folder of a profile that outlasts the run.
    pub profile: Option<PathBuf>,
    /// A browser to attach to, in place of launching one: from `--cdp` or `--grid`.
    pub cdp: Option<Remote>,
    pub downloads: PathBuf,
    /// The only files that may be uploaded, as absolute paths.
    pub files: Vec<PathBuf>,
    /// Text below the viewport is added until the page text has about this many tokens.
    pub page_tokens: u32,
    /// Read text in canvases and large images, where tesseract is installed.
    pub ocr: bool,
    pub readers: Vec<SiteReader>,
    /// What may be typed but never shown. All else that masks shares this handle.
    pub secrets: Secrets,
    /// Those of `Extensions`, for what the browser reads and pictures.
    pub filters: Filters,
}

impl BrowserSettings {
    /// Whether a person can use the browser directly.
    pub fn has_window(&self) -> bool {
        self.headed || matches!(self.cdp, Some(Remote::Auto | Remote::Endpoints(_)))
    }
}

#[derive(Clone, Debug, Default)]
pub struct SiteSettings {
    pub allow_private: bool,
    pub allow: Vec<String>,
    pub block: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct ScreenSettings {
    pub graphics: Graphics,
    pub mouse: bool,
    /// Ring when a decision or an answer is due.
    /// Unset, it rings only for a question.
    pub bell: Option<bool>,
}

/// How the preview is drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Graphics {
    /// Ask the terminal.
    #[default]
    Auto,
    Kitty,
    Iterm2,
    Sixel,
    Blocks,
    Off,
}
