//! A task that another program's model wrote. Neither its words nor its address count as the user's.

use serde_json::json;

use super::{Agent, submit_directly, task::Halt};
use crate::{
    gate::{Passage, Proposer},
    protocol::{Action, EventKind, Status},
};

impl Agent {
    pub(super) async fn run_errand(&mut self, goal: String, url: &str) {
        self.recorder.emit(EventKind::TaskStarted { text: goal.clone() });
        self.gate.policy().serve_caller();
        self.part.begin_task(&goal);
        self.history.begin_task(goal);
        self.ask_for_shape();
        let opened = self.open_for_caller(url).await;
        self.pursue(opened).await;
    }

    async fn open_for_caller(&mut self, url: &str) -> Result<(), Halt> {
        let failed = |why| Halt::End(Status::Failed, why);
        let action = Action::new("navigate", &json!({"url": url})).map_err(failed)?;
        match self.inbox.during(submit_directly(&mut self.gate, action, Proposer::Caller)).await?? {
            Passage::Ran(outcome) | Passage::Edited(_, outcome) if outcome.ok => Ok(()),
            Passage::Ran(outcome) | Passage::Edited(_, outcome) => Err(failed(outcome.text)),
            Passage::Refused(why) => Err(failed(why)),
            Passage::Rejected(why) => {
                Err(failed(format!("The user rejected that address. {}", why.unwrap_or_default())))
            }
        }
    }
}
