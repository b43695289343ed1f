//! What is said about a running script: where it is, the items of its `each`, and the preview of what they would send.

use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::{HeldRequest, ProposalId};

/// Where in a script an action or a request comes from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScriptPlace {
    /// The proposal of the script itself.
    pub script: ProposalId,
    /// Counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub item: Option<ItemPlace>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ItemPlace {
    /// Counted from 1.
    pub number: u32,
    pub of: u32,
    pub label: String,
}

/// A further way to decide a proposal. Each is named like the command that takes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Offer {
    /// Start the script, and ask before each of its actions.
    StepThrough,
    /// Run this action, and stop stepping through the script.
    ApproveRest,
    /// Send nothing yet, and show what this item and all the later ones would send.
    Preview,
    /// Approve it, and whatever is like it until the script ends.
    ApproveLike,
}

/// What one item would send first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PreviewRow {
    /// The item's number, from 1.
    pub item: u32,
    pub label: String,
    /// Empty if the item ran to its end and sent nothing, or if it has a `problem`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<HeldRequest>,
    /// Why it could not be previewed. If it is applied, it asks before it sends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// An earlier script of the run sent this item, or may have.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub sent_before: bool,
}

/// An item with no state has not been begun.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ItemState {
    Begun,
    /// It is being run up to its first request, which will be dropped.
    Previewing,
    /// Written before its first request leaves. If no state follows, the item may have been sent.
    Sending,
    Done,
    Failed,
    /// The user left it out of a preview.
    Unticked,
    /// It was skipped, since an earlier script sent it and finished it.
    SentBefore,
    /// It was skipped, since an earlier script may have sent it, and did not finish it.
    InDoubt,
}

/// Hashes by which a later script recognises an item.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ItemIdentity {
    /// Of the whole item.
    pub key: String,
    /// Of its texts that no other item of the list had, such as a name or an address.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
}

/// What is kept of an item that is about to send, so that no later script sends it again unasked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SentItem {
    #[serde(flatten)]
    pub identity: ItemIdentity,
    pub site: String,
    /// Hashes of its first request without the tokens, and of that request's address if it names a record.
    pub request: Vec<String>,
}
