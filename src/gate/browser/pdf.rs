//! Saves a tab as a PDF among the run's downloads, when asked to or when its page prints.

use std::{io::Write, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use chromiumoxide_cdp::cdp::browser_protocol::{
    io::{CloseParams, ReadParams, ResolveBlobParams, StreamHandle},
    page::{PrintToPdfParams, PrintToPdfTransferMode},
};
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::{
    Browser, downloads,
    error::{PageError, PageResult},
    requests::{self, Request, RequestKind},
    state::Tab,
    world::World,
};
use crate::protocol::shorten;

const PRINT_TIME: Duration = Duration::from_secs(30);
/// For a popup to close that waited for its print.
const CLOSE_TIME: Duration = Duration::from_secs(1);
const MAX_MEGABYTES: usize = 200;

#[derive(Deserialize)]
struct DocumentKind {
    is_pdf: bool,
    title: String,
}

impl Browser {
    /// Returns the sentence for the outcome.
    pub(super) async fn save_pdf(&mut self) -> PageResult<String> {
        let tab = self.shared.current_tab()?;
        if let Some(broken) = &tab.broken {
            return Err(PageError::refused(broken.to_string()));
        }
        let world = self.page(&tab).await?.main.clone();
        let (name, is_pdf) = self.pdf_name(&tab, &world).await?;
        self.write_pdf(&tab, &world, &name, is_pdf).await
    }

    /// Answers a `print()` of the current page, if there was one. The file is decided on like any download.
    pub(super) async fn follow_print(&mut self) -> PageResult<()> {
        let Some((id, document)) = self.shared.read(|state| state.page_effects.print.clone()) else { return Ok(()) };
        self.shared.change(|state| state.page_effects.print = None);
        let Some(tab) = self.shared.current_tab().ok().filter(|tab| tab.id == id && tab.document == document) else {
            self.shared
                .change(|state| state.add_notice("A page asked to print, but was gone before it could be saved."));
            return Ok(());
        };
        let world = self.page(&tab).await?.main.clone();
        let saved = async {
            let (name, is_pdf) = self.pdf_name(&tab, &world).await?;
            // A popup that a script wrote is from its opener's site.
            let origin: String = world.call("ownOrigin", Value::Null).await?;
            let url = Url::parse(if tab.url.starts_with("http") { &tab.url } else { &origin }).ok();
            let request = url.map(|url| Request::new("GET", url, RequestKind::Download(name.clone())));
            let policy = self.shared.policy.as_ref().zip(request);
            if let Some(decision) = policy.and_then(|(policy, request)| policy.hold(&request.made_in(Some(&tab)))) {
                requests::await_decision(&self.shared, decision)
                    .await
                    .map_err(|_| PageError::refused("it was refused"))?;
            }
            world.call::<()>("beginPrint", Value::Null).await?;
            self.write_pdf(&tab, &world, &name, is_pdf).await
        };
        let notice = match saved.await {
            Ok(saved) => format!("The page printed. {saved}"),
            Err(PageError::Gone) => return Err(PageError::Gone),
            Err(error) => format!("The page asked to print, but no PDF was saved: {error}."),
        };
        self.shared.change(|state| state.add_notice(notice));
        if !matches!(world.call("endPrint", Value::Null).await, Ok(false)) {
            self.shared.wait_up_to(CLOSE_TIME, |state| state.tab(&tab.id).is_none()).await?;
        }
        Ok(())
    }

    /// The name for its file, and whether the tab shows a PDF already.
    async fn pdf_name(&self, tab: &Tab, world: &World) -> PageResult<(String, bool)> {
        let DocumentKind { is_pdf, title } = world.call("documentKind", Value::Null).await?;
        let last_segment = Url::parse(&tab.url).ok().and_then(|url| Some(url.path_segments()?.next_back()?.to_owned()));
        let stem =
            [title].into_iter().chain(last_segment).find(|stem| !stem.is_empty()).unwrap_or_else(|| "page".into());
        let stem = self.shared.settings.secrets.mask(stem.trim_end_matches(".pdf"));
        Ok((downloads::safe_name(&format!("{}.pdf", shorten(&stem, 80))), is_pdf))
    }

    async fn write_pdf(&self, tab: &Tab, world: &World, name: &str, is_pdf: bool) -> PageResult<String> {
        let (connection, session) = (&self.shared.connection, Some(tab.session.as_str()));
        let stream = if is_pdf {
            let blob = ResolveBlobParams::new(world.handle("pdfBlob", Value::Null).await?);
            StreamHandle::new(format!("blob:{}", connection.call(session, blob).await?.uuid))
        } else {
            let print = PrintToPdfParams {
                print_background: Some(true),
                prefer_css_page_size: Some(true),
                transfer_mode: Some(PrintToPdfTransferMode::ReturnAsStream),
                ..PrintToPdfParams::default()
            };
            let printed = connection.call_within(PRINT_TIME, session, print).await?;
            printed.stream.ok_or_else(|| PageError::refused("the browser gave no PDF"))?
        };
        let saved = self.write_stream(session, &stream, name).await;
        connection.send(session, CloseParams::new(stream));
        world.release();
        Ok(format!("Saved {}.", saved?))
    }

    /// Returns the name that the file got.
    async fn write_stream(&self, session: Option<&str>, stream: &StreamHandle, name: &str) -> PageResult<String> {
        let settings = &self.shared.settings;
        let unwritten = |error| PageError::refused(format!("it could not be put in the downloads folder: {error}"));
        std::fs::create_dir_all(&settings.downloads).map_err(unwritten)?;
        let mut file = tempfile::NamedTempFile::new_in(&settings.downloads).map_err(unwritten)?;
        let mut size = 0;
        while size <= MAX_MEGABYTES << 20 {
            let read = ReadParams { size: Some(1 << 19), ..ReadParams::new(stream.clone()) };
            let chunk = self.shared.connection.call(session, read).await?;
            let bytes = match chunk.base64_encoded {
                Some(true) => {
                    BASE64_STANDARD.decode(&chunk.data).map_err(|error| PageError::refused(error.to_string()))?
                }
                _ => chunk.data.into_bytes(),
            };
            size += bytes.len();
            file.write_all(&bytes).map_err(unwritten)?;
            if chunk.eof {
                return downloads::add(file.into_temp_path(), settings, name).map_err(unwritten);
            }
        }
        Err(PageError::refused(format!("it is over {MAX_MEGABYTES} MB")))
    }
}
