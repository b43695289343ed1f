//! One page with its styles and screenshots inside it. It has no script, and its policy lets it load nothing.

use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::transcript::{Act, Part, Scene, Transcript};
use crate::{
    protocol::{printable, shorten},
    store::journal::Journal,
};

const STYLE: &str = include_str!("../../assets/export/run.css");
pub const FOOT: &str = "</main>\n</html>\n";
const POLICY: &str =
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";

pub fn html(journal: &Journal) -> String {
    let Transcript { title, facts, parts } = Transcript::of(journal);
    let mut page = head(&title, "", &facts);
    for part in &parts {
        match part {
            Part::Said(who, words) => {
                _ = writeln!(page, "<section class=\"said\"><h2>{}</h2><p>{}</p></section>", text(who), text(words));
            }
            Part::Scene(scene) => write_scene(&mut page, scene, journal),
        }
    }
    page + FOOT
}

/// A page up to the start of its main part. `style` adds to that of a run's page.
pub fn head(title: &str, style: &str, facts: &[(&'static str, String)]) -> String {
    let title = text(&shorten(title, 120));
    let mut page = format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{title}</title>\n<style>\n{STYLE}{style}</style>\n<header>\n<h1>{title}</h1>\n<dl>\n"
    );
    facts.iter().for_each(|(name, value)| _ = writeln!(page, "<div><dt>{name}</dt><dd>{}</dd></div>", text(value)));
    page + "</dl>\n</header>\n<main>\n"
}

fn write_scene(page: &mut String, scene: &Scene, journal: &Journal) {
    let Scene { heading, cost, remark, acts, .. } = scene;
    _ = writeln!(page, "<section class=\"scene\">\n<div>\n<h2>{} <small>{}</small></h2>", text(heading), text(cost));
    let seen = journal.page_at(scene.page);
    seen.iter().for_each(|seen| _ = writeln!(page, "<p class=\"address\">{}</p>", text(&shorten(&seen.url, 200))));
    if !remark.is_empty() {
        _ = writeln!(page, "<p>{}</p>", text(remark));
    }
    acts.iter().for_each(|act| write_act(page, act));
    let words = seen.map_or_else(|error| error.to_string(), |seen| seen.text());
    _ = writeln!(page, "<details><summary>Page text</summary><pre>{}</pre></details>\n</div>", text(&words));
    _ = match scene.screenshot.as_ref().map(|image| journal.blob(image)) {
        Some(Ok(image)) => {
            let data = BASE64_STANDARD.encode(image);
            writeln!(page, "<img alt=\"The page at this point\" src=\"data:image/jpeg;base64,{data}\">")
        }
        Some(Err(_)) => writeln!(page, "<p class=\"blank\">The screenshot is missing.</p>"),
        None => writeln!(page, "<p class=\"blank\">No screenshot was taken.</p>"),
    };
    *page += "</section>\n";
}

fn write_act(page: &mut String, Act { line, why, decision, instead, ok, outcome }: &Act) {
    let (class, sign) = if *ok { ("ok", "✓") } else { ("no", "✗") };
    let line = match instead {
        Some(instead) => format!("<del>{}</del>\n{}", text(line), text(instead)),
        None => text(line),
    };
    _ = write!(page, "<div class=\"act {class}\"><code>{sign} {line}</code>");
    let note: Vec<_> = why.iter().chain([decision]).map(|note| text(note)).collect();
    _ = writeln!(page, "<p><small>{}</small></p><p class=\"outcome\">{}</p></div>", note.join(" · "), text(outcome));
}

pub fn text(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
