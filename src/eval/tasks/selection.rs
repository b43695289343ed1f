//! Which tasks of a set are run. The same options choose the same ones on every machine.

use std::str::FromStr;

use color_eyre::eyre::{Result, bail};
use serde_json::json;

use super::{EvalTask, hash};

pub struct Selection {
    /// Ids and sites. With none, all.
    pub only: Vec<String>,
    pub sample: Option<usize>,
    pub seed: u64,
    pub shard: Option<Shard>,
}

/// Every `of`th task. `0/4` is `4/4`, so that indexes may count from 0, as in Kubernetes, or from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    index: usize,
    of: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers =
            text.split_once('/').and_then(|(index, of)| index.trim().parse().ok().zip(of.trim().parse().ok()));
        let shard = numbers.map(|(index, of)| Self { index, of }).filter(|it| it.of > 0 && it.index <= it.of);
        shard.ok_or("must be I/N, such as 2/4, with I no larger than N")
    }
}

impl Selection {
    /// Keeps this shard's tasks, in their order, and says how many all the shards have.
    pub fn apply(&self, tasks: &mut Vec<EvalTask>) -> Result<usize> {
        let fits =
            |task: &EvalTask, name: &str| [&task.id, &task.site].iter().any(|it| it.eq_ignore_ascii_case(name.trim()));
        if let Some(name) = self.only.iter().find(|name| !tasks.iter().any(|task| fits(task, name))) {
            bail!("No task has the id or the site \"{name}\" (--only). --dry-run lists them.");
        }
        tasks.retain(|task| self.only.is_empty() || self.only.iter().any(|name| fits(task, name)));

        // A task's rank does not depend on the others, so a larger sample holds every smaller one.
        let rank = |task: &EvalTask| hash(&json!([self.seed, task.id]));
        if let Some(count) = self.sample.filter(|count| *count < tasks.len()) {
            let mut ranks: Vec<_> = tasks.iter().map(rank).collect();
            let first_out = *ranks.select_nth_unstable(count).1;
            tasks.retain(|task| rank(task) < first_out);
        }
        let all = tasks.len();
        if let Some(Shard { index, of }) = self.shard {
            let mut place = 0;
            tasks.retain(|_| {
                place += 1;
                place % of == index % of
            });
        }
        Ok(all)
    }
}
