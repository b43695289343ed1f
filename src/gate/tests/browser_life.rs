//! The start page, observations, a lost browser and a worker's tabs.

use super::*;

#[tokio::test(start_paused = true)]
async fn the_start_page_is_open_at_the_first_observation() {
    assert_eq!(Harness::new(Mode::Supervised).await.view().await.page.url, HOME);
}

#[tokio::test(start_paused = true)]
async fn a_page_that_has_not_changed_keeps_its_observation() {
    let mut harness = Harness::new(Mode::Auto).await;
    let before = harness.view().await.id;
    harness.run("hover <Menu>").await;
    assert_eq!(harness.view().await.id, before);
}

#[tokio::test(start_paused = true)]
async fn a_lost_browser_is_started_again() {
    let harness = Harness::new(Mode::Auto).await;
    harness.browser.crash();
    let mut gate = harness.gate.lock().await;
    assert_eq!(gate.observe_afresh().await.unwrap().page.url, HOME);
    has(gate.take_news().concat(), "a new one is started");
}

#[tokio::test(start_paused = true)]
async fn a_worker_has_tabs_of_its_own() {
    let harness = Harness::new(Mode::Auto).await;
    let mut gate = harness.gate.lock().await;
    let contexts = gate.host().await.unwrap();
    let settings = Settings { url: None, ..harness.settings.clone() };
    let mut worker = gate.branch(&settings, Some(contexts), harness.recorder.of_worker(1, "worker"));
    let blank = worker.observe().await.unwrap();
    worker.submit(action("navigate shop.example/kettles", &blank), &blank, Proposer::Caller).await.unwrap();
    assert_eq!(worker.observe().await.unwrap().page.url, "https://shop.example/kettles");
    assert_eq!(gate.observe_afresh().await.unwrap().page.url, HOME);
}

#[tokio::test(start_paused = true)]
async fn an_approved_form_reaches_its_server() {
    let mut harness = Harness::new(Mode::Guarded).await;
    harness.run("type <Street> Elm").await;
    let held = harness.ask("click <Continue>").await;
    harness.approve(&held).await;
    assert_eq!(harness.browser.posts(), ["POST https://shop.example/order Street=Elm"]);
}
