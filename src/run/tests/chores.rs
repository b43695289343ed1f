//! Saved chores as the model's tools.

use super::*;
use crate::{
    agent::conversation::Restored,
    config::TomlFile,
    replay::{Recipe, SavedChores},
    store::{
        journal::{self, Journal},
        run_log::RunLog,
    },
};

const SAVING: &str = "[[step]]\ndo = 'click'\nlabel = 'Save'\n";

/// Saves a chore that starts at `url`.
fn chore(name: &'static str, url: &str, rest: &str) -> impl FnOnce(&mut Settings) + use<> {
    let recipe = Recipe::parse(&TomlFile::new(name, format!("task = 'Keep the list'\nurl = '{url}'\n{rest}"))).unwrap();
    move |settings| {
        let chores = SavedChores::new(&settings.folders);
        chores.save(&chores.draft(name.parse().unwrap(), recipe, None).unwrap()).unwrap();
    }
}

fn calling(call: &str) -> FakeModel {
    FakeModel::replying([calls([call])])
}

#[tokio::test(start_paused = true)]
async fn a_chore_of_another_site_adds_nothing_to_a_request() {
    let (with, ..) = finished(FakeModel::replying([]), chore("keep", "https://other.example/", SAVING)).await;
    let (without, ..) = finished(FakeModel::replying([]), as_is).await;
    assert_eq!(with.turn(0).body, without.turn(0).body);
}

#[tokio::test(start_paused = true)]
async fn the_tools_stay_the_same_when_a_task_leaves_the_site() {
    let (run, ..) = finished(calling("navigate about:blank"), chore("keep", FORM, SAVING)).await;
    assert_eq!(run.turn(0).tools().last(), Some(&"chore_keep"));
    assert_eq!(run.turn(0).body["tools"], run.turn(1).body["tools"]);
}

#[tokio::test(start_paused = true)]
async fn a_task_that_names_a_site_gets_its_chores() {
    let mut run = start(FakeModel::replying([]), chore("keep", "https://www.other.example/a", SAVING)).await;
    run.ending().await;
    run.say("Keep the list (other.example).");
    run.ending().await;
    assert_eq!([0, 1].map(|turn| run.turn(turn).tools().contains(&"chore_keep")), [false, true]);
}

#[tokio::test(start_paused = true)]
async fn a_chore_gets_the_models_values_as_data() {
    let script = "[parameters]\nwho = 'Ann'\n[[step]]\ndo = 'script'\ncode = 'return \"Dear \" + param(\"who\")'";
    let (run, ..) = finished(calling(r#"chore_greet {"who": "\" + 6 * 7 + \""}"#), chore("greet", FORM, script)).await;
    has(run.turn(1).fresh().concat(), r#"Dear " + 6 * 7 + ""#);
}

#[tokio::test(start_paused = true)]
async fn a_chores_request_waits_for_the_user() {
    let mut run = start(calling("chore_keep {}"), |settings| {
        settings.mode = Mode::Guarded;
        chore("keep", FORM, SAVING)(settings);
    })
    .await;
    let proposal = run.proposal().await;
    assert_eq!(run.browser.posts(), [""; 0]);
    run.send(Command::Approve { proposal: proposal.id });
    run.ending().await;
    assert_eq!(run.browser.posts(), [SAVED]);
}

#[tokio::test(start_paused = true)]
async fn a_chore_that_stops_tells_the_model_where() {
    let model = FakeModel::replying([calls(["chore_keep {}", "done Kept."])]);
    let (run, ..) = finished(model, chore("keep", FORM, &format!("{SAVING}{}", SAVING.replace("Save", "Gone")))).await;
    has(run.turn(1).fresh().concat(), "stopped at step 3 of 3");
}

#[tokio::test(start_paused = true)]
async fn a_chore_skips_its_sign_in_when_the_site_does_not_ask_for_one() {
    let sign_in = "[[step]]\ndo = 'type'\nrole = 'password'\nlabel = 'Password'\ntext = '{{WORD}}'\nsubmit = true\n";
    let (run, ..) = finished(calling("chore_keep {}"), chore("keep", FORM, &format!("{sign_in}{SAVING}"))).await;
    assert_eq!(run.browser.posts(), [SAVED]);
}

#[tokio::test(start_paused = true)]
async fn a_chore_that_cannot_be_read_is_named_and_left_out() {
    let mut run = start(FakeModel::replying([]), |settings| {
        chore("keep", FORM, SAVING)(settings);
        std::fs::write(SavedChores::new(&settings.folders).path(&"keep".parse().unwrap()), "version = 9").unwrap();
    })
    .await;
    has(run.notice().await, "The chore keep is left out");
    assert_eq!(run.ending().await.0, Status::Done);
}

#[tokio::test(start_paused = true)]
async fn a_chore_that_a_kill_cut_short_may_have_taken_effect() {
    let (run, ..) = finished(calling("chore_keep {}"), chore("keep", FORM, SAVING)).await;
    let mut cut = Journal::clone(&RunLog::open(&journal::find(&run.settings.folders.data, "last").unwrap()).unwrap());
    let sent = cut.entries.iter().position(|entry| matches!(entry.event.kind, EventKind::RequestSent { .. }));
    cut.entries.truncate(sent.unwrap() + 1);
    let restored = Restored::at_end(&RunLog::from(cut), &run.settings.browser.secrets).conversation;
    has(format!("{:?}", restored.since_task().last()), "may have taken effect");
}
