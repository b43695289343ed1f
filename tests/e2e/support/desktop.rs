//! What a person has on their desk: a display, and a browser of their own that is already running.

use std::{
    fs,
    io::{BufRead, BufReader},
    net::TcpStream,
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, Command, Stdio},
};

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{self, Message, WebSocket, stream::MaybeTlsStream};

use super::{App, LOOPBACK_ONLY, eventually};

/// A process that is ended, with its group, when the test is.
struct Group(Child);

impl Drop for Group {
    fn drop(&mut self) {
        // SAFETY: it takes no pointers, and the group's leader is our child and is not reaped yet.
        unsafe { libc::killpg(self.0.id().cast_signed(), libc::SIGTERM) };
        drop(self.0.wait());
    }
}

/// An X server with no screen. On macOS, the real screen.
pub struct Display {
    pub name: String,
    _server: Option<Group>,
}

impl Display {
    pub fn start() -> Self {
        if cfg!(target_os = "macos") {
            return Self { name: String::new(), _server: None };
        }
        let mut command = Command::new("Xvfb");
        command.args(["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "1400x900x24"]);
        let server = command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        let (mut server, mut number) =
            (Group(server.expect("Xvfb is missing; scripts/test installs it")), String::new());
        BufReader::new(server.0.stdout.as_mut().unwrap()).read_line(&mut number).unwrap();
        Self { name: format!(":{}", number.trim()), _server: Some(server) }
    }
}

/// A person's hands on a browser, by way of its debugging port.
pub struct Hands {
    socket: WebSocket<MaybeTlsStream<TcpStream>>,
    calls: u64,
    _browser: Option<Group>,
}

impl Hands {
    /// Starts the person's own browser on `url`, in its usual folder under the app's `HOME`.
    pub fn own_browser(app: &App, display: &Display, url: &str) -> Self {
        Self::start(app, Some(display), url)
    }

    /// The same, with no screen.
    pub fn headless_browser(app: &App, url: &str) -> Self {
        Self::start(app, None, url)
    }

    fn start(app: &App, display: Option<&Display>, url: &str) -> Self {
        let settings =
            if cfg!(target_os = "macos") { "Library/Application Support/Chromium" } else { ".config/chromium" };
        let (profile, downloads) = (app.folder().join(settings), app.folder().join("their-downloads"));
        fs::create_dir_all(profile.join("Default")).unwrap();
        fs::write(
            profile.join("Default/Preferences"),
            json!({"download": {"default_directory": downloads}}).to_string(),
        )
        .unwrap();
        let names = ["google-chrome", "chromium", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"];
        let installed = || names.iter().find_map(|name| which::which(name).ok()).expect("no browser").into();
        let mut command = Command::new(std::env::var_os("WEBAGENT_BROWSER").unwrap_or_else(installed));
        command.args(["--remote-debugging-port=0", "--no-sandbox", "--no-first-run", "--password-store=basic"]);
        command.args(["--use-mock-keychain", "--disable-background-networking", LOOPBACK_ONLY]);
        command.arg(format!("--user-data-dir={}", profile.display())).arg(url);
        match display {
            Some(display) => command.env("DISPLAY", &display.name),
            None => command.arg("--headless"),
        };
        command.env("HOME", app.folder()).env_remove("WAYLAND_DISPLAY");
        let browser = Group(command.process_group(0).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        Self { _browser: Some(browser), ..Self::on(&profile) }
    }

    /// On the browser that `app` launched with `--browser-arg=--remote-debugging-port=0`.
    pub fn launched_by(app: &App) -> Self {
        let mut folders = app.folder().read_dir().unwrap().map(|entry| entry.unwrap().path());
        Self::on(&folders.find(|folder| folder.join("DevToolsActivePort").exists()).unwrap())
    }

    fn on(profile: &Path) -> Self {
        let socket = eventually("the browser's port", || {
            let text = fs::read_to_string(profile.join("DevToolsActivePort")).ok()?;
            let (port, path) = text.split_once('\n')?;
            tungstenite::connect(format!("ws://127.0.0.1:{port}{path}")).ok()
        });
        Self { socket: socket.0, calls: 0, _browser: None }
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"method": method, "params": params}))
    }

    /// Each tab's address, in order of the alphabet.
    pub fn tabs(&mut self) -> Vec<String> {
        let mut tabs: Vec<_> = self.targets().iter().map(|tab| tab["url"].as_str().unwrap().to_owned()).collect();
        tabs.sort();
        tabs
    }

    /// The one tab whose address ends so.
    pub fn tab(&mut self, end: &str) -> Value {
        eventually(end, || self.targets().into_iter().find(|tab| tab["url"].as_str().unwrap().ends_with(end)))
    }

    /// The id of that tab's window.
    pub fn window(&mut self, end: &str) -> i64 {
        let tab = self.tab(end)["targetId"].take();
        self.call("Browser.getWindowForTarget", json!({"targetId": tab}))["windowId"].as_i64().unwrap()
    }

    /// Runs a script in that tab as if a click had set it off.
    pub fn run(&mut self, end: &str, script: &str) -> Value {
        let params = json!({"expression": script, "userGesture": true, "returnByValue": true});
        self.in_tab(end, "Runtime.evaluate", params)["result"]["value"].take()
    }

    pub fn in_tab(&mut self, end: &str, method: &str, params: Value) -> Value {
        let attach = json!({"targetId": self.tab(end)["targetId"], "flatten": true});
        let session = self.call("Target.attachToTarget", attach)["sessionId"].clone();
        let reply = self.send(json!({"method": method, "sessionId": session, "params": params}));
        self.call("Target.detachFromTarget", json!({"sessionId": session}));
        reply
    }

    fn targets(&mut self) -> Vec<Value> {
        let all = self.call("Target.getTargets", json!({}))["targetInfos"].as_array().unwrap().clone();
        all.into_iter().filter(|target| target["type"] == "page").collect()
    }

    fn send(&mut self, mut message: Value) -> Value {
        self.calls += 1;
        message["id"] = self.calls.into();
        self.socket.send(Message::text(message.to_string())).unwrap();
        loop {
            let mut reply: Value = serde_json::from_slice(&self.socket.read().unwrap().into_data()).unwrap();
            if reply["id"] == self.calls {
                return reply["result"].take();
            }
        }
    }
}
