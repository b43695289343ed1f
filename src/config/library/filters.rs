//! A library user's page filters, and how they apply to text that is no observation.

use std::{collections::HashMap, fmt, sync::Arc};

use url::Url;

use crate::protocol::{Element, ElementKind, Observation, Span, Tag};

type PageFilter = Arc<dyn Fn(Observation) -> Observation + Send + Sync>;

#[derive(Clone, Default)]
pub struct Filters(Vec<PageFilter>);

impl Filters {
    pub fn push(&mut self, filter: PageFilter) {
        self.0.push(filter);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn page(&self, page: Observation) -> Observation {
        self.0.iter().fold(page, |page, filter| filter(page))
    }

    /// Filters Markdown or plain text from `url`, as a page whose elements are its links. A link that is dropped
    /// loses its address. Lines that a filter adds are left out, since every observation has them.
    pub fn text(&self, url: &str, title: &str, text: String) -> String {
        if self.is_empty() {
            return text;
        }
        let mut page = Observation { url: url.into(), title: title.into(), ..Observation::default() };
        let (base, mut addresses) = (Url::parse(url).ok(), Vec::new());
        for line in text.split('\n') {
            // Bold type may split a name that the page shows whole.
            let line = line.replace("**", "");
            let (mut rest, mut spans) = (line.as_str(), Vec::new());
            while let Some((before, label, address, after)) = first_link(rest) {
                let tag = Tag(addresses.len() as u32);
                let href = Url::options().base_url(base.as_ref()).parse(address).ok().map(String::from);
                let (kind, role) = (ElementKind::Link, "link".into());
                page.elements.push(Element { tag, kind, role, label: label.into(), href, ..Element::default() });
                addresses.push(address.to_owned());
                append(&mut spans, before);
                spans.extend([Span::Tag(tag), Span::Text(label.into())]);
                rest = after;
            }
            append(&mut spans, rest);
            page.lines.push(spans);
        }
        let unfiltered = page.lines.clone();
        let page = self.page(page);
        let labels: HashMap<_, _> = page.elements.iter().map(|element| (element.tag, &*element.label)).collect();
        let lines = text.split('\n').zip(&unfiltered).zip(&page.lines).map(|((line, before), after)| {
            if before == after { line.to_owned() } else { markdown(after, &labels, &addresses) }
        });
        lines.collect::<Vec<_>>().join("\n")
    }
}

fn append(spans: &mut Vec<Span>, text: &str) {
    match spans.last_mut() {
        Some(Span::Text(run)) => run.push_str(text),
        _ => spans.push(Span::Text(text.into())),
    }
}

/// The text before a link, its label, its address and the text after it. A line that is only an address, as in search
/// results, is a link with no label.
fn first_link(line: &str) -> Option<(&str, &str, &str, &str)> {
    if (line.starts_with("http://") || line.starts_with("https://")) && !line.contains(' ') {
        return Some(("", "", line, ""));
    }
    line.match_indices("](").find_map(|(at, _)| {
        let mut depth = 0;
        let (start, _) = line[..at].rmatch_indices(['[', ']']).take(100).find(|(_, bracket)| {
            depth += if *bracket == "]" { 1 } else { -1 };
            depth < 0
        })?;
        let (address, after) = line[at + 2..].split_once(')')?;
        Some((&line[..start], &line[start + 1..at], address, after))
    })
}

fn markdown(spans: &[Span], labels: &HashMap<Tag, &str>, addresses: &[String]) -> String {
    let (mut line, mut link) = (String::new(), None);
    for span in spans {
        match span {
            Span::Tag(tag) => link = labels.get(tag).zip(addresses.get(tag.0 as usize)),
            // A rewrite that reaches past a label's end leaves nothing to hang the address on.
            Span::Text(text) => match link.take().filter(|(label, _)| text.starts_with(**label)) {
                Some((&"", address)) => line += &format!("{address}{text}"),
                Some((label, address)) => line += &format!("[{label}]({address}){}", &text[label.len()..]),
                None => line += text,
            },
        }
    }
    line
}

impl fmt::Debug for Filters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} filters", self.0.len())
    }
}
