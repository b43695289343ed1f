//! Asks a model every case in a folder, under one or two pairs of prompt and model.

use std::{
    fs,
    path::{Path, PathBuf},
};

use color_eyre::eyre::{self, bail, eyre};
use futures_util::{StreamExt, stream};

use super::{Case, Choice};
use crate::{
    agent::prompt::Template,
    protocol::{Cost, Purpose},
    run::{AT_ONCE, Asker, CallGroup, Refusal},
};

const MAX_CASES: usize = 10_000;
const MAX_DEPTH: usize = 8;
/// How many of the files that cannot be read are named.
const MAX_PROBLEMS: usize = 10;

/// A prompt and a model.
pub struct Variant {
    pub template: Template,
    /// With none, the model that the settings name.
    pub model: Option<String>,
}

pub struct Report {
    /// Each variant's model and prompt. The first is the one being checked.
    pub columns: Vec<(String, String)>,
    pub rows: Vec<CaseResult>,
    pub samples: u32,
    /// Why some cases were not asked.
    pub refusal: Option<Refusal>,
}

pub struct CaseResult {
    pub name: String,
    pub passed_when_recorded: Option<bool>,
    pub cells: Vec<VariantResult>,
}

/// One case under one variant.
#[derive(Clone, Default)]
pub struct VariantResult {
    pub passes: u32,
    /// What was wrong with each answer that failed.
    pub failures: Vec<String>,
    /// Why a call gave no answer, which says nothing of the prompt.
    pub error: Option<String>,
    pub cost: Cost,
    pub millis: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grade {
    Pass,
    Fail,
    Error,
    NotAsked,
}

/// Every `.toml` file under `folder` by its name, in order. One bad file refuses all, before anything is spent.
pub fn load(folder: &Path) -> eyre::Result<Vec<(String, Case)>> {
    let mut files = Vec::new();
    if folder.is_file() {
        files.push(folder.to_owned())
    } else {
        collect_files(folder, 0, &mut files)?
    }
    if files.is_empty() {
        bail!("There are no cases in {}. In the debugger, `s` saves a step as one.", folder.display());
    }
    files.sort();
    let mut cases = Vec::new();
    let mut problems = Vec::new();
    for file in files {
        let root = if folder.is_file() { folder.parent().unwrap_or(folder) } else { folder };
        let name = file.strip_prefix(root).unwrap_or(&file).with_extension("").display().to_string();
        match Case::load(&file) {
            Ok(case) => cases.push((name, case)),
            Err(problem) => problems.push(problem.to_string()),
        }
    }
    if let more @ 1.. = problems.len().saturating_sub(MAX_PROBLEMS) {
        problems.splice(MAX_PROBLEMS.., [format!("And {more} more.")]);
    }
    if problems.is_empty() { Ok(cases) } else { Err(eyre!(problems.join("\n"))) }
}

fn collect_files(folder: &Path, depth: usize, files: &mut Vec<PathBuf>) -> eyre::Result<()> {
    let entries =
        fs::read_dir(folder).map_err(|error| eyre!("Could not read the cases in {}: {error}.", folder.display()))?;
    for path in entries
        .flatten()
        .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
        .map(|entry| entry.path())
    {
        if path.is_dir() && depth == MAX_DEPTH {
            bail!("{} lies more than {MAX_DEPTH} folders deep.", path.display());
        } else if path.is_dir() {
            collect_files(&path, depth + 1, files)?;
        } else if path.extension().is_some_and(|end| end.eq_ignore_ascii_case("toml")) {
            files.push(path);
        }
        if files.len() > MAX_CASES {
            bail!("A check takes {MAX_CASES} cases at most.");
        }
    }
    Ok(())
}

impl Report {
    /// A report in which nothing has been asked yet. Fails if a variant's model cannot be used.
    pub async fn begin(
        asker: &Asker,
        cases: &[(String, Case)],
        variants: &[Variant],
        samples: u32,
    ) -> Result<Self, Refusal> {
        let mut columns = Vec::new();
        for Variant { template, model } in variants {
            columns.push((
                asker.prepare(model.as_deref()).await?,
                format!("{} ({})", template.version(), template.source),
            ));
        }
        let row = |(name, case): &(String, Case)| CaseResult {
            name: name.clone(),
            passed_when_recorded: case.passed_when_recorded(),
            cells: vec![VariantResult::default(); variants.len()],
        };
        Ok(Self { columns, rows: cases.iter().map(row).collect(), samples, refusal: None })
    }

    /// Fills the report in as answers come, so that dropping the future keeps those that have.
    pub async fn fill(
        &mut self,
        asker: &Asker,
        cases: &[(String, Case)],
        variants: &[Variant],
        mut progress: impl FnMut(usize, usize),
    ) {
        let round = asker.call_group(None, Purpose::Check);
        let samples = self.samples as usize;
        let cells = (0..cases.len()).flat_map(|row| (0..variants.len()).map(move |column| (row, column)));
        let calls: Vec<_> = cells.flat_map(|cell| std::iter::repeat_n(cell, samples)).collect();
        let ask = async |round: &CallGroup, (row, column): (usize, usize)| {
            let Variant { template, model } = &variants[column];
            (row, column, round.ask(&cases[row].1.question(template, model.clone())).await)
        };
        let mut done = 0;
        // The first goes alone: it fills the provider's cache, and shows a cap or a bad key before more is spent.
        for calls in <[_; 2]>::from(calls.split_at(1)) {
            let mut answers = stream::iter(calls).map(|&cell| ask(&round, cell)).buffer_unordered(AT_ONCE);
            while let Some((row, column, answer)) = answers.next().await {
                let cell = &mut self.rows[row].cells[column];
                match answer {
                    Ok(answer) => {
                        cell.cost = cell.cost.plus(answer.cost);
                        cell.millis += answer.millis;
                        match answer.reply.map(|reply| cases[row].1.mistake(&Choice::of(&reply))) {
                            Ok(None) => cell.passes += 1,
                            Ok(Some(failure)) => cell.failures.push(failure),
                            Err(error) => cell.error = Some(error),
                        }
                    }
                    Err(refusal) => self.refusal = Some(refusal),
                }
                done += 1;
                progress(done, cases.len() * variants.len() * samples);
            }
        }
    }

    /// A case passes only if every sample does.
    pub fn grade(&self, cell: &VariantResult) -> Grade {
        match cell {
            _ if !cell.failures.is_empty() => Grade::Fail,
            VariantResult { error: Some(_), .. } => Grade::Error,
            _ if cell.passes == self.samples => Grade::Pass,
            _ => Grade::NotAsked,
        }
    }

    pub fn count(&self, column: usize, grade: Grade) -> usize {
        self.rows.iter().filter(|row| self.grade(&row.cells[column]) == grade).count()
    }

    /// Whether the first variant did worse (`Less`) or better than the second, or else than the recorded reply.
    pub fn trend(&self, row: &CaseResult) -> Option<std::cmp::Ordering> {
        let passed = |cell| {
            Some(self.grade(cell))
                .filter(|grade| matches!(grade, Grade::Pass | Grade::Fail))
                .map(|grade| grade == Grade::Pass)
        };
        Some(passed(&row.cells[0])?.cmp(&row.cells.get(1).map_or(row.passed_when_recorded, passed)?))
    }
}
