//! Approving, editing and rejecting. Nothing runs without a decision that is in the journal.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_proposal_names_its_element_on_its_site() {
    let proposal = Harness::new(Mode::Supervised).await.ask("type <Note> Ada").await;
    assert_eq!(format!("{} on {}", proposal.summary, proposal.site), r#"type [#1] "Note" "Ada" on shop.example"#);
}

#[tokio::test(start_paused = true)]
async fn an_approved_action_runs() {
    let mut harness = Harness::new(Mode::Supervised).await;
    let proposal = harness.ask("click <Delete>").await;
    harness.approve(&proposal).await;
    assert_eq!(harness.actions(), ["click 3"]);
}

#[tokio::test(start_paused = true)]
async fn a_rejected_action_never_reaches_the_browser() {
    let mut harness = Harness::new(Mode::Supervised).await;
    let proposal = harness.ask("click <Delete>").await;
    harness.reject(&proposal).await;
    assert_eq!(harness.actions(), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_rejections_reason_goes_to_the_proposer() {
    let mut harness = Harness::new(Mode::Supervised).await;
    let proposal = harness.ask("click <Delete>").await;
    harness.approvals.decide(proposal.id, Decision::Reject { reason: Some("Keep it.".into()) }).unwrap();
    assert!(matches!(harness.result().await, Ok(Submitted::Rejected(Some(reason))) if reason == "Keep it."));
}

#[tokio::test(start_paused = true)]
async fn an_edit_runs_in_the_actions_place() {
    let mut harness = Harness::new(Mode::Supervised).await;
    let proposal = harness.ask("type <Note> Ada").await;
    harness.edit(&proposal, "type 1 Grace");
    assert!(matches!(harness.result().await, Ok(Submitted::Edited(..))));
    assert_eq!(harness.actions(), ["type 1 Grace"]);
}

#[tokio::test(start_paused = true)]
async fn an_edit_does_not_approve_where_it_turns_out_to_lead() {
    let mut harness = Harness::new(Mode::Guarded).await;
    let proposal = harness.ask("click <Partner>").await;
    harness.edit(&proposal, "click 7");
    assert_eq!(harness.waiting().await.summary, "GET other.example/");
    assert!(!harness.has_reached(OTHER));
}

#[tokio::test(start_paused = true)]
async fn a_late_decision_does_not_decide_the_next_proposal() {
    let mut harness = Harness::new(Mode::Supervised).await;
    let first = harness.ask("click <Menu>").await;
    harness.approve(&first).await;
    harness.ask("click <Delete>").await;
    has(harness.approvals.decide(first.id, Decision::Approve).unwrap_err().to_string(), "not waiting");
    tokio::time::sleep(FOREVER).await;
    assert_eq!(harness.actions(), ["click 2"]);
}

#[tokio::test(start_paused = true)]
async fn a_second_decision_does_not_overturn_the_first() {
    let mut harness = Harness::new(Mode::Supervised).await;
    let proposal = harness.ask("click <Delete>").await;
    harness.approvals.decide(proposal.id, Decision::Reject { reason: None }).unwrap();
    assert!(harness.approvals.decide(proposal.id, Decision::Approve).is_err());
    assert!(matches!(harness.result().await, Ok(Submitted::Rejected(None))));
}

#[tokio::test(start_paused = true)]
async fn an_action_that_cannot_run_is_refused_without_asking() {
    let mut harness = Harness::new(Mode::Supervised).await;
    for (line, reason) in
        [("click 99", "no tag 99"), ("done yes", "not an action"), ("navigate data:text/html,hi", "Only http")]
    {
        has(harness.refusal(line).await, reason);
    }
}

/// The user has approved the rest of step 1.
async fn with_approved_plan() -> Harness {
    let mut harness = Harness::new(Mode::Supervised).await;
    let first = harness.ask("type <Note> Ada").await;
    harness.approvals.approve_rest(first.id).unwrap();
    harness.outcome().await;
    harness
}

#[tokio::test(start_paused = true)]
async fn the_rest_of_an_approved_plan_runs_unasked() {
    let mut harness = with_approved_plan().await;
    harness.run("click <Menu>").await;
    harness.run("click <Delete>").await;
    assert_eq!(harness.deciders(), [Decider::Person, Decider::Plan, Decider::Plan]);
}

#[tokio::test(start_paused = true)]
async fn an_approved_plan_still_asks_about_a_risk_that_its_line_hides() {
    let mut harness = with_approved_plan().await;
    harness.run("click <Delete>").await;
    assert_eq!(harness.ask("press Enter").await.summary, r#"press "Enter" at [$3] "Delete""#);
}

#[tokio::test(start_paused = true)]
async fn an_approved_plan_does_not_cover_the_next_step() {
    let mut harness = with_approved_plan().await;
    harness.step += 1;
    assert!(harness.ask("click <Menu>").await.action().is_some());
}

#[tokio::test(start_paused = true)]
async fn with_nobody_there_a_proposal_fails_at_once() {
    let mut harness = Harness::new(Mode::Supervised).await;
    harness.approvals.leave();
    harness.submit("click <Delete>").await;
    assert!(matches!(harness.result().await, Err(GateError::Unattended(_))));
    assert_eq!(harness.actions(), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_waiting_proposal_fails_when_the_user_leaves() {
    let mut harness = Harness::new(Mode::Supervised).await;
    harness.ask("click <Delete>").await;
    harness.approvals.leave();
    assert!(matches!(harness.result().await, Err(GateError::Unattended(_))));
}

#[tokio::test(start_paused = true)]
async fn an_interrupted_proposal_can_no_longer_be_approved() {
    let mut harness = Harness::new(Mode::Supervised).await;
    let proposal = harness.ask("click <Delete>").await;
    assert!(!harness.interrupt().await);
    assert!(harness.approvals.decide(proposal.id, Decision::Approve).is_err());
}

#[tokio::test(start_paused = true)]
async fn an_interrupted_action_still_gets_an_outcome() {
    let mut harness = Harness::new(Mode::Auto).await;
    harness.submit("wait 60").await;
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert!(harness.interrupt().await);
    has(&harness.outcomes()[0].text, "may have taken effect");
}

#[tokio::test(start_paused = true)]
async fn the_wait_for_the_user_is_counted() {
    let mut harness = Harness::new(Mode::Supervised).await;
    let proposal = harness.ask("click <Menu>").await;
    tokio::time::sleep(FOREVER).await;
    harness.approve(&proposal).await;
    assert!(harness.gate.lock().await.waited() >= FOREVER);
}

#[tokio::test(start_paused = true)]
async fn nothing_runs_unless_its_decision_is_in_the_journal() {
    let mut harness = Harness::with(Mode::Auto, break_journal).await;
    harness.submit("click <Delete>").await;
    assert!(matches!(harness.result().await, Err(GateError::Journal(_))));
    assert_eq!(harness.actions(), [""; 0]);
}
