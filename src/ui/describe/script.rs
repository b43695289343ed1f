//! A script in words: its code, where in it a proposal comes from, and what each further decision covers.

use crate::protocol::{Command, Offer, Proposal, ScriptPlace, Subject, printable};

/// The lines of `code`. Whatever a terminal would not show is written as an escape, since to JavaScript some of it
/// ends a line, and with that a comment.
pub fn code_lines(code: &str) -> Vec<String> {
    let visible = |c: char| match c {
        '\t' => "  ".into(),
        c if printable(c.encode_utf8(&mut [0; 4])).is_empty() => c.escape_unicode().to_string(),
        c => c.to_string(),
    };
    code.trim_end().lines().map(|line| line.chars().map(visible).collect()).collect()
}

pub fn numbered_code(code: &str) -> impl Iterator<Item = String> {
    (1..).zip(code_lines(code)).map(|(number, line)| format!("    {number:>3} | {line}"))
}

/// Such as `item 12 of 30: Blue mug · line 4`.
pub fn script_place(place: &ScriptPlace) -> String {
    let item = place.item.as_ref().map(|item| format!("item {} of {}: {}", item.number, item.of, item.label));
    item.into_iter().chain(place.line.map(|line| format!("line {line}"))).collect::<Vec<_>>().join(" · ")
}

/// What taking `offer` does, as a sentence.
pub fn offer_meaning(offer: Offer, proposal: &Proposal) -> &'static str {
    match (offer, &proposal.subject) {
        (Offer::StepThrough, _) => "Start the script, and ask before each of its actions.",
        (Offer::ApproveRest, _) => "Go on unasked, apart from risky actions and requests.",
        (Offer::Preview, _) => "Send nothing yet, and see what every item would send.",
        (Offer::ApproveLike, Subject::Action { .. }) => {
            "Approve this, and whatever this line does again with the same risks on this site, until the script ends."
        }
        (Offer::ApproveLike, _) => {
            "Send this and, until the script ends, all with its method, path pattern and field names, with any values."
        }
    }
}

pub fn offer_command(offer: Offer, proposal: &Proposal) -> Command {
    let proposal = proposal.id;
    match offer {
        Offer::StepThrough => Command::StepThrough { proposal },
        Offer::ApproveRest => Command::ApproveRest { proposal },
        Offer::Preview => Command::Preview { proposal },
        Offer::ApproveLike => Command::ApproveLike { proposal },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_break_that_only_javascript_sees_is_shown() {
        assert_eq!(code_lines("// a\u{2028}b()\r\n// c\rd()\n"), [r"// a\u{2028}b()", r"// c\u{d}d()"]);
    }
}
