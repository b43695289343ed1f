//! The panes of an MCP server that has had no task, where the usual words would ask for one.

use super::chat;
use crate::{
    store::run_state::RunState,
    ui::tui::{
        app::Pane,
        keys::{Intent, key_for},
        scroll::Items,
        text::paragraph,
        theme::{PLAIN, QUIET, STRONG},
    },
};

/// `None` where the pane is as in any run.
pub fn items(run: &RunState, waits_for_caller: bool, pane: Pane, width: usize) -> Option<Items<'_>> {
    let words = move |text: &str, style| paragraph("".into(), text, style, width);
    match pane {
        _ if !waits_for_caller => None,
        Pane::Page if run.page.is_none() => {
            let rows = move |_| words("The page shows here after the client's first call.", QUIET);
            Some(Items { count: 1, rows: Box::new(rows) })
        }
        Pane::Chat if run.tasks.is_empty() => {
            let said = chat::items(run, width);
            let rows = move |index: usize| match index.checked_sub(1) {
                Some(index) => (said.rows)(index),
                None => [
                    words("Attached to an MCP server.", STRONG),
                    words("Its client's actions and tasks show here, and you decide those that ask.", PLAIN),
                    words(&format!("{} detaches, and the server goes on.", key_for(Intent::Quit)), QUIET),
                ]
                .concat(),
            };
            Some(Items { count: run.chat.len() + 1, rows: Box::new(rows) })
        }
        _ => None,
    }
}
