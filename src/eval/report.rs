//! Results for a reader: a few lines for the terminal, and one page with no script.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
};

use maud::{Markup, html};

use super::{
    record::{ResultRecord, TaskGrade},
    score::{Means, Rate, Score},
};
use crate::{
    export,
    protocol::{printable, shorten},
};

const STYLE: &str = include_str!("../../assets/eval/report.css");
const MAX_TEXT_LENGTH: usize = 400;

pub fn summary(records: &[ResultRecord]) -> String {
    let score = Score::of(records);
    let Means { steps, time, cost } = score.means();
    let mut lines = format!("{}.\n", score.success());
    lines.extend(left_out(records, &score).map(|line| line + "\n"));
    if score.all() > score.unfinished {
        _ = write!(lines, "A task took {steps} steps and {time}, and cost {cost}. ");
    }
    lines + &format!("Spent in all: {}.\n", score.spent)
}

/// `link` gives the page of a record's steps, if there is one.
pub fn html(records: &[ResultRecord], link: impl Fn(&ResultRecord) -> Option<String>) -> String {
    let score = Score::of(records);
    let all = |of: fn(&ResultRecord) -> Option<String>| {
        Vec::from_iter(records.iter().filter_map(of).collect::<BTreeSet<_>>()).join("; ")
    };
    let started = records.iter().map(|record| record.started_at).min().and_then(|at| at.try_into().ok());
    let started = started.and_then(chrono::DateTime::from_timestamp_millis);
    let rewards: Vec<_> = records.iter().filter_map(|record| record.reward).collect();
    let reward = (!rewards.is_empty()).then(|| format!("{:.2}", rewards.iter().sum::<f64>() / rewards.len() as f64));
    let mut facts = vec![
        ("Model (agent)", all(|record| Some(record.setup.to_string()))),
        ("Graded by", all(|record| record.graded_by.as_ref().map(ToString::to_string))),
        ("Mean reward", reward.unwrap_or_default()),
        ("Started", started.map(|time| time.format("%Y-%m-%d %H:%M UTC").to_string()).unwrap_or_default()),
        ("Spent", score.spent.to_string()),
    ];
    facts.retain(|(_, value)| !value.is_empty());

    let sections = [
        (TaskGrade::Fail, "Failed"),
        (TaskGrade::Unfinished, "Unfinished"),
        (TaskGrade::Ungraded, "Ungraded"),
        (TaskGrade::Pass, "Passed"),
    ];
    let main = html! {
        section {
            p.score { (score.success()) }
            @if let Some(line) = left_out(records, &score) { p { (line) } }
        }
        (sites_table(records, &score))
        @for (grade, heading) in sections {
            @let records = Vec::from_iter(records.iter().filter(|record| record.grade == grade));
            @if !records.is_empty() {
                section {
                    details open[grade != TaskGrade::Pass] {
                        summary { h2 { (heading) ": " (records.len()) } }
                        table.tasks {
                            tr { @for name in ["Task", "Answer and grade", "Steps", "Time", "Cost"] { th { (name) } } }
                            @for record in records { (task_row(record, link(record))) "\n" }
                        }
                    }
                }
            }
        }
    };
    export::html::page(&format!("Results: {}", all(|record| Some(record.set.clone()))), STYLE, &facts, main)
}

fn left_out(records: &[ResultRecord], score: &Score) -> Option<String> {
    let chosen = records.iter().map(|record| record.of).max().unwrap_or(0);
    let counts = [
        (score.ungraded, "ungraded"),
        (score.unfinished, "unfinished"),
        (chosen.saturating_sub(score.all()), "not run here"),
    ];
    let parts: Vec<_> =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).collect();
    (!parts.is_empty()).then(|| format!("Neither pass nor fail: {}.", parts.join(", ")))
}

fn sites_table(records: &[ResultRecord], all: &Score) -> Markup {
    let mut sites: BTreeMap<&str, Score> = BTreeMap::new();
    records.iter().for_each(|record| sites.entry(&record.site).or_default().add(record));
    html! {
        section {
            h2 { "By site " small { "Steps, time and cost are means of the finished tasks." } }
            table.sites {
                tr {
                    th { "Site" } th { "Passed" } th { "Success" } th colspan="2" { "95% interval" }
                    @for name in ["Ungraded", "Unfinished", "Steps", "Time", "Cost"] { th { (name) } }
                }
                @for (site, score) in &sites { (site_row(site, score)) }
                (site_row("All", all))
            }
        }
    }
}

fn site_row(site: &str, score: &Score) -> Markup {
    let Means { steps, time, cost } = score.means();
    html! {
        tr {
            td { (printable(site)) }
            td { (score.pass) " of " (score.graded()) }
            @if let Some(Rate { low, share, high }) = score.rate() {
                td { (format!("{share:.0}%")) }
                td { (format!("{low:.0} to {high:.0}%")) }
                td {
                    div.bar {
                        i style=(format!("left:{low:.1}%;right:{:.1}%", 100.0 - high)) {}
                        b style=(format!("left:{share:.1}%")) {}
                    }
                }
            } @else {
                td { "-" } td {} td {}
            }
            td { (score.ungraded) } td { (score.unfinished) } td { (steps) } td { (time) } td { (cost) }
        }
    }
}

fn task_row(record: &ResultRecord, link: Option<String>) -> Markup {
    let ResultRecord { id, site, task, answer, reason, run, steps, seconds, grade, .. } = record;
    let brief = |text: &str| printable(&shorten(text, MAX_TEXT_LENGTH)).into_owned();
    // The reason for an unfinished task already quotes its answer.
    let answer = if reason.contains(answer.as_str()) && *grade == TaskGrade::Unfinished { "" } else { answer };
    html! {
        tr {
            td {
                @if let Some(link) = link { a href=(link) { (printable(id)) } } @else { (printable(id)) }
                " " small { (printable(site)) }
                p { (brief(task)) }
                small { code { "webagent-tui open " (run) } }
            }
            td { p { (brief(answer)) } p.why.(grade.to_string()) { (printable(reason)) } }
            td { (steps) }
            td { (format!("{seconds:.1} s")) }
            td { (format!("{:#}", record.cost())) }
        }
    }
}
