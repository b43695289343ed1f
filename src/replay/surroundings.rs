//! The words around an element, which tell one "Delete" from another.

use crate::protocol::{Element, ElementKind, Observation, Span, Twin, TwinQuery, Twins, shorten};

/// The longest text that is kept as what an element stands under.
const LONGEST_TITLE: usize = 80;

#[derive(Clone, Debug, PartialEq)]
pub struct Word {
    pub text: String,
    /// With the signs around it.
    raw: String,
    /// Its lower case, which is what is compared.
    key: String,
    /// A price, a count in brackets or an age, which may change while the row stays the same.
    pub passing: bool,
}

pub fn words(text: &str) -> Vec<Word> {
    let raw: Vec<_> = text.split_whitespace().collect();
    let is_age = |at: usize| raw.iter().skip(at).take(3).any(|word| *word == "ago");
    let each = raw.iter().enumerate().filter_map(|(at, raw)| {
        let text = raw.trim_matches(|c: char| !c.is_alphanumeric());
        let passing = is_age(at) || is_passing(raw, text);
        (!text.is_empty()).then(|| Word { text: text.into(), raw: (*raw).into(), key: text.to_lowercase(), passing })
    });
    each.collect()
}

fn is_passing(raw: &str, bare: &str) -> bool {
    // A date such as 25.12.26 has its mark twice.
    let cents = ['.', ','].into_iter().any(|mark| bare.split_once(mark).is_some_and(|(_, cents)| cents.len() == 2));
    bare.chars().all(|c| c.is_ascii_digit() || ".,:".contains(c))
        && (cents || raw.contains(['$', '€', '£', '¥']) || raw.starts_with('(') || bare.matches(':').count() == 2)
}

pub fn join<'a>(words: impl IntoIterator<Item = &'a Word>) -> String {
    words.into_iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
}

/// Whether every word of `part` that lasts is in `whole`.
pub fn within(part: &[Word], whole: &[Word]) -> bool {
    part.iter().filter(|word| !word.passing).all(|word| has(whole, word))
}

/// Whether `found` has the words of `wanted`, in any order, and no others that last. A `*` allows others.
pub fn fits(wanted: &str, found: &[Word]) -> bool {
    let (open, wanted) = (wanted.split_whitespace().any(|word| word == "*"), words(wanted));
    wanted.iter().all(|word| has(found, word)) && (open || within(found, &wanted))
}

fn has(words: &[Word], word: &Word) -> bool {
    words.iter().any(|other| other.key == word.key)
}

/// The words of its row, item or card. Buttons and fields come and go, so theirs are left out.
pub fn row(element: &Element, page: &Observation) -> Vec<Word> {
    let beside = page.elements.iter().filter(|other| other.context == element.context);
    let mut row = words(&element.context);
    for other in beside.filter(|other| other.tag == element.tag || is_fixture(other)) {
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
        [Span::Text(text)] if !words(text).is_empty() => Some(shorten(&join(&words(text)), LONGEST_TITLE).into_owned()),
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
            Span::Tag(tag) => labelling = *tag == element.tag || page.element(*tag).is_some_and(is_fixture),
            Span::Text(piece) => {
                let end = ["  ", " | "].into_iter().filter_map(|gap| piece.find(gap)).min().unwrap_or(piece.len());
                text.extend([" ", &piece[if std::mem::take(&mut labelling) { end } else { 0 }..]]);
            }
        }
    }
    text.trim_start_matches([' ', '#']).trim_end().into()
}

/// A link, a box to tick or a scripted cell often bears the row's own name.
fn is_fixture(element: &Element) -> bool {
    element.kind == ElementKind::Field || matches!(element.role.as_str(), "button" | "submit" | "select")
}

fn line_number(element: &Element, page: &Observation) -> Option<usize> {
    page.lines.iter().position(|line| line.contains(&Span::Tag(element.tag)))
}
