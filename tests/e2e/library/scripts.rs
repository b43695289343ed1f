//! A script's decisions, taken by a `decide` callback.

use super::*;
use crate::support::Chore;

#[test]
fn a_callback_can_ask_for_a_preview_and_apply_a_part_of_it() {
    let chore = Chore::new();
    let model = chore.model();
    let app = App::new([]).model(&model);
    let agent = agent(&app).url(&chore.url()).decide(|proposal| match proposal.offers.first() {
        Some(offer) => offer.clone(),
        None => {
            let unwanted = proposal.preview.iter().filter(|item| item.label == "13");
            Decision::Apply { skip: unwanted.map(|item| item.number).collect() }
        }
    });
    assert_eq!(block_on(agent.run("Raise them.")).unwrap().status, Status::Done);
    assert_eq!(chore.site.reports(), ["11", "12", "14"]);
}

#[test]
fn a_callback_that_knows_no_scripts_still_judges_each_action() {
    let chore = Chore::new();
    let model = chore.model();
    let app = App::new([]).model(&model);
    let agent = agent(&app).url(&chore.url()).decide(|proposal| match proposal.arguments["text"] == "12" {
        true => Decision::Reject("Not that price.".into()),
        false => Decision::Approve,
    });
    block_on(agent.run("Raise them.")).unwrap();
    assert_eq!(chore.site.reports(), ["11"]);
}
