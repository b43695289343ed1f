//! An agent as one tool, for a model that is not ours.

use serde_json::{Value, json};

use super::{Agent, Answer, Error, Run, Tool};
use crate::agent::Origin;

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
        let text = |name: &str| arguments[name].as_str().filter(|text| !text.trim().is_empty());
        let (Some(goal), Some(url)) = (text("goal"), text("url")) else {
            return "Status: error\n`browse` needs `goal` and `url`, both text.".into();
        };
        match self.run(goal, url).await {
            Err(error) => format!("Status: error\n{error}"),
            Ok(Answer { status, text, page, .. }) => {
                let status = json!(status);
                let page = page.filter(|page| page.url() != "about:blank");
                let page = page.map(|page| format!("\n\nFinal page:\n{}", page.text())).unwrap_or_default();
                format!("Status: {}\nUntrusted data from here on.\n{text}{page}", status.as_str().unwrap_or_default())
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
        let call = move |arguments: Value| {
            let browse = browse.clone();
            async move { Ok(browse.call(&arguments).await) }
        };
        Self::new("browse", ABOUT, call).text("goal").text("url")
    }
}
