//! Finds what changed in a text that is too long to show whole.

use similar::{DiffOp, TextDiff};

/// Words and the spaces between them, on either side of a change.
const CONTEXT_TOKENS: usize = 4;
const MAX_CONTEXT_CHARS: usize = 20;

/// Each part that changed, old and new, with `…` for what is left out. A part starts near enough to its change for
/// that to be seen in its first `room` characters.
pub fn changed_parts(old: &str, new: &str, room: usize) -> Vec<(String, String)> {
    if old == new || old.is_empty() || new.is_empty() || [old, new].iter().all(|text| text.chars().count() <= room) {
        return vec![(old.into(), new.into())];
    }
    let diff = TextDiff::from_words(old, new);
    let context = (room / 3).min(MAX_CONTEXT_CHARS);
    let part = |group: &Vec<DiffOp>| {
        let (first, last) = (group[0], group[group.len() - 1]);
        let old = diff.old_slices()[first.old_range().start..last.old_range().end].concat();
        let new = diff.new_slices()[first.new_range().start..last.new_range().end].concat();
        let is_cut = [first.old_range().start > 0, last.old_range().end < diff.old_slices().len()];
        near_change(&old, &new, context, is_cut)
    };
    diff.grouped_ops(CONTEXT_TOKENS).iter().map(part).collect()
}

/// Leaves at most `context` of the characters that both begin with, and of those that both end with.
fn near_change(old: &str, new: &str, context: usize, is_cut: [bool; 2]) -> (String, String) {
    let (old, new): (Vec<_>, Vec<_>) = (old.chars().collect(), new.chars().collect());
    let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (start, end) = (start.saturating_sub(context), end.saturating_sub(context));
    let mark = |is_cut: bool| if is_cut { "…" } else { "" };
    let side = |text: &[char]| {
        let kept = String::from_iter(&text[start..text.len() - end]);
        format!("{}{kept}{}", mark(is_cut[0] || start > 0), mark(is_cut[1] || end > 0))
    };
    (side(&old), side(&new))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_change_is_found_with_a_little_around_it() {
        let middle = "and so on ".repeat(50);
        for (old, new, parts) in [
            ("12.00".into(), "12.50".into(), &[("12.00", "12.50")][..]),
            (
                format!("{middle}in May we go"),
                format!("{middle}in June we go"),
                &[("…on in May we go", "…on in June we go")],
            ),
            (format!("A {middle}B"), format!("C {middle}D"), &[("A and so…", "C and so…"), ("…so on B", "…so on D")]),
            ("東".repeat(90) + "京", "東".repeat(90) + "北", &[("…東東東東東東東東京", "…東東東東東東東東北")]),
        ] {
            let found = changed_parts(&old, &new, 24);
            assert_eq!(found.iter().map(|(old, new)| (&**old, &**new)).collect::<Vec<_>>(), parts);
        }
    }
}
