//! Servers that a browser would stop at: a certificate that nobody vouches for, and an HTTP login.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    process::{Command, Stdio},
    thread,
};

use serde_json::json;

use crate::support::{App, Model, ProcessGroup, Site, call, done, eventually, has, lacks};

/// What the model is told when it goes to `url`, after which the browser must still work.
fn told_on_visiting(url: &str) -> String {
    let (site, model) = (Site::with(&[("index.html", "<p>Back home</p>")]), Model::new());
    let running = App::auto(&model, &site.url("index.html")).full_browser().args(["--allow-private"]).spawn();
    model.turn();
    let told = model.step(call("navigate", json!({"url": url}))).fresh();
    has(model.step(call("navigate", json!({"url": site.url("index.html")}))).page(), "Back home");
    model.reply(done("finished"));
    running.finish().exits(0);
    told
}

#[test]
fn a_bad_certificate_is_named_and_cannot_be_clicked_through() {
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

    let told = told_on_visiting(&format!("https://{address}/"));
    has(&told, "certificate or encryption cannot be trusted (ERR_CERT_AUTHORITY_INVALID)");
    lacks(&told, "[$");
}

#[test]
fn an_http_login_prompt_is_an_outcome_and_no_hang() {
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
    let told = told_on_visiting(&url);
    has(&told, "login");
    lacks(&told, "sent nothing");
}
