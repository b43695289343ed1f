//! The one way to the browser. Whoever proposes an action, it is checked, decided and written to
//! the journal before it runs. The gate knows nothing of models or front ends.

mod analytics;
mod approvals;
pub mod browser;
mod browser_session;
mod changes;
mod custom_tools;
mod driver;
#[cfg(test)]
pub mod fake;
mod fields;
mod filtering;
mod form;
mod graphql;
mod held_requests;
mod labels;
mod operation;
mod page_change;
mod phrases;
mod policy;
mod probe;
mod ranking;
mod resend;
mod risk;
mod rules;
mod screenshots;
mod shared_browser;
mod sites;
mod submit;
#[cfg(test)]
mod tests;
mod twins;
mod visited;
mod web;
mod web_search;
mod window;
mod worker_gate;

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

pub use approvals::Approvals;
pub use browser::{BrowserError, Evaluated};
pub use driver::BrowserSource;
// OLD: use BrowserSource
// For the commands that need no run: `doctor`, `login` and the process that reads a PDF.
#[allow(unused_imports)]
pub use browser::{Browser, pdf, visit};
pub use browser_session::Watcher;
pub use driver::BrowserSource as Host;
pub use policy::Policy;
pub use ranking::Ranking;
pub use resend::{address_changes, may_send};
pub use risk::target;
pub use shared_browser::SharedBrowser;
pub use sites::Sites;
use tokio::{sync::watch, task::JoinHandle, time::Instant};
pub use worker_gate::Follower;

use self::{
    browser_session::{PreviewTarget, Session},
    form::ShownForm,
    held_requests::HeldRequests,
    screenshots::Screenshots,
};
use crate::{
    config::Settings,
    protocol::{
        Action, EventKind, Jpeg, Level, Observation, ObservationId, Outcome, Phase, ProposalId, Reach, ToolName, Usd,
        parse_address,
    },
    store::journal::{JournalError, Recorder},
};

/// The longest wait for an autosave when a task ends: its longest timer, and time for its request.
const AUTOSAVE_TIME: Duration = Duration::from_secs(12);
/// The same when the run is told to quit.
const AUTOSAVE_TIME_AT_CLOSE: Duration = Duration::from_secs(4);

/// Why the gate cannot go on. Anything less is a failed outcome.
#[derive(Debug, thiserror::Error)]
pub enum GateError {
    #[error(transparent)]
    Browser(#[from] BrowserError),
    #[error("The action was not run. {0}")]
    Journal(#[from] JournalError),
    #[error("An action needs a decision, but nobody is there. An unattended run needs --mode auto and no `ask` rule.")]
    Unattended,
}

/// An observation under its number.
#[derive(Clone, Debug)]
pub struct View {
    pub id: ObservationId,
    pub page: Arc<Observation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Proposer {
    Model {
        step: u32,
    },
    /// An MCP client, or a planner that names a worker's first page. Neither is trusted more than a model.
    Caller,
    /// Typing an action is its approval.
    Person,
    /// A recipe, which the mode and the rules treat as they would a model.
    Replay,
    /// The way back to a page. Whatever the mode and the rules allow, only the user lets it send anything.
    Repeat {
        /// The action itself looks as if it sends.
        sends: bool,
    },
}

impl Proposer {
    fn step(self) -> Option<u32> {
        if let Self::Model { step } = self { Some(step) } else { None }
    }
}

/// What became of a proposed action.
#[derive(Debug)]
pub enum Submitted {
    /// It broke a rule, so nobody was asked.
    Refused(String),
    Rejected(Option<String>),
    Ran(Outcome),
    /// The user's action ran in its place.
    Edited(Action, Outcome),
}

pub struct Gate {
    recorder: Recorder,
    policy: Arc<Policy>,
    held: Arc<HeldRequests>,
    reviewer: JoinHandle<()>,
    sites: Arc<Sites>,
    session: Session,
    screenshots: Screenshots,
    view: Option<View>,
    /// The number of the run's last observation, by any of its agents.
    observed: Arc<AtomicU32>,
    /// The pages that this gate has shown.
    visited: Vec<String>,
    followed: watch::Sender<u32>,
    /// Whether nothing has happened since `view` was taken.
    fresh: bool,
    ranking: Ranking,
    picked: Option<usize>,
    /// A step, and those of its actions that have yet to be submitted.
    plan: (u32, VecDeque<Action>),
    /// The form that the user last saw, until the action that submits it runs.
    shown_form: Option<ShownForm>,
    /// The action in the browser now, so that an interrupted one still gets its outcome.
    acting: Option<(ProposalId, Instant)>,
    waited: Duration,
    /// What actions have cost since `take_cost`.
    cost: Usd,
}

impl Gate {
    // OLD: use Gate::start
    pub fn open(settings: &Settings, sites: Sites, recorder: Recorder, watcher: Watcher) -> Self {
        Self::start(settings, sites, recorder, watcher, BrowserSource::default())
    }

    /// Starts the browser and opens the start page, both in the background.
    pub fn start(
        settings: &Settings,
        sites: Sites,
        recorder: Recorder,
        watcher: Watcher,
        source: BrowserSource,
    ) -> Self {
        let policy = Arc::new(Policy::new(settings, Arc::new(sites), recorder.clone()));
        if matches!(watcher, Watcher::Caller(_) | Watcher::Nobody) {
            policy.approvals.leave();
        }
        if matches!(watcher, Watcher::Caller(_)) {
            policy.note_external_caller();
        }
        Self::assemble(settings, policy, recorder, watcher, Some(source), watch::Sender::default())
    }

    fn assemble(
        settings: &Settings,
        policy: Arc<Policy>,
        recorder: Recorder,
        watcher: Watcher,
        source: Option<BrowserSource>,
        followed: watch::Sender<u32>,
    ) -> Self {
        let (sites, preview) =
            (policy.sites.clone(), PreviewTarget { agent: recorder.agent(), followed: followed.clone() });
        let (held, reviewer) = HeldRequests::open(policy.clone(), recorder.clone());
        Self {
            screenshots: Screenshots::new(recorder.clone(), watcher.patience()),
            session: Session::launch(settings, sites.clone(), held.clone(), watcher, source, preview),
            policy,
            held,
            reviewer,
            recorder,
            sites,
            view: None,
            observed: Arc::default(),
            visited: Vec::new(),
            followed,
            fresh: false,
            ranking: Ranking::default(),
            picked: None,
            plan: Default::default(),
            shown_form: None,
            acting: None,
            waited: Duration::ZERO,
            cost: Usd::default(),
        }
    }

    pub fn approvals(&self) -> Approvals {
        self.policy.approvals.clone()
    }

    pub fn policy(&self) -> Arc<Policy> {
        self.policy.clone()
    }

    /// How long proposals have waited for the user, over the whole run.
    pub fn waited(&self) -> Duration {
        self.waited + self.held.waited()
    }

    /// The latest observation of this browser, however old.
    pub fn last_view(&self) -> Option<View> {
        self.view.clone().filter(|_| self.session.is_up())
    }

    pub fn has_shown_a_page(&self) -> bool {
        self.view.is_some()
    }

    /// What happened to the browser that no outcome has told: a relaunch, or a failed start page.
    pub fn take_news(&mut self) -> Vec<String> {
        std::mem::take(&mut self.session.news)
    }

    /// Time has passed, so the next `look` must observe.
    pub fn expire(&mut self) {
        self.fresh = false;
    }

    /// The page as it is now. Waits for the browser, and starts another if it was lost.
    pub async fn observe(&mut self) -> Result<View, BrowserError> {
        if let Some(view) = self.last_view().filter(|_| self.fresh) {
            return Ok(view);
        }
        if !self.has_browser() {
            return Ok(View { id: ObservationId::default(), page: Arc::default() });
        }
        let browser = self.session.browser(&self.recorder).await?;
        self.recorder.phase(Phase::Observing);
        let camera = browser.camera();
        let page = browser.observe().await.inspect_err(|_| self.session.lose())?;
        let page = self.policy.extensions.filters.page(page);
        let view = match self.view.take() {
            Some(same) if *same.page == page => same,
            _ => {
                let id = ObservationId(self.observed.fetch_add(1, Relaxed).saturating_add(1));
                self.note_visit(&page.url);
                self.policy.see(&page);
                let page = Arc::new(page);
                self.recorder.emit(EventKind::Observed { id, page: page.clone() });
                self.screenshots.page_changed();
                View { id, page }
            }
        };
        if let Some(camera) = camera {
            self.screenshots.at_rest(view.id, camera);
        }
        self.fresh = true;
        Ok(self.view.insert(view).clone())
    }

    /// Like `observe`, after a pause in which the browser may have died unnoticed.
    pub async fn observe_afresh(&mut self) -> Result<View, BrowserError> {
        self.expire();
        let was_up = self.session.is_up();
        match self.observe().await {
            Err(_) if was_up => self.observe().await,
            looked => looked,
        }
    }

    /// Brings the page up to date while nothing else goes on. It never relaunches.
    pub async fn catch_up(&mut self) {
        if !self.session.is_down()
            && let Err(error) = self.observe().await
        {
            self.recorder.notice(Level::Error, error.to_string());
        }
        self.recorder.phase(Phase::Idle);
    }

    pub async fn screenshot(&mut self) -> Result<Option<Jpeg>, BrowserError> {
        Ok(self.session.browser(&self.recorder).await?.screenshot().await)
    }

    /// The current tab's main content, or why there is none.
    pub async fn markdown(&mut self) -> Result<Result<String, String>, BrowserError> {
        self.session.browser(&self.recorder).await?.markdown().await
    }

    /// Tidies up after a `submit` that was dropped. Says whether its action had begun.
    pub fn abandon(&mut self) -> bool {
        self.rank(Ranking::default());
        self.policy.approvals.withdraw_actions();
        self.policy.end_task();
        let Some((id, since)) = self.acting.take() else { return false };
        self.policy.approvals.withdraw_all();
        self.conclude(id, Outcome::failed("Stopped midway. It may have taken effect."), since.elapsed());
        true
    }

    /// Waits until a pending autosave has been sent and every held request decided. `Err` if one had
    /// to be dropped, since nobody was there to decide it.
    pub async fn finish_sending(&mut self) -> Result<(), GateError> {
        self.held.take_unattended();
        self.session.await_autosave(AUTOSAVE_TIME).await;
        if self.held.cleared().await {
            self.expire();
        }
        if self.held.take_unattended() { Err(GateError::Unattended) } else { Ok(()) }
    }

    pub async fn close(self) {
        drop(self.screenshots);
        // What is held now is dropped, so only an autosave that needs no decision can still be sent.
        self.policy.approvals.withdraw_all();
        let _ = tokio::time::timeout(AUTOSAVE_TIME_AT_CLOSE, self.session.await_autosave(AUTOSAVE_TIME)).await;
        self.reviewer.abort();
        self.session.close().await;
    }

    async fn admit(&self, action: &Action, seen: &Observation, by: Proposer) -> Result<(), String> {
        check(action, seen)?;
        if matches!(by, Proposer::Model { .. }) && self.policy.extensions.withholds(action.tool.as_str()) {
            return Err(format!("`{}` is not among this agent's tools.", action.tool));
        }
        self.recorder.secrets().check(action, seen, by == Proposer::Person)?;
        web_search::query(action).map_or(Ok(()), |query| self.policy.services.admit(query))?;
        match destination(action) {
            Some(address) if by == Proposer::Person => self.sites.admit_own(&parse_address(address)?).await,
            Some(address) => self.sites.admit_proposed(&parse_address(address)?).await,
            None => Ok(()),
        }
    }

    /// Runs a decided action, but only if its decision was `written` to the journal.
    async fn perform(
        &mut self,
        id: ProposalId,
        action: &Action,
        seen: &Observation,
        written: Result<(), JournalError>,
    ) -> Result<Outcome, GateError> {
        let (since, waited) = (Instant::now(), self.held.waited());
        let acted = async {
            written?;
            if let Some(query) = web_search::query(action) {
                self.recorder.phase(Phase::Acting);
                (self.fresh, self.acting) = (false, Some((id, since)));
                return Ok(self.search(query).await);
            }
            if let Some(tool) = self.policy.extensions.added(action.tool.as_str()) {
                self.recorder.phase(Phase::Acting);
                (self.fresh, self.acting) = (false, Some((id, since)));
                return Ok(custom_tools::run(tool, action, &self.recorder.secrets()).await);
            }
            let twins = self.twins_to_store(action, seen).await?;
            let browser = self.session.browser(&self.recorder).await?;
            self.recorder.phase(Phase::Acting);
            self.screenshots.busy();
            if action.reach() == Reach::Page {
                // A canvas or a style can change while the page text stays the same.
                self.screenshots.page_changed();
            }
            (self.fresh, self.acting) = (false, Some((id, since)));
            let acted = filtering::act(browser, &self.policy.extensions.filters, action, seen).await;
            let outcome = acted.inspect_err(|_| self.session.lose())?;
            if action.tool == ToolName::Read && !action.args.contains_key("tab") {
                self.policy.see_text(seen, &outcome.text);
            }
            Ok::<_, GateError>(Outcome { twins, ..outcome })
        }
        .await;
        self.acting = None;
        let outcome = acted.as_ref().map_or_else(|error| Outcome::failed(error.to_string()), Outcome::clone);
        let took = since.elapsed().saturating_sub(self.held.waited() - waited);
        tracing::info!(tool = %action.tool, ok = outcome.ok, millis = took.as_millis(), "action");
        self.conclude(id, outcome, took);
        acted
    }

    fn conclude(&self, proposal: ProposalId, outcome: Outcome, took: Duration) -> Outcome {
        self.recorder.emit(EventKind::Acted { proposal, outcome: outcome.clone(), millis: took.as_millis() as u64 });
        outcome
    }
}

/// Whether `action` is one for the browser, and names only elements of `page`.
pub fn check(action: &Action, page: &Observation) -> Result<(), String> {
    if action.reach() == Reach::Chat {
        return Err(format!("`{}` is not an action on the browser.", action.tool));
    }
    // A panel is scrolled by naming an element in it, which may have left the view since.
    if action.tool == ToolName::Scroll {
        return Ok(());
    }
    match ["id", "to_id"].into_iter().filter_map(|name| action.tag(name)).find(|tag| page.element(*tag).is_none()) {
        Some(tag) => Err(format!("There is no tag {tag} on the current page.")),
        None => Ok(()),
    }
}

fn destination(action: &Action) -> Option<&str> {
    action.text("url").filter(|_| action.tool == ToolName::Navigate)
}
