//! Requests, messages and downloads that wait for a decision.

mod autosave;
mod decisions;
mod downloads;
mod forms;
mod hidden_changes;
mod labels;
mod websockets;
