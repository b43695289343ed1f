//! The words that a user or a site has said, which a model may repeat without bringing anything new.

use std::{
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
};

/// All is forgotten past this many, which only means more asking.
const MAX_ENTRIES: usize = 400_000;
/// A text may begin a new phrase once in this many words. Free to pick and arrange single words, a
/// model could spell anything.
const WORDS_PER_PHRASE: usize = 4;

/// Hashes of each word, and of each two words in a row.
#[derive(Default)]
pub struct Phrases(HashSet<u64>);

impl Phrases {
    pub fn learn(&mut self, text: &str) {
        if self.0.len() > MAX_ENTRIES {
            self.0.clear();
        }
        let words = words(text);
        self.0.extend(words.chunks(1).chain(words.windows(2)).map(hash));
    }

    /// Whether `text` is a few phrases of `sources`.
    pub fn cover(sources: &[&Self], text: &str) -> bool {
        let words = words(text);
        let is_known = |run: &[String]| sources.iter().any(|source| source.0.contains(&hash(run)));
        let kept: usize = words.iter().map(|word| word.chars().count() + 3).sum();
        // What `words` drops could carry data too.
        text.chars().count() <= kept
            && words.chunks(1).all(is_known)
            && words.windows(2).filter(|pair| !is_known(pair)).count() <= words.len() / WORDS_PER_PHRASE
    }
}

/// In lower case, without the punctuation around them. Punctuation that stands alone is a word.
fn words(text: &str) -> Vec<String> {
    let pieces = text.split(|c: char| c.is_whitespace() || ",;|\"".contains(c)).filter(|piece| !piece.is_empty());
    let bare = |piece: &str| match piece.trim_matches(|c: char| !c.is_alphanumeric()) {
        "" => piece.to_owned(),
        word => word.to_lowercase(),
    };
    pieces.map(bare).collect()
}

fn hash(run: &[String]) -> u64 {
    let mut hasher = DefaultHasher::new();
    run.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(text: &str) -> Phrases {
        let mut phrases = Phrases::default();
        phrases.learn(text);
        phrases
    }

    #[test]
    fn a_sites_sentence_can_be_joined_to_the_users() {
        let (site, user) = (of("The office opens at nine on weekdays."), of("Add \"It is closed on holidays.\""));
        assert!(Phrases::cover(&[&site, &user], "The office opens at nine on weekdays. It is closed on holidays."));
    }

    #[test]
    fn a_cell_of_a_pasted_table_is_a_phrase() {
        assert!(Phrases::cover(&[&of("name,mail\nAna Lee,ana@a.example")], "ana@a.example"));
    }

    #[test]
    fn known_words_in_a_new_order_are_no_phrase() {
        assert!(!Phrases::cover(&[&of("0 1 2 3 4 5 6 7 8 9")], "4 1 1 1 9 0 2 2"));
    }
}
