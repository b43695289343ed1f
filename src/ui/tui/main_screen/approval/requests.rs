//! Held requests as one list: each with its method, site and path, and all its fields.

use unicode_width::UnicodeWidthStr;

use crate::{
    protocol::{HeldRequest, printable},
    ui::tui::widgets::{BOLD, DIM, PLAIN, Row, fit, paragraph, span, text_rows},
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
        let mut sites: Vec<_> = requests.iter().map(|request| request.site.as_str()).collect();
        sites.sort_unstable();
        sites.dedup();
        rows = text_rows(&format!("to {}", sites.join(", ")), PLAIN, width);
    }
    for (index, request) in requests.iter().enumerate() {
        rows.extend(head((index, request)));
        rows.extend(fields(&request.fields, width));
    }
    rows
}

/// The form that an action or its plan submits.
pub fn form(form: &HeldRequest, width: usize) -> Vec<Row> {
    [paragraph(span("form ", DIM), &form.line().replace('\n', " "), PLAIN, width), fields(&form.fields, width)].concat()
}

/// Every row is indented, so that no value can pass for a request.
fn fields(fields: &[(String, String)], width: usize) -> Vec<Row> {
    let most = NAME_COLUMN.min(width / 3);
    let widths = fields.iter().map(|(name, _)| printable(name).width());
    let column = widths.filter(|name| *name <= most).max().unwrap_or(2) + 4;
    let mut rows = Vec::new();
    for (name, value) in fields {
        let mut lead = span(format!("  {name}"), DIM);
        if lead.width() + 2 > column {
            rows.extend(paragraph("  ".into(), name, DIM, width));
            lead = "".into();
        }
        let lead = span(fit(&[lead], column).to_string(), DIM);
        rows.extend(match value.as_str() {
            "" => paragraph(lead, "(empty)", DIM, width),
            value => paragraph(lead, value, PLAIN, width),
        });
    }
    rows
}
