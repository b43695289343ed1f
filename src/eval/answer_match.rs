//! Whether an answer contains some words, as a person would read both.

/// Letter case, spacing and Markdown's emphasis do not count. The match must begin and end where a word or a number
/// does, and `1,200.50` is the same number as `1200.5`.
pub fn contains_words(answer: &str, wanted: &str) -> bool {
    let (answer, edges) = joined(answer);
    let (wanted, _) = joined(wanted);
    let is_edge = |at: usize| edges.binary_search(&at).is_ok();
    !wanted.is_empty() && edges.iter().any(|&at| answer[at..].starts_with(&wanted) && is_edge(at + wanted.len()))
}

/// The pieces of `text` with nothing between them, and where each begins and ends.
fn joined(text: &str) -> (String, Vec<usize>) {
    let (mut all, mut edges) = (String::new(), vec![0]);
    for piece in pieces(text) {
        // Two numbers must not run into one.
        if all.ends_with(|c: char| c.is_ascii_digit()) && piece.starts_with(|c: char| c.is_ascii_digit()) {
            all.push(' ');
            edges.push(all.len());
        }
        all += &piece;
        edges.push(all.len());
    }
    (all, edges)
}

fn pieces(text: &str) -> Vec<String> {
    let plain = |c| match c {
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        '‐'..='–' | '−' => '-',
        '*' | '_' | '`' => ' ',
        c => c,
    };
    let text: Vec<_> = text.to_lowercase().chars().map(plain).collect();
    let is_digit = |at: usize| text.get(at).is_some_and(char::is_ascii_digit);
    // Chinese and Japanese set no spaces between words, so each character stands alone.
    let is_letter =
        |at: usize| text.get(at).is_some_and(|c| c.is_alphanumeric() && !('\u{3040}'..='\u{9fff}').contains(c));
    let (mut pieces, mut at) = (Vec::new(), 0);
    while at < text.len() {
        let start = at;
        let is_minus = text[at] == '-' && is_digit(at + 1) && (at == 0 || matches!(text[at - 1], ' ' | '('));
        at += 1;
        if is_minus || is_digit(start) {
            while is_digit(at) || (matches!(text.get(at), Some('.' | ',')) && is_digit(at + 1)) {
                at += 1;
            }
            pieces.extend(numbers(&String::from_iter(&text[start..at])));
        } else if !text[start].is_whitespace() {
            while is_letter(start) && is_letter(at) {
                at += 1;
            }
            pieces.push(String::from_iter(&text[start..at]));
        }
    }
    pieces
}

/// One number in its shortest form, or the pieces of a list such as `1,2,3`.
fn numbers(written: &str) -> Vec<String> {
    let (whole, fraction) = written.split_once('.').unwrap_or((written, ""));
    let groups: Vec<_> = whole.trim_start_matches('-').split(',').collect();
    let is_grouped = groups[1..].iter().all(|group| group.len() == 3) && (groups.len() == 1 || groups[0].len() <= 3);
    if is_grouped && !fraction.contains(['.', ',']) {
        let shortest = format!("{}.{}", whole.replace(',', ""), fraction.trim_end_matches('0'));
        vec![shortest.trim_end_matches('.').into()]
    } else if written.matches(',').count() > 1 {
        written.split(',').flat_map(|number| [",", number]).skip(1).map(Into::into).collect()
    } else {
        vec![written.into()]
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_match_is_never_part_of_a_word_or_number() {
        for (answer, wanted, holds) in [
            ("It is the **Classic**\n kettle.", "classic KETTLE", true),
            ("NewYork", "New York", true),
            ("The classical one", "classic", false),
            ("It costs $24.00.", "24", true),
            ("It costs $1,200.50", "1200.5", true),
            ("It weighs 24kg", "24 kg", true),
            ("124, 24.5, 1.24, 24,000, 24,5, A24 or -24", "24", false),
            ("pages 20-24", "24", true),
            ("1 2", "12", false),
            ("100", "1", false),
            ("1,2,3", "1, 2, 3", true),
            ("version 1.2.3", "1.2", false),
            ("It’s Zoë’s", "it's ZOË's", true),
            ("答えは東京です", "東京", true),
            ("anything", "*", false),
        ] {
            assert_eq!(super::contains_words(answer, wanted), holds, "{wanted:?} in {answer:?}");
        }
    }
}
