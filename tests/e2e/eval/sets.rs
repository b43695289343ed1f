//! The built-in sets, and a file that is refused.

use std::fs;

use serde_json::json;

use super::{batch, grades, results, task_of};
use crate::support::{App, Model, done, has};

#[test]
fn a_bad_row_is_named_before_any_call() {
    let model = Model::new();
    let app = batch(&model, &[json!({"task": "Fine"}), json!({"url": "about:blank"})]);
    has(app.run().exits(2).stderr, "tasks.jsonl, line 2: there is no `task`.");
    assert!(model.turns().is_empty() && !app.folder().join("out").exists());
}

#[test]
fn a_bare_claim_passes_no_practice_task() {
    let model = Model::scripted(|_| done("It is done."));
    let app = App::new(["eval", "practice", "--sample", "2", "--out", "out"]).model(&model);
    app.run().exits(0);
    assert_eq!(Vec::from_iter(results(&app).iter().map(|result| result["grade"].clone())), ["fail", "fail"]);
    model.turns().iter().for_each(|turn| has(turn.page(), "[@1]"));
}

#[test]
fn a_miniwob_task_follows_its_seeded_page() {
    let page = "<div id=query></div><script src=../core/core.js></script>
        <button onclick='core.endEpisode(Math.seed === 7 ? 1 : 0.5)'>Go</button>";
    let core = "Math.seedrandom = seed => Math.seed = seed;
        var core = {
            startEpisodeReal() { query.textContent = 'Press Go for ' + Math.seed; core.EP_TIMER = 1; },
            endEpisode(reward) { window.WOB_RAW_REWARD_GLOBAL = reward; core.EP_TIMER = null; },
            getUtterance: () => query.textContent,
        };";
    let model =
        Model::scripted(|turn| if task_of(turn) == "Press Go for 9" { done("Done.") } else { turn.click("Go") });
    let app = App::new("eval miniwob --pages html --seeds 7,8,9 --jobs 2 --out out".split(' ')).model(&model);
    for (folder, name, text) in [("html/miniwob", "go.html", page), ("html/core", "core.js", core)] {
        fs::create_dir_all(app.folder().join(folder)).unwrap();
        fs::write(app.folder().join(folder).join(name), text).unwrap();
    }

    app.run().exits(0);
    assert_eq!(grades(&app), "go--7:pass go--8:fail go--9:fail");
    let seen = results(&app).into_iter().map(|result| json!([result["task"], result["reward"], result["steps"]]));
    assert_eq!(
        json!(Vec::from_iter(seen)),
        json!([["Press Go for 7", 1.0, 1], ["Press Go for 8", 0.5, 1], ["Press Go for 9", 0.0, 1]])
    );
}
