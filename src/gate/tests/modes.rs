//! What each mode lets run unasked.

use super::*;

#[tokio::test(start_paused = true)]
async fn auto_mode_approves_even_a_risky_action() {
    let mut harness = Harness::new(Mode::Auto).await;
    assert!(harness.run("click <Delete>").await.ok);
    assert_eq!(harness.deciders(), [Decider::Mode]);
}

#[tokio::test(start_paused = true)]
async fn supervised_mode_asks_before_even_a_harmless_action() {
    let mut harness = Harness::new(Mode::Supervised).await;
    harness.ask("scroll down").await;
    assert_eq!(harness.actions(), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn the_users_own_action_needs_no_approval() {
    let mut harness = Harness::new(Mode::Supervised).await;
    harness.submit_as(Proposer::Person, "click <More>").await;
    harness.outcome().await;
    assert_eq!(harness.browser.posts(), ["POST https://shop.example/more"]);
}

#[tokio::test(start_paused = true)]
async fn guarded_mode_runs_what_risks_nothing() {
    let mut harness = Harness::new(Mode::Guarded).await;
    for line in ["type <Note> anything", "click <Menu>", "scroll down", "read", "click <Kettles>", "back"] {
        assert!(harness.run(line).await.ok, "{line}");
    }
}

#[tokio::test(start_paused = true)]
async fn guarded_mode_follows_a_link_that_names_a_page() {
    let mut harness = Harness::new(Mode::Guarded).await;
    for label in ["Orders", "Payments", "Purchase history", "Trash"] {
        harness.browser.set(HOME, FakePage::new("Shop").link(label, &format!("/?{}", label.len())));
        harness.gate.lock().await.session.mark_view_stale();
        assert!(harness.run("click 1").await.navigated, "{label}");
    }
}

#[tokio::test(start_paused = true)]
async fn guarded_mode_says_why_it_asks() {
    for (line, reason) in [
        ("click <Delete>", "looks like deleting"),
        ("click <Partner>", "other.example is a new site"),
        ("navigate shop.example/logout", "looks like changing something"),
        ("type <Note> hello submit=yes", "presses Enter in a field, which may send it"),
    ] {
        assert_eq!(Harness::new(Mode::Guarded).await.ask(line).await.reasons, [reason]);
    }
}

/// On a second site, having seen the shop.
async fn on_the_other_site() -> Harness {
    let mut harness = Harness::new(Mode::Guarded).await;
    harness.policy.note_message("Look up my ticket.");
    let proposal = harness.ask("click <Partner>").await;
    harness.approve(&proposal).await;
    harness
}

#[tokio::test(start_paused = true)]
async fn what_the_user_or_the_same_site_said_is_typed_unasked() {
    let mut harness = on_the_other_site().await;
    for line in ["type <Find> my ticket", "type <Find> AB-12"] {
        assert!(harness.run(line).await.ok, "{line}");
    }
}

#[tokio::test(start_paused = true)]
async fn what_could_carry_another_sites_data_asks() {
    let mut harness = on_the_other_site().await;
    harness.run("click <Find>").await;
    for line in ["type <Find> 4111", "press 4", "navigate shop.example/?v=AB-12"] {
        let proposal = harness.ask(line).await;
        has(proposal.reasons.concat(), "could carry data");
        harness.reject(&proposal).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_change_of_mode_decides_no_waiting_proposal() {
    let mut harness = Harness::new(Mode::Supervised).await;
    harness.ask("click <Delete>").await;
    harness.approvals.set_mode(Mode::Auto);
    tokio::time::sleep(FOREVER).await;
    assert_eq!(harness.deciders(), []);
}

#[tokio::test(start_paused = true)]
async fn a_change_of_mode_applies_to_the_next_proposal() {
    let mut harness = Harness::new(Mode::Supervised).await;
    harness.approvals.set_mode(Mode::Auto);
    assert!(harness.run("click <Delete>").await.ok);
}

#[tokio::test(start_paused = true)]
async fn a_doubted_action_asks_even_in_auto_mode() {
    let mut harness = Harness::new(Mode::Auto).await;
    harness.gate.lock().await.set_ranking(Ranking { doubt: Some("it is unsure".into()), ..Ranking::default() });
    assert_eq!(harness.ask("click <Menu>").await.reasons, ["it is unsure"]);
}

#[tokio::test(start_paused = true)]
async fn a_repeated_action_asks_before_it_sends_even_in_auto_mode() {
    for sends in [true, false] {
        let mut harness = Harness::new(Mode::Auto).await;
        harness.submit_as(Proposer::Repeat { sends }, "click <More>").await;
        has(harness.waiting().await.reasons.concat(), "this ran before");
        assert_eq!(harness.browser.posts(), [""; 0]);
    }
}
