//! The Step and Picture tabs: the chat, page and screenshot as they were, and an account of what was done.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Style,
};

use super::{
    Debugger, Tab, Target,
    view::{inside, listed, pane},
};
use crate::{
    protocol::{Action, Decider, Decision, Subject},
    store::run_state::{ActionRecord, RunState},
    ui::tui::{
        app::App,
        scroll::{Items, Scroll, Seek},
        text::{Row, grouped, paragraph, span},
        theme::{BAD, DUE, GOOD, PLAIN, QUIET, STRONG},
        view::{
            chat,
            chrome::{put, rule},
            page,
        },
    },
};

/// From these widths on, the screenshot stands beside the page, and then the chat does too.
const WIDE: u16 = 110;
const WIDER: u16 = 150;

impl Debugger {
    /// Returns the place for the picture, which is drawn last.
    pub(super) fn draw_moment(&mut self, app: &mut App, frame: &mut Frame, area: Rect) -> Option<Rect> {
        let account = self.account(usize::from(inside(area).width), area.width < WIDER);
        // Beside a picture its height is fixed, so that the picture keeps its size from step to step.
        let wanted = if area.width < WIDE {
            (account.len() as u16).saturating_add(1).min(area.height * 3 / 5)
        } else {
            (area.height * 2 / 5).min(12)
        };
        let [panes, below] = Layout::vertical([Constraint::Fill(1), Constraint::Length(wanted)]).areas(area);
        pane(frame, below, &self.title(), &listed(&account), &mut self.account, None);
        self.targets.push((below, Target::Account));
        if area.width < WIDE {
            self.draw_page(frame, panes);
            return None;
        }
        let shares = if area.width < WIDER { &[5, 4][..] } else { &[3, 4, 3] };
        let columns = Layout::horizontal(shares.iter().copied().map(Constraint::Fill)).spacing(1).split(panes);
        for column in &columns[1..] {
            let line = std::iter::once("┬").chain(std::iter::repeat("│")).map(|symbol| Row::styled(symbol, QUIET));
            put(frame, Rect { x: column.x - 1, width: 1, ..*column }, line);
        }
        let [earlier @ .., page, picture] = &*columns else { return None };
        for chat in earlier {
            let items = Items {
                count: self.timeline.moment(self.at).chat.end,
                ..chat::items(&self.timeline.run, inside(*chat).width.into())
            };
            pane(frame, *chat, &[span("Chat", STRONG)], &items, &mut Scroll::default(), None);
        }
        self.draw_page(frame, *page);
        self.draw_picture(app, frame, *picture)
    }

    pub(super) fn draw_picture(&mut self, app: &mut App, frame: &mut Frame, area: Rect) -> Option<Rect> {
        let room = inside(area);
        app.preview.aim(self.marked(), self.loaded.page.as_deref());
        let title = if self.tab == Tab::Picture { self.title() } else { vec![span("Screenshot", STRONG)] };
        rule(
            frame,
            area,
            &title,
            app.preview.mark_is_out_of_view().then(|| span("element out of view", QUIET)).as_slice(),
        );
        let (text, style) = match (&self.loaded.picture, &self.loaded.missing[1]) {
            (_, Some(missing)) => (missing.as_str(), BAD),
            (None, None) => ("No screenshot was taken of this page. One is taken only while the browser rests.", QUIET),
            _ if app.preview.method.is_none() => ("Pictures are off.", QUIET),
            _ => {
                app.preview.room = Some(room.as_size());
                return Some(room);
            }
        };
        put(frame, room, paragraph("".into(), text, style, room.width.into()));
        None
    }

    fn draw_page(&mut self, frame: &mut Frame, area: Rect) {
        let (target, text) = (self.marked().and_then(Action::target), inside(area));
        let (shown, revealed) =
            (self.loaded.page.as_deref(), std::mem::replace(&mut self.loaded.revealed, target.is_some()));
        let marked = target.and_then(|tag| shown?.element(tag));
        let absent = match &self.loaded.missing[0] {
            Some(missing) => paragraph("".into(), missing, BAD, text.width.into()),
            None => vec![Row::styled("No page was open.", QUIET)],
        };
        let items = match self.loaded.page.clone().filter(|page| page.url != "about:blank" || !page.lines.is_empty()) {
            Some(page) => page::items(
                &RunState { page: Some(page), ..RunState::default() },
                &self.loaded.lines,
                marked,
                text.width.into(),
            ),
            None => listed(&absent),
        };
        let scroll = &mut self.scrolls[Tab::Step as usize];
        if let Some(marker) = marked.filter(|_| !revealed).map(|element| element.marker()) {
            scroll.seek(&items, text.height.into(), Seek::Nearest, |row| row.to_string().contains(&marker));
        }
        let place = shown.map(|shown| format!(" · {}", page::place(shown))).unwrap_or_default();
        pane(frame, area, &[span("Page", STRONG), span(place, QUIET)], &items, scroll, self.line.as_mut());
    }

    /// The step's first action that points at something, as it ran.
    fn marked(&self) -> Option<&Action> {
        let actions = self.timeline.step(self.at)?.actions.iter().filter_map(|record| match &record.decision {
            Some((Decision::Edit { action }, _)) => Some(action),
            _ => record.proposal.action(),
        });
        actions.into_iter().find(|action| action.target().is_some() || action.args.contains_key("x"))
    }

    /// `with_chat` adds what was said in the step, for a screen that has no chat beside it.
    fn account(&self, width: usize, with_chat: bool) -> Vec<Row> {
        let (moment, step) = (self.timeline.moment(self.at), self.timeline.step(self.at));
        let field = |name: &str, text: &str, style| paragraph(span(format!("{name:9}"), QUIET), text, style, width);
        let mut rows = Vec::new();
        if let Some(task) = &moment.task {
            rows.extend(
                field("task", &crate::protocol::shorten(&task.replace('\n', " "), width.saturating_sub(9)), PLAIN)
                    .into_iter()
                    .take(1),
            );
        }
        let mut cost = Vec::new();
        if let Some((reply, millis)) = self.timeline.reply(self.at) {
            let (usage, bill) = (reply.usage, reply.cost_usd.map_or("$unknown".into(), |cost| cost.to_string()));
            cost.push(match moment.adopted_from {
                Some(from) => format!("none: you adopted another answer to step {from}"),
                None => format!(
                    "{bill} · {} in, {} out · {:.1} s",
                    grouped(usage.input),
                    grouped(usage.output),
                    millis as f64 / 1000.0
                ),
            });
        }
        cost.push(if moment.inherited {
            "inherited from the run it was forked from".into()
        } else {
            format!("{} so far", moment.so_far.cost)
        });
        rows.extend(field("cost", &cost.join(" · "), PLAIN));
        for record in step.iter().flat_map(|step| &step.actions) {
            let waits = self.timeline.run.waiting.contains(&record.proposal);
            rows.extend(self.fields(record, waits).iter().flat_map(|(name, text, style)| field(name, text, *style)));
        }
        for (call, reason) in step.iter().flat_map(|step| &step.refused) {
            rows.extend(field("refused", &format!("{call}: {reason}"), BAD));
        }
        if with_chat {
            let items = chat::items(&self.timeline.run, width);
            rows.extend(moment.chat.clone().flat_map(&items.rows).filter(|row| row.width() > 0));
        }
        rows
    }

    fn fields(&self, record: &ActionRecord, waits: bool) -> Vec<(&'static str, String, Style)> {
        let proposal = &record.proposal;
        let mut fields = vec![("proposal", proposal.summary.clone(), STRONG)];
        fields.extend(proposal.action().and_then(|action| action.why.clone()).map(|why| ("why", why, PLAIN.italic())));
        if let Subject::Requests { requests } = &proposal.subject {
            let pairs = requests.iter().flat_map(|request| &request.fields);
            fields.extend(pairs.map(|(name, value)| ("", format!("{name} = {value}"), QUIET)));
        }
        if !proposal.reasons.is_empty() {
            fields.push(("risk", proposal.reasons.join(" · "), PLAIN));
        }
        let who = |by: &Decider| match by {
            Decider::Person => "by you".into(),
            Decider::Plan => "by you, with its plan".into(),
            Decider::Mode => "by the mode".into(),
            Decider::Rule(rule) => format!("by the rule: {rule}"),
        };
        let (decision, style) = match &record.decision {
            Some((Decision::Approve, by)) => (format!("approved {}", who(by)), PLAIN),
            Some((Decision::Edit { .. }, by)) => (format!("edited {} to {}", who(by), record.summary), DUE),
            Some((Decision::Reject { reason: Some(reason) }, by)) => (format!("rejected {}: {reason}", who(by)), DUE),
            Some((Decision::Reject { reason: None }, by)) => (format!("rejected {}", who(by)), DUE),
            None => (if waits { "waiting" } else { "none: it was withdrawn" }.into(), QUIET),
        };
        fields.push(("decision", decision, style));
        fields.extend(record.outcome.as_ref().map(|outcome| match outcome.ok {
            true => ("outcome", format!("✓ {}", outcome.text), GOOD),
            false => ("outcome", format!("✗ {}", outcome.text), BAD),
        }));
        fields
    }
}
