//! The real binary, with a home of its own and none of this machine's settings.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs::{self, File},
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Child, ChildStdin, Command, Stdio},
    sync::{Arc, mpsc},
    thread,
};

use portable_pty::CommandBuilder;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Model, TIMEOUT, browser, eventually};

pub const LOOPBACK_ONLY: &str = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost";

const BINARY: &str = env!("CARGO_BIN_EXE_webagent-tui");

/// A command line and its environment. Clones share one folder.
#[derive(Clone)]
pub struct App {
    folder: Arc<TempDir>,
    args: Vec<OsString>,
    env: BTreeMap<String, OsString>,
}

impl App {
    /// With no model. Every local model server and search service is set to a closed port.
    pub fn new<'a>(args: impl IntoIterator<Item = &'a str>) -> Self {
        let folder = Arc::new(TempDir::new().unwrap());
        let path = std::env::var_os("PATH").map(|path| ("PATH".into(), path));
        let browser = browser::default_browser().map(|program| ("WEBAGENT_BROWSER".into(), program.into()));
        let root = folder.path().to_owned();
        Self {
            folder,
            args: vec![format!("--browser-arg={LOOPBACK_ONLY}").into()],
            env: path.into_iter().chain(browser).collect(),
        }
        .args(args)
        .env("HOME", &root)
        .env("TMPDIR", &root)
        .env("WEBAGENT_HOME", root.join("home"))
        .env("OLLAMA_HOST", "127.0.0.1:1")
        .env("WEBAGENT_LM_STUDIO", "127.0.0.1:1")
        .env("WEBAGENT_LLAMA_SERVER", "127.0.0.1:1")
        .env("WEBAGENT_OLLAMA_PROGRAM", root.join("no-ollama"))
        .searching_at("http://127.0.0.1:1")
    }

    /// `run --json` on `url`, supervised.
    pub fn supervised(model: &Model, url: &str) -> Self {
        Self::new(["run", "Do the task.", "--json", "--url", url]).model(model)
    }

    /// `run --json --mode auto` on `url`.
    pub fn auto(model: &Model, url: &str) -> Self {
        Self::supervised(model, url).args(["--mode", "auto"])
    }

    /// `run --json --mode guarded` on `url`.
    pub fn guarded(model: &Model, url: &str) -> Self {
        Self::supervised(model, url).args(["--mode", "guarded"])
    }

    /// Uses `model` under a name that has a price.
    pub fn model(self, model: &Model) -> Self {
        self.env("OPENAI_BASE_URL", model.base_url())
            .env("OPENAI_API_KEY", "sk-not-a-real-key")
            .env("WEBAGENT_MODEL", "gpt-5.5")
    }

    /// Uses a full browser, as users do. The headless shell has no windows, PDF viewer or preferences.
    pub fn full_browser(mut self) -> Self {
        self.env.remove("WEBAGENT_BROWSER");
        self.env.extend(browser::full_browser().map(|program| ("WEBAGENT_BROWSER".into(), program.into())));
        self
    }

    pub(super) fn browser(&self) -> Option<PathBuf> {
        self.env.get("WEBAGENT_BROWSER").map(PathBuf::from)
    }

    /// Gives every search service this address. With no key, only DuckDuckGo is asked.
    pub fn searching_at(self, address: &str) -> Self {
        let services = ["BRAVE", "SERPAPI", "GOOGLE", "DUCKDUCKGO"];
        services.into_iter().fold(self, |app, name| app.env(&format!("WEBAGENT_{name}_URL"), address))
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Another command, in the same folder and environment.
    pub fn instead<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Self {
        Self { args: self.args[..1].to_vec(), ..self.clone() }.args(args)
    }

    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// The working folder, which is also `HOME` and `TMPDIR`.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// `WEBAGENT_HOME`.
    pub fn home(&self) -> PathBuf {
        let home = self.folder().join("home");
        fs::create_dir_all(&home).unwrap();
        home
    }

    /// Writes a file into `WEBAGENT_HOME`, such as `config.toml`.
    pub fn with_file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.home().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// The folder of the one stored run.
    pub fn only_run(&self) -> PathBuf {
        self.home().join("runs").read_dir().unwrap().next().unwrap().unwrap().path()
    }

    /// The events of the one stored run. Every line must be whole.
    pub fn journal(&self) -> Vec<Value> {
        let text = fs::read_to_string(self.only_run().join("journal.jsonl")).unwrap();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Every file and folder below `WEBAGENT_HOME`.
    pub fn stored_paths(&self) -> Vec<PathBuf> {
        let mut paths = vec![self.home()];
        let mut next = 0;
        while let Some(path) = paths.get(next) {
            paths.extend(path.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()));
            next += 1;
        }
        paths.split_off(1)
    }

    /// The contents of all those files.
    pub fn stored_text(&self) -> String {
        let contents = self.stored_paths().into_iter().flat_map(fs::read);
        contents.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect()
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(BINARY);
        command.args(&self.args).env_clear().envs(&self.env).current_dir(self.folder());
        command
    }

    /// The same command, for a pseudo-terminal.
    pub fn pty_command(&self) -> CommandBuilder {
        let mut command = CommandBuilder::new(BINARY);
        command.args(&self.args);
        command.env_clear();
        command.env("TERM", "xterm-256color");
        self.env.iter().for_each(|(name, value)| command.env(name, value));
        command.cwd(self.folder());
        command
    }

    /// Runs to the end with nothing on stdin.
    #[track_caller]
    pub fn run(&self) -> Finished {
        let mut running = self.spawn();
        running.close_stdin();
        running.finish()
    }

    /// Starts it with stdin open.
    pub fn spawn(&self) -> Running {
        let stderr = self.folder().join("stderr.txt");
        let mut command = self.command();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(File::create(&stderr).unwrap());
        let mut child = command.spawn().unwrap();
        let (stdout, (send, lines)) = (BufReader::new(child.stdout.take().unwrap()), mpsc::channel());
        thread::spawn(move || stdout.lines().map_while(Result::ok).try_for_each(|line| send.send(line)));
        Running { stdin: child.stdin.take(), child, lines, stdout: String::new(), stderr, _folder: self.folder.clone() }
    }
}

/// The files of an app's `WEBAGENT_HOME`, in memory. A `static` is never dropped, so tests that share a run keep
/// this in theirs, and not the app with its temporary folder.
pub struct SavedHome(Vec<(String, Vec<u8>)>);

impl SavedHome {
    pub fn of(app: &App) -> Self {
        let home = app.home();
        let file = |path: PathBuf| Some((path.strip_prefix(&home).ok()?.to_str()?.into(), fs::read(path).ok()?));
        Self(app.stored_paths().into_iter().filter_map(file).collect())
    }

    /// A new app that has a copy of these files.
    pub fn app<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> App {
        self.0.iter().fold(App::new(args), |app, (name, content)| app.with_file(name, content))
    }
}

/// A process that is killed if the test ends first.
pub struct Running {
    child: Child,
    stdin: Option<ChildStdin>,
    lines: mpsc::Receiver<String>,
    stdout: String,
    stderr: PathBuf,
    _folder: Arc<TempDir>,
}

impl Running {
    /// Writes one line to stdin.
    pub fn send(&mut self, line: impl ToString) {
        self.stdin.as_mut().unwrap().write_all((line.to_string() + "\n").as_bytes()).unwrap();
    }

    pub fn close_stdin(&mut self) {
        self.stdin = None;
    }

    /// The next line of stdout.
    #[track_caller]
    pub fn line(&mut self) -> String {
        let Ok(line) = self.lines.recv_timeout(TIMEOUT) else {
            panic!("no more output after:\n{}\nstderr:\n{}", self.stdout, self.stderr());
        };
        self.stdout += &format!("{line}\n");
        line
    }

    /// Skips to the next event of this type.
    #[track_caller]
    pub fn event(&mut self, kind: &str) -> Value {
        loop {
            let event: Value = serde_json::from_str(&self.line()).unwrap();
            if event["type"] == kind {
                return event;
            }
        }
    }

    /// Skips to the next proposal, and gives its id.
    #[track_caller]
    pub fn proposal(&mut self) -> Value {
        self.event("proposed")["proposal"]["id"].clone()
    }

    #[track_caller]
    pub fn approve_next(&mut self) {
        let proposal = self.proposal();
        self.send(json!({"type": "approve", "proposal": proposal}));
    }

    /// Skips to the next proposal that waits for the user, and gives all of it.
    #[track_caller]
    pub fn waiting(&mut self) -> Value {
        let Some(proposal) = self.waiting_or_end() else { panic!("nothing asked in:\n{}", self.stdout) };
        proposal
    }

    #[track_caller]
    pub fn waiting_or_end(&mut self) -> Option<Value> {
        loop {
            let event: Value = serde_json::from_str(&self.line()).unwrap();
            if event["waiting"] == true || event["type"] == "result" {
                return event.get("proposal").cloned();
            }
        }
    }

    /// Sends the command of this type about `proposal`.
    pub fn decide(&mut self, kind: &str, proposal: &Value) {
        self.send(json!({"type": kind, "proposal": proposal["id"]}));
    }

    /// Gives every question the same answer until the task ends, and returns what was asked.
    pub fn decide_all(&mut self, kind: &str) -> Vec<Value> {
        let mut asked = Vec::new();
        while let Some(proposal) = self.waiting_or_end() {
            self.decide(kind, &proposal);
            asked.push(proposal);
        }
        asked
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: i32) {
        // SAFETY: it takes no pointers, and the child is not reaped yet, so the id is still its own.
        assert_eq!(unsafe { libc::kill(self.pid() as i32, signal) }, 0);
    }

    /// Waits for the process to end by itself.
    #[track_caller]
    pub fn finish(mut self) -> Finished {
        let status = eventually("the process to end", || self.child.try_wait().unwrap());
        while let Ok(line) = self.lines.recv_timeout(TIMEOUT) {
            self.stdout += &format!("{line}\n");
        }
        Finished { code: status.code(), stdout: std::mem::take(&mut self.stdout), stderr: self.stderr() }
    }

    fn stderr(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stderr).unwrap()).into_owned()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}

#[derive(Debug)]
pub struct Finished {
    /// Absent if a signal killed it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Every line of stdout, as JSON.
    pub fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn events(&self, kind: &str) -> Vec<Value> {
        self.lines().into_iter().filter(|event| event["type"] == kind).collect()
    }

    /// The last line, which must be the result.
    #[track_caller]
    pub fn result(&self) -> Value {
        self.lines().pop().filter(|line| line["type"] == "result").expect("the last line is not the result")
    }
}
