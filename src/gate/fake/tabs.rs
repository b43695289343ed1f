//! One agent's tabs in the fake browser, and what each action does to them.

use std::{collections::HashMap, sync::Arc, time::Duration};

use async_trait::async_trait;
use url::{Url, form_urlencoded};

use super::{FakeBrowser, page::Script};
use crate::{
    config::BrowserSettings,
    gate::{
        BrowserError, BrowserSource, Evaluated, MarkdownError,
        browser::{
            BrowserState, FormRequest, Found, MayRead, Query, QueryError, Request, RequestKind, RequestPolicy,
            Screenshotter, TwinSearchLimits,
        },
        session::driver::Driver,
    },
    protocol::{
        Action, ActionKind, ElementKind, Jpeg, Observation, Outcome, Span, TabInfo, Tag, Twin, TwinQuery, Twins,
        parse_address,
    },
    secrets::Secrets,
};

const PICTURE: &[u8] = b"a picture";

pub(super) struct FakeTabs {
    browser: FakeBrowser,
    policy: Arc<dyn RequestPolicy>,
    secrets: Secrets,
    crashes_at_launch: u32,
    tabs: Vec<Tab>,
    current: usize,
}

struct Tab {
    url: Url,
    history: Vec<Url>,
    document: u32,
    values: HashMap<Tag, String>,
    focus: Option<Tag>,
    added_lines: Vec<String>,
}

impl Tab {
    fn at(url: Url, history: Vec<Url>, document: u32) -> Self {
        Self { url, history, document, values: HashMap::new(), focus: None, added_lines: Vec::new() }
    }

    fn blank(document: u32) -> Self {
        Self::at("about:blank".parse().unwrap(), Vec::new(), document)
    }
}

impl FakeTabs {
    pub(super) fn new(browser: FakeBrowser, policy: Arc<dyn RequestPolicy>, secrets: Secrets) -> Self {
        let crashes_at_launch = browser.0.lock().crashes;
        let tabs = vec![Tab::blank(browser.next_document())];
        Self { browser, policy, secrets, crashes_at_launch, tabs, current: 0 }
    }

    fn has_crashed(&self) -> bool {
        self.browser.0.lock().crashes != self.crashes_at_launch
    }

    fn tab(&mut self) -> &mut Tab {
        &mut self.tabs[self.current]
    }

    fn page(&self) -> Observation {
        let tab = &self.tabs[self.current];
        let page = self.browser.page(&tab.url);
        let mut elements: Vec<_> = page.elements.into_iter().map(|(element, _)| element).collect();
        for address in elements.iter_mut().flat_map(|it| it.href.iter_mut().chain(&mut it.form)) {
            *address = tab.url.join(address).unwrap().into();
        }
        let mut lines = page.lines;
        for line in &mut lines {
            if let Span::Tag(tag) = line[0] {
                line.extend(tab.values.get(&tag).map(|value| Span::Text(format!(" = \"{value}\""))));
            }
        }
        lines.extend(tab.added_lines.iter().map(|text| vec![Span::Text(text.clone())]));
        let info = |tab: &Tab| TabInfo { title: self.browser.page(&tab.url).title, url: tab.url.to_string() };
        Observation {
            url: tab.url.to_string(),
            title: page.title,
            document: tab.document,
            tab: self.current + 1,
            tabs: self.tabs.iter().map(info).collect(),
            screen: (1, 1),
            lines,
            elements,
            focus: tab.focus,
            ..Observation::default()
        }
    }

    /// `Err` is the text of a failed outcome.
    async fn perform(&mut self, action: &Action, seen: &Observation) -> Result<String, String> {
        if action.target().is_some() && seen.document != self.tab().document {
            return Err(format!("Could not {}: another page has loaded since this one was seen.", action.tool));
        }
        let label = action.target().and_then(|tag| seen.element(tag)).map_or("", |element| &element.label);
        match action.kind() {
            ActionKind::Click { id, .. } => {
                self.click(id).await?;
                return Ok(format!("Clicked \"{label}\"."));
            }
            ActionKind::Type { id, text, .. } | ActionKind::Select { id, option: text } => {
                self.tab().values.insert(id, text.into());
                self.tab().focus = Some(id);
                if let ActionKind::Type { submit: Some(true), .. } = action.kind() {
                    self.submit(id).await?;
                }
                return Ok(format!("Typed into \"{label}\"."));
            }
            ActionKind::Press { key: "Enter" } => {
                let focus = self.tab().focus.unwrap_or_default();
                self.submit(focus).await?;
            }
            ActionKind::Navigate { url, new_tab } => {
                let url = parse_address(url).map_err(|error| error.to_string())?;
                if new_tab == Some(true) {
                    self.current = self.tabs.len();
                    self.tabs.push(Tab::blank(0));
                }
                self.load(Request::new("GET", url, RequestKind::Page)).await?;
            }
            ActionKind::Back => {
                let url = self.tab().history.pop().ok_or("There is no page to go back to.")?;
                *self.tab() = Tab::at(url, self.tab().history.clone(), self.browser.next_document());
            }
            ActionKind::SwitchTab { tab } | ActionKind::CloseTab { tab } if !(1..=self.tabs.len()).contains(&tab) => {
                return Err("There is no such tab.".into());
            }
            ActionKind::SwitchTab { tab } => self.current = tab - 1,
            ActionKind::CloseTab { .. } if self.tabs.len() == 1 => return Err("It is the only tab.".into()),
            ActionKind::CloseTab { tab } => {
                self.tabs.remove(tab - 1);
                self.current = self.current.min(self.tabs.len() - 1);
            }
            ActionKind::Wait { seconds } => tokio::time::sleep(Duration::from_secs_f64(seconds)).await,
            ActionKind::Read { .. } => return Ok(self.page().body()),
            ActionKind::Find { text, .. } if !self.page().body().contains(text) => {
                return Err("Could not find: that text is not on the page.".into());
            }
            _ => {}
        }
        Ok("Done.".into())
    }

    async fn click(&mut self, tag: Tag) -> Result<(), String> {
        let element = self.page().element(tag).cloned().ok_or("Could not click: it is gone.")?;
        let url = self.tab().url.clone();
        self.tab().focus = Some(tag);
        match (self.browser.page(&url).elements.swap_remove(tag.0 as usize - 1).1, element.href) {
            (Script::Send { method, address }, _) => {
                self.send(Request::new(&method, url.join(&address).unwrap(), RequestKind::Data)).await?;
            }
            (Script::Show(text), _) => self.tab().added_lines.push(text),
            (Script::None, Some(href)) => {
                self.load(Request::new("GET", href.parse().unwrap(), RequestKind::Page)).await?
            }
            (Script::None, None) if element.kind == ElementKind::Control => self.submit(tag).await?,
            (Script::None, None) => {}
        }
        Ok(())
    }

    fn form(&self, submit: Tag, entries: &[(Tag, &str)]) -> Option<FormRequest> {
        let page = self.page();
        let url = page.element(submit)?.form.clone()?;
        let mut values = self.tabs[self.current].values.clone();
        values.extend(entries.iter().map(|(tag, text)| (*tag, (*text).to_owned())));
        let fields = page.elements.iter().filter(|it| it.kind == ElementKind::Field && it.form.as_ref() == Some(&url));
        let fields = fields.map(|it| (it.label.clone(), values.remove(&it.tag).unwrap_or_default())).collect();
        Some(FormRequest { method: "POST".into(), url, fields, secret: Vec::new(), controls: Vec::new() })
    }

    async fn submit(&mut self, tag: Tag) -> Result<(), String> {
        let Some(form) = self.form(tag, &[]) else { return Ok(()) };
        let mut request = Request::new(&form.method, form.url.parse().unwrap(), RequestKind::Page);
        request.content_type = "application/x-www-form-urlencoded".into();
        request.body = form_urlencoded::Serializer::new(String::new()).extend_pairs(form.fields).finish().into();
        self.load(request).await
    }

    async fn load(&mut self, request: Request) -> Result<(), String> {
        let mut url = request.url.clone();
        if url.scheme() != "about" {
            self.send(request).await?;
        }
        while let Some(address) = self.browser.page(&url).redirect {
            url = url.join(&address).unwrap();
            self.send(Request { redirected: true, ..Request::new("GET", url.clone(), RequestKind::Page) }).await?;
        }
        tokio::time::sleep(self.browser.page(&url).load_time).await;
        let mut history = self.tab().history.clone();
        history.push(self.tab().url.clone());
        *self.tab() = Tab::at(url, history, self.browser.next_document());
        Ok(())
    }

    async fn send(&mut self, request: Request) -> Result<(), String> {
        let request = Request { page: Some(self.tab().url.clone()), touched: true, ..request };
        self.browser.pass(&*self.policy, request).await
    }
}

#[async_trait]
impl Driver for FakeTabs {
    async fn observe(&mut self) -> Result<Observation, BrowserError> {
        if self.has_crashed() { Err(BrowserError::Gone) } else { Ok(self.secrets.mask_page(self.page())) }
    }

    async fn act(&mut self, action: &Action, seen: &Observation) -> Result<Outcome, BrowserError> {
        self.browser.0.lock().actions.push(action.line());
        let before = self.tab().document;
        let performed = self.perform(action, seen).await;
        if self.has_crashed() {
            return Err(BrowserError::GoneMidway);
        }
        let mut outcome = performed.map_or_else(Outcome::failed, Outcome::done);
        outcome.navigated = self.tab().document != before;
        outcome.image = matches!(action.kind(), ActionKind::Look).then(|| PICTURE.into());
        if outcome.navigated {
            outcome.text += &format!(" Now at {}", self.tab().url);
        }
        Ok(Outcome { text: self.secrets.mask(&outcome.text).into(), ..outcome })
    }

    async fn markdown(&mut self) -> Result<String, MarkdownError> {
        Ok(self.observe().await?.body())
    }

    async fn screenshot(&self) -> Option<Jpeg> {
        Some(PICTURE.into())
    }

    fn screenshotter(&self) -> Option<Screenshotter> {
        None
    }

    async fn form_request(&mut self, _: &Observation, submit: Tag, entries: &[(Tag, &str)]) -> Option<FormRequest> {
        self.form(submit, entries)
    }

    async fn await_autosave(&self, _: Duration) {}

    async fn twins(&mut self, query: &TwinQuery, _: &Observation, _: TwinSearchLimits) -> Option<Twins> {
        let list = query.seen.iter().map(|tag| Twin { tag: Some(*tag), ..Twin::default() }).collect();
        Some(Twins { list, count: query.seen.len(), partial: false })
    }

    async fn show_twin(&mut self, _: &TwinQuery, _: &Observation, _: usize) {}

    async fn query(&mut self, query: &Query, may_read: MayRead<'_>) -> Result<Found, QueryError> {
        super::query::answer(query, &self.observe().await?, may_read)
    }

    async fn shows(&mut self, text: &str) -> Result<bool, String> {
        Ok(self.page().body().contains(text))
    }

    async fn evaluate(&mut self, _: &str) -> Result<Evaluated, String> {
        Ok(Evaluated::Threw("The fake browser runs no scripts.".into()))
    }

    async fn changed_by_user(&mut self) {
        std::future::pending().await
    }

    fn contexts(&self) -> BrowserSource {
        self.browser.source()
    }

    async fn try_window(&self, _: &BrowserSettings) -> Result<(), BrowserError> {
        Err(BrowserError::NoDisplay)
    }

    async fn close_and_save(self: Box<Self>) -> Option<BrowserState> {
        None
    }

    async fn close(self: Box<Self>) {}
}
