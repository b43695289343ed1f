//! HTML that arrives as text, such as a search service's, as a flat list of pieces.

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};

use crate::protocol::one_line;

pub enum Piece {
    Open(StartElement),
    Close(String),
    Text(String),
}

pub struct StartElement(StartTag<()>);

impl StartElement {
    pub fn name(&self) -> String {
        text(&self.0.name)
    }

    pub fn attribute(&self, name: &str) -> Option<String> {
        self.0.attributes.get(name.as_bytes()).map(|value| text(value))
    }

    pub fn ids_and_classes(&self) -> Vec<String> {
        let values = ["id", "class"].into_iter().filter_map(|name| self.attribute(name));
        values.flat_map(|value| value.split_whitespace().map(str::to_owned).collect::<Vec<_>>()).collect()
    }
}

pub fn pieces(html: &str) -> impl Iterator<Item = Piece> {
    let mut emitter = DefaultEmitter::default();
    // Otherwise the inside of a script is taken for tags.
    emitter.naively_switch_states(true);
    Tokenizer::new_with_emitter(html, emitter).flatten().filter_map(|token| match token {
        Token::StartTag(tag) => Some(Piece::Open(StartElement(tag))),
        Token::EndTag(tag) => Some(Piece::Close(text(&tag.name))),
        Token::String(words) => Some(Piece::Text(text(&words))),
        _ => None,
    })
}

/// The words of text that may hold markup, on one line. What only looks like a tag, as in
/// `Vec<String>`, stays.
pub fn words(marked: &str) -> String {
    const INLINE: [&str; 11] = ["a", "b", "strong", "i", "em", "u", "span", "mark", "sub", "sup", "italic"];
    const BLOCKS: [&str; 9] = ["p", "br", "div", "li", "ul", "h2", "h3", "h4", "jats"];
    let mut parts = marked.split('<');
    let mut bare = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (tag, rest) = part.split_once('>').unwrap_or(("", part));
        match tag.trim_start_matches('/').split([' ', '/', ':']).next().unwrap_or_default() {
            name if INLINE.contains(&name) => bare += rest,
            name if BLOCKS.contains(&name) => bare.extend([" ", rest]),
            _ => bare.extend(["&lt;", part]),
        }
    }
    let decoded = pieces(&bare).filter_map(|piece| if let Piece::Text(text) = piece { Some(text) } else { None });
    one_line(&decoded.collect::<String>())
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_real_markup_is_removed() {
        for (marked, words) in [
            ("A <strong>kettle</strong>&#x27;s  lid &amp; base", "A kettle's lid & base"),
            ("<jats:p>One.</jats:p><p class=\"a\">Two.<br/>", "One. Two."),
            ("Vec<String>, p < 0.05, a > b, AT&T <", "Vec<String>, p < 0.05, a > b, AT&T <"),
        ] {
            assert_eq!(super::words(marked), words);
        }
    }
}
