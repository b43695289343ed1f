//! An action as one line of text: a proposal's, or one that the user runs by hand.

use crossterm::event::KeyEvent;
use ratatui::layout::Position;

use super::{
    Flow,
    arguments::{self, Arguments},
};
use crate::{
    protocol::{Action, Command, Element, Level, Observation, ParamKind, ProposalId},
    store::run_state::RunState,
    ui::tui::{
        app::{App, commands, hidden, person_has_browser},
        field::Field,
        keys::{self, Intent, Scope, hints_of, or_back, spell},
        text::clip,
        view::{Prompt, notice, would_do},
    },
};

pub struct Edit {
    /// With none, it is the user's own action.
    proposal: Option<ProposalId>,
    /// The document that its tags belong to.
    document: Option<u32>,
    field: Field,
    /// While one argument is open, it has the keys.
    arguments: Option<Arguments>,
    /// The cell whose click wrote the line. Opening the line moves the panes, so a second click
    /// there would otherwise hit something else.
    pub clicked: Option<Position>,
}

impl Edit {
    pub fn new(proposal: Option<ProposalId>, line: &str, run: &RunState) -> Self {
        let document = run.page.as_ref().map(|page| page.document);
        Self { proposal, document, field: Field::new(line), arguments: None, clicked: None }
    }

    pub fn aim(&self, page: Option<&Observation>) -> Option<Action> {
        self.arguments.as_ref().map_or_else(|| commands::aim(&self.field.text()), |open| open.aim(page))
    }

    /// Whether a click at `at` repeats the one that wrote the line.
    pub fn is_confirmed_at(&self, at: Position) -> bool {
        self.proposal.is_none() && self.clicked == Some(at)
    }

    /// The mouse chose `element`, or a bare point, for which `line` is the usual action.
    pub fn point(&mut self, line: &str, element: Option<&Element>, app: &mut App) -> Flow {
        self.arguments = None;
        let own = commands::aim(&self.field.text()).filter(|action| action.target().is_some());
        match own.zip(element).filter(|_| self.proposal.is_some()) {
            Some((mut action, element)) => {
                action.args.insert("id".into(), element.tag.0.into());
                self.field = Field::new(&action.line());
            }
            None if self.proposal.is_none() && self.field.text() == line => return self.run(app),
            // What was typed for this field stays.
            None if line.ends_with(' ') && self.field.text().starts_with(line) => {}
            None => self.field = Field::new(line),
        }
        Flow::Stay
    }

    pub(super) fn key(&mut self, key: KeyEvent, app: &mut App) -> Flow {
        let page = app.run.page.as_deref();
        self.clicked = None;
        match (keys::intent(&[Scope::Editing], key), self.arguments.take()) {
            (Some(Intent::Run), None) => return self.run(app),
            (Some(_), None) => self.arguments = Arguments::open(&self.field.text()),
            (None, None) => self.field.key(key),
            (Some(_), Some(open)) if open.problem(page).is_some() => self.arguments = Some(open),
            (Some(intent), Some(open)) => {
                self.field = Field::new(&open.line(page));
                self.arguments = open.next(page).filter(|_| intent == Intent::NextArgument);
            }
            (None, Some(open)) => self.arguments.insert(open).key(key, page),
        }
        Flow::Stay
    }

    pub(super) fn dismiss(&mut self) -> Flow {
        if self.arguments.take().is_some() { Flow::Stay } else { Flow::Close }
    }

    pub(super) fn paste(&mut self, text: &str) {
        self.clicked = None;
        match &mut self.arguments {
            Some(open) => open.picker.change(|field| field.insert_flat(text)),
            None => self.field.insert_flat(text),
        }
    }

    pub(super) fn is_stale(&self, run: &RunState) -> bool {
        self.has_lost_its_page(run)
            || match self.proposal {
                Some(id) => run.waiting.iter().all(|waiting| waiting.id != id),
                None => !person_has_browser(run),
            }
    }

    /// On another page its tags mean something else, and a hidden text could come to light.
    pub(super) fn unsent(&self, run: &RunState) -> Option<String> {
        (!self.has_lost_its_page(run)).then(|| format!("/{}", self.field.text()))
    }

    pub(super) fn prompt(&self, app: &App, width: usize) -> Prompt {
        let page = app.run.page.as_deref();
        let kept = self.field.text();
        let line = self.arguments.as_ref().map_or_else(|| kept.clone(), |open| open.line(page));
        let secret = hidden::starts_at(&kept, page);
        let hide = secret.is_some() || hidden::starts_at(&line, page).is_some();
        let mut prompt = match &self.arguments {
            None => {
                let label = if self.proposal.is_some() { "edit" } else { "act" };
                Prompt::new(label, &self.field.hiding(secret), width, or_back(hints_of(Scope::Editing.bindings())))
            }
            Some(open) => {
                let field = open.picker.field.hiding((hide && open.param().kind == ParamKind::Text).then_some(0));
                let hints = or_back(spell(&[("Tab", "next"), ("Enter", "keep")]));
                let help = if open.is_listed() { "Type to filter, or choose with ↑↓" } else { "" };
                Prompt::new(arguments::name(open.param()), &field, width, hints).or_placeholder(help)
            }
        };
        let problem = self.arguments.as_ref().and_then(|open| open.problem(page));
        prompt.above = match (problem.map_or_else(|| commands::action(&line, page), Err), commands::aim(&line)) {
            (Ok(action), _) => would_do(&if hide { hidden::dotted(action) } else { action }, page, width),
            // A line that only waits for its text is no mistake.
            (Err(_), Some(mut action)) if line.ends_with(' ') && Action::parse(&line).is_err() => {
                action.args.retain(|_, value| *value != "");
                would_do(&action, page, width)
            }
            (Err(problem), _) => notice(Level::Error, &problem, width),
        };
        let names = arguments::names(&line, self.arguments.as_ref());
        prompt.above.extend((!names.is_empty()).then(|| clip(&[vec!["  ".into()], names].concat(), width)));
        prompt.above.extend(self.arguments.iter().flat_map(|open| open.list(page, width)));
        prompt
    }

    fn has_lost_its_page(&self, run: &RunState) -> bool {
        run.page.as_ref().map(|page| page.document) != self.document
    }

    pub fn run(&self, app: &mut App) -> Flow {
        let Ok(action) = commands::action(&self.field.text(), app.run.page.as_deref()) else { return Flow::Stay };
        let action = action.line();
        app.send(match self.proposal {
            Some(proposal) => Command::Edit { proposal, action },
            None => Command::Act { action },
        });
        Flow::Close
    }
}
