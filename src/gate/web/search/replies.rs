//! Reads the replies of the services that answer in JSON: their results and their errors.

use serde_json::Value;

use super::{SearchError, SearchResult};
use crate::{config::SearchKind, gate::web::html};

pub fn read(kind: SearchKind, status: u16, body: &str) -> Result<Vec<SearchResult>, SearchError> {
    let reply = serde_json::from_str::<Value>(body).ok().filter(Value::is_object);
    let Some(reply) = reply else { return Err(without_json(kind, status, body)) };
    let (list, link, snippet) = match kind {
        SearchKind::Brave => (&reply["web"]["results"], "url", "description"),
        SearchKind::SerpApi => (&reply["organic_results"], "link", "snippet"),
        SearchKind::Google => (&reply["items"], "link", "snippet"),
        SearchKind::SearXng | SearchKind::DuckDuckGo => (&reply["results"], "url", "content"),
    };
    let found_nothing = kind == SearchKind::SerpApi && reply["search_metadata"]["status"] == "Success";
    if status != 200 || !(reply["error"].is_null() || found_nothing) {
        return Err(refusal(kind, status, &reply["error"]));
    }
    let result = |item: &Value| SearchResult {
        title: html::words(text(&item["title"])),
        url: text(&item[link]).into(),
        snippet: html::words(text(&item[snippet])),
    };
    let results: Vec<_> = list.as_array().into_iter().flatten().map(result).collect();
    // Each is an engine's name and its error.
    let failed_engines =
        reply["unresponsive_engines"].as_array().filter(|engines| results.is_empty() && !engines.is_empty());
    if let Some(engines) = failed_engines {
        let engines: Vec<_> = engines.iter().map(|it| format!("{} ({})", text(&it[0]), text(&it[1]))).collect();
        return Err(SearchError::Other(format!("got no answer from its engines: {}", engines.join(", "))));
    }
    Ok(results)
}

fn refusal(kind: SearchKind, status: u16, error: &Value) -> SearchError {
    let message = [error, &error["message"], &error["detail"]].into_iter().find_map(Value::as_str).unwrap_or_default();
    let text = format!("{message} {} {}", error["code"], error["status"]).to_lowercase();
    let says = |parts: &[&str]| parts.iter().any(|part| text.contains(part));
    match status {
        429 if says(&["per minute", "per hour", "hourly", "rate_limited"]) => SearchError::Rate,
        403 | 429 if says(&["quota", "per day", "out of searches", "searches left", "resource_exhausted"]) => {
            SearchError::Quota
        }
        _ if status == 401 || says(&["subscription_token_invalid", "api key not valid"]) => SearchError::Key,
        410 if kind == SearchKind::Google => SearchError::Other("has ended its Custom Search API".into()),
        _ => by_status(status, message),
    }
}

fn without_json(kind: SearchKind, status: u16, body: &str) -> SearchError {
    let body = body.to_lowercase();
    match status {
        _ if ["captcha", "not a bot", "challenge"].iter().any(|sign| body.contains(sign)) => SearchError::BotCheck,
        403 if kind == SearchKind::SearXng => {
            SearchError::Other("does not give JSON: add json to search.formats in the instance's settings".into())
        }
        200 => SearchError::Other("sent an answer that is not JSON".into()),
        _ => refusal(kind, status, &Value::Null),
    }
}

pub fn by_status(status: u16, message: &str) -> SearchError {
    match status {
        402 => SearchError::Quota,
        429 => SearchError::Rate,
        300..400 => SearchError::Other(format!("answered with a redirect ({status}), which is not followed")),
        _ if message.is_empty() => SearchError::Other(format!("failed with status {status}")),
        _ => SearchError::Other(format!("failed with status {status}: {message}")),
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{SearchKind::*, *};

    #[test]
    fn each_refusal_is_told_from_no_results() {
        let google = |message| json!({"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": message}});
        let serp = |status| json!({"search_metadata": {"status": status}, "error": "Google returned nothing."});
        for (kind, status, body, expected) in [
            (Brave, 200, json!({"type": "search"}), "[]"),
            (Brave, 422, json!({"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}), "refused the key"),
            (Brave, 422, json!({"error": {"code": "VALIDATION", "detail": "Too long."}}), "422: Too long."),
            (Brave, 429, json!({"error": {"code": "QUOTA_LIMITED"}}), "no quota"),
            (Brave, 429, json!({"error": {"code": "RATE_LIMITED", "detail": "See your quota."}}), "rate"),
            (SerpApi, 200, serp("Success"), "[]"),
            (SerpApi, 200, serp("Error"), "Google returned nothing"),
            (SerpApi, 401, json!({"error": "Invalid API key."}), "refused the key"),
            (SerpApi, 429, json!({"error": "Your account has run out of searches."}), "no quota"),
            (SerpApi, 429, json!({"error": "You are over the hourly limit."}), "rate"),
            (Google, 200, json!({"kind": "customsearch#search"}), "[]"),
            (Google, 429, google("Quota exceeded for limit 'Queries per day'"), "no quota"),
            (Google, 429, google("Quota exceeded for limit 'Queries per minute'"), "rate"),
            (Google, 400, json!({"error": {"message": "API key not valid."}}), "refused the key"),
            (Google, 410, json!("Gone"), "has ended"),
            (SearXng, 200, json!({"results": [], "unresponsive_engines": []}), "[]"),
            (SearXng, 200, json!({"results": [], "unresponsive_engines": [["bing", "CAPTCHA"]]}), "bing (CAPTCHA)"),
            (SearXng, 403, json!("Forbidden"), "does not give JSON"),
            (SearXng, 200, json!("Making sure you're not a bot!"), "bot check"),
            (SearXng, 200, json!([]), "not JSON"),
            (SearXng, 308, json!(""), "redirect"),
        ] {
            let text = read(kind, status, &body.to_string());
            let text = text.map_or_else(|error| error.to_string(), |results| format!("{results:?}"));
            assert!(text.contains(expected), "{body}: {text}");
        }
    }
}
