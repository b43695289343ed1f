//! A script's reading of the page. It needs no decision, but deny rules bind it and what it read counts as seen.

use serde_json::Value;
use url::Url;

use super::{ActionRefusal, Found, Gate, MarkdownError, Query, QueryError, browser::Source};
use crate::protocol::{Element, Observation, Span};

/// Of one reading, this many bytes and links are noted as the site's own. To note fewer only means more asking.
const MAX_NOTED_TEXT: usize = 200_000;
const MAX_NOTED_LINKS: usize = 5_000;

impl Gate {
    pub async fn query(&mut self, query: &Query) -> Result<Found, QueryError> {
        let policy = self.policy.clone();
        let may_read = move |address: &str| {
            policy.rule_against_reading(address).map_or(Ok(()), |rule| Err(ActionRefusal::Denied(rule).into()))
        };
        let found = self.session.driver().await?.query(query, &may_read).await;
        if matches!(found, Err(QueryError::Browser(_))) {
            self.session.mark_lost();
        }
        let found = found?;
        if found.scrolled {
            self.session.mark_view_stale();
        }
        let mut page = seen_page(&found.source);
        let mut notes = Notes { base: found.source.base.as_ref(), text: String::new(), links: Vec::new() };
        found.values.iter().for_each(|value| notes.add(value));
        (page.lines, page.elements) = (vec![vec![Span::Text(notes.text)]], notes.links);
        self.policy.note_page(&page);
        Ok(found)
    }

    /// What `read` gives of the current page, whole.
    pub async fn read_whole_page(&mut self, epoch: u32) -> Result<String, QueryError> {
        let frames = self.query(&Query::every_frame(epoch)).await?;
        if let Some(refusal) = frames.left_out {
            return Err(QueryError::Failed(refusal));
        }
        let text = self.session.markdown().await.map_err(|error| match error {
            MarkdownError::Browser(error) => QueryError::Browser(error),
            MarkdownError::Page(cause) => QueryError::Failed(cause),
        })?;
        self.policy.note_text(&seen_page(&frames.source), &text[..text.floor_char_boundary(MAX_NOTED_TEXT)]);
        Ok(text)
    }
}

fn seen_page(source: &Source) -> Observation {
    Observation { url: source.url.clone(), frames: source.frames.clone(), ..Observation::default() }
}

struct Notes<'a> {
    base: Option<&'a Url>,
    text: String,
    links: Vec<Element>,
}

impl Notes<'_> {
    fn add(&mut self, value: &Value) {
        match value {
            Value::String(text) if self.text.len() < MAX_NOTED_TEXT => {
                self.text.extend([&text[..text.floor_char_boundary(MAX_NOTED_TEXT)], " "]);
            }
            Value::Array(values) => values.iter().for_each(|value| self.add(value)),
            Value::Object(fields) => {
                let href = fields.get("href").and_then(Value::as_str).filter(|_| self.links.len() < MAX_NOTED_LINKS);
                let url = href.and_then(|href| Url::options().base_url(self.base).parse(href).ok());
                self.links.extend(url.map(|url| Element { href: Some(url.into()), ..Element::default() }));
                fields.values().for_each(|value| self.add(value));
            }
            _ => {}
        }
    }
}
