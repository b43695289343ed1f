//! `--validate`: a second model that checks the task.

use super::*;
use crate::{
    model::fake::CALL_COST,
    protocol::{Occasion::*, Validation, Verdict},
};

/// Gives the validator and the executor their replies in order. The last of each is repeated.
fn scripted(verdicts: impl Into<Vec<FakeReply>>, steps: impl Into<Vec<FakeReply>>) -> FakeModel {
    let mut queues = [steps.into(), verdicts.into()];
    FakeModel::new(move |turn| {
        let queue = &mut queues[usize::from(turn.tools().is_empty())];
        if queue.len() > 1 { queue.remove(0) } else { queue[0].clone() }
    })
}

fn validated(settings: &mut Settings) {
    settings.validate = true;
}

fn at_every_step(settings: &mut Settings) {
    settings.validate = true;
    settings.validator.every = 1;
}

fn go_on() -> FakeReply {
    verdict("continue", 0, 9, "")
}

fn finish() -> FakeReply {
    verdict("finish", 9, 9, "At nine.")
}

fn validations(run: &TestRun) -> Vec<Validation> {
    run.all(|event| if let EventKind::Validated { validation } = &event.kind { Some(validation.clone()) } else { None })
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_it_is_not_sure_of_is_sent_back() {
    let steps = [calls(["done At five."]), text("At nine.")];
    let (run, _, answer) = finished(scripted([go_on(), verdict("finish", 7, 9, ""), finish()], steps), validated).await;
    has(run.turn(3).fresh()[0], "sent this answer back");
    assert_eq!(answer, "At nine.");
}

#[tokio::test(start_paused = true)]
async fn it_sees_the_answer_but_none_of_the_history() {
    let steps = [calls(["note A private thought.", "done At five."])];
    let (run, ..) = finished(scripted([go_on(), finish()], steps), validated).await;
    assert!(run.turn(2).mentions("At five.") && !run.turn(2).mentions("private thought"));
}

#[tokio::test(start_paused = true)]
async fn its_advice_does_not_pass_for_the_users() {
    let model = scripted([verdict("continue", 0, 9, "Look further on."), finish()], [text("At nine.")]);
    let (run, ..) = finished(model, validated).await;
    has(run.turn(1).fresh().concat(), "not the user: So it looks. Look further on.");
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_is_never_accepted_fails_the_task() {
    let (run, status, answer) =
        finished(scripted([verdict("continue", 2, 8, "")], [calls(["done At five."])]), |settings| {
            validated(settings);
            settings.validator.max_returns = 1;
        })
        .await;
    assert_eq!((status, run.calls_made()), (Status::Failed, 5));
    assert_eq!(answer, "The validator did not accept this answer. So it looks.\n\nAt five.");
}

#[tokio::test(start_paused = true)]
async fn it_ends_a_task_that_has_succeeded() {
    let (_, status, answer) = finished(scripted([go_on(), finish()], [calls(["click 2"])]), at_every_step).await;
    assert_eq!((status, answer.as_str()), (Status::Done, "At nine."));
}

#[tokio::test(start_paused = true)]
async fn it_restarts_only_once() {
    let restart = || verdict("restart", 0, 0, "A dead end.");
    let model = scripted([restart(), restart(), restart(), finish()], [calls(["click 2"])]);
    let (run, ..) = finished(model, at_every_step).await;
    let verdicts: Vec<_> = validations(&run).into_iter().map(|it| (it.occasion, it.verdict)).collect();
    assert_eq!(
        verdicts[..3],
        [(Start, Verdict::Continue), (Interval, Verdict::Restart), (Interval, Verdict::Continue)]
    );
    has(run.turn(3).fresh().concat(), "back at the start page");
}

#[tokio::test(start_paused = true)]
async fn a_restart_needs_its_own_approval() {
    let model = scripted([go_on(), verdict("restart", 0, 0, "")], [calls(["click 2"])]);
    let mut run = start(model, |settings| {
        at_every_step(settings);
        supervised(settings);
    })
    .await;
    let proposal = run.proposal().await.id;
    run.send(Command::ApproveRest { proposal });
    has(run.proposal().await.summary, FORM);
}

#[tokio::test(start_paused = true)]
async fn the_answer_to_its_question_reaches_both_models() {
    let model = scripted([verdict("ask", 0, 5, "Which day?"), finish()], [calls(["click 2"])]);
    let mut run = start(model, at_every_step).await;
    assert_eq!(run.question().await, "Which day?");
    run.say("Monday");
    run.ending().await;
    assert_eq!(run.turn(1).fresh().last(), Some(&"The user answers: Monday"));
    has(run.turn(2).page(), "Monday");
}

#[tokio::test(start_paused = true)]
async fn its_calls_obey_the_caps() {
    let (run, _, answer) = finished(scripted([go_on()], [calls(["done At five."])]), |settings| {
        validated(settings);
        settings.limits.max_cost = CALL_COST + CALL_COST;
    })
    .await;
    has(answer, "not checked:\n\nAt five.");
    assert_eq!(run.calls_made(), 2);
}
