//! The run's files, to see and to open.

use std::path::{Path, PathBuf};

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::{Frame, layout::Rect};

use crate::ui::tui::{
    context::{Context, UiEffect},
    keys::{self, Intent, KeyScope, key_hints, with_back},
    screen::{Screen, Transition},
    widgets::{ACCENT, DIM, PLAIN, Window, draw_rows, paragraph, span, text_rows},
};

/// The desktop might run a download of any other kind, so its folder is opened instead.
const DOCUMENTS: [&str; 12] = ["csv", "tsv", "xlsx", "json", "md", "txt", "pdf", "png", "jpg", "jpeg", "docx", "ods"];

#[derive(Default)]
pub struct FileList {
    selected: usize,
}

impl Screen for FileList {
    fn key(&mut self, key: KeyEvent, cx: &mut Context) -> Transition {
        if cx.handle_global_key(key) {
            return Transition::Stay;
        }
        match keys::intent(&[KeyScope::Pane, KeyScope::Anywhere], key) {
            Some(Intent::Scroll(to)) => {
                self.selected = to.applied_to(self.selected, cx.run.files.len().saturating_sub(1))
            }
            Some(Intent::Escape | Intent::Cancel) => return Transition::Close,
            _ if key.code == KeyCode::Char('q') => return Transition::Close,
            _ if key.code == KeyCode::Enter => {
                let path = cx.run.files.get(self.selected).map(|file| safe_to_open(&file.path));
                path.into_iter().for_each(|path| cx.request(UiEffect::Open(path)));
                return Transition::Close;
            }
            _ => {}
        }
        Transition::Stay
    }

    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Context) {
        let window = Window::new(area, 100);
        let mut rows = Vec::new();
        let mut selected_end = 0;
        for (index, file) in cx.run.files.iter().enumerate() {
            let (mark, style) = if index == self.selected { ("▶", ACCENT.bold()) } else { (" ", PLAIN) };
            let lead = span(format!("{mark} {:12}", file.origin.word()), DIM);
            rows.extend(paragraph(lead, &file.path.to_string_lossy().replace('\n', " "), style, window.inner_width()));
            if index == self.selected {
                selected_end = rows.len();
            }
        }
        let mut hints = with_back(key_hints(&[(keys::up_down(), "choose"), ("Enter".into(), "open")]));
        if rows.is_empty() {
            rows = text_rows(
                "This run has no files. Type @ and a path in a message to give it one.",
                DIM,
                window.inner_width(),
            );
            hints = key_hints(&[("Esc", "back")]);
        }
        let inside = window.draw(frame, "Files", hints, rows.len());
        draw_rows(frame, inside, rows.into_iter().skip(selected_end.saturating_sub(inside.height.into())));
    }
}

fn safe_to_open(file: &Path) -> PathBuf {
    let is_document =
        file.extension().is_some_and(|found| DOCUMENTS.iter().any(|known| found.eq_ignore_ascii_case(known)));
    if is_document { file } else { file.parent().unwrap_or(file) }.into()
}
