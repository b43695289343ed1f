//! Attaching to `run`.

use std::{
    io::{BufRead, BufReader, Write},
    os::unix::{fs::PermissionsExt, net::UnixStream},
};

use super::*;

fn run(model: &Model, site: &Site) -> App {
    App::new(["run", "Add Ada", "--url", &site.url("form.html")]).model(model)
}

#[test]
fn a_waiting_run_can_be_supervised_across_a_detach() {
    let (site, model) = (Site::form(), Model::new());
    let app = run(&model, &site).args(["--wait"]);
    let mut running = app.spawn();
    running.close_stdin();
    let name = model.turn().tag("Name");
    model.reply(call("type", json!({"id": name, "text": "Eve"})));

    let mut pty = attach(&app);
    pty.asks("\"Eve\"").shows("› Add Ada").shows("# Members").press(CTRL_C);
    pty.exits_cleanly();
    pty.shows("Detached. The run goes on");

    let mut pty = Pty::start(&app.instead(["attach", "last"]), 120, 30);
    pty.asks("\"Eve\"").shows("Screenshot").hides("No picture yet").press("e");
    pty.shows("edit ›").press(&format!("{CTRL_U}type {name} Ada\r"));
    model.reply(model.turn().click("Delete"));
    pty.asks("Delete").press("n").shows("reason ›").press("save it\r");
    let turn = model.turn();
    has(turn.fresh(), "rejected this, saying: save it");
    pty.press("then finish\r").shows("then finish (pending)");
    model.reply(turn.click("Save"));
    pty.asks("Save").press("y");
    has(model.turn().fresh(), "then finish");
    model.reply(done("Ada is in."));

    pty.exits_cleanly();
    pty.shows("Ada is in.").shows("The run has ended");
    let finished = running.finish().exits(0);
    assert_eq!((finished.stdout.as_str(), site.reports()), ("Ada is in.\n", vec!["saved Ada".to_owned()]));
    has(finished.stderr, "waiting for you: webagent-tui attach 2");
    assert_eq!(decisions(&app), ["edit by person", "reject by person", "approve by person"]);
    attachable(&app, 0);
}

#[test]
fn an_attached_user_controls_an_unattended_run() {
    let (site, model) = (Site::form(), Model::new());
    let app = run(&model, &site).args(["--mode", "auto"]);
    let running = app.spawn();
    model.turn();
    let mut pty = attach(&app);
    pty.shows("Thinking").press("/mode supervised\r").shows("supervised · ");
    model.reply(call("ask_user", json!({"question": "Which Ada?"})));
    pty.shows("? Which Ada?").press("the first\r");
    let turn = model.turn();
    has(turn.fresh(), "the first");
    model.reply(turn.click("Delete"));
    pty.asks("Delete").press(ESC);
    pty.exits_cleanly();
    running.finish().exits(130);
    assert!(site.reports().is_empty());
}

#[test]
fn each_run_can_be_attached_to_by_name_until_its_process_dies() {
    let (site, model) = (Site::form(), Model::new());
    let app = run(&model, &site).args(["--wait"]);
    let first = app.spawn();
    model.turn();
    let name = attachable(&app, 1).remove(0);
    assert_eq!(fs::metadata(sockets(&app)).unwrap().permissions().mode() & 0o777, 0o700);
    let _server = app.instead(["mcp"]).spawn();
    attachable(&app, 2);

    let listed = app.instead(["attach"]).run().exits(2).stderr;
    has(&listed, "Several runs");
    has(&listed, &format!("{name}  run Add Ada"));
    has(&listed, "  mcp in /");
    has(app.instead(["attach", "nonsense"]).run().exits(2).stderr, "No run in progress is called \"nonsense\"");

    let mut pty = Pty::start(&app.instead(["attach", name.rsplit('-').next().unwrap()]), 80, 24);
    pty.shows("› Add Ada");
    drop(first);
    assert_eq!(pty.exit_code(), 4);
    pty.shows("The run's process died");
    has(app.instead(["attach", &name]).run().exits(2).stderr, "has ended");
    assert_ne!(attachable(&app, 1), [name]);
}

#[test]
fn a_home_too_deep_for_a_socket_s_address_can_still_be_attached_to() {
    let (site, model) = (Site::form(), Model::new());
    let app = run(&model, &site).args(["--wait"]);
    let app = app.clone().env("WEBAGENT_HOME", app.folder().join("deep/".repeat(40)));
    let _running = app.spawn();
    model.reply(model.turn().click("Save"));
    let pty = attach(&app);
    pty.asks("Save").press("y");
    assert_eq!(site.await_reports(1), ["saved"]);
}

#[test]
fn a_viewer_that_reads_late_gets_the_masked_events() {
    const SECRET: &str = "quartz-heron-77";
    const STEPS: usize = 12;
    let (site, model) = (Site::form(), Model::new());
    let app = run(&model, &site).args(["--mode", "auto", "--secret", "PW@127.0.0.1"]).env("PW", SECRET);
    let running = app.spawn();
    model.turn();
    let mut socket = UnixStream::connect(sockets(&app).join(attachable(&app, 1).remove(0))).unwrap();
    socket.write_all(b"not a command\n{\"type\":\"quit\"}\n").unwrap();
    let mut lines = BufReader::new(socket).lines().map_while(Result::ok);
    has(lines.next().unwrap(), "\"format\":1");
    has(lines.next().unwrap(), "\"beat\"");

    // Together these are far more than a socket's buffers hold.
    let words = format!("It is {SECRET}. {}", "and so on ".repeat(10_000));
    model.reply(crate::support::Reply::Text(words.repeat(STEPS)));
    has(running.finish().exits(0).stdout, "It is {{PW}}.");
    let heard: String = lines.collect();
    has(&heard, "It is {{PW}}.");
    lacks(&heard, SECRET);
}

#[test]
fn a_worker_that_began_unattended_asks_whoever_attaches() {
    let (site, model) = (Site::form(), Model::new());
    let app = run(&model, &site).args(["--mode", "auto", "--agent", "deep"]);
    let _running = app.spawn();
    model.turn();
    has(model.step(call("browse", json!({"goal": "Read the next page", "url": site.url("next.html")}))).page(), "nine");
    let pty = Pty::start(&app.instead(["attach"]), 120, 30);
    pty.shows("Page · worker 1").shows("# Second page").hides("No picture yet");
    model.reply(call("ask_user", json!({"question": "Is nine early?"})));
    pty.shows("? Is nine early?").press("not very\r");
    has(model.turn().fresh(), "not very");
}
