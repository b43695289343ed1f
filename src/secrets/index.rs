//! Finds secrets in text, however a page has encoded, spaced or cut them.
//!
//! Text and values are both reduced to their letters and digits in lower case, which sees through
//! spacing, Markdown and most quoting. Escapes are undone layer by layer, and each layer is searched.

use std::{ops::Range, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};

use super::unescape::{Glyph, glyphs, layers};

/// With fewer letters and digits than this, a value would turn up in ordinary text. Its punctuation
/// must then match too, and it must not run on into a longer word or number.
const MIN_DISTINCTIVE_LENGTH: usize = 6;
/// How much of a value counts as the value where it stands beside a mark of cutting, and where it
/// stands at a line's edge. Any less would let a page guess a secret letter by letter.
const MIN_MATCH_AT_CUT: usize = 4;
const MIN_MATCH_AT_LINE_EDGE: usize = 10;

/// Words after which an ordinary value is taken for a secret.
const LABELS: [&str; 10] = ["password", "passcode", "pass", "pwd", "pin", "cvc", "cvv", "csc", "code", "otp"];
/// How many characters on each side of an ordinary value tell where the user gave it.
const CONTEXT: usize = 30;

/// A place in a text, and the placeholder of the secret there.
pub type Hit = (Range<usize>, Arc<str>);

#[derive(Clone, Default)]
pub struct SecretIndex {
    needles: Vec<Needle>,
    /// Placeholders and site names. They are never masked, even if they contain a value, since the model needs them.
    exempt: Vec<String>,
}

#[derive(Clone, PartialEq)]
struct Needle {
    placeholder: Arc<str>,
    key: String,
    form: EncodedForm,
}

#[derive(Clone, PartialEq)]
enum EncodedForm {
    /// The key is its letters and digits, and these are the signs around them.
    Loose { before: String, after: String },
    /// The key is all but its white space.
    Strict,
    /// The key is the value as it is, right after one of `LABELS`.
    Labelled,
    /// The key is the value as it is, between these. If both are empty, it is the whole text.
    Between { before: String, after: String },
}

/// The characters of a layer that count, in lower case, and the glyph behind each byte.
struct Folded {
    text: String,
    glyphs: Vec<u32>,
}

impl SecretIndex {
    pub fn len(&self) -> usize {
        self.needles.len()
    }

    /// A copy without the secrets whose placeholders begin with `prefix`.
    pub fn without(&self, prefix: &str) -> Self {
        let mut copy = self.clone();
        copy.needles.retain(|needle| !needle.placeholder.starts_with(prefix));
        copy
    }

    /// A quick test for much text. It misses a value that is cut short or whose letters are escaped.
    pub fn may_be_in(&self, text: &str) -> bool {
        let letters = |text: &str| {
            text.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| char::from(byte.to_ascii_lowercase())).collect()
        };
        let text: String = letters(text);
        self.needles.iter().any(|needle| text.contains(&letters(&needle.key)))
    }

    pub fn longest(&self) -> Option<usize> {
        self.needles.iter().map(|needle| needle.key.len()).max()
    }

    pub fn exempt(&mut self, text: String) {
        if !self.exempt.contains(&text) {
            self.exempt.push(text);
        }
    }

    pub fn add(&mut self, placeholder: &str, value: &str) {
        let mut forms: Vec<String> = layers(value).map(|layer| layer.iter().map(|glyph| glyph.c).collect()).collect();
        let encoded = (0..3).map(|offset| base64_within(value, offset));
        let hex: String = value.bytes().map(|byte| format!("{byte:02x}")).collect();
        forms.extend(encoded.chain([hex]).filter(|form| form.len() >= 8));
        for form in forms {
            let form = form.trim();
            let glyphs = glyphs(form);
            let letters = fold(&glyphs, char::is_alphanumeric).text;
            let (key, form) = if letters.chars().count() >= MIN_DISTINCTIVE_LENGTH {
                let before = form.chars().take_while(|c| !c.is_alphanumeric()).collect();
                let after = form.rsplit(char::is_alphanumeric).next().unwrap_or_default().to_owned();
                (letters, EncodedForm::Loose { before, after })
            } else {
                (fold(&glyphs, is_visible).text, EncodedForm::Strict)
            };
            self.push(placeholder, key, form);
        }
    }

    /// For a value that is also ordinary text: finds it after a label, and as it stands in the user's `messages`.
    pub fn add_in_context(&mut self, placeholder: &str, value: &str, messages: &[String]) {
        self.push(placeholder, value.into(), EncodedForm::Labelled);
        for message in messages.iter().map(|message| message.trim()) {
            // "123 Main Street, CVC 123" gives it once.
            if exact(message, value).any(|place| is_labelled(&message[..place.start])) {
                continue;
            }
            for place in exact(message, value) {
                let (before, after) = (&message[..place.start], &message[place.end..]);
                let before = &before[before.char_indices().nth_back(CONTEXT).map_or(0, |(at, _)| at)..];
                let after = after.chars().take(CONTEXT).collect();
                self.push(placeholder, value.into(), EncodedForm::Between { before: before.into(), after });
            }
            if message == value {
                // This is how a model is told an answer.
                self.push(
                    placeholder,
                    value.into(),
                    EncodedForm::Between { before: "answers: ".into(), after: String::new() },
                );
            }
        }
    }

    /// Finds a value that is all of a text, as in an action's argument or a request's field.
    pub fn add_alone(&mut self, placeholder: &str, value: &str) {
        self.push(placeholder, value.into(), EncodedForm::Between { before: String::new(), after: String::new() });
    }

    fn push(&mut self, placeholder: &str, key: String, form: EncodedForm) {
        let needle = Needle { placeholder: placeholder.into(), key, form };
        if needle.key.chars().count() >= *super::LENGTHS.start() && !self.needles.contains(&needle) {
            self.needles.push(needle);
        }
    }

    /// Sorted and disjoint. Overlapping hits are merged under the placeholder of the first and longest.
    pub fn find(&self, text: &str) -> Vec<Hit> {
        let mut hits = Vec::new();
        if self.needles.is_empty() {
            return hits;
        }
        for needle in &self.needles {
            let fits = |place: &Range<usize>| match &needle.form {
                EncodedForm::Labelled => is_labelled(&text[..place.start]),
                EncodedForm::Between { before, after } if before.is_empty() && after.is_empty() => {
                    text.trim() == needle.key
                }
                EncodedForm::Between { before, after } => {
                    text[..place.start].ends_with(before) && text[place.end..].starts_with(after)
                }
                EncodedForm::Loose { .. } | EncodedForm::Strict => false,
            };
            hits.extend(exact(text, &needle.key).filter(fits).map(|place| (place, needle.placeholder.clone())));
        }
        for layer in layers(text) {
            let letters = fold(&layer, char::is_alphanumeric);
            let visible =
                self.needles.iter().any(|needle| needle.form == EncodedForm::Strict).then(|| fold(&layer, is_visible));
            let breaks = breaks(&layer, &letters);
            for needle in &self.needles {
                let places = match (&needle.form, &visible) {
                    (EncodedForm::Loose { before, after }, _) => {
                        let places =
                            letters.find_ranges(&needle.key).chain(letters.truncated_matches(&needle.key, &breaks));
                        places.map(|place| widened(&layer, place, before, after)).collect()
                    }
                    (EncodedForm::Strict, Some(visible)) => {
                        visible.find_ranges(&needle.key).filter(|at| stands_alone(&layer, at)).collect()
                    }
                    _ => Vec::new(),
                };
                let bytes = places.into_iter().map(|place| layer[place.start].from..layer[place.end - 1].to);
                hits.extend(bytes.map(|bytes| (bytes, needle.placeholder.clone())));
            }
        }
        hits.retain(|(place, _)| !self.is_exempt(text, place));
        hits.sort_by_key(|(place, _)| (place.start, std::cmp::Reverse(place.end)));
        hits.dedup_by(|(next, _), (kept, _)| {
            let overlaps = next.start < kept.end;
            kept.end = if overlaps { kept.end.max(next.end) } else { kept.end };
            overlaps
        });
        hits
    }

    fn is_exempt(&self, text: &str, place: &Range<usize>) -> bool {
        self.exempt.iter().any(|exempt| {
            let mut starts = place.end.saturating_sub(exempt.len())..=place.start;
            starts.any(|start| text.as_bytes()[start..].starts_with(exempt.as_bytes()))
        })
    }
}

impl Folded {
    /// The glyphs of each occurrence of `key`, also where they overlap, as 1111 does in "1 1111".
    fn find_ranges<'a>(&'a self, key: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let from = move |at: usize| self.text[at..].find(key).map(|found| at + found);
        let starts = std::iter::successors(from(0), move |start| from(self.text.ceil_char_boundary(start + 1)));
        starts.map(|start| self.span(start..start + key.len()))
    }

    /// The glyphs of each start of `key` that ends at a break, and of each end that starts at one.
    fn truncated_matches<'a>(
        &'a self,
        key: &'a str,
        breaks: &'a [(usize, usize)],
    ) -> impl Iterator<Item = Range<usize>> + 'a {
        breaks.iter().flat_map(move |&(at, least)| {
            let (before, after) = self.text.split_at(at);
            let cuts = || key.char_indices().map(|(cut, _)| cut);
            let start = cuts().skip(least).filter(|&cut| before.ends_with(&key[..cut])).last();
            let end = cuts().rev().skip(least - 1).filter(|&cut| after.starts_with(&key[cut..])).last();
            let places = [start.map(|cut| at - cut..at), end.map(|cut| at..at + key.len() - cut)];
            places.into_iter().flatten().map(|bytes| self.span(bytes))
        })
    }

    fn span(&self, bytes: Range<usize>) -> Range<usize> {
        self.glyphs[bytes.start] as usize..self.glyphs[bytes.end - 1] as usize + 1
    }
}

/// Where `value` stands as it is, and not within a longer word or number.
fn exact<'a>(text: &'a str, value: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    text.match_indices(value).map(|(at, _)| at..at + value.len()).filter(|place| {
        !text[..place.start].ends_with(char::is_alphanumeric) && !text[place.end..].starts_with(char::is_alphanumeric)
    })
}

/// Whether `before` ends like `PIN: `, `cvc=` or `password is "`.
fn is_labelled(before: &str) -> bool {
    const BETWEEN: [char; 7] = [' ', ':', '=', '"', '\'', '`', '\\'];
    let before = before.trim_end_matches(BETWEEN);
    let before = before.strip_suffix(" is").unwrap_or(before);
    let word = before.rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
    LABELS.iter().any(|label| label.eq_ignore_ascii_case(word))
}

/// Where in `letters` the text may have been cut, each with how much of a value counts there.
fn breaks(layer: &[Glyph], letters: &Folded) -> Vec<(usize, usize)> {
    // A field's long value ends in `" (+12 characters)`.
    let starts =
        |index: usize, mark: &str| layer[index..].iter().map(|glyph| glyph.c).take(mark.len()).eq(mark.chars());
    let marks = layer.iter().enumerate().filter_map(|(index, glyph)| match glyph.c {
        '…' => Some((index, MIN_MATCH_AT_CUT)),
        '"' if starts(index, "\" (+") => Some((index, MIN_MATCH_AT_CUT)),
        '\n' => Some((index, MIN_MATCH_AT_LINE_EDGE)),
        _ => None,
    });
    let all = marks.chain([(0, MIN_MATCH_AT_LINE_EDGE), (layer.len(), MIN_MATCH_AT_LINE_EDGE)]);
    all.map(|(index, least)| (letters.glyphs.partition_point(|&glyph| (glyph as usize) < index), least)).collect()
}

/// Extends a hit over the punctuation that stands before and after the value's letters.
fn widened(layer: &[Glyph], place: Range<usize>, before: &str, after: &str) -> Range<usize> {
    let same = |(glyph, c): &(&Glyph, char)| glyph.c == *c;
    let left = layer[..place.start].iter().rev().zip(before.chars().rev()).take_while(same).count();
    let right = layer[place.end..].iter().zip(after.chars()).take_while(same).count();
    place.start - left..place.end + right
}

fn stands_alone(layer: &[Glyph], place: &Range<usize>) -> bool {
    let runs_on = |inside: usize, outside: Option<usize>| {
        let (inside, outside) = (layer[inside].c, outside.and_then(|at| layer.get(at)).map_or(' ', |glyph| glyph.c));
        (inside.is_numeric() && outside.is_numeric()) || (inside.is_alphabetic() && outside.is_alphabetic())
    };
    !runs_on(place.start, place.start.checked_sub(1)) && !runs_on(place.end - 1, Some(place.end))
}

/// Whether a character is visible. `+` is not, since forms encode a space that way.
fn is_visible(c: char) -> bool {
    !c.is_whitespace() && c != '+' && !crate::protocol::printable(c.encode_utf8(&mut [0; 4])).is_empty()
}

fn fold(layer: &[Glyph], counts: fn(char) -> bool) -> Folded {
    let mut folded = Folded { text: String::with_capacity(layer.len()), glyphs: Vec::with_capacity(layer.len()) };
    for (glyph, index) in layer.iter().zip(0..).filter(|(glyph, _)| counts(glyph.c)) {
        if glyph.c.is_ascii() {
            folded.text.push(glyph.c.to_ascii_lowercase());
        } else {
            // By way of upper case, so that "ß" and "SS" agree.
            folded.text.extend(glyph.c.to_uppercase().flat_map(char::to_lowercase));
        }
        folded.glyphs.resize(folded.text.len(), index);
    }
    folded
}

/// The base64 characters that depend on `value` alone, when it starts `offset` bytes into a group.
fn base64_within(value: &str, offset: usize) -> String {
    let encoded = BASE64_STANDARD_NO_PAD.encode([&[0; 2][..offset], value.as_bytes()].concat());
    encoded.get((offset * 4).div_ceil(3)..(offset + value.len()) * 4 / 3).unwrap_or_default().to_owned()
}
