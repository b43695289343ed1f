//! A check's report as a table and as JUnit XML.

use std::{cmp::Ordering, fmt::Write, time::Duration};

use quick_junit::{NonSuccessKind, Property, TestCase, TestCaseStatus, TestSuite};
use unicode_width::UnicodeWidthStr;

use super::check::{CaseResult, Grade, Report, VariantResult};
use crate::protocol::{Cost, printable};

impl Report {
    pub fn table(&self) -> String {
        let line = |name: &str, cell: &dyn Fn(usize) -> String| {
            [name.to_owned()]
                .into_iter()
                .chain((0..self.columns.len()).map(cell))
                .map(|text| flat(&text))
                .collect::<Vec<_>>()
        };
        let mut lines = vec![
            line("model", &|at| self.columns[at].0.clone()),
            line("prompt", &|at| self.columns[at].1.clone()),
            Vec::new(),
        ];
        lines.extend(self.rows.iter().map(|row| line(&row.name, &|at| self.grade_text(row, at))));
        lines.push(Vec::new());
        lines.push(line("passed", &|at| format!("{} of {}", self.count(at, Grade::Pass), self.rows.len())));
        lines.push(line("cost", &|at| self.cost(at).to_string()));
        lines.push(line("model time", &|at| format!("{:.1} s", model_time(self.cells(at)).as_secs_f64())));

        let width = |at: usize| lines.iter().filter_map(|line| Some(line.get(at)?.width())).max().unwrap_or(0) + 3;
        let widths: Vec<_> = (0..=self.columns.len()).map(width).collect();
        let mut text = String::new();
        for line in &lines {
            let cells: String = line
                .iter()
                .zip(&widths)
                .map(|(cell, width)| cell.clone() + &" ".repeat(width - cell.width()))
                .collect();
            let _ = writeln!(text, "{}", cells.trim_end());
        }
        let moved = |way| self.rows.iter().filter(|row| self.trend(row) == Some(way)).count();
        let basis = if self.columns.len() > 1 { "the second column" } else { "the recorded replies" };
        let _ = writeln!(
            text,
            "\nAgainst {basis}: {} regressed, {} fixed.",
            moved(Ordering::Less),
            moved(Ordering::Greater)
        );
        for row in &self.rows {
            for (at, problem) in row.cells.iter().enumerate().filter_map(|(at, cell)| Some((at, problems(cell)?))) {
                let side = if at == 0 { "" } else { " (second column)" };
                let _ = writeln!(text, "{}", flat(&format!("{}{side}: {problem}", row.name)));
            }
        }
        text
    }

    /// One suite, for the variant that is being checked. The second is only its baseline.
    pub fn junit(&self) -> String {
        let (model, prompt) = &self.columns[0];
        let mut suite = TestSuite::new("webagent-tui check");
        suite.set_time(model_time(self.cells(0)));
        for (name, value) in [("model", model), ("prompt", prompt), ("cost", &self.cost(0).to_string())] {
            suite.add_property(Property::new(name, flat(value)));
        }
        suite.add_test_cases(self.rows.iter().map(|row| self.test_case(row)));
        let mut report = quick_junit::Report::unnamed();
        report.set_time(model_time(self.cells(0))).add_test_suite(suite);
        report.to_string().expect("writing to memory cannot fail")
    }

    fn test_case(&self, row: &CaseResult) -> TestCase {
        let cell = &row.cells[0];
        let mut status = match self.grade(cell) {
            Grade::Pass => TestCaseStatus::success(),
            Grade::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
            Grade::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
            Grade::NotAsked => TestCaseStatus::skipped(),
        };
        let message = flat(&problems(cell).or(self.refusal.as_ref().map(ToString::to_string)).unwrap_or_default());
        status.set_message(&message).set_description(&message);
        if self.grade(cell) == Grade::Fail {
            status.set_type(if self.trend(row) == Some(Ordering::Less) { "regression" } else { "failure" });
        }
        let mut case = TestCase::new(flat(&row.name), status);
        case.set_classname("cases").set_time(Duration::from_millis(cell.millis));
        case
    }

    fn cost(&self, column: usize) -> Cost {
        self.cells(column).map(|cell| cell.cost).sum()
    }

    fn grade_text(&self, row: &CaseResult, column: usize) -> String {
        let cell = &row.cells[column];
        let grade = match self.grade(cell) {
            Grade::Pass => "pass",
            Grade::Fail => "FAIL",
            Grade::Error => "ERROR",
            Grade::NotAsked => "not asked",
        };
        let share = if self.samples > 1 { format!(" {}/{}", cell.passes, self.samples) } else { String::new() };
        let trend = match self.trend(row).filter(|_| column == 0) {
            Some(Ordering::Less) => ", regressed",
            Some(Ordering::Greater) => ", fixed",
            _ => "",
        };
        format!("{grade}{share}{trend}")
    }

    fn cells(&self, column: usize) -> impl Iterator<Item = &VariantResult> {
        self.rows.iter().map(move |row| &row.cells[column])
    }
}

/// Each different thing that went wrong.
fn problems(cell: &VariantResult) -> Option<String> {
    let mut all: Vec<_> = cell.failures.iter().chain(&cell.error).map(String::as_str).collect();
    all.sort_unstable();
    all.dedup();
    (!all.is_empty()).then(|| all.join(" "))
}

fn model_time<'a>(cells: impl Iterator<Item = &'a VariantResult>) -> Duration {
    Duration::from_millis(cells.map(|cell| cell.millis).sum())
}

/// One printable line, without the two noncharacters that XML forbids.
fn flat(text: &str) -> String {
    printable(text).replace('\n', " ").replace(['\u{fffe}', '\u{ffff}'], "")
}
