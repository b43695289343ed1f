//! What an approval is bound to, and how that changed while the user decided.

use crate::{
    gate::{policy::visited::place, refusal::check_action, risk::target},
    protocol::{Action, ActionKind, Element, Observation, Reach, plain, shorten},
};

/// Each holds a description of the change.
pub enum Change {
    /// The action still means something, so it can be proposed again.
    Altered(String),
    /// Its tags belong to a page that is gone.
    Replaced(String),
}

/// Whether what it does depends on the page.
pub fn depends_on_page(action: &Action) -> bool {
    action.reach() == Reach::Page && !matches!(action.kind(), ActionKind::Navigate { .. } | ActionKind::Other { .. })
}

/// An element that has only left the view is no change here. The browser checks it as it acts.
pub fn between(action: &Action, then: &Observation, now: &Observation) -> Option<Change> {
    match action.kind() {
        _ if !depends_on_page(action) => None,
        ActionKind::CloseTab { tab } => {
            let index = tab.checked_sub(1)?;
            differs("the tab's address", &then.tabs.get(index)?.url, &now.tabs.get(index)?.url).map(Change::Altered)
        }
        ActionKind::Dialog { .. } => {
            differs("the dialog", &then.dialog.as_ref()?.message, &now.dialog.as_ref()?.message).map(Change::Altered)
        }
        _ => of_page(action, then, now),
    }
}

fn of_page(action: &Action, then: &Observation, now: &Observation) -> Option<Change> {
    // An open dialog hides the page, and makes the browser refuse the action.
    if now.dialog.is_some() {
        return None;
    }
    let moved = differs("the page's address", &without_query(&then.url), &without_query(&now.url));
    if then.document != now.document {
        let what = moved.unwrap_or_else(|| "the page was loaded again".into());
        return Some(if action.target().is_some() { Change::Replaced(what) } else { Change::Altered(what) });
    }
    let (before, after) = (target(action, then), target(action, now));
    let tag = |element: Option<&Element>| element.map(|element| element.tag);
    if action.target().is_none() && tag(before) != tag(after) {
        let name = |element: Option<&Element>| element.map_or_else(|| "no known element".into(), Element::name);
        return Some(Change::Altered(format!("it now goes to {}, not {}", name(after), name(before))));
    }
    let onto = action.drop_target().and_then(|tag| then.element(tag).zip(now.element(tag)));
    let altered = before.zip(after).into_iter().chain(onto).find_map(|(before, after)| of_element(before, after));
    match altered.or(moved)? {
        what if check_action(action, now).is_ok() => Some(Change::Altered(what)),
        what => Some(Change::Replaced(what)),
    }
}

fn of_element(then: &Element, now: &Element) -> Option<String> {
    let text = |text: &Option<String>| text.clone().unwrap_or_default();
    // A change of digits alone counts only if the revision rose, which it does not for a countdown.
    let revised = then.revision != now.revision;
    let reworded = !then.label.chars().filter(|c| !c.is_numeric()).eq(now.label.chars().filter(|c| !c.is_numeric()));
    let state = match (now.mixed, now.checked) {
        (true, _) => "partly on",
        (_, Some(true)) => "on",
        _ => "off",
    };
    let changes = [
        differs("its label", &then.label, &now.label).filter(|_| revised || reworded),
        differs("its row", &then.context, &now.context).filter(|_| revised),
        differs("its link", &text(&then.href), &text(&now.href)),
        differs("its form's address", &text(&then.form), &text(&now.form)),
        differs("its frame", &text(&then.frame), &text(&now.frame)),
        ((then.checked, then.mixed) != (now.checked, now.mixed)).then(|| format!("it is now {state}")),
        (then.submits != now.submits || then.download != now.download).then(|| "it does something else now".into()),
    ];
    let changes: Vec<_> = changes.into_iter().flatten().collect();
    match changes.is_empty() {
        false => Some(changes.join(", and ")),
        true => revised.then(|| "its value, its row or its form changed".into()),
    }
}

fn differs(what: &str, then: &str, now: &str) -> Option<String> {
    let quote = |text| plain(&shorten(text, 200));
    (then != now).then(|| format!("{what} changed from \"{}\" to \"{}\"", quote(then), quote(now)))
}

/// Pages rewrite the rest as one scrolls or filters.
fn without_query(address: &str) -> String {
    place(address).map_or_else(|| address.to_owned(), |url| url[..url::Position::AfterPath].to_owned())
}
