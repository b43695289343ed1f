//! Shows a form's fields with the action that submits it, so that its request needs no second question.

use url::{Position, Url};

use super::{Gate, View, fields, risk};
use crate::{
    gate::browser::{FormRequest, Purpose, Request},
    protocol::{Action, HeldRequest, ToolName},
    secrets::Secrets,
};

/// A form as the user was shown it.
#[derive(Clone)]
pub struct ShownForm {
    method: String,
    url: Url,
    /// Those of its address too.
    fields: Vec<(String, String)>,
    /// The names of the fields whose values are never shown.
    secret: Vec<String>,
}

impl ShownForm {
    fn new(FormRequest { method, url, fields, secret }: FormRequest) -> Option<Self> {
        let url = Url::parse(&url).ok().filter(Url::has_host)?;
        let fields = url.query_pairs().into_owned().chain(fields).collect();
        Some(Self { method, url, fields, secret })
    }

    pub fn describe(&self, secrets: &Secrets) -> HeldRequest {
        let request = Request::new(&self.method, self.url.clone(), Purpose::Page);
        fields::describe_with(&request, self.fields.clone(), &self.secret, &|text| secrets.mask(text).into_owned())
    }

    /// Whether `request` sends just what was shown, to the same address.
    pub fn matches(&self, request: &Request, secrets: &Secrets) -> bool {
        // A secret that is yet to be typed was shown as its placeholder, and a form sends line breaks as CRLF.
        let comparable = |fields: &[(String, String)]| {
            let field = |(name, value): &(String, String)| (name.clone(), secrets.mask(value).replace("\r\n", "\n"));
            let mut fields: Vec<_> = fields.iter().map(field).collect();
            fields.sort();
            fields
        };
        self.method == request.method
            && self.url[..Position::AfterPath] == request.url[..Position::AfterPath]
            && comparable(&self.fields) == comparable(&fields::all(request))
    }
}

impl Gate {
    /// The actions that the model of `step` is about to submit, in order.
    pub fn expect(&mut self, step: u32, actions: &[Action]) {
        self.plan = (step, actions.iter().cloned().collect());
    }

    /// The form that `action` submits, or else the first that the rest of its plan does, as it will be by then.
    pub(super) async fn form_ahead(&mut self, action: &Action, step: Option<u32>, seen: &View) -> Option<ShownForm> {
        let rest = self.plan.1.iter().filter(|_| step == Some(self.plan.0));
        let actions: Vec<_> = [action].into_iter().chain(rest).cloned().collect();
        let (mut entries, mut focus) = (Vec::new(), seen.page.element(seen.page.focus.unwrap_or_default()));
        for action in &actions {
            focus = if action.tool == ToolName::Press { focus } else { risk::target(action, &seen.page) };
            entries.extend(action.target().zip(action.text("text").or(action.text("option"))));
            if let Some(submitter) = focus.filter(|element| risk::submits(action, element)) {
                let browser = self.session.browser(&self.recorder).await.ok()?;
                return ShownForm::new(browser.form_request(&seen.page, submitter.tag, &entries).await?);
            }
        }
        None
    }
}
