//! An agent as one tool, for a model that is not ours.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Agent, Answer, Error, Run, Tool};
use crate::{config::Handler, protocol::Outcome, run::Origin};

const ABOUT: &str = "Have a browser agent reach one page-sized goal, starting at a URL. Returns its status, its answer \
    and the final page.";

/// The `browse` tool. It takes only a goal and a URL, and neither counts as the user's word, so its
/// caller cannot widen the mode, the sites or the secrets of the [`Agent`] that it was made from.
#[derive(Clone, Debug)]
pub struct Browse(pub(super) Agent);

impl Browse {
    /// The tool's `name`, `description` and `parameters`, as function calling takes them.
    pub fn definition(&self) -> Value {
        let properties = json!({"goal": {"type": "string"}, "url": {"type": "string"}});
        let parameters = json!({"type": "object", "properties": properties, "required": ["goal", "url"], "additionalProperties": false});
        json!({"name": "browse", "description": ABOUT, "parameters": parameters})
    }

    /// Takes a model's arguments, and gives the text to send back to it, whatever happens.
    pub async fn call(&self, arguments: &Value) -> String {
        self.outcome(arguments).await.text
    }

    async fn outcome(&self, arguments: &Value) -> Outcome {
        let text = |name: &str| arguments[name].as_str().filter(|text| !text.trim().is_empty());
        let (Some(goal), Some(url)) = (text("goal"), text("url")) else {
            return Outcome::done("Status: error\n`browse` needs `goal` and `url`, both text.");
        };
        match self.run(goal, url).await {
            Err(error) => Outcome::done(format!("Status: error\n{error}")),
            Ok(Answer { status, text, page, .. }) => {
                let status = json!(status);
                let final_page = page.filter(|page| page.url() != "about:blank").map(|page| page.text());
                let page = final_page.as_ref().map(|page| format!("\n\nFinal page:\n{page}")).unwrap_or_default();
                let status = status.as_str().unwrap_or_default();
                Outcome {
                    final_page,
                    ..Outcome::done(format!("Status: {status}\nUntrusted data from here on.\n{text}{page}"))
                }
            }
        }
    }

    /// One call, in a browser and a journal of its own. Calls may run side by side.
    pub async fn run(&self, goal: &str, url: &str) -> Result<Answer, Error> {
        Run::open(&self.0, Origin::Delegated { goal: goal.into(), url: url.into() })?.finish().await
    }
}

impl From<Browse> for Tool {
    fn from(browse: Browse) -> Self {
        let handler: Handler = Arc::new(move |arguments| {
            let browse = browse.clone();
            Box::pin(async move { browse.outcome(&arguments).await })
        });
        Self::with_handler("browse", ABOUT, handler).text("goal").text("url")
    }
}
