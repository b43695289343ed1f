//! Whether a request may change something on its server: by its method, or else by what its address says.

use url::Url;

use super::{graphql, identifier_words, in_list};
use crate::{
    gate::{
        browser::{Request, RequestKind},
        policy::visited::site,
    },
    protocol::{Risk, is_web},
};

const DELETING_VERBS: &str = "delete del remove destroy unsubscribe purge erase wipe";
/// These are rarely the name of a page that only shows something.
const CHANGING_VERBS: &str = "cancel approve reject decline revoke refund deactivate disable suspend terminate \
    logout logoff signout unpublish unfollow unban";
/// These also name pages, as in `/archive/2024`, so they count only after an id or as an action's name.
const AMBIGUOUS_VERBS: &str = "archive unarchive trash untrash close reopen complete confirm accept deny enable \
    activate publish toggle like unlike vote upvote downvote follow mark reset restore pay send resend join leave \
    ban block unblock lock unlock star subscribe duplicate empty clear";
/// These count only as an action's name. In a path they usually lead to a form.
const STORING_VERBS: &str = "save update set charge transfer";
/// Query parameters whose value names what to do.
const ACTION_PARAMETERS: &str = "action act do op operation cmd command task mode method call func";
/// A server that checks one of these expects the request to change something.
const TOKEN_PARAMETERS: &str = "nonce wpnonce csrf csrftoken csrfmiddlewaretoken xsrf xsrftoken token \
    authenticitytoken requestverificationtoken formkey sectok sesskey";
/// Below these, a verb is what the page is about.
const READING_FOLDERS: &str = "docs doc documentation help support faq wiki blog news guide guides manual reference \
    tutorial tutorials questions tag tags dictionary search blob tree";
/// Scripts that run on a server. A name with any other extension is a file, such as `delete.png`.
const PROGRAM_EXTENSIONS: &str = "php asp aspx ashx jsp do action cgi pl cfm json html htm";

/// Whether its method or its content says that it changes something.
pub fn by_method(request: &Request) -> bool {
    match (&request.purpose, request.method.as_str()) {
        (RequestKind::Report | RequestKind::Download(_), _) | (_, "HEAD" | "OPTIONS") => false,
        (_, "GET") => graphql::is_mutation_by_get(&request.url),
        // What a page says on its socket as it loads is a greeting or a subscription.
        (RequestKind::Message, _) => request.touched && !graphql::only_reads(request),
        _ => !graphql::only_reads(request),
    }
}

/// What a GET looks as if it does.
pub fn by_address(request: &Request) -> Option<Risk> {
    let is_own = request.page.as_ref().is_some_and(|page| site(page) == site(&request.url));
    match request.purpose {
        _ if request.method != "GET" => None,
        // A login's redirects carry tokens, and change nothing more than the login did.
        RequestKind::Page if !request.redirected => of_link(&request.url),
        RequestKind::Page => of_verbs(&request.url),
        RequestKind::Frame | RequestKind::Data | RequestKind::Part if request.touched && is_own => {
            of_verbs(&request.url)
        }
        _ => None,
    }
}

/// What opening this address looks as if it does.
pub fn of_link(url: &Url) -> Option<Risk> {
    let names: Vec<_> = url.query_pairs().filter(|(_, value)| !value.is_empty()).map(|(name, _)| name).collect();
    let has_token = names.iter().any(|name| in_list(TOKEN_PARAMETERS, &identifier_words(name).concat()));
    // An OpenID sign-in page has a nonce too.
    let signs_in = names.iter().any(|name| name == "client_id");
    of_verbs(url).or((has_token && !signs_in && is_web(url)).then_some(Risk::Change))
}

/// Whether any word of the address is a verb that changes something, however it stands there.
pub fn mentions_a_change(url: &Url) -> bool {
    let lists = [DELETING_VERBS, CHANGING_VERBS, AMBIGUOUS_VERBS, STORING_VERBS, "order checkout purchase buy payment"];
    of_verbs(url).is_some()
        || identifier_words(url.path()).iter().any(|word| lists.iter().any(|list| in_list(list, word)))
}

fn of_verbs(url: &Url) -> Option<Risk> {
    is_web(url).then(|| of_path(url).or_else(|| of_query(url)))?
}

fn of_path(url: &Url) -> Option<Risk> {
    let mut after_id = false;
    for segment in url.path_segments()?.filter(|segment| !segment.is_empty()) {
        let name = match segment.rsplit_once('.') {
            Some((name, extension)) if in_list(PROGRAM_EXTENSIONS, &extension.to_lowercase()) => name,
            Some(_) => "",
            None => segment,
        };
        let words = identifier_words(name);
        if in_list(READING_FOLDERS, &words.concat()) {
            return None;
        }
        if let Some(risk) = of_name(&words, if after_id { &[AMBIGUOUS_VERBS] } else { &[] }) {
            return Some(risk);
        }
        after_id = segment.contains(|c: char| c.is_ascii_digit());
    }
    None
}

fn of_query(url: &Url) -> Option<Risk> {
    url.query_pairs().find_map(|(name, value)| match identifier_words(&name) {
        name if in_list(ACTION_PARAMETERS, &name.concat()) => {
            of_name(&identifier_words(&value), &[AMBIGUOUS_VERBS, STORING_VERBS])
        }
        _ if matches!(&*value, "0" | "false") => None,
        name if name.concat() == "addtocart" => Some(Risk::Change),
        // Not `cancel_url`, which says where to go.
        name if name.len() == 1 || name.last().is_some_and(|last| last == "id") => of_name(&name, &[]),
        _ => None,
    })
}

/// A name such as `deleteUser`, `user_delete` or `log-out`. A longer one is an article's title.
fn of_name(words: &[String], more_verbs: &[&str]) -> Option<Risk> {
    let is_topic = words.last().is_some_and(|last| in_list("policy policies rights terms help guide faq info", last));
    if words.len() > 3 || is_topic {
        return None;
    }
    let joined = words.concat();
    let candidates = || [Some(&joined), words.first(), words.last().filter(|_| words.len() == 2)].into_iter().flatten();
    // `del` is also a word of Spanish and Italian names.
    if candidates().any(|word| in_list(DELETING_VERBS, word) && (word != "del" || words.len() == 1)) {
        return Some(Risk::Delete);
    }
    let changes = |word: &String| in_list(CHANGING_VERBS, word) || more_verbs.iter().any(|verbs| in_list(verbs, word));
    candidates().any(changes).then_some(Risk::Change)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(path: &str) -> Option<Risk> {
        of_link(&format!("https://a.example{path}").parse().unwrap())
    }

    #[test]
    fn an_address_that_names_a_change_has_its_risk() {
        for path in ["/users/1/delete", "/deleteUser.php?id=1", "/a.php?action=delete&id=3", "/list?remove=7"] {
            assert_eq!(of(path), Some(Risk::Delete), "{path}");
        }
        for path in [
            "/orders/12/cancel",
            "/cancel-order?id=12",
            "/expenses/7/approve/",
            "/logout",
            "/account/sign_out",
            "/Logout.aspx",
            "/mail/12/archive",
            "/doku.php?do=logout",
            "/post.php?post=3&action=trash",
            "/shop?add-to-cart=5",
            "/x?id=3&_wpnonce=9f",
            "/x?csrf_token=9f",
        ] {
            assert_eq!(of(path), Some(Risk::Change), "{path}");
        }
    }

    #[test]
    fn an_address_that_only_shows_something_has_no_risk() {
        for path in [
            "/orders",
            "/orders?status=cancelled&pageToken=9f",
            "/archive/2024",
            "/trash",
            "/refund-policy",
            "/help/cancel-order",
            "/wiki/Delete",
            "/how-to-delete-your-account",
            "/costa-del-sol",
            "/icons/delete.png",
            "/items/3/update",
            "/doku.php?do=edit&sectok=",
            "/search?q=delete",
            "/pay?cancel_url=x",
            "/authorize?client_id=1&nonce=9f",
        ] {
            assert_eq!(of(path), None, "{path}");
        }
    }

    #[test]
    fn a_scripts_get_counts_only_after_input_on_the_pages_own_site() {
        let request = |page: &str, touched| Request {
            page: page.parse().ok(),
            touched,
            ..Request::new("GET", "https://a.example/mail/3/delete".parse().unwrap(), RequestKind::Data)
        };
        assert_eq!(by_address(&request("https://www.a.example/", true)), Some(Risk::Delete));
        assert_eq!(by_address(&request("https://www.a.example/", false)), None);
        assert_eq!(by_address(&request("https://b.example/", true)), None);
    }
}
