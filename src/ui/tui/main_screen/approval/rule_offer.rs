//! The rules that a proposal could add: each as it would be written, and what it would let through.

use crate::{
    protocol::{Proposal, Risk, Rule, tool},
    ui::tui::widgets::{BOLD, DIM, PLAIN, Row, clip, paragraph, span},
};

pub fn rows(proposal: &Proposal, width: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    for rule in &proposal.allows {
        rows.extend(paragraph(span("rule ", DIM), &rule.to_string().replace('\n', " "), BOLD, width));
        rows.extend(paragraph("     ".into(), &meaning(rule), PLAIN, width));
    }
    rows.extend(paragraph("     ".into(), "A site includes its subdomains. /rules removes a rule.", DIM, width));
    rows.push(clip(&[span("now  ", DIM), span(&proposal.summary, PLAIN)], width));
    rows
}

fn meaning(rule: &Rule) -> String {
    let doing = match Risk::named(&rule.kind) {
        Some(Risk::Visit) => "open the site",
        Some(Risk::Submit) => "submit any form there",
        Some(Risk::Upload) => "give the site any file that you listed",
        Some(Risk::Download) => "download any file from there",
        Some(Risk::Secret) => "type the site's secrets",
        Some(Risk::Confirm) => "say yes to any dialog there",
        Some(Risk::Pay) => "do whatever looks like paying there",
        Some(Risk::Send) => "do whatever looks like sending there",
        Some(Risk::Delete) => "do whatever looks like deleting there",
        Some(Risk::Change) => "do whatever looks like cancelling, approving or another such change there",
        Some(Risk::Carry) => "write anything there, also what it read on other sites",
        Some(Risk::Blind) => "click any point and press any key there",
        None if tool(&rule.kind).is_some() => {
            return format!("The agent may use {} there unasked, unless that looks risky.", rule.kind);
        }
        None => return "Any such request is sent unasked, whatever its fields hold.".into(),
    };
    format!("Without asking, the agent may {doing}.")
}
