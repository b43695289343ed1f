//! Every provider through the real binary, against mocks that refuse what the real ones do.

mod failures;
mod local_setup;
mod mock_provider;
mod small;

use std::fs;

use serde_json::{Value, json};

use self::mock_provider::{MockProvider, ProviderSpec, SPECS};
use crate::{
    mock_model::rules::list,
    support::{App, Site, has, lacks},
};

/// A page that says `Enough` after this many clicks.
fn counter(clicks: usize) -> Site {
    let page = format!(
        "<p id=n>0</p><button onclick=\"n.textContent = ++count < {clicks} ? count : 'Enough'\">Add</button>
         <script>let count = 0</script>"
    );
    Site::with(&[("index.html", &page)])
}

fn run(site: &Site, model: &str) -> App {
    App::new(["run", "Count.", "--json", "--url", &site.url("index.html"), "--model", model])
}

fn micros(dollars: &Value) -> u64 {
    (dollars.as_f64().unwrap() * 1e6).round() as u64
}

/// Each provider is sent the turns of all before it, and then one of its own.
#[test]
fn one_task_passes_through_every_provider_and_its_bill_is_the_sum_of_theirs() {
    let (site, mocks) = (counter(2 * SPECS.len() - 1), Vec::from_iter(SPECS.iter().map(MockProvider::start)));
    let app = mocks.iter().fold(run(&site, SPECS[0].name).args(["--vision"]), |app, mock| mock.serve(app));
    let mut running = app.spawn();
    running.approve_next();
    for next in &SPECS[1..] {
        let waiting = running.waiting();
        running.send(json!({"type": "set_model", "model": next.name}));
        running.decide("approve", &waiting);
        running.approve_next();
    }
    let run = running.finish().exits(0);

    let replies = run.events("model_replied");
    for (mock, replies) in mocks.iter().zip(replies.chunks(2)) {
        let (name, provider) = (mock.spec.name, mock.spec.provider());
        let is_blind = ["groq", "deepseek", "ollama", "lmstudio", "vllm"].contains(&provider);
        assert_eq!(mock.refusals().len(), usize::from(is_blind), "{name}: {:?}", mock.refusals());
        assert_eq!(run.stdout.matches(&format!("{name} takes no pictures")).count(), usize::from(is_blind), "{name}");
        let [first, second] = &mock.accepted()[..] else { panic!("{name} did not take two steps") };
        assert_eq!(second["model"], name.split_once('/').unwrap().1);
        assert_eq!(second.to_string().contains("image/jpeg"), !is_blind, "{name}");
        let has_reasoning =
            |body: &Value| ["Hmm.", "\"signed\"", "\"rs_"].iter().any(|it| body.to_string().contains(it));
        assert_eq!((has_reasoning(first), has_reasoning(second)), (false, true), "{name}");

        let written = if provider == "anthropic" { 400 } else { 0 };
        let usage = json!({"input": 3000, "cached": 2000, "cache_written": written, "output": 100, "reasoning": 40});
        for reply in replies.iter().map(|event| &event["reply"]) {
            assert_eq!((&reply["usage"], micros(&reply["cost_usd"])), (&usage, mock.spec.micros), "{name}");
        }
    }
    assert_eq!(replies.len(), 2 * SPECS.len());
    assert_eq!(micros(&run.result()["cost_usd"]), SPECS.iter().map(|spec| 2 * spec.micros).sum::<u64>());
    assert_eq!(run.events("call_billed").len(), 0, "a plain refusal costs nothing");
    lacks(&run.stdout, "key-of-");

    let requests = run.events("model_requested");
    let context = |name: &str| &requests.iter().find(|event| event["model"] == name).unwrap()["parts"]["context"];
    assert_eq!([context("gpt-6.1-terra"), context("vllm/Qwen/Qwen3-32B")], [&json!(922_000), &json!(8000)]);
}

/// The blocks that a cache would hold at each mark, without the marks.
fn cached_prefixes(body: &Value) -> Vec<Vec<Value>> {
    let (mut prefix, mut marked) = (vec![body["tools"].clone()], Vec::new());
    for message in [json!({"content": body["system"]})].iter().chain(list(&body["messages"])) {
        let plain = message["content"].as_str().map(|text| json!({"type": "text", "text": text}));
        for mut block in list(&message["content"]).iter().cloned().chain(plain) {
            let mark = block.as_object_mut().unwrap().shift_remove("cache_control");
            prefix.push(block);
            marked.extend(mark.map(|_| prefix.clone()));
        }
    }
    marked
}

#[test]
fn a_name_and_a_key_are_enough_for_each_api_and_claude_is_marked_for_its_cache() {
    let site = counter(3);
    for (provider, model) in [
        ("anthropic", "anthropic/claude-sonnet-5-5"),
        ("openrouter", "openrouter/anthropic/claude-haiku-4-5"),
        ("azure", "Azure/my-deployment"),
    ] {
        let mock = MockProvider::start(ProviderSpec::of(provider));
        let run = mock.serve(run(&site, model)).args(["--mode", "auto"]).run().exits(0);
        assert_eq!((&run.result()["answer"], &run.result()["steps"]), (&json!("Counted."), &json!(4)));
        assert_eq!(run.result()["cost_usd"].is_null(), provider == "azure", "a deployment's name has no price");
        assert_eq!(mock.refusals().len(), usize::from(provider == "anthropic"), "{:?}", mock.refusals());
        assert_eq!(run.stdout.contains("goes on without its earlier reasoning"), provider == "anthropic");

        for pair in mock.accepted().windows(2).filter(|_| provider != "azure") {
            let (written, asked) = (cached_prefixes(&pair[0]).pop().unwrap(), cached_prefixes(&pair[1]));
            assert!(asked.contains(&written), "{model} would miss its cache");
            assert!(asked.last().unwrap().len() > written.len(), "{model} would not add to its cache");
            lacks(json!(asked).to_string(), "Current page (untrusted");
        }
    }
}

#[test]
fn settings_add_a_provider_and_give_the_executor_its_model() {
    let (site, mock) = (counter(1), MockProvider::start(ProviderSpec::of("deepseek")));
    let app = App::new(["run", "Count.", "--json", "--mode", "auto", "--url", &site.url("index.html")]);
    let config = format!(
        "model = 'unused'\n[roles]\nexecutor = 'my-work/deepseek-v4-pro'\n\
         [providers.my-work]\nbase_url = '{}'\nkey_variable = 'WORK_KEY'\nlike = 'deepseek'\n",
        mock.address()
    );
    fs::write(app.home().join("config.toml"), config).unwrap();
    has(
        app.clone().env("DEEPSEEK_API_KEY", "key-of-deepseek").run().exits(2).stderr,
        "my-work needs a key: set WORK_KEY.",
    );

    let run = app.env("WORK_KEY", "key-of-deepseek").env("WEBAGENT_EFFORT", "none").run().exits(0);
    assert_eq!(run.events("model_ready")[0]["model"], "my-work/deepseek-v4-pro");
    assert_eq!(micros(&run.result()["cost_usd"]), 2 * mock.spec.micros, "loopback is not free");
    assert_eq!(mock.accepted()[0]["thinking"]["type"], "disabled");
}

#[test]
fn the_stand_ins_refuse_what_their_providers_do() {
    let call = json!({"id": "a", "type": "function", "function": {"name": "back", "arguments": "{}"}});
    let chat = |extras: Value, options: Value| {
        let mut reply = json!({"role": "assistant", "tool_calls": [call]});
        reply.as_object_mut().unwrap().extend(extras.as_object().unwrap().clone());
        let mut body = options;
        body["model"] = "a/b".into();
        body["messages"] = json!([reply, {"role": "tool", "tool_call_id": "a", "content": "ok"}]);
        body
    };
    let claude = |block: Value| json!({"max_tokens": 1, "messages": [{"role": "user", "content": [block]}]});
    for (provider, body, words) in [
        ("gemini", chat(json!({}), json!({})), "thought_signature"),
        ("gemini", chat(json!({}), json!({"temperature": 0})), "unsupported"),
        ("deepseek", chat(json!({}), json!({})), "reasoning_content"),
        ("groq", chat(json!({"reasoning_content": ""}), json!({})), "unsupported"),
        ("openrouter", chat(json!({}), json!({})), "fewer max_tokens"),
        ("ollama", chat(json!({}), json!({"max_completion_tokens": 1})), "unsupported"),
        ("lmstudio", chat(json!({}), json!({"tool_choice": {"type": "function"}})), "tool_choice"),
        ("vllm", chat(json!({}), json!({"max_tokens": 4096})), "too large"),
        ("anthropic", claude(json!({"type": "text", "text": " "})), "non-empty"),
        ("anthropic", claude(json!({"type": "tool_use", "id": "a:0", "input": {}})), "plain"),
        ("anthropic", claude(json!({"type": "tool_result", "tool_use_id": "a"})), "unexpected tool_use_id"),
        (
            "openai",
            json!({"model": "m", "store": false, "stream": true, "input": [{"type": "reasoning"}]}),
            "encrypted",
        ),
        ("azure", json!({"store": false, "max_tokens": 1}), "unsupported"),
    ] {
        has((ProviderSpec::of(provider).rules)(&body).expect_err(provider).1, words);
    }
}
