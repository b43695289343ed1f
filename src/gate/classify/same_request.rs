//! Compares requests: whether one is what a preview showed, and whether it is of the same kind as another.

use std::collections::BTreeSet;

use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};
use url::Position;

use super::{fields, operation};
use crate::{
    gate::{
        browser::{Request, RequestKind},
        policy::rules::with_any_id,
    },
    protocol::{plain, shorten},
};

/// Parts of the names of fields that a server fills anew for each form. A value's look is no evidence, since a
/// record's id can look just as random.
const TOKEN_NAMES: &[&str] =
    &["token", "csrf", "xsrf", "nonce", "viewstate", "eventvalidation", "formkey", "formbuildid", "idempotency"];
const MIN_TOKEN_LENGTH: usize = 8;

/// All of a request that says what it does. It is never stored, since it is not masked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RequestContent {
    method: String,
    /// Without the query, which is among the fields.
    address: String,
    /// By name, and without the values of tokens.
    fields: Vec<(String, String)>,
}

/// What requests that do the same to different records have in common.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RequestPattern {
    method: String,
    address: String,
    operation: Option<String>,
    names: BTreeSet<String>,
    is_download: bool,
}

impl RequestContent {
    pub fn of(request: &Request) -> Self {
        let mut fields = fields::all(request);
        for (_, value) in fields.iter_mut().filter(|(name, value)| is_token(name, value)) {
            *value = "(a token)".into();
        }
        // Such a body is described by its length alone.
        if str::from_utf8(&request.body).is_err() && !request.content_type.contains("boundary=") {
            fields.push(("content".into(), short_hash(&request.body)));
        }
        fields.sort_by(|a, b| a.0.cmp(&b.0));
        Self { method: request.method.clone(), address: request.url[..Position::AfterPath].into(), fields }
    }

    /// The first way in which it is not `previewed`, for the user. `mask` hides secrets.
    pub fn difference_from(&self, previewed: &Self, mask: &dyn Fn(&str) -> String) -> String {
        let quote = |text: &str| plain(&shorten(&mask(text), 60));
        if (&self.method, &self.address) != (&previewed.method, &previewed.address) {
            return format!("it was {} {}", previewed.method, quote(&previewed.address));
        }
        let is_new = |field: &&(String, String)| !previewed.fields.contains(field);
        let is_gone = |field: &&(String, String)| !self.fields.contains(field);
        // The values are left to the proposal, which knows how to hide a password.
        match (self.fields.iter().find(is_new), previewed.fields.iter().find(is_gone)) {
            (Some((name, _)), _) => format!("the field {} is not as it was shown", quote(name)),
            (None, Some((name, _))) => format!("the field {} is missing", quote(name)),
            (None, None) => "its fields are repeated or ordered differently".into(),
        }
    }

    /// Hashes by which a later script's request is known to be for the same item: of all of it, and of its address if
    /// that names a record. They are stored, so `mask` first takes out the secrets.
    pub fn hashes(&self, mask: &dyn Fn(&str) -> String) -> Vec<String> {
        let fields = self.fields.iter().filter(|(name, _)| !fields::is_password(name));
        let fields: Vec<_> = fields.map(|(name, value)| (name, mask(value))).collect();
        let address = format!("{} {}", self.method, mask(&self.address));
        let record = (with_any_id(&self.address) != self.address).then(|| short_hash(address.as_bytes()));
        [short_hash(format!("{address} {fields:?}").as_bytes())].into_iter().chain(record).collect()
    }
}

impl RequestPattern {
    /// A segment of the path stands for any other if it has a digit, or is one of the current item's `values`.
    pub fn of(request: &Request, values: &[String]) -> Self {
        let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let segments = request.url.path().split('/').map(|segment| {
            let decoded = percent_encoding::percent_decode_str(segment).decode_utf8_lossy();
            let names_item = !segment.is_empty() && values.iter().any(|value| letters(value) == letters(&decoded));
            if names_item || decoded.contains(|c: char| c.is_ascii_digit()) { "{id}" } else { segment }
        });
        Self {
            method: request.method.clone(),
            address: request.url[..Position::BeforePath].to_owned() + &segments.collect::<Vec<_>>().join("/"),
            operation: operation::of(request),
            names: fields::all(request).into_iter().map(|(name, _)| name).collect(),
            is_download: matches!(request.purpose, RequestKind::Download(_)),
        }
    }
}

pub fn short_hash(content: &[u8]) -> String {
    HEXLOWER.encode(&Sha256::digest(content)[..8])
}

pub(super) fn is_token(name: &str, value: &str) -> bool {
    let name = name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    TOKEN_NAMES.iter().any(|word| name.contains(word))
        && value.len() >= MIN_TOKEN_LENGTH
        && !value.contains(char::is_whitespace)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn post(path: &str, body: &str) -> Request {
        Request {
            content_type: "application/x-www-form-urlencoded".into(),
            body: body.into(),
            ..Request::new("POST", format!("https://a.example{path}").parse().unwrap(), RequestKind::Page)
        }
    }

    #[test]
    fn a_new_token_leaves_a_request_the_same() {
        for name in ["csrf", "authenticity_token", "__VIEWSTATE", "_wpnonce", "form_key"] {
            let [then, now] = ["a1b2c3d4e5", "f6a7b8c9d0"].map(|token| post("/p", &format!("{name}={token}&price=2")));
            assert_eq!(RequestContent::of(&then), RequestContent::of(&now), "{name}");
        }
    }

    #[test]
    fn any_other_difference_counts() {
        let then = RequestContent::of(&post("/p/1", "id=a1b2c3d4e5f6a7b8&tokens=5&price=2"));
        for (path, body) in [
            ("/p/2", "id=a1b2c3d4e5f6a7b8&tokens=5&price=2"),
            ("/p/1", "id=f6a7b8c9d0a1b2c3&tokens=5&price=2"),
            ("/p/1", "id=a1b2c3d4e5f6a7b8&tokens=9&price=2"),
            ("/p/1", "id=a1b2c3d4e5f6a7b8&tokens=5"),
            ("/p/1?all=1", "id=a1b2c3d4e5f6a7b8&tokens=5&price=2"),
        ] {
            assert_ne!(then, RequestContent::of(&post(path, body)), "{path} {body}");
        }
    }

    #[test]
    fn a_pattern_covers_other_records() {
        let first = RequestPattern::of(&post("/p/blue-mug/edit", "price=1"), &["Blue mug".into()]);
        assert_eq!(first, RequestPattern::of(&post("/p/SKU-7/edit", "price=2"), &[]));
    }

    #[test]
    fn a_pattern_covers_no_other_operation() {
        let first = RequestPattern::of(&post("/p/1/edit", "price=1"), &[]);
        for (path, body) in [("/p/2/delete", "price=1"), ("/p/2/edit", "price=1&owner=x"), ("/p/all/edit", "price=1")] {
            assert_ne!(first, RequestPattern::of(&post(path, body), &[]), "{path} {body}");
        }
    }
}
