//! Two sets of results side by side, on the tasks that both graded.

use std::{
    collections::{BTreeMap, HashMap},
    fmt::Write,
};

use color_eyre::eyre::{Result, bail};

use super::{
    record::{ResultRecord, TaskGrade},
    score::{Means, Score, mcnemar_p_value},
};
use crate::protocol::{plain, printable, shorten};

const SIGNIFICANT: f64 = 0.05;

/// Each side comes with its name.
pub fn compare(sides: [(String, Vec<ResultRecord>); 2]) -> Result<String> {
    let [(first_name, first), (second_name, second)] = &sides;
    let is_graded = |record: &&ResultRecord| matches!(record.grade, TaskGrade::Pass | TaskGrade::Fail);
    let others: HashMap<_, _> = second.iter().filter(is_graded).map(|record| (&record.id, record)).collect();
    let pair = |one| Some([one, *others.get(&(one as &ResultRecord).id)?]);
    let (pairs, changed): (Vec<[&ResultRecord; 2]>, Vec<_>) =
        first.iter().filter(is_graded).filter_map(pair).partition(|[a, b]| a.fingerprint == b.fingerprint);
    if pairs.is_empty() {
        bail!("No task was graded in both {first_name} and {second_name}, with the same words and checks.");
    }

    let mut text = format!("Tasks graded in both: {}\n", pairs.len());
    if !changed.is_empty() {
        _ = writeln!(text, "Left out, since the task or its checks differ: {}", changed.len());
    }
    for (side, (letter, (name, all))) in ["A", "B"].into_iter().zip(&sides).enumerate() {
        let score = Score::of(pairs.iter().map(|pair| pair[side]));
        let Means { steps, time, cost } = score.means();
        let setup = &pairs[0][side].setup;
        _ = writeln!(text, "\n{letter}  {name}, {}\n   {}", plain(&setup.to_string()), score.success());
        _ = writeln!(text, "   A task took {steps} steps and {time}, and cost {cost}.");
        if all.len() > pairs.len() {
            _ = writeln!(text, "   Its other results, left out here: {}", all.len() - pairs.len());
        }
    }

    let only = |side: usize| {
        let won =
            pairs.iter().filter(|pair| pair[side].grade == TaskGrade::Pass && pair[1 - side].grade == TaskGrade::Fail);
        won.map(|pair| pair[1 - side]).collect::<Vec<_>>()
    };
    let (only_a, only_b) = (only(0), only(1));
    let points = 100.0 * (only_b.len() as f64 - only_a.len() as f64) / pairs.len() as f64;
    let chance = mcnemar_p_value(only_a.len(), only_b.len());
    let verdict = if chance < SIGNIFICANT { "is unlikely to be chance" } else { "could be chance" };
    let chance = if chance < 0.001 { "< 0.001".into() } else { format!("= {chance:.3}") };
    _ = writeln!(text, "\nB against A: {points:+.1} points, which {verdict} (McNemar's exact test, p {chance}).");

    text += &by_site(&pairs);
    for (letter, lost) in [("A", only_a), ("B", only_b)].into_iter().filter(|(_, lost)| !lost.is_empty()) {
        _ = writeln!(text, "\nPassed only in {letter}, with the other's run and why it failed:");
        for ResultRecord { id, run, reason, .. } in lost {
            _ = writeln!(text, "  {}  {run}  {}", plain(id), shorten(&plain(reason), 100));
        }
    }
    Ok(printable(&text).into())
}

fn by_site(pairs: &[[&ResultRecord; 2]]) -> String {
    let mut sites: BTreeMap<_, [Score; 2]> = BTreeMap::new();
    for pair in pairs {
        sites.entry(&pair[0].site).or_default().iter_mut().zip(pair).for_each(|(score, record)| score.add(record));
    }
    let rows = sites.iter().map(|(site, [a, b])| format!("{:5} {:5} {:5}  {}\n", a.all(), a.pass, b.pass, plain(site)));
    format!("\nTasks     A     B  Site\n{}", rows.collect::<String>())
}
