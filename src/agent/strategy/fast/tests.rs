use proptest::{prelude::*, test_runner::RngSeed};

use super::{
    questions::{Questions, RankedMoves, Situation},
    targets::{self, Operation::*},
};
use crate::{
    model::{Answer, Capacity, ClassifierRequest, NONE, Reader, json_tokens},
    protocol::{Dialog, Element, ElementKind, Observation, Span, Tag},
};

const SERVICE: Capacity = Capacity { options: 255, tokens: 28_000, reader: Reader::Service };

/// Each element on a line of its own, with what follows its label there. Tags count from 1.
fn page(elements: impl IntoIterator<Item = (Element, &'static str)>) -> Observation {
    let mut page = Observation::default();
    for (number, (element, state)) in (1..).zip(elements) {
        page.lines.push(vec![Span::Tag(Tag(number)), Span::Text(format!("{}{state}", element.label))]);
        page.elements.push(Element { tag: Tag(number), ..element });
    }
    page
}

fn control(role: &str, label: impl ToString) -> Element {
    let kind = if role == "text" { ElementKind::Field } else { ElementKind::Control };
    Element { kind, role: role.into(), label: label.to_string(), ..Element::default() }
}

fn two_rows() -> Observation {
    let row = |context: &str| (Element { context: context.into(), ..control("button", "Add \"it\"") }, "");
    page([row("Classic 24.00"), row("Grand 48.00")])
}

fn asked(goal: &str, page: &Observation, capacity: Capacity) -> Questions {
    let situation = Situation { goal: goal.into(), start_url: None, recent: String::new(), page: page.text() };
    Questions::new(situation, targets::of(page, false), capacity)
}

fn keys(poll: &ClassifierRequest) -> Vec<String> {
    let keys = |options: &[(String, String)]| options.iter().map(|(key, _)| key.as_str()).collect::<Vec<_>>().join(" ");
    poll.questions.iter().map(|question| format!("{}: {}", question.name, keys(&question.options))).collect()
}

/// Gives each question the shares of its keys, the choice first.
fn answers(poll: &ClassifierRequest, given: &[&[(&str, f64)]]) -> Vec<Option<Answer>> {
    let answers = poll.questions.iter().zip(given).map(|(question, shares)| {
        let share = |key: &str| shares.iter().find(|(own, _)| *own == key).map_or(0.0, |(_, share)| *share);
        let choice =
            question.options.iter().position(|(key, _)| Some(key.as_str()) == shares.first().map(|it| it.0))?;
        Some(Answer {
            choice,
            probabilities: question.options.iter().map(|(key, _)| share(key)).collect(),
            confidence: None,
        })
    });
    answers.collect()
}

#[test]
fn only_what_can_be_done_is_offered() {
    let list = Element { options: ["S", "M", "M", "…"].map(String::from).into(), ..control("select", "Size") };
    let mut page = page([
        (control("button", "Pay"), " (disabled)"),
        (control("button", "Seats (disabled)"), ""),
        (control("text", "Date"), " = \"1 May\" (read-only)"),
        (control("text", "Name"), " = \"Ada\""),
        (list, " = S (S, M)"),
        (control("panel", "(panel, scrolls down)"), ""),
    ]);
    (page.screen, page.focus) = ((1, 2), Some(Tag(4)));
    let expected = [
        "operation: CLICK TYPE SELECT ENTER SCROLL WAIT DONE BLOCKED",
        "click_target: 2 3",
        "select_target: 5:S 5:M 5:M:2 5:Another",
        "scroll_target: page 6",
    ];
    assert_eq!(keys(&asked("", &page, SERVICE).poll), expected);

    page.dialog = Some(Dialog { kind: "confirm".into(), message: "Sure?".into() });
    assert_eq!(keys(&asked("", &page, SERVICE).poll), ["operation: ACCEPT DISMISS BLOCKED"]);
}

#[test]
fn what_shows_more_under_the_pointer_can_be_pointed_at() {
    let page = page([
        (control("hover", "Spring launch"), " (hover for more)"),
        (control("button", "Menu"), " (hover for more)"),
        (control("button", "Pay"), ""),
    ]);
    assert_eq!(keys(&asked("", &page, SERVICE).poll)[1..], ["click_target: 2 3", "hover_target: 1 2"]);
}

#[test]
fn elements_with_one_label_are_told_apart_by_their_rows() {
    assert_eq!(asked("", &two_rows(), SERVICE).poll.questions[1].options[1].1, "Add \"it\" in: Grand 48.00 (button)");
}

#[test]
fn a_small_models_keys_begin_with_words() {
    let small = asked("", &two_rows(), Capacity { reader: Reader::SmallChat, ..SERVICE });
    assert_eq!(keys(&small.poll)[1], "click_target: Add 'it' in: Classic 24.00 #1 Add 'it' in: Grand 48.00 #2 none");
}

#[test]
fn the_parts_of_a_split_question_are_counted_together() {
    let page = page((1..=5).map(|number| (control("button", number), "")));
    let asked = asked("", &page, Capacity { options: 4, ..SERVICE });
    assert_eq!(keys(&asked.poll)[1..], ["click_target_1: 1 2 3 none", "click_target_2: 4 5 none"]);
    let count = |given: &[&[(&str, f64)]]| {
        let RankedMoves { moves, confidence } = asked.choice(&answers(&asked.poll, given));
        let percent = |share: Option<f64>| (share.unwrap() * 100.0).round() as u32;
        let moves =
            moves.into_iter().map(|(step, share)| (step.operation, step.tag.map_or(0, |tag| tag.0), percent(share)));
        (moves.collect::<Vec<_>>(), percent(confidence))
    };
    let click = &[("CLICK", 0.8), ("DONE", 0.2)];
    let one_part = count(&[click, &[(NONE, 0.9), ("2", 0.1)], &[("5", 0.9), (NONE, 0.1)]]);
    assert_eq!(one_part, (vec![(Click, 5, 72), (Done, 0, 20), (Click, 2, 8)], 72));
    let both_parts = count(&[click, &[("2", 1.0)], &[("5", 1.0)]]);
    assert_eq!(both_parts, (vec![(Click, 2, 40), (Click, 5, 40), (Done, 0, 20)], 40));
    assert_eq!(count(&[click, &[(NONE, 1.0)], &[]]), (vec![(Done, 0, 20)], 0));
    assert_eq!(count(&[&[], &[("2", 1.0)], &[]]), (vec![], 0));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(7), ..Default::default() })]

    #[test]
    fn any_page_is_cut_to_fit_around_the_target_that_the_goal_names(
        count in 1..3000usize,
        filler in "[a-m \"東é]{0,200}",
        tokens in prop::sample::select(vec![3_500, 28_000]),
    ) {
        let label = |number| if number == count { "Zinc teapot".into() } else { format!("{filler} {number}") };
        let page = page((1..=count).map(|number| (control("button", label(number)), "")));
        let ClassifierRequest { state, questions } = asked("Buy the zinc teapot", &page, Capacity { tokens, ..SERVICE }).poll;

        prop_assert!(questions.iter().all(|question| (2..=255).contains(&question.options.len())));
        let options = || questions.iter().flat_map(|question| &question.options);
        prop_assert!(count == 1 || options().any(|(key, about)| *key == count.to_string() && about.contains("Zinc")));
        let texts = state.iter().map(|(_, text)| text).chain(questions.iter().map(|question| &question.instructions));
        let total: u64 = texts.chain(options().flat_map(|(key, about)| [key, about])).map(|text| json_tokens(text) + 4).sum();
        prop_assert!(total <= tokens, "{total}");
    }
}
