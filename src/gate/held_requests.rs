//! Where held requests wait. It is a task of its own, since a page may send one at any moment: in
//! the middle of an action, while the model thinks, or after the task.

use std::{sync::Arc, time::Duration};

use futures_util::future::{BoxFuture, ready};
use tokio::{
    sync::{mpsc, oneshot, watch},
    task::JoinHandle,
    time::{Instant, timeout_at},
};

use super::{
    fields,
    policy::{Policy, Verdict, distinct},
};
use crate::{
    gate::browser::{Purpose, Request, RequestPolicy},
    protocol::{Decider, Decision, EventKind, HeldRequest, Outcome, Proposal, ProposalId, Rule, Subject, shorten},
    store::journal::Recorder,
};

/// Past this many that wait, a request is dropped at once.
const MAX_HELD: usize = 50;
/// The same for a socket's messages, of which a page may send one for each key.
const MAX_MESSAGES: usize = 500;
/// A list is shown once no request has joined it for this long, which is the longest timer that
/// counts as part of an action. Nothing much follows a navigation or a download.
const LULL: Duration = Duration::from_millis(500);
const SHORT_LULL: Duration = Duration::from_millis(50);
const LONGEST_GATHERING: Duration = Duration::from_millis(1500);

pub struct HeldRequests {
    reviewer: Reviewer,
    inbox: mpsc::Sender<Held>,
}

#[derive(Clone)]
struct Reviewer {
    policy: Arc<Policy>,
    recorder: Recorder,
    count: watch::Sender<HeldCount>,
}

#[derive(Default)]
struct HeldCount {
    held: usize,
    waited: Duration,
    /// A request was dropped because nobody was there to decide.
    unattended: bool,
}

struct Held {
    request: Request,
    question: Question,
    answer: oneshot::Sender<Result<(), String>>,
}

impl HeldRequests {
    /// The task must be aborted when the run ends.
    pub fn open(policy: Arc<Policy>, recorder: Recorder) -> (Arc<Self>, JoinHandle<()>) {
        let (inbox, arrivals) = mpsc::channel(MAX_MESSAGES);
        let reviewer = Reviewer { policy, recorder, count: watch::Sender::default() };
        (Arc::new(Self { reviewer: reviewer.clone(), inbox }), tokio::spawn(reviewer.serve(arrivals)))
    }

    /// Waits until nothing is held, and says whether anything was.
    pub async fn cleared(&self) -> bool {
        let mut count = self.reviewer.count.subscribe();
        let was_busy = count.borrow().held > 0;
        drop(count.wait_for(|count| count.held == 0).await);
        was_busy
    }

    pub fn waited(&self) -> Duration {
        self.reviewer.count.borrow().waited
    }

    pub fn take_unattended(&self) -> bool {
        self.reviewer.count.send_if_modified(|count| std::mem::take(&mut count.unattended))
    }
}

impl RequestPolicy for HeldRequests {
    fn connections(&self) -> Option<Arc<dyn crate::gate::browser::ConnectionPolicy>> {
        let sites = &self.reviewer.policy.sites;
        sites.can_refuse().then(|| sites.clone() as _)
    }

    fn judge<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Result<(), String>> {
        Box::pin(async {
            self.reviewer.policy.sites.judge(request, self.reviewer.policy.approvals.is_attended()).await?;
            // Unlike a refusal from `hold`, this fails no action, which a denied advert should not.
            if self.reviewer.policy.denies(request) && !self.reviewer.policy.changes(request) {
                return self.reviewer.dispose(request, self.reviewer.policy.rule_request(request)).unwrap_or(Ok(()));
            }
            Ok(())
        })
    }

    fn hold(&self, request: &Request) -> Option<BoxFuture<'static, Result<(), String>>> {
        let ruling = self.reviewer.policy.rule_request(request);
        // A form's match counts once, so the browser must know that this request has been decided.
        let was_shown = matches!(ruling, Ok(Verdict::Pass(Decider::Person)));
        let verdict = match self.reviewer.dispose(request, ruling) {
            Ok(Ok(())) if !was_shown => return None,
            Ok(verdict) => verdict,
            Err(question) => {
                let (most, queued) = (most_held(request), MAX_MESSAGES - self.inbox.capacity());
                let Some(place) = self.inbox.try_reserve().ok().filter(|_| queued < most) else {
                    return Some(Box::pin(ready(Err(format!("A request was dropped, since {most} were waiting.")))));
                };
                let (answer, answered) = oneshot::channel();
                self.reviewer.count.send_modify(|count| count.held += 1);
                place.send(Held { request: request.clone(), question, answer });
                return Some(Box::pin(async {
                    answered.await.unwrap_or_else(|_| Err("A request was dropped.".into()))
                }));
            }
        };
        Some(Box::pin(ready(verdict)))
    }

    fn may_hold(&self) -> bool {
        self.reviewer.policy.may_hold()
    }

    fn note_sent(&self, request: &Request) {
        self.reviewer.policy.sent(request, &Decider::Mode);
    }
}

impl Reviewer {
    async fn serve(self, mut arrivals: mpsc::Receiver<Held>) {
        while let Some(first) = arrivals.recv().await {
            let (mut list, latest) = (vec![first], Instant::now() + LONGEST_GATHERING);
            while list.len() < most_held(&list[0].request) {
                let is_final = |held: &Held| matches!(held.request.purpose, Purpose::Page | Purpose::Download(_));
                let lull = if list.iter().any(is_final) { SHORT_LULL } else { LULL };
                let Ok(Some(next)) = timeout_at(latest.min(Instant::now() + lull), arrivals.recv()).await else {
                    break;
                };
                list.push(next);
            }
            let reviewed = list.len();
            self.review(list).await;
            self.count.send_modify(|count| count.held -= reviewed);
        }
    }

    /// Settles a request that needs no person. `Err` has what to ask one.
    fn dispose(&self, request: &Request, ruling: Result<Verdict, String>) -> Result<Result<(), String>, Question> {
        let (decision, by, verdict) = match ruling {
            Err(reason) => return Ok(Err(reason)),
            Ok(Verdict::Ask { reasons, allows }) => return Err(Question { reasons, allows }),
            Ok(Verdict::Pass(by)) => {
                self.policy.sent(request, &by);
                if by == Decider::Mode {
                    return Ok(Ok(()));
                }
                (Decision::Approve, by, Ok(()))
            }
            Ok(Verdict::Deny(rule)) => {
                let line = shorten(&self.describe(request).line(), 200).into_owned();
                let reason = format!("The user's rule \"{rule}\" stopped {line}.");
                (Decision::Reject { reason: None }, Decider::Rule(rule.to_string()), Err(reason))
            }
        };
        if self.policy.is_first(request, "decided") {
            let proposal = self.propose(vec![self.describe(request)]);
            let id = proposal.id;
            self.recorder.emit(EventKind::Proposed { step: self.policy.step(), proposal, waiting: false });
            self.recorder.emit(EventKind::Decided { proposal: id, decision, by });
            verdict.iter().for_each(|()| self.conclude(id, Outcome::done("Released.")));
        }
        Ok(verdict)
    }

    async fn review(&self, list: Vec<Held>) {
        let mut asked = Vec::new();
        for held in list {
            // The answer to the list before may have settled it. Time or a change of mode has not.
            match self.policy.rule_request(&held.request) {
                Ok(Verdict::Pass(Decider::Mode)) => asked.push(held),
                ruling => match self.dispose(&held.request, ruling) {
                    Ok(verdict) => drop(held.answer.send(verdict)),
                    Err(question) => asked.push(Held { question, ..held }),
                },
            }
        }
        let questions: Vec<_> = asked.iter().map(|held| &held.question).collect();
        if asked.is_empty() {
            return;
        }
        let mut proposal = self.propose(asked.iter().map(|held| self.describe(&held.request)).collect());
        if questions.iter().all(|question| !question.allows.is_empty()) {
            proposal.allows = distinct(questions.iter().flat_map(|question| &question.allows));
        }
        proposal.reasons = distinct(questions.iter().flat_map(|question| &question.reasons));
        let verdict = self.ask(proposal).await;
        for Held { request, answer, .. } in asked {
            match &verdict {
                Ok(()) => self.policy.sent(&request, &Decider::Person),
                Err(reason) => self.policy.dropped(&request, reason),
            }
            drop(answer.send(verdict.clone()));
        }
    }

    async fn ask(&self, proposal: Proposal) -> Result<(), String> {
        let (id, step, what) = (proposal.id, self.policy.step(), shorten(&proposal.summary, 200).into_owned());
        let (answer, since) = (self.policy.approvals.ask(&proposal, step, None), Instant::now());
        self.recorder.emit(EventKind::Proposed { step, proposal, waiting: true });
        let answer = answer.await;
        let unattended = answer.is_err() && !self.policy.approvals.is_attended();
        self.count.send_modify(|count| {
            count.waited += since.elapsed();
            count.unattended |= unattended;
        });
        let withdrawn = || (Decision::Reject { reason: Some("It got no answer.".into()) }, Decider::Mode);
        let (decision, by) = answer.map_or_else(|_| withdrawn(), |decision| (decision, Decider::Person));
        let verdict = match (&decision, &by) {
            (Decision::Approve, _) => Ok(()),
            (_, Decider::Mode) => Err(format!("Dropped with no answer from the user: {what}.")),
            (Decision::Reject { reason: Some(reason) }, _) => Err(format!("The user dropped {what}, saying: {reason}")),
            _ => Err(format!("The user dropped {what}.")),
        };
        let written = self.recorder.commit(EventKind::Decided { proposal: id, decision, by });
        verdict?;
        let sent = written.map_err(|error| format!("Dropped {what}. {error}"));
        self.conclude(id, sent.as_ref().map_or_else(Outcome::failed, |()| Outcome::done("Released.")));
        sent
    }

    fn describe(&self, request: &Request) -> HeldRequest {
        let secrets = self.recorder.secrets();
        fields::describe(request, &|text| secrets.mask(text).into_owned())
    }

    fn propose(&self, requests: Vec<HeldRequest>) -> Proposal {
        let (line, site) = requests.first().map(|first| (first.line(), first.site.clone())).unwrap_or_default();
        let summary = if requests.len() > 1 { format!("{line} and {} more", requests.len() - 1) } else { line };
        Proposal::new(self.policy.approvals.next_id(), summary, site, Subject::Requests { requests })
    }

    fn conclude(&self, proposal: ProposalId, outcome: Outcome) {
        self.recorder.emit(EventKind::Acted { proposal, outcome, millis: 0 });
    }
}

fn most_held(request: &Request) -> usize {
    if request.purpose == Purpose::Message { MAX_MESSAGES } else { MAX_HELD }
}

struct Question {
    reasons: Vec<String>,
    allows: Vec<Rule>,
}
