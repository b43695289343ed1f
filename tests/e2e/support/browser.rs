//! Which browser the tests launch, and a display and a running browser that stand in for the user's.

use std::{
    fs,
    io::{BufRead, BufReader},
    net::TcpStream,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{self, Message, WebSocket, stream::MaybeTlsStream};

use super::{App, LOOPBACK_ONLY, eventually, process::ProcessGroup};

/// The browser for tests that any Chromium can serve. Its headless shell starts in half the processor time.
///
/// `WEBAGENT_BROWSER` overrides it. With neither, the program finds an installed browser.
pub(super) fn default_browser() -> Option<PathBuf> {
    let shell = || ["chromium-headless-shell", "chrome-headless-shell"].iter().find_map(|name| which::which(name).ok());
    full_browser().or_else(shell)
}

/// `WEBAGENT_BROWSER`. Without it, the program finds an installed browser, which is never the headless shell.
pub(super) fn full_browser() -> Option<PathBuf> {
    std::env::var_os("WEBAGENT_BROWSER").map(PathBuf::from)
}

fn installed_browser() -> PathBuf {
    let names = ["google-chrome", "chromium", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"];
    names.iter().find_map(|name| which::which(name).ok()).expect("no browser")
}

/// An X server with no screen. On macOS, the real screen.
pub struct Display {
    pub name: String,
    _server: Option<ProcessGroup>,
}

impl Display {
    pub fn start() -> Self {
        if cfg!(target_os = "macos") {
            return Self { name: String::new(), _server: None };
        }
        let mut command = Command::new("Xvfb");
        command.args(["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "1400x900x24"]);
        // SIGTERM lets it remove its socket.
        let server = ProcessGroup::spawn(command.stdout(Stdio::piped()), libc::SIGTERM);
        let mut server = server.expect("Xvfb is missing; scripts/test installs it");
        let mut number = String::new();
        BufReader::new(server.leader.stdout.as_mut().unwrap()).read_line(&mut number).unwrap();
        Self { name: format!(":{}", number.trim()), _server: Some(server) }
    }
}

/// A browser that the test uses as the user would, through its debugging port.
pub struct UserBrowser {
    socket: WebSocket<MaybeTlsStream<TcpStream>>,
    calls: u64,
    pub port: u16,
    /// The path of its WebSocket.
    pub path: String,
    _browser: Option<ProcessGroup>,
}

impl UserBrowser {
    /// Starts the user's own browser on `url`, in its usual folder under the app's `HOME`.
    pub fn windowed(app: &App, display: &Display, url: &str) -> Self {
        Self::start(app, Some(display), url)
    }

    /// The same, with no screen.
    pub fn headless(app: &App, url: &str) -> Self {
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
        let program = if display.is_some() { full_browser() } else { app.browser() };
        let mut command = Command::new(program.unwrap_or_else(installed_browser));
        command.args(["--remote-debugging-port=0", "--no-sandbox", "--no-first-run", "--password-store=basic"]);
        command.args(["--use-mock-keychain", "--disable-background-networking", LOOPBACK_ONLY]);
        command.arg(format!("--user-data-dir={}", profile.display())).arg(url);
        match display {
            Some(display) => command.env("DISPLAY", &display.name),
            None => command.arg("--headless"),
        };
        command.env("HOME", app.folder()).env("TMPDIR", app.folder()).env_remove("WAYLAND_DISPLAY");
        let browser = ProcessGroup::spawn(command.stdout(Stdio::null()), libc::SIGKILL).unwrap();
        Self { _browser: Some(browser), ..Self::on(&profile) }
    }

    /// On the browser that `app` launched with `--browser-arg=--remote-debugging-port=0`.
    pub fn launched_by(app: &App) -> Self {
        let mut folders = app.folder().read_dir().unwrap().map(|entry| entry.unwrap().path());
        Self::on(&folders.find(|folder| folder.join("DevToolsActivePort").exists()).unwrap())
    }

    fn on(profile: &Path) -> Self {
        eventually("the browser's port", || {
            let text = fs::read_to_string(profile.join("DevToolsActivePort")).ok()?;
            let (port, path) = text.split_once('\n')?;
            let socket = tungstenite::connect(format!("ws://127.0.0.1:{port}{path}")).ok()?.0;
            Some(Self { socket, calls: 0, port: port.parse().ok()?, path: path.into(), _browser: None })
        })
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"method": method, "params": params}))
    }

    /// Each tab's address, sorted.
    pub fn tabs(&mut self) -> Vec<String> {
        let mut tabs: Vec<_> = self.targets().iter().map(|tab| tab["url"].as_str().unwrap().to_owned()).collect();
        tabs.sort();
        tabs
    }

    /// The one tab whose address ends with `end`.
    pub fn tab(&mut self, end: &str) -> Value {
        eventually(end, || self.targets().into_iter().find(|tab| tab["url"].as_str().unwrap().ends_with(end)))
    }

    /// The id of that tab's window.
    pub fn window(&mut self, end: &str) -> i64 {
        let tab = self.tab(end)["targetId"].take();
        self.call("Browser.getWindowForTarget", json!({"targetId": tab}))["windowId"].as_i64().unwrap()
    }

    /// Runs a script in that tab with a user gesture.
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
