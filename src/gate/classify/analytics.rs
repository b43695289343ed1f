//! Recognises requests that only count what a visitor does, which are not worth a question.

use super::{changes, identifier_words, in_list};
use crate::gate::browser::{Request, RequestKind};

/// Words that mean analytics on any site.
const CERTAIN: &str = "analytics telemetry rum vitals pageview pageviews collector sentry";
/// On the site that the user is using, these could also be its own features.
const LIKELY: &str = "collect track tracking tracker beacon pixel metrics stats event events log logs hit ping \
    impression envelope batch capture ingest t e p b tr httpapi csp report";

/// `is_own` says that its site has been a tab's page in this run.
pub fn is_analytics(request: &Request, is_own: bool) -> bool {
    let is_simple = matches!(request.purpose, RequestKind::Beacon | RequestKind::Data | RequestKind::Message)
        && matches!(request.method.as_str(), "POST" | "WS")
        && !request.authorized;
    if !is_simple || changes::mentions_a_change(&request.url) {
        return false;
    }
    let host = request.url.domain().unwrap_or_default();
    // The name of the site that the user is using says nothing about one of its requests.
    let domain = psl2::lookup(host).and_then(|host| host.registrable_domain());
    let labels = if is_own { host.strip_suffix(domain.unwrap_or(host)).unwrap_or("") } else { host };
    let words = [identifier_words(labels), identifier_words(request.url.path())].concat();
    let mentions = |list| words.iter().any(|word| in_list(list, word));
    let is_beacon = request.purpose == RequestKind::Beacon;
    let is_api = request.content_type.contains("json");
    match (is_own, request.touched) {
        // A dashboard's own API may well be called "analytics", but it reads the answers.
        (true, true) => is_beacon && mentions(CERTAIN),
        (true, false) => mentions(CERTAIN) || (is_beacon && mentions(LIKELY)),
        (false, true) => is_beacon || mentions(CERTAIN) || mentions(LIKELY),
        (false, false) => is_beacon || mentions(CERTAIN) || mentions(LIKELY) || !is_api,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(address: &str, purpose: RequestKind, touched: bool) -> Request {
        Request { touched, ..Request::new("POST", address.parse().unwrap(), purpose) }
    }

    #[test]
    fn another_sites_counting_is_analytics() {
        for (address, purpose, touched) in [
            ("https://count.example/g/collect", RequestKind::Data, true),
            ("https://www.some-analytics.example/x", RequestKind::Data, true),
            ("https://count.example/x", RequestKind::Beacon, true),
            ("https://count.example/x", RequestKind::Data, false),
        ] {
            assert!(is_analytics(&request(address, purpose, touched), false), "{address}");
        }
    }

    #[test]
    fn another_sites_api_is_no_analytics() {
        for (address, purpose, touched) in [
            ("https://api.example/v1/tokens", RequestKind::Data, true),
            ("https://api.example/charge", RequestKind::Beacon, true),
            ("https://api.example/events/3/delete", RequestKind::Data, false),
            ("https://api.example/collect", RequestKind::Page, false),
        ] {
            assert!(!is_analytics(&request(address, purpose, touched), false), "{address}");
        }
        let calendar = request("https://api.example/calendar/events", RequestKind::Data, true);
        assert!(!is_analytics(&Request { authorized: true, ..calendar }, false));
    }

    #[test]
    fn after_input_a_sites_own_beacon_passes_only_if_it_plainly_measures() {
        let passes = |address| is_analytics(&request(address, RequestKind::Beacon, true), true);
        assert!(passes("https://shop.example/cdn-cgi/rum") && passes("https://collector.shop.example/x"));
        assert!(!passes("https://shop.example/collect") && !passes("https://analytics.example/x"));
    }
}
