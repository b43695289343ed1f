//! Reports as JSON and CSV. Both are made from the same rows, so they cannot disagree.

use serde_json::{Map, Value, json};

use super::{
    By, Group, Meter, Report, Sum,
    calendar::local,
    meter::{Split, Step},
    prices::Table,
};
use crate::protocol::{Cost, Usage, Usd, printable};

const VERSION: u32 = 1;

type Row = Vec<(&'static str, Cell)>;

enum Cell {
    Text(String),
    Count(u64),
    Money(Usd),
    Fraction(f64),
    /// A cost that is not known.
    Unknown,
    Absent,
}

/// Totals and rows, ready to be written in either form.
pub struct Export {
    head: Row,
    /// A row of no data, whose names head a CSV that has no rows.
    columns: Row,
    rows: Vec<Row>,
}

impl Export {
    pub fn of_report(report: &Report, since: Option<u64>) -> Self {
        let mut head = vec![("by", Cell::Text(report.by.word().into())), ("since", since.map_or(Cell::Absent, moment))];
        head.extend(sum(&report.total));
        let blank = Group { key: String::new(), sum: Sum::default(), run: Default::default() };
        let rows = report.groups.iter().map(|row| group(report.by, row)).collect();
        Self { head, columns: group(report.by, &blank), rows }
    }

    pub fn of_run(run: &str, meter: &Meter, prices: &Table) -> Self {
        let saved = meter.saved(prices).map_or(Cell::Unknown, |nanos| Cell::Fraction(nanos as f64 / 1e9));
        let mut head = vec![("run", Cell::Text(run.into())), ("steps", Cell::Count(meter.totals.steps.into()))];
        head.extend(bill(meter.totals.usage, meter.totals.cost).into_iter().chain(time(meter.time)));
        head.push(("cache_saved_usd", saved));
        Self { head, columns: step(&Step::default()), rows: meter.steps.iter().map(step).collect() }
    }

    /// `others` are the bills on other models.
    pub fn json(&self, others: &[(String, Usd)], warnings: &[String]) -> Value {
        let object =
            |row: &Row| row.iter().map(|(name, cell)| ((*name).to_owned(), cell.json())).collect::<Map<_, _>>();
        let mut all = Map::from_iter([("version".into(), VERSION.into())]);
        all.extend(object(&self.head));
        let others = others.iter().map(|(model, cost)| json!({"model": model, "cost_usd": cost}));
        all.insert("on_other_models".into(), others.collect());
        all.insert("warnings".into(), warnings.into());
        all.insert("rows".into(), self.rows.iter().map(object).collect());
        all.into()
    }

    pub fn csv(&self) -> String {
        let header = self.columns.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(",");
        let rows = self.rows.iter().map(|row| row.iter().map(|(_, cell)| cell.csv()).collect::<Vec<_>>().join(","));
        [header].into_iter().chain(rows).map(|line| line + "\r\n").collect()
    }
}

fn group(by: By, Group { key, sum: total, run }: &Group) -> Row {
    let text = |text: &str| Cell::Text(text.into());
    let mut row = vec![(by.word(), text(key))];
    if by == By::Run {
        let run = &run.summary;
        let status = json!(run.status).as_str().map_or(Cell::Absent, text);
        row.extend([("start", moment(run.start)), ("task", text(&run.task())), ("site", text(&run.site))]);
        row.extend([("model", text(&run.model)), ("status", status), ("steps", Cell::Count(run.steps.into()))]);
    }
    row.extend(sum(total));
    row
}

fn sum(sum: &Sum) -> Row {
    let rate = if sum.tasks == 0 { Cell::Absent } else { Cell::Fraction(sum.done as f64 / sum.tasks as f64) };
    let each = sum.per_done_task().map_or(Cell::Absent, |each| each.known().map_or(Cell::Unknown, Cell::Money));
    let mut row = bill(sum.usage, sum.cost);
    row.extend(counts([("calls", sum.calls), ("runs", sum.runs), ("tasks", sum.tasks), ("tasks_done", sum.done)]));
    row.extend([("success_rate", rate), ("cost_per_done_task_usd", each)]);
    row
}

fn step(step: &Step) -> Row {
    let count = |count: Option<u64>| count.map_or(Cell::Absent, Cell::Count);
    let mut row = vec![("step", count(step.number.map(u64::from))), ("model", Cell::Text(step.model.clone()))];
    row.extend(bill(step.totals.usage, step.totals.cost).into_iter().chain(time(step.time)));
    row.extend(counts([
        ("estimated_instructions", step.parts.instructions),
        ("estimated_tools", step.parts.tools),
        ("estimated_history", step.parts.history),
        ("estimated_page", step.parts.page),
        ("estimated_images", step.parts.images),
    ]));
    row.push(("context", count(step.parts.context)));
    row
}

fn bill(Usage { input, cached, cache_written, output, reasoning }: Usage, cost: Cost) -> Row {
    let mut row = vec![
        ("cost_usd", cost.known().map_or(Cell::Unknown, Cell::Money)),
        ("known_cost_usd", Cell::Money(cost.priced)),
    ];
    row.extend(counts([("unpriced_calls", cost.unpriced_calls.into()), ("input", input), ("cached", cached)]));
    row.extend(counts([("cache_written", cache_written), ("output", output), ("reasoning", reasoning)]));
    row
}

fn time(Split { model, browser, person }: Split) -> Row {
    counts([("model_millis", model), ("browser_millis", browser), ("person_millis", person)]).into()
}

fn counts<const N: usize>(counts: [(&'static str, u64); N]) -> [(&'static str, Cell); N] {
    counts.map(|(name, count)| (name, Cell::Count(count)))
}

fn moment(at: u64) -> Cell {
    Cell::Text(local(at).to_rfc3339_opts(chrono::SecondsFormat::Secs, false))
}

impl Cell {
    fn json(&self) -> Value {
        match self {
            Self::Text(text) => printable(text).into(),
            Self::Count(count) => (*count).into(),
            Self::Money(amount) => f64::from(*amount).into(),
            Self::Fraction(number) => (*number).into(),
            Self::Unknown | Self::Absent => Value::Null,
        }
    }

    fn csv(&self) -> String {
        match self {
            Self::Text(text) => inert(text),
            Self::Count(count) => count.to_string(),
            Self::Money(Usd { nanos }) => format!("{}.{:09}", nanos / 1_000_000_000, nanos % 1_000_000_000),
            Self::Fraction(number) => format!("{number:.4}"),
            Self::Unknown => "unknown".into(),
            Self::Absent => String::new(),
        }
    }
}

/// Quotes `text`, and puts `'` wherever a spreadsheet could see a formula begin: at the start, and after a
/// semicolon, at which some countries' spreadsheets split a line whatever its quotes.
fn inert(text: &str) -> String {
    let begins_formula = |part: &str| {
        part.trim_start_matches(|c: char| c.is_whitespace() || c == '"')
            .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
    };
    let text = printable(text).replace('\n', " ");
    let parts = text.split(';').map(|part| if begins_formula(part) { format!("'{part}") } else { part.into() });
    let text = parts.collect::<Vec<_>>().join(";");
    if text.contains([',', ';', '"']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_text_can_begin_a_formula_or_leave_its_cell() {
        for (text, cell) in [
            ("plain text", "plain text"),
            ("=1+1", "'=1+1"),
            ("\t\r @SUM(A1)", "'  @SUM(A1)"),
            ("\u{200b}-2", "'-2"),
            ("＋1", "'＋1"),
            ("a\n=1", "a =1"),
            ("a\",=1", "\"a\"\",=1\""),
            ("a;=1;\"+2", "\"a;'=1;'\"\"+2\""),
        ] {
            assert_eq!(super::inert(text), cell, "{text:?}");
        }
    }
}
