//! What can be done on a page, and to what. No I/O.

use std::collections::HashMap;

use crate::protocol::{Action, ActionKind, Direction, Element, ElementKind, Observation, Span, Tag, plain, shorten};

/// The last of a list's options, where it has more than an observation holds.
const UNLISTED: &str = "…";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Click,
    Hover,
    Type,
    Select,
    Enter,
    Scroll,
    ScrollUp,
    Back,
    CloseTab,
    Wait,
    Accept,
    Dismiss,
    Done,
    Blocked,
}

/// An operation with all that the classifier chooses of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Move {
    pub operation: Operation,
    pub tag: Option<Tag>,
    /// For `Select`, unless the option has yet to be written.
    pub option: Option<String>,
}

/// A move with words for it.
#[derive(Clone, Debug)]
pub struct Target {
    pub step: Move,
    pub label: String,
    /// Its role, its state and its value.
    pub state: String,
    /// What tells it from others with the same label, if there are any.
    pub place: String,
}

impl Operation {
    /// Its key, and what a classifier is told of it.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Click => ("CLICK", "Click a link, button or checkbox"),
            Self::Hover => ("HOVER", "Point at a row or a menu, to show what it hides"),
            Self::Type => ("TYPE", "Type into a field"),
            Self::Select => ("SELECT", "Choose an option of a list"),
            Self::Enter => ("ENTER", "Press Enter to send what was typed"),
            Self::Scroll => ("SCROLL", "Scroll down, since what is needed is not shown"),
            Self::ScrollUp => ("SCROLL_UP", "Scroll up"),
            Self::Back => ("BACK", "Go back, since this is the wrong page"),
            Self::CloseTab => ("CLOSE_TAB", "Close this tab"),
            Self::Wait => ("WAIT", "Wait, since the page is still loading"),
            Self::Accept => ("ACCEPT", "Say yes to the dialog"),
            Self::Dismiss => ("DISMISS", "Say no to the dialog"),
            Self::Done => ("DONE", "The goal is met, or this page shows the answer"),
            Self::Blocked => ("BLOCKED", "The goal cannot be met, as at a login or a CAPTCHA"),
        }
    }
}

impl Move {
    pub fn bare(operation: Operation) -> Self {
        Self { operation, tag: None, option: None }
    }

    /// The action, with the typist's `text`. Without one that it needs, the action is incomplete and only for show.
    pub fn action(&self, page: &Observation, text: Option<&str>) -> Action {
        use Operation::*;
        let id = self.tag.unwrap_or(Tag(0));
        let given = self.option.as_deref().or(text);
        let mut action = Action::from(match self.operation {
            Click => ActionKind::Click { id, button: None, count: None, keys: None },
            Type => ActionKind::Type { id, text: given.unwrap_or_default(), submit: None, append: None, replace: None },
            Hover => ActionKind::Hover { id },
            Select => ActionKind::Select { id, option: given.unwrap_or_default() },
            Enter => ActionKind::Press { key: "Enter" },
            Scroll => ActionKind::Scroll { direction: Direction::Down, id: self.tag },
            ScrollUp => ActionKind::Scroll { direction: Direction::Up, id: self.tag },
            Back => ActionKind::Back,
            CloseTab => ActionKind::CloseTab { tab: page.tab },
            Wait => ActionKind::Wait { seconds: 1.0 },
            Accept | Dismiss => ActionKind::Dialog { accept: self.operation == Accept, text: None },
            Done | Blocked => {
                return ActionKind::Done { answer: &self.answer(page), success: Some(self.operation == Done) }.into();
            }
        });
        action.args.retain(|_, value| given.is_some() || value.as_str() != Some(""));
        action
    }

    fn answer(&self, page: &Observation) -> String {
        let how = if self.operation == Operation::Done { "Done." } else { "Blocked: there is no way to go on." };
        format!("{how} {}", super::final_page(page))
    }

    /// Whether the typist has to write its text or its option.
    pub fn needs_text(&self) -> bool {
        self.operation == Operation::Type || (self.operation == Operation::Select && self.option.is_none())
    }

    pub fn ends_task(&self) -> bool {
        matches!(self.operation, Operation::Done | Operation::Blocked)
    }
}

/// Every move that `page` allows. Those of one operation are in the page's order.
pub fn of(page: &Observation, can_go_back: bool) -> Vec<Target> {
    use Operation::*;
    let bare = |operation| Target {
        step: Move::bare(operation),
        label: "the page".into(),
        state: String::new(),
        place: String::new(),
    };
    if page.dialog.is_some() {
        return [Accept, Dismiss, Blocked].map(bare).into();
    }
    let mut label_counts = HashMap::<_, u32>::new();
    page.elements
        .iter()
        .for_each(|element| *label_counts.entry((&element.label, element.kind as u8)).or_default() += 1);
    let (states, mut targets) = (states(page), Vec::new());
    let (screen, screens) = page.screen;
    targets.extend(
        [(Scroll, screen < screens), (ScrollUp, screen > 1)].into_iter().filter(|it| it.1).map(|it| bare(it.0)),
    );
    for element in &page.elements {
        let is_alone = label_counts[&(&element.label, element.kind as u8)] == 1;
        targets.extend(moves(element, states.get(&element.tag).copied().unwrap_or_default(), is_alone));
    }
    let focus = page.focus.and_then(|tag| page.element(tag)).filter(|element| element.kind == ElementKind::Field);
    let has_typed =
        focus.is_some_and(|field| field.secret || states.get(&field.tag).is_some_and(|it| it.contains("= ")));
    let rest = [
        (Enter, has_typed),
        (Back, can_go_back),
        (CloseTab, page.tabs.len() > 1),
        (Wait, true),
        (Done, true),
        (Blocked, true),
    ];
    targets.extend(rest.into_iter().filter(|(_, is_open)| *is_open).map(|(operation, _)| bare(operation)));
    targets
}

fn moves(element: &Element, state: &str, is_alone: bool) -> Vec<Target> {
    let notes = state.rsplit_once('(').and_then(|(_, notes)| notes.strip_suffix(')')).unwrap_or_default();
    let is = |note| notes.split(", ").any(|it| it == note);
    let place = if is_alone { String::new() } else { place(element) };
    let checked = match element.checked {
        None => "",
        Some(_) if element.mixed => ", partly checked",
        Some(true) => ", checked",
        Some(false) => ", not checked",
    };
    let target = |operation, option: Option<&String>, label: String, state: &str| Target {
        step: Move { operation, tag: Some(element.tag), option: option.cloned() },
        label: plain(&label),
        state: plain(state),
        place: place.clone(),
    };
    let whole =
        |operation| target(operation, None, element.label.clone(), &format!("({}{checked}){state}", element.role));
    match element.kind {
        _ if is("disabled") => Vec::new(),
        _ if element.role == "panel" => [(Operation::Scroll, "down"), (Operation::ScrollUp, "up")]
            .into_iter()
            .filter(|(_, way)| element.label.contains(way))
            .map(|(operation, _)| target(operation, None, element.label.clone(), ""))
            .collect(),
        _ if element.role == "select" => {
            let mut options: Vec<_> = element.options.iter().filter(|option| *option != UNLISTED).map(Some).collect();
            options.extend((options.is_empty() || options.len() < element.options.len()).then_some(None));
            let list = format!("(option of {})", shorten(&element.label, 60));
            let label = |option: Option<&String>| option.map_or("Another".into(), String::clone);
            options.into_iter().map(|option| target(Operation::Select, option, label(option), &list)).collect()
        }
        _ if element.role == "hover" => vec![whole(Operation::Hover)],
        ElementKind::Link | ElementKind::Control if is("hover for more") => {
            vec![whole(Operation::Click), whole(Operation::Hover)]
        }
        ElementKind::Field if !is("read-only") => vec![whole(Operation::Type)],
        _ => vec![whole(Operation::Click)],
    }
}

/// What tells `element` from others with its label: the rest of its row, or else where it leads.
pub fn place(element: &Element) -> String {
    let row = element.context.strip_suffix(&element.label).or(element.context.strip_prefix(&element.label));
    let path = element.href.as_deref().map(|address| address.splitn(4, '/').nth(3).unwrap_or(address));
    plain(Some(row.unwrap_or(&element.context).trim()).filter(|row| !row.is_empty()).or(path).unwrap_or_default())
}

/// What follows each element's label in its cell, such as ` = "steel"` or ` (disabled)`.
fn states(page: &Observation) -> HashMap<Tag, &str> {
    let labels: HashMap<_, _> = page.elements.iter().map(|element| (element.tag, &element.label)).collect();
    let pairs = page.lines.iter().flat_map(|line| line.windows(2));
    let states = pairs.filter_map(|pair| {
        let [Span::Tag(tag), Span::Text(text)] = pair else { return None };
        let after = text.strip_prefix(labels.get(tag)?.as_str())?;
        let cell = after.split("  ").next()?.split(" | ").next()?.trim_end();
        (cell.starts_with(" = ") || cell.starts_with(" (")).then_some((*tag, cell))
    });
    states.collect()
}
