//! Masking, and the rules for where a secret may go.

use std::time::Duration;

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};
use futures_util::FutureExt;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::*;
use crate::protocol::{EventKind, Status};

fn defined(name: &str, site: &str, source: Source) -> Definition {
    Definition { name: name.into(), sites: vec![SitePattern::parse(site).unwrap()], source, totp: false }
}

fn secrets(values: &[(&str, &str)]) -> Secrets {
    let define = |&(name, value): &(&str, &str)| {
        defined(name, "shop.example", Source::Variable { name: name.into(), value: Some(value.into()) })
    };
    Secrets::new(values.iter().map(define).collect()).unwrap()
}

fn form_encoded(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

fn page(url: &str) -> Observation {
    let elements = json!([{"tag": 1}, {"tag": 2, "frame": "https://ads.example"}, {"tag": 3, "secret": true}]);
    serde_json::from_value(json!({"url": url, "elements": elements})).unwrap()
}

fn act(line: &str) -> Action {
    Action::parse(line).unwrap()
}

#[test]
fn a_secret_is_masked_however_it_is_escaped() {
    let secrets = secrets(&[("PW", "<Tr0ub4dor & \"Größe\"!")]);
    for form in [
        "<Tr0ub4dor & \"Größe\"!",
        "<TR0UB4DOR & \"GRÖSSE\"!",
        "%3CTr0ub4dor%20%26%20%22Gr%C3%B6%C3%9Fe%22%21",
        "%3cTr0ub4dor+%26+%22Gr%F6%DFe%22!",
        "%253CTr0ub4dor%2B%2526%2B%2522Gr%25C3%25B6%25C3%259Fe%2522%2521",
        r#"\u003cTr0ub4dor \u0026 \"Gr\u00f6\u00dfe\"!"#,
        "&lt;Tr0ub4dor &amp; &quot;Gr&#246;&#xDF;e&quot;!",
        "<Tr0**ub4**dor\n& \"Grö\u{200b}ße\"!",
        "3c547230756234646f72202620224772c3b6c39f652221",
    ] {
        assert_eq!(secrets.mask(&format!("a={form}&b")), "a={{PW}}&b", "{form}");
    }
}

#[test]
fn a_secret_is_masked_inside_base64() {
    let secrets = secrets(&[("PW", "<Tr0ub4dor & \"Größe\"!")]);
    for before in ["", "a:", "me:", "user:"] {
        for engine in [BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD] {
            let masked = secrets.mask(&engine.encode(format!("{before}<Tr0ub4dor & \"Größe\"!"))).into_owned();
            assert!(masked.contains("{{PW}}") && masked.len() <= 17, "{masked}");
        }
    }
}

#[test]
fn a_fragment_is_masked_only_where_a_secret_was_cut() {
    let secrets =
        secrets(&[("PW", "Password-of-mine-77"), ("PIN", "4711"), ("USER", "me@shop.example"), ("N", "1111")]);
    for (text, masked) in [
        ("Yours: Password-o…", "Yours: {{PW}}…"),
        ("= \"xx Passw\" (+14 characters)", "= \"xx {{PW}}\" (+14 characters)"),
        ("word-of-mine-77 is it", "{{PW}} is it"),
        ("pin4711, 4 7 1 1.", "pin{{PIN}}, {{PIN}}."),
        ("type 1 1111", "type 1 {{N}}"),
        ("Password", "Password"),
        ("147110 and 47.11", "147110 and 47.11"),
        ("shop.example", "shop.example"),
    ] {
        assert_eq!(secrets.mask(text), masked);
    }
}

#[test]
fn secrets_that_overlap_leave_nothing_of_either() {
    let secrets = secrets(&[("SHORT", "hunter2"), ("LONG", "my-hunter2-again"), ("NEXT", "again-and-on")]);
    assert_eq!(secrets.mask("my-hunter2-again hunter2hunter2"), "{{LONG}} {{SHORT}}{{SHORT}}");
    assert_eq!(secrets.mask("(my-hunter2-again-and-on)"), "({{LONG}})");
}

#[test]
fn a_secret_that_is_a_word_of_ours_breaks_nothing() {
    let secrets = secrets(&[("PASSWORD", "password"), ("A", "failed"), ("B", "shop")]);
    assert_eq!(secrets.mask(&secrets.mask("password at shop.example shop")), "{{PASSWORD}} at shop.example {{B}}");
    let ended = |answer: &str| EventKind::TaskEnded { status: Status::Failed, answer: answer.into() };
    assert_eq!(secrets.mask_all(ended("It failed")), ended("It {{A}}"));
}

#[test]
fn a_page_is_masked_across_its_pieces() {
    let page = serde_json::from_value(json!({
        "url": "https://shop.example/?p=hunter%32", "title": "HUNTER2", "tab": 1,
        "tabs": [{"title": "hunter2", "url": ""}],
        "lines": [["Is hun", 1, "ter"], ["2 yours? ", 2, "Copy hunter2"]],
        "elements": [{"tag": 1, "label": "ter"}, {"tag": 2, "label": "Copy hunter2", "href": "/hunter2"}],
    }));
    let page = secrets(&[("PW", "hunter2")]).mask_page(page.unwrap());
    assert_eq!(page.body(), "Is {{PW}}[$1]\n yours? [$2] Copy {{PW}}");
    let whole = json!(page).to_string().to_lowercase();
    assert!(!whole.contains("hun") && !whole.contains("ter"), "{whole}");
}

#[test]
fn an_action_uses_the_secrets_that_it_names() {
    let secrets = secrets(&[("PW", "hunter2")]);
    assert_eq!(secrets.used_by(&act("type 1 a{{PW}}")), ["PW"]);
    assert!(secrets.used_by(&act("type 1 {{OTHER}}")).is_empty());
}

#[test]
fn a_secret_can_only_be_typed_on_its_site() {
    let secrets = secrets(&[("PW", "hunter2")]);
    assert_eq!(secrets.check(&act("type 1 {{PW}}"), &page("https://id.shop.example/"), false), Ok(()));
    for (line, url, cause) in [
        ("type 1 {{PW}}", "https://myshop.example/", "is on myshop.example"),
        ("type 1 {{PW}}", "https://shop.example@evil.example/", "is on evil.example"),
        ("type 2 {{PW}}", "https://shop.example/", "is on ads.example"),
        ("type 1 {{PW}}", "http://shop.example/", "plain http"),
        ("type 1 {{PW}}", "about:blank", "no site"),
        ("navigate shop.example/{{PW}}", "https://shop.example/", "only `type`"),
        ("find {{PW}}", "https://shop.example/", "only `type`"),
        ("dialog yes {{PW}}", "https://shop.example/", "only `type`"),
    ] {
        assert!(secrets.check(&act(line), &page(url), true).is_err_and(|why| why.contains(cause)), "{line} {url}");
    }
}

#[test]
fn filling_replaces_only_known_placeholders() {
    let secrets = secrets(&[("PW", "hunter2")]);
    let filled = secrets.fill("{{{PW}}} {{x}} {{", "https://shop.example").now_or_never().unwrap();
    assert_eq!(filled.unwrap(), "{hunter2} {{x}} {{");
}

#[test]
fn pasting_is_refused_once_a_secret_was_typed() {
    let secrets = secrets(&[("PW", "hunter2")]);
    let fill = |origin| secrets.fill("{{PW}}", origin).now_or_never().unwrap();
    let paste = || secrets.check(&act("press Control+v"), &page(""), false);
    assert!(fill("null").is_err());
    assert_eq!(paste(), Ok(()));
    fill("https://shop.example").unwrap();
    assert!(paste().is_err());
}

#[test]
fn what_the_user_types_into_a_secret_field_is_theirs_alone() {
    let (secrets, page) = (Secrets::default(), page("http://shop.example/"));
    let (mut name, mut password) = (act("type 1 Grace"), act("type 3 hunter2"));
    secrets.capture(&mut name, &page, true);
    assert!(secrets.is_empty());
    secrets.capture(&mut password, &page, true);
    assert_eq!((name.line().as_str(), password.line().as_str()), ("type 1 Grace", "type 3 {{TYPED-1}}"));
    assert_eq!(secrets.mask("hunter2"), "{{TYPED-1}}");
    assert_eq!(
        (secrets.check(&password, &page, true).is_ok(), secrets.check(&password, &page, false).is_ok()),
        (true, false)
    );
}

/// The script gets `file` as `$0`.
fn from_script(script: &str, file: &str, seconds: f64) -> Secrets {
    let words = ["sh", "-c", script, file].map(Into::into).into();
    let source = Source::Command { words, limit: Duration::from_secs_f64(seconds) };
    Secrets::new(vec![defined("PW", "localhost", source)]).unwrap()
}

#[tokio::test]
async fn a_command_runs_once_on_first_use() {
    let folder = tempfile::tempdir().unwrap();
    let runs = folder.path().join("runs");
    let secrets = from_script(r#"echo >>"$0"; printf 'hunter2\r\nlogin: me\n'"#, runs.to_str().unwrap(), 60.0);
    assert!(secrets.fill("{{PW}}", "https://shop.example").await.is_err() && !runs.exists());
    assert_eq!(secrets.fill("{{PW}} {{PW}}", "http://localhost:81").await.unwrap(), "hunter2 hunter2");
    assert_eq!((std::fs::read(&runs).unwrap().len(), secrets.mask("hunter2").as_ref()), (1, "{{PW}}"));
}

#[tokio::test]
async fn a_failed_command_shows_no_output() {
    for (script, seconds, cause) in
        [("echo hunter2; exit 3", 60.0, "failed"), ("true", 60.0, "nothing"), ("sleep 60", 0.05, "took over")]
    {
        let error = from_script(script, "", seconds).fill("{{PW}}", "http://localhost").await.unwrap_err();
        assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn no_value_survives_masking(value in "[ -~éß東😀]{0,6}[a-z]{4}[ -~]{0,6}", around in "[%&#;\\\\ux0-9a-f…é\n]{0,12}") {
        let secrets = secrets(&[("S_1", &value)]);
        for form in [value.clone(), form_encoded(&value), form_encoded(&form_encoded(&value)), json!(value).to_string()] {
            let text = format!("{around} : {form} : {around}");
            let masked = secrets.mask(&text);
            prop_assert!(masked.contains("{{S_1}}") && !masked.contains(&form), "{masked}");
        }
    }
}
