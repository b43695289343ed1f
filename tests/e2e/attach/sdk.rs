//! The official SDK's client on the real binary, with the test as its user.

use std::{
    process::Stdio,
    sync::{Arc, Mutex, mpsc},
};

use rmcp::{
    ClientHandler, ErrorData, RoleClient,
    model::{
        CallToolRequestParams, CallToolResult, ClientConfig, ElicitRequestParams, ElicitResult, ElicitationCapability,
        ProgressNotificationParam, ProtocolVersion,
    },
    service::{ClientLifecycleMode, ClientServiceExt, NotificationContext, RequestContext, RunningService},
};
use tokio::{process::Child, runtime::Runtime, sync::oneshot, task::JoinHandle};

use super::*;
use crate::support::TIMEOUT;

/// Whether the client has forms, and by which version of the protocol.
#[derive(Clone, Copy, PartialEq)]
pub enum Forms {
    None,
    Requested,
    /// From 2026-07-28 on, a form is a call's result.
    InResults,
}

pub struct Sdk {
    pub service: Arc<RunningService<RoleClient, User>>,
    forms: mpsc::Receiver<Form>,
    _server: Child,
    /// Keeps the server's folder.
    _app: App,
    pub runtime: Runtime,
}

pub struct User {
    has_forms: bool,
    forms: mpsc::Sender<Form>,
    progress: Mutex<Vec<String>>,
}

pub struct Form {
    pub message: String,
    pub withdrawn: tokio_util::sync::CancellationToken,
    answer: oneshot::Sender<Value>,
}

impl Sdk {
    pub fn start(app: &App, forms: Forms) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let (sender, asked) = mpsc::channel();
        let user = User { has_forms: forms != Forms::None, forms: sender, progress: Mutex::default() };
        let lifecycle = match forms {
            Forms::InResults => {
                ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] }
            }
            Forms::None | Forms::Requested => ClientLifecycleMode::Initialize,
        };
        let (service, server) = runtime.block_on(async {
            let mut command = tokio::process::Command::from(app.command());
            let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
            let pipes = (server.stdout.take().unwrap(), server.stdin.take().unwrap());
            (user.serve_with_lifecycle(pipes, lifecycle).await.unwrap(), server)
        });
        Self { service: Arc::new(service), forms: asked, _server: server, _app: app.clone(), runtime }
    }

    pub fn begin(&self, tool: &'static str, arguments: Value) -> JoinHandle<CallToolResult> {
        let service = self.service.clone();
        self.runtime.spawn(async move { service.call_tool(params(tool, arguments)).await.unwrap() })
    }

    /// The result's text, as an `Err` if it is marked as an error.
    #[track_caller]
    pub fn result(&self, call: JoinHandle<CallToolResult>) -> Result<String, String> {
        let result =
            json!(self.runtime.block_on(async { tokio::time::timeout(TIMEOUT, call).await }).unwrap().unwrap());
        let text = result["content"][0]["text"].as_str().unwrap().to_owned();
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }

    #[track_caller]
    pub fn call(&self, tool: &'static str, arguments: Value) -> Result<String, String> {
        self.result(self.begin(tool, arguments))
    }

    /// The next form, which must be about `part`.
    #[track_caller]
    pub fn form(&self, part: &str) -> Form {
        let form = self.forms.recv_timeout(TIMEOUT).expect("no form came");
        has(&form.message, part);
        form
    }

    pub fn has_no_form(&self) -> bool {
        self.forms.try_recv().is_err()
    }

    #[track_caller]
    pub fn await_progress(&self, part: &str) {
        eventually(part, || {
            self.service.service().progress.lock().unwrap().iter().find(|it| it.contains(part)).map(drop)
        });
    }
}

pub fn params(tool: &'static str, arguments: Value) -> CallToolRequestParams {
    CallToolRequestParams::new(tool).with_arguments(serde_json::from_value(arguments).unwrap())
}

impl Form {
    pub fn answer(self, result: Value) {
        self.answer.send(result).unwrap();
    }

    pub fn choose(self, decision: &str) {
        self.answer(json!({"action": "accept", "content": {"decision": decision}}));
    }
}

impl ClientHandler for User {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.capabilities.elicitation = self.has_forms.then(ElicitationCapability::new);
        info
    }

    /// A form that the test drops is one that the client fails to show.
    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let (answer, answered) = oneshot::channel();
        let message = json!(request)["message"].as_str().unwrap().to_owned();
        drop(self.forms.send(Form { message, withdrawn: context.ct, answer }));
        let result = answered.await.map_err(|_| ErrorData::internal_error("no screen", None))?;
        Ok(serde_json::from_value(result).unwrap())
    }

    async fn on_progress(&self, progress: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        self.progress.lock().unwrap().extend(progress.message);
    }
}
