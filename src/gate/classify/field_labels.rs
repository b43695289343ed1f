//! Matches a request's fields with the page's controls, to give each its label and the value that it replaces.
//!
//! A value always comes from the request. A field that matches no control for certain gets no label, and so is shown
//! as it is sent.

use std::collections::{HashMap, HashSet};

use url::Url;

use super::fields::is_password;
use crate::{
    gate::browser::{Control, ControlKind, Request, RequestKind},
    protocol::LabelledField,
};

/// A control, and all that the request holds for it. Nothing here is masked or cut.
pub struct MatchedField<'a> {
    control: &'a Control,
    name: String,
    values: Vec<&'a str>,
    /// The place of its first value among the request's fields.
    pub position: Option<usize>,
    is_json: bool,
}

/// The values that a request has under one name.
struct SentField<'a> {
    name: &'a str,
    values: Vec<&'a str>,
    position: usize,
}

/// In the order of the page.
pub fn matched<'a>(request: &'a Request, fields: &'a [(String, String)]) -> Vec<MatchedField<'a>> {
    let controls = &*request.controls;
    if controls.is_empty() {
        return Vec::new();
    }
    let is_json = matches!(request.body.trim_ascii_start().first(), Some(b'{' | b'['));
    let mut found: Vec<Option<MatchedField>> = controls.iter().map(|_| None).collect();
    let pair = |index: usize, sent: &SentField<'a>, values: Vec<&'a str>| {
        let (name, position) = (sent.name.into(), Some(sent.position));
        Some(MatchedField { control: &controls[index], name, values, position, is_json })
    };
    let mut rest = by_name(fields, is_json);

    let mut named = HashMap::<_, Vec<_>>::new();
    controls.iter().enumerate().for_each(|(index, control)| named.entry(&*control.name).or_default().push(index));
    rest.retain(|sent| {
        let Some(indexes) = named.get(sent.name) else { return true };
        let sends_one = |index: &usize| matches!(controls[*index].kind, ControlKind::Text | ControlKind::List);
        let edited =
            indexes.iter().filter(|index| is_edited(&controls[**index]) && controls[**index].current == sent.values);
        if let Some(index) = only(indexes.iter()) {
            found[*index] = pair(*index, sent, sent.values.clone());
        } else if indexes.len() == sent.values.len() && indexes.iter().all(sends_one) {
            indexes.iter().zip(&sent.values).for_each(|(index, value)| found[*index] = pair(*index, sent, vec![value]));
        } else if let Some(index) = only(edited) {
            found[*index] = pair(*index, sent, sent.values.clone());
        }
        false
    });

    // A script names its fields in its own way. Such a match counts only if neither side has another.
    let by_spelling = |control: &Control| [&control.name, &control.id].map(|name| last_word(name)).into();
    let by_value = |control: &Control| match control.kind {
        ControlKind::Checkbox => Vec::new(),
        _ => Vec::from_iter(is_edited(control).then(|| control.current.join("\0"))),
    };
    type Keys<'k> = (&'k dyn Fn(&Control) -> Vec<String>, fn(&SentField) -> String);
    let ways: [Keys; 2] = [(&by_spelling, |sent| last_word(sent.name)), (&by_value, |sent| sent.values.join("\0"))];
    for (keys_of_control, key_of_sent) in ways.into_iter().filter(|_| !is_submission(request)) {
        let mut candidates = HashMap::<String, (HashSet<usize>, Vec<&SentField>)>::new();
        for (index, control) in controls.iter().enumerate().filter(|(index, _)| found[*index].is_none()) {
            keys_of_control(control).into_iter().for_each(|key| _ = candidates.entry(key).or_default().0.insert(index));
        }
        rest.iter().for_each(|sent| candidates.entry(key_of_sent(sent)).or_default().1.push(sent));
        let mut used = HashSet::new();
        for sent in &rest {
            let key = key_of_sent(sent);
            if let (indexes, [_]) = (&candidates[&key].0, candidates[&key].1.as_slice())
                && let Some(index) = only(indexes.iter()).filter(|index| !key.is_empty() && found[**index].is_none())
            {
                found[*index] = pair(*index, sent, sent.values.clone());
                used.insert(sent.position);
            }
        }
        rest.retain(|sent| !used.contains(&sent.position));
    }

    let sent_names: HashSet<_> = fields.iter().map(|(name, _)| name.as_str()).collect();
    let whole_forms = if is_json { HashSet::new() } else { whole_forms(request, &sent_names) };
    let unsent = |control: &'a Control| {
        let is_off = matches!(control.kind, ControlKind::Checkbox | ControlKind::Choices)
            && whole_forms.contains(&control.form)
            && !control.name.is_empty()
            && !sent_names.contains(&*control.name);
        is_off.then(|| MatchedField {
            control,
            name: control.name.clone(),
            values: Vec::new(),
            position: None,
            is_json,
        })
    };
    found.into_iter().zip(controls).filter_map(|(found, control)| found.or_else(|| unsent(control))).collect()
}

/// The forms that the request sends whole, so that a box which it lacks is off. A script may send only what changed.
fn whole_forms(request: &Request, sent_names: &HashSet<&str>) -> HashSet<u32> {
    let is_whole = |form: &u32| {
        let controls = || request.controls.iter().filter(|control| control.form == *form);
        let is_sent = |control: &Control| sent_names.contains(&*control.name);
        let goes_there =
            |control: &Control| Url::parse(&control.action).is_ok_and(|url| url.path() == request.url.path());
        let mut always_sent =
            controls().filter(|control| matches!(control.kind, ControlKind::Text | ControlKind::List));
        let is_addressed = request.method != "GET" && controls().next().is_some_and(goes_there);
        (is_addressed || controls().any(is_sent)) && (is_submission(request) || always_sent.all(is_sent))
    };
    let forms: HashSet<_> = request.controls.iter().map(|control| control.form).filter(|form| *form != 0).collect();
    forms.into_iter().filter(is_whole).collect()
}

/// The browser itself put its fields together, under the names of the controls.
fn is_submission(request: &Request) -> bool {
    matches!(request.purpose, RequestKind::Page | RequestKind::Frame)
}

/// The items of a JSON list count as values of one name.
fn by_name(fields: &[(String, String)], is_json: bool) -> Vec<SentField<'_>> {
    let (mut sent, mut places) = (Vec::new(), HashMap::new());
    for (position, (name, value)) in fields.iter().enumerate() {
        let list = name.rsplit_once('.').filter(|(_, index)| is_json && index.parse::<usize>().is_ok());
        let name = list.map_or(name.as_str(), |(list, _)| list);
        let place = *places.entry(name).or_insert_with(|| {
            sent.push(SentField { name, values: Vec::new(), position });
            sent.len() - 1
        });
        sent[place].values.push(value);
    }
    sent
}

/// `unitprice` for both `item[unit_price]` and `data.unitPrice`.
fn last_word(name: &str) -> String {
    let last = name.rsplit(['.', '[', ']']).find(|part| !part.is_empty()).unwrap_or_default();
    last.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
}

fn is_edited(control: &Control) -> bool {
    control.current != control.loaded
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

impl MatchedField<'_> {
    pub fn secret_name(&self) -> Option<&str> {
        (self.control.kind == ControlKind::Secret || is_password(&self.name)).then_some(&self.name)
    }

    /// `hide` gives what is shown for a secret's value.
    pub fn labelled(&self, hide: &dyn Fn(&str) -> String) -> LabelledField {
        let loaded: Vec<_> = self.control.loaded.iter().map(String::as_str).collect();
        let (value, old) =
            if self.secret_name().is_some() && matches!(self.control.kind, ControlKind::Text | ControlKind::Secret) {
                let (sent, was_filled) = (self.values.concat(), !loaded.concat().is_empty());
                let old = if was_filled { "(hidden)" } else { "" };
                (hide(&sent), (was_filled || !sent.is_empty()).then(|| old.into()))
            } else {
                let (value, old) = (self.in_words(&self.values), self.in_words(&loaded));
                let is_same = match self.control.kind {
                    ControlKind::Checkbox => self.is_on(&self.values).is_some() && value == old,
                    _ => self.comparable(&self.values) == self.comparable(&loaded),
                };
                (value, (!is_same).then_some(old))
            };
        LabelledField { name: self.name.clone(), label: self.control.label.clone(), value, old }
    }

    fn in_words(&self, values: &[&str]) -> String {
        if let Some(is_on) = self.is_on(values).filter(|_| self.control.kind == ControlKind::Checkbox) {
            return if is_on { "yes" } else { "no" }.into();
        }
        let option = |value: &str| self.control.options.iter().find(|(known, name)| known == value && !name.is_empty());
        let is_blank = |value: &str| value.is_empty() && self.control.kind == ControlKind::Choices;
        let words = values.iter().filter(|value| !is_blank(value));
        words.map(|value| option(value).map_or(*value, |(_, name)| name)).collect::<Vec<_>>().join(", ")
    }

    /// Many forms send a hidden field for "off" before the box's own value.
    fn is_on(&self, values: &[&str]) -> Option<bool> {
        let state = |value: &&str| match value.to_lowercase().as_str() {
            _ if self.control.options.iter().any(|(own, _)| own == value) => Some(true),
            "true" | "1" | "on" | "yes" => Some(true),
            "false" | "0" | "off" | "no" | "" => Some(false),
            _ => None,
        };
        values.iter().map(state).try_fold(false, |is_on, state| Some(is_on | state?))
    }

    /// Without the differences that come from how a value is sent.
    fn comparable(&self, values: &[&str]) -> Vec<String> {
        let plain = |value: &&str| match *value {
            "null" if self.is_json => String::new(),
            // JSON writes 12.50 as 12.5.
            decimal
                if self.is_json
                    && decimal.contains('.')
                    && decimal.parse::<f64>().is_ok()
                    && !decimal.contains(['e', 'E']) =>
            {
                decimal.trim_end_matches('0').trim_end_matches('.').into()
            }
            text => text.replace("\r\n", "\n").trim_end_matches('\n').into(),
        };
        let mut values: Vec<_> = values.iter().map(plain).filter(|value| !value.is_empty()).collect();
        values.sort();
        values
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{super::fields::describe, *};

    fn form() -> Value {
        json!([
            {"name": "unit_price", "label": "Price", "loaded": ["12.00"], "current": ["12.96"]},
            {"name": "note", "label": "Note", "loaded": ["a\nb"], "current": ["a\nb"]},
            {"name": "supplier", "label": "Supplier", "kind": "list", "loaded": ["3"], "current": ["7"],
             "options": [["3", "Acme"], ["7", "Bolt"]]},
            {"name": "active", "label": "Active", "kind": "checkbox", "loaded": ["on"], "options": [["on", "yes"]]},
        ])
    }

    /// A body that begins with a brace is a script's JSON, and any other a submitted form.
    fn shown(mut controls: Value, body: &str) -> String {
        controls.as_array_mut().unwrap().iter_mut().for_each(|control| control["form"] = 1.into());
        let kind = if body.starts_with('{') { RequestKind::Data } else { RequestKind::Page };
        let request = Request {
            content_type: "application/x-www-form-urlencoded".into(),
            body: body.into(),
            controls: serde_json::from_value::<Vec<Control>>(controls).unwrap().into(),
            ..Request::new("POST", "https://a.example/save".parse().unwrap(), kind)
        };
        let line = |field: LabelledField| match field.old {
            Some(old) => format!("{}: {old} → {}", field.label, field.value),
            None => format!("{} = {}", field.label, field.value),
        };
        let labelled = describe(&request, &|text| text.replace("hunter2", "{{KEY}}")).labelled;
        labelled.into_iter().map(line).collect::<Vec<_>>().join("; ")
    }

    #[test]
    fn a_form_is_shown_as_its_changes() {
        assert_eq!(
            shown(form(), "csrf=x&unit_price=12.96&note=a%0D%0Ab&supplier=7"),
            "Price: 12.00 → 12.96; Note = a ⏎ b; Supplier: Acme → Bolt; Active: yes → no"
        );
    }

    #[test]
    fn a_value_is_the_requests_whatever_the_page_showed() {
        assert_eq!(
            shown(form(), "unit_price=12.00&unit_price=0&note=other&supplier=9&active=maybe"),
            "Price: 12.00 → 12.00, 0; Note: a ⏎ b → other; Supplier: Acme → 9; Active: yes → maybe"
        );
    }

    #[test]
    fn a_request_of_something_else_turns_no_box_off() {
        assert_eq!(shown(form(), "delete=1"), "");
        assert_eq!(shown(form(), r#"{"note": "c"}"#), "Note: a ⏎ b → c");
    }

    #[test]
    fn a_hidden_field_for_off_does_not_hide_a_tick() {
        assert_eq!(shown(form(), "active=0&active=on"), "Active = yes");
    }

    #[test]
    fn json_is_matched_by_name_or_else_by_an_edited_value() {
        let body = r#"{"item": {"unitPrice": 12, "vendorId": 7, "active": false, "other": "a\nb"}}"#;
        assert_eq!(shown(form(), body), "Price = 12; Supplier: Acme → Bolt; Active: yes → no");
    }

    #[test]
    fn a_doubtful_match_gets_no_label() {
        assert_eq!(shown(form(), r#"{"a": {"note": "x"}, "b": {"note": "y"}, "c": 7, "d": 7}"#), "");
    }

    #[test]
    fn fields_of_one_name_are_matched_in_order() {
        let row = |name: &str| json!({"name": "qty[]", "label": name, "loaded": ["1"], "current": ["1"]});
        assert_eq!(shown(json!([row("Tea"), row("Jam")]), "qty[]=1&qty[]=4"), "Tea = 1; Jam: 1 → 4");
    }

    #[test]
    fn a_change_past_the_shown_fields_is_still_labelled() {
        let body: String = (0..150).map(|number| format!("f{number}=1&")).collect();
        assert_eq!(shown(form(), &(body + "unit_price=1&supplier=3&active=on")), "Price: 12.00 → 1");
    }

    #[test]
    fn secrets_stay_hidden_and_page_text_is_printable() {
        let controls = json!([
            {"name": "number", "label": "Card\u{1b}", "kind": "secret"},
            {"name": "pwd", "label": "Key", "loaded": ["before"]},
            {"name": "note", "label": "Note", "loaded": ["was hunter2"]},
        ]);
        assert_eq!(
            shown(controls, "number=4111&pwd=after&note=hunter2"),
            "Card:  → (hidden, 4 characters); Key: (hidden) → (hidden, 5 characters); Note: was {{KEY}} → {{KEY}}"
        );
    }
}
