//! Looks for model servers that are already running on this machine.

use std::time::Duration;

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::ollama::Ollama;
use crate::{
    config::{
        LocalSettings,
        dialects::{self, Dialect},
    },
    model::{http, list, text},
    protocol::{FoundModel, printable},
};

/// Something else may hold a server's usual port and never answer.
pub const LIST_TIMEOUT: Duration = Duration::from_secs(3);
pub const MAX_MODELS: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Server {
    Ollama,
    LmStudio,
    #[serde(rename = "llama_server")]
    Llama,
}

const SERVERS: [Server; 3] = [Server::Ollama, Server::LmStudio, Server::Llama];

pub async fn all(settings: &LocalSettings) -> Vec<FoundModel> {
    let searches = SERVERS.map(|server| async move {
        let address = server.address(settings);
        let offer = move |model| FoundModel { server: server.name().into(), base_url: format!("{address}/v1"), model };
        server.models(address).await.into_iter().map(offer)
    });
    join_all(searches).await.into_iter().flatten().collect()
}

impl Server {
    pub fn of(found: &FoundModel) -> Option<Self> {
        SERVERS.into_iter().find(|server| server.name() == found.server)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Ollama => "Ollama",
            Self::LmStudio => "LM Studio",
            Self::Llama => "llama-server",
        }
    }

    pub fn dialect(self) -> &'static Dialect {
        match self {
            Self::Ollama => &dialects::OLLAMA,
            Self::LmStudio => &dialects::LM_STUDIO,
            Self::Llama => &dialects::LOCAL,
        }
    }

    pub fn address(self, settings: &LocalSettings) -> &str {
        match self {
            Self::Ollama => &settings.ollama,
            Self::LmStudio => &settings.lm_studio,
            Self::Llama => &settings.llama_server,
        }
    }

    /// The models that could drive a browser: none if the server is not there.
    pub async fn models(self, address: &str) -> Vec<String> {
        let names = match self {
            Self::Ollama => async { Some(Ollama::at(address).await.ok()?.usable_models().await) }.await,
            Self::LmStudio | Self::Llama => listed(address).await,
        };
        let fit = |name: &String| !name.is_empty() && !name.contains('\n') && printable(name) == *name;
        names.into_iter().flatten().filter(|name| fit(name) && !name.to_lowercase().contains("embed")).collect()
    }
}

async fn listed(address: &str) -> Option<Vec<String>> {
    let request = http::client(address).await.ok()?.get(format!("{address}/v1/models")).timeout(LIST_TIMEOUT);
    let answer: Value = request.send().await.ok()?.json().await.ok()?;
    Some(list(&answer["data"]).iter().take(MAX_MODELS).map(|model| text(&model["id"]).into()).collect())
}
