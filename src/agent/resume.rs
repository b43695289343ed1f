//! The start of a run that has an origin. A resumed or forked one goes back to its page through the
//! gate, tells the model how far that got, and carries on.

use super::{
    Agent, Exit,
    ending::{Ending, Halt},
    origin::{Past, Start},
};
use crate::{
    gate::{self, GateError, Proposer, Submitted},
    protocol::{EventKind, Level, Status},
    replay::{Aim, Recipe, Step},
};

/// What a way back does about an action that may send something.
#[derive(Clone, Copy, PartialEq)]
enum Sends {
    Never,
    Ask,
    /// The command line said yes.
    Again,
}

impl Agent {
    pub(super) async fn start_from(&mut self, start: Start) {
        match start {
            Start::New => {}
            Start::Refused(answer) => {
                self.exit = Exit::WrongSettings;
                self.recorder.emit(EventKind::TaskEnded { status: Status::Error, answer });
            }
            Start::Replay { recipe, heal } => self.replay(&recipe, heal).await,
            Start::Delegated { goal, url } => self.run_delegated_task(goal, &url).await,
            Start::Continue(past) => self.go_on(*past).await,
        }
    }

    async fn go_on(&mut self, past: Past) {
        let Past { events, stored, way, unfinished, message, changes, resubmit, forked, .. } = past;
        self.gate.continue_from(&events);
        self.shared.continue_from(events.iter().map(|event| event.source.agent).max().unwrap_or(0));
        drop(events);
        way.said.iter().chain(&message).chain(&changes.task).for_each(|text| self.gate.policy().hear(text));
        if let Some(line) = &stored.in_doubt {
            let text = format!("The run ended during `{line}`, which may have taken effect. It is not repeated.");
            self.recorder.notice(Level::Warning, text);
        }
        self.steps = stored.steps;
        stored.restore(&mut self.conversation);
        self.take_changes(changes);
        let has_task = unfinished || message.is_some();
        match message {
            Some(text) if unfinished => self.inbox.steer(text),
            Some(text) => self.begin_task(text),
            None => {}
        }

        let sends = match forked {
            None => Sends::Never,
            Some(_) if resubmit => Sends::Again,
            Some(_) => Sends::Ask,
        };
        let retraced = self.return_to_page(&way, sends, has_task).await;
        match retraced {
            _ if has_task => self.run_task(retraced.map(|()| None)).await,
            Err(Halt::End(Ending { status: Status::Error, answer: problem, .. })) => {
                self.recorder.notice(Level::Error, problem)
            }
            _ => {}
        }
    }

    async fn return_to_page(&mut self, way: &Recipe, sends: Sends, needs_model: bool) -> Result<(), Halt> {
        let mut done = 0;
        let walked = async {
            // With no model to carry on, nothing should be done twice.
            if needs_model {
                self.await_model().await?;
            }
            self.observe().await?;
            for step in &way.steps {
                if let Err(why) = self.repeat(step, way, sends).await? {
                    return Ok(Some(why));
                }
                done += 1;
            }
            Ok::<_, Halt>(None)
        }
        .await;
        self.gate.abandon();

        let left = way.steps.get(done).map(Step::line);
        let why = walked.as_ref().ok().cloned().flatten().unwrap_or_else(|| "the user stopped it".into());
        if let (Some(left), Ok(_)) = (&left, &walked) {
            self.recorder.notice(Level::Warning, format!("The way back stops before `{left}`: {why}."));
        }
        let how_far = match (left, sends) {
            (_, Sends::Never) => "Logins, tabs and what you had typed may be gone.".into(),
            (None, _) => "Your actions so far were done again in it.".into(),
            (Some(left), _) => format!("Your actions were done again in it only up to, and without, `{left}`."),
        };
        self.conversation.remark(
            "program",
            &format!(
                "this is a new browser, with new tags. {how_far} What you sent before \
             has already reached the site, so check before you send anything again."
            ),
        );
        if !matches!(walked, Err(Halt::End(_))) || !needs_model {
            self.recorder.emit(EventKind::Retraced { done, of: way.steps.len() });
        }
        walked.map(drop)
    }

    /// The inner error says why the way ends here.
    async fn repeat(&mut self, step: &Step, way: &Recipe, sends: Sends) -> Result<Result<(), String>, Halt> {
        const UNASKED: &str = "it may send something again, and nobody is there to say yes";
        if let Some(why) = way.lacking_secret(step, &self.recorder.secrets().listed()) {
            return Ok(Err(why));
        }
        let unattended = || Ok(Err(format!("{UNASKED}{}", if sends == Sends::Ask { " (--resubmit)" } else { "" })));
        let (mut action, view) = match self.await_element(step, Proposer::Repeat { sends: false }).await? {
            Ok((Aim::At(action), view)) => (action, view),
            Ok((Aim::AlreadySo, _)) => return Ok(Ok(())),
            Err(why) => return Ok(if step.is_optional() { Ok(()) } else { Err(why) }),
        };
        let may_send = step.recorded.sends || gate::may_send(&action, &view.page);
        let by = match sends {
            Sends::Again => Proposer::Replay,
            Sends::Never if may_send => return Ok(Err("it may send something again".into())),
            Sends::Ask if may_send && !self.inbox.attended => return unattended(),
            Sends::Never | Sends::Ask => Proposer::Repeat { sends: may_send },
        };
        action.why = Some(match step.recorded.step {
            Some(number) => format!("repeats step {number}"),
            None => "on the way back".into(),
        });
        Ok(match self.inbox.during(self.gate.submit(action, &view, by)).await? {
            Err(GateError::Unattended) => return unattended(),
            Err(error) => return Err(error.into()),
            Ok(Submitted::Ran(outcome) | Submitted::Edited(_, outcome)) if outcome.ok || step.is_optional() => Ok(()),
            Ok(Submitted::Ran(outcome) | Submitted::Edited(_, outcome)) => {
                Err(outcome.text.trim_end_matches('.').into())
            }
            Ok(Submitted::Refused(reason)) => Err(reason.trim_end_matches('.').into()),
            Ok(Submitted::Rejected(reason)) => {
                reason.into_iter().for_each(|reason| self.conversation.steer(&reason));
                Err("you rejected it".into())
            }
        })
    }
}
