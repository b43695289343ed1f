//! Reads what a request, an address or a label says that it does. These are pure functions with no state or settings.

pub mod analytics;
pub mod changed_fields;
pub mod changes;
mod field_labels;
pub mod fields;
pub mod graphql;
pub mod labels;
pub mod operation;
pub mod resend;
pub mod same_request;

/// Whether a list of words, separated by spaces, has this one.
fn in_list(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// In lower case, split at anything but letters and digits, and before the capitals of `camelCase`.
pub fn identifier_words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for c in text.chars() {
        spaced.extend((after_lower && c.is_uppercase()).then_some(' '));
        spaced.extend(c.to_lowercase().map(|c| if c.is_alphanumeric() { c } else { ' ' }));
        after_lower = c.is_lowercase();
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
