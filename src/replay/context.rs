//! An element's row and headings as the page text shows them, which tell one "Delete" from another. The browser reads
//! the same from the whole page, so this serves older journals and rows that a user copied from the page text.

use super::words::{Word, join, words};
use crate::protocol::{Element, ElementKind, Observation, Span, Twin, TwinQuery, Twins, shorten};

/// The longest text that is kept as what an element stands under.
const MAX_TITLE_CHARS: usize = 80;

/// The words of its row, item or card. Buttons and fields come and go, so theirs are left out.
pub fn row(element: &Element, page: &Observation) -> Vec<Word> {
    let beside = page.elements.iter().filter(|other| other.context == element.context);
    let mut row = words(&element.context);
    for other in beside.filter(|other| other.tag == element.tag || is_button_or_field(other)) {
        let label = words(&other.label);
        let same = |run: &[Word]| run.iter().zip(&label).all(|(a, b)| a.key == b.key);
        if let Some(start) = row.windows(label.len().max(1)).rposition(same) {
            row.drain(start..start + label.len());
        }
    }
    row
}

/// Whether its row holds rows of its own, and so says little about any one control.
pub fn is_section(element: &Element, page: &Observation) -> bool {
    let is_inside = |row: &String| !row.is_empty() && *row != element.context && element.context.contains(row);
    page.elements.iter().any(|other| is_inside(&other.context))
}

/// The twins that the page text has, for a journal that knows of no others.
pub fn twins(query: &TwinQuery, page: &Observation) -> Twins {
    let list: Vec<_> = query.seen.iter().filter_map(|tag| Some(twin(page.element(*tag)?, page))).collect();
    Twins { count: list.len(), list, partial: false }
}

/// An element's context as far as the page text shows it.
pub fn twin(element: &Element, page: &Observation) -> Twin {
    let up_to = &page.lines[..line_number(element, page).map_or(0, |number| number + 1)];
    let title = up_to.iter().rev().find_map(|line| match &line[..] {
        [Span::Text(text)] if !words(text).is_empty() => {
            Some(shorten(&join(&words(text)), MAX_TITLE_CHARS).into_owned())
        }
        _ => None,
    });
    let (mut headings, mut inner) = (Vec::new(), usize::MAX);
    for spans in up_to.iter().rev() {
        let Some(Span::Text(start)) = spans.first() else { continue };
        let level = start.bytes().take_while(|byte| *byte == b'#').count();
        if (1..inner).contains(&level) && start[level..].starts_with(' ') {
            headings.insert(0, format!("{}{}", if level == 1 { "# " } else { "" }, line(spans, element, page)));
            inner = level;
        }
    }
    Twin {
        tag: Some(element.tag),
        row: row(element, page).iter().map(|word| word.raw.as_str()).collect::<Vec<_>>().join(" "),
        line: up_to.last().map(|spans| line(spans, element, page)).unwrap_or_default(),
        title: title.unwrap_or_default(),
        headings,
        href: element.href.clone(),
        form: element.form.clone(),
        ..Twin::default()
    }
}

/// The same as [`row`] for a line of the page text.
fn line(spans: &[Span], element: &Element, page: &Observation) -> String {
    let (mut text, mut labelling) = (String::new(), false);
    for span in spans {
        match span {
            Span::Tag(tag) => labelling = *tag == element.tag || page.element(*tag).is_some_and(is_button_or_field),
            Span::Text(piece) => {
                let end = ["  ", " | "].into_iter().filter_map(|gap| piece.find(gap)).min().unwrap_or(piece.len());
                text.extend([" ", &piece[if std::mem::take(&mut labelling) { end } else { 0 }..]]);
            }
        }
    }
    text.trim_start_matches([' ', '#']).trim_end().into()
}

/// A link, a box to tick or a scripted cell often bears the row's own name.
fn is_button_or_field(element: &Element) -> bool {
    element.kind == ElementKind::Field || matches!(element.role.as_str(), "button" | "submit" | "select")
}

fn line_number(element: &Element, page: &Observation) -> Option<usize> {
    page.lines.iter().position(|line| line.contains(&Span::Tag(element.tag)))
}
