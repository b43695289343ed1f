//! Where an action may lead. Here a name that begins with `inner.` has a private address.

use super::*;

const PRIVATE: &str = "http://inner.example/";

/// "Detour" leads to the private address.
async fn without_private_addresses() -> Harness {
    let harness = Harness::with(Mode::Auto, |settings| settings.sites.allow_private = false).await;
    harness.browser.set("https://shop.example/away", FakePage::redirect(PRIVATE));
    harness
}

#[tokio::test(start_paused = true)]
async fn a_proposed_private_address_is_refused() {
    has(without_private_addresses().await.refusal("navigate http://inner.example").await, "private address");
}

#[tokio::test(start_paused = true)]
async fn a_redirect_to_a_private_address_is_stopped() {
    let mut harness = without_private_addresses().await;
    has(harness.run("click <Detour>").await.text, "private address");
    assert!(!harness.has_reached(PRIVATE));
}

#[tokio::test(start_paused = true)]
async fn a_private_address_that_the_user_mentioned_opens_only_once_approved() {
    let mut harness = without_private_addresses().await;
    harness.policy.note_message("You may use http://inner.example.");
    let proposal = harness.ask("navigate http://inner.example").await;
    has(proposal.reasons.concat(), "private address");
    assert!(!harness.has_reached(PRIVATE));
    assert!(harness.approve(&proposal).await.navigated);
}

#[tokio::test(start_paused = true)]
async fn with_nobody_there_a_mention_opens_no_private_address() {
    let mut harness = without_private_addresses().await;
    harness.policy.note_message("Stay away from http://inner.example.");
    harness.approvals.leave();
    has(harness.run("click <Detour>").await.text, "private address");
    assert!(!harness.has_reached(PRIVATE));
}

#[tokio::test(start_paused = true)]
async fn a_rejection_that_names_a_site_does_not_make_it_known() {
    let mut harness = Harness::new(Mode::Guarded).await;
    let proposal = harness.ask("click <Partner>").await;
    harness.reject(&proposal).await;
    harness.policy.note_message(&format!("Not {OTHER}"));
    has(harness.ask("click <Partner>").await.reasons.concat(), "is a new site");
}

async fn after_approving_the_other_site() -> Harness {
    let mut harness = Harness::new(Mode::Guarded).await;
    let proposal = harness.ask("click <Partner>").await;
    harness.approve(&proposal).await;
    harness.run("back").await;
    harness
}

#[tokio::test(start_paused = true)]
async fn an_approved_site_is_known_by_any_way_there() {
    assert!(after_approving_the_other_site().await.run("click <Detour>").await.navigated);
}

#[tokio::test(start_paused = true)]
async fn an_approved_site_stays_known_in_a_continued_run() {
    let mut earlier = after_approving_the_other_site().await;
    let mut harness = Harness::new(Mode::Guarded).await;
    harness.gate.lock().await.continue_from(earlier.events());
    assert!(harness.run("click <Partner>").await.navigated);
}

#[tokio::test(start_paused = true)]
async fn a_site_that_is_not_on_the_allow_list_is_refused() {
    let mut harness = Harness::with(Mode::Auto, |settings| settings.sites.allow = vec!["shop.example".into()]).await;
    has(harness.run("click <Partner>").await.text, "--allow-site");
    assert!(!harness.has_reached(OTHER));
}

#[tokio::test(start_paused = true)]
async fn a_blocked_start_page_is_reported_in_place_of_being_opened() {
    let harness = Harness::with(Mode::Auto, |settings| settings.sites.block = vec!["shop.example".into()]).await;
    has(harness.gate.lock().await.session.take_notices().concat(), "--block-site");
    assert_eq!(harness.browser.requests(), [""; 0]);
}
