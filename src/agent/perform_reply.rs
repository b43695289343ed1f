//! Carries out one reply. Its calls run in order until one fails, is rejected or navigates, and
//! each gets an outcome in the history.

use super::{
    Agent, Picture,
    call_outcome::CallOutcome,
    ending::{Ending, Halt},
    task::TaskState,
};
use crate::{
    gate::{GateError, Proposer, Submitted, View},
    protocol::{Action, Author, EventKind, Outcome, Reach, Reply, Status, ToolName, shorten},
    secrets::Secrets,
};

/// A reply's calls past this many are not run.
const MAX_CALLS: usize = 40;

const CUT_OFF: &str = "The reply was cut off at the output limit. Be briefer.";
const NOBODY: &str = "Nobody is there to answer. Go on if you safely can, or else finish with `done`.";

/// Whether a reply's remaining calls may run.
enum Next {
    Go,
    /// They may, but an answer that was written before the user's edit no longer holds.
    GoEdited,
    Skip(&'static str),
    Failed,
    End(Ending),
}

impl Agent {
    pub(super) async fn perform_reply(
        &mut self,
        reply: Reply,
        view: &View,
        state: &mut TaskState,
    ) -> Result<Option<Ending>, Halt> {
        // A typist's text and an adopted reply come by other ways than `call`.
        self.capture_secrets(&reply);
        self.conversation.reply(reply.clone());
        if reply.calls.is_empty() {
            return self.take_text(&reply, state).await;
        }
        let mut calls: Vec<_> = reply.calls.iter().map(|call| self.tools.parse(call)).collect();
        if let Some(last) = calls.last_mut().filter(|_| reply.truncated) {
            *last = Err(CUT_OFF.into());
        }
        calls.truncate(MAX_CALLS);
        self.announce(&calls);

        let (mut edited, mut delegated, mut calls) = (false, false, reply.calls.iter().zip(calls).peekable());
        while let Some((call, action)) = calls.next() {
            let next = match action.and_then(|action| self.screen(action)) {
                Ok(action) if delegated && action.tool == ToolName::Done => Next::Skip("see the reports first"),
                Ok(action) if self.strategy.owns(&action) => {
                    delegated |= self.strategy.delegates(&action);
                    let mut together = vec![action];
                    while let Some((_, Ok(next))) =
                        calls.next_if(|(_, next)| next.as_ref().is_ok_and(|next| self.may_run_beside(&together, next)))
                    {
                        together.push(next);
                    }
                    together.iter().for_each(|action| state.stall.tried(action, &view.page, true));
                    state.unusable = 0;
                    self.run_own_tools(&together, state).await?.map_or(Next::Go, Next::End)
                }
                Ok(action) if action.reach() == Reach::Chat => {
                    state.stall.tried(&action, &view.page, true);
                    self.run_chat_tool(&action, edited, state).await?
                }
                Ok(action) => self.propose(action, view, state).await?,
                Err(reason) => {
                    self.conversation.answer(CallOutcome::failed(&reason));
                    let call = shorten(&format!("{} {}", call.name, call.arguments), 200).into_owned();
                    self.recorder.emit(EventKind::CallRefused { call, reason });
                    Next::Failed
                }
            };
            match next {
                Next::Go => {}
                Next::GoEdited => edited = true,
                Next::Skip(because) => {
                    self.conversation.skip_rest(because);
                    break;
                }
                Next::Failed => {
                    self.inbox.breaks.failed = true;
                    self.conversation.skip_rest("an earlier call failed");
                    break;
                }
                Next::End(ending) => return Ok(Some(ending)),
            }
        }
        self.conversation.skip_rest("the reply held too many calls");
        Ok(None)
    }

    /// Learns the secrets that `reply` would type, so that no event shows them.
    pub(super) fn capture_secrets(&self, reply: &Reply) {
        let Some(view) = self.gate.last_view() else { return };
        for mut action in reply.calls.iter().filter_map(|call| self.tools.parse(call).ok()) {
            self.recorder.secrets().capture(&mut action, &view.page, false);
        }
    }

    /// Text with no call is the answer, unless it is unfinished or the user has written since.
    async fn take_text(&mut self, reply: &Reply, state: &mut TaskState) -> Result<Option<Ending>, Halt> {
        let answer = self.final_answer(reply.text.trim());
        let reason = match answer.as_deref() {
            _ if reply.truncated => CUT_OFF,
            _ if reply.text.trim().is_empty() => "The reply was empty. Call a tool.",
            Err(reason) => reason,
            Ok(answer) => {
                state.unusable = 0;
                let ending = Ending::new(Status::Done, answer);
                return if self.inbox.steering.is_empty() {
                    self.validate_ending(ending, state).await
                } else {
                    Ok(None)
                };
            }
        };
        self.recorder.emit(EventKind::CallRefused { call: "(no call)".into(), reason: reason.into() });
        self.inbox.breaks.failed = true;
        self.conversation.say(Author::Program, reason);
        Ok(None)
    }

    /// Shows the actions that can be reached, so that the user sees the plan before its first decision.
    fn announce(&mut self, calls: &[Result<Action, String>]) {
        let usable = calls.iter().map_while(|call| call.as_ref().ok()).filter(|action| action.tool != ToolName::Note);
        let actions: Vec<_> =
            usable.take_while(|action| action.reach() != Reach::Chat && !self.strategy.owns(action)).cloned().collect();
        self.gate.expect(self.steps, &actions);
        if !actions.is_empty() {
            self.recorder.emit(EventKind::Planned { actions });
        }
    }

    async fn propose(&mut self, mut action: Action, view: &View, state: &mut TaskState) -> Result<Next, Halt> {
        let captured = self.recorder.secrets().capture(&mut action, &view.page, false);
        let masked = action.text("text").filter(|_| captured);
        let masked =
            masked.map(|name| format!("\nThat text now shows as {name}. Type {name} to enter it.")).unwrap_or_default();
        if self.gate.is_paid(&action) {
            self.check_limits_for_paid_action(state).await?;
        }
        let by = Proposer::Model { step: self.steps };
        let submitted = self.inbox.during(self.gate.submit(action.clone(), view, by)).await?.inspect_err(|error| {
            if matches!(error, GateError::Browser(_)) {
                self.conversation.answer(CallOutcome::done(error.to_string()));
            }
        })?;
        state.spent.cost.add(Some(self.gate.take_cost()));
        match &submitted {
            Submitted::Ran(outcome) => state.stall.tried(&action, &view.page, outcome.ok),
            Submitted::Edited(..) | Submitted::Rejected(_) => state.stall.forget(),
            Submitted::Refused(_) => {}
        }
        if !matches!(submitted, Submitted::Refused(_)) {
            state.unusable = 0;
        }
        let (edit, outcome) = match submitted {
            Submitted::Refused(reason) => (None, Outcome::failed(reason)),
            Submitted::Ran(outcome) => (None, outcome),
            Submitted::Edited(action, outcome) => (Some(action), outcome),
            Submitted::Rejected(reason) => {
                self.conversation.answer(CallOutcome::rejected(reason.as_deref()).with_note(&masked));
                return Ok(Next::Skip("the user rejected an earlier call"));
            }
        };
        let told = CallOutcome::of(&outcome).with_note(&masked);
        let (told, next) = match edit {
            Some(action) => (told.after_edit(&action), Next::GoEdited),
            None => (told, Next::Go),
        };
        self.conversation.answer(told);
        let Outcome { ok, navigated, image, .. } = outcome;
        self.picture = match (image, &self.picture) {
            (Some(image), _) => Picture::Taken(image),
            (None, Picture::None) => Picture::None,
            (None, _) => Picture::Overtaken,
        };
        self.observe().await?;
        Ok(match (ok, navigated) {
            (false, _) => Next::Failed,
            (true, true) => Next::Skip("the page changed first"),
            (true, false) => next,
        })
    }

    /// The tools that touch nothing, and so pass no gate.
    async fn run_chat_tool(&mut self, action: &Action, edited: bool, state: &mut TaskState) -> Result<Next, Halt> {
        state.unusable = 0;
        let text = |name| action.text(name).unwrap_or_default().to_owned();
        match &action.tool {
            ToolName::Note => {
                self.recorder.emit(EventKind::Noted { text: text("text") });
                self.conversation.answer(CallOutcome::done("Noted."));
                Ok(Next::Go)
            }
            ToolName::AskUser => {
                let page = self.gate.last_view().map(|view| view.page).unwrap_or_default();
                let origin = (action.flag("secret") == Some(true)).then(|| Secrets::origin_to_ask_for(&page));
                let origin = match origin.transpose() {
                    Ok(origin) => origin,
                    Err(reason) => {
                        self.conversation.answer(CallOutcome::failed(&reason));
                        self.recorder.emit(EventKind::CallRefused { call: action.line(), reason });
                        return Ok(Next::Failed);
                    }
                };
                match self.ask_for(text("question"), origin.clone(), state).await? {
                    Some(answer)
                        if let Some(origin) = origin.filter(|_| self.recorder.secrets().stands_in(&answer)) =>
                    {
                        self.conversation.answer(CallOutcome::done(format!(
                            "The user answers: {answer}\nType that on {origin} to enter it."
                        )));
                        state.stall.forget();
                    }
                    Some(answer) => {
                        self.conversation.answer(CallOutcome::done(format!("The user answers: {answer}")));
                        state.stall.forget();
                    }
                    None => self.conversation.answer(CallOutcome::done(NOBODY)),
                }
                Ok(Next::Skip("see the outcome of the question first"))
            }
            _ if edited => Ok(Next::Skip("the user changed an earlier call, so check your answer")),
            _ if !self.inbox.steering.is_empty() => Ok(Next::Skip("the user has written since")),
            _ => {
                let status = if action.flag("success") == Some(false) { Status::Failed } else { Status::Done };
                let Some(ending) = self.validate_ending(Ending::new(status, text("answer")), state).await? else {
                    return Ok(Next::Skip("the task goes on"));
                };
                self.conversation.answer(CallOutcome::done("The user has your answer."));
                Ok(Next::End(ending))
            }
        }
    }
}
