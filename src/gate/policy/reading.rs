//! Rules on a script's reading of a page, which is no action and so is never asked about.

use super::{
    Policy,
    rules::{Concern, Kind},
    visited::place,
};
use crate::protocol::{Effect, Rule, ToolName};

impl Policy {
    /// The rule that denies `read` at `address`, if there is one.
    pub(in crate::gate) fn rule_against_reading(&self, address: &str) -> Option<Rule> {
        let concern = Concern::new(Kind::Tool(ToolName::Read.to_string()), &place(address)?, None);
        self.run.lock().rules.find(Effect::Deny, &[concern]).cloned()
    }
}
