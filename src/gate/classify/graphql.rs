//! Tells a GraphQL operation that only reads from one that may write.

use serde_json::Value;
use url::Url;

use crate::gate::browser::{Request, RequestKind};

/// A persisted query does not say what it does, so it does not only read.
pub fn only_reads(request: &Request) -> bool {
    if !request.body_is_whole {
        return false;
    }
    match (&request.purpose, request.method.as_str(), serde_json::from_slice(&request.body)) {
        (RequestKind::Data, "POST", Ok(Value::Array(batch))) => !batch.is_empty() && batch.iter().all(is_read),
        (RequestKind::Data, "POST", Ok(operation)) => is_read(&operation),
        (RequestKind::Data, "POST", Err(_)) => {
            request.content_type.starts_with("application/graphql") && str::from_utf8(&request.body).is_ok_and(reads)
        }
        // The two protocols for GraphQL over a socket.
        (RequestKind::Message, _, Ok(message)) => match message["type"].as_str() {
            Some("subscribe" | "start") => is_read(&message["payload"]),
            Some("connection_init") => true,
            _ => false,
        },
        _ => false,
    }
}

pub fn is_mutation_by_get(url: &Url) -> bool {
    let is_mutation = |document: &str| document.trim_start().starts_with("mutation") && document.contains('}');
    url.query_pairs().any(|(name, value)| name == "query" && is_mutation(&value))
}

fn is_read(operation: &Value) -> bool {
    let is_graphql = |key: &String| matches!(key.as_str(), "query" | "variables" | "operationName" | "extensions");
    operation.as_object().is_some_and(|fields| fields.keys().all(is_graphql))
        && operation["query"].as_str().is_some_and(reads)
}

fn reads(document: &str) -> bool {
    let mut lines = document.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let starts = ["{", "query", "fragment", "subscription"];
    let opens = lines.next().is_some_and(|line| starts.iter().any(|start| line.starts_with(start)));
    let mut words = document.split(|c: char| !c.is_ascii_alphabetic() && c != '_');
    opens && document.contains('}') && !words.any(|word| word == "mutation")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reads(method: &str, purpose: RequestKind, body: &str) -> bool {
        let url = "https://a.example/api".parse().unwrap();
        only_reads(&Request { body: body.into(), ..Request::new(method, url, purpose) })
    }

    #[test]
    fn only_a_post_that_shows_its_queries_reads() {
        for (body, expected) in [
            (r#"{"query":"query Me { me { name } }","variables":{}}"#, true),
            (r#"[{"query":"{ a }"},{"query":"{ b }"}]"#, true),
            (r#"[{"query":"{ a }"},{"query":"mutation { b }"}]"#, false),
            (r#"{"query":"query A { a } mutation B { b }","operationName":"B"}"#, false),
            (r#"{"query":"{ a }","action":"delete"}"#, false),
            (r#"{"query":"DROP TABLE users"}"#, false),
            (r#"{"operationName":"A","extensions":{}}"#, false),
            ("[]", false),
        ] {
            assert_eq!(reads("POST", RequestKind::Data, body), expected, "{body}");
        }
    }

    #[test]
    fn over_a_socket_only_a_subscription_reads() {
        let message = |query| format!(r#"{{"id":"1","type":"subscribe","payload":{{"query":"{query}"}}}}"#);
        assert!(reads("WS", RequestKind::Message, &message("subscription { news }")));
        assert!(!reads("WS", RequestKind::Message, &message("mutation { close }")));
    }
}
