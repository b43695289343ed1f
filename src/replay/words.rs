//! Text as a set of words, so that a row still matches after its price or age has changed.

#[derive(Clone, Debug, PartialEq)]
pub struct Word {
    pub text: String,
    /// With the punctuation around it.
    pub raw: String,
    /// Its lower case, which is what is compared.
    pub key: String,
    /// A price, a count in brackets or an age, which may change while the row stays the same.
    pub is_volatile: bool,
}

pub fn words(text: &str) -> Vec<Word> {
    let raw: Vec<_> = text.split_whitespace().collect();
    let is_age = |at: usize| raw.iter().skip(at).take(3).any(|word| *word == "ago");
    let each = raw.iter().enumerate().filter_map(|(at, raw)| {
        let text = raw.trim_matches(|c: char| !c.is_alphanumeric());
        let is_volatile = is_age(at) || is_volatile(raw, text);
        (!text.is_empty()).then(|| Word {
            text: text.into(),
            raw: (*raw).into(),
            key: text.to_lowercase(),
            is_volatile,
        })
    });
    each.collect()
}

fn is_volatile(raw: &str, bare: &str) -> bool {
    // A date such as 25.12.26 has its separator twice.
    let cents = ['.', ','].into_iter().any(|mark| bare.split_once(mark).is_some_and(|(_, cents)| cents.len() == 2));
    bare.chars().all(|c| c.is_ascii_digit() || ".,:".contains(c))
        && (cents || raw.contains(['$', '€', '£', '¥']) || raw.starts_with('(') || bare.matches(':').count() == 2)
}

pub fn join<'a>(words: impl IntoIterator<Item = &'a Word>) -> String {
    words.into_iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
}

/// Whether every stable word of `part` is in `whole`.
pub fn is_subset(part: &[Word], whole: &[Word]) -> bool {
    part.iter().filter(|word| !word.is_volatile).all(|word| has(whole, word))
}

/// Whether `found` has the words of `wanted`, in any order, and no other stable ones. A `*` allows others.
pub fn matches(wanted: &str, found: &[Word]) -> bool {
    let (open, wanted) = (wanted.split_whitespace().any(|word| word == "*"), words(wanted));
    wanted.iter().all(|word| has(found, word)) && (open || is_subset(found, &wanted))
}

fn has(words: &[Word], word: &Word) -> bool {
    words.iter().any(|other| other.key == word.key)
}
