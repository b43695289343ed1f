//! A run as Markdown, for an issue or a note. Text from a page or a model goes in code spans, where no renderer
//! makes a link, an image or a mention of them.

use std::fmt::Write;

use super::transcript::{ActionSummary, PageSection, Section, Transcript};
use crate::{
    protocol::{printable, shorten},
    store::run_log::RunLog,
};

const MAX_OUTCOME_CHARS: usize = 300;

pub fn to_markdown(log: &RunLog) -> String {
    let Transcript { facts, sections, .. } = Transcript::of(log);
    let mut text = String::from("# A run of webagent-tui\n\n");
    facts.iter().for_each(|(name, value)| _ = writeln!(text, "- {name}: {}", code(value)));
    for section in &sections {
        match section {
            Section::Message { heading, text: message } => _ = write!(text, "\n## {heading}\n\n{}\n", block(message)),
            Section::Page(section) => write_page(&mut text, section, log),
        }
    }
    text
}

fn write_page(text: &mut String, section: &PageSection, log: &RunLog) {
    let address = log.page_at(section.page).map_or_else(|_| "a page that is missing".into(), |page| code(&page.url));
    let cost = if section.cost.is_empty() { String::new() } else { format!(" {}.", section.cost) };
    _ = write!(text, "\n## {}\n\nOn {address}.{cost}\n", section.heading);
    if !section.remark.is_empty() {
        _ = write!(text, "\n{}\n", block(&section.remark));
    }
    if !section.actions.is_empty() {
        text.push('\n');
    }
    for action @ ActionSummary { line, why, decision, edited_to, outcome, .. } in &section.actions {
        _ = writeln!(text, "- {} {}", action.mark(), code(line));
        let outcome =
            Some(shorten(outcome, MAX_OUTCOME_CHARS)).filter(|outcome| !outcome.is_empty() && action.code.is_none());
        let details = [
            ("Why", why.as_deref()),
            ("Decision", Some(decision)),
            ("Ran", edited_to.as_deref()),
            ("Outcome", outcome.as_deref()),
        ];
        for (name, detail) in details {
            detail.inspect(|detail| _ = writeln!(text, "  - {name}: {}", code(detail)));
        }
        // A script's outcome is its account of every item, so it keeps its lines and is not cut.
        let script = action.code.iter().flat_map(|code| [("Code", code.clone()), ("Outcome", action.outcome.clone())]);
        for (name, lines) in script.chain([("Items", action.preview.join("\n"))]).filter(|(_, lines)| !lines.is_empty())
        {
            _ = writeln!(text, "  - {name}:\n\n    {}\n", block(&lines).replace('\n', "\n    "));
        }
    }
}

fn code(text: &str) -> String {
    let text = printable(text).replace('\n', " ");
    let (fence, pad) = (fence(&text, 1), if text.contains('`') || text.is_empty() { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

fn block(text: &str) -> String {
    let text = printable(text.trim());
    let fence = fence(&text, 3);
    format!("{fence}text\n{text}\n{fence}")
}

/// Longer than any run of backticks in `text`.
fn fence(text: &str, min_length: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).max().unwrap_or(0).max(min_length))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use pulldown_cmark::{Event, Parser, Tag, TagEnd};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), ..Default::default() })]

        #[test]
        fn no_text_escapes_its_code_span(text in r"(`{1,4}|\n|\r| |~~~|# |<b>|!\[a\]\(b\)|\\|x){0,10}") {
            let written = format!("- Why: {} end\n\n{}\n", code(&text), block(&text));
            let (mut spans, mut blocks) = (0, 0);
            for event in Parser::new(&written) {
                match event {
                    Event::Code(_) => spans += 1,
                    Event::End(TagEnd::CodeBlock) => blocks += 1,
                    Event::Text(_) | Event::End(_) | Event::Start(Tag::List(_) | Tag::Item | Tag::CodeBlock(_)) => {}
                    other => prop_assert!(false, "{other:?} in {written:?}"),
                }
            }
            prop_assert_eq!((spans, blocks), (1, 1), "{:?}", written);
        }
    }
}
