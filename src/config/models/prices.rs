//! A model's rates, and the `[prices."name"]` tables that set them.

use serde::{Deserialize, Serialize};

use crate::{
    config::{
        ConfigError,
        sources::{SettingTable, values},
    },
    protocol::Usd,
};

/// Dollars for a million tokens.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: Usd,
    pub cached: Option<Usd>,
    pub cache_write: Option<Usd>,
    pub output: Usd,
    /// A prompt of more tokens than this is billed, whole, at the long rates.
    pub long_above: Option<u64>,
    /// The cache rates rise in proportion.
    pub long_input: Option<Usd>,
    pub long_output: Option<Usd>,
    /// The most tokens of a prompt.
    pub context: Option<u64>,
}

impl Price {
    pub(super) fn read(table: &SettingTable) -> Result<Self, ConfigError> {
        let rate = |key| table.get(key, values::dollars);
        let tokens = |key| table.get(key, values::count).map(|count| count.map(u64::from));
        let needs = |keys| table.error(format!("is in a price that needs {keys}"));
        let (input, output) = rate("input")?.zip(rate("output")?).ok_or_else(|| needs("both input and output"))?;
        let price = Self {
            input,
            cached: rate("cached")?,
            cache_write: rate("cache_write")?,
            output,
            long_above: tokens("long_above")?,
            long_input: rate("long_input")?,
            long_output: rate("long_output")?,
            context: tokens("context")?,
        };
        if price.long_above.is_some() != price.long_input.or(price.long_output).is_some() {
            return Err(needs("long_above together with long_input or long_output"));
        }
        Ok(price)
    }

    pub fn is_free(&self) -> bool {
        let rates =
            [Some(self.input), self.cached, self.cache_write, Some(self.output), self.long_input, self.long_output];
        rates.into_iter().flatten().all(|rate| rate.nanos == 0)
    }
}
