//! Rules: added at a proposal, kept in a file, and binding in every mode.

use std::fs;

use serde_json::json;

use super::*;
use crate::protocol::{ListedRule, Scope};

const OWN_FILE: &str = "# Mine.\r\nAllow = [\r\n    'scroll', # harmless\r\n]\r\n";

async fn with_rules(mode: Mode, text: &str) -> Harness {
    Harness::with(mode, |settings| {
        fs::create_dir_all(&settings.folders.config).unwrap();
        fs::write(settings.folders.config.join("rules.toml"), text).unwrap();
        settings.rules = settings.folders.rules_file().read().unwrap();
    })
    .await
}

impl Harness {
    /// Submits `line`, and answers its proposal with a rule.
    async fn allow(&mut self, line: &str, scope: Scope) {
        let proposal = self.ask(line).await;
        self.policy.allow(proposal.id, scope).unwrap();
        self.outcome().await;
    }

    fn rules_file(&self) -> String {
        fs::read_to_string(self.settings.folders.config.join("rules.toml")).unwrap()
    }

    fn listed_rules(&mut self) -> Vec<ListedRule> {
        self.policy.list_rules().unwrap();
        let EventKind::RulesListed { rules } = &self.events().last().unwrap().kind else { panic!("none are listed") };
        rules.clone()
    }
}

#[tokio::test(start_paused = true)]
async fn an_allowed_kind_of_action_asks_no_more() {
    let mut harness = Harness::new(Mode::Supervised).await;
    harness.allow("type <Note> Ada", Scope::Run).await;
    harness.run("type <Note> Grace").await;
    assert_eq!(harness.deciders()[1], Decider::Rule("allow type on shop.example".into()));
}

#[tokio::test(start_paused = true)]
async fn allowing_clicks_does_not_allow_deleting() {
    let mut harness = Harness::new(Mode::Supervised).await;
    harness.allow("click <Menu>", Scope::Run).await;
    let offered = harness.ask("click <Delete>").await.allows;
    assert_eq!(json!(offered), json!([{"effect": "allow", "kind": "delete", "site": "shop.example"}]));
}

#[tokio::test(start_paused = true)]
async fn a_rule_for_the_run_is_not_stored() {
    let mut harness = with_rules(Mode::Supervised, OWN_FILE).await;
    harness.allow("click <Menu>", Scope::Run).await;
    assert_eq!(harness.rules_file(), OWN_FILE);
}

#[tokio::test(start_paused = true)]
async fn a_lasting_rule_is_added_in_the_files_own_layout() {
    let mut harness = with_rules(Mode::Supervised, &format!("\u{feff}{OWN_FILE}")).await;
    harness.allow("click <Menu>", Scope::Always).await;
    assert_eq!(harness.rules_file(), OWN_FILE.replace(']', "    \"click on shop.example\",\r\n]"));
}

#[tokio::test(start_paused = true)]
async fn a_stored_rule_holds_in_the_next_run() {
    let mut first = with_rules(Mode::Supervised, "").await;
    first.allow("click <Menu>", Scope::Always).await;
    assert!(with_rules(Mode::Supervised, &first.rules_file()).await.run("click <Menu>").await.ok);
}

#[tokio::test(start_paused = true)]
async fn rules_are_listed_under_their_numbers() {
    let mut harness = with_rules(Mode::Supervised, OWN_FILE).await;
    harness.allow("click <Menu>", Scope::Always).await;
    let expected = json!({"number": 2, "effect": "allow", "kind": "click", "site": "shop.example", "scope": "always"});
    assert_eq!(json!(harness.listed_rules()[1]), expected);
}

#[tokio::test(start_paused = true)]
async fn a_removed_rule_asks_again() {
    let mut harness = with_rules(Mode::Supervised, "allow = ['click']").await;
    harness.policy.remove_rule(1).unwrap();
    assert!(harness.ask("click <Menu>").await.action().is_some());
}

#[tokio::test(start_paused = true)]
async fn removing_a_rule_leaves_the_file_as_it_was_before() {
    let mut harness = with_rules(Mode::Supervised, OWN_FILE).await;
    harness.allow("click <Menu>", Scope::Always).await;
    harness.policy.remove_rule(2).unwrap();
    assert_eq!(harness.rules_file(), OWN_FILE);
}

#[tokio::test(start_paused = true)]
async fn a_deny_beats_an_allow_in_every_mode() {
    for mode in [Mode::Auto, Mode::Guarded, Mode::Supervised] {
        let mut harness = with_rules(mode, "allow = ['*']\ndeny = ['delete']").await;
        has(harness.refusal("click <Delete>").await, "rule \"deny delete on *\" forbids");
        assert_eq!(harness.deciders(), [Decider::Rule("deny delete on *".into())]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_deny_binds_the_users_edit() {
    let mut harness = with_rules(Mode::Supervised, "deny = ['delete']").await;
    let proposal = harness.ask("click <Menu>").await;
    harness.edit(&proposal, "click 3");
    has(harness.outcome().await.text, "forbids");
    assert_eq!(harness.actions(), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_deny_stops_a_redirect() {
    let mut harness = with_rules(Mode::Auto, "deny = ['visit on other.example']").await;
    has(harness.run("click <Detour>").await.text, "rule \"deny visit on other.example\" stopped GET");
    assert!(!harness.has_reached(OTHER));
}

#[tokio::test(start_paused = true)]
async fn an_ask_rule_asks_in_auto_mode_despite_an_allow() {
    let mut harness = with_rules(Mode::Auto, "allow = ['*']\nask = ['type']").await;
    assert_eq!(harness.ask("type <Note> Ada").await.reasons, ["your rule: ask type on *"]);
}

#[tokio::test(start_paused = true)]
async fn no_rule_can_answer_an_ask_rule() {
    let mut harness = with_rules(Mode::Auto, "ask = ['type']").await;
    let proposal = harness.ask("type <Note> Ada").await;
    has(harness.policy.allow(proposal.id, Scope::Run).unwrap_err().to_string(), "No rule can allow");
}

#[tokio::test(start_paused = true)]
async fn an_allowed_request_is_not_held() {
    let mut harness = with_rules(Mode::Guarded, "allow = ['POST /more']").await;
    harness.run("click <More>").await;
    assert_eq!(harness.browser.posts().len(), 1);
}
