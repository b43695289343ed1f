//! The message box: it takes tasks, answers, secrets and slash commands.

mod draft;
mod mentions;
mod view;

use crossterm::event::KeyEvent;

use self::draft::Draft;
pub use self::view::Focus;
use super::{
    commands::{self, CommandHelp, SlashCommand},
    secret_text,
};
use crate::{
    config::{dialects, looks_like_key},
    protocol::{Action, Command, Level, Observation},
    ui::tui::{
        context::{Context, UiEffect},
        widgets::cycle,
    },
};

/// What Enter in the message box came to.
pub enum Submission {
    /// The box has dealt with it.
    Nothing,
    Blank,
    Message(String),
    Command(SlashCommand),
    /// The message stays in the box, to be sent once there is a model to read it.
    NeedsModel,
    /// It must reach neither the history nor a model.
    ApiKey(String),
}

#[derive(Default)]
pub struct MessageBox {
    draft: Draft,
    /// Present while a question asks for a secret: what was being written before.
    set_aside: Option<Draft>,
    /// The user chose the box over the waiting proposal, which an empty box otherwise gives way to.
    pub keeps_focus: bool,
}

impl MessageBox {
    pub fn is_empty(&self) -> bool {
        self.draft.field.is_empty()
    }

    /// The whole message, with its pastes unfolded.
    pub fn text(&self) -> String {
        self.draft.text()
    }

    pub fn set_text(&mut self, text: &str) {
        self.draft = Draft::new(text);
    }

    pub fn clear(&mut self) {
        self.draft = Draft::default();
    }

    pub fn insert(&mut self, text: &str) {
        self.draft.paths.clear();
        self.draft.field.insert(text);
    }

    pub fn key(&mut self, key: KeyEvent) {
        self.draft.key(key);
    }

    pub fn paste(&mut self, text: &str) {
        self.draft.paste(text);
    }

    /// The action that is being typed, even while it lacks its text.
    pub fn action(&self) -> Option<Action> {
        commands::command_line(&self.text()).and_then(commands::parse_partial_action)
    }

    /// A message must not be taken for a secret, nor half a secret be left to show.
    pub fn sync(&mut self, cx: &Context) {
        if cx.run.secret_for().is_some() {
            self.set_aside.get_or_insert_with(|| std::mem::take(&mut self.draft));
        } else if let Some(message) = self.set_aside.take() {
            self.draft = message;
        }
    }

    /// An action's tag means something else on another agent's page, perhaps a field that shows its text.
    pub fn agent_changed(&mut self, cx: &mut Context) {
        if self.action().is_some_and(|action| action.target().is_some()) {
            self.clear();
            cx.notify(Level::Warning, "Another agent's page is on show, so your action was cleared.");
        }
    }

    /// In a new document, the tag of a password field may name a field that shows its text.
    pub fn page_changed(&mut self, old: &Observation, cx: &mut Context) {
        let message = self.set_aside.as_mut().unwrap_or(&mut self.draft);
        if cx.page().is_some_and(|new| new.document != old.document) && message.secret_start(Some(old)).is_some() {
            *message = Draft::default();
            cx.notify(Level::Warning, "The page changed, so the hidden text was cleared.");
        }
    }

    /// The origin that the box holds a secret for. While the user has taken over, it takes commands too.
    pub fn secret_origin<'a>(&self, cx: &'a Context) -> Option<&'a str> {
        cx.run.secret_for().filter(|_| !(cx.run.paused && self.draft.field.text().starts_with('/')))
    }

    pub fn open_editor(&self, cx: &mut Context) {
        match self.secret_start(cx) {
            Some(_) => cx.notify(Level::Warning, "Hidden text is not handed to an editor, which would store it."),
            None => cx.request(UiEffect::Editor(self.text())),
        }
    }

    pub fn lists_commands(&self, cx: &Context) -> bool {
        !self.completions(cx).is_empty()
    }

    /// The completions of the `@path` that is being typed.
    pub fn paths(&self, cx: &Context) -> &[String] {
        if self.secret_origin(cx).is_some() { &[] } else { &self.draft.paths }
    }

    pub fn complete_path(&mut self) {
        self.draft.complete_path();
    }

    /// Moves through the listed commands or paths, or else through the lines and then the history.
    pub fn move_selection(&mut self, by: isize, cx: &Context) {
        match self.completions(cx).len() + self.paths(cx).len() {
            0 => self.draft.recall(&cx.history, by),
            count => self.draft.selected = cycle(self.draft.selected, by, count),
        }
    }

    /// Fills in the selected command, and says whether the text is ready to submit.
    pub fn complete_command(&mut self, cx: &Context) -> bool {
        let Some(command) = self.completions(cx).into_iter().nth(self.draft.selected) else { return true };
        self.set_text(&format!("/{} ", command.name));
        !command.needs_arguments
    }

    pub fn submit(&mut self, cx: &mut Context) -> Submission {
        if self.secret_origin(cx).is_some() {
            let text = std::mem::take(&mut self.draft).text().trim_end_matches('\n').to_owned();
            cx.send(if text.trim().is_empty() { Command::Resume } else { Command::Say { text } });
            return Submission::Nothing;
        }
        if !self.complete_command(cx) {
            return Submission::Nothing;
        }
        let text = self.text().trim().to_owned();
        let submission = match commands::command_line(&text).map(|line| commands::parse(line, cx.page())) {
            None if text.is_empty() => return Submission::Blank,
            None if is_only_a_key(&text) && cx.run.question.is_none() => Submission::ApiKey(text.clone()),
            Some(Ok(SlashCommand::Send(Command::SetModel { model }))) if looks_like_key(&model) => {
                Submission::ApiKey(model)
            }
            None if cx.run.setup.is_some() => return Submission::NeedsModel,
            None => {
                mentions::files(&self.draft.field.text())
                    .into_iter()
                    .for_each(|path| cx.send(Command::AttachFile { path }));
                Submission::Message(text.clone())
            }
            Some(Ok(command)) => Submission::Command(command),
            Some(Err(error)) => {
                cx.notify(Level::Error, error.to_string());
                return Submission::Nothing;
            }
        };
        let is_secret = match submission {
            Submission::Message(_) => false,
            Submission::ApiKey(_) => true,
            _ => secret_text::starts_at(&text, cx.page()).is_some(),
        };
        if !is_secret {
            cx.history.add(&text);
        }
        self.clear();
        submission
    }

    /// Where the secret text in the box starts, if it has any.
    fn secret_start(&self, cx: &Context) -> Option<usize> {
        self.secret_origin(cx).map(|_| 0).or_else(|| self.draft.secret_start(cx.page()))
    }

    fn completions(&self, cx: &Context) -> Vec<CommandHelp> {
        if self.draft.is_recalled(&cx.history) || self.secret_origin(cx).is_some() {
            return Vec::new();
        }
        commands::completions(&self.draft.field.text())
    }
}

fn is_only_a_key(text: &str) -> bool {
    dialects::of_key(text).is_some() && !text.contains(char::is_whitespace)
}
