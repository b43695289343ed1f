//! The line that says what the agent is doing, and the footer with mode, model, cost and hints.

use std::time::Instant;

use ratatui::{Frame, layout::Rect, text::Span};

use super::chrome::{padded, put, rule};
use crate::{
    protocol::{Mode, Phase},
    store::run_state::{Totals, Worker},
    ui::tui::{
        app::App,
        keys::{Intent, key_for},
        text::{Row, clip, counted, span},
        theme::{ACCENT, BAD, DUE, GOOD, PLAIN, QUIET},
    },
};

/// Such as `2,595 tokens · $0.0021`.
pub fn spent(totals: &Totals) -> String {
    format!("{} · {}", counted(totals.usage.total(), "token"), totals.cost)
}

pub fn draw_activity(app: &App, frame: &mut Frame, now: Instant) {
    let task = app.run.running_task();
    let doing = match app.run.phase {
        _ if app.quitting => "Closing",
        Phase::Launching => "Starting the browser",
        Phase::Observing => "Reading the page",
        Phase::Thinking => "Thinking",
        Phase::Acting => "Acting",
        Phase::Idle if task.is_some() && app.run.setup.is_some() => "Waiting for a model",
        Phase::Idle => "",
    };
    let mut words = match (&app.run.question, doing) {
        _ if app.run.paused && !app.quitting => vec![
            span(" Paused ", DUE.bold().reversed()),
            span(" The browser is yours", DUE.bold()),
            span(format!(" · {} resumes", key_for(Intent::TakeOver)), PLAIN),
        ],
        _ if let Some(stopped) = app.run.stopped.as_ref().filter(|_| !app.quitting) => vec![
            span(stopped.to_string(), DUE.bold()),
            span(format!(" · {} inspects · /continue", key_for(Intent::Debug)), PLAIN),
        ],
        (Some(_), _) if app.secret_for().is_some() => vec![span("The agent waits for a secret", DUE.bold())],
        (Some(_), _) => {
            vec![span("The agent waits for your answer", DUE.bold()), span(" · you may use the browser first", QUIET)]
        }
        (None, _) if let Some(worker) = app.waiting_elsewhere() => vec![
            span(format!("{} waits for you", worker.name), DUE.bold()),
            span(format!(" · /follow {}, or /follow for whichever does", worker.agent), PLAIN),
        ],
        (None, "") if app.run.crew.workers.iter().any(Worker::is_running) => vec![span("Working…", ACCENT)],
        (None, "") => Vec::new(),
        (None, _) => vec![span(format!("{doing}…"), ACCENT)],
    };
    if let Some((task, since)) = task.zip(app.task_since).filter(|_| !words.is_empty() && !app.waits_for_person()) {
        let elapsed = match now.duration_since(since).as_secs() {
            seconds @ ..60 => format!("{seconds} s"),
            seconds => format!("{} min {:02} s", seconds / 60, seconds % 60),
        };
        words
            .push(span(format!(" {elapsed} · {} of {} · Esc stops", task.totals.cost, app.run.limits.max_cost), QUIET));
    }
    if task.is_some() && !app.waits_for_person() && !words.is_empty() && !app.quitting {
        words.push(span(format!(" · {} takes over", key_for(Intent::TakeOver)), QUIET));
    }
    rule(frame, app.areas.activity, &words, &[]);
}

pub fn draw_footer(app: &App, frame: &mut Frame, mut hints: &[Span<'static>]) {
    let area = padded(app.areas.footer);
    let width = usize::from(area.width);
    let mode = match app.run.mode {
        Mode::Supervised => span("supervised", GOOD),
        Mode::Guarded => span("guarded", ACCENT),
        Mode::Auto => span("auto", BAD.bold().reversed()),
    };
    // A held request takes the place of the line that would say so.
    let paused = if app.run.paused && app.areas.activity.is_empty() { " · paused" } else { "" };
    let attached = if app.host.is_some() { " · attached" } else { "" };
    let bill = span(format!("{attached}{paused} · {}", spent(&app.run.totals)), PLAIN);
    let model = app.run.model.as_deref().or(app.run.setup.as_ref().map(|_| "no model"));
    let model = span(model.map(|model| format!(" · {model}")).unwrap_or_default(), QUIET);

    // Hints go from the front, three spans each, and then the model's name is cut.
    // An overlay's hints are all that tells its keys, so they outlast the name.
    let wide = |spans: &[Span]| spans.iter().map(Span::width).sum::<usize>();
    let fixed = mode.width() + bill.width() + 2;
    while app.overlays.is_empty() && hints.len() > 5 && fixed + model.width() + wide(hints) > width {
        hints = &hints[3..];
    }
    while !hints.is_empty() && fixed + wide(hints) > width {
        hints = hints.get(3..).unwrap_or_default();
    }
    let room = width.saturating_sub(fixed + wide(hints));
    let model = clip(&[model], if room < 8 { 0 } else { room });
    put(frame, area, [[vec![mode], model.spans, vec![bill]].concat().into()]);
    let columns = wide(hints) as u16;
    put(frame, Rect { x: area.right() - columns, width: columns, ..area }, [Row::from(hints.to_vec())]);
}
