//! Which agent's page and proposals are on show.

use super::{App, Draft, Pane};
use crate::{
    protocol::{Command, Level},
    store::run_state::Worker,
    ui::tui::scroll::Move,
};

impl App {
    /// Goes through the workers that are running and then their leader, and then lets go.
    pub(super) fn follow_next(&mut self) {
        let crew = &self.run.crew;
        let mut running = crew.workers.iter().filter(|worker| worker.is_running()).map(|worker| worker.agent);
        let next = match crew.pinned {
            None => running.next(),
            Some(0) => None,
            Some(pinned) => running.find(|agent| *agent > pinned).or(Some(0)),
        };
        self.follow_agent(next);
    }

    pub(super) fn follow_agent(&mut self, agent: Option<u32>) {
        if let Some(agent) = agent.filter(|agent| *agent != 0 && self.run.crew.worker(*agent).is_none()) {
            return self.tell(Level::Error, format!("This task has no worker {agent}."));
        }
        let before = self.proposal_id();
        self.run.pin(agent);
        self.keep_up();
        if self.proposal_id() != before {
            self.proposal_changed();
        }
    }

    /// A worker that needs the user while they follow another.
    pub fn waiting_elsewhere(&self) -> Option<&Worker> {
        let crew = &self.run.crew;
        crew.workers.iter().find(|worker| worker.agent != crew.shown && self.run.is_waiting(worker.agent))
    }

    /// Brings the page pane and the picture to the agent that is shown.
    pub(super) fn keep_up(&mut self) {
        let agent = self.run.crew.shown;
        if std::mem::replace(&mut self.followed, agent) == agent {
            return;
        }
        self.send(Command::Follow { agent });
        self.page_lines =
            self.run.page.iter().flat_map(|page| page.body().lines().map(String::from).collect::<Vec<_>>()).collect();
        (self.revealed, self.preview.picture) = (None, None);
        self.scroll(Pane::Page, Move::Top);
        // An action's tag means something else on this page, perhaps a field that shows its text.
        if super::commands::line(&self.draft.text())
            .and_then(super::commands::aim)
            .is_some_and(|it| it.target().is_some())
        {
            self.draft = Draft::default();
            self.tell(Level::Warning, "Another agent's page is on show, so your action was cleared.");
        }
    }
}
