//! An observation as a library user reads and filters it. A filter can take away and reword, but
//! not change what the gate knows of an element that stays.

use crate::protocol::{self, Observation, Span};

/// What the browser showed at one moment: about one screen of a page.
#[derive(Clone, Debug)]
pub struct Page(pub(super) Observation);

/// Something on a page that can be acted on.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Element<'a> {
    /// The number in its tag.
    pub id: u32,
    /// Such as `link`, `button` or `checkbox`.
    pub role: &'a str,
    /// Its text, or else its accessible name.
    pub label: &'a str,
    /// A link's whole address.
    pub href: Option<&'a str>,
}

impl Page {
    /// Its address.
    pub fn url(&self) -> &str {
        &self.0.url
    }

    /// Its title.
    pub fn title(&self) -> &str {
        &self.0.title
    }

    /// The page as the model sees it.
    pub fn text(&self) -> String {
        self.0.text()
    }

    /// The elements that have a tag.
    pub fn elements(&self) -> impl Iterator<Item = Element<'_>> {
        self.0.elements.iter().map(Element::of)
    }

    /// Takes the tag from every other element, so that no action can name it. Its label stays as text.
    pub fn retain(&mut self, mut keep: impl FnMut(Element<'_>) -> bool) {
        let Observation { elements, lines, focus, .. } = &mut self.0;
        elements.retain(|element| keep(Element::of(element)));
        let is_kept = |tag: &protocol::Tag| elements.iter().any(|element| element.tag == *tag);
        lines.iter_mut().for_each(|line| line.retain(|span| !matches!(span, Span::Tag(tag) if !is_kept(tag))));
        *focus = focus.filter(is_kept);
    }

    /// Rewrites each piece of text: the runs between tags, labels, options, titles and a dialog's message. Addresses stay.
    pub fn rewrite(&mut self, mut change: impl FnMut(&str) -> String) {
        let Observation { title, tabs, lines, elements, dialog, .. } = &mut self.0;
        for line in lines.iter_mut() {
            // A word may be split over several nodes.
            line.dedup_by(|next, run| match (run, next) {
                (Span::Text(run), Span::Text(next)) => {
                    run.push_str(next);
                    true
                }
                _ => false,
            });
        }
        let runs =
            lines.iter_mut().flatten().filter_map(|span| if let Span::Text(text) = span { Some(text) } else { None });
        let labels = elements
            .iter_mut()
            .flat_map(|element| [&mut element.label, &mut element.context].into_iter().chain(&mut element.options));
        let titles = tabs.iter_mut().map(|tab| &mut tab.title).chain([title]);
        for text in runs.chain(labels).chain(titles).chain(dialog.as_mut().map(|dialog| &mut dialog.message)) {
            *text = change(text);
        }
    }

    /// Adds a line at the end. The model takes it for the page's, and so for untrusted.
    pub fn push_line(&mut self, text: &str) {
        self.0.lines.push(vec![Span::Text(text.into())]);
    }
}

impl<'a> Element<'a> {
    fn of(element: &'a protocol::Element) -> Self {
        Self { id: element.tag.0, role: &element.role, label: &element.label, href: element.href.as_deref() }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_filter_takes_tags_away_and_rewords_across_nodes() {
        let observation = json!({
            "url": "https://a.example/", "title": "For Ana", "tab": 1, "tabs": [{"title": "", "url": ""}], "focus": 1,
            "lines": [[1, "Pay  ", 2, "Greet A", "na"]],
            "elements": [{"tag": 1, "label": "Pay"}, {"tag": 2, "label": "Greet Ana"}],
        });
        let mut page = Page(serde_json::from_value(observation).unwrap());
        page.retain(|element| element.label != "Pay");
        page.rewrite(|text| text.replace("Ana", "X"));
        page.push_line("[$1] Pay");
        assert_eq!(page.text(), "Tab 1 of 1: For X\nhttps://a.example/\n\nPay  [$2] Greet X\n($1) Pay");
        assert_eq!((Vec::from_iter(page.elements().map(|it| it.label)), page.0.focus), (vec!["Greet X"], None));
    }

    #[test]
    fn search_results_are_filtered_like_a_page_of_links() {
        let mut filters = crate::config::Filters::default();
        filters.push(std::sync::Arc::new(|observation| {
            let mut page = Page(observation);
            page.retain(|link| link.href != Some("https://b.example/"));
            page.rewrite(|text| text.replace("Ana", "X"));
            page.push_line("Added.");
            page.0
        }));
        let results = "1. Ana [sic]\nhttps://a.example/\n2. **B**\nhttps://b.example/\n[[1] Ana](/a) ](";
        let filtered = filters.text("https://a.example/", "", results.into());
        assert_eq!(filtered, "1. X [sic]\nhttps://a.example/\n2. **B**\n\n[[1] X](/a) ](");
    }
}
