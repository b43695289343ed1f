//! Tells a decision from a stray key. It is handed the time, and knows nothing of the screen.
//!
//! Terminals do not say when a key is released, so a tap differs from a held key or the start of a
//! word only by what follows it. A decision key is therefore held back for a moment before it counts. That moment is
//! shorter than most keyboards wait before they repeat, so a held key may count as one tap. Its repeats never count.

use std::time::{Duration, Instant};

use crate::{protocol::ProposalId, ui::tui::keys::ApprovalChoice};

const TYPING_PAUSE: Duration = Duration::from_secs(1);
/// A key that comes sooner than this after a proposal appears was on its way before.
const REACTION: Duration = Duration::from_millis(150);
/// The letters of a word come closer together than this. A decision key counts once it has passed.
const WORD_GAP: Duration = Duration::from_millis(250);
/// Longer than the usual delays before a held key repeats: 500 ms, and 660 ms under X11.
pub const REPEAT_DELAY: Duration = Duration::from_millis(750);
/// No finger taps twice within this time.
const FASTEST_TAP: Duration = Duration::from_millis(60);
/// Keys that come closer together than this were pasted.
const BURST: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keystroke {
    /// A character, with the choice that its key stands for.
    Char(char, Option<ApprovalChoice>),
    Enter,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyVerdict {
    /// The key has nothing to do with a decision.
    Pass,
    /// The key is held back until it is clear what it was.
    HoldBack,
    /// The held-back character was text. It is typed, and then the key is handled as usual.
    Text(char),
    Decide(ProposalId, ApprovalChoice),
    /// The held-back character opens a prompt for this proposal, and the key begins its text.
    TypedAfter(ProposalId, ApprovalChoice, char),
    /// The key came before the proposal was armed, or was repeated.
    Ignored,
}

#[derive(Clone, Copy, Debug)]
struct HeldBackKey {
    key: char,
    choice: ApprovalChoice,
    /// The proposal that was armed when the key came, if one was.
    proposal: Option<ProposalId>,
    at: Instant,
    presses: Presses,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Presses {
    One,
    /// An impatient second tap, which counts with the first as one.
    Two,
    Repeating,
}

impl HeldBackKey {
    fn due(self) -> Instant {
        self.at + if self.presses == Presses::Repeating { REPEAT_DELAY } else { WORD_GAP }
    }

    fn pressed_again(self, now: Instant) -> Self {
        if self.presses == Presses::One && now >= self.at + FASTEST_TAP {
            Self { at: now, presses: Presses::Two, ..self }
        } else {
            Self { at: now, presses: Presses::Repeating, proposal: None, ..self }
        }
    }

    fn verdict(self) -> KeyVerdict {
        self.proposal.map_or(KeyVerdict::Ignored, |proposal| KeyVerdict::Decide(proposal, self.choice))
    }
}

#[derive(Debug, Default)]
pub struct Arming {
    shown: Option<(ProposalId, Instant)>,
    typed: Option<Instant>,
    held_back: Option<HeldBackKey>,
    /// The last key that was settled, which may yet repeat or turn out to begin a slow word.
    settled: Option<HeldBackKey>,
}

impl Arming {
    /// Each frame says which proposal it put in front of the user.
    pub fn show(&mut self, proposal: Option<ProposalId>, now: Instant) {
        if self.shown.map(|(id, _)| id) != proposal {
            self.shown = proposal.map(|id| (id, now));
        }
    }

    pub fn typing(&mut self, now: Instant) {
        self.typed = Some(now);
    }

    /// The proposal now asks something else, which must be seen before a key answers it.
    pub fn restart(&mut self) {
        *self = Self::default();
    }

    /// Drops a held-back key, so that it decides nothing.
    pub fn cancel(&mut self) {
        (self.held_back, self.settled) = (None, None);
    }

    pub fn is_armed(&self, proposal: ProposalId, now: Instant) -> bool {
        self.was_seen(proposal, now) && self.arms_at().is_some_and(|at| at <= now)
    }

    fn was_seen(&self, proposal: ProposalId, now: Instant) -> bool {
        self.shown.is_some_and(|(id, since)| id == proposal && since + REACTION <= now)
    }

    /// The choice that is about to count.
    pub fn pending(&self) -> Option<ApprovalChoice> {
        self.held_back.filter(|held_back| held_back.proposal.is_some()).map(|held_back| held_back.choice)
    }

    /// `listening` is the proposal that keys would go to once it is armed.
    pub fn key(&mut self, stroke: Keystroke, listening: Option<ProposalId>, now: Instant) -> KeyVerdict {
        let Some(held_back) = self.held_back.take() else { return self.first_key(stroke, listening, now) };
        let rejected = held_back.proposal.filter(|_| held_back.choice == ApprovalChoice::Reject);
        let verdict = match (stroke, rejected) {
            (Keystroke::Other, _) => return KeyVerdict::Pass,
            (Keystroke::Char(' ', _), Some(_)) => held_back.verdict(),
            (Keystroke::Char(..), Some(proposal)) => KeyVerdict::TypedAfter(proposal, held_back.choice, held_back.key),
            (Keystroke::Char(key, _), None) if key == held_back.key => {
                if self.held_back.insert(held_back.pressed_again(now)).presses == Presses::Two {
                    return KeyVerdict::HoldBack;
                }
                KeyVerdict::Ignored
            }
            _ if held_back.presses == Presses::Repeating => KeyVerdict::Pass,
            (Keystroke::Enter, _) if held_back.choice.is_final() && now < held_back.at + BURST => KeyVerdict::Ignored,
            (Keystroke::Enter, _) => return self.settle(held_back),
            (Keystroke::Char(..), None) => match held_back.proposal {
                Some(proposal) if held_back.choice == ApprovalChoice::Edit => {
                    KeyVerdict::TypedAfter(proposal, held_back.choice, held_back.key)
                }
                _ => KeyVerdict::Text(held_back.key),
            },
        };
        self.typing(now);
        verdict
    }

    /// Settles a held-back key that nothing followed.
    pub fn tick(&mut self, now: Instant) -> KeyVerdict {
        self.held_back.take_if(|held_back| held_back.due() <= now).map_or(KeyVerdict::Pass, |key| self.settle(key))
    }

    /// A key that comes while none is held back. A decision key is no typing, so it does not delay the next proposal.
    fn first_key(&mut self, stroke: Keystroke, listening: Option<ProposalId>, now: Instant) -> KeyVerdict {
        let recent = self.settled.take().filter(|settled| now < settled.at + REPEAT_DELAY);
        let Keystroke::Char(key, choice) = stroke else { return KeyVerdict::Pass };
        let (choice, proposal) = match (recent, choice.filter(|_| listening.is_some())) {
            (Some(dropped), _) if dropped.proposal.is_none() && dropped.key != key && key.is_alphabetic() => {
                self.typing(now);
                return KeyVerdict::Text(dropped.key);
            }
            // Like a message, it runs nothing and passes its text to the model, so it needs no pause in the typing.
            (_, Some(choice @ ApprovalChoice::Reject)) => (choice, listening.filter(|id| self.was_seen(*id, now))),
            (_, Some(choice)) => (choice, listening.filter(|id| self.is_armed(*id, now))),
            // As a draft it would take the keys from the next proposal.
            (Some(recent), None) if recent.key == key && recent.choice.is_final() => (recent.choice, None),
            (_, None) => return KeyVerdict::Pass,
        };
        self.held_back = Some(HeldBackKey { key, choice, proposal, at: now, presses: Presses::One });
        KeyVerdict::HoldBack
    }

    fn settle(&mut self, key: HeldBackKey) -> KeyVerdict {
        self.settled = Some(key);
        if key.proposal.is_some() && key.choice.is_final() {
            // Until the run has taken the decision, the proposal is still drawn.
            self.shown = None;
        }
        key.verdict()
    }

    /// When time alone will next change something, as seen from a frame drawn at `drawn`.
    pub fn wakes_at(&self, drawn: Instant) -> Option<Instant> {
        // A frame's own clock is read a little before `drawn`, hence the margin.
        let arms = self.arms_at().map(|at| at + BURST).filter(|at| *at > drawn);
        self.held_back.map(HeldBackKey::due).or(arms)
    }

    fn arms_at(&self) -> Option<Instant> {
        let seen = self.shown?.1 + REACTION;
        Some(self.typed.map_or(seen, |typed| seen.max(typed + TYPING_PAUSE)))
    }
}
