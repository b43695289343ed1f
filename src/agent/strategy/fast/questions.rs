//! One step's questions for a classifier, kept within its limits, and the moves that its answers come to. No I/O.

use std::{cmp::Reverse, collections::HashSet};

use super::targets::{Move, Operation, Target};
use crate::{
    model::{Answer, Capacity, ClassifierRequest, NONE, Question, Reader, json_tokens},
    protocol::{PromptParts, estimate_tokens, shorten},
};

/// The characters that a description may have, each tried in turn until the request fits.
const WIDTHS: [usize; 3] = [160, 60, 30];
/// Tokens for the question on the operation, the others' instructions, and a stand-in's prompt.
const FRAME: u64 = 1_000;
/// Tokens for the JSON around an option.
const PER_OPTION: u64 = 10;
const CUT: &str = "\n(The rest does not fit.)";

/// What a classifier is told of the task and the page.
pub struct Situation {
    pub goal: String,
    pub start_url: Option<String>,
    pub recent: String,
    pub page: String,
}

pub struct Questions {
    /// Its first question is on the operation.
    pub poll: ClassifierRequest,
    /// For each option of that question, its moves.
    operations: Vec<Vec<Move>>,
    /// For each later question: the operation, and the place among its moves of the first option.
    spans: Vec<(usize, usize)>,
}

/// The moves in order, the classifier's own choice first.
#[derive(Debug, Default)]
pub struct RankedMoves {
    pub moves: Vec<(Move, Option<f64>)>,
    /// In the first move, where it can be told. With no move, it is zero.
    pub confidence: Option<f64>,
}

impl Questions {
    pub fn new(situation: Situation, mut targets: Vec<Target>, capacity: Capacity) -> Self {
        let Situation { goal, start_url, recent, page } = situation;
        // A classifier weighs the opening most.
        let mut state = vec![("goal", cut(&goal, capacity.tokens / 8))];
        state.extend(start_url.map(|url| ("start_url", shorten(&url, 300).into_owned())));
        state.push(("recent_steps", cut(&recent, capacity.tokens / 8)));
        let room = capacity.tokens.saturating_sub(FRAME + state.iter().map(|(_, text)| json_tokens(text)).sum::<u64>());
        let (page, width) = fit(&goal, &page, &mut targets, capacity.reader, room);
        state.push(("page", page));

        let mut groups = Vec::<Vec<Target>>::new();
        targets.sort_by_key(|target| target.step.operation as u8);
        for target in targets {
            match groups.last_mut().filter(|group| group[0].step.operation == target.step.operation) {
                Some(group) => group.push(target),
                None => groups.push(vec![target]),
            }
        }
        let options = groups.iter().map(|group| group[0].step.operation.words());
        let mut questions = vec![Question {
            name: "operation".into(),
            instructions: "Pick the next step towards the goal.".into(),
            options: options.map(|(key, about)| (key.into(), about.into())).collect(),
            listed: true,
        }];
        let mut spans = Vec::new();
        // A service may not take a question with one option, and its answer is known anyway.
        for (operation, group) in groups.iter().enumerate().filter(|(_, group)| group.len() > 1) {
            let count = if group.len() <= capacity.options { 1 } else { group.len().div_ceil(capacity.options - 1) };
            let size = group.len().div_ceil(count);
            for (part, targets) in group.chunks(size).enumerate() {
                questions.push(question(targets, (count > 1).then_some(part + 1), capacity.reader, width));
                spans.push((operation, part * size));
            }
        }
        let operations = groups.into_iter().map(|group| group.into_iter().map(|target| target.step).collect());
        Self { poll: ClassifierRequest { state, questions }, operations: operations.collect(), spans }
    }

    /// Where its tokens go. The questions count as instructions, and the options as tools.
    pub fn parts(&self, reader: Reader) -> PromptParts {
        let ClassifierRequest { state, questions } = &self.poll;
        let of_state = |is_page| {
            state.iter().filter(move |part| (part.0 == "page") == is_page).map(|part| estimate_tokens(&part.1))
        };
        let read = questions.iter().filter(|question| question.listed || reader == Reader::Service);
        PromptParts {
            instructions: questions.iter().map(|question| estimate_tokens(&question.instructions)).sum(),
            tools: read
                .flat_map(|it| &it.options)
                .map(|(key, about)| estimate_tokens(key) + estimate_tokens(about))
                .sum(),
            history: of_state(false).sum(),
            page: of_state(true).sum(),
            ..PromptParts::default()
        }
    }

    /// `answers` has one entry for each question. A move's probability is its operation's times its target's.
    pub fn choice(&self, answers: &[Option<Answer>]) -> RankedMoves {
        let Some(Some(operation)) = answers.first() else {
            return RankedMoves { moves: Vec::new(), confidence: Some(0.0) };
        };
        let (mut moves, mut confidence) = (Vec::new(), Some(0.0));
        for place in 0..self.operations.len() {
            let share = operation.probabilities.get(place).copied();
            for (rank, vote) in self.votes(place, &answers[1..]).into_iter().enumerate() {
                let probability = share.map(|share| share * vote.share.unwrap_or(1.0));
                let is_first = place == operation.choice && rank == 0 && vote.chosen;
                if is_first {
                    confidence =
                        [probability, operation.confidence, vote.confidence].into_iter().flatten().reduce(f64::min);
                }
                // With no probabilities, the only other candidates are the targets that were named for other operations.
                let is_named = vote.chosen && self.operations[place].len() > 1;
                if is_first || probability.map_or(is_named, |probability| probability >= 0.005) {
                    moves.push((is_first, self.operations[place][vote.target].clone(), probability));
                }
            }
        }
        moves.sort_by(|a, b| b.0.cmp(&a.0).then(b.2.unwrap_or(0.0).total_cmp(&a.2.unwrap_or(0.0))));
        RankedMoves { moves: moves.into_iter().map(|(_, step, probability)| (step, probability)).collect(), confidence }
    }

    /// The targets of one operation that got any vote, the chosen ones first and each kind by its share.
    fn votes(&self, operation: usize, answers: &[Option<Answer>]) -> Vec<Vote> {
        if self.operations[operation].len() == 1 {
            return vec![Vote { target: 0, chosen: true, share: Some(1.0), confidence: None }];
        }
        let mut votes = Vec::new();
        for ((&(of, first), question), answer) in self.spans.iter().zip(&self.poll.questions[1..]).zip(answers) {
            let Some(answer) = answer.as_ref().filter(|_| of == operation) else { continue };
            for (place, _) in question.options.iter().enumerate().filter(|(_, (key, _))| key != NONE) {
                let (chosen, share) = (place == answer.choice, answer.probabilities.get(place).copied());
                if chosen || share.is_some_and(|share| share > 0.0) {
                    votes.push(Vote { target: first + place, chosen, share, confidence: answer.confidence });
                }
            }
        }
        // Each part of a split question may claim all of the probability for itself.
        let total = votes.iter().filter_map(|vote| vote.share).sum::<f64>().max(1.0);
        votes.iter_mut().for_each(|vote| vote.share = vote.share.map(|share| share / total));
        votes.sort_by(|a, b| b.chosen.cmp(&a.chosen).then(b.share.unwrap_or(0.0).total_cmp(&a.share.unwrap_or(0.0))));
        votes
    }
}

struct Vote {
    target: usize,
    chosen: bool,
    share: Option<f64>,
    confidence: Option<f64>,
}

/// `part` numbers the questions over which one operation's targets are split.
fn question(targets: &[Target], part: Option<usize>, reader: Reader, width: usize) -> Question {
    let operation = targets[0].step.operation;
    let (key, _) = operation.words();
    let what = match (operation, reader) {
        (Operation::Select, Reader::Chat) => "the list's number and the option, as in \"6:Large\"",
        (Operation::Select, _) => "which option?",
        (Operation::Scroll | Operation::ScrollUp, Reader::Chat) => "\"page\", or a panel's number",
        (Operation::Scroll | Operation::ScrollUp, _) => "what is scrolled?",
        (_, Reader::Chat) => "the number of its tag",
        (Operation::Type, _) => "into which field?",
        _ => "on what?",
    };
    let mut instructions = format!("If the step is {key}, {what}");
    let mut keys = HashSet::new();
    let mut options: Vec<_> = targets.iter().map(|target| option(target, reader, width)).collect();
    // Two options of a list may read the same.
    for (place, (key, _)) in options.iter_mut().enumerate() {
        if !keys.insert(key.clone()) {
            *key = format!("{key}:{place}");
        }
    }
    if part.is_some() {
        instructions += " These are only some of the page's. Pick none if the best one is not among them.";
    }
    // A chat model would otherwise spend its time on targets that it does not need.
    if part.is_some() || reader != Reader::Service {
        options.push((NONE.into(), "None of these".into()));
    }
    let number = part.map(|part| format!("_{part}")).unwrap_or_default();
    Question { name: format!("{}_target{number}", key.to_lowercase()), instructions, options, listed: false }
}

fn option(target: &Target, reader: Reader, width: usize) -> (String, String) {
    let Target { step, label, state, place } = target;
    // Where labels are alike, what tells them apart must outlast the cut.
    let name = match place.as_str() {
        "" => shorten(label, width).into_owned(),
        place => format!("{} in: {}", shorten(label, width / 2), shorten(place, width * 2 / 3)),
    };
    let key = match (step.tag, reader) {
        (None, _) => "page".into(),
        // Some servers put these into their grammars unescaped.
        (Some(tag), Reader::SmallChat) => format!("{} #{tag}", shorten(&name, 100).replace(['"', '\\'], "'")),
        (Some(tag), _) if step.operation == Operation::Select => format!("{tag}:{}", shorten(label, width.min(60))),
        (Some(tag), _) => tag.to_string(),
    };
    let state =
        if width > WIDTHS[2] || step.operation == Operation::Select { shorten(state, width) } else { "".into() };
    (key, format!("{name} {state}").trim_end().into())
}

/// Shortens descriptions, and then the page, before it drops a target. Gives the page and the descriptions' width.
fn fit(goal: &str, page: &str, targets: &mut Vec<Target>, reader: Reader, room: u64) -> (String, usize) {
    let cost = |target: &Target, width| {
        let (key, about) = option(target, reader, width);
        match reader {
            Reader::Service => json_tokens(&key) + json_tokens(&about) + PER_OPTION,
            Reader::Chat => json_tokens(&key),
            // Its server makes a grammar of the keys, and the model never reads them.
            Reader::SmallChat => 0,
        }
    };
    let (page_cost, mut needed) = (json_tokens(page), 0);
    for width in WIDTHS {
        needed = targets.iter().map(|target| cost(target, width)).sum::<u64>();
        if page_cost + needed <= room {
            return (page.into(), width);
        }
    }
    let page = cut(page, room.saturating_sub(needed).max(room / 4));
    let (mut left, wanted) = (room.saturating_sub(json_tokens(&page)), words(goal));
    let mut order: Vec<_> = (0..targets.len()).collect();
    // What shares words with the goal stays, and then whatever comes first, which is what is on the screen.
    order.sort_by_cached_key(|&place| {
        let Target { step, label, place: row, .. } = &targets[place];
        let shared = words(&format!("{label} {row}")).intersection(&wanted).count();
        (step.tag.is_some(), Reverse(shared), step.option.is_some())
    });
    let mut kept = vec![false; targets.len()];
    for place in order {
        let rest = left.checked_sub(cost(&targets[place], WIDTHS[2]));
        (kept[place], left) = (rest.is_some() || targets[place].step.tag.is_none(), rest.unwrap_or(left));
    }
    let mut kept = kept.into_iter();
    targets.retain(|_| kept.next().unwrap_or(false));
    (page, WIDTHS[2])
}

/// In lower case. In scripts with no spaces, each character counts as a word.
fn words(text: &str) -> HashSet<String> {
    let is_dense = |c: char| c > '\u{2e80}';
    let text = text.to_lowercase();
    let spaced = text.split(|c: char| !c.is_alphanumeric() || is_dense(c)).filter(|word| !word.is_empty());
    spaced.map(str::to_owned).chain(text.chars().filter(|&c| is_dense(c)).map(String::from)).collect()
}

/// The start of `text`, as far as it weighs no more than `most`.
fn cut(text: &str, most: u64) -> String {
    let (mut kept, most) = (text, most.saturating_sub(json_tokens(CUT)).max(1));
    while let Some(over) = Some(json_tokens(kept)).filter(|&over| over > most) {
        kept = &kept[..kept.floor_char_boundary((kept.len() as u64 * most / over) as usize)];
    }
    if kept.len() == text.len() { text.into() } else { format!("{kept}{CUT}") }
}
