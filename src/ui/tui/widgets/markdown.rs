//! Renders Markdown to rows of a given width.

use pulldown_cmark::{Alignment, Event, Options, Parser, Tag, TagEnd};
use ratatui::{style::Style, text::Span};

use super::{
    text::{Row, span, wrap},
    theme::{ACCENT, BOLD, DIM, PLAIN},
};

/// A table whose columns would get fewer cells than this is set as a list of records.
const MIN_COLUMN_WIDTH: usize = 6;
const COLUMN_GAP: &str = "  ";

type Inline = Vec<Span<'static>>;

pub fn render(markdown: &str, width: usize) -> Vec<Row> {
    let mut renderer = Renderer { width, ..Renderer::default() };
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(markdown, options).for_each(|event| renderer.event(event));
    renderer.end_line();
    renderer.rows
}

#[derive(Default)]
struct Renderer {
    width: usize,
    rows: Vec<Row>,
    inline: Inline,
    styles: Vec<Style>,
    /// What each open quote or item puts before its next row. A bullet turns to spaces once used.
    margins: Vec<String>,
    /// The next number of each open list, if it is numbered.
    lists: Vec<Option<u64>>,
    /// Each open link's address, and where its text starts in `inline`.
    links: Vec<(String, usize)>,
    table: Option<MarkdownTable>,
}

impl Renderer {
    fn event(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::InlineHtml(html) if html.starts_with("<br") => self.text("\n"),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.text(&text),
            Event::Code(code) => self.inline.push(span(code, self.style().patch(ACCENT))),
            // Models mean their line breaks, as people do in chat.
            Event::SoftBreak | Event::HardBreak => self.text("\n"),
            Event::TaskListMarker(done) => self.text(if done { "[x] " } else { "[ ] " }),
            Event::Rule => {
                self.start_block();
                self.push(Row::styled("─".repeat(self.room()), DIM));
            }
            Event::InlineMath(_) | Event::DisplayMath(_) | Event::FootnoteReference(_) => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        let style = match tag {
            Tag::Strong | Tag::Heading { .. } | Tag::TableHead => BOLD,
            Tag::Emphasis => PLAIN.italic(),
            Tag::Strikethrough => PLAIN.crossed_out(),
            Tag::Link { .. } => PLAIN.underlined(),
            Tag::CodeBlock(_) => ACCENT,
            _ => PLAIN,
        };
        self.styles.push(self.style().patch(style));
        match tag {
            Tag::Paragraph | Tag::Heading { .. } | Tag::HtmlBlock => self.start_block(),
            Tag::BlockQuote(_) | Tag::CodeBlock(_) => {
                self.start_block();
                self.margins.push(if matches!(tag, Tag::CodeBlock(_)) { "  " } else { "│ " }.into());
            }
            Tag::List(first) => {
                self.start_block();
                self.lists.push(first);
            }
            Tag::Item => {
                let number = self.lists.last_mut().and_then(Option::as_mut);
                let number = number.map(|next| std::mem::replace(next, *next + 1));
                self.margins.push(number.map_or("• ".into(), |number| format!("{number}. ")));
            }
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push((dest_url.into_string(), self.inline.len()));
            }
            Tag::Table(alignments) => {
                self.start_block();
                self.table = Some(MarkdownTable { alignments, cells: Vec::new() });
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        self.styles.pop();
        match tag {
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::HtmlBlock => self.end_line(),
            TagEnd::BlockQuote(_) | TagEnd::CodeBlock | TagEnd::Item => {
                self.end_line();
                self.margins.pop();
            }
            TagEnd::List(_) => drop(self.lists.pop()),
            // The address is always shown, since a link's text can lie.
            TagEnd::Link | TagEnd::Image => {
                let Some((address, start)) = self.links.pop() else { return };
                if self.inline.iter().skip(start).map(|span| &*span.content).collect::<String>() != address {
                    self.inline.push(span(format!(" ({address})"), DIM));
                }
            }
            TagEnd::TableCell => {
                if let Some(table) = &mut self.table {
                    table.cells.push(std::mem::take(&mut self.inline));
                }
            }
            TagEnd::Table => {
                let rows = self.table.take().map(|table| table.rows(self.room()));
                rows.into_iter().flatten().for_each(|row| self.push(row));
            }
            _ => {}
        }
    }

    fn text(&mut self, text: &str) {
        for line in text.split_inclusive('\n') {
            let ends = line.ends_with('\n') && self.table.is_none();
            let line = if ends { line.trim_end() } else { line };
            self.inline.push(span(line.replace('\t', "    "), self.style()));
            if ends {
                self.end_line();
            }
        }
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    /// Deep nesting keeps its innermost margins only, which leaves room for the text.
    fn shown_margins(&self) -> std::ops::RangeFrom<usize> {
        self.margins.len().saturating_sub(self.width / 6 + 1)..
    }

    fn room(&self) -> usize {
        self.width.saturating_sub(self.margins[self.shown_margins()].concat().chars().count())
    }

    fn start_block(&mut self) {
        self.end_line();
        if self.lists.is_empty() && self.rows.last().is_some_and(|row| row.width() > 0) {
            self.rows.push(Row::default());
        }
    }

    fn end_line(&mut self) {
        let inline = std::mem::take(&mut self.inline);
        if !inline.is_empty() {
            wrap(&inline, self.room()).into_iter().for_each(|row| self.push(row));
        }
    }

    fn push(&mut self, row: Row) {
        let shown = self.shown_margins();
        let margin = Span::styled(self.margins[shown.clone()].concat(), DIM);
        let spans = row.spans.into_iter().map(|span| span.patch_style(row.style));
        self.rows.push([margin].into_iter().chain(spans).collect());
        for margin in self.margins[shown].iter_mut().filter(|margin| !margin.starts_with('│')) {
            *margin = " ".repeat(margin.chars().count());
        }
    }
}

struct MarkdownTable {
    alignments: Vec<Alignment>,
    /// Row by row, the head first. The parser makes every row as long as the head.
    cells: Vec<Inline>,
}

impl MarkdownTable {
    fn rows(&self, room: usize) -> Vec<Row> {
        let Some(widths) = self.widths(room) else { return self.records(room) };
        let mut rows = Vec::new();
        for (index, cells) in self.cells.chunks(widths.len()).enumerate() {
            let columns: Vec<_> = cells.iter().zip(&widths).map(|(cell, width)| wrap(cell, *width)).collect();
            for line in 0..columns.iter().map(Vec::len).max().unwrap_or(0) {
                let parts = columns.iter().zip(&widths).zip(&self.alignments);
                let parts = parts.map(|((rows, width), side)| aligned(rows.get(line), *width, *side));
                rows.push(parts.collect::<Vec<_>>().join(&Span::raw(COLUMN_GAP)).into());
            }
            if index == 0 {
                let rules: Vec<_> = widths.iter().map(|width| "─".repeat(*width)).collect();
                rows.push(Row::styled(rules.join(COLUMN_GAP), DIM));
            }
        }
        rows
    }

    /// Narrows the widest columns until all fit, if they can.
    fn widths(&self, room: usize) -> Option<Vec<usize>> {
        let count = self.alignments.len();
        let room = room.checked_sub(count.checked_sub(1)? * COLUMN_GAP.len())?;
        let mut widths = vec![1; count];
        for (index, cell) in self.cells.iter().enumerate() {
            widths[index % count] = widths[index % count].max(cell.iter().map(Span::width).sum());
        }
        let capped = |cap: usize| widths.iter().map(|width| cap.min(*width)).collect::<Vec<_>>();
        (MIN_COLUMN_WIDTH..=room).rev().map(capped).find(|widths| widths.iter().sum::<usize>() <= room)
    }

    fn records(&self, room: usize) -> Vec<Row> {
        let mut records = self.cells.chunks(self.alignments.len().max(1));
        let head = records.next().unwrap_or_default();
        let field = |(name, value): (&Inline, &Inline)| wrap(&[name, &[": ".into()][..], value].concat(), room);
        let records: Vec<Vec<Row>> = records.map(|record| head.iter().zip(record).flat_map(field).collect()).collect();
        records.join(&Row::default())
    }
}

fn aligned(row: Option<&Row>, width: usize, side: Alignment) -> Inline {
    let mut spans = row.map(|row| row.spans.clone()).unwrap_or_default();
    if let Some(last) = spans.last_mut() {
        last.content = last.content.trim_end().to_owned().into();
    }
    let spare = width.saturating_sub(spans.iter().map(Span::width).sum());
    let before = match side {
        Alignment::Right => spare,
        Alignment::Center => spare / 2,
        Alignment::Left | Alignment::None => 0,
    };
    [vec![" ".repeat(before).into()], spans, vec![" ".repeat(spare - before).into()]].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_keep_their_shape() {
        let table = "|Name|Price|\n|-|-:|\n|Classic steel|24|";
        for (markdown, width, expected) in [
            ("# Title\none **two** three", 9, "Title\n\none two\nthree"),
            ("3. one two\n   - in\n4. x", 8, "3. one\n   two\n   • in\n4. x"),
            ("```\na\n\n  b\n```\n> quoted", 20, "  a\n\n    b\n\n│ quoted"),
            ("[shop](http://a.b) <http://c.d>", 40, "shop (http://a.b) http://c.d"),
            ("a&#27;[2J&#x202e;b", 20, "a[2Jb"),
            (table, 30, "Name           Price\n─────────────  ─────\nClassic steel     24"),
            (table, 14, "Name     Price\n───────  ─────\nClassic     24\nsteel"),
            (table, 12, "Name:\nClassic\nsteel\nPrice: 24"),
        ] {
            let rows: Vec<_> =
                render(markdown, width).iter().map(|row| row.to_string().trim_end().to_owned()).collect();
            assert_eq!(rows.join("\n"), expected);
        }
    }

    #[test]
    fn deep_nesting_leaves_the_text_in_view() {
        let rows = render(&format!("{}deep", "> ".repeat(500)), 30);
        assert!(rows.iter().any(|row| row.to_string().ends_with("deep") && row.width() <= 30));
    }
}
