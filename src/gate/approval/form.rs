//! Shows a form's fields with the action that submits it, so that its request needs no second question.

use std::sync::Arc;

use url::{Position, Url};

use crate::{
    gate::{
        browser::{Control, FormRequest, Request, RequestKind},
        classify::fields,
    },
    protocol::HeldRequest,
    secrets::Secrets,
};

/// A form as the user was shown it.
pub struct ShownForm {
    method: String,
    url: Url,
    /// Those of its address too.
    fields: Vec<(String, String)>,
    /// The names of the fields whose values are never shown.
    secret: Vec<String>,
    controls: Arc<[Control]>,
}

impl ShownForm {
    pub(super) fn new(FormRequest { method, url, fields, secret, controls }: FormRequest) -> Option<Self> {
        let url = Url::parse(&url).ok().filter(Url::has_host)?;
        let fields = url.query_pairs().into_owned().chain(fields).collect();
        Some(Self { method, url, fields, secret, controls: controls.into() })
    }

    pub fn describe(&self, secrets: &Secrets) -> HeldRequest {
        let request = Request::new(&self.method, self.url.clone(), RequestKind::Page);
        let request = Request { controls: self.controls.clone(), ..request };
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
