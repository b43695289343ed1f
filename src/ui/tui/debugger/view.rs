//! Draws the debugger: its tabs, the view that is chosen, the step log, and what the keys do just now.

use std::time::Instant;

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Color,
    text::Span,
};

use super::{
    Debugger, Presence, Tab, Target,
    control::{About, Line},
    experiment::Part,
    keys::{self, Intent},
};
use crate::{
    debug::{self, Tone},
    ui::tui::{
        app::App,
        keys::{Scope, label, spell},
        scroll::{Items, Move, Scroll},
        text::{Row, clip, matches, paragraph, restyle, span},
        theme::{ACCENT, BAD, DUE, GOOD, MATCH, PLAIN, QUIET, STRONG},
        view::{
            Prompt, Window,
            chrome::{padded, put, rule},
            notice, steps,
        },
    },
};

/// A longer notice is cut, so that the step stays in view.
const MOST_NOTICE_ROWS: usize = 6;

impl Debugger {
    pub(super) fn draw(&mut self, app: &mut App, frame: &mut Frame, now: Instant) {
        let (screen, width) = (frame.area(), usize::from(padded(frame.area()).width));
        let prompt = self.line.as_ref().map(|line| self.prompt(line, app, width));
        let status = if prompt.is_some() { Vec::new() } else { self.status(app, width) };
        let log = if self.editor.is_some() || screen.height < 16 { 0 } else { (screen.height / 6).min(8) };
        let below = prompt.as_ref().map_or(status.len(), Prompt::height).min(MOST_NOTICE_ROWS) as u16;
        let heights = [
            Constraint::Length(1),
            Constraint::Fill(1),
            Constraint::Length(log),
            Constraint::Length(below),
            Constraint::Length(1),
        ];
        let [top, body, log, lower, footer] = Layout::vertical(heights).areas(screen);

        self.targets.clear();
        (app.preview.room, app.preview.place) = (None, Rect::ZERO);
        app.preview.hold(Some(self.loaded.picture.clone()));
        self.tabs(frame, top);
        let mut picture = None;
        match self.tab {
            _ if self.editor.is_some() => self.draw_editor(frame, body),
            Tab::Step => picture = self.draw_moment(app, frame, body),
            Tab::Picture => picture = self.draw_picture(app, frame, body),
            Tab::Answers => self.draw_answers(frame, body),
            Tab::Request | Tab::Json | Tab::Reply | Tab::Changes => self.draw_sheet(frame, body),
        }
        self.draw_log(frame, log);
        let hints = prompt.as_ref().map_or_else(|| self.hints(app, now), |prompt| prompt.hints.clone());
        put(frame, padded(footer), [clip(&hints, width)]);
        put(frame, padded(lower), status);
        prompt.into_iter().for_each(|prompt| prompt.draw(frame, padded(lower)));
        if let Some(scroll) = &mut self.help {
            frame.buffer_mut().set_style(screen, QUIET.not_bold());
            let window = Window::new(screen, 90);
            let rows = keys::help(window.room());
            let inside = window.draw(
                frame,
                Scope::Debugger.title(),
                spell(&[(&*up_down(), "scroll"), ("Esc", "close")]),
                rows.len(),
            );
            put(frame, inside, scroll.window(&listed(&rows), inside.height.into()));
        }
        if !app.colour {
            frame.buffer_mut().content.iter_mut().for_each(|cell| _ = cell.set_fg(Color::Reset).set_bg(Color::Reset));
        }
        if let Some(area) = picture.filter(|_| self.help.is_none()) {
            app.preview.draw(frame, area);
        }
    }

    fn tabs(&mut self, frame: &mut Frame, area: Rect) {
        let (mut row, area) = (Row::default(), padded(area));
        for (index, (tab, name)) in Tab::ALL.into_iter().zip(Tab::NAMES).enumerate() {
            let chosen = tab == self.tab && self.editor.is_none();
            let name = if area.width >= 70 || chosen { format!(" {name}") } else { String::new() };
            let (x, style) = (area.x + row.width() as u16, if chosen { ACCENT.bold().reversed() } else { PLAIN });
            self.targets.push((Rect { x, width: name.len() as u16 + 1, ..area }, Target::Tab(tab)));
            row.extend([
                span((index + 1).to_string(), if chosen { style } else { ACCENT }),
                span(name, style),
                "  ".into(),
            ]);
        }
        put(frame, area, [row]);
    }

    /// Such as `Step 3 of 12 · gpt-5.5 · prompt 1a2b3c4d`.
    pub(super) fn title(&self) -> Vec<Span<'static>> {
        let Some(asked) = self.timeline.asked(self.at) else {
            return vec![span(if self.timeline.len() == 0 { "No steps" } else { "No model call" }, STRONG)];
        };
        let steps =
            (0..self.timeline.len()).rev().find_map(|index| self.timeline.asked(index)).map_or(0, |last| last.step);
        let template = asked.template.map(|it| format!(" · prompt {} ({})", it.version, it.source)).unwrap_or_default();
        let who = asked.who().map(|who| format!(" · {who}")).unwrap_or_default();
        vec![
            span(format!("Step {} of {steps}{who}", asked.step), STRONG),
            span(format!(" · {}{template}", asked.model), QUIET),
        ]
    }

    fn draw_sheet(&mut self, frame: &mut Frame, area: Rect) {
        let (title, width) = (self.title(), usize::from(inside(area).width));
        let (sheet, journal) = (&self.loaded.sheet, &self.timeline.journal);
        let rows = |index| sheet.part(journal, index).iter().flat_map(|line| sheet_rows(line, width)).collect();
        let items = Items { count: sheet.len(), rows: Box::new(rows) };
        pane(frame, area, &title, &items, &mut self.scrolls[self.tab as usize], self.line.as_mut());
    }

    fn draw_editor(&mut self, frame: &mut Frame, area: Rect) {
        let (Some(editor), text) = (&mut self.editor, inside(area)) else { return };
        rule(frame, area, &[span(format!("Editing the {}", editor.part.name()), DUE.bold())], &[]);
        let (laid, height) = (editor.field.lay_out(text.width.into()), usize::from(text.height));
        let (row, column) = laid.cursor;
        editor.top = editor.top.max((row + 1).saturating_sub(height)).min(row);
        put(frame, text, laid.rows.into_iter().skip(editor.top));
        if !text.is_empty() {
            frame.set_cursor_position((
                text.x + column.min(usize::from(text.width) - 1) as u16,
                text.y + (row - editor.top) as u16,
            ));
        }
    }

    /// One row for each moment, around the one on show.
    fn draw_log(&mut self, frame: &mut Frame, area: Rect) {
        let (list, totals) = (inside(area), self.timeline.run.totals);
        let name = [span("Steps", STRONG), span(format!(" · run {}", self.name()), QUIET)];
        rule(frame, area, &name, &[span(format!("{} in all", totals.cost), QUIET)]);
        let (count, height) = (self.timeline.len(), usize::from(list.height));
        let items = steps::items(&self.timeline.run, usize::from(list.width).saturating_sub(1));
        for (line, index) in
            list.rows().zip(self.at.saturating_sub(height / 2).min(count.saturating_sub(height))..count)
        {
            let mut row = match (self.timeline.step(index), self.timeline.asked(index)) {
                (None, Some(asked)) => Row::styled(format!("{:>3} ‖ not asked yet", asked.step), DUE),
                _ => (items.rows)(index).into_iter().next().unwrap_or_default(),
            };
            row.spans.insert(0, span(if index == self.at { "▶" } else { " " }, ACCENT));
            put(frame, line, [if index == self.at { row.patch_style(STRONG) } else { row }]);
            self.targets.push((line, Target::Moment(index)));
        }
    }

    /// What the user should know just now. One row is always kept for it, so that the panes stay still.
    fn status(&self, app: &App, width: usize) -> Vec<Row> {
        if let Some((level, text)) = &self.flash {
            return notice(*level, text, width);
        }
        let live = self.live(app).is_ok();
        let state = match &app.run.stopped {
            _ if app.quitting => "Closing…".into(),
            Some(stopped) if live => format!("{stopped}."),
            _ if app.waits_for_person() || app.run.stopped.is_some() => {
                "The live run waits for you. Esc goes back to it.".into()
            }
            _ => String::new(),
        };
        let changed = self.changed_parts();
        let changed = if changed.is_empty() { String::new() } else { format!("Changed: {}", changed.join(", ")) };
        let gap = if state.is_empty() { "" } else { " " };
        vec![clip(&[span(state, DUE.bold()), gap.into(), span(changed, ACCENT)], width)]
    }

    fn hints(&self, app: &App, now: Instant) -> Vec<Span<'static>> {
        let (live, changed) = (self.live(app).is_ok(), self.trial.is_changed());
        let waits = live && self.at == self.last() && (app.run.stopped.is_some() || app.proposal().is_some());
        let hint = |intent: Intent, word| (label([intent.key()]), word);
        let close = ("Esc".into(), if self.presence == Presence::Alone { "quit" } else { "back" });
        let (steps, choose) = ((label([-1, 1].map(|by| Intent::Step(by).key())), "steps"), (up_down(), "choose"));
        let edit = (label([Part::Instructions, Part::Task, Part::Page].map(|part| Intent::Edit(part).key())), "edit");
        let (ask, again) = (hint(Intent::Ask, "ask"), hint(Intent::Ask, "ask again"));
        let (sample, fork) = (hint(Intent::Sample, "sample"), hint(Intent::Fork, "fork"));
        let (save, help) = (hint(Intent::Save, "save case"), hint(Intent::Help, "help"));
        let go_on = |once, word| hint(Intent::Continue { once }, word);
        spell(&match self.tab {
            _ if self.deaf_until.is_some_and(|until| now < until) => return vec![span("one moment…", QUIET)],
            _ if self.editor.is_some() => {
                return spell(&[("Esc", "keep"), ("Ctrl+C", "discard"), ("Ctrl+G", "$EDITOR"), ("Ctrl+Z", "undo")]);
            }
            _ if self.trial.running.is_some() => vec![("Esc".into(), "stop asking"), help],
            Tab::Answers if waits => vec![choose, hint(Intent::Adopt, "adopt"), again, sample, save, help],
            Tab::Answers => {
                vec![
                    choose,
                    ask,
                    sample,
                    fork,
                    hint(Intent::Save, "save"),
                    hint(Intent::WritePrompt, "write prompt"),
                    help,
                    close,
                ]
            }
            _ if live && app.run.stopped.is_some() => {
                vec![go_on(false, "continue"), go_on(true, "step"), edit, ask, steps, help, close]
            }
            _ if changed => vec![again, sample, fork, hint(Intent::Undo, "undo"), steps, help, close],
            Tab::Step | Tab::Picture => vec![steps, edit, again, fork, save, help, close],
            _ => {
                let (copy, curl) = (hint(Intent::Copy, "copy"), hint(Intent::Curl, "curl"));
                vec![steps, hint(Intent::Search, "search"), copy, curl, edit, ask, help, close]
            }
        })
    }

    fn prompt(&self, line: &Line, app: &App, width: usize) -> Prompt {
        let (label, enter, placeholder) = match line.about {
            About::Search { .. } => ("search", "next", ""),
            About::GoTo => ("step", "go", ""),
            About::Model => ("model", "take", "A name, or nothing for the step's own"),
            About::Samples => ("times", "ask", "5"),
            About::Breakpoint => {
                ("break", "set or clear", "step, step:N, tool:NAME, url:PATTERN, text:WORDS, failure, cost:USD")
            }
            About::Fork => ("fork", "fork", "Enter starts it"),
        };
        let mut prompt = Prompt::new(label, &line.field, width, spell(&[("Enter", enter), ("Esc", "back")]))
            .or_placeholder(placeholder);
        let about = match line.about {
            About::Breakpoint => super::entry::listing(&app.run.breakpoints),
            About::Fork => self.fork_question(app),
            _ => String::new(),
        };
        prompt.above = match &self.flash {
            Some((level, text)) => notice(*level, text, width),
            None if about.is_empty() => Vec::new(),
            None => paragraph("".into(), &about, DUE, width),
        };
        prompt
    }

    fn fork_question(&self, app: &App) -> String {
        let (lost, kept): (Vec<_>, Vec<_>) =
            self.changed_parts().into_iter().partition(|part| part == Part::Page.name());
        let mut text = format!(
            "A new run replays the way to step {} in {} mode, and goes on",
            self.step().unwrap_or_default(),
            app.run.mode
        );
        text += &if kept.is_empty() { ".".into() } else { format!(" with your {}.", kept.join(" and ")) };
        if !lost.is_empty() {
            text += " It reads the page afresh, without your edit.";
        }
        text + if self.presence == Presence::Alone { "" } else { " The live run ends." }
    }
}

fn up_down() -> String {
    label([-1, 1].map(|by| Intent::Scroll(Move::Rows(by)).key()))
}

/// Under a pane's heading.
pub fn inside(area: Rect) -> Rect {
    padded(Rect { y: area.y + area.height.min(1), height: area.height.saturating_sub(1), ..area })
}

pub fn listed(rows: &[Row]) -> Items<'_> {
    Items { count: rows.len(), rows: Box::new(|index| vec![rows[index].clone()]) }
}

/// Draws a heading and the rows in view, and carries out `line` if that is a search.
pub fn pane(
    frame: &mut Frame,
    area: Rect,
    title: &[Span],
    items: &Items,
    scroll: &mut Scroll,
    line: Option<&mut Line>,
) {
    let (text, mut query, mut lost) = (inside(area), String::new(), false);
    if let Some(Line { about: About::Search { seek, missing }, field }) = line {
        query = field.text();
        if let Some(seek) = seek.take() {
            *missing = !query.is_empty()
                && !scroll.seek(items, text.height.into(), seek, |row| !matches(row, &query).is_empty());
        }
        lost = *missing;
    }
    let rows = scroll.window(items, text.height.into()).into_iter().map(|row| match matches(&row, &query).as_slice() {
        [] => row,
        found => restyle(&row, found, MATCH),
    });
    put(frame, text, rows);
    let note = match (lost, scroll.more_above, scroll.more_below) {
        (true, ..) => Some(span("no match", BAD)),
        (_, false, false) => None,
        (_, above, below) => {
            Some(span(format!("{}{}", if above { "↑" } else { "" }, if below { "↓" } else { "" }), QUIET))
        }
    };
    rule(frame, area, title, note.as_slice());
}

fn sheet_rows(debug::Line(tone, text): &debug::Line, width: usize) -> Vec<Row> {
    let style = match tone {
        Tone::Heading => ACCENT.bold(),
        Tone::Plain => PLAIN,
        Tone::Quiet => QUIET,
        Tone::Added => GOOD,
        Tone::Removed | Tone::Missing => BAD,
        Tone::Break => DUE.bold(),
    };
    // What wraps stays under its own indent or sign.
    let indent =
        if matches!(tone, Tone::Added | Tone::Removed) { 2 } else { text.len() - text.trim_start_matches(' ').len() };
    let (lead, rest) = text.split_at(indent.min(width / 2));
    paragraph(span(lead, style), rest, style, width)
}
