//! MiniWoB++: each page with each seed is a task, whose instruction and reward come from the page.

mod fetch;
mod wheel;

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Component, Path, PathBuf},
    sync::{Arc, OnceLock},
};

use axum::{
    Router,
    extract::State,
    http::{StatusCode, Uri, header},
    response::{IntoResponse, Response},
    routing::post,
};
use color_eyre::eyre::{Result, WrapErr, eyre};
use tempfile::TempDir;

use super::{EvalTask, unreadable};
use crate::{agent::budget::StopSignal, demo::LoopbackServer};

const SCRIPT: &str = include_str!("../../../assets/eval/episode.js");
/// The episode's instruction, once it has begun.
pub const INSTRUCTION: &str = "instruction";
/// Some pages add their reward up from fractions.
pub const FULL_REWARD: f64 = 0.999_999;

/// The package's `html` folder.
pub struct MiniWobPages {
    root: PathBuf,
    _unpacked: Option<TempDir>,
}

/// One page's server. The seed is put into the page, and the reward is kept out of the agent's reach.
pub struct Episode {
    pub server: LoopbackServer,
    state: Arc<EpisodeState>,
}

struct EpisodeState {
    root: PathBuf,
    seed: u32,
    /// The first counts, so that no page can be tried twice.
    reward: OnceLock<f64>,
    stop_signal: StopSignal,
}

impl MiniWobPages {
    pub(super) fn tasks(&self, seeds: &[u32]) -> Result<Vec<EvalTask>> {
        let folder = self.root.join("miniwob");
        let files = fs::read_dir(&folder).wrap_err(unreadable(&folder))?;
        let name = |file: fs::DirEntry| Some(file.file_name().to_str()?.strip_suffix(".html")?.to_owned());
        let names: BTreeSet<_> = files.flatten().filter_map(name).collect();
        let seeds = BTreeSet::from_iter(seeds);
        let task = |name: &String, seed| EvalTask {
            id: format!("{name}--{seed}"),
            site: name.clone(),
            text: "(the page's instruction)".into(),
            url: Some(format!("/miniwob/{name}.html")),
            ..EvalTask::default()
        };
        let tasks: Vec<_> = names.iter().flat_map(|name| seeds.iter().map(move |seed| task(name, seed))).collect();
        if tasks.is_empty() { Err(eyre!("{} has no pages.", folder.display())) } else { Ok(tasks) }
    }

    pub(super) fn serve(&self, task: &EvalTask) -> io::Result<Episode> {
        let seed = task.id.rsplit("--").next().and_then(|seed| seed.parse().ok()).ok_or(io::ErrorKind::InvalidInput)?;
        let state = Arc::new(EpisodeState {
            root: self.root.clone(),
            seed,
            reward: OnceLock::new(),
            stop_signal: Arc::default(),
        });
        let router = Router::new().route("/reward", post(reward)).fallback(file).with_state(state.clone());
        Ok(Episode { server: LoopbackServer::start(0, router)?, state })
    }
}

impl Episode {
    pub fn reward(&self) -> Option<f64> {
        self.state.reward.get().copied()
    }

    /// Set when the page ends the episode.
    pub fn stop_signal(&self) -> StopSignal {
        self.state.stop_signal.clone()
    }
}

async fn reward(State(state): State<Arc<EpisodeState>>, uri: Uri) {
    if let Some(reward) = uri.query().and_then(|text| text.parse::<f64>().ok()).filter(|reward| reward.is_finite()) {
        let reward = state.reward.get_or_init(|| reward);
        state.stop_signal.get_or_init(|| format!("The page ended the episode, with a reward of {reward:.2}."));
    }
}

async fn file(State(state): State<Arc<EpisodeState>>, uri: Uri) -> Response {
    let path = Path::new(uri.path().trim_start_matches('/'));
    if !path.components().all(|part| matches!(part, Component::Normal(_))) {
        return StatusCode::NOT_FOUND.into_response();
    }
    let Ok(mut body) = tokio::fs::read(state.root.join(path)).await else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let kind = mime_guess::from_path(path).first_raw().unwrap_or("application/octet-stream");
    if kind == "text/html" && path.starts_with("miniwob") {
        body.extend(format!("<script data-seed=\"{}\">{SCRIPT}</script>", state.seed).bytes());
    }
    let kind = if kind.starts_with("text/") { format!("{kind}; charset=utf-8") } else { kind.into() };
    ([(header::CONTENT_TYPE, kind)], body).into_response()
}
