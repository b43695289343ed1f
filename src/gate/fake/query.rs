//! Answers a script's locators from a fake page: by role, label or text, and with `first`, `last` and `nth`.

use serde_json::{Value, json};

use crate::{
    gate::browser::{Found, MayRead, Query, QueryError, Read, Source},
    protocol::{Element, ElementKind, Observation},
};

pub fn answer(query: &Query, page: &Observation, may_read: MayRead) -> Result<Found, QueryError> {
    may_read(&page.url).map_err(QueryError::Failed)?;
    let mut matches: Vec<_> = page.elements.iter().collect();
    for step in &query.steps {
        match step["kind"].as_str() {
            Some("role") => matches.retain(|it| step["role"] == role(it) && has_label(it, &step["name"])),
            Some("label") => matches.retain(|it| it.kind == ElementKind::Field && has_label(it, &step["text"])),
            Some("text") => matches.retain(|it| has_label(it, &step["text"])),
            Some("nth") => {
                let place = step["place"].as_i64().unwrap();
                let place = if place < 0 { place + matches.len() as i64 } else { place };
                matches = matches.get(place as usize).copied().into_iter().collect();
            }
            Some("css") if step["selector"] == "html" => {}
            _ => return Err(QueryError::Failed("the fake browser has no such locator".into())),
        }
    }
    let read = |element: &&Element| match &query.read {
        Read::Target { .. } => json!({"tag": element.tag, "revision": element.revision, "checked": element.checked}),
        Read::Attribute { .. } => json!({"href": element.href}),
        Read::Checked => json!(element.checked),
        _ => json!(element.label),
    };
    Ok(Found {
        count: matches.len(),
        values: matches.iter().map(read).collect(),
        source: Source { url: page.url.clone(), ..Source::default() },
        ..Found::default()
    })
}

fn role(element: &Element) -> &str {
    match element.role.as_str() {
        "text" | "password" => "textbox",
        "select" => "combobox",
        role => role,
    }
}

fn has_label(element: &Element, wanted: &Value) -> bool {
    wanted.is_null() || wanted["text"] == element.label
}
