//! A file of tasks: JSON lines, or CSV as a spreadsheet saves it. Every bad row is named by its line.

use std::{
    collections::{BTreeSet, HashMap},
    fs::File,
    io::Read,
    path::Path,
};

use color_eyre::eyre::{OptionExt, Result, WrapErr, bail, ensure, eyre};
use serde_json::Value;
use url::Url;

use super::{EvalTask, csv, field, misspelt_check};
use crate::{
    eval::unreadable,
    protocol::{plain, shorten},
};

const MAX_BYTES: u64 = 32 << 20;
const MAX_TASKS: usize = 100_000;
const MAX_PROBLEMS: usize = 10;
/// A title and notes may stand above the header.
const MAX_ROWS_ABOVE: usize = 20;
/// GAIA's own id, beside the one that WebVoyager gave it.
const UNUSED: &str = "task_id";

/// What a `url` that is only a path, or none, starts from.
#[derive(Clone, Copy, Default)]
pub enum UrlBase<'a> {
    /// `--url`, if it is given.
    Given(Option<&'a str>),
    /// A site that is served for each task.
    #[default]
    Served,
}

#[derive(Debug, Default)]
pub struct TaskFile {
    pub tasks: Vec<EvalTask>,
    /// The names of fields that mean nothing here.
    pub ignored: BTreeSet<String>,
}

#[derive(Default)]
struct TaskReader<'a> {
    base: UrlBase<'a>,
    read: TaskFile,
    /// The line of each id.
    lines: HashMap<String, usize>,
    /// How many rows have had each generated id.
    id_counts: HashMap<String, usize>,
    problems: Vec<(usize, String)>,
}

pub fn read(path: &Path, base: UrlBase) -> Result<TaskFile> {
    let name = path.display().to_string();
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)).wrap_err(unreadable(path))?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "{}: it is over 32 MiB.", unreadable(path));
    let (text, _, is_garbled) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!text.contains('\0'), "{}: it is not text. From a spreadsheet, save it as CSV UTF-8.", unreadable(path));
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    match text.lines().position(|line| is_garbled && line.contains(char::REPLACEMENT_CHARACTER)) {
        Some(at) => Err(eyre!("{name}, line {}: this is not UTF-8. Save the file as UTF-8.", at + 1)),
        None => parse(&name, &text, base),
    }
}

/// Lines end in `\n`. The format is detected from the content, so `name` is only for messages.
pub fn parse(name: &str, text: &str, base: UrlBase) -> Result<TaskFile> {
    let mut reader = TaskReader { base, ..TaskReader::default() };
    let is_json = |line: &str| line.trim_start().starts_with('{');
    if text.lines().find(|line| !line.trim().is_empty()).is_none_or(is_json) {
        reader.json_lines(text);
    } else if let Some(separator) = separator(text) {
        reader.table(text, separator);
    } else if text.trim_start().starts_with('[') {
        bail!("{name} is one JSON list. Write one object a line, as `jq -c '.[]'` does.");
    } else if text.lines().any(is_json) {
        reader.json_lines(text);
    } else {
        bail!("{name} is neither JSON lines nor CSV with a header that has the column `task`.");
    }
    let TaskReader { read, problems, .. } = reader;
    if problems.is_empty() {
        return if read.tasks.is_empty() { Err(eyre!("{name} has no tasks.")) } else { Ok(read) };
    }
    let shown = problems.iter().take(MAX_PROBLEMS).map(|(line, what)| format!("{name}, line {line}: {}.", plain(what)));
    let more = (problems.len() > MAX_PROBLEMS).then(|| "There are more after these.".into());
    Err(eyre!(shown.chain(more).collect::<Vec<_>>().join("\n")))
}

/// The one under which a header has the most fields. A single column has none, for which NUL stands.
fn separator(text: &str) -> Option<char> {
    let known = |separator| Some(fields_in(&csv::rows(text, separator).nth(header_at(text, separator)?)?.ok()?));
    ['|', '\t', ';', ',', '\0']
        .into_iter()
        .filter(|separator| known(*separator).is_some())
        .max_by_key(|each| known(*each))
}

/// A title may be the one word "Task", so of the rows that have that, the first with the most fields is taken.
fn header_at(text: &str, separator: char) -> Option<usize> {
    let rows = csv::rows(text, separator).take(MAX_ROWS_ABOVE + 1).flatten().enumerate();
    let headers = rows.filter(|(_, row)| row.cells.iter().any(|cell| field(cell) == Some("task")));
    headers.min_by_key(|(_, row)| std::cmp::Reverse(fields_in(row))).map(|(at, _)| at)
}

fn fields_in(row: &csv::CsvRow) -> usize {
    row.cells.iter().filter_map(|cell| field(cell)).count()
}

impl TaskReader<'_> {
    fn json_lines(&mut self, text: &str) {
        for (line, text) in (1..).zip(text.lines()) {
            // Files that were joined keep each one's byte-order mark.
            let text = text.trim_start_matches('\u{feff}').trim_end();
            if self.problems.len() > MAX_PROBLEMS || text.is_empty() {
                continue;
            }
            let fields = match serde_json::from_str(text) {
                Ok(Value::Object(object)) => {
                    let fields =
                        object.into_iter().map(|(name, value)| Ok(self.field(&name)?.map(|name| (name, value))));
                    fields.filter_map(Result::transpose).collect()
                }
                Ok(_) => Err(eyre!("this is not a JSON object")),
                Err(error) => Err(eyre!("this is not JSON: {}", error.to_string().replace("line 1 ", ""))),
            };
            self.add(line, fields);
        }
    }

    fn table(&mut self, text: &str, separator: char) {
        let mut rows = csv::rows(text, separator).skip(header_at(text, separator).unwrap_or(0));
        let Some(Ok(mut header)) = rows.next() else { return };
        header.cells.truncate(header.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        if header.cells.len() > csv::MAX_CELLS {
            return self.problems.push((header.line, format!("there are over {} columns", csv::MAX_CELLS)));
        }
        let columns: Vec<_> = match header.cells.iter().map(|name| self.field(name)).collect() {
            Ok(columns) => columns,
            Err(problem) => return self.problems.push((header.line, problem.to_string())),
        };
        for row in rows {
            match row {
                _ if self.problems.len() > MAX_PROBLEMS => break,
                Err(line) => self.problems.push((line, "a quote opens a cell here, and none closes it".into())),
                // Files that were joined keep each one's header.
                Ok(row) if row.cells.starts_with(&header.cells) => {}
                Ok(row) if row.cells.iter().skip(columns.len()).any(|cell| !cell.is_empty()) => {
                    let advice = format!("Put quotes around a cell that holds {separator:?}");
                    self.problems.push((row.line, format!("there are more cells than the header has. {advice}")));
                }
                Ok(csv::CsvRow { line, cells }) => {
                    let fields = columns.iter().zip(cells).filter_map(|(name, cell)| Some(((*name)?, cell.into())));
                    self.add(line, Ok(fields.collect()));
                }
            }
        }
    }

    /// A misspelt check is refused, since its task would pass without it.
    fn field(&mut self, name: &str) -> Result<Option<&'static str>> {
        let known = field(name);
        if known.is_none() && !name.is_empty() && name != UNUSED {
            let name = shorten(name, 40);
            if let Some(meant) = misspelt_check(&name) {
                bail!("`{name}` is not a field. Write `{meant}`, or give it quite another name");
            }
            if self.read.ignored.len() < MAX_PROBLEMS {
                self.read.ignored.insert(plain(&name));
            }
        }
        Ok(known)
    }

    fn add(&mut self, line: usize, fields: Result<Vec<(&'static str, Value)>>) {
        match fields.and_then(|fields| self.complete(line, EvalTask::read(&fields)?)) {
            Ok(task) => self.read.tasks.push(task),
            Err(problem) => self.problems.push((line, problem.to_string())),
        }
    }

    fn complete(&mut self, line: usize, mut task: EvalTask) -> Result<EvalTask> {
        if self.read.tasks.len() >= MAX_TASKS {
            bail!("there are over {MAX_TASKS} tasks. Split the file");
        }
        if task.id.is_empty() {
            let id = task.generated_id();
            let count = *self.id_counts.entry(id.clone()).and_modify(|count| *count += 1).or_insert(1);
            task.id = if count == 1 { id } else { format!("{id}-{count}") };
        }
        if let Some(first) = self.lines.insert(task.id.clone(), line) {
            bail!("line {first} has the id \"{}\" too", task.id);
        }
        match (self.base, task.url.as_deref()) {
            (UrlBase::Given(given), None) => task.url = given.map(Into::into),
            (UrlBase::Given(given), Some(path)) if path.starts_with('/') => {
                let whole = given.and_then(|given| Url::parse(given).ok()?.join(path).ok());
                task.url = Some(whole.ok_or_eyre("`url` is only a path. Give its site with --url")?.into());
            }
            (UrlBase::Given(_) | UrlBase::Served, _) => {}
        }
        if task.site.is_empty() {
            let url = task.url.as_deref().and_then(|url| Url::parse(url).ok());
            task.site = url.as_ref().and_then(Url::host_str).unwrap_or("no site").into();
        }
        Ok(task)
    }
}
