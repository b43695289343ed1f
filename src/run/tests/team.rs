//! A supervisor and its members.

use super::*;
use crate::config::AgentKind;

fn team(settings: &mut Settings) {
    settings.agent = AgentKind::Team;
}

fn assign(member: &str) -> String {
    format!(r#"assign {{"member": "{member}", "task": "Do your part."}}"#)
}

fn is(turn: &Turn, who: &str) -> bool {
    turn.messages()[0]["content"].as_str().unwrap().starts_with(who)
}

/// The supervisor tries every shortcut, and the reviewer first answers in prose and then asks for a table.
async fn second_draft() -> (TestRun, String) {
    let routes = [
        calls([&*assign("reviewer")]),
        calls([&*assign("Researcher")]),
        calls([&*assign("writer")]),
        calls([&*assign("reviewer")]),
        calls(["done It will do."]),
        calls([&*assign("writer")]),
        text("It will do now."),
        calls([&*assign("reviewer")]),
        calls(["done Here is my own version."]),
    ];
    let model = FakeModel::new(move |turn| match turn.replies() {
        replies if turn.tools().contains(&"assign") => routes[replies].clone(),
        0 if is(turn, "You are a researcher") => calls(["click 2"]),
        _ if is(turn, "You are a researcher") => calls(["done It opens at nine."]),
        _ if is(turn, "You are a writer") && turn.task().contains("Add a table") => calls(["done | Opens | 9 |"]),
        _ if is(turn, "You are a writer") => text("Nine."),
        _ if turn.task().contains("| Opens | 9 |") => calls(["approve {}"]),
        0 => text("Looks fine."),
        _ => calls([r#"request_changes {"changes": "Add a table of hours."}"#]),
    });
    let (run, _, answer) = finished(model, team).await;
    (run, answer)
}

#[tokio::test(start_paused = true)]
async fn only_an_approved_draft_is_the_answer() {
    let (run, answer) = second_draft().await;
    assert_eq!(answer, "| Opens | 9 |");
    let refusals = run
        .all(|event| if let EventKind::CallRefused { reason, .. } = &event.kind { Some(reason.clone()) } else { None });
    ["no draft to review", "Give your verdict", "has not approved"]
        .into_iter()
        .for_each(|it| has(refusals.concat(), it));
}

#[tokio::test(start_paused = true)]
async fn the_writer_gets_all_that_the_team_has() {
    let (run, _) = second_draft().await;
    let writer = run.model.turns().into_iter().rfind(|turn| is(turn, "You are a writer")).unwrap();
    for part in ["Do the task.", "It opens at nine.", NEXT, "Nine.", "Add a table of hours."] {
        has(writer.task(), part);
    }
}

#[tokio::test(start_paused = true)]
async fn each_member_has_the_tools_for_its_duty() {
    let (run, _) = second_draft().await;
    let last = |who| run.model.turns().into_iter().rfind(|turn| is(turn, who)).unwrap();
    assert_eq!(last("You are a strict").tools(), ["approve", "request_changes"]);
    assert!(last("You are a strict").mentions("with tables where they help"));
    assert!(last("You are a researcher").tools().contains(&"search"));
}

#[tokio::test(start_paused = true)]
async fn only_research_runs_side_by_side() {
    let lines = ["researcher", "researcher", "writer"].map(assign);
    let model = FakeModel::new(move |turn| match (turn.tools().contains(&"assign"), turn.replies()) {
        (true, 0) => calls(lines.iter().map(String::as_str)),
        (true, _) => calls(["done Enough. success=no"]),
        (false, _) => calls(["done Found."]),
    });
    let (run, ..) = finished(model, team).await;
    let order = run.all(|event| match event.kind {
        EventKind::WorkerStarted => Some('+'),
        EventKind::WorkerEnded { .. } => Some('-'),
        _ => None,
    });
    assert_eq!(String::from_iter(order), "++--+-");
}

#[tokio::test(start_paused = true)]
async fn the_validator_checks_the_article() {
    let model = FakeModel::new(|turn| match turn.replies() {
        _ if turn.tools().is_empty() && turn.mentions("Second draft") => verdict("finish", 10, 10, ""),
        _ if turn.tools().is_empty() => verdict("continue", 0, 10, ""),
        replies if turn.tools().contains(&"assign") => {
            calls([[&*assign("writer"), &assign("reviewer"), "done \"\""][replies % 3]])
        }
        _ if is(turn, "You are a strict") => calls(["approve {}"]),
        _ => calls([if turn.task().contains("First draft") { "done Second draft" } else { "done First draft" }]),
    });
    let (run, _, answer) = finished(model, |settings| {
        team(settings);
        settings.validate = true;
    })
    .await;
    let checks = run.all(|event| matches!(event.kind, EventKind::Validated { .. }).then_some(()));
    assert_eq!((checks.len(), answer.as_str()), (2, "Second draft"));
}
