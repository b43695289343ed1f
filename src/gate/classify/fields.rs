//! A request's query and body as names and values that a person can read.

use serde_json::Value;
use url::form_urlencoded;

use super::field_labels;
use crate::{
    gate::{
        browser::{Request, RequestKind},
        sites,
    },
    protocol::{HeldRequest, LabelledField, printable, shorten},
};

/// What is past these is counted and not shown.
const MAX_FIELDS: usize = 100;
const MAX_LABELLED: usize = 500;
const MAX_NAME: usize = 100;
const MAX_VALUE: usize = 2000;

type Fields = Vec<(String, String)>;

/// Those of its query, and then those of its body.
pub fn all(request: &Request) -> Fields {
    request.url.query_pairs().into_owned().chain(body(request)).collect()
}

/// `mask` hides secrets. It sees each text before that is cut, which could leave half of one.
pub fn describe(request: &Request, mask: &dyn Fn(&str) -> String) -> HeldRequest {
    describe_with(request, all(request), &[], mask)
}

/// The same, with these fields. The values of those that `secret` names are hidden.
pub fn describe_with(
    request: &Request,
    mut fields: Fields,
    secret: &[String],
    mask: &dyn Fn(&str) -> String,
) -> HeldRequest {
    let shown = |text: &str, most: usize| {
        let text = printable(&mask(text)).replace('\n', " ⏎ ");
        match text.chars().count() {
            length if length > most => format!("{} ({length} characters in all)", shorten(&text, most)),
            _ => text,
        }
    };
    let hidden = |value: &str| {
        // Its length is shown, since a page could give this name to anything.
        let is_placeholder = value.starts_with("{{") && value.ends_with("}}");
        let hides = !value.is_empty() && !is_placeholder && mask(value) == value;
        if hides { format!("(hidden, {} characters)", value.chars().count()) } else { value.into() }
    };
    let matched = field_labels::matched(request, &fields);
    let secret: Vec<_> =
        matched.iter().filter_map(|field| field.secret_name()).map(str::to_owned).chain(secret.to_vec()).collect();
    let labelled = matched.iter().filter_map(|field| {
        let LabelledField { name, label, value, old } = field.labelled(&hidden);
        // A change is shown wherever in the request it is.
        (old.is_some() || field.position.is_none_or(|position| position < MAX_FIELDS)).then(|| LabelledField {
            name: shown(&name, MAX_NAME),
            label: shown(&label, MAX_NAME),
            value: shown(&value, MAX_VALUE),
            old: old.map(|old| shown(&old, MAX_VALUE)),
        })
    });
    let labelled = labelled.take(MAX_LABELLED).collect();
    let more = fields.len().saturating_sub(MAX_FIELDS);
    fields.truncate(MAX_FIELDS);
    for (name, value) in &mut fields {
        if is_password(name) || secret.contains(name) {
            *value = hidden(value);
        }
        *value = shown(value, MAX_VALUE);
        *name = shown(name, MAX_NAME);
    }
    fields.extend((more > 0).then(|| ("…".into(), format!("and {more} more fields"))));
    fields.extend((!request.body_is_whole).then(|| ("…".into(), "and a file or stream that cannot be shown".into())));
    HeldRequest {
        method: request.method.clone(),
        site: sites::name(&request.url),
        path: shown(request.url.path(), MAX_VALUE),
        fields,
        download: if let RequestKind::Download(name) = &request.purpose { Some(name.clone()) } else { None },
        labelled,
    }
}

pub fn is_password(name: &str) -> bool {
    let name = name.to_lowercase();
    ["password", "passwd", "passphrase", "passcode"].iter().any(|word| name.contains(word))
        || name
            .split(|c: char| !c.is_alphanumeric())
            .any(|word| matches!(word, "pass" | "pwd" | "pin" | "otp" | "totp" | "cvv" | "cvc"))
}

fn body(request: &Request) -> Fields {
    let bytes = &request.body[..];
    let mut fields = Fields::new();
    if let Some((_, boundary)) = request.content_type.split_once("boundary=") {
        fields = multipart(
            &String::from_utf8_lossy(bytes),
            boundary.split(';').next().unwrap_or_default().trim_matches('"'),
        );
    } else if let Ok(value @ (Value::Object(_) | Value::Array(_))) = serde_json::from_slice(bytes) {
        flatten(String::new(), &value, &mut fields);
    } else if request.content_type.to_lowercase().contains("x-www-form-urlencoded") {
        fields = form_urlencoded::parse(bytes).into_owned().collect();
    }
    if fields.is_empty() && !bytes.is_empty() {
        let text =
            str::from_utf8(bytes).map_or_else(|_| format!("({} bytes that are not text)", bytes.len()), str::to_owned);
        fields.push((if request.purpose == RequestKind::Message { "message" } else { "body" }.into(), text));
    }
    fields
}

/// The parser's own limit on nesting bounds the depth.
fn flatten(name: String, value: &Value, fields: &mut Fields) {
    let inner =
        |key: &str| if name.is_empty() { key.to_owned() } else { format!("{}.{key}", shorten(&name, MAX_VALUE)) };
    match value {
        Value::Object(members) => members.iter().for_each(|(key, value)| flatten(inner(key), value, fields)),
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, item)| flatten(inner(&index.to_string()), item, fields))
        }
        // Past the limit a field is not shown, and a page could make its name long.
        _ if fields.len() >= MAX_FIELDS => {
            fields.push((
                name.rsplit('.').next().map(|last| shorten(last, MAX_NAME).into()).unwrap_or_default(),
                text(value),
            ));
        }
        _ => fields.push((name, text(value))),
    }
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn multipart(body: &str, boundary: &str) -> Fields {
    let part = |part: &str| {
        let (head, value) = part.split_once("\r\n\r\n")?;
        let quoted = |key: &str| Some(head.split_once(key)?.1.split_once('"')?.0.to_owned());
        let file = quoted("filename=\"").map(|name| format!("(the file \"{name}\")"));
        Some((quoted(" name=\"").unwrap_or_default(), file.unwrap_or_else(|| value.trim_end_matches("\r\n").into())))
    };
    body.split(&format!("--{boundary}")).filter_map(part).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn post(content_type: &str, body: &str) -> Request {
        let request = Request::new("POST", "https://a.example/api".parse().unwrap(), RequestKind::Data);
        Request { content_type: content_type.into(), body: body.into(), ..request }
    }

    fn shown(request: &Request) -> String {
        let fields = describe(request, &|text| text.replace("hunter2", "{{KEY}}")).fields;
        fields.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("; ")
    }

    #[test]
    fn bodies_are_decoded() {
        let parts = "--b\r\nContent-Disposition: form-data; name=\"to\"\r\n\r\nAna\r\n\
                     --b\r\nContent-Disposition: form-data; name=\"cv\"; filename=\"cv.pdf\"\r\n\r\n\r\n--b--\r\n";
        for (kind, body, expected) in [
            (
                "application/x-www-form-urlencoded",
                "to=Zo%C3%AB+B&user%5Bpassword%5D=abc",
                "to=Zoë B; user[password]=(hidden, 3 characters)",
            ),
            ("text/plain", r#"{"a":{"b":[1,"x\ny\u001b"]},"pin":"hunter2"}"#, "a.b.0=1; a.b.1=x ⏎ y; pin={{KEY}}"),
            ("multipart/form-data; boundary=b", parts, "to=Ana; cv=(the file \"cv.pdf\")"),
            ("multipart/form-data; boundary=b", "not parts", "body=not parts"),
        ] {
            assert_eq!(shown(&post(kind, body)), expected);
        }
    }

    #[test]
    fn a_cut_splits_no_secret() {
        let long = shown(&post("", &format!("{}hunter2 and more", "x".repeat(MAX_VALUE - 5))));
        assert!(long.ends_with("{{KE… (2011 characters in all)"), "{long}");
    }

    #[test]
    fn fields_past_the_limit_are_counted() {
        assert!(shown(&post("", &Value::from(vec![0; 130]).to_string())).ends_with("and 30 more fields"));
    }
}
