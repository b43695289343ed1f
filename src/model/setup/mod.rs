//! Gets from settings to a model that is ready, asking the user where that is needed.

mod bundle;
mod child_process;
mod dialogue;
mod discover;
mod endpoint;
mod installer;
mod local;
mod named;
mod ollama;
mod probe;
mod stored;
#[cfg(test)]
mod tests;

use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::{DEFAULT_MODEL, Model, ModelError};
use crate::{
    config::{
        ApiKey, Provider, Role, Settings,
        dialects::{DIALECTS, LOCAL, OPENAI},
    },
    protocol::{FoundModel, ModelChoice, SetupState, printable, shorten},
};
pub use child_process::ChildProcess;
use dialogue::{Dialogue, Stop};
use discover::Server;
pub use endpoint::{endpoint, keep_endpoint};
pub use named::check;
pub use probe::{Probed, probe};
use stored::Remembered;

/// Returns at once, with no report and no I/O, where the settings already name a usable model.
/// Otherwise reports each state and takes choices until there is a model, or `choices` closes.
pub async fn obtain(
    settings: &Settings,
    choices: mpsc::UnboundedReceiver<ModelChoice>,
    report: impl Fn(SetupState) + Send + Sync,
) -> Option<Model> {
    let mut dialogue = Dialogue { choices, report: &report };
    let mut attempt = unasked(settings, settings.model.for_role(Role::Executor), &mut dialogue).await;
    loop {
        let problem = match attempt {
            Ok(model) => return Some(model),
            Err(Stop::Closed) => return None,
            Err(Stop::Undecided) => None,
            Err(Stop::Problem(problem)) => Some(shorten(&printable(&problem), 600).into_owned()),
        };
        let found = discover::all(&settings.model.local).await;
        report(SetupState::Choosing { found: found.clone(), problem });
        let choice = dialogue.choices.recv().await?;
        attempt = chosen(settings, choice, &found, &mut dialogue).await;
    }
}

/// The model called `name`, or else the settings' own, where that needs no question.
pub async fn open(settings: &Settings, name: Option<&str>) -> Result<Model, ModelError> {
    // Nobody answers, and nobody has left either: that would stop the start of a server.
    let (nobody, choices) = mpsc::unbounded_channel();
    let asked = Mutex::new(None);
    let report = |state| {
        if let SetupState::Confirming { question } = state {
            *asked.lock() = Some(question);
            _ = nobody.send(ModelChoice::Cancel);
        }
    };
    let name = name.or(settings.model.for_role(Role::Executor));
    let opened = unasked(settings, name, &mut Dialogue { choices, report: &report }).await;
    opened.map_err(|stop| {
        ModelError::new(match (stop, asked.into_inner()) {
            (Stop::Problem(problem), _) => shorten(&printable(&problem), 600).into(),
            (_, Some(question)) => {
                format!("That needs an answer to \"{question}\" Start the app with that --model once.")
            }
            _ => "No model is ready. Set a key, or choose one in the app.".to_owned(),
        })
    })
}

/// The model called `name`, or else the one that follows from the settings or from an earlier start's choice.
async fn unasked(settings: &Settings, name: Option<&str>, dialogue: &mut Dialogue<'_>) -> Result<Model, Stop> {
    match name {
        Some(name) => named::open(settings, name, dialogue).await,
        None if named::has_openai(settings) => named::open(settings, DEFAULT_MODEL, dialogue).await,
        None => match stored::recall(&settings.folders)? {
            Some(Remembered::Local) => local::prepare(settings, None, dialogue).await,
            Some(Remembered::Served { server, model }) => served(settings, server, &model, dialogue).await,
            None => Err(Stop::Undecided),
        },
    }
}

async fn chosen(
    settings: &Settings,
    choice: ModelChoice,
    offered: &[FoundModel],
    dialogue: &mut Dialogue<'_>,
) -> Result<Model, Stop> {
    let folders = &settings.folders;
    let (mut model, kept) = match choice {
        ModelChoice::Key { key } => {
            let key = ApiKey::parse(&key).map_err(|problem| format!("A key {problem}."))?;
            if let Some(other) = DIALECTS.iter().find(|it| it.key_prefix.is_some_and(|start| key.0.starts_with(start)))
            {
                let (name, variable) = (other.name, other.key_variables[0]);
                let advice = format!("Set {variable} to it, and start with --model {name}/NAME.");
                return Err(format!("That is a key for {name}, and a pasted key goes to OpenAI. {advice}").into());
            }
            let kept = stored::keep_key(folders, &key);
            let mut settings = settings.clone();
            settings.model.key = Some(key);
            // A pasted key is OpenAI's, and must not go to any other address.
            settings.model.base_url = None;
            let is_openais =
                |name: &&str| !name.eq_ignore_ascii_case(LOCAL.name) && settings.model.split(name).0 == OPENAI.name;
            let name = settings.model.for_role(Role::Executor).filter(is_openais).unwrap_or(DEFAULT_MODEL);
            (named::open(&settings, name, dialogue).await?, kept)
        }
        ModelChoice::Local => {
            (local::prepare(settings, None, dialogue).await?, stored::remember(folders, Remembered::Local))
        }
        ModelChoice::Found(found) => {
            let server = Server::of(&found).filter(|_| offered.contains(&found));
            let server = server.ok_or_else(|| format!("{} is not one of the models that were found.", found.model))?;
            let model = served(settings, server, &found.model, dialogue).await?;
            (model, stored::remember(folders, Remembered::Served { server, model: found.model }))
        }
        ModelChoice::Download | ModelChoice::Cancel => return Err(Stop::Undecided),
    };
    if let Err(error) = kept {
        model.caveats.push(format!("This choice could not be saved in {}: {error}.", folders.config.display()));
    }
    Ok(model)
}

async fn served(settings: &Settings, server: Server, name: &str, dialogue: &mut Dialogue<'_>) -> Result<Model, Stop> {
    if server == Server::Ollama {
        return local::prepare(settings, Some(name), dialogue).await;
    }
    let address = server.address(&settings.model.local);
    if !server.models(address).await.iter().any(|model| ollama::same_name(model, name)) {
        return Err(format!("{} at {address} no longer serves {name}.", server.name()).into());
    }
    Ok(free_model(settings, server, name))
}

/// A model on a server of this machine, which gets no key and costs nothing.
fn free_model(settings: &Settings, server: Server, name: &str) -> Model {
    let local = &settings.model.local;
    Model::new(settings, Provider::found(server.dialect(), server.address(local), local), name)
}
