//! Detects a task that makes no progress. It is told each step and the page that came of it, and does
//! no I/O.
//!
//! A step is a repeat if the same actions have led to the same page before, which covers cycles
//! too. What a page changes by itself, such as a clock, does not make it another page.

use std::collections::{HashMap, HashSet, VecDeque};

use serde_json::json;

use crate::protocol::{Action, ActionKind, Observation, Reach};

/// A repeat counts this much. Trying something new that changes nothing, and fails, counts 1.
const REPEAT: u32 = 4;
const WARN_AT: u32 = 3 * REPEAT;
const STOP_AT: u32 = 6 * REPEAT;
/// Seconds of waiting that are no stall.
const ALLOWED_WAIT: f64 = 30.0;
/// How many steps are remembered, and so the longest cycle that is seen.
const STEPS_REMEMBERED: usize = 24;
/// Pages that differ in no more lines than this may differ only by themselves.
const FEW_LINES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StallVerdict {
    Fine,
    /// The same actions keep changing a few words. Look twice without acting, and give both pages
    /// to [`StallDetector::saw_idle`].
    Unclear,
    /// Tell the model. It comes once for each stall.
    Slow,
    Stalled,
}

#[derive(Default)]
pub struct StallDetector {
    step: StepActions,
    past: VecDeque<(Vec<String>, PageOutline)>,
    self_changing: SelfChanging,
    /// How often each step has led to nearly the same page as before.
    near_repeats: HashMap<Vec<String>, u32>,
    score: u32,
    warned: bool,
    /// Seconds of waiting since the last progress.
    waited: f64,
    just_waited: bool,
}

/// The step under way.
#[derive(Default)]
struct StepActions {
    actions: Vec<String>,
    chat_calls: Vec<String>,
    failed: bool,
    waited: f64,
}

/// A page without its tags' numbers, which change whenever it is drawn anew.
struct PageOutline {
    url: String,
    /// The tab, the screenful and the focus.
    position: String,
    lines: Vec<Vec<String>>,
}

/// By address, what was seen to change by itself: a line, and a word in it or else all of it.
type SelfChanging = HashMap<String, HashSet<(usize, Option<usize>)>>;

impl StallDetector {
    /// Notes an action of the current step, which its proposer aimed at `page`.
    pub fn tried(&mut self, action: &Action, page: &Observation, ok: bool) {
        let mut args = action.args.clone();
        for (name, tag) in [("id", action.target()), ("to_id", action.drop_target())] {
            if let Some(element) = tag.and_then(|tag| page.element(tag)) {
                args[name] = json!([element.role, element.rect.x, element.rect.y]);
            }
        }
        if let ActionKind::Wait { seconds } = action.kind() {
            args.clear();
            // Otherwise waiting for no time could go on for ever.
            self.step.waited += if seconds > 0.0 { seconds } else { 1.0 };
        }
        let list = if action.reach() == Reach::Chat { &mut self.step.chat_calls } else { &mut self.step.actions };
        list.push(format!("{} {}", action.tool, json!(args)));
        self.step.failed |= !ok;
    }

    /// Starts afresh, as after the user has intervened.
    pub fn reset(&mut self) {
        *self = Self { self_changing: std::mem::take(&mut self.self_changing), ..Self::default() };
    }

    /// Ends the step, with the page that came of it.
    pub fn end_step(&mut self, page: &Observation) -> StallVerdict {
        let StepActions { actions, chat_calls, failed, waited } = std::mem::take(&mut self.step);
        let only_chat = actions.is_empty();
        let step = if only_chat { chat_calls } else { actions };
        if step.is_empty() {
            return StallVerdict::Fine;
        }
        let page = PageOutline::of(page);
        let differences = |earlier: &PageOutline| page.differences(earlier, &self.self_changing);
        let known = self.past.iter().any(|(_, earlier)| differences(earlier) == Some(0));
        let nearest = self.past.iter().filter(|past| past.0 == step).filter_map(|past| differences(&past.1)).min();
        let waiting = std::mem::replace(&mut self.just_waited, waited > 0.0) || waited > 0.0;
        self.waited += waited;

        let mut watch = false;
        match nearest {
            _ if known && waiting && self.waited < ALLOWED_WAIT => {}
            Some(0) => self.score += REPEAT,
            _ if known && (failed || only_chat || waiting) => self.score += 1,
            _ => {
                (self.score, self.warned, self.waited) = (0, false, waited);
                if nearest.is_some_and(|lines| lines <= FEW_LINES) {
                    let count = self.near_repeats.entry(step.clone()).or_default();
                    *count += 1;
                    // A slow clock may stand still through one watch. Each takes over a second, so they grow rarer.
                    watch = *count == 2 || (count.is_multiple_of(12) && (*count / 12).is_power_of_two());
                }
            }
        }
        self.past.push_front((step, page));
        self.past.truncate(STEPS_REMEMBERED);
        match self.score {
            _ if watch => StallVerdict::Unclear,
            STOP_AT.. if self.warned => StallVerdict::Stalled,
            WARN_AT.. if !std::mem::replace(&mut self.warned, true) => StallVerdict::Slow,
            _ => StallVerdict::Fine,
        }
    }

    /// Learns what a page changes by itself, from two looks with no action between them.
    pub fn saw_idle(&mut self, before: &Observation, after: &Observation) {
        let (before, after) = (PageOutline::of(before), PageOutline::of(after));
        if !before.is_laid_out_like(&after) {
            return;
        }
        let self_changing = self.self_changing.entry(after.url).or_default();
        for (line, (old, new)) in before.lines.iter().zip(&after.lines).enumerate() {
            let changed: Vec<_> = (0..old.len().min(new.len())).filter(|&word| old[word] != new[word]).collect();
            if old.len() == new.len() && changed.iter().all(|&word| new[word].contains(char::is_numeric)) {
                self_changing.extend(changed.into_iter().map(|word| (line, Some(word))));
            } else {
                self_changing.insert((line, None));
            }
        }
    }
}

impl PageOutline {
    fn of(page: &Observation) -> Self {
        let (body, markers) =
            (page.body(), page.elements.iter().map(|element| element.marker()).collect::<HashSet<_>>());
        let words = |line: &str| {
            line.split_inclusive([' ', ']']).map(str::trim).filter(|word| !word.is_empty()).map(String::from).collect()
        };
        let mut lines: Vec<Vec<String>> = body.lines().map(words).collect();
        for word in lines.iter_mut().flatten() {
            if let Some(at) = word.rfind('[').filter(|&at| markers.contains(&word[at..])) {
                word.truncate(at);
            }
        }
        // A time to the second is a clock, or says when the page was made. Many of them are data.
        let times: Vec<_> = lines.iter_mut().flatten().filter(|word| is_time(word)).collect();
        if times.len() <= 2 {
            times.into_iter().for_each(String::clear);
        }
        let focus = page.focus.and_then(|tag| page.element(tag)).map(|element| element.rect);
        Self { url: page.url.clone(), position: format!("{} {:?} {focus:?}", page.tab, page.screen), lines }
    }

    fn is_laid_out_like(&self, other: &Self) -> bool {
        (&self.url, &self.position, self.lines.len()) == (&other.url, &other.position, other.lines.len())
    }

    /// In how many lines they differ, or `None` if they are different pages altogether.
    fn differences(&self, other: &Self, self_changing: &SelfChanging) -> Option<usize> {
        let counts = |line, word| {
            self_changing.get(&self.url).is_none_or(|self_changing| !self_changing.contains(&(line, word)))
        };
        let differs = |&(line, (ours, theirs)): &(usize, (&Vec<String>, &Vec<String>))| {
            let changed = |word| ours.get(word) != theirs.get(word) && counts(line, Some(word));
            ours != theirs && counts(line, None) && (0..ours.len().max(theirs.len())).any(changed)
        };
        self.is_laid_out_like(other).then(|| self.lines.iter().zip(&other.lines).enumerate().filter(differs).count())
    }
}

/// Whether it holds something like `9:41:07`.
fn is_time(word: &str) -> bool {
    let fits = |(byte, wanted): (&u8, &u8)| if *wanted == b':' { *byte == b':' } else { byte.is_ascii_digit() };
    word.as_bytes().windows(7).any(|bytes| bytes.iter().zip(b"0:00:00").all(fits))
}

#[cfg(test)]
mod tests;
