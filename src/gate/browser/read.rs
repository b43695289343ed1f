//! A page's main content, or a PDF's text, as Markdown in parts.

use std::{collections::VecDeque, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use chromiumoxide_cdp::cdp::browser_protocol::io::{CloseParams, ReadParams, ResolveBlobParams, StreamHandle};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Browser, BrowserError, MarkdownError,
    error::{PageError, PageResult},
    state::Tab,
    world::World,
};
use crate::{
    files::extractor::{Extractor, Format},
    gate::web::readers::{self, Metadata},
    protocol::{part_of, printable},
};

const MAX_FRAMES: usize = 8;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Content {
    pdf: bool,
    text: String,
    cut: bool,
    /// Some of it appears only on scrolling, and could not all be scrolled through.
    partial: bool,
    frames: Vec<u32>,
    metadata: Metadata,
}

/// How links within a site are written. Paths alone save the model many tokens.
#[derive(Clone, Copy, PartialEq)]
enum Links {
    Whole,
    Paths,
}

impl Browser {
    /// The current tab's whole main content.
    pub async fn read_markdown(&mut self) -> Result<String, MarkdownError> {
        let text = async {
            let tab = self.ready_tab().await?;
            self.content(&tab, Links::Whole).await
        };
        text.await.map_err(|error| match error {
            PageError::Gone => BrowserError::Gone.into(),
            error => MarkdownError::Page(error.to_string()),
        })
    }

    pub(super) async fn read(&mut self, tab: Option<usize>, part: usize) -> PageResult<String> {
        let tab = tab.map_or_else(|| self.shared.current_tab(), |number| self.numbered_tab(number))?;
        let text = self.content(&tab, Links::Paths).await?;
        part_of(&text, part, "content").map_err(|error| PageError::refused(error.to_string()))
    }

    async fn content(&mut self, tab: &Tab, links: Links) -> PageResult<String> {
        if let Some(broken) = &tab.broken {
            return Err(PageError::refused(broken.to_string().trim_end_matches('.')));
        }
        if tab.dialog.is_some() {
            return Err(PageError::refused("a dialog is open"));
        }
        let main = self.page(tab).await?.main.clone();
        let settings = &self.shared.settings;
        let absolute = links == Links::Whole;
        let reader = readers::pick(&settings.readers, &tab.url);
        let options = json!({"absolute": absolute, "selectors": readers::selectors(reader)});
        let mut first = main.call::<Content>("readMarkdown", options).await?;
        // Masked before anything is cut, which could leave a part of a secret.
        let metadata = settings.secrets.mask_all(std::mem::take(&mut first.metadata));
        let mut text = readers::heading(reader, &metadata);
        let mut frames = 0;
        let mut waiting = VecDeque::from([(main, first)]);
        while let Some((world, content)) = waiting.pop_front() {
            text += &if content.pdf { self.pdf_text(&world).await? } else { content.text };
            if content.cut {
                text += "\n\n(The rest is past the limit of what can be read. Use find.)";
                break;
            }
            if content.partial {
                text += "\n\n(More appears only when it is scrolled to, and may be missing here.)";
            }
            text += "\n\n";
            for &frame in content.frames.iter().take(MAX_FRAMES - frames) {
                frames += 1;
                waiting
                    .extend(world.call_in_frame(&self.shared, frame, "readMarkdown", json!({"absolute": true})).await);
            }
        }
        match printable(&text).trim() {
            "" => Err(PageError::refused("it has no text")),
            text => Ok(settings.filters.text(&tab.url, &tab.title, settings.secrets.mask(text).into())),
        }
    }

    /// Streams the PDF from the browser to the extractor, so that it is never whole in our memory.
    async fn pdf_text(&self, world: &Arc<World>) -> PageResult<String> {
        let (connection, session) = (&self.shared.connection, Some(world.session.as_str()));
        let blob = world.handle("pdfBlob", Value::Null).await?;
        let handle =
            StreamHandle::new(format!("blob:{}", connection.call(session, ResolveBlobParams::new(blob)).await?.uuid));
        let text = async {
            let mut extractor = Extractor::start(Format::Pdf).map_err(PageError::refused)?;
            loop {
                let chunk = connection
                    .call(session, ReadParams { size: Some(1 << 19), ..ReadParams::new(handle.clone()) })
                    .await?;
                let decoded = (chunk.base64_encoded == Some(true))
                    .then(|| BASE64_STANDARD.decode(&chunk.data).unwrap_or_default());
                extractor
                    .feed(decoded.as_deref().unwrap_or(chunk.data.as_bytes()))
                    .await
                    .map_err(PageError::refused)?;
                if chunk.eof {
                    return extractor.finish().await.map_err(PageError::refused);
                }
            }
        };
        let text = text.await;
        connection.send(session, CloseParams::new(handle));
        world.release();
        text
    }
}
