//! The rules as pure functions: no name is really looked up and no request is made.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use futures_util::FutureExt;

use super::*;
use crate::gate::browser::addresses::Resolver;

fn resolver(lookups: Arc<AtomicUsize>) -> Resolver {
    Box::new(move |name| {
        lookups.fetch_add(1, Ordering::Relaxed);
        let ips = if name.starts_with("inner.") { vec!["203.0.113.7", "10.0.0.7"] } else { vec!["203.0.113.7"] };
        Box::pin(std::future::ready(ips.iter().map(|ip| ip.parse().unwrap()).collect()))
    })
}

impl Sites {
    /// Looks no name up: one that begins with `inner.` is private, and any other is public.
    pub(in crate::gate) fn offline(settings: &SiteSettings) -> Self {
        Self { addresses: Addresses::with_resolver(resolver(Arc::default())), ..Self::new(settings).unwrap() }
    }
}

fn sites(allow: &[&str], block: &[&str]) -> Sites {
    let owned = |texts: &[&str]| texts.iter().map(|&text| text.to_owned()).collect();
    Sites::offline(&SiteSettings { allow_private: false, allow: owned(allow), block: owned(block) })
}

fn open(sites: &Sites, address: &str) -> Result<(), ActionRefusal> {
    sites.admit_address(address, Proposer::Person).now_or_never().unwrap()
}

/// Each address is refused with `cause` in the reason, or passes where there is none.
#[track_caller]
fn check(sites: &Sites, cause: Option<&str>, addresses: &str) {
    for address in addresses.split_whitespace() {
        let verdict = sites.admit_address(address, Proposer::Caller).now_or_never().unwrap();
        match cause {
            Some(cause) => {
                assert!(verdict.as_ref().is_err_and(|why| why.to_string().contains(cause)), "{address}: {verdict:?}")
            }
            None => assert_eq!(verdict, Ok(()), "{address}"),
        }
    }
}

#[test]
fn private_addresses_are_refused_in_every_spelling() {
    let sites = sites(&[], &[]);
    let private = "localhost LOCALHOST.:81 a.localhost 127.0.0.1 http://127.1 http://2130706433 http://0x7f.1 \
        http://0177.0.0.1 http://0 http://①②⑦.0.0.1 http://a.example@127.0.0.1 10.1.2.3 172.31.0.1 192.168.0.1 \
        169.254.0.1 100.64.0.1 [::1] [::] [::ffff:127.0.0.1] [64:ff9b::a00:1] [2002:c0a8:1::] [fd00::1] [fe80::1] \
        inner.example";
    check(&sites, Some("private"), private);
    check(&sites, None, "a.example localhost.example 203.0.113.7 172.32.0.1 [2001:db8::1] [::ffff:203.0.113.7]");
}

#[test]
fn only_web_addresses_may_be_proposed() {
    let sites = sites(&[], &[]);
    open(&sites, "file:///notes.html").unwrap();
    let others = "file:///notes.html JavaScript:void(0) data:text/html,hi chrome://version about:version \
        view-source:https://a.example blob:https://a.example/1";
    check(&sites, Some("Only http"), others);
    check(&sites, None, "about:blank");
}

/// What becomes of a request for a part of a page: `Ok(true)` if it asks.
fn load(sites: &Sites, address: &str) -> Result<bool, SiteRefusal> {
    let url = Url::parse(address).unwrap();
    sites.admit(&url, false).now_or_never().unwrap().map(|()| sites.question(&url).is_some())
}

#[test]
fn each_local_file_is_opened_or_approved_by_itself() {
    let sites = sites(&[], &[]);
    assert!(load(&sites, "file:///style.css").is_err());
    assert_eq!(load(&sites, "data:text/css,"), Ok(false));
    open(&sites, "file:///notes.html").unwrap();
    assert_eq!((load(&sites, "file:///notes.html?a#b"), load(&sites, "file:///style.css")), (Ok(false), Ok(true)));
    sites.approve(&"file:///style.css".parse().unwrap());
    assert_eq!((load(&sites, "file:///style.css"), load(&sites, "file:///other.css")), (Ok(false), Ok(true)));
}

#[test]
fn a_private_address_needs_approval_after_a_mention() {
    let (sites, url) = (sites(&[], &[]), Url::parse("http://inner.example").unwrap());
    let is_open = || load(&sites, url.as_str()).is_ok() || sites.admit_connection(&url).now_or_never().unwrap().is_ok();
    sites.approve(&url);
    sites.note_message("Stay away from inner.example and a.example");
    assert!(!is_open() && !sites.is_named(&"https://a.example".parse().unwrap()));
    check(&sites, None, "inner.example");
    assert!(!is_open() && sites.question(&url).is_some());
    sites.approve(&url);
    assert_eq!(load(&sites, url.as_str()), Ok(false));
}

#[test]
fn a_connection_goes_only_to_an_address_that_was_checked() {
    let lookups = AtomicUsize::new(0);
    // Each name's second answer is private.
    let changing: Resolver = Box::new(move |name| {
        let ips = match (name.as_str(), lookups.fetch_add(1, Ordering::Relaxed)) {
            ("a.example", 0) => vec![[203, 0, 113, 7].into()],
            (_, 1) => vec![],
            _ => vec![[10, 0, 0, 7].into()],
        };
        Box::pin(std::future::ready(ips))
    });
    let sites = Sites { addresses: Addresses::with_resolver(changing), ..sites(&[], &[]) };
    let connect = |address: &str| sites.admit_connection(&address.parse().unwrap()).now_or_never().unwrap();
    check(&sites, None, "a.example");
    assert_eq!(connect("https://a.example"), Ok(Some(vec![([203, 0, 113, 7], 443).into()])));
    assert_eq!(connect("https://b.example"), Ok(Some(vec![])));
    assert!(connect("https://b.example").is_err());
}

#[test]
fn a_public_site_that_the_user_opened_cannot_turn_private() {
    let (sites, url) = (sites(&[], &[]), Url::parse("https://a.example").unwrap());
    open(&sites, url.as_str()).unwrap();
    assert!(!sites.may_lead_to(&url, &[([10, 0, 0, 7], 443).into()]));
}

#[test]
fn the_user_gives_one_origin_at_a_time() {
    let sites = sites(&[], &[]);
    open(&sites, "127.0.0.1:8080/shop").unwrap();
    sites.note_message("At 10:30 buy 0 or 3 from (http://10.0.0.5:81/a), Localhost:3000, and inner.example.");
    check(&sites, None, "127.0.0.1:8080/other 10.0.0.5:81 localhost:3000 http://inner.example inner.example");
    check(&sites, Some("private"), "127.0.0.1:8081 localhost:8080 10.0.0.5 0.0.0.0 0.0.0.3 0.0.0.10:30");
}

fn listed() -> Sites {
    sites(&["Shop.example", "https://*.cdn.example/", "localhost:80"], &["ads.shop.example"])
}

#[test]
fn a_pattern_covers_its_subdomains() {
    check(&listed(), None, "shop.example www.shop.example.:8443 a.cdn.example localhost");
}

#[test]
fn blocking_beats_allowing() {
    check(&listed(), Some("--block-site"), "ads.shop.example x.ADS.shop.example.");
}

#[test]
fn allowing_a_name_does_not_allow_a_private_address_behind_it() {
    check(&listed(), Some("private"), "inner.shop.example");
}

#[test]
fn an_unlisted_site_is_refused_even_if_it_is_mentioned() {
    let sites = listed();
    sites.note_message("Stay away from other.example");
    check(&sites, Some("--allow-site"), "myshop.example shop.example.org localhost:81 other.example");
}

#[test]
fn the_user_may_open_an_unlisted_site() {
    assert_eq!(open(&listed(), "other.example"), Ok(()));
}

#[test]
fn the_user_may_not_open_a_blocked_site() {
    assert_eq!(open(&listed(), "ads.shop.example"), Err(SiteRefusal::Blocked("ads.shop.example".into()).into()));
}

#[test]
fn a_pattern_that_would_never_match_is_an_error() {
    for text in ["", "*", "a.example/admin", "a*.example", "two words", "a.example:port"] {
        assert!(SitePattern::parse(text).is_err_and(|error| error.to_string().contains("is not a site")), "{text}");
    }
}

#[test]
fn no_name_is_looked_up_needlessly() {
    for (allow_private, expected) in [(false, 1), (true, 0)] {
        let lookups = Arc::new(AtomicUsize::new(0));
        let settings = SiteSettings { allow_private, ..SiteSettings::default() };
        let sites =
            Sites { addresses: Addresses::with_resolver(resolver(lookups.clone())), ..Sites::new(&settings).unwrap() };
        check(&sites, None, "a.example/1 a.example/2");
        assert_eq!(lookups.load(Ordering::Relaxed), expected);
    }
}
