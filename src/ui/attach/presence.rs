//! Whether anyone is there to answer a run, as people attach and detach.

use crate::{protocol::Command, store::run_state::RunState};

pub struct Presence {
    /// What the run was last told.
    attended: bool,
    /// Somebody is attached, or has detached and may come back.
    expected: bool,
}

impl Presence {
    pub fn new(attended: bool) -> Self {
        Self { attended, expected: false }
    }

    /// Whether the run waits for the user in any way.
    pub fn is_needed(state: &RunState) -> bool {
        !state.waiting.is_empty() || state.question.is_some() || state.paused || state.stopped.is_some()
    }

    /// What to tell the run, if anything. `otherwise` says that it can be answered without attaching.
    /// One who detaches is waited for as long as `unfinished` holds.
    pub fn update(&mut self, visitors: usize, otherwise: bool, unfinished: bool) -> Option<Command> {
        self.expected = visitors > 0 || (self.expected && unfinished);
        let attended = self.expected || otherwise;
        (std::mem::replace(&mut self.attended, attended) != attended).then_some(if attended {
            Command::Join
        } else {
            Command::Leave
        })
    }

    pub fn is_expected(&self) -> bool {
        self.expected
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_who_was_attached_is_waited_for_and_only_while_something_is_unfinished() {
        let mut presence = Presence::new(true);
        for (visitors, unfinished, told) in [
            (0, true, Some(Command::Leave)),
            (1, false, Some(Command::Join)),
            (2, true, None),
            (0, true, None),
            (0, false, Some(Command::Leave)),
            (0, true, None),
        ] {
            assert_eq!(presence.update(visitors, false, unfinished), told);
        }
    }
}
