//! The journal, and the commands that list, continue, replay and export a stored run.

mod chores;
mod duplicate_labels;
mod export;
mod inherited_context;
mod inherited_settings;
mod journal;
mod listing;
mod replay;
mod resume;
