//! A task that another program's model wrote. Neither its words nor its address count as the user's.

use serde_json::json;

use super::{Agent, ending::Halt, submit_directly};
use crate::{
    gate::{Proposer, Submitted},
    protocol::{Action, Status},
};

impl Agent {
    pub(super) async fn run_delegated_task(&mut self, goal: String, url: &str) {
        self.gate.policy().note_external_caller();
        self.begin_task(goal);
        let opened = self.open_for_caller(url).await;
        self.run_task(opened.map(|()| None)).await;
    }

    async fn open_for_caller(&mut self, url: &str) -> Result<(), Halt> {
        let failed = |why| Halt::end(Status::Failed, why);
        let action = Action::new("navigate", &json!({"url": url})).map_err(failed)?;
        match self.inbox.during(submit_directly(&mut self.gate, action, Proposer::Caller)).await?? {
            Submitted::Ran(outcome) | Submitted::Edited(_, outcome) if outcome.ok => Ok(()),
            Submitted::Ran(outcome) | Submitted::Edited(_, outcome) => Err(failed(outcome.text)),
            Submitted::Refused(why) => Err(failed(why)),
            Submitted::Rejected(why) => {
                Err(failed(format!("The user rejected that address. {}", why.unwrap_or_default())))
            }
        }
    }
}
