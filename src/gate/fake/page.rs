//! A page of the fake browser, built line by line. Elements are tagged from 1 in the order in which they are added.

use std::time::Duration;

use crate::protocol::{Element, ElementKind, FormKind, Span, Tag};

/// Its addresses may be relative.
#[derive(Clone, Default)]
pub struct FakePage {
    pub(super) title: String,
    pub(super) lines: Vec<Vec<Span>>,
    pub(super) elements: Vec<(Element, Script)>,
    pub(super) load_time: Duration,
    pub(super) redirect: Option<String>,
}

/// What a click does, beyond following a link or submitting a form.
#[derive(Clone)]
pub(super) enum Script {
    None,
    Send { method: String, address: String },
    Show(String),
}

impl FakePage {
    pub fn new(title: &str) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    /// Its server sends the browser on to `address`.
    pub fn redirect(address: &str) -> Self {
        Self { redirect: Some(address.into()), ..Self::default() }
    }

    pub fn text(mut self, text: &str) -> Self {
        self.lines.push(vec![Span::Text(text.into())]);
        self
    }

    pub fn link(self, label: &str, address: &str) -> Self {
        self.element(Element { href: Some(address.into()), ..element(ElementKind::Link, "link", label) })
    }

    /// A click on it does nothing.
    pub fn button(self, label: &str) -> Self {
        self.element(button(label))
    }

    /// A click on it makes a script send a request.
    pub fn button_sending(self, label: &str, method: &str, address: &str) -> Self {
        self.add(button(label), Script::Send { method: method.into(), address: address.into() })
    }

    /// Each click on it adds a line of text.
    pub fn button_showing(self, label: &str, text: &str) -> Self {
        self.add(button(label), Script::Show(text.into()))
    }

    pub fn field(self, label: &str) -> Self {
        self.element(field(label))
    }

    /// Fields, which are sent under their labels, and then a button that posts them to `address`.
    pub fn form(self, address: &str, fields: &[&str], submit: &str) -> Self {
        fields.iter().map(|label| field(label)).chain([button(submit)]).fold(self, |page, element| {
            page.element(Element {
                form: Some(address.into()),
                form_kind: Some(FormKind::Post),
                submits: true,
                ..element
            })
        })
    }

    /// Any other element. Its tag is set here.
    pub fn element(self, element: Element) -> Self {
        self.add(element, Script::None)
    }

    /// The action that opens it takes this long, after its request has left.
    pub fn slow(self, load_time: Duration) -> Self {
        Self { load_time, ..self }
    }

    fn add(mut self, element: Element, script: Script) -> Self {
        let tag = Tag(self.elements.len() as u32 + 1);
        self.lines.push(vec![Span::Tag(tag), Span::Text(element.label.clone())]);
        self.elements.push((Element { tag, ..element }, script));
        self
    }
}

fn element(kind: ElementKind, role: &str, label: &str) -> Element {
    Element { kind, role: role.into(), label: label.into(), ..Element::default() }
}

fn button(label: &str) -> Element {
    element(ElementKind::Control, "button", label)
}

fn field(label: &str) -> Element {
    element(ElementKind::Field, "text", label)
}
