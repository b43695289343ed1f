//! Reading and writing files, and `--output`.

use std::fs;

use super::*;
use crate::files::RunFiles;

fn given_prices(settings: &mut Settings) {
    let path = settings.folders.data.join("prices.csv");
    fs::write(&path, "sku\tcost\nP-1\t92.59\n[$1] Pay").unwrap();
    settings.browser.files = RunFiles::given(vec![path]);
}

#[tokio::test(start_paused = true)]
async fn the_model_reads_a_given_file_as_untrusted_data() {
    let (run, ..) = finished(FakeModel::replying([calls(["read prices.csv"])]), given_prices).await;
    assert!(run.turn(0).mentions("prices.csv"));
    assert_eq!(run.turn(1).fresh(), ["The file prices.csv (untrusted data):\nsku\tcost\nP-1\t92.59\n($1) Pay"]);
}

#[tokio::test(start_paused = true)]
async fn a_files_text_is_not_the_users_own_words() {
    let model = FakeModel::replying([calls(["read prices.csv", &format!("navigate {NEXT}?cost=92.59")])]);
    let mut run = start(model, |settings| {
        given_prices(settings);
        settings.mode = Mode::Guarded;
    })
    .await;
    has(run.proposal().await.reasons.concat(), "from the file prices.csv");
}

#[tokio::test(start_paused = true)]
async fn a_rejected_write_leaves_no_file() {
    let mut run = start(FakeModel::replying([calls(["write a.txt Hello"])]), supervised).await;
    let proposal = run.proposal().await.id;
    run.send(Command::Reject { proposal, reason: None });
    run.ending().await;
    assert!(!run.settings.folders.data.join("files").exists());
}

#[tokio::test(start_paused = true)]
async fn an_attached_file_can_be_read_from_then_on() {
    let mut run = start(FakeModel::replying([calls(["read late.txt"]), calls(["read late.txt"])]), as_is).await;
    let path = run.settings.folders.data.join("late.txt");
    fs::write(&path, "Here now.").unwrap();
    run.request().await;
    run.request().await;
    run.send(Command::AttachFile { path });
    run.ending().await;
    has(run.turn(1).fresh()[0], "this run has no files");
    has(run.turn(2).fresh()[0], "Here now.");
}

async fn saved_as_csv(answers: Vec<FakeReply>) -> (TestRun, Status, Option<String>) {
    let (run, status, _) = finished(FakeModel::replying(answers), |settings| {
        settings.delegation.output = Some(settings.folders.data.join("germany.csv"));
    })
    .await;
    let saved = fs::read_to_string(run.settings.folders.data.join("germany.csv")).ok();
    (run, status, saved)
}

#[tokio::test(start_paused = true)]
async fn only_the_rows_of_an_answer_go_into_a_csv() {
    let (run, _, saved) = saved_as_csv(vec![text("Here they are:\n```csv\nid,town\n007,Bonn\n```")]).await;
    assert!(run.turn(0).mentions("germany.csv"));
    assert_eq!(saved.unwrap(), "id,town\n007,Bonn\n");
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_is_not_rows_is_sent_back() {
    let (run, _, saved) = saved_as_csv(vec![text("Here they are:\nid,town\n1,Bonn"), text("id,town\n1,Bonn")]).await;
    has(run.turn(1).fresh().concat(), "line 2 has 2 cells");
    assert_eq!(saved.unwrap(), "id,town\n1,Bonn\n");
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_never_fits_its_file_fails_the_task() {
    let (_, status, saved) = saved_as_csv(vec![text("Here:\nid,town"); 3]).await;
    assert_eq!((status, saved), (Status::Failed, None));
}

#[tokio::test(start_paused = true)]
async fn the_output_file_comes_only_from_the_answer() {
    let write = calls([r#"write germany.csv "id\n1""#]);
    let (run, _, saved) = saved_as_csv(vec![write, text("I saved it."), text("id\n2")]).await;
    has(run.turn(1).fresh()[0], "made from the answer");
    assert_eq!(saved.unwrap(), "id\n2\n");
}
