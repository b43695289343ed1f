//! How much of a model's context the conversation may fill.

use std::collections::HashMap;

use super::{
    Agent,
    compaction::{Compaction, TokenBudget},
    prompt,
};
use crate::{
    model::{Model, Prompt},
    protocol::{EventKind, Jpeg, Level, Message, Observation},
};

/// For a model whose context is not known.
const USUAL_CONTEXT: u64 = 128_000;
/// Kept free for the reply, in a context that can spare it.
const REPLY: u64 = 8_000;
/// Each move is deep, so if this many in a row do not help, the history is not what is too long.
const MOST_REFUSALS: u32 = 3;

/// What servers have shown about their contexts, which may be smaller than any table says.
#[derive(Default)]
pub struct ContextLimits {
    /// By model: the estimated tokens that a whole prompt must stay under.
    ceilings: HashMap<String, u64>,
    /// The last prompt without its history.
    bare: u64,
    /// The step that was last refused, and how many in a row have been.
    refused: (u32, u32),
}

impl Agent {
    /// Compacts the history if the next request would be too long.
    pub(super) fn compact_if_needed(&mut self, model: &Model, page: &Observation, image: Option<Jpeg>) {
        let (tools, messages) = (self.tools.list(), [Message::user(prompt::page(page), image)]);
        let bare = Prompt { instructions: &self.instructions, tools, messages: &messages, page: Some(page) };
        let parts = model.parts(&bare);
        let context = parts.context.unwrap_or(USUAL_CONTEXT);
        // A fifth is left over, since our counts are estimates.
        let most = (context - REPLY.min(context / 8)) / 5 * 4;
        self.conversation.fit.bare = parts.total();
        self.compact(self.conversation.fit.ceilings.get(model.name()).map_or(most, |ceiling| most.min(*ceiling)));
    }

    /// After the server has refused a prompt as too long. Says whether there is now a shorter one to try.
    pub(super) fn shrink(&mut self, model: &Model) -> bool {
        let (size, fit) = (self.conversation.tokens(), &mut self.conversation.fit);
        let in_a_row = if fit.refused.0 + 1 == self.steps { fit.refused.1 + 1 } else { 1 };
        fit.refused = (self.steps, in_a_row);
        let ceiling = fit.bare + size / 4 * 3;
        // Notes are not given up to save a sliver of the prompt.
        let is_shorter = in_a_row <= MOST_REFUSALS && size > fit.bare / 3 && self.compact(ceiling);
        if is_shorter {
            self.conversation.fit.ceilings.insert(model.name().into(), ceiling);
        } else {
            // The page or its picture is at fault, which says nothing of the next one.
            self.conversation.fit = ContextLimits::default();
        }
        is_shorter
    }

    /// `ceiling` is for the whole prompt.
    fn compact(&mut self, ceiling: u64) -> bool {
        let most = ceiling.saturating_sub(self.conversation.fit.bare);
        let room = TokenBudget { usual: self.settings.model.history_tokens.into(), most };
        let Some(Compaction { before, after, lost }) = self.conversation.compact(room) else { return false };
        self.recorder.emit(EventKind::Compacted { before, after });
        if lost > 0 {
            let text = format!("The model's context is full, so its {lost} oldest notes and messages were dropped.");
            self.recorder.notice(Level::Warning, text);
        }
        true
    }
}
