//! Tells a decision from a stray key. It is handed the time, and knows nothing of the screen.
//!
//! Terminals do not say when a key is released, so a tap differs from a held key or the start of a
//! word only by what follows it. A decision key is therefore held back for a moment before it counts.

use std::time::{Duration, Instant};

use crate::{protocol::ProposalId, ui::tui::keys::ApprovalChoice};

const TYPING_PAUSE: Duration = Duration::from_secs(1);
/// A key that comes sooner than this after a proposal appears was on its way before.
const REACTION: Duration = Duration::from_millis(150);
/// The letters of a word come closer together than this.
const WORD_GAP: Duration = Duration::from_millis(250);
/// Longer than the usual delays before a held key repeats: 500 ms, and 660 ms under X11.
pub const REPEAT_DELAY: Duration = Duration::from_millis(750);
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
    repeated: bool,
}

impl HeldBackKey {
    fn due(self) -> Instant {
        // A key that only opens something need not wait to rule out a held key.
        self.at + if self.choice.is_final() || self.proposal.is_none() { REPEAT_DELAY } else { WORD_GAP }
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
        self.held_back = None;
    }

    pub fn is_armed(&self, proposal: ProposalId, now: Instant) -> bool {
        self.shown.is_some_and(|(id, _)| id == proposal) && self.arms_at().is_some_and(|at| at <= now)
    }

    /// The choice that is about to count.
    pub fn pending(&self) -> Option<ApprovalChoice> {
        self.held_back.filter(|held_back| held_back.proposal.is_some()).map(|held_back| held_back.choice)
    }

    /// `listening` is the proposal that keys would go to once it is armed.
    pub fn key(&mut self, stroke: Keystroke, listening: Option<ProposalId>, now: Instant) -> KeyVerdict {
        let verdict = match (self.held_back.take(), stroke) {
            (None, Keystroke::Char(key, Some(choice))) if listening.is_some() => {
                let proposal = listening.filter(|id| self.is_armed(*id, now));
                self.held_back = Some(HeldBackKey { key, choice, proposal, at: now, repeated: false });
                KeyVerdict::HoldBack
            }
            (None, _) | (Some(_), Keystroke::Other) => return KeyVerdict::Pass,
            (Some(held_back), Keystroke::Char(key, _)) if key == held_back.key => {
                self.held_back = Some(HeldBackKey { proposal: None, at: now, repeated: true, ..held_back });
                KeyVerdict::Ignored
            }
            (Some(held_back), _) if held_back.repeated => KeyVerdict::Pass,
            (Some(held_back), Keystroke::Enter) if held_back.choice.is_final() && now < held_back.at + BURST => {
                KeyVerdict::Ignored
            }
            (Some(held_back), Keystroke::Enter) => held_back.verdict(),
            (Some(held_back), Keystroke::Char(' ', _)) if held_back.choice == ApprovalChoice::Reject => {
                held_back.verdict()
            }
            (Some(held_back), Keystroke::Char(..)) => KeyVerdict::Text(held_back.key),
        };
        self.typing(now);
        verdict
    }

    /// Settles a held-back key that nothing followed.
    pub fn tick(&mut self, now: Instant) -> KeyVerdict {
        self.held_back.take_if(|held_back| held_back.due() <= now).map_or(KeyVerdict::Pass, HeldBackKey::verdict)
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
