//! Makes a model ready on Ollama: the program, the server, the model and its context.

use std::{
    path::PathBuf,
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

use super::{
    ChildProcess, Model, NoModel, Server, SetupDialog, bundle, free_model,
    installer::{self, InstallJob},
    ollama::{Ollama, same_name},
};
use crate::{
    config::{Settings, is_loopback},
    platform,
    protocol::SetupState,
};

/// `docs/models.md` says why this one.
pub const RECOMMENDED: &str = "qwen3.5:4b";
/// What the installer builds where Ollama's library cannot be reached.
pub const FALLBACK: &str = "smollm3";
const FALLBACK_OFFER: &str = "Ollama's library cannot be reached. Build SmolLM3-3B from Hugging Face instead (6.2 GB to \
     download, 1.8 GB kept)? It is a weak model that often picks the wrong element.";
const START_TIMEOUT: Duration = Duration::from_secs(60);

/// `wanted` is a model's name, or `None` for whatever `--model local` means.
pub async fn prepare(
    settings: &Settings,
    wanted: Option<&str>,
    dialog: &mut SetupDialog<'_>,
) -> Result<Model, NoModel> {
    let local = &settings.model.local;
    let ollama = Ollama::at(&local.ollama).await?;
    let server = match ollama.models().await {
        Some(_) => None,
        None => Some(start(settings, &ollama, dialog).await?),
    };
    let name = acquire(settings, &ollama, wanted.or(local.model.as_deref()), dialog).await?;
    let mut model = free_model(settings, Server::Ollama, &name);
    let fit = async {
        let details = ollama.details(&name).await.map_err(|cause| format!("Could not load {name}: {cause}."))?;
        if !details.calls_tools {
            return Err(format!("{name} cannot call tools, so it cannot drive a browser."));
        }
        if details.context.or(server.as_ref().map(|_| local.context)).is_some_and(|tokens| tokens >= local.context) {
            return Ok(name.clone());
        }
        let copy = ollama.with_context(&name, local.context).await;
        copy.map_err(|cause| format!("Could not give {name} a context of {} tokens: {cause}.", local.context))
    };
    model.options.model = dialog.during(&format!("Preparing {name}"), fit).await??;
    if same_name(&name, RECOMMENDED) {
        // Thinking before each click would take minutes without a GPU.
        model.options.effort.get_or_insert_with(|| "none".into());
    }
    if same_name(&name, FALLBACK) {
        // A model this small has no accuracy to spare for variety.
        model.options.temperature = Some(0.2);
        model.caveats.push(format!(
            "SmolLM3-3B is a weak model: it often picks the wrong element, so expect to correct it. For a better \
             one, set a key, or run `ollama pull {RECOMMENDED}`."
        ));
    }
    model.context = Some(local.context.into());
    model.server = server;
    Ok(model)
}

async fn start(settings: &Settings, ollama: &Ollama, dialog: &mut SetupDialog<'_>) -> Result<ChildProcess, NoModel> {
    let local = &settings.model.local;
    if !is_loopback(&local.ollama) {
        return Err(format!("No Ollama answers at {}. Start it there, or unset OLLAMA_HOST.", local.ollama).into());
    }
    let program = program(settings, dialog).await?;
    tracing::info!("starting Ollama");
    let log = settings.folders.data.join("ollama.log");
    let spawn = || {
        platform::private_folder(&settings.folders.data)?;
        let output = platform::private_file().write(true).create(true).truncate(true).open(&log)?;
        let mut command = ChildProcess::command(&program);
        command.arg("serve").env("OLLAMA_HOST", &local.ollama).env("OLLAMA_CONTEXT_LENGTH", local.context.to_string());
        command.env("OLLAMA_NO_CLOUD", "1").stdout(output.try_clone()?).stderr(output);
        ChildProcess::spawn(command)
    };
    let mut server =
        spawn().map_err(|error| format!("Could not start Ollama with its log in {}: {error}.", log.display()))?;
    let answering = async {
        while ollama.models().await.is_none() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    let ready = async {
        tokio::select! {
            waited = tokio::time::timeout(START_TIMEOUT, answering) => waited.is_ok(),
            _ = server.child.wait() => false,
        }
    };
    if dialog.during("Starting Ollama", ready).await? {
        return Ok(server);
    }
    let logged = tokio::fs::read_to_string(&log).await.unwrap_or_default();
    let last = logged.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("nothing");
    Err(format!("Ollama did not start. Its log, {}, ends with: {last}", log.display()).into())
}

async fn program(settings: &Settings, dialog: &mut SetupDialog<'_>) -> Result<PathBuf, NoModel> {
    let local = &settings.model.local;
    let find = || bundle::find_ollama(settings);
    if find().is_none() && bundle::has_installer(local) {
        dialog
            .confirm("Ollama, which runs local models, is not installed. Download it (up to 2 GB) and install it?")
            .await?;
        installer::run(InstallJob::Ollama, settings, dialog).await?;
    }
    let advice = "Install Ollama (https://ollama.com/download).";
    Ok(find()
        .ok_or_else(|| format!("Ollama is not running, and {} was not found. {advice}", local.program.display()))?)
}

/// Returns the name of a model that Ollama now holds.
async fn acquire(
    settings: &Settings,
    ollama: &Ollama,
    wanted: Option<&str>,
    dialog: &mut SetupDialog<'_>,
) -> Result<String, NoModel> {
    let held = ollama.models().await.unwrap_or_default();
    let holds = |name| held.iter().any(|model| same_name(model, name));
    let name = wanted.unwrap_or(RECOMMENDED);
    if holds(name) {
        return Ok(name.into());
    }
    if wanted.is_none() && holds(FALLBACK) && ollama.usable_models().await.iter().all(|one| same_name(one, FALLBACK)) {
        return Ok(FALLBACK.into());
    }

    let size = if same_name(name, RECOMMENDED) { " It takes 3.4 GB of disk." } else { "" };
    dialog.confirm(&format!("Download {name} with Ollama?{size}")).await?;
    let what = format!("Downloading {name}");
    let report = dialog.report;
    let received = AtomicU64::new(0);
    let pull = ollama.pull(name, |done, total| {
        if received.swap(done, Ordering::Relaxed) != done {
            report(SetupState::Working { what: what.clone(), done, total });
        }
    });
    let Err(cause) = dialog.during(&what, pull).await? else { return Ok(name.into()) };

    // A download that had begun is better resumed, and an old Ollama better upgraded.
    let unreachable = wanted.is_none() && received.into_inner() == 0 && !cause.needs_upgrade();
    match bundle::has_installer(&settings.model.local) {
        _ if unreachable && holds(FALLBACK) => {}
        true if unreachable => {
            dialog.confirm(FALLBACK_OFFER).await?;
            installer::run(InstallJob::Smollm3, settings, dialog).await?;
        }
        _ => return Err(format!("Could not download {name}: {cause}.").into()),
    }
    Ok(FALLBACK.into())
}
