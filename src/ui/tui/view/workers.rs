//! The tree of workers, with the planner's to-do list beside it.

use ratatui::{Frame, layout::Rect, text::Span};

use super::chrome::{padded, put, rule};
use crate::{
    protocol::{Phase, Status, Todo, TodoState, shorten},
    store::run_state::{RunState, Worker},
    ui::tui::{
        app::App,
        keys::{Intent, hints},
        text::{Row, clip, counted, fit, paragraph, span},
        theme::{ACCENT, BAD, DUE, GOOD, PLAIN, QUIET, STRONG},
    },
};

/// Below this width the to-do list is only a count in the heading.
const LIST: u16 = 70;
/// From this width on, a worker's row has its steps and cost.
const FIGURES: usize = 70;
const MOST_ROWS: usize = 8;

/// With its heading, or nothing for a run that has no workers.
pub fn height(run: &RunState, width: u16) -> usize {
    let tree = if run.crew.workers.is_empty() { 0 } else { run.crew.workers.len() + 1 };
    let list = if width < LIST { 0 } else { run.crew.todo.len() };
    match tree.max(list) {
        0 => 0,
        // A finished task leaves the room to its answer.
        _ if run.running_task().is_none() && run.crew.pinned.is_none() && width < 110 => 0,
        rows => rows.min(MOST_ROWS) + 1,
    }
}

pub fn draw(app: &mut App, frame: &mut Frame) {
    let (mut area, run) = (app.areas.crew, &app.run);
    if area.is_empty() {
        return;
    }
    let (crew, room) = (&run.crew, usize::from(area.height) - 1);
    let inside = |area: Rect| padded(Rect { y: area.y + 1, height: area.height - 1, ..area });
    let done = crew.todo.iter().filter(|item| item.state == TodoState::Done).count();
    let progress = format!("{done}/{}", crew.todo.len());
    let mut heading = vec![span("Workers", STRONG)];
    if !crew.todo.is_empty() && area.width >= LIST {
        let left = Rect { width: area.width / 10 * 3, ..area };
        (area.x, area.width) = (left.right() + 1, area.width - left.width - 1);
        rule(frame, left, &[span("To do", STRONG), span(format!(" · {progress}"), QUIET)], &[]);
        let line = ["┬"].into_iter().chain(std::iter::repeat("│")).map(|symbol| Row::styled(symbol, QUIET));
        put(frame, Rect { x: left.right(), width: 1, ..left }, line);
        let next = crew.todo.iter().position(|item| item.state != TodoState::Done).unwrap_or(crew.todo.len());
        let items = crew.todo.iter().skip(next.min(crew.todo.len().saturating_sub(room)));
        put(frame, inside(left), items.map(|item| todo(item, inside(left).width.into())));
    } else if !crew.todo.is_empty() {
        heading.push(span(format!(" · to do {progress}"), QUIET));
    }

    let agents = listed(run, room);
    let hidden = crew.workers.len() - agents.iter().filter(|agent| **agent != 0).count();
    heading.extend((hidden > 0).then(|| span(format!(" · {hidden} more"), QUIET)));
    heading.extend(crew.pinned.map(|agent| span(format!(" · following {}", name(run, agent)), ACCENT)));
    let keys = if crew.workers.iter().any(Worker::is_running) { hints(&[Intent::Follow]) } else { Vec::new() };
    rule(frame, area, &heading, &keys);
    let width = inside(area).width.into();
    put(frame, inside(area), agents.iter().map(|&agent| row(run, agent, agents.last() == Some(&agent), width)));
    app.areas.agents = inside(area).rows().zip(agents).collect();
}

/// A worker's end, for the chat.
pub fn report(worker: &Worker, width: usize) -> Vec<Row> {
    let answer = worker.ended.as_ref().map_or("", |(_, answer)| answer);
    let text = format!("{}: {}", worker.name, one_line(&shorten(answer, 240)));
    let (sign, _) = ending(worker).unwrap_or_default();
    paragraph(span(format!("{} ", sign.content), sign.style), &text, QUIET, width)
}

/// In order, the agents that there is room for. The leader and those that have ended go first.
fn listed(run: &RunState, room: usize) -> Vec<u32> {
    let rank = |agent: &u32| match run.crew.worker(*agent) {
        _ if *agent == run.crew.shown => (0, 0),
        Some(_) if run.is_waiting(*agent) => (1, *agent),
        Some(worker) if worker.ended.is_none() => (2, *agent),
        None => (3, 0),
        Some(_) => (4, u32::MAX - agent),
    };
    let mut agents: Vec<_> = [0].into_iter().chain(run.crew.workers.iter().map(|worker| worker.agent)).collect();
    agents.sort_by_key(rank);
    agents.truncate(room);
    agents.sort_unstable();
    agents
}

fn name(run: &RunState, agent: u32) -> &str {
    run.crew.worker(agent).map(|worker| &worker.name).or(run.crew.leader.as_ref()).map_or("agent", String::as_str)
}

fn row(run: &RunState, agent: u32, is_last: bool, width: usize) -> Row {
    let (worker, is_shown) = (run.crew.worker(agent), agent == run.crew.shown);
    let (sign, state) = match (worker, run.phase_of(agent)) {
        (Some(worker), _) if let Some(ending) = ending(worker) => ending,
        (Some(worker), _) if !worker.started => (span("·", QUIET), "queued"),
        _ if run.is_waiting(agent) => (span("?", DUE.bold()), "asks you"),
        _ if run.paused => (span("–", QUIET), "paused"),
        (None, _) if run.running_task().is_none() => (span("·", QUIET), ""),
        (None, _) if run.crew.workers.iter().any(Worker::is_running) => (span("·", QUIET), "waits"),
        (_, Phase::Thinking) => (span("…", ACCENT), "thinking"),
        (_, Phase::Acting) => (span("…", ACCENT), "acting"),
        _ => (span("…", ACCENT), "working"),
    };
    let branch = if is_last { "└ " } else { "├ " };
    let left = [
        span(if is_shown { "▶ " } else { "  " }, ACCENT),
        span(if agent == 0 { "" } else { branch }, QUIET),
        sign,
        span(format!(" {}", name(run, agent)), if is_shown { STRONG } else { PLAIN }),
        span(worker.map(|worker| format!(" · {}", one_line(&worker.goal))).unwrap_or_default(), QUIET),
    ];
    let figures = match worker.filter(|worker| worker.totals.steps > 0) {
        _ if width < FIGURES => String::new(),
        Some(worker) => format!("{:>9} {:>8}", counted(worker.totals.steps.into(), "step"), worker.totals.cost),
        None => " ".repeat(18),
    };
    let mut row = fit(&left, width.saturating_sub(9 + figures.len()));
    row.push_span(span(format!(" {state:8}"), if run.is_waiting(agent) { DUE } else { PLAIN }));
    row.push_span(span(figures, QUIET));
    clip(&row.spans, width)
}

fn ending(worker: &Worker) -> Option<(Span<'static>, &'static str)> {
    Some(match (worker.ended.as_ref()?.0, worker.approved) {
        (Status::Done, Some(true)) => (span("✓", GOOD), "approves"),
        (Status::Done, Some(false)) => (span("↩", DUE), "changes"),
        (Status::Done, None) => (span("✓", GOOD), "done"),
        (Status::Failed, _) => (span("✗", BAD), "failed"),
        (Status::Stalled, _) => (span("✗", BAD), "stalled"),
        (Status::Limit, _) => (span("✗", BAD), "at limit"),
        (Status::Error, _) => (span("✗", BAD), "error"),
        (Status::Interrupted, _) => (span("–", QUIET), "stopped"),
    })
}

fn todo(item: &Todo, width: usize) -> Row {
    let (sign, style) = match item.state {
        TodoState::Open => (span("· ", QUIET), PLAIN),
        TodoState::Doing => (span("… ", ACCENT), STRONG),
        TodoState::Done => (span("✓ ", GOOD), QUIET),
    };
    clip(&[sign, span(&item.text, style)], width)
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
