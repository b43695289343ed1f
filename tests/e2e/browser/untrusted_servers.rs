//! Servers that a browser would stop at: an untrusted certificate, and an HTTP login.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    process::{Command, Stdio},
    thread,
};

use serde_json::json;

use crate::support::{App, Model, ProcessGroup, Site, call, done, eventually, has, lacks};

/// What the model is told when it goes to `url`, after which the browser must still work.
fn visit(url: &str) -> String {
    let (site, model) = (Site::with(&[("index.html", "<p>Back home</p>")]), Model::new());
    let running = App::auto(&model, &site.url("index.html")).full_browser().args(["--allow-private"]).spawn();
    model.turn();
    let outcome = model.step(call("navigate", json!({"url": url}))).fresh();
    has(model.step(call("navigate", json!({"url": site.url("index.html")}))).page(), "Back home");
    model.reply(done("finished"));
    running.finish().exits(0);
    outcome
}

#[test]
fn a_bad_certificate_is_an_outcome_with_no_way_through() {
    let folder = tempfile::tempdir().unwrap();
    let openssl = |line: &str| {
        let mut command = Command::new("openssl");
        command.args(line.split(' ')).current_dir(&folder).stdout(Stdio::null()).stderr(Stdio::null());
        command
    };
    let make = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key -out cert";
    assert!(openssl(make).status().unwrap().success());
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let _server = ProcessGroup::spawn(
        &mut openssl(&format!("s_server -www -key key -cert cert -accept {address}")),
        libc::SIGKILL,
    )
    .unwrap();
    eventually("the server", || std::net::TcpStream::connect(address).ok());

    let outcome = visit(&format!("https://{address}/"));
    has(&outcome, "certificate or encryption cannot be trusted (ERR_CERT_AUTHORITY_INVALID)");
    lacks(&outcome, "[$");
}

#[test]
fn an_http_login_prompt_is_an_outcome() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            thread::spawn(move || {
                BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                stream.write_all(b"HTTP/1.1 401 No\r\nWWW-Authenticate: Basic realm=\"x\"\r\nContent-Length: 0\r\n\r\n")
            });
        }
    });
    let outcome = visit(&url);
    has(&outcome, "login");
    lacks(&outcome, "sent nothing");
}
