//! Predicts an action's risks from the page, before it runs. Its requests are judged separately, as they are made.

use url::Url;

use super::{
    classify::{changes, identifier_words, labels},
    destination,
    policy::{
        rules::{Concern, Kind},
        visited::{Visited, place, site},
    },
};
use crate::{
    gate::browser::{HeldKeys, Key},
    protocol::{
        Action, ActionKind, Element, ElementKind, FormKind, Observation, Risk, RiskSource, is_web, parse_address,
        plain, shorten,
    },
};

/// Keys that only move the focus, the caret or the view.
const NAVIGATION_KEYS: &[&str] =
    &["Tab", "Escape", "ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "PageUp", "PageDown", "Home", "End"];

#[derive(Default)]
pub struct Assessment {
    pub concerns: Vec<Concern>,
    /// Its effect is a request, so the user can be asked about that request instead.
    pub defers: bool,
    /// It presses a button that is labelled as a login.
    pub logs_in: bool,
}

struct Assessor<'a> {
    secrets: &'a [String],
    page: &'a Observation,
    visited_sites: &'a Visited,
    is_known: &'a dyn Fn(&Url) -> bool,
    /// Where the action happens.
    url: Url,
    /// Whether the action's line names the element that it acts on.
    names_element: bool,
    found: Assessment,
}

/// The element that an action reaches: the one it names, the one with the focus, or the one at its point.
pub fn target<'a>(action: &Action, page: &'a Observation) -> Option<&'a Element> {
    match action.kind() {
        ActionKind::Press { .. } => page.element(page.focus?),
        ActionKind::ClickAt { x, y, .. } => {
            let spans = |start: i32, length: i32, at: f64| (0.0..=f64::from(length)).contains(&(at - f64::from(start)));
            let under =
                page.elements.iter().filter(|e| spans(e.rect.x, e.rect.width, x) && spans(e.rect.y, e.rect.height, y));
            under.min_by_key(|element| i64::from(element.rect.width) * i64::from(element.rect.height))
        }
        _ => page.element(action.target()?),
    }
}

/// Whether `action`, which reaches `element`, submits that element's form.
pub fn submits(action: &Action, element: &Element) -> bool {
    let is_button = element.submits && element.kind != ElementKind::Field;
    match action.kind() {
        ActionKind::Click { .. } | ActionKind::ClickAt { .. } => is_button,
        ActionKind::Press { key } => match Key::parse(key).as_ref().map(Key::name) {
            Some(" ") => is_button,
            Some("Enter") => element.submits,
            _ => false,
        },
        ActionKind::Type { submit: Some(true), .. } => element.submits,
        _ => false,
    }
}

/// The reason that is given for a risk which was guessed from words.
pub fn looks_like(risk: Risk) -> String {
    let doing = match risk {
        Risk::Pay => "paying",
        Risk::Send => "sending",
        Risk::Delete => "deleting",
        _ => "changing something",
    };
    format!("looks like {doing}")
}

/// `secrets` are the names of the secrets that it would type.
pub fn assess(
    action: &Action,
    secrets: &[String],
    page: &Observation,
    visited_sites: &Visited,
    is_known: &dyn Fn(&Url) -> bool,
) -> Assessment {
    let element = target(action, page);
    let tab = match action.kind() {
        ActionKind::Read { tab: Some(tab), .. } | ActionKind::SwitchTab { tab } | ActionKind::CloseTab { tab } => {
            tab.checked_sub(1).and_then(|index| page.tabs.get(index))
        }
        _ => None,
    };
    let url = match destination(action) {
        Some(address) => parse_address(address).ok(),
        None => element.and_then(|element| place(element.frame.as_ref()?)),
    };
    let url = url.or_else(|| place(tab.map_or(&page.url, |tab| &tab.url))).or_else(|| place("about:blank"));
    let found = Assessment::default();
    let Some(url) = url else { return found };
    let mut assessor =
        Assessor { secrets, page, visited_sites, is_known, url, names_element: action.target().is_some(), found };
    assessor.action(action, element);
    assessor.found
}

impl Assessor<'_> {
    fn action(&mut self, action: &Action, element: Option<&Element>) {
        let url = self.url.clone();
        let kind = action.kind();
        self.found.concerns.push(Concern::new(Kind::Tool(action.tool.to_string()), &url, None));
        if kind.risk_source() == RiskSource::None || matches!(kind, ActionKind::Dialog { accept: false, .. }) {
            return;
        }
        self.visit(&url, matches!(kind, ActionKind::Navigate { .. }));
        match kind {
            ActionKind::Navigate { .. } => {
                if !self.visited_sites.is_given(&url, self.page) && url.has_host() {
                    self.check_carry("an address that the model wrote");
                }
                self.address(&url, true);
            }
            ActionKind::Dialog { text, .. } => {
                if let Some(dialog) = self.page.dialog.as_ref().filter(|dialog| dialog.kind != "alert") {
                    let reason = format!("says yes to \"{}\"", plain(&shorten(&dialog.message, 200)));
                    self.add(Risk::Confirm, reason, false);
                    self.add_guessed(labels::of_text(&dialog.message), false);
                }
                self.text(text.unwrap_or_default(), None);
            }
            ActionKind::Press { key } => self.press(key, element),
            // A page's own word that its tool only reads is not trusted.
            ActionKind::PageTool { name, input } => {
                self.add(Risk::Blind, "runs the page's own code, which may do anything there".into(), true);
                self.add_guessed(labels::of_text(&identifier_words(name).join(" ")), true);
                if input.is_some_and(|input| input.contains(char::is_alphanumeric)) {
                    self.check_carry("input that the model wrote");
                }
            }
            ActionKind::ClickAt { .. } => {
                self.add(Risk::Blind, "clicks a point, so what it hits is not certain".into(), true);
                element.inspect(|element| self.on_element(kind, element));
            }
            _ => match (kind.risk_source(), element) {
                (RiskSource::Element, Some(element)) => self.on_element(kind, element),
                (RiskSource::Element | RiskSource::Site | RiskSource::None, _) => {}
                (RiskSource::Arguments | RiskSource::Unknown, _) => {
                    self.add(Risk::Blind, format!("{} may change something", action.tool), true);
                }
            },
        }
    }

    /// The risks of the click that such a tool begins with, and of what it does next.
    fn on_element(&mut self, kind: ActionKind<'_>, element: &Element) {
        self.click(element);
        match kind {
            ActionKind::Type { text, submit, .. } => {
                self.text(text, Some(element));
                if submit == Some(true) {
                    self.press_enter(element);
                }
            }
            ActionKind::Click { keys: Some(keys), .. } | ActionKind::ClickAt { keys: Some(keys), .. } => {
                // The browser saves a link that is clicked with Alt.
                let has_alt = HeldKeys::parse(keys).is_some_and(HeldKeys::has_alt);
                if let Some(href) = element.href.as_deref().and_then(place).filter(|_| has_alt) {
                    self.download(href);
                }
            }
            ActionKind::Select { option, .. } => {
                self.add_guessed(labels::of_text(option), true);
                // A scripted list may be searched, which types the option.
                if element.role != "select" {
                    self.text(option, Some(element));
                }
            }
            ActionKind::Drag { to_id: Some(tag), .. } if let Some(onto) = self.page.element(tag) => {
                self.add_guessed(labels::of_element(onto), true);
                // What is dropped into another site's frame is read by that site.
                if onto.frame != element.frame {
                    self.add(Risk::Carry, "drags from one site's frame into another's".into(), false);
                }
            }
            ActionKind::Upload { .. } => self.add(Risk::Upload, format!("gives a file to {}", site(&self.url)), true),
            _ => {}
        }
    }

    fn click(&mut self, element: &Element) {
        let guessed = labels::of_element(element);
        self.add_guessed(guessed, self.names_element);
        // Such a button is as likely to open a form or close a dialog as to change anything.
        self.found.defers |= guessed == Some(Risk::Change) && element.kind == ElementKind::Control;
        self.found.logs_in |= element.kind != ElementKind::Field && labels::is_login(&element.label);
        if let Some(href) = element.href.as_deref().and_then(place) {
            self.visit(&href, false);
            self.address(&href, false);
            if element.download {
                self.download(href);
            }
        }
        if element.submits && element.kind != ElementKind::Field {
            self.submit(element);
        }
    }

    fn download(&mut self, href: Url) {
        let url = if href.has_host() { href } else { self.url.clone() };
        self.add_at(&url, Risk::Download, Some("downloads a file".into()), false);
    }

    fn press(&mut self, chord: &str, focus: Option<&Element>) {
        // The browser refuses a key that it does not know.
        let Some(key) = Key::parse(chord) else { return };
        let in_field = focus.is_some_and(|element| element.kind == ElementKind::Field);
        match (key.name(), focus) {
            (name, _) if NAVIGATION_KEYS.contains(&name) && (in_field || !key.is_shortcut()) => {}
            ("Enter", Some(element)) => {
                self.click(element);
                self.press_enter(element);
                if key.is_shortcut() {
                    self.add_guessed(Some(Risk::Send), true);
                }
            }
            (" ", Some(element)) if !in_field => self.click(element),
            ("Backspace" | "Delete", _) if in_field => {}
            ("Backspace" | "Delete", _) => self.add_guessed(Some(Risk::Delete), true),
            ("a", _) if in_field && key.is_shortcut() => {}
            (name, _) if in_field && !key.is_shortcut() && name.chars().count() == 1 => {
                self.check_carry("a key that the model chose")
            }
            _ => {
                self.add(Risk::Blind, "presses a key that may be a shortcut for anything".into(), focus.is_some());
                self.check_carry("a key that the model chose");
            }
        }
    }

    fn press_enter(&mut self, element: &Element) {
        let searches = matches!(element.role.as_str(), "search" | "searchbox")
            || element.label.to_lowercase().starts_with("search");
        if element.form.is_some() && (element.kind == ElementKind::Field || element.checked.is_some()) {
            self.submit(element);
            // Enter stands for the form's first button.
            let mut buttons =
                self.page.elements.iter().filter(|other| other.submits && other.kind != ElementKind::Field);
            let button = buttons.find(|button| button.form == element.form);
            self.add_guessed(button.and_then(labels::of_element), false);
            self.found.logs_in |= button.is_some_and(|button| labels::is_login(&button.label));
        } else if element.kind == ElementKind::Field && !searches {
            self.add(Risk::Submit, "presses Enter in a field, which may send it".into(), true);
            self.found.defers |= element.secret;
        }
    }

    fn submit(&mut self, element: &Element) {
        let url = element.form.as_deref().and_then(place).filter(Url::has_host).unwrap_or_else(|| self.url.clone());
        self.visit(&url, false);
        let posts = element.form_kind == Some(FormKind::Post);
        // A form that posts is judged by its request, whatever its address says.
        if !posts || changes::of_link(&url) == Some(Risk::Delete) {
            self.address(&url, false);
        }
        self.found.defers |= posts || self.is_beside_a_secret(element);
        if element.form_kind != Some(FormKind::Link) {
            let reason = format!("submits a form to {}", site(&url));
            self.add_at(&url, Risk::Submit, Some(reason), site(&url) == site(&self.url));
        }
    }

    fn is_beside_a_secret(&self, element: &Element) -> bool {
        let is_beside = |other: &Element| other.form == element.form && other.frame == element.frame;
        self.page.elements.iter().any(|other| other.secret && is_beside(other))
    }

    fn text(&mut self, text: &str, field: Option<&Element>) {
        if !self.secrets.is_empty() {
            // The user gave it for this site. Anywhere but in a login, the site might show it to others.
            let takes_one_line = field.filter(|field| field.role != "textbox");
            let logs_in = takes_one_line.is_some_and(|field| {
                field.secret || self.is_beside_a_secret(field) || labels::is_login_address(&self.url)
            });
            let reason = format!("types the secret {} into {}", self.secrets.join(" and "), site(&self.url));
            self.add_at(&self.url.clone(), Risk::Secret, (!logs_in).then_some(reason), true);
        }
        let rest = self.secrets.iter().fold(text.to_owned(), |rest, name| rest.replace(&format!("{{{{{name}}}}}"), ""));
        if !self.visited_sites.is_known_text(&rest, &self.url) {
            self.check_carry("text that you did not write");
        }
    }

    fn check_carry(&mut self, what: &str) {
        if let Some(other) = self.visited_sites.other_than(&self.url) {
            self.add(Risk::Carry, format!("{what} could carry data from {other} to {}", site(&self.url)), true);
        }
    }

    fn visit(&mut self, url: &Url, evident: bool) {
        if is_web(url) {
            let reason = (!(self.is_known)(url)).then(|| format!("{} is a new site", site(url)));
            self.add_at(url, Risk::Visit, reason, evident);
        }
    }

    fn address(&mut self, url: &Url, evident: bool) {
        if let Some(risk) = changes::of_link(url) {
            self.add_at(url, risk, Some(looks_like(risk)), evident);
        }
    }

    fn add_guessed(&mut self, risk: Option<Risk>, evident: bool) {
        if let Some(risk) = risk {
            self.add(risk, looks_like(risk), evident);
        }
    }

    fn add(&mut self, risk: Risk, reason: String, evident: bool) {
        self.add_at(&self.url.clone(), risk, Some(reason), evident);
    }

    fn add_at(&mut self, url: &Url, risk: Risk, reason: Option<String>, evident: bool) {
        if !self.found.concerns.iter().any(|other| other.is(risk) && other.url.origin() == url.origin()) {
            self.found.concerns.push(Concern { evident, ..Concern::new(Kind::Risk(risk), url, reason) });
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::protocol::Tag;

    /// Each case is the tag with the focus, an action, and its risks. `!` marks one that a plan would not show.
    fn check(frames: &[&str], cases: &[(u32, &str, &str)]) {
        let (order, search) = ("https://shop.example/order", "https://shop.example/search");
        let mut page: Observation = serde_json::from_value(json!({
            "url": "https://shop.example/", "frames": frames,
            "elements": [
                {"tag": 1, "kind": "link", "label": "Kettles", "href": "https://www.shop.example/kettles"},
                {"tag": 2, "kind": "link", "label": "Partner", "href": "https://other.example/"},
                {"tag": 3, "kind": "field", "label": "Street", "form": order, "form_kind": "post", "submits": true},
                {"tag": 4, "label": "Place order", "form": order, "form_kind": "post", "submits": true,
                 "rect": {"x": 10, "y": 10, "width": 50, "height": 20}},
                {"tag": 5, "kind": "field", "label": "Find", "form": search, "form_kind": "link", "submits": true},
                {"tag": 6, "kind": "field", "label": "Message"},
                {"tag": 7, "label": "Trash"},
                {"tag": 8, "kind": "link", "label": "Prices", "href": "https://shop.example/a.csv", "download": true},
                {"tag": 9, "kind": "field", "label": "Prize", "frame": "https://ads.example"},
                {"tag": 10, "kind": "link", "label": "Ana", "href": "https://shop.example/users/1/delete"},
                {"tag": 11, "role": "select", "label": "Action"},
                {"tag": 12, "kind": "link", "label": "×", "href": "https://shop.example/orders/1/cancel"},
                {"tag": 13, "kind": "field", "label": "Key", "secret": true, "form": "https://shop.example/in"},
                {"tag": 14, "kind": "field", "label": "Name", "form": "https://shop.example/in"},
            ],
        }))
        .unwrap();
        let mut visited_sites = Visited::default();
        visited_sites.note_message("Buy a steel kettle.");
        visited_sites.note_page(&page);
        for &(focus, line, expected) in cases {
            page.focus = Some(Tag(focus));
            let secrets = Vec::from_iter(line.contains("{{PIN}}").then(|| "PIN".into()));
            let found = assess(&Action::parse(line).unwrap(), &secrets, &page, &visited_sites, &|url| {
                site(url) == "shop.example"
            });
            let risks = found.concerns.iter().filter_map(|concern| match (&concern.kind, &concern.reason) {
                (Kind::Risk(risk), Some(_)) => {
                    Some(format!("{}{}", risk.word(), if concern.evident { "" } else { "!" }))
                }
                _ => None,
            });
            assert_eq!(risks.collect::<Vec<_>>().join(" "), expected, "{line} in {focus}");
        }
    }

    #[test]
    fn every_way_to_reach_a_control_has_its_risks() {
        check(
            &[],
            &[
                (0, "click 1", ""),
                (0, "type 5 anything submit=yes", ""),
                (0, "type 3 anything", ""),
                (0, "navigate shop.example/any?q=thing", ""),
                (3, "press Tab", ""),
                (3, "press Space", ""),
                (0, "hover 4", ""),
                (0, "click 2", "visit!"),
                (0, "click 8", "download!"),
                (0, "click 1 keys=Shift", ""),
                (0, "click 1 keys=Alt", "download!"),
                (0, "click_at 20 20 right keys=Shift", "blind pay! submit"),
                (0, "click 10", "delete!"),
                (0, "click 12", "change!"),
                (0, "navigate shop.example/logout", "change"),
                (0, "type 13 {{PIN}}", ""),
                (0, "type 14 {{PIN}}", ""),
                (0, "click 4", "pay submit"),
                (0, "type 4 x", "pay submit"),
                (0, "select 4 x", "pay submit"),
                (0, "drag 4 4", "pay submit"),
                (0, "click_at 20 20", "blind pay! submit"),
                (4, "press return", "pay! submit"),
                (4, "press Space", "pay! submit"),
                (3, "press Enter", "submit pay!"),
                (0, "type 3 x submit=yes", "submit pay!"),
                (6, "press Control+Enter", "submit send"),
                (0, "press Enter", "blind!"),
                (1, "press #", "blind"),
                (1, "press Delete", "delete"),
                (0, "drag 1 7", "delete"),
                (0, "select 11 Delete selected", "delete"),
                (0, "type 3 {{PIN}}", "secret"),
                (0, "page_tool deleteOrder {}", "blind delete"),
                (0, "upload 3 cv.pdf", "upload"),
                (0, "navigate other.example/4111", "visit carry"),
            ],
        );
    }

    #[test]
    fn an_unknown_tool_is_risky() {
        let action = Action::from(ActionKind::Other { name: "teleport", args: &serde_json::Map::new() });
        let found = assess(&action, &[], &Observation::default(), &Visited::default(), &|_| true);
        assert!(found.concerns.iter().any(|concern| concern.is(Risk::Blind)));
    }

    #[test]
    fn after_two_sites_the_models_own_text_could_carry_data() {
        check(
            &["https://ads.example"],
            &[
                (0, "type 5 steel kettle submit=yes", ""),
                (0, "navigate https://www.shop.example/kettles", ""),
                (0, "type 5 4111", "carry"),
                (0, "type 5 4111 append=yes", "carry"),
                (0, "page_tool look_up {\"q\": 4111}", "blind carry"),
                (0, "select 6 4111", "carry"),
                (0, "select 11 4111", ""),
                (0, "type 5 {{PIN}}", "secret"),
                (0, "type 5 {{PIN}} 4111", "secret carry"),
                (0, "type 5 {{4111}}", "carry"),
                (5, "press 4", "carry"),
                (5, "press Control+v", "blind carry"),
                (0, "navigate shop.example/4111", "carry"),
                (0, "type 9 4111", "visit! carry"),
                (0, "drag 1 9", "carry!"),
            ],
        );
    }
}
