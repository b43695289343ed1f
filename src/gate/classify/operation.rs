//! Names what a request asks for, where one address serves many operations. A rule that allows one
//! of them must not allow the rest.

use sha2::{Digest, Sha256};

use super::{fields, in_list};
use crate::gate::browser::{Request, RequestKind};

/// Fields whose value is the operation's name.
const NAMES: &str = "operationName operation method _method action do call op cmd command intent _action";
/// The same, in a socket's message.
const MESSAGE_NAMES: &str = "type event target msg";
/// Fields that hold or stand for a GraphQL document. Its name alone could be given to any.
const DOCUMENTS: &str = "sha256Hash documentId doc_id queryId";
const MAX_NAME: usize = 60;

/// Such as `Orders.3fa2b1c4` or `delete_selected`.
pub fn of(request: &Request) -> Option<String> {
    let is_message = request.purpose == RequestKind::Message;
    let fields = fields::all(request);
    let mut names = Vec::new();
    let mut documents = Vec::new();
    for (path, value) in fields.iter().filter(|(_, value)| !value.is_empty()) {
        let name = path.rsplit('.').next().unwrap_or_default();
        // Deeper down, in GraphQL's variables for one, such a name is data.
        let is_outer = path.split('.').filter(|part| part.parse::<u32>().is_err()).count() == 1;
        if let Some((_, named)) =
            name.strip_suffix(']').and_then(|name| name.split_once('[')).filter(|it| in_list(NAMES, it.0))
        {
            // A submit button's value is its label, so some forms put the operation in its name: `do[save]`.
            names.push(named);
        } else if in_list(DOCUMENTS, name) || (name == "query" && value.contains('{')) {
            documents.push(value.as_str());
        } else if (is_outer && in_list(NAMES, name))
            || (is_message && (in_list(NAMES, name) || in_list(MESSAGE_NAMES, name)))
        {
            names.push(value.as_str());
        }
    }
    if is_message && names.is_empty() && documents.is_empty() {
        let text = str::from_utf8(&request.body).unwrap_or_default();
        let mut words = text.split(|c: char| !is_plain(c));
        names.extend(words.find(|word| word.starts_with(char::is_alphabetic)));
    }
    names.dedup();
    let name = names.join("+");
    let is_readable = name.len() <= MAX_NAME && names.iter().all(|name| name.chars().all(is_plain));
    let digest = |parts: &[&str]| data_encoding::HEXLOWER.encode(&Sha256::digest(parts.join("\n"))[..4]);
    match (name.is_empty(), documents.is_empty()) {
        (true, true) => None,
        (false, true) if is_readable => Some(name),
        (false, false) if is_readable => Some(format!("{name}.{}", digest(&documents))),
        _ => Some(digest(&[names, documents].concat())),
    }
}

fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-.:".contains(c)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(purpose: RequestKind, body: &str) -> Option<String> {
        of(&Request { body: body.into(), ..Request::new("POST", "https://a.example/api".parse().unwrap(), purpose) })
    }

    #[test]
    fn only_its_document_names_a_graphql_operation() {
        let operation = |query: &str, id: u32| {
            let body = format!(r#"{{"operationName":"A","query":"{query}","variables":{{"action":{id}}}}}"#);
            named(RequestKind::Data, &body).unwrap()
        };
        assert!(operation("mutation A { a }", 1).starts_with("A."));
        assert_eq!(operation("mutation A { a }", 1), operation("mutation A { a }", 2));
        assert_ne!(operation("mutation A { a }", 1), operation("mutation A { b }", 1));
    }

    #[test]
    fn an_operation_is_named_by_its_own_fields() {
        for (purpose, body, expected) in [
            (RequestKind::Data, r#"{"jsonrpc":"2.0","method":"mail.list","id":1}"#, Some("mail.list")),
            (RequestKind::Data, r#"[{"method":"a"},{"method":"b"}]"#, Some("a+b")),
            (RequestKind::Page, r#"{"do[save]":"Save"}"#, Some("save")),
            (RequestKind::Data, r#"{"query":"kettles","type":"all"}"#, None),
            (RequestKind::Message, r#"{"type":"rename","to":"x"}"#, Some("rename")),
            (RequestKind::Message, r#"42["typing",{}]"#, Some("typing")),
        ] {
            assert_eq!(named(purpose, body).as_deref(), expected, "{body}");
        }
    }

    #[test]
    fn a_page_cannot_put_a_wildcard_in_the_name() {
        assert!(named(RequestKind::Data, r#"{"action":"* on *"}"#).unwrap().chars().all(is_plain));
    }
}
