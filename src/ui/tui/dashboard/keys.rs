//! The dashboard's table of keys. It scrolls with those of the panes.

use crossterm::event::{
    KeyCode::{BackTab, Enter, Left, Right, Tab},
    KeyEvent,
};

use crate::ui::tui::keys::{Binding, Key, Scope, bare, letter};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    /// Through the steps of one run, and elsewhere through the views.
    Across(isize),
    Tab(isize),
    /// The view with the number of the key.
    Numbered,
    Open,
    Charts,
    WhatIf,
    Period,
    Close,
}

const fn bind(name: &'static str, keys: &'static [Key], intent: Intent, about: &'static str) -> Binding<Intent> {
    Binding::new(Scope::Dashboard, name, keys, intent, "", about)
}

#[rustfmt::skip]
pub static BINDINGS: &[Binding<Intent>] = &[
    bind("left", &[bare(Left), letter('h')], Intent::Across(-1), "The step or view before"),
    bind("right", &[bare(Right), letter('l')], Intent::Across(1), "The step or view after"),
    bind("next_view", &[bare(Tab)], Intent::Tab(1), "The next view"),
    bind("previous_view", &[bare(BackTab)], Intent::Tab(-1), "The view before"),
    bind("", &[letter('1'), letter('2'), letter('3'), letter('4'), letter('5'), letter('6'), letter('7')], Intent::Numbered, "The view with that number"),
    bind("open", &[bare(Enter)], Intent::Open, "Open a run in the debugger, or list a row's runs"),
    bind("charts", &[letter('c')], Intent::Charts, "Chart the chosen run"),
    bind("what_if", &[letter('w')], Intent::WhatIf, "Price the same tokens on other models"),
    bind("period", &[letter('s')], Intent::Period, "Change the period"),
    bind("close", &[letter('q')], Intent::Close, "Close it"),
];

pub fn intent(key: KeyEvent) -> Option<Intent> {
    BINDINGS.iter().find(|binding| binding.action.has(key)).map(|binding| binding.intent)
}

impl Intent {
    pub fn key(self) -> Option<Key> {
        BINDINGS.iter().find(|binding| binding.intent == self)?.action.key()
    }
}
