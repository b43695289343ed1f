//! What a bare `/model` opens: the models with their prices, to filter and pick from.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::{Frame, layout::Rect};

use super::key_entry::KeyEntry;
use crate::{
    config::{
        Price,
        dialects::{LOCAL, OPENAI},
        looks_like_key,
    },
    protocol::{Command, Level, ModelChoice, Usd},
    store::cost::prices::{self, BUILT_IN, MAKERS, Table, USUAL},
    ui::tui::{
        context::Context,
        keys::{self, key_hints},
        screen::{Screen, Transition},
        terminal::Paste,
        widgets::{ACCENT, DIM, PLAIN, Row, TextField, Window, clip, cycle, draw_rows, list_row, span},
    },
};

const NAME_WIDTH: usize = 34;
const MAX_LISTED: usize = 14;

pub struct ModelList {
    models: Vec<ListedModel>,
    filter: TextField,
    selected: usize,
    key_entry: Option<KeyEntry>,
}

struct ListedModel {
    name: String,
    price: Option<Price>,
    /// It is listed with no filter.
    is_usual: bool,
    needs_key: bool,
}

enum ListEntry<'a> {
    Model(&'a ListedModel),
    /// The filter's text, as a model's name.
    Typed(String),
    Key,
}

impl ModelList {
    /// The current model comes first, and then those that have a key.
    pub fn new(cx: &Context) -> Self {
        // A run in another process has keys of its own.
        let settings = cx.model_settings.clone().filter(|_| !cx.is_attached()).map(|(mut settings, folders)| {
            settings.add_pasted_keys(&folders);
            settings
        });
        let no_prices = Table::new();
        let own_prices = settings.as_ref().map_or(&no_prices, |settings| &settings.prices);
        let needs_key = |name: &str| {
            settings.as_ref().is_some_and(|settings| match settings.split(name).0 {
                _ if name == LOCAL.name || cx.run.model.as_deref() == Some(name) => false,
                provider if provider == OPENAI.name => settings.key.is_none() && settings.base_url.is_none(),
                provider => settings.provider(&provider).is_err(),
            })
        };
        let usual = cx.run.model.as_deref().into_iter().chain(USUAL.iter().copied()).chain([LOCAL.name]);
        let sold =
            BUILT_IN.keys().filter(|name| name.starts_with("groq/") || MAKERS.iter().any(|it| name.starts_with(*it)));
        let others = sold.map(|name| (name.strip_prefix("openai/").unwrap_or(name), false));
        let mut models = Vec::<ListedModel>::new();
        for (name, is_usual) in usual.map(|name| (name, true)).chain(others) {
            if models.iter().all(|listed| listed.name != name) {
                let price = if name == LOCAL.name { Some(Price::default()) } else { prices::find(name, own_prices) };
                models.push(ListedModel { name: name.into(), price, is_usual, needs_key: needs_key(name) });
            }
        }
        models.sort_by_key(|model| model.needs_key);
        Self { models, filter: TextField::default(), selected: 0, key_entry: None }
    }

    /// For a key that was put where a message or a model's name goes.
    pub fn with_key(key: &str, cx: &Context) -> Self {
        let mut list = Self::new(cx);
        list.key_entry.insert(KeyEntry::default()).paste(key);
        list
    }

    fn entries(&self) -> Vec<ListEntry<'_>> {
        let typed = self.filter.text().trim().to_owned();
        let words = typed.to_lowercase();
        let fits = |model: &&ListedModel| match typed.is_empty() {
            true => model.is_usual,
            false => words.split_whitespace().all(|word| model.name.to_lowercase().contains(word)),
        };
        let mut listed: Vec<_> = self.models.iter().filter(fits).collect();
        listed.sort_by_key(|model| model.name != typed);
        let is_listed = listed.first().is_some_and(|model| model.name == typed);
        let last =
            if typed.is_empty() { Some(ListEntry::Key) } else { (!is_listed).then_some(ListEntry::Typed(typed)) };
        listed.into_iter().map(ListEntry::Model).chain(last).collect()
    }

    fn pick(&mut self, cx: &mut Context) -> Transition {
        let key_entry = match self.entries().into_iter().nth(self.selected) {
            Some(ListEntry::Model(ListedModel { name, needs_key: true, .. })) => {
                let (provider, model) = name.split_once('/').unwrap_or((OPENAI.name, name));
                KeyEntry::for_model(provider, model)
            }
            Some(ListEntry::Model(ListedModel { name, .. })) => return switch_to(name.clone(), cx),
            Some(ListEntry::Typed(name)) => return switch_to(name, cx),
            Some(ListEntry::Key) | None => KeyEntry::default(),
        };
        self.key_entry = Some(key_entry);
        Transition::Stay
    }

    /// A key must be neither shown nor sent as a model's name, which the journal keeps.
    fn after_typing(&mut self) {
        self.selected = 0;
        let typed = self.filter.text();
        if looks_like_key(&typed) {
            self.key_entry.get_or_insert_default().paste(&typed);
            self.filter = TextField::default();
        }
    }

    fn rows(&self, window: &Window, cx: &Context) -> Vec<Row> {
        let width = window.inner_width();
        let filter = [span("› ", ACCENT), span(self.filter.text(), PLAIN), span(" ", PLAIN.reversed())];
        let heading = format!("  {:NAME_WIDTH$}{:>7}{:>7}{:>7}", "$ for a million tokens", "input", "cached", "output");
        let room = window.max_rows().saturating_sub(2).clamp(1, MAX_LISTED);
        let entries = self.entries();
        let shown = entries.iter().enumerate().skip((self.selected + 1).saturating_sub(room)).take(room);
        let mut rows = vec![clip(&filter, width), clip(&[span(heading, DIM)], width)];
        rows.extend(shown.map(|(index, entry)| {
            let (name, detail) = entry.columns(cx);
            list_row(&name, &detail, index == self.selected, width)
        }));
        // As many whatever the filter, so that the window does not jump.
        rows.resize(room + 2, Row::default());
        rows
    }
}

fn switch_to(model: String, cx: &mut Context) -> Transition {
    // Only the search for a first model can ask whether to download one.
    let may_ask = model == LOCAL.name && cx.run.setup.is_some();
    cx.send(if may_ask { Command::ChooseModel { model: ModelChoice::Local } } else { Command::SetModel { model } });
    Transition::Close
}

impl ListEntry<'_> {
    fn columns(&self, cx: &Context) -> (String, String) {
        let model = match self {
            Self::Model(model) => model,
            Self::Typed(name) => return (format!("Use \"{name}\""), String::new()),
            Self::Key => return ("Paste an API key".into(), String::new()),
        };
        let rate = |rate: Usd| format!("{:>7}", f64::from(rate));
        let rates = match &model.price {
            Some(price) if price.is_free() => format!("{:>21}", "free"),
            Some(price) => [price.input, price.cached.unwrap_or(price.input), price.output].map(rate).concat(),
            None => format!("{:>21}", ""),
        };
        let note = match model.needs_key {
            true => "  needs a key",
            false if cx.run.model.as_ref() == Some(&model.name) => "  in use",
            false => "",
        };
        (format!("{:NAME_WIDTH$}{rates}", model.name), note.into())
    }
}

impl Screen for ModelList {
    fn key(&mut self, key: KeyEvent, cx: &mut Context) -> Transition {
        if cx.handle_global_key(key) {
            return Transition::Stay;
        }
        if let Some(entry) = &mut self.key_entry {
            if keys::is_dismissal(key) {
                self.key_entry = None;
            } else if entry.key(key, cx) {
                cx.notify(Level::Info, "Checking the key…");
                return Transition::Close;
            }
            return Transition::Stay;
        }
        match key.code {
            _ if keys::is_dismissal(key) => return Transition::Close,
            KeyCode::Enter => return self.pick(cx),
            KeyCode::Up => self.selected = cycle(self.selected, -1, self.entries().len()),
            KeyCode::Down | KeyCode::Tab => self.selected = cycle(self.selected, 1, self.entries().len()),
            _ => {
                self.filter.key(key);
                self.after_typing();
            }
        }
        Transition::Stay
    }

    fn paste(&mut self, paste: Paste, cx: &mut Context) {
        match (paste, &mut self.key_entry) {
            (Ok(text), Some(entry)) => entry.paste(&text),
            (Ok(text), None) => {
                self.filter.insert_one_line(&text);
                self.after_typing();
            }
            (Err(error), _) => cx.notify(Level::Error, error.to_string()),
        }
    }

    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Context) {
        let window = Window::new(area, 76);
        let (rows, hints) = match &self.key_entry {
            Some(entry) => entry.view(window.inner_width()),
            None => {
                let hints = [("↑↓", "move"), ("type", "to filter, or any name"), ("Enter", "use it"), ("Esc", "back")];
                (self.rows(&window, cx), key_hints(&hints))
            }
        };
        let inside = window.draw(frame, "Models", hints, rows.len());
        draw_rows(frame, inside, rows);
    }
}
