//! A run as one HTML page with its styles and screenshots inside. It has no script, and its policy lets it load nothing.

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::transcript::{ActionSummary, PageSection, Section, Transcript};
use crate::{
    protocol::{printable, shorten},
    store::run_log::RunLog,
};

const STYLE: &str = include_str!("../../assets/export/run.css");
const POLICY: &str =
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";

pub fn to_html(log: &RunLog) -> String {
    let Transcript { title, facts, sections, .. } = Transcript::of(log);
    let main = html! {
        @for section in &sections {
            @match section {
                Section::Message { heading, text } => section.said { h2 { (printable(heading)) } p { (printable(text)) } },
                Section::Page(section) => (page_section(section, log)),
            }
            "\n"
        }
    };
    page(&title, "", &facts, main)
}

/// A whole document around `main`. Markup escapes text, but control characters are the caller's to remove.
pub fn page(title: &str, extra_style: &str, facts: &[(&'static str, String)], main: Markup) -> String {
    let title = shorten(title, 120);
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            meta charset="utf-8";
            meta http-equiv="Content-Security-Policy" content=(POLICY);
            meta name="viewport" content="width=device-width, initial-scale=1";
            title { (printable(&title)) }
            style { (PreEscaped(STYLE)) (PreEscaped(extra_style)) }
            header {
                h1 { (printable(&title)) }
                dl { @for (name, value) in facts { div { dt { (name) } dd { (printable(value)) } } } }
            }
            main { (main) }
        }
        "\n"
    };
    document.into_string()
}

fn page_section(section: &PageSection, log: &RunLog) -> Markup {
    let page = log.page_at(section.page);
    let page_text = page.as_ref().map_or_else(ToString::to_string, |page| page.text());
    html! {
        section.scene {
            div {
                h2 { (printable(&section.heading)) " " small { (section.cost) } }
                @if let Ok(page) = &page { p.address { (printable(&shorten(&page.url, 200))) } }
                @if !section.remark.is_empty() { p { (printable(&section.remark)) } }
                @for summary in &section.actions { (action(summary)) }
                details { summary { "Page text" } pre { (printable(&page_text)) } }
            }
            @match section.screenshot.as_ref().map(|image| log.blob(image)) {
                Some(Ok(image)) => {
                    img alt="The page at this point" src={ "data:image/jpeg;base64," (BASE64_STANDARD.encode(image)) };
                },
                Some(Err(_)) => p.blank { "The screenshot is missing." },
                None => p.blank { "No screenshot was taken." },
            }
        }
    }
}

fn action(action: &ActionSummary) -> Markup {
    html! {
        div.act.ok[action.ok].no[!action.ok] {
            code {
                (action.mark()) " "
                @match &action.edited_to {
                    Some(edited) => { del { (printable(&action.line)) } "\n" (printable(edited)) },
                    None => (printable(&action.line)),
                }
            }
            p { small { @if let Some(why) = &action.why { (printable(why)) " · " } (printable(&action.decision)) } }
            @if let Some(code) = &action.code { pre { (printable(code)) } }
            @if !action.preview.is_empty() { pre { (printable(&action.preview.join("\n"))) } }
            p.outcome { (printable(&action.outcome)) }
        }
    }
}
