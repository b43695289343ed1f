//! One call, from its turn to its result. Meanwhile it reports progress, and asks the client's user
//! what nobody who is attached can be asked.

use std::{pin::pin, sync::Arc, time::Duration};

use futures_util::future::OptionFuture;
use parking_lot::MutexGuard;
use rmcp::{
    RoleServer,
    model::{CallToolResponse, ProgressNotificationParam},
    service::RequestContext,
};
use tokio::{
    sync::{Mutex, OwnedMutexGuard, mpsc, oneshot, watch},
    time::sleep,
};

use super::{
    elicit::{self, Form, Retry, Way},
    run_status::RunStatus,
    tools,
};
use crate::{
    agent::{Call, Response},
    gate::GateError,
    protocol::{Action, Outcome, ProposalId, ToolName},
};

/// How often progress is repeated, for clients that give up on a silent call.
const HEARTBEAT: Duration = Duration::from_secs(10);
/// How long a call queues behind one whose client was sent a form, and may never come back.
const PARKING_TIME: Duration = Duration::from_secs(60);

pub struct Counter {
    calls: mpsc::UnboundedSender<Call>,
    board: watch::Sender<RunStatus>,
    /// The command that attaches, or why none can.
    way_in: Result<String, String>,
    /// One call at a time, in the order of arrival.
    turn: Arc<Mutex<()>>,
    parked: parking_lot::Mutex<Option<Open>>,
}

/// A call that the run has. Dropping it cancels the call.
struct Open {
    action: Action,
    reply: oneshot::Receiver<Response>,
    /// The last proposal that the client was asked about.
    asked: Option<ProposalId>,
    _turn: OwnedMutexGuard<()>,
}

/// Why a call is no longer followed.
enum Halt {
    Answered(Response),
    Failed(String),
    /// It goes on once the client has brought the answer to this form.
    Asking(CallToolResponse),
}

impl Counter {
    pub fn new(
        calls: mpsc::UnboundedSender<Call>,
        board: watch::Sender<RunStatus>,
        way_in: Result<String, String>,
    ) -> Self {
        Self { calls, board, way_in, turn: Arc::default(), parked: Default::default() }
    }

    pub async fn call(
        &self,
        action: Action,
        retry: Option<Retry>,
        context: &RequestContext<RoleServer>,
    ) -> CallToolResponse {
        let way = Way::of(context);
        let open = match retry {
            Some(retry) => self.go_on(&action, &retry).ok_or("That form is no longer open. Make the call anew."),
            None => context.ct.run_until_cancelled(self.begin(action, way)).await.ok_or("The call was cancelled."),
        };
        let mut open = match open {
            Ok(open) => open,
            Err(why) => return tools::result(Outcome::failed(why)),
        };
        let mut form = None;
        let halt = self.follow(&mut open, &mut form, way, context).await;
        OptionFuture::from(form.map(Form::withdraw)).await;
        match halt {
            Halt::Answered(response) => tools::result(self.conclude(response).await),
            Halt::Failed(why) => tools::result(Outcome::failed(why)),
            Halt::Asking(form) => {
                *self.parked() = Some(open);
                form
            }
        }
    }

    async fn begin(&self, action: Action, way: Option<Way>) -> Open {
        let mut turn = pin!(self.turn.clone().lock_owned());
        let turn = loop {
            tokio::select! {
                biased;
                turn = &mut turn => break turn,
                () = sleep(PARKING_TIME) => *self.parked() = None,
            }
        };
        self.board.send_modify(|board| board.set_elicits(way.is_some()));
        let (sender, reply) = oneshot::channel();
        drop(self.calls.send(Call { action: action.clone(), reply: sender }));
        Open { action, reply, asked: None, _turn: turn }
    }

    /// An answer counts only for the proposal and the call that it was asked about.
    fn go_on(&self, action: &Action, retry: &Retry) -> Option<Open> {
        let mut open = self.parked().take_if(|open| open.asked == retry.proposal && open.action == *action)?;
        match open.asked.zip(retry.approves) {
            Some((proposal, approves)) => self.board.borrow().decide(proposal, approves),
            None => open.asked = None,
        }
        Some(open)
    }

    async fn follow(
        &self,
        open: &mut Open,
        form: &mut Option<Form>,
        way: Option<Way>,
        context: &RequestContext<RoleServer>,
    ) -> Halt {
        let (mut board, token) = (self.board.subscribe(), context.meta.get_progress_token());
        let (mut told, mut count) = (None, 0.0);
        loop {
            let (due, stale, doing) = {
                let board = board.borrow_and_update();
                if let Some(advice) = board.lacks_model().filter(|_| open.action.tool == ToolName::Browse) {
                    return Halt::Failed(format!("Status: error\n{advice}\nThe other tools need no model."));
                }
                let due = board.due().filter(|due| open.asked != Some(due.id)).cloned();
                (due, form.take_if(|form| !board.is_waiting(form.proposal)), token.as_ref().and_then(|_| board.doing()))
            };
            OptionFuture::from(stale.map(Form::withdraw)).await;
            if let Some(proposal) = due.filter(|_| form.is_none()) {
                open.asked = Some(proposal.id);
                if way == Some(Way::Result) {
                    return Halt::Asking(elicit::as_result(&proposal));
                }
                *form = Form::open(&proposal, context).await;
            }
            if let Some((token, line)) = token.clone().zip(doing).filter(|(_, line)| told.as_ref() != Some(line)) {
                count += 1.0;
                let progress = ProgressNotificationParam::new(token, count).with_message(told.insert(line).as_str());
                drop(context.peer.notify_progress(progress).await);
            }
            tokio::select! {
                biased;
                () = context.ct.cancelled() => return Halt::Failed("The call was cancelled.".into()),
                reply = &mut open.reply => {
                    return reply.map_or_else(|_| Halt::Failed("The server is closing.".into()), Halt::Answered);
                }
                Some(answer) = OptionFuture::from(form.as_mut().map(Form::answer)) => match form.take().zip(answer) {
                    Some((form, approves)) => self.board.borrow().decide(form.proposal, approves),
                    None => self.board.send_modify(|board| board.set_elicits(false)),
                },
                _ = board.changed() => {}
                () = sleep(HEARTBEAT), if told.is_some() => told = None,
            }
        }
    }

    async fn conclude(&self, Response { mut outcome, task }: Response) -> Outcome {
        let mut board = self.board.subscribe();
        if let Some(task) = task
            && let Ok(board) = board.wait_for(|board| board.ending.count >= task).await
        {
            (outcome.ok, outcome.text) = (board.ending.is_done, board.ending.report.clone() + &outcome.text);
        }
        if !outcome.ok {
            outcome.text = outcome.text.replacen(&GateError::Unattended.to_string(), &self.advice(), 1);
        }
        outcome
    }

    fn advice(&self) -> String {
        let remedy = match &self.way_in {
            Ok(command) => format!("Ask the user to run `{command}` in a terminal of their own, and then call again."),
            Err(why) => why.clone(),
        };
        format!("An action needs the user's decision, but nobody is there. {remedy}")
    }

    fn parked(&self) -> MutexGuard<'_, Option<Open>> {
        self.parked.lock()
    }
}
