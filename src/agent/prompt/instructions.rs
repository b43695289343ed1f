//! One agent's instructions: a template filled in for this run, kept in step with the user's prompt files.

use std::path::PathBuf;

use super::template::{self, FILES, Template};
use crate::{
    config::Settings,
    protocol::{Level, PromptFill, PromptVersion},
    store::journal::Recorder,
};

pub struct Instructions {
    /// The filled-in template, unless the user has edited it in the debugger.
    text: String,
    template: Template,
    fill: PromptFill,
    /// Where the executor's files are read again before each step. Other instructions stay as they were at the start.
    folder: Option<PathBuf>,
    /// What was last wrong with the files, so that it is reported once.
    problem: Option<String>,
}

impl Instructions {
    pub fn of_executor(settings: &Settings) -> Self {
        let folder = settings.folders.prompts();
        let template = Template::load(&folder).unwrap_or_else(|_| Template::built_in());
        let extras = given_files(&settings.browser.files.given_paths()) + &settings.browser.secrets.prompt_lines();
        let fill = PromptFill { date: today(), extras };
        Self { text: template.render(&fill), template, fill, folder: Some(folder), problem: None }
    }

    /// `text` may use `{{date}}` and `{{page}}`. The journal names `source` as where it came from.
    pub fn fixed(settings: &Settings, text: &str, source: &'static str) -> Self {
        let Self { template, fill, .. } = Self::of_executor(settings);
        let template = Template::new(text, &template.guide, source);
        Self { text: template.render(&fill), template, fill, folder: None, problem: None }
    }

    pub fn of_planner(settings: &Settings) -> Self {
        let (name, built_in) = FILES[2];
        let own = template::read(&settings.folders.prompts().join(name));
        let problem = own.as_ref().err().map(|problem| format!("{problem} The built-in one is used."));
        Self { problem, ..Self::fixed(settings, own.ok().flatten().as_deref().unwrap_or(built_in), "planner") }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn replace(&mut self, text: String) {
        self.text = text;
    }

    /// Reads the files again. If they have changed, they replace the text, even an edited one.
    pub fn reload(&mut self, recorder: &Recorder) {
        let Some(folder) = &self.folder else {
            self.problem.take().inspect(|problem| recorder.notice(Level::Warning, problem));
            return;
        };
        let loaded = Template::load(folder).map_err(|error| error.to_string());
        let reported = std::mem::replace(&mut self.problem, loaded.clone().err());
        match loaded {
            Ok(template) => {
                if std::mem::replace(&mut self.template, template).version() != self.template.version() {
                    self.text = self.template.render(&self.fill);
                    recorder.notice(Level::Info, format!("The prompt is now version {}.", self.template.version()));
                }
            }
            Err(problem) if reported.as_ref() == Some(&problem) => {}
            Err(problem) => {
                recorder.notice(Level::Warning, format!("{problem} Prompt {} stays in use.", self.template.version()));
            }
        }
    }

    pub fn version(&self) -> PromptVersion {
        let is_edited = self.text != self.template.render(&self.fill);
        let edited = is_edited.then(|| self.template.inferred_from(&self.text, &self.fill));
        let template = edited.as_ref().unwrap_or(&self.template);
        PromptVersion { version: template.version(), source: template.source.into(), fill: self.fill.clone() }
    }
}

/// The local date as prompts give it.
pub fn today() -> String {
    chrono::Local::now().format("%A %Y-%m-%d").to_string()
}

pub fn given_files(files: &[PathBuf]) -> String {
    files.iter().map(|file| format!("\nYou may read or upload the file {}", file.display())).collect()
}
