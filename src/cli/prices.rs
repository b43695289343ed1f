//! `prices`: lists the rates in force, and refreshes them from LiteLLM's table.

use super::{
    Code, CommandError, Quit,
    console::{self, print},
};
use crate::{
    config::{Price, Settings},
    protocol::{Usd, printable},
    store::cost::{
        self, litellm,
        prices::{self, BUILT_IN, Table},
    },
};

#[derive(Debug, clap::Args)]
pub struct PricesArgs {
    /// List every priced model whose name holds this [default: the built-in models and your own]
    #[arg(value_name = "PART", conflicts_with = "refresh")]
    part: Option<String>,

    /// Download the prices of LiteLLM's public table, and use them from now on
    #[arg(long)]
    refresh: bool,

    /// Take the table from this address or file
    #[arg(long, value_name = "URL", requires = "refresh")]
    from: Option<String>,
}

pub async fn run(settings: &Settings, args: PricesArgs, quit: Quit) -> Result<Code, CommandError> {
    if args.refresh {
        return tokio::select! {
            refreshed = refresh(settings, args.from.as_deref().unwrap_or(litellm::ADDRESS)) => refreshed,
            _ = quit => Ok(Code::Interrupted),
        };
    }
    settings.warnings.iter().for_each(console::warn);
    let own = &settings.model.prices;
    let names = match args.part.map(|part| part.trim().to_lowercase()) {
        None => cost::usual_models(own),
        Some(part) => {
            let all = BUILT_IN.keys().filter(|name| !own.contains_key(*name)).chain(own.keys());
            let mut names: Vec<_> = all.filter(|name| name.contains(&part)).cloned().collect();
            names.sort();
            // A name that no row holds may still find one, as `azure/gpt-5.5` does.
            names.extend(names.is_empty().then_some(part));
            names
        }
    };
    let rows: Vec<_> = names
        .iter()
        .filter_map(|name| Some((printable(name), prices::find(name, own)?, prices::context(name, own))))
        .collect();
    let Some(width) = rows.iter().map(|(name, ..)| name.len().max(5)).max() else {
        let text = format!("{} has no known price. Try --refresh, or add it to config.toml.", names.join(", "));
        return Err(CommandError::new(Code::Failed, text));
    };
    let mut text = match litellm::stored(&settings.folders) {
        Ok(Some(stored)) => format!("Dollars for a million tokens, refreshed on {}.\n\n", printable(&stored.day)),
        _ => "Dollars for a million tokens, as built in. --refresh gets newer ones.\n\n".into(),
    };
    text += &format!("{:width$}   input  cached   write  output  context  long prompts\n", "model");
    for (name, price, context) in rows {
        let rates = rates(&price).map(|rate| format!("{:>8}", rate.map_or("-".into(), number))).concat();
        let context = context.map_or("-".into(), |tokens| tokens.to_string());
        let long = price.long_above.map(|above| {
            let (input, output) = (price.long_input.unwrap_or(price.input), price.long_output.unwrap_or(price.output));
            format!("  {} in, {} out above {above}", number(input), number(output))
        });
        text += &format!("{name:width$}{rates}{context:>9}{}\n", long.unwrap_or_default());
    }
    print(&text)
}

async fn refresh(settings: &Settings, source: &str) -> Result<Code, CommandError> {
    let mut before: Table = BUILT_IN.clone();
    before.extend(litellm::stored(&settings.folders).ok().flatten().into_iter().flat_map(|stored| stored.prices));
    let after =
        litellm::refresh(&settings.folders, source).await.map_err(|problem| CommandError::new(Code::Error, problem))?;
    let words = |price: &Price| rates(price).map(|rate| rate.map_or("-".into(), number)).join(" / ");
    let changes = after.iter().filter_map(|(name, new)| {
        let (old, new) = (words(before.get(name)?), words(new));
        (old != new).then(|| format!("{}: {old} is now {new}\n", printable(name)))
    });
    let changes: Vec<_> = changes.collect();
    let new = after.keys().filter(|name| !before.contains_key(*name)).count();
    let legend = if changes.is_empty() {
        ""
    } else {
        "Dollars for a million tokens, as input / cached / cache write / output:\n"
    };
    let all = after.len();
    let changed = changes.len();
    print(&format!(
        "Kept {all} prices: {new} new, {changed} changed. Past bills stay as they are.\n{legend}{}",
        changes.concat()
    ))
}

fn rates(price: &Price) -> [Option<Usd>; 4] {
    [Some(price.input), price.cached, price.cache_write, Some(price.output)]
}

fn number(rate: Usd) -> String {
    f64::from(rate).to_string()
}
