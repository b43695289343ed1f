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
    let session = &mut harness.gate.lock().await.session;
    assert_eq!(session.observe_afresh().await.unwrap().page.url, HOME);
    has(session.take_notices().concat(), "a new one is started");
}

#[tokio::test(start_paused = true)]
async fn a_start_page_that_changes_something_is_not_opened_twice() {
    let harness = Harness::with(Mode::Auto, |settings| settings.url = Some(format!("{HOME}orders/1/cancel"))).await;
    harness.browser.crash();
    assert_eq!(harness.gate.lock().await.session.observe_afresh().await.unwrap().page.url, "about:blank");
}

#[tokio::test(start_paused = true)]
async fn a_crash_during_an_action_says_that_it_may_have_taken_effect() {
    let mut harness = Harness::new(Mode::Auto).await;
    harness.submit("click <Menu>").await;
    harness.browser.crash();
    assert!(matches!(harness.result().await, Err(GateError::Browser(BrowserError::GoneMidway))));
    has(&harness.outcomes()[0].text, "may have taken effect");
}

#[tokio::test(start_paused = true)]
async fn a_tag_of_a_lost_browser_is_not_used_in_the_next() {
    let harness = Harness::new(Mode::Auto).await;
    harness.browser.crash();
    let mut gate = harness.gate.lock().await;
    gate.session.mark_view_stale();
    gate.session.observe().await.unwrap_err();
    let submitted = gate.submit_directly(Action::parse("click 3").unwrap(), Proposer::Caller, &mut NoScripts).await;
    assert!(matches!(submitted, Ok(Submitted::Refused(ActionRefusal::PageGone(_)))), "{submitted:?}");
}

#[tokio::test(start_paused = true)]
async fn a_worker_has_tabs_of_its_own() {
    let harness = Harness::new(Mode::Auto).await;
    let mut worker = harness.worker().await;
    worker.submit_directly(Action::navigate(OTHER), Proposer::Caller, &mut NoScripts).await.unwrap();
    assert_eq!(worker.session.observe().await.unwrap().page.url, OTHER);
    assert_eq!(harness.gate.lock().await.session.observe_afresh().await.unwrap().page.url, HOME);
}

#[tokio::test(start_paused = true)]
async fn a_workers_proposal_is_decided_through_the_first_gate() {
    let mut harness = Harness::new(Mode::Supervised).await;
    let mut worker = harness.worker().await;
    harness.submission = Some(tokio::spawn(async move {
        worker.submit_directly(Action::navigate(OTHER), Proposer::Caller, &mut NoScripts).await
    }));
    let proposal = harness.waiting().await;
    assert!(harness.approve(&proposal).await.navigated);
}
