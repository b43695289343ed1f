//! A run as Markdown, for an issue or a note. Words from elsewhere go in code, where no renderer
//! makes a link, an image or a mention of them.

use std::fmt::Write;

use super::transcript::{Act, Part, Scene, Transcript};
use crate::{
    protocol::{printable, shorten},
    store::journal::Journal,
};

const KEPT_OF_OUTCOME: usize = 300;

pub fn markdown(journal: &Journal) -> String {
    let Transcript { facts, parts, .. } = Transcript::of(journal);
    let mut text = String::from("# A run of webagent-tui\n\n");
    facts.iter().for_each(|(name, value)| _ = writeln!(text, "- {name}: {}", code(value)));
    for part in &parts {
        match part {
            Part::Said(who, words) => _ = write!(text, "\n## {who}\n\n{}\n", block(words)),
            Part::Scene(scene) => write_scene(&mut text, scene, journal),
        }
    }
    text
}

fn write_scene(text: &mut String, scene: &Scene, journal: &Journal) {
    let place = journal.page_at(scene.page).map_or_else(|_| "a page that is missing".into(), |page| code(&page.url));
    let cost = if scene.cost.is_empty() { String::new() } else { format!(" {}.", scene.cost) };
    _ = write!(text, "\n## {}\n\nOn {place}.{cost}\n", scene.heading);
    if !scene.remark.is_empty() {
        _ = write!(text, "\n{}\n", block(&scene.remark));
    }
    if !scene.acts.is_empty() {
        text.push('\n');
    }
    for Act { line, why, decision, instead, ok, outcome } in &scene.acts {
        _ = writeln!(text, "- {} {}", if *ok { "✓" } else { "✗" }, code(line));
        let outcome = Some(shorten(outcome, KEPT_OF_OUTCOME)).filter(|outcome| !outcome.is_empty());
        let details = [
            ("Why", why.as_deref()),
            ("Decision", Some(decision)),
            ("Ran", instead.as_deref()),
            ("Outcome", outcome.as_deref()),
        ];
        for (name, detail) in details {
            detail.inspect(|detail| _ = writeln!(text, "  - {name}: {}", code(detail)));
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
fn fence(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).max().unwrap_or(0).max(least))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use pulldown_cmark::{Event, Parser, Tag, TagEnd};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), ..Default::default() })]

        #[test]
        fn no_text_gets_out_of_its_code(text in r"(`{1,4}|\n|\r| |~~~|# |<b>|!\[a\]\(b\)|\\|x){0,10}") {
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
