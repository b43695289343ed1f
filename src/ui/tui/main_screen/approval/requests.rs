//! Held requests as one list: each with its method, site and path, and all its fields, the changed ones first.

use std::collections::BTreeSet;

use unicode_width::UnicodeWidthStr;

use crate::{
    gate::{ShownField, or_empty},
    protocol::{HeldRequest, printable},
    ui::{
        describe::changed_parts,
        tui::widgets::{ARROW, BOLD, DIM, NEW, OLD, PLAIN, Row, fit, hang, paragraph, span, text_rows, wrap},
    },
};

/// A longer name gets a row of its own.
const NAME_COLUMN: usize = 20;

pub fn rows(requests: &[HeldRequest], width: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    let head = |(index, request): (usize, &HeldRequest)| {
        let number = if requests.len() > 1 { format!("{} ", index + 1) } else { String::new() };
        paragraph(span(number, DIM), &request.line().replace('\n', " "), BOLD, width)
    };
    if requests.len() > 1 {
        // The fields of one request must not push another's site out of sight.
        rows = text_rows(&format!("to {}", sites(requests.iter())), PLAIN, width);
    }
    for (index, request) in requests.iter().enumerate() {
        rows.extend(head((index, request)));
        rows.extend(fields(request, width));
    }
    rows
}

pub fn sites<'a>(requests: impl Iterator<Item = &'a HeldRequest>) -> String {
    Vec::from_iter(requests.map(|request| request.site.as_str()).collect::<BTreeSet<_>>()).join(", ")
}

/// The form that an action or its plan submits.
pub fn form(form: &HeldRequest, width: usize) -> Vec<Row> {
    [paragraph(span("form ", DIM), &form.line().replace('\n', " "), PLAIN, width), fields(form, width)].concat()
}

/// Every row is indented, so that no value can pass for a request.
fn fields(request: &HeldRequest, width: usize) -> Vec<Row> {
    let fields = ShownField::all(request);
    let most = NAME_COLUMN.min(width / 3);
    let widths = fields.iter().map(|field| printable(&field.label).width());
    let column = widths.filter(|name| *name <= most).max().unwrap_or(2) + 4;
    let room = width.saturating_sub(column);
    let labelled = |label: &str, style, value: Vec<Row>| {
        let is_long = span(label, style).width() + 4 > column;
        let own_rows = if is_long { paragraph("  ".into(), label, style, width) } else { Vec::new() };
        let lead = fit(&[span(if is_long { String::new() } else { format!("  {label}") }, style)], column);
        [own_rows, hang(span(lead.to_string(), style), value)].concat()
    };
    let (mut changed, mut rest) = (Vec::new(), Vec::new());
    for field in &fields {
        let sent_as = field.sent_as.iter().map(|sent| span(format!("  (sent as {sent})"), DIM));
        let parts = field.old.iter().flat_map(|old| changed_parts(old, &field.value, room));
        let parts: Vec<_> = parts.collect();
        let is_whole = matches!(&parts[..], [(_, new)] if *new == field.value);
        let part = |(old, new): &(String, String)| {
            let change = [
                span(or_empty(old), if old.is_empty() { DIM } else { OLD }),
                span(ARROW, DIM),
                span(or_empty(new), NEW),
            ];
            wrap(&Vec::from_iter(change.into_iter().chain(sent_as.clone().filter(|_| is_whole))), room)
        };
        if !parts.is_empty() {
            changed.extend(labelled(&field.label, BOLD, parts.iter().flat_map(part).collect()));
        }
        // Of a long text only the parts that changed stand above, so all of it follows here.
        if !is_whole {
            let mut value = text_rows(or_empty(&field.value), if field.value.is_empty() { DIM } else { PLAIN }, room);
            let last = value.pop().unwrap_or_default();
            value.extend(wrap(&Vec::from_iter(last.spans.into_iter().chain(sent_as)), room));
            rest.extend(labelled(&field.label, DIM, value));
        }
    }
    [changed, rest].concat()
}
