use std::time::Duration;

use super::*;

const SMALL: Limits = Limits { memory_bytes: 16 << 20, calls: 50, call_bytes: 1 << 20, ..Limits::STATED };
const ENDLESS: [&str; 7] = [
    "while (true);",
    "for (;;) try { for (;;); } catch {} finally {}",
    "for (;;) try { await null; } catch {}",
    "for (;;) new Promise(() => { for (;;); }).catch(() => {});",
    "for (;;) try { await { then() { for (;;); } }; } catch {}",
    "const again = () => Promise.resolve().finally(again); again();",
    "/^(a+)+$/.test('a'.repeat(80) + 'b');",
];

/// Answers every call with null. Gives the calls, and then what was returned or `LINE: message`.
async fn play(sandbox: &mut Sandbox) -> (Vec<Value>, String) {
    let mut calls = Vec::new();
    loop {
        match sandbox.next().await {
            Message::Call(call) => calls.push(serde_json::from_str::<Value>(&call).unwrap()["call"].take()),
            Message::Ended(Ok(json)) => return (calls, json.unwrap_or_default()),
            Message::Ended(Err(error)) => return (calls, format!("{}: {}", error.line.unwrap_or(0), error.message)),
        }
        sandbox.answer(Ok(Value::Null));
    }
}

async fn ending(code: &str, limits: Limits) -> String {
    play(&mut Sandbox::with_limits(code, limits)).await.1
}

async fn logged(code: &str) -> Vec<String> {
    let calls = play(&mut Sandbox::start(code)).await.0;
    calls.iter().filter_map(|call| Some(call["log"]["text"].as_str()?.to_owned())).collect()
}

/// Each script's ending must begin with the text beside it.
async fn check_endings(limits: Limits, cases: &[(&str, &str)]) {
    let mut wrong = Vec::new();
    for (code, expected) in cases {
        let found = ending(code, limits).await;
        wrong.extend((!found.starts_with(expected)).then(|| format!("{code}\n  gave {found}\n  not  {expected}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Each expression must give the text beside it, or throw a message that begins with it.
async fn check_values(cases: &[(&str, &str)]) {
    let lines =
        cases.iter().map(|(code, _)| format!("try {{ log({code}); }} catch (error) {{ log('!' + error.message); }}\n"));
    let found = logged(&lines.collect::<String>()).await;
    assert_eq!(found.len(), cases.len());
    for ((code, expected), found) in cases.iter().zip(found) {
        assert!(
            found == *expected || (expected.starts_with('!') && found.starts_with(expected)),
            "{code} gave {found}"
        );
    }
}

#[tokio::test]
async fn a_limit_ends_the_script_with_its_line_whatever_it_catches() {
    let cases = [
        ("const all = [];\nfor (;;) all.push({ n: all.length });", "2: It needs more than the 16 MB"),
        ("const all = [];\nfor (;;) try { all.push('x'.repeat(1e5) + all.length); } catch {}", "2: It needs more than"),
        ("\ntry { new ArrayBuffer(1e9); } catch {} log('on');", "2: It needs more than"),
        ("\nfor (;;) try { log(1); } catch {}", "2: It made more than the 50 calls"),
        ("\ntry { log('x'.repeat(2e6)); } catch {}\nreturn 1;", "2: It passed more than the 1 MB"),
    ];
    check_endings(SMALL, &cases).await;
}

#[tokio::test]
async fn an_endless_loop_ends_at_the_limit_on_computing() {
    let limits = Limits { computing: Duration::from_millis(150), ..Limits::STATED };
    for code in ENDLESS {
        let found = ending(code, limits).await;
        assert!(found.contains("It computed for more than the 0.15 seconds"), "{code}: {found}");
    }
    let found = ending("\n\nlog(1); while (true);", limits).await;
    assert!(found.starts_with("3: "), "{found}");
}

#[tokio::test]
async fn waiting_for_an_answer_is_not_computing() {
    let limits = Limits { computing: Duration::from_millis(700), ..Limits::STATED };
    let mut sandbox = Sandbox::with_limits("log(1); log(2); return 3;", limits);
    sandbox.next().await;
    tokio::time::sleep(limits.computing).await;
    sandbox.answer(Ok(Value::Null));
    assert_eq!(play(&mut sandbox).await.1, "3");
}

#[tokio::test]
async fn dropping_the_sandbox_ends_its_thread() {
    for code in ENDLESS.into_iter().chain(["for (;;) try { log(1); } catch {}"]) {
        let mut sandbox = Sandbox::with_limits(
            &format!("log(0); {code}"),
            Limits { computing: Duration::from_secs(3600), ..Limits::STATED },
        );
        sandbox.next().await;
        sandbox.answer(Ok(Value::Null));
        let stop = Arc::downgrade(&sandbox.engine.stop);
        drop(sandbox);
        let ended = async {
            while stop.strong_count() > 0 {
                tokio::time::sleep(Duration::from_millis(2)).await;
            }
        };
        assert!(tokio::time::timeout(Duration::from_secs(60), ended).await.is_ok(), "{code}");
    }
}

#[tokio::test]
async fn an_error_keeps_its_name_and_line() {
    let cases = [
        ("let a;\na.b;", "2: TypeError: cannot read property 'b' of undefined"),
        ("await null;\n\nthrow new Error('No rows.');", "3: No rows."),
        ("let a = 1;\nlet b = ;\nlet c;", "2: SyntaxError"),
        ("if (1) {\n  log(1);\n", "2: SyntaxError"),
        ("async function main() {\n  let b = ;\n}\nmain();", "2: SyntaxError"),
        ("\nconst f = () => f() + 1; f();", "2: RangeError: functions call each other too deeply"),
        ("throw { code: 7 };", "0: It threw {\"code\":7}"),
        ("throw null;", "0: It threw null"),
        ("throw new Error('\\ud83d');", "1: \u{fffd}"),
        ("await new Promise(() => {});", "0: It waits for a promise that nothing resolves."),
        (
            "async function main() {\n  await null;\n  throw new Error('Late.');\n}\nmain();",
            "3: Late. (in a promise that",
        ),
        ("setTimeout(() => {\n  null.a;\n});", "2: TypeError"),
    ];
    check_endings(Limits::STATED, &cases).await;
}

#[tokio::test]
async fn what_is_missing_says_what_to_use() {
    let cases = [
        ("\nawait fetch('/a');", "2: ReferenceError: fetch is not available. Open the address with page.goto"),
        ("document.title;", "1: ReferenceError: document is not available. A script runs outside the page."),
        ("require('fs');", "1: ReferenceError: require is not available. A script has no modules"),
        ("\nimport fs from 'fs';", "2: A script is the body of an async function"),
        ("await import('fs');", "0: import is not available."),
        ("location = 'Bonn'; const document = 2; return location + document;", "\"Bonn2\""),
    ];
    check_endings(Limits::STATED, &cases).await;
}

#[tokio::test]
async fn code_runs_however_a_model_wraps_it() {
    let cases = [
        ("async () => { return 1; }", "1"),
        ("// Counts.\nasync (tab) => tab === page;", "true"),
        ("async ({ page: tab }) => tab === page", "true"),
        ("async function main() { return 2; }", "2"),
        ("(async () => { await null; return 3; })();", "3"),
        ("```js\nreturn 4;\n```\n", "4"),
        ("```javascript\n\nnull.a;\n```", "3: TypeError"),
        ("const late = Promise.reject(1); await null; return late.catch(() => 5); // End", "5"),
    ];
    check_endings(Limits::STATED, &cases).await;
}

#[tokio::test]
async fn work_that_the_body_started_is_finished() {
    let code = "async function main() { await new Promise(go => setTimeout(go, 5)); await null; log('end'); } main();";
    assert_eq!(logged(code).await, ["end"]);
}

#[tokio::test]
async fn a_failed_body_ends_the_work_that_it_started() {
    assert_eq!(logged("setTimeout(() => log('late')); log('early'); throw 1;").await, ["early"]);
}

#[tokio::test]
async fn returned_values_lose_nothing() {
    let cases = [
        ("return [new Map([['a', new Set([1])]]), 2n, 2n ** 70n];", r#"[{"a":[1]},2,"1180591620717411303424"]"#),
        ("return [1, 2].map(async n => ({ n: Promise.resolve(n) }));", r#"[{"n":1},{"n":2}]"#),
        ("const a = { b: [] }, c = {}; a.b.push(a, c, c); return a;", r#"{"b":["[circular]",{},{}]}"#),
        ("return [0 / 0, new Date(0), new TypeError('x')];", r#"["NaN","1970-01-01T00:00:00.000Z","TypeError: x"]"#),
        ("return ['😀'.slice(0, 1), '😀', '\\\\ud83d'];", "[\"\u{fffd}\",\"😀\",\"\\\\ud83d\"]"),
    ];
    check_endings(Limits::STATED, &cases).await;
}

#[tokio::test]
async fn half_a_surrogate_pair_does_not_break_a_call() {
    assert_eq!(logged("log('😀'.slice(1));").await, ["\u{fffd}"]);
}

#[tokio::test]
async fn timers_wait_in_the_runner_and_run_in_order() {
    let code = "setTimeout(log, 9000, 'c'); setTimeout(log, 0, 'a'); setTimeout(log, 0, 'b'); clearTimeout(setTimeout(log, 1));";
    let calls = play(&mut Sandbox::start(code)).await.0;
    let kinds: Vec<_> = calls.iter().map(|call| call["log"]["text"].as_str().unwrap_or("sleep")).collect();
    assert_eq!(kinds, ["a", "b", "sleep", "c"]);
}

#[tokio::test]
async fn a_loop_that_watches_the_clock_ends() {
    assert_eq!(ending("const end = Date.now() + 20; while (new Date() < end); return 1;", Limits::STATED).await, "1");
}

#[tokio::test]
async fn a_rewind_repeats_chance_and_time_and_does_not_wait_again() {
    let code = "await new Promise(go => setTimeout(go, 60000)); log(Math.random(), Date.now(), new Date(), performance.now());";
    let mut sandbox = Sandbox::start(code);
    let (first, _) = play(&mut sandbox).await;
    tokio::time::sleep(Duration::from_millis(3)).await;
    sandbox.rewind(1);
    assert_eq!(play(&mut sandbox).await.0, first[1..]);
}

#[tokio::test]
async fn a_rewound_script_that_takes_another_path_ends() {
    let mut sandbox = Sandbox::start("try { log(Math.random()); } catch {}\nlog('on');");
    play(&mut sandbox).await;
    sandbox.program.seed ^= 1;
    sandbox.rewind(1);
    let (calls, ending) = play(&mut sandbox).await;
    assert_eq!((calls.len(), ending), (0, format!("1: {}", Interruption::Diverged)));
}

#[tokio::test]
async fn addresses_work_as_in_a_browser() {
    check_values(&[
        ("new URL('../b?x=1#top', 'https://Shop.example:443/a/c/d')", "https://shop.example/a/b?x=1#top"),
        (
            "(u = new URL('https://a.example/?p=1&q=x+y&p=3'), u.searchParams.set('p', 'é&'), u.search)",
            "?p=%C3%A9%26&q=x+y",
        ),
        (
            "(u.search = '?z=%ZZ%20', u.pathname = '/a b', [u.searchParams.get('z'), u.pathname, u.origin])",
            r#"["%ZZ ","/a%20b","https://a.example"]"#,
        ),
        ("(u.searchParams.delete('z'), u.href)", "https://a.example/a%20b"),
        ("`${new URLSearchParams({ a: 1, b: '(x y)' })}`", "a=1&b=%28x+y%29"),
        ("Object.fromEntries(new URLSearchParams('?a=1&b'))", r#"{"a":"1","b":""}"#),
        ("new URL('/a')", "!Invalid URL: /a. A relative one needs a base"),
    ])
    .await;
}

#[tokio::test]
async fn a_structured_clone_shares_nothing() {
    let code = "(a = { m: new Map([[1, [2]]]), d: new Date(5) }, a.a = a, b = structuredClone(a), a.m.get(1).pop(), \
                [b.a === b, b.m.get(1), +b.d])";
    check_values(&[(code, "[true,[2],5]")]).await;
}

/// The values are those of Node.js 20.
#[tokio::test]
async fn locales_are_right_or_refused() {
    check_values(&[
        ("1234567.8915.toLocaleString()", "1,234,567.892"),
        ("1.005.toLocaleString('en', { maximumFractionDigits: 2 })", "1.01"),
        ("(-1234.5).toLocaleString('de-DE', { style: 'currency', currency: 'EUR' })", "-1.234,50\u{a0}€"),
        ("[0.5, 1e21].map(new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD' }).format)[0]", "$0.50"),
        ("0.256.toLocaleString('fr', { style: 'percent', minimumFractionDigits: 1 })", "25,6\u{a0}%"),
        ("new Date(2026, 1, 3, 0, 5).toLocaleString()", "2/3/2026, 12:05:00 AM"),
        ("new Date(2026, 1, 3).toLocaleDateString('en-GB')", "03/02/2026"),
        (
            "new Date(2026, 1, 3).toLocaleDateString('en-US', { dateStyle: 'full' })",
            "!The option dateStyle: full is not",
        ),
        (
            "new Date(2026, 1, 3).toLocaleString('en', { year: 'numeric', month: 'long', day: 'numeric' })",
            "February 3, 2026",
        ),
        (
            "['Zoe', 'adam', 'Émile', 'Adam', 'eve', '_x', '10', '9'].sort((a, b) => a.localeCompare(b)).join()",
            "_x,10,9,adam,Adam,Émile,eve,Zoe",
        ),
        ("['a10', 'a9', 'A09b'].sort(new Intl.Collator('en', { numeric: true }).compare).join()", "a9,A09b,a10"),
        ("'Müller'.localeCompare('muller', 'de', { sensitivity: 'base' })", "0"),
        ("1e6.toLocaleString('hi-IN')", "!The locale hi-IN is not supported in a script. Use toFixed"),
        ("'ä'.localeCompare('z', 'sv')", "!The locale sv-SE is not supported"),
        ("new Intl.PluralRules()", "!Intl.PluralRules is not supported"),
    ])
    .await;
}
