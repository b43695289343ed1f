//! The items of a running `each`: which one runs, whether for a preview, and what each is known to have done.

use serde_json::Value;

use super::{
    ActionPattern, ScriptPolicy,
    items::{Completion, Item},
};
use crate::{
    gate::{Policy, classify::same_request::RequestContent},
    protocol::{EventKind, HeldRequest, ItemPlace, ItemState, PreviewRow, ProposalId},
    store::journal::JournalError,
};

pub(super) struct Each {
    pub items: Vec<Item>,
    /// The script asked to send items that were sent before, which the user must approve.
    pub again: bool,
    /// By item, what a preview recorded and has not been sent yet.
    pub previewed: Vec<Vec<RequestContent>>,
    /// Why the previewed requests would have asked.
    pub reasons: Vec<String>,
    /// The preview that the user applied.
    pub applied: Option<ProposalId>,
    /// The site that an item last tried to send to. Once there is one, the loop is known to do more than read.
    pub site: Option<String>,
    pub current: Option<CurrentItem>,
}

pub(super) struct CurrentItem {
    pub index: usize,
    pub pass: Pass,
    /// Its place among the run's sent items, once a request of it has left.
    pub sent: Option<usize>,
    pub stop: Option<ItemStop>,
    pub requests: Vec<HeldRequest>,
    pub was_sent_before: bool,
    /// The actions that the user approved for it alone. A preview repeats them for the other items.
    pub approved_actions: Vec<(ActionPattern, ProposalId)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// It sends what is approved. With `may_preview` the user is offered a preview instead.
    Real { may_preview: bool },
    /// It runs up to its first request, which is recorded and dropped.
    Preview,
}

/// Why an item may do nothing more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemStop {
    Previewed,
    /// With the state that it gets.
    Skipped(ItemState),
}

pub struct ItemEnd {
    pub stop: Option<ItemStop>,
    pub row: PreviewRow,
}

impl Each {
    pub fn place(&self) -> Option<ItemPlace> {
        let index = self.current.as_ref()?.index;
        Some(ItemPlace {
            number: index as u32 + 1,
            of: self.items.len() as u32,
            label: self.items[index].label.clone(),
        })
    }

    pub fn note_approved_action(&mut self, grant: (ActionPattern, ProposalId)) {
        self.current.iter_mut().for_each(|item| item.approved_actions.push(grant.clone()));
    }

    pub fn event(&self, index: usize, state: ItemState, note: Option<String>) -> EventKind {
        let label = self.items[index].label.clone();
        EventKind::ItemChanged { item: index as u32 + 1, label, state, note, sent: None }
    }
}

impl ScriptPolicy {
    /// The state of an item that is skipped in place of the earlier send at `index`.
    pub(super) fn skip_for(&mut self, index: usize) -> ItemState {
        match self.earlier.take(index) {
            Completion::Done => ItemState::SentBefore,
            Completion::InDoubt => ItemState::InDoubt,
        }
    }
}

impl Policy {
    pub fn begin_each(&self, items: Vec<Value>, again: bool) -> Result<(), JournalError> {
        let items = Item::all(&self.recorder.secrets().mask_all(items));
        let count = items.len() as u32;
        self.with_script(|script| {
            script.earlier.compare_with(&items);
            script.each = Some(Each {
                previewed: vec![Vec::new(); items.len()],
                items,
                again,
                reasons: Vec::new(),
                applied: None,
                site: None,
                current: None,
            });
        });
        self.record_for_script(EventKind::EachStarted { count })
    }

    pub fn end_each(&self) {
        self.with_script(|script| script.each = None);
    }

    /// The state of an item that must not even be begun: the loop sends, and the item was sent before.
    pub fn skip_if_sent_before(&self, index: usize) -> Option<ItemState> {
        self.with_script(|script| {
            let each = script.each.as_ref().filter(|each| !each.again)?;
            let earlier = script.earlier.of_item(&each.items[index].identity, Some(each.site.as_deref()?))?;
            Some(script.skip_for(earlier))
        })?
    }

    pub fn begin_item(&self, index: usize, pass: Pass) -> Result<(), JournalError> {
        self.with_script(|script| {
            let each = script.each.as_mut()?;
            each.current = Some(CurrentItem {
                index,
                pass,
                sent: None,
                stop: None,
                requests: Vec::new(),
                was_sent_before: script.earlier.of_item(&each.items[index].identity, each.site.as_deref()).is_some(),
                approved_actions: Vec::new(),
            });
            Some(())
        });
        self.record_item(index, if pass == Pass::Preview { ItemState::Previewing } else { ItemState::Begun }, None)
    }

    pub fn item_stop(&self) -> Option<ItemStop> {
        self.with_each(|each| each.current.as_ref()?.stop)?
    }

    pub fn item_has_sent(&self) -> bool {
        self.with_each(|each| each.current.as_ref()?.sent).flatten().is_some()
    }

    /// `is_done` says that it ran to its end with no error.
    pub(in crate::gate) fn end_item(&self, is_done: bool) -> Option<ItemEnd> {
        let (item, label) = self.with_each(|each| {
            let item = each.current.take()?;
            let label = each.items[item.index].label.clone();
            Some((item, label))
        })??;
        if let Some(index) = item.sent.filter(|_| is_done) {
            self.run.lock().sent_items.finish(index);
        }
        let CurrentItem { index, stop, requests, was_sent_before: sent_before, .. } = item;
        Some(ItemEnd { stop, row: PreviewRow { item: index as u32 + 1, label, requests, problem: None, sent_before } })
    }

    /// The row of an item that a preview did not get to.
    pub fn unpreviewed_row(&self, index: usize, problem: &str) -> PreviewRow {
        let label = self.with_each(|each| each.items[index].label.clone()).unwrap_or_default();
        PreviewRow { item: index as u32 + 1, label, problem: Some(problem.into()), ..PreviewRow::default() }
    }

    pub fn record_item(&self, index: usize, state: ItemState, note: Option<String>) -> Result<(), JournalError> {
        self.with_each(|each| each.event(index, state, note)).map_or(Ok(()), |event| self.record_for_script(event))
    }

    pub(in crate::gate) fn preview_reasons(&self) -> Vec<String> {
        self.with_each(|each| each.reasons.clone()).unwrap_or_default()
    }

    pub(in crate::gate) fn apply_preview(&self, proposal: ProposalId) {
        self.with_each(|each| each.applied = Some(proposal));
    }

    fn with_each<T>(&self, read: impl FnOnce(&mut Each) -> T) -> Option<T> {
        self.with_script(|script| script.each.as_mut().map(read))?
    }
}
