//! The debugger's table of keys, which drives what they do and its help.

use std::fmt;

use crossterm::event::{
    KeyCode::{BackTab, Down, End, Esc, Home, Left, PageDown, PageUp, Right, Tab, Up},
    KeyEvent,
};

use super::experiment::PromptPart;
use crate::ui::tui::{
    keys::{Binding, Key, KeyScope, bare, ctrl, key_label, key_name, letter},
    widgets::ScrollMove,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DebuggerIntent {
    Step(isize),
    /// To the next failure or correction in that direction.
    Notable(isize),
    GoTo,
    Tab(isize),
    /// The view with the number of the key.
    Numbered,
    Scroll(ScrollMove),
    Search,
    Copy,
    Curl,
    Edit(PromptPart),
    Model,
    UseFiles,
    Undo,
    Ask,
    Sample,
    WritePrompt,
    Fork,
    Save,
    SaveAsWrong,
    Adopt,
    Continue {
        once: bool,
    },
    Breakpoint,
    Help,
    Repaint,
    Close,
}

const fn bind(
    name: &'static str,
    keys: &'static [Key],
    intent: DebuggerIntent,
    about: &'static str,
) -> Binding<DebuggerIntent> {
    Binding::new(KeyScope::Debugger, name, keys, intent, "", about)
}

#[rustfmt::skip]
pub static GROUPS: &[(&str, &[Binding<DebuggerIntent>])] = {
    use DebuggerIntent as I;
    &[
        ("Moving", &[
            bind("previous_step", &[bare(Left), letter('h')], I::Step(-1), "The step before"),
            bind("next_step", &[bare(Right), letter('l')], I::Step(1), "The step after"),
            bind("first_step", &[letter('<')], I::Step(isize::MIN), "The first step"),
            bind("last_step", &[letter('>')], I::Step(isize::MAX), "The last step, which follows a live run"),
            bind("previous_failure", &[letter('[')], I::Notable(-1), "The failure, edit or rejection before"),
            bind("next_failure", &[letter(']')], I::Notable(1), "The failure, edit or rejection after"),
            bind("go_to", &[letter('g')], I::GoTo, "Go to a step by its number"),
            bind("next_view", &[bare(Tab)], I::Tab(1), "The next view of the step"),
            bind("previous_view", &[bare(BackTab)], I::Tab(-1), "The view before"),
            bind("", &[letter('1'), letter('2'), letter('3'), letter('4'), letter('5'), letter('6'), letter('7')], I::Numbered, "The view with that number"),
        ]),
        ("Changing and asking again", &[
            bind("edit_instructions", &[letter('i')], I::Edit(PromptPart::Instructions), "Edit the instructions"),
            bind("edit_task", &[letter('t')], I::Edit(PromptPart::Task), "Edit the task"),
            bind("edit_page", &[letter('p')], I::Edit(PromptPart::Page), "Edit the page text"),
            bind("model", &[letter('m')], I::Model, "Pick another model"),
            bind("use_files", &[letter('r')], I::UseFiles, "Take the instructions from your prompt files, read at each asking"),
            bind("undo", &[letter('u')], I::Undo, "Undo the changes, or bring them back"),
            bind("ask", &[letter('a')], I::Ask, "Ask again. The browser is not touched"),
            bind("sample", &[letter('n')], I::Sample, "Ask several times, and count the answers"),
        ]),
        ("Keeping what you found", &[
            bind("fork", &[letter('f')], I::Fork, "Fork a new run from this step, with these instructions and this model"),
            bind("write_prompt", &[letter('w')], I::WritePrompt, "Write the edited instructions to your prompt file"),
            bind("save_case", &[letter('s')], I::Save, "Save the step as a case. In Answers, the chosen one is right"),
            bind("save_wrong", &[letter('x')], I::SaveAsWrong, "Save it as a case in which what the model did was wrong"),
        ]),
        ("On a live run", &[
            bind("adopt", &[letter('o')], I::Adopt, "Adopt the chosen answer as the proposal"),
            bind("continue", &[letter('c')], I::Continue { once: false }, "Continue from a breakpoint, with your changes"),
            bind("step", &[letter('.')], I::Continue { once: true }, "Continue, and stop before the next model call"),
            bind("breakpoint", &[letter('b')], I::Breakpoint, "Set or clear a breakpoint"),
        ]),
        ("Reading", &[
            bind("search", &[letter('/')], I::Search, "Search this view"),
            bind("copy", &[letter('y')], I::Copy, "Copy this view"),
            bind("curl", &[letter('Y')], I::Curl, "Copy the request as a curl command"),
            bind("up", &[bare(Up), letter('k')], I::Scroll(ScrollMove::Rows(-1)), "Scroll up. In Answers, choose the one above"),
            bind("down", &[bare(Down), letter('j')], I::Scroll(ScrollMove::Rows(1)), "Scroll down. In Answers, choose the one below"),
            bind("page_up", &[bare(PageUp)], I::Scroll(ScrollMove::Pages(-1)), "Scroll a page up"),
            bind("page_down", &[bare(PageDown)], I::Scroll(ScrollMove::Pages(1)), "Scroll a page down. In Step, the account first if it is cut"),
            bind("top", &[bare(Home)], I::Scroll(ScrollMove::Top), "Go to the top"),
            bind("end", &[bare(End)], I::Scroll(ScrollMove::Bottom), "Go to the end"),
        ]),
        ("The screen", &[
            bind("help", &[letter('?')], I::Help, "This help"),
            bind("close", &[letter('q')], I::Close, "Stop asking, or else close"),
            bind("", &[bare(Esc), ctrl('c'), ctrl('d')], I::Close, "Stop asking, or else close"),
            bind("", &[ctrl('l')], I::Repaint, "Draw the screen again"),
        ]),
    ]
};

pub fn bindings() -> impl Iterator<Item = &'static Binding<DebuggerIntent>> {
    GROUPS.iter().flat_map(|(_, bindings)| *bindings)
}

pub fn intent(key: KeyEvent) -> Option<DebuggerIntent> {
    bindings().find(|binding| binding.action.has(key)).map(|binding| binding.intent)
}

/// The label of the keys that scroll.
pub fn up_down() -> String {
    key_label([-1, 1].map(|by| DebuggerIntent::Scroll(ScrollMove::Rows(by)).key()))
}

impl DebuggerIntent {
    pub fn key(self) -> Option<Key> {
        bindings().find(|binding| binding.intent == self)?.action.key()
    }
}

/// Its key, to use in a sentence.
impl fmt::Display for DebuggerIntent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&key_name(self.key()))
    }
}
