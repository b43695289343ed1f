//! The debugger's share of waiting and I/O: asking a model through the run's handle, and copying.

use std::{io::Write, path::Path};

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::{StreamExt, stream};
use serde_json::Value;
use tokio::{sync::mpsc, task::JoinHandle};

use crate::{
    agent::{AT_ONCE, Answer, Asker, Question},
    platform,
    protocol::Purpose,
    ui::tui::{
        app::{App, Effect},
        terminal::Terminal,
        text::counted,
    },
};

/// Terminals drop a longer text that is sent to their clipboard, and some print it.
const MOST_CLIPPED: usize = 500_000;

#[derive(Debug, PartialEq)]
pub enum BackgroundJob {
    Ask {
        run: String,
        question: Box<Question>,
        times: u32,
    },
    /// Drops the calls that are under way.
    Stop,
    Copy(String),
    Curl {
        model: String,
        body: Value,
    },
}

pub enum News {
    Answer(Answer),
    /// With the reason, if that was early.
    Finished(Option<String>),
    Curl(Result<String, String>),
}

pub struct Shell {
    asker: Asker,
    asking: Option<JoinHandle<()>>,
    sender: mpsc::UnboundedSender<News>,
    news: mpsc::UnboundedReceiver<News>,
}

impl Shell {
    pub fn new(asker: Asker) -> Self {
        let (sender, news) = mpsc::unbounded_channel();
        Self { asker, asking: None, sender, news }
    }

    pub fn run(&mut self, job: BackgroundJob, app: &mut App, terminal: &mut Terminal) {
        match job {
            BackgroundJob::Ask { run, question, times } => {
                self.stop();
                self.asking =
                    Some(tokio::spawn(sample(self.asker.clone(), run, *question, times, self.sender.clone())));
            }
            BackgroundJob::Stop => self.stop(),
            BackgroundJob::Copy(text) => copy(&text, app, terminal),
            BackgroundJob::Curl { model, body } => {
                let (asker, sender) = (self.asker.clone(), self.sender.clone());
                tokio::spawn(async move { drop(sender.send(News::Curl(asker.curl(&model, &body).await))) });
            }
        }
    }

    pub async fn next(&mut self) -> Option<News> {
        self.news.recv().await
    }

    /// A new channel keeps a late answer from passing for one to the next question.
    fn stop(&mut self) {
        if let Some(asking) = self.asking.take() {
            asking.abort();
            (self.sender, self.news) = mpsc::unbounded_channel();
        }
    }
}

impl App {
    pub fn hear(&mut self, news: News) {
        self.with_debugger(|debugger, app| match news {
            News::Answer(answer) => debugger.answered(answer),
            News::Finished(early) => debugger.finished(early),
            News::Curl(Ok(command)) => app.effects.push(Effect::Debug(BackgroundJob::Copy(command))),
            News::Curl(Err(problem)) => debugger.tell(Err(problem)),
        });
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        self.stop();
    }
}

async fn sample(asker: Asker, run: String, question: Question, times: u32, news: mpsc::UnboundedSender<News>) {
    let (round, mut early) = (asker.round(Some(run), Purpose::AskAgain), None);
    // The first goes alone: it fills the provider's cache, and shows a bad key or name before more is tried.
    for count in [1, times - 1] {
        let mut answers = stream::iter(0..count).map(|_| round.ask(&question)).buffer_unordered(AT_ONCE);
        let mut answered = false;
        while let Some(answer) = answers.next().await {
            match answer {
                Ok(answer) => {
                    answered |= answer.reply.is_ok();
                    drop(news.send(News::Answer(answer)));
                }
                Err(refusal) => early = Some(refusal.to_string()),
            }
        }
        if !answered {
            break;
        }
    }
    drop(news.send(News::Finished(early)));
}

/// No terminal says whether it took the text, so a file gets it too.
fn copy(text: &str, app: &mut App, terminal: &mut Terminal) {
    let path = app.places.data.join(crate::store::journal::side_files::COPIED);
    let (size, clipped) = (counted(text.len() as u64, "byte"), text.len() <= MOST_CLIPPED);
    if clipped {
        terminal.write(&format!("\x1b]52;c;{}\x07", BASE64_STANDARD.encode(text)));
    }
    let said = match (clipped, keep(&path, text)) {
        (true, Ok(())) => Ok(format!("Copied {size}, also to {}", path.display())),
        (true, Err(_)) => Ok(format!("Copied {size}.")),
        (false, Ok(())) => Ok(format!("{size} is too much for the clipboard, so it is in {}", path.display())),
        (false, Err(error)) => Err(format!("Could not write {}: {error}.", path.display())),
    };
    app.with_debugger(|debugger, _| debugger.tell(said));
}

fn keep(path: &Path, text: &str) -> std::io::Result<()> {
    platform::private_file().write(true).create(true).truncate(true).open(path)?.write_all(text.as_bytes())
}
