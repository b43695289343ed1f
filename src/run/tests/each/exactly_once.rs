use super::*;

/// Sends the first two records, and then fails.
fn broken() -> String {
    each(&format!("if (item.id > 2) throw new Error('oops'); {OPEN} {FILL} {SAVE}"))
}

#[tokio::test(start_paused = true)]
async fn a_corrected_script_sends_only_what_is_left() {
    let mut run = run_scripts(Mode::Auto, &[&broken(), &reprice()]).await;
    has(run.told().await, "Skipped, since an earlier script sent it (2):\n  1. Mug 1\n  2. Mug 2");
    assert_eq!(run.sent(), [1, 2, 3, 4, 5, 6]);
}

#[tokio::test(start_paused = true)]
async fn items_that_are_only_numbers_are_known_by_their_records() {
    let code =
        format!("await each([1, 2, 3], async id => {{ const item = {{ id, price: '7' }}; {OPEN} {FILL} {SAVE} }})");
    let mut run = run_scripts(Mode::Auto, &[&broken(), &code]).await;
    run.ending().await;
    assert_eq!(run.sent(), [1, 2, 3]);
}

#[tokio::test(start_paused = true)]
async fn a_loop_that_only_reads_skips_nothing() {
    let check = format!("return {}", each(&format!("{OPEN} return item.id;")));
    has(run_scripts(Mode::Auto, &[&reprice(), &check]).await.told().await, "[1,2,3,4,5,6]");
}

#[tokio::test(start_paused = true)]
async fn a_loop_that_reads_first_does_not_make_the_next_send_again() {
    let mut run = run_scripts(Mode::Auto, &[&broken(), &(each(OPEN) + &reprice())]).await;
    run.ending().await;
    assert_eq!(run.sent(), [1, 2, 3, 4, 5, 6]);
}

#[tokio::test(start_paused = true)]
async fn sending_again_asks_even_in_auto_mode() {
    let again = format!("await each({ITEMS}, async item => {{ {OPEN} {FILL} {SAVE} }}, {{ again: true }})");
    let mut run = run_scripts(Mode::Auto, &[&broken(), &again]).await;
    let (_, rows) = run.preview().await;
    assert_eq!(rows.iter().filter(|row| row.sent_before).map(|row| row.item).collect::<Vec<_>>(), [1, 2]);
}

#[tokio::test(start_paused = true)]
async fn the_rest_like_this_does_not_cover_an_item_that_was_sent() {
    let again = format!("await each({ITEMS}.reverse(), async item => {{ {OPEN} {FILL} {SAVE} }}, {{ again: true }})");
    let mut run = run_scripts(Mode::Guarded, &[&broken(), &again]).await;
    run.choose(|proposal| Command::ApproveLike { proposal }).await;
    run.choose(|proposal| Command::ApproveLike { proposal }).await;
    has(&run.proposal().await.reasons[0], "an earlier script sent this item");
    assert_eq!(run.sent(), [1, 2, 6, 5, 4, 3]);
}

#[tokio::test(start_paused = true)]
async fn the_model_learns_how_to_repeat_what_was_skipped() {
    has(run_scripts(Mode::Auto, &[&reprice(), &reprice()]).await.told().await, "{again: true}");
}
