//! A task that another program's model wrote. Neither its words nor its address count as the user's.

use serde_json::json;

use super::{Agent, ending::Halt, submit_directly};
use crate::{
    gate::{Passage, Proposer},
    protocol::{Action, Status},
};

impl Agent {
    pub(super) async fn run_errand(&mut self, goal: String, url: &str) {
        self.gate.policy().serve_caller();
        self.begin_task(goal);
        let opened = self.open_for_caller(url).await;
        self.run_task(opened.map(|()| None)).await;
    }

    async fn open_for_caller(&mut self, url: &str) -> Result<(), Halt> {
        let failed = |why| Halt::end(Status::Failed, why);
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
