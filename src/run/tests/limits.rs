//! The limits on steps, cost and time, and the offer to raise one.

use super::*;
use crate::{
    model::fake::{CALL_COST, CALL_TIME},
    protocol::{Limits, Usd},
};

const THREE_CALLS: Usd = Usd { nanos: 3 * CALL_COST.nanos };

#[tokio::test(start_paused = true)]
async fn each_limit_stops_the_task_before_the_next_call() {
    let none = Limits::default();
    for (flag, limits) in [
        ("--max-steps", Limits { max_steps: 3, ..none }),
        ("--max-cost", Limits { max_cost: THREE_CALLS, ..none }),
        ("--max-run-cost", Limits { max_run_cost: Some(THREE_CALLS), ..none }),
        ("--max-day-cost", Limits { max_day_cost: Some(THREE_CALLS), ..none }),
        ("--max-time", Limits { max_seconds: Some(2.5 * CALL_TIME.as_secs_f64()), ..none }),
    ] {
        let (run, status, answer) = finished(FakeModel::new(note), |settings| settings.limits = limits).await;
        assert_eq!((status, run.calls_made()), (Status::Limit, 3), "{flag}");
        has(answer, flag);
    }
}

#[tokio::test(start_paused = true)]
async fn waiting_for_the_user_is_not_working_time() {
    let model = FakeModel::replying([calls(["click 3", "ask_user Go on?"])]);
    let mut run = start(model, |settings| {
        supervised(settings);
        settings.limits.max_seconds = Some(30.0);
    })
    .await;
    let proposal = run.proposal().await.id;
    tokio::time::sleep(Duration::from_secs(60)).await;
    run.send(Command::Approve { proposal });
    run.question().await;
    tokio::time::sleep(Duration::from_secs(60)).await;
    run.say("Yes.");
    assert_eq!(run.ending().await.0, Status::Done);
}

#[tokio::test(start_paused = true)]
async fn a_wait_that_a_pause_ends_is_not_working_time() {
    let mut run = start(FakeModel::replying([calls(["click 3"])]), |settings| {
        supervised(settings);
        settings.limits.max_seconds = Some(30.0);
    })
    .await;
    run.proposal().await;
    tokio::time::sleep(Duration::from_secs(60)).await;
    run.send(Command::Pause);
    run.send(Command::Resume);
    assert_eq!(run.ending().await.0, Status::Done);
}

async fn at_the_step_limit() -> (TestRun, Proposal) {
    let mut run = start(FakeModel::new(note), |settings| settings.limits.max_steps = 2).await;
    let offer = run.proposal().await;
    (run, offer)
}

#[tokio::test(start_paused = true)]
async fn a_limit_waits_to_be_raised_even_in_auto_mode() {
    let (mut run, offer) = at_the_step_limit().await;
    assert_eq!((offer.summary.as_str(), run.calls_made()), ("raise this task's step limit from 2 to 4", 2));
    run.send(Command::Approve { proposal: offer.id });
    has(run.proposal().await.summary, "from 4 to 6");
    assert_eq!(run.calls_made(), 4);
}

#[tokio::test(start_paused = true)]
async fn a_raise_ends_with_its_task() {
    let (mut run, offer) = at_the_step_limit().await;
    run.send(Command::Approve { proposal: offer.id });
    let proposal = run.proposal().await.id;
    run.send(Command::Reject { proposal, reason: None });
    has(run.ending().await.1, "Stopped at the step limit of 4");
    run.say("Again.");
    has(run.proposal().await.summary, "from 2 to 4");
}

#[tokio::test(start_paused = true)]
async fn an_offer_ends_the_task_when_the_user_leaves() {
    let (mut run, _) = at_the_step_limit().await;
    run.send(Command::Leave);
    assert_eq!(run.ending().await.0, Status::Limit);
}

#[tokio::test(start_paused = true)]
async fn a_raise_of_the_runs_cap_outlasts_the_task() {
    let model = FakeModel::replying([calls(["note One."]), calls(["note Two."]), calls(["note Three."])]);
    let mut run = start(model, |settings| settings.limits.max_run_cost = Some(THREE_CALLS)).await;
    run.approve().await;
    run.ending().await;
    run.say("Again.");
    assert_eq!(run.ending().await.0, Status::Done);
}
