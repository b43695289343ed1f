//! Seeded runs with random decisions and random kills.

use std::{collections::BTreeSet, fs, path::Path};

use proptest::{
    prelude::*,
    strategy::ValueTree,
    test_runner::{Config, RngSeed, TestRunner},
};

use super::*;
use crate::protocol::ItemState;

fn seeded(seed: u64) -> impl FnMut(u32) -> u32 {
    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(seed), ..Config::default() });
    move |below| (0..below).new_tree(&mut runner).unwrap().current()
}

/// Each proposal gets a burst of commands, some for other proposals, and then a rejection. What is sent must be just
/// what the first command that fits each proposal allowed.
#[tokio::test(start_paused = true)]
async fn no_order_of_commands_sends_an_unapproved_request() {
    let mut outcomes = BTreeSet::new();
    for seed in 0..40 {
        let mut random = seeded(seed);
        let mut run = run_scripts(Mode::Supervised, &[&reprice()]).await;
        let mut allowed = BTreeSet::new();
        while let Some(waiting) = next_proposal(&mut run).await {
            let mut answer = None;
            for _ in 0..2 + random(8) {
                let proposal = ProposalId((waiting.id.0 + random(3)).saturating_sub(1));
                let offered = |offer| waiting.offers.contains(&offer);
                let (command, fits) = match (random(7), &waiting.subject) {
                    (0, _) => (Command::Approve { proposal }, true),
                    (1, _) => (Command::ApproveRest { proposal }, true),
                    (2, _) => (Command::StepThrough { proposal }, offered(Offer::StepThrough)),
                    (3, _) => (Command::ApproveLike { proposal }, offered(Offer::ApproveLike)),
                    (4 | 5, Subject::Preview { rows }) => {
                        let skip = vec![random(COUNT) + 1];
                        let fits = rows.iter().any(|row| row.item == skip[0]);
                        (Command::Apply { proposal, skip }, fits)
                    }
                    (4 | 5, _) => (Command::Preview { proposal }, offered(Offer::Preview)),
                    _ => (Command::Apply { proposal, skip: vec![99] }, false),
                };
                answer = answer.or((fits && proposal == waiting.id).then(|| command.clone()));
                run.send(command);
            }
            run.send(Command::Reject { proposal: waiting.id, reason: None });
            allowed.extend(items_allowed_by(answer, &waiting));
        }
        assert_eq!(run.sent(), Vec::from_iter(allowed), "seed {seed}");
        outcomes.insert(run.sent());
    }
    assert!(outcomes.len() > 8, "the seeds must lead to different ends: {outcomes:?}");
}

fn items_allowed_by(answer: Option<Command>, proposal: &Proposal) -> Vec<u32> {
    let item = proposal.script.as_ref().and_then(|place| place.item.as_ref()).map_or(0, |item| item.number);
    match (answer, &proposal.subject) {
        (None | Some(Command::Preview { .. }), _) => Vec::new(),
        (Some(Command::ApproveLike { .. }), Subject::Requests { .. }) => (item..=COUNT).collect(),
        (Some(_), Subject::Requests { .. }) => vec![item],
        (Some(command), Subject::Preview { rows }) => {
            let skip = if let Command::Apply { skip, .. } = command { skip } else { Vec::new() };
            rows.iter().map(|row| row.item).filter(|item| !skip.contains(item)).collect()
        }
        // A form that is shown with its click is not asked about again.
        (Some(_), _) => Vec::from_iter(proposal.form.as_ref().map(|_| item)),
    }
}

async fn next_proposal(run: &mut TestRun) -> Option<Proposal> {
    run.until(|event| match &event.kind {
        EventKind::Proposed { proposal, waiting: true, .. } => Some(Some(proposal.clone())),
        EventKind::TaskEnded { .. } => Some(None),
        _ => None,
    })
    .await
}

/// A kill is a copy of the journal and of what the shop has received, taken while the run is suspended. The model
/// then runs the same script again, until one run gets to its end.
#[tokio::test(start_paused = true)]
async fn kills_at_random_points_neither_repeat_nor_lose_an_item() {
    let (mut kills, mut doubts) = (0, 0);
    for seed in 0..25 {
        let mut random = seeded(seed);
        let mode = [Mode::Auto, Mode::Guarded][random(2) as usize];
        let mut run = run_scripts(mode, &[&reprice()]).await;
        let mut sent = Vec::new();
        while !play_until_killed(&mut run, 15 + random(150), &mut random).await {
            kills += 1;
            sent.extend(run.sent());
            run = resume_copy(&run, mode).await;
        }
        sent.extend(run.sent());
        let states = run.all(|event| match &event.kind {
            EventKind::ItemChanged { item, state, .. } => Some((*item, *state)),
            _ => None,
        });
        for id in 1..=COUNT {
            let times = sent.iter().filter(|sent| **sent == id).count();
            let state = states.iter().rfind(|(item, _)| *item == id).map(|(_, state)| *state);
            doubts += usize::from(state == Some(ItemState::InDoubt));
            let is_accounted = matches!(
                (times, state),
                (1, Some(ItemState::Done | ItemState::SentBefore)) | (0 | 1, Some(ItemState::InDoubt))
            );
            assert!(is_accounted, "seed {seed}: item {id} was sent {times} times, and is {state:?}");
        }
    }
    assert!(kills > 20 && doubts > 0, "{kills} kills left {doubts} items in doubt");
}

/// Says whether the script ended within this many new events.
async fn play_until_killed(run: &mut TestRun, events: u32, random: &mut impl FnMut(u32) -> u32) -> bool {
    for _ in 0..events {
        match run.until(|event| Some(event.kind.clone())).await {
            EventKind::Retelling { events } => {
                for _ in 0..events {
                    run.until(|_| Some(())).await;
                }
            }
            EventKind::TaskEnded { .. } => return true,
            EventKind::Proposed { proposal: Proposal { id: proposal, offers, .. }, waiting: true, .. } => {
                run.send(match random(3) {
                    0 if offers.contains(&Offer::Preview) => Command::Preview { proposal },
                    1 if offers.contains(&Offer::ApproveLike) => Command::ApproveLike { proposal },
                    _ => Command::Approve { proposal },
                });
            }
            _ => {}
        }
    }
    false
}

async fn resume_copy(killed: &TestRun, mode: Mode) -> TestRun {
    let home = tempfile::tempdir().unwrap();
    let settings = Settings { mode, ..test_settings(home.path()) };
    copy_folder(&killed.settings.folders.data, &settings.folders.data);
    killed.send(Command::Quit);
    let origin = Origin::Resume { run: "last".into(), message: Some("Go on.".into()) };
    TestRun::start_from(origin, shop(), FakeModel::replying([script(&reprice())]), settings, home).await
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        if entry.path().is_dir() {
            copy_folder(&entry.path(), &to.join(entry.file_name()));
        } else {
            fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
        }
    }
}
