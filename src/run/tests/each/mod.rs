//! A script's loop over the records of a fake shop: who decides its requests, and what is never sent twice.

mod decisions;
mod exactly_once;
mod properties;

use serde_json::json;

use super::*;
use crate::protocol::{Decider, Offer, PreviewRow, ProposalId, Subject};

const COUNT: u32 = 6;
const ITEMS: &str = "[1, 2, 3, 4, 5, 6].map(id => ({ id, name: 'Mug ' + id, price: id + '.50' }))";
const OPEN: &str = "await page.goto(`https://club.example/p/${item.id}`);";
const FILL: &str = "await page.getByLabel('Price').fill(item.price);";
const SAVE: &str = "await page.getByRole('button', { name: 'Save' }).click();";

fn record_page(id: u32) -> FakePage {
    FakePage::new("Product").form(&format!("/p/{id}/save"), &["Price"], "Save")
}

fn shop() -> FakeBrowser {
    let shop = FakeBrowser::default().with(FORM, FakePage::new("Products"));
    (1..=COUNT).fold(shop, |shop, id| shop.with(&format!("https://club.example/p/{id}"), record_page(id)))
}

/// A loop over all the records with this body.
fn each(body: &str) -> String {
    format!("await each({ITEMS}, async item => {{\n{body}\n}});")
}

fn reprice() -> String {
    each(&[OPEN, FILL, SAVE].join("\n"))
}

fn script(code: &str) -> FakeReply {
    calls([format!("script {}", json!({"code": code})).as_str()])
}

/// The model runs these scripts in turn.
async fn run_scripts(mode: Mode, scripts: &[&str]) -> TestRun {
    start_on(shop(), FakeModel::replying(scripts.iter().map(|code| script(code))), |settings| settings.mode = mode)
        .await
}

fn sent_ids(posts: &[String]) -> Vec<u32> {
    posts.iter().map(|post| post.split('/').nth(4).unwrap().parse().unwrap()).collect()
}

impl TestRun {
    fn sent(&self) -> Vec<u32> {
        sent_ids(&self.browser.posts())
    }

    async fn choose(&mut self, command: impl FnOnce(ProposalId) -> Command) -> Proposal {
        let proposal = self.proposal().await;
        self.send(command(proposal.id));
        proposal
    }

    /// Asks for a preview at the next proposal.
    async fn preview(&mut self) -> (ProposalId, Vec<PreviewRow>) {
        self.choose(|proposal| Command::Preview { proposal }).await;
        match self.proposal().await {
            Proposal { id, subject: Subject::Preview { rows }, .. } => (id, rows),
            other => panic!("{other:?}"),
        }
    }

    /// Waits for the task's end, and gives what the model was told of its last script.
    async fn told(&mut self) -> String {
        self.ending().await;
        self.turn(self.calls_made() - 1).fresh().join("\n")
    }

    fn questions(&self) -> usize {
        self.all(|event| matches!(event.kind, EventKind::Proposed { waiting: true, .. }).then_some(())).len()
    }
}
