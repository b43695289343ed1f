//! A long text in the numbered parts that `read` gives.

use super::escape_tags;

/// About 3,000 tokens of English.
const PART_BYTES: usize = 12_000;

#[derive(Debug, thiserror::Error)]
#[error("it has only {0} parts")]
pub struct NoSuchPart(usize);

/// Part `number` of `text`, counted from 1, under a heading that calls the text "the `what`".
pub fn part_of(text: &str, number: usize, what: &str) -> Result<String, NoSuchPart> {
    let parts = split(text);
    let part = escape_tags(parts.get(number - 1).ok_or(NoSuchPart(parts.len()))?);
    Ok(match parts.len() {
        1 => format!("The {what}:\n{part}"),
        count => format!("Part {number} of {count} of the {what}:\n{part}"),
    })
}

/// Cuts text into parts, at a paragraph's end where one is near, else at a line's or a word's.
fn split(mut text: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    while text.len() > PART_BYTES {
        let most = &text[..text.floor_char_boundary(PART_BYTES)];
        let end = ["\n\n", "\n", " "].iter().find_map(|gap| most.rfind(gap).filter(|&at| at > PART_BYTES / 2));
        let (part, rest) = text.split_at(end.unwrap_or(most.len()));
        parts.push(part);
        text = rest.trim_start_matches('\n');
    }
    parts.push(text);
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_end_at_paragraphs() {
        let paragraph = "word ".repeat(1000);
        let text = [paragraph.as_str(); 5].join("\n\n");
        assert_eq!(split(&text).iter().map(|part| part.len()).collect::<Vec<_>>(), [10_002, 10_002, 5000]);
    }

    #[test]
    fn text_without_breaks_is_split_losslessly() {
        let unbroken = "東".repeat(9000);
        assert_eq!(split(&unbroken).concat(), unbroken);
    }
}
