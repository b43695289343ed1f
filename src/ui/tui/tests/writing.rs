//! The message box, commands, panes and the offer of a model.

use super::*;
use crate::protocol::{FoundModel, Mode, ModelChoice};

fn choose(model: ModelChoice) -> Command {
    Command::ChooseModel { model }
}

fn choosing() -> Value {
    let found = json!([{"server": "Ollama", "base_url": "http://127.0.0.1:1", "model": "qwen3"}]);
    json!({"type": "setup_changed", "state": {"stage": "choosing", "found": found}})
}

#[test]
fn control_c_clears_then_stops_then_quits() {
    let mut screen = Screen::working();
    screen.press("hi").press(CTRL_C).drafts("").sent([]).press(CTRL_C).sent([Command::Interrupt]);
    screen
        .event(json!({"type": "task_ended", "status": "interrupted", "answer": ""}))
        .press(CTRL_C)
        .sent([Command::Quit]);
    Screen::new().press("a\x01\x04").sent([]).drafts("").press("\x04").sent([Command::Quit]);
}

#[test]
fn lines_are_added_and_edited_with_readline_keys() {
    Screen::new().press("junk\x15one x\x17\x7f\ntwo\x1b[13;2u?\r").sent([say("one\ntwo\n?")]);
}

#[test]
fn history_is_walked_and_searched_without_losing_the_draft() {
    let mut screen = Screen::new();
    screen.press("first tea\r/back\rlast tea\rdra").press(UP).press(UP).drafts("/back").press(UP).press(UP);
    screen.drafts("first tea").press(&DOWN.repeat(3)).drafts("dra");
    screen.press("\x12TEA").shows("→ last tea").press("\x12").press(ENTER).drafts("first tea");
}

#[test]
fn a_long_paste_folds_and_is_sent_whole() {
    let mut screen = Screen::new();
    screen.press("see ").paste("a\rb\r\nc\nd\x1b").shows("see [Paste 1: 4 lines]").sent([]);
    screen.paste(&"x".repeat(500)).press("\x7f").press(ENTER).sent([say("see a\nb\nc\nd")]);
}

#[test]
fn the_editor_gets_the_draft_and_a_failure_keeps_it() {
    let mut screen = Screen::new();
    screen.press("hi\x07");
    assert_eq!(screen.app.effects, [Effect::Editor("hi".into())]);
    screen.app.edited(Err("No editor.".into()), screen.now);
    screen.draw().shows("No editor.").drafts("hi");
}

#[test]
fn commands_are_listed_completed_and_checked() {
    let mut screen = Screen::working();
    screen.press("/").shows("/help").press("cl\r").drafts("/click ").press("8").shows("→ click [$8]");
    screen.press(ENTER).sent([act("click 8")]);
    screen.press("/mode AUTO\r").sent([Command::SetMode { mode: Mode::Auto }]);
    screen.press("/tmp/a.txt is the file\r").sent([say("/tmp/a.txt is the file")]);
    for (line, problem) in [("/clikc 3", "mean /click?"), ("/click 99", "no tag 99"), ("/mode x", "`supervised`")] {
        screen.press(line).press(ENTER).shows(problem).sent([]).drafts(line).press(CTRL_C);
    }
}

#[test]
fn panes_scroll_search_and_zoom() {
    let mut screen = Screen::working();
    screen.press("\t\t").press("z").hides("Buy the").resize(80, 8).shows("Home").press("j").hides("Home");
    screen.press("/CLASSIC").shows("Classic | 1.7").press("x").shows("no match").press(ESC).press(ESC).sent([]);
    screen.resize(80, 24).shows("Buy the").press("hello").drafts("hello");
}

#[test]
fn the_wheel_scrolls_and_a_click_picks_a_tab() {
    let mut screen = Screen::working();
    screen.shows("Home").resize(80, 18).press("\x1b[<65;5;3M").hides("Home");
    screen.press("\x1b[<0;14;1M").shows("Pictures are off");
}

#[test]
fn an_idle_or_waiting_screen_asks_for_no_frames() {
    for screen in [Screen::new(), Screen::asking()] {
        assert_eq!(screen.app.wakes_at(screen.now), None);
    }
    let mut screen = Screen::working();
    screen
        .event(json!({"type": "phase_changed", "phase": "thinking"}))
        .wait(3100)
        .shows("Thinking… 3 s · $0.0014 of $1.00");
}

#[test]
fn a_key_is_masked_and_kept_out_of_the_history() {
    let mut screen = Screen::new();
    screen.event(choosing()).press(DOWN).press(ENTER).press("sk-").paste("secret\n").shows("•••••••••").hides("secret");
    screen.press(ENTER).sent([choose(ModelChoice::Key { key: "sk-secret".into() })]);
    assert!(screen.app.history.entries.is_empty());
    screen.event(json!({"type": "model_ready", "model": "m"})).hides("Choose a model");
}

#[test]
fn a_download_needs_a_yes_and_can_be_stopped() {
    let mut screen = Screen::new();
    screen.event(choosing()).press(DOWN).press(DOWN).press(ENTER).sent([choose(ModelChoice::Local)]);
    screen.event(json!({"type": "setup_changed", "state": {"stage": "confirming", "question": "Download qwen3 with Ollama? It takes 2.5 GB of disk."}}));
    screen.shows("2.5 GB").press(ENTER).sent([]).press("y").sent([choose(ModelChoice::Download)]);
    screen.event(
        json!({"type": "setup_changed", "state": {"stage": "working", "what": "Pulling", "done": 1, "total": 4}}),
    );
    screen.shows("25%").press(ESC).sent([choose(ModelChoice::Cancel)]);
}

#[test]
fn the_offer_waits_for_a_draft_and_can_be_put_off() {
    let mut screen = Screen::new();
    screen.press("tea").event(choosing()).hides("Choose a model").press(ENTER).shows("Choose a model");
    screen.press(ESC).drafts("tea").press(CTRL_C).event(choosing()).hides("Choose a model").sent([]);
    let found = FoundModel { server: "Ollama".into(), base_url: "http://127.0.0.1:1".into(), model: "qwen3".into() };
    screen.press("/model\r").press(ENTER).sent([choose(ModelChoice::Found(found))]);
}
