use super::{StallVerdict::*, *};
use crate::protocol::{Element, Span, Tag};

/// `text`, over a button whose tag is new each time that the page is drawn.
fn page(text: &str, drawn: usize) -> Observation {
    let tag = Tag(drawn as u32 + 1);
    let mut lines: Vec<_> = text.lines().map(|line| vec![Span::Text(line.into())]).collect();
    lines.push(vec![Span::Tag(tag), Span::Text("Next".into())]);
    Observation { lines, elements: vec![Element { tag, ..Element::default() }], ..Observation::default() }
}

/// Plays 60 steps, and gives the numbers of those that bring a warning, and of the one that stops.
/// `text` is the page after a number of steps and of seconds. `TAG` in an action is the button's.
fn play(action: impl Fn(usize) -> String, text: impl Fn(usize, usize) -> String) -> (Vec<usize>, Option<usize>) {
    let (mut stall, mut warnings, mut seconds) = (StallDetector::default(), Vec::new(), 0);
    for step in 1..=60 {
        let line = action(step).replace("TAG", &step.to_string());
        stall.tried(&Action::parse(&line).unwrap(), &page("", step - 1), !line.starts_with("find"));
        seconds += 1;
        let after = page(&text(step, seconds), step);
        match stall.end_step(&after) {
            Fine => {}
            Unclear => {
                seconds += 1;
                stall.saw_idle(&after, &page(&text(step, seconds), step));
            }
            Slow => warnings.push(step),
            Stalled => return (warnings, Some(step)),
        }
    }
    (warnings, None)
}

fn always(line: &str) -> impl Fn(usize) -> String {
    move |_| line.into()
}

fn still(_: usize, _: usize) -> String {
    "Nothing".into()
}

#[test]
fn a_repeat_or_a_cycle_stalls_after_one_warning() {
    assert_eq!(play(always("click TAG"), still), (vec![4], Some(7)));
    assert_eq!(play(always("note thinking"), still), (vec![4], Some(7)));
    let there_and_back = |step: usize| ["back", "click TAG"][step % 2].into();
    assert_eq!(play(there_and_back, |step, _| ["List", "Item"][step % 2].into()), (vec![5], Some(8)));
    assert_eq!(play(always("click TAG"), |step, _| format!("Slide {}", step % 5)), (vec![8], Some(11)));
}

#[test]
fn new_ways_to_fail_are_given_longer() {
    assert_eq!(play(|step| format!("find word{step}"), still), (vec![13], Some(25)));
}

#[test]
fn what_a_page_changes_by_itself_hides_no_stall() {
    let click = || always("click TAG");
    assert_eq!(play(click(), |_, second| format!("It is 9:41:{second:02}")), (vec![4], Some(7)));
    assert_eq!(play(click(), |_, second| format!("Up for {second} s")), (vec![6], Some(9)));
    assert_eq!(play(click(), |_, second| "news ".repeat(second)), (vec![6], Some(9)));
    let two_clocks = |step: usize, second| format!("{}Up for {second} s", ["", "Item\n"][step % 2]);
    assert!(play(|step| ["back", "click TAG"][step % 2].into(), two_clocks).1.is_some());
}

#[test]
fn repetition_that_changes_the_page_is_no_stall() {
    let texts: [fn(usize, usize) -> String; 4] = [
        |step, _| format!("Page {step}"),
        |step, _| "Row\n".repeat(step),
        |step, second| format!("Quantity {step} | up for {second} s"),
        |step, _| format!("Trains at 7:{step:02}:00, 8:{step:02}:00 and 9:{step:02}:00"),
    ];
    for text in texts {
        assert_eq!(play(always("click TAG"), text), (vec![], None), "{}", text(1, 1));
    }
    assert_eq!(play(|step| format!("click_at {step} 5"), still), (vec![], None));
    assert_eq!(play(|step| format!("read part={step}"), still), (vec![], None));
}

#[test]
fn waiting_is_no_stall_for_thirty_seconds_in_all() {
    assert_eq!(play(always("wait 0.4"), still), (vec![], None));
    assert_eq!(play(always("wait 5"), still), (vec![8], Some(11)));
    assert_eq!(play(always("wait 0"), still), (vec![32], Some(35)));
    assert_eq!(play(|step| ["click TAG", "wait 5"][step % 2].into(), still), (vec![13], Some(16)));
    assert_eq!(play(always("wait 5"), |step, _| format!("Stage\n{}", "done\n".repeat(step / 5))), (vec![], None));
}

#[test]
fn progress_starts_the_count_anew() {
    assert_eq!(play(always("click TAG"), |step, _| "Row\n".repeat(step / 3)), (vec![], None));
}

#[test]
fn a_reset_starts_the_count_anew() {
    let (mut stall, back) = (StallDetector::default(), Action::parse("back").unwrap());
    for step in 0..20 {
        if step % 3 == 0 {
            stall.reset();
        }
        stall.tried(&back, &page("", 0), true);
        assert_eq!(stall.end_step(&page("", 0)), Fine);
    }
}
