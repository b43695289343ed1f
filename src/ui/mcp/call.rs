//! One call, from its turn to its result. Meanwhile it reports progress, and while no terminal is
//! attached it puts proposals to the client's user.

use std::{pin::pin, sync::Arc, time::Duration};

use futures_util::future::OptionFuture;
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
    elicit::{self, FormAnswer, FormRetry, FormStyle, OpenForm},
    run_status::RunStatus,
    tools,
};
use crate::{
    protocol::{Action, ActionKind, Outcome, ProposalId},
    run::{Call, Response},
};

/// How often progress is repeated, for clients that give up on a silent call.
const HEARTBEAT: Duration = Duration::from_secs(10);
/// How long a call queues behind one whose client was sent a form, and may never come back.
const PARKING_TIME: Duration = Duration::from_secs(60);

pub struct CallHandler {
    calls: mpsc::UnboundedSender<Call>,
    status: watch::Sender<RunStatus>,
    /// One call at a time, in the order of arrival.
    turn: Arc<Mutex<()>>,
    parked: parking_lot::Mutex<Option<OpenCall>>,
}

/// A call that the run has. Dropping it cancels the call.
struct OpenCall {
    action: Action,
    reply: oneshot::Receiver<Response>,
    /// The last proposal that the client was asked about.
    asked: Option<ProposalId>,
    /// What was wrong with the last answer, which the next form says.
    mistake: Option<String>,
    _turn: OwnedMutexGuard<()>,
}

impl OpenCall {
    /// An answer that cannot be used is asked for again, but only once, since a client may be answering by itself.
    fn decide(&mut self, proposal: ProposalId, answer: &FormAnswer, status: &RunStatus) {
        match (status.decide(proposal, answer), self.mistake.take()) {
            (Ok(()), _) => {}
            (Err(mistake), None) => (self.asked, self.mistake) = (None, Some(mistake.to_string())),
            (Err(_), Some(_)) => drop(status.decide(proposal, &FormAnswer::default())),
        }
    }
}

/// Why a call is no longer followed.
enum CallEnd {
    Answered(Response),
    Failed(String),
    /// It goes on once the client has brought the answer to this form.
    Asking(CallToolResponse),
}

impl CallHandler {
    pub fn new(calls: mpsc::UnboundedSender<Call>, status: watch::Sender<RunStatus>) -> Self {
        Self { calls, status, turn: Arc::default(), parked: Default::default() }
    }

    pub async fn call(
        &self,
        action: Action,
        retry: Option<FormRetry>,
        context: &RequestContext<RoleServer>,
    ) -> CallToolResponse {
        let form_style = FormStyle::of(context);
        let open = match retry {
            Some(retry) => {
                self.resume_parked(&action, &retry).ok_or("That form is no longer open. Make the call anew.")
            }
            None => {
                context.ct.run_until_cancelled(self.begin(action, form_style)).await.ok_or("The call was cancelled.")
            }
        };
        let mut open = match open {
            Ok(open) => open,
            Err(why) => return tools::result(Outcome::failed(why)),
        };
        let mut form = None;
        let halt = self.follow(&mut open, &mut form, form_style, context).await;
        OptionFuture::from(form.map(OpenForm::withdraw)).await;
        match halt {
            CallEnd::Answered(response) => tools::result(self.conclude(response).await),
            CallEnd::Failed(why) => tools::result(Outcome::failed(why)),
            CallEnd::Asking(form) => {
                *self.parked.lock() = Some(open);
                form
            }
        }
    }

    async fn begin(&self, action: Action, form_style: Option<FormStyle>) -> OpenCall {
        let mut turn = pin!(self.turn.clone().lock_owned());
        let turn = loop {
            tokio::select! {
                biased;
                turn = &mut turn => break turn,
                () = sleep(PARKING_TIME) => *self.parked.lock() = None,
            }
        };
        self.status.send_modify(|status| status.set_elicits(form_style.is_some()));
        let (sender, reply) = oneshot::channel();
        drop(self.calls.send(Call { action: action.clone(), reply: sender }));
        OpenCall { action, reply, asked: None, mistake: None, _turn: turn }
    }

    /// An answer counts only for the proposal and the call that it was asked about.
    fn resume_parked(&self, action: &Action, retry: &FormRetry) -> Option<OpenCall> {
        let mut open = self.parked.lock().take_if(|open| open.asked == retry.proposal && open.action == *action)?;
        match open.asked.zip(retry.answer.as_ref()) {
            Some((proposal, answer)) => open.decide(proposal, answer, &self.status.borrow()),
            None => open.asked = None,
        }
        Some(open)
    }

    async fn follow(
        &self,
        open: &mut OpenCall,
        form: &mut Option<OpenForm>,
        form_style: Option<FormStyle>,
        context: &RequestContext<RoleServer>,
    ) -> CallEnd {
        let mut status = self.status.subscribe();
        let token = context.meta.get_progress_token();
        let mut sent_line = None;
        let mut count = 0.0;
        loop {
            let (due, stale, progress_line) = {
                let status = status.borrow_and_update();
                if let Some(advice) =
                    status.lacks_model().filter(|_| matches!(open.action.kind(), ActionKind::Browse { .. }))
                {
                    return CallEnd::Failed(format!("Status: error\n{advice}\nThe other tools need no model."));
                }
                let due = status.due().filter(|due| open.asked != Some(due.id)).cloned();
                (
                    due,
                    form.take_if(|form| !status.is_waiting(form.proposal)),
                    token.as_ref().and_then(|_| status.progress_line()),
                )
            };
            OptionFuture::from(stale.map(OpenForm::withdraw)).await;
            if let Some(proposal) = due.filter(|_| form.is_none()) {
                open.asked = Some(proposal.id);
                if form_style == Some(FormStyle::Result) {
                    return CallEnd::Asking(elicit::as_result(&proposal, open.mistake.as_deref()));
                }
                *form = OpenForm::open(&proposal, open.mistake.as_deref(), context).await;
            }
            if let Some((token, line)) =
                token.clone().zip(progress_line).filter(|(_, line)| sent_line.as_ref() != Some(line))
            {
                count += 1.0;
                let progress =
                    ProgressNotificationParam::new(token, count).with_message(sent_line.insert(line).as_str());
                drop(context.peer.notify_progress(progress).await);
            }
            tokio::select! {
                biased;
                () = context.ct.cancelled() => return CallEnd::Failed("The call was cancelled.".into()),
                reply = &mut open.reply => {
                    return reply.map_or_else(|_| CallEnd::Failed("The server is closing.".into()), CallEnd::Answered);
                }
                Some(answer) = OptionFuture::from(form.as_mut().map(OpenForm::answer)) => match form.take().zip(answer) {
                    Some((form, answer)) => open.decide(form.proposal, &answer, &self.status.borrow()),
                    None => self.status.send_modify(|status| status.set_elicits(false)),
                },
                _ = status.changed() => {}
                () = sleep(HEARTBEAT), if sent_line.is_some() => sent_line = None,
            }
        }
    }

    async fn conclude(&self, Response { mut outcome, task }: Response) -> Outcome {
        let mut status = self.status.subscribe();
        if let Some(task) = task
            && let Ok(status) = status.wait_for(|status| status.last_task.count >= task).await
        {
            outcome.ok = status.last_task.is_done;
            outcome.text.insert_str(0, &status.last_task.report);
        }
        outcome
    }
}
