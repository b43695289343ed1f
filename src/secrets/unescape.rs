//! Undoes URL, JSON and HTML escapes one layer at a time, keeping track of where each character came from.

/// How often text may have been encoded, as an address is inside another's query.
const MAX_LAYERS: usize = 3;

/// A character, and the bytes of the original text that it stands for.
#[derive(Clone, Copy)]
pub struct Glyph {
    pub c: char,
    pub from: usize,
    pub to: usize,
}

pub fn glyphs(text: &str) -> Vec<Glyph> {
    text.char_indices().map(|(from, c)| Glyph { c, from, to: from + c.len_utf8() }).collect()
}

/// The text, and then the text with one more layer of escapes undone for as long as there are any.
pub fn layers(text: &str) -> impl Iterator<Item = Vec<Glyph>> {
    std::iter::successors(Some(glyphs(text)), |layer| unescaped(layer)).take(MAX_LAYERS + 1)
}

fn unescaped(layer: &[Glyph]) -> Option<Vec<Glyph>> {
    let (mut plain, mut rest) = (Vec::with_capacity(layer.len()), layer);
    while let Some(first) = rest.first() {
        let (c, length) = escape(rest).unwrap_or((first.c, 1));
        plain.push(Glyph { c, from: first.from, to: rest[length - 1].to });
        rest = &rest[length..];
    }
    (plain.len() < layer.len()).then_some(plain)
}

/// The character that a URL, JSON or HTML escape at the start stands for, and the escape's length.
fn escape(glyphs: &[Glyph]) -> Option<(char, usize)> {
    if !matches!(glyphs[0].c, '%' | '\\' | '&') {
        return None;
    }
    let text: String = glyphs.iter().take(12).map(|glyph| glyph.c).take_while(char::is_ascii).collect();
    // The number in the `index`th of a run of escapes that each have `prefix` and `digits` hex digits.
    let unit = |prefix: &str, digits: usize, index: usize| {
        let length = prefix.len() + digits;
        let hex = text.get(index * length..(index + 1) * length)?.strip_prefix(prefix)?;
        hex.chars().try_fold(0, |number, c| Some(number * 16 + c.to_digit(16)? as u16))
    };
    match text.as_bytes() {
        [b'%', ..] => {
            let bytes: Vec<_> = (0..4).map_while(|index| unit("%", 2, index)).map(|byte| byte as u8).collect();
            // What is not UTF-8 is Latin-1, as old forms and `escape()` write it.
            let c = bytes.utf8_chunks().next()?.valid().chars().next();
            Some(c.map_or((bytes[0].into(), 3), |c| (c, c.len_utf8() * 3)))
        }
        [b'\\', b'u', ..] => {
            let c = char::decode_utf16((0..2).map_while(|index| unit("\\u", 4, index))).next()?.ok()?;
            Some((c, c.len_utf16() * 6))
        }
        [b'\\', b'x', ..] => Some((char::from(unit("\\x", 2, 0)? as u8), 4)),
        [b'\\', b'n' | b'r' | b't', ..] => Some((' ', 2)),
        [b'\\', sign, ..] if sign.is_ascii_punctuation() => Some((char::from(*sign), 2)),
        [b'&', ..] => {
            let (name, _) = text[1..].split_once(';')?;
            let number = name.strip_prefix('#').map(|number| match number.strip_prefix(['x', 'X']) {
                Some(hex) => u32::from_str_radix(hex, 16),
                None => number.parse(),
            });
            let named = [("amp", '&'), ("lt", '<'), ("gt", '>'), ("quot", '"'), ("apos", '\''), ("nbsp", ' ')];
            let c = match number {
                Some(number) => char::from_u32(number.ok()?)?,
                None => named.iter().find(|(known, _)| *known == name)?.1,
            };
            Some((c, name.len() + 2))
        }
        _ => None,
    }
}
