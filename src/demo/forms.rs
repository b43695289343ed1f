//! The forms in `assets/demo/services/forms.toml`: what each step shows, and what it accepts.

use std::{collections::BTreeMap, sync::LazyLock};

use maud::{Markup, html};
use serde::Deserialize;

use super::template::template;

/// What was entered, by the field's name. A box that is not ticked is absent.
pub type FormValues = BTreeMap<String, String>;

#[derive(Deserialize)]
pub struct ServiceForm {
    pub id: String,
    pub title: String,
    button: String,
    pub receipt: String,
    #[serde(default)]
    pub remembers: bool,
    steps: Vec<FormStep>,
}

#[derive(Deserialize)]
struct FormStep {
    about: String,
    fields: Vec<FormField>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct FormField {
    name: String,
    label: String,
    kind: FieldKind,
    options: Vec<String>,
    /// What it holds at first.
    value: Option<String>,
    /// It takes exactly this many digits, which the page says only after a mistake.
    digits: Option<usize>,
    /// A box that has to be ticked.
    must: bool,
    /// Values that are turned down, each with the reason.
    refuse: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum FieldKind {
    #[default]
    Text,
    Email,
    Date,
    Number,
    Lines,
    Radio,
    Box,
}

/// What follows when a step is submitted.
pub enum StepResult {
    Invalid { step: usize, problem: String },
    Continue(usize),
    Finished,
}

#[derive(Deserialize)]
struct FormsFile {
    forms: Vec<ServiceForm>,
}

static FILE: LazyLock<FormsFile> = LazyLock::new(|| {
    toml::from_str(include_str!("../../assets/demo/services/forms.toml")).expect("the built-in forms are valid")
});

pub fn form(id: &str) -> Option<&'static ServiceForm> {
    FILE.forms.iter().find(|form| form.id == id)
}

impl ServiceForm {
    /// What its fields hold at first, from `step` on.
    pub fn defaults(&self, step: usize) -> FormValues {
        let fields = self.steps.iter().skip(step).flat_map(|step| &step.fields);
        fields.filter_map(|field| Some((field.name.clone(), field.value.clone()?))).collect()
    }

    /// Checks every step up to the one that was sent, since earlier ones come back in hidden fields.
    pub fn validate(&self, sent: usize, values: &FormValues) -> StepResult {
        let problem = |step: &FormStep| step.fields.iter().find_map(|field| field.problem(field.value_in(values)));
        let reached = sent.min(self.steps.len() - 1);
        match self.steps[..=reached].iter().enumerate().find_map(|(at, step)| Some((at, problem(step)?))) {
            Some((step, problem)) => StepResult::Invalid { step, problem },
            None if reached + 1 < self.steps.len() => StepResult::Continue(reached + 1),
            None => StepResult::Finished,
        }
    }

    /// Its filled fields as `name=value`, in the form's order.
    pub fn summary(&self, values: &FormValues) -> String {
        let fields = self.steps.iter().flat_map(|step| &step.fields).map(|field| (&field.name, field.value_in(values)));
        let filled = fields.filter(|(_, value)| !value.is_empty());
        filled.map(|(name, value)| format!("{name}={}", value.trim_end_matches('.'))).collect::<Vec<_>>().join(", ")
    }

    pub fn render(&self, step: usize, values: &FormValues) -> Markup {
        let fields = html! {
            @for field in self.steps[..step].iter().flat_map(|step| &step.fields) {
                input type="hidden" name=(field.name) value=(field.value_in(values));
            }
            @for field in &self.steps[step].fields { (field.render(field.value_in(values))) }
        };
        template!(
            "services/form",
            id = self.id,
            title = self.title,
            about = self.steps[step].about,
            step = step,
            fields = fields,
            button = if step + 1 < self.steps.len() { "Next" } else { &self.button },
        )
    }
}

impl FormField {
    fn value_in<'a>(&self, values: &'a FormValues) -> &'a str {
        values.get(&self.name).map_or("", |value| value.trim())
    }

    fn problem(&self, value: &str) -> Option<String> {
        let label = &self.label;
        let has_digits = |count| value.len() == count && value.bytes().all(|byte| byte.is_ascii_digit());
        match self.digits {
            _ if self.kind == FieldKind::Box => (self.must && value.is_empty()).then(|| format!("Tick “{label}”.")),
            _ if value.is_empty() => Some(format!("Fill in “{label}”.")),
            Some(count) if !has_digits(count) => Some(format!("“{label}” takes {count} digits and nothing else.")),
            _ if !self.options.is_empty() && !self.options.iter().any(|option| option == value) => {
                Some(format!("Choose “{label}” from its list."))
            }
            _ => self.refuse.get(value).cloned(),
        }
    }

    fn render(&self, value: &str) -> Markup {
        let Self { name, label, options, .. } = self;
        let tick = |kind: &str, label: &str, own: &str| {
            html! { label { input type=(kind) name=(name) value=(own) checked[own == value]; " " (label) } }
        };
        let input = |kind: &str| html! { input type=(kind) name=(name) value=(value); };
        let control = match self.kind {
            FieldKind::Box => return html! { p { (tick("checkbox", label, "on")) } },
            FieldKind::Radio => {
                let buttons = html! { @for option in options { (tick("radio", option, option)) } };
                return html! { p.choices { (label) " " span { (buttons) } } };
            }
            FieldKind::Text if !options.is_empty() => html! {
                select name=(name) {
                    option value="" { "Choose" }
                    @for option in options { option selected[option == value] { (option) } }
                }
            },
            FieldKind::Lines => html! { textarea name=(name) rows="3" { (value) } },
            FieldKind::Text => input("text"),
            FieldKind::Email => input("email"),
            FieldKind::Date => input("date"),
            FieldKind::Number => input("number"),
        };
        html! { label { (label) " " (control) } }
    }
}
