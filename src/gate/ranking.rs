//! The other things that an action's proposer might have done, which the user may pick in its place.

use super::Gate;
use crate::protocol::Candidate;

#[derive(Clone, Debug, Default)]
pub struct Ranking {
    /// The first is the action itself.
    pub candidates: Vec<Candidate>,
    /// Why the user must decide, whatever the mode and the rules allow.
    pub doubt: Option<String>,
}

impl Gate {
    /// Goes with the next action that is submitted.
    pub fn rank(&mut self, ranking: Ranking) {
        (self.ranking, self.picked) = (ranking, None);
    }

    /// The place of the candidate for which the last action was rejected. One that was a whole action has run instead.
    pub fn take_pick(&mut self) -> Option<usize> {
        self.picked.take()
    }
}
