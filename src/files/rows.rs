//! Reads a file as records keyed by their headers, however a person saved it.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Sheet;
use crate::protocol::{plain, shorten};

/// How many rows the separator and the header are chosen from.
const SAMPLE_ROWS: usize = 200;
/// JavaScript rounds a whole number that is larger.
const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RowOptions {
    /// A name, or a position from 0.
    sheet: Option<Value>,
    /// The text of one of the header's cells, or false for every row as an array.
    header: Option<Value>,
    separator: Option<char>,
}

#[derive(Debug, Default)]
pub struct Records {
    pub rows: Vec<Value>,
    /// What was left out or renamed.
    pub notes: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum RowsError {
    #[error("a PDF has no rows. Use files.read")]
    Pdf,
    #[error("name a sheet with {{sheet: \"…\"}}. It has {0}")]
    Sheet(String),
    #[error("the separator must be one ASCII character")]
    Separator,
    #[error("a quotation mark in or after the row {0} is never closed")]
    OpenQuote(String),
    #[error("the row {0} has more cells than the header. A cell that holds the separator needs quotation marks")]
    LongRow(String),
    #[error("the header could be {0} or {1}. Name one of its cells with {{header: \"…\"}}")]
    TwoHeaders(String, String),
    #[error(
        "the row {0} looks like data and not a header. Get arrays with {{header: false}}, or name one of the header's \
         cells with {{header: \"…\"}}"
    )]
    NoHeader(String),
    #[error("no row has the cell {0} that `header` names")]
    UnknownHeader(String),
    #[error("it is not JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("its JSON is not one list. Use JSON.parse(await files.read(name))")]
    NotAList,
    #[error("{0}")]
    Csv(#[from] csv::Error),
}

type Row = Vec<String>;

pub fn of_separated(text: &str, options: &RowOptions) -> Result<Records, RowsError> {
    // Excel's own way to name the separator.
    let declared = text.strip_prefix("sep=").and_then(|rest| rest.split_once('\n'));
    let (declared, text) = match declared.filter(|(separator, _)| separator.len() == 1) {
        Some((separator, rest)) => (separator.chars().next(), rest),
        None => (None, text),
    };
    let separator = match options.separator.or(declared) {
        Some(separator) => u8::try_from(separator).ok().filter(u8::is_ascii).ok_or(RowsError::Separator)?,
        None => separator_of(text),
    };
    // The csv crate reads an unclosed cell to the end of the text. A last line that stays its own row shows none is.
    let mut rows = split(&format!("{text}\nend"), separator).collect::<Result<Vec<_>, _>>()?;
    match rows.pop() {
        Some(last) if last != ["end"] => Err(RowsError::OpenQuote(shown(&last))),
        _ => records(rows, options),
    }
}

pub fn of_workbook(sheets: &[Sheet], options: &RowOptions) -> Result<Records, RowsError> {
    let filled: Vec<_> = sheets.iter().filter(|sheet| !sheet.csv.is_empty()).collect();
    let sheet = match (&options.sheet, filled.as_slice()) {
        (None, []) => return Ok(Records::default()),
        (None, [only]) => Some(*only),
        (Some(Value::String(name)), _) => {
            sheets.iter().find(|sheet| sheet.name.trim().to_lowercase() == name.trim().to_lowercase())
        }
        (position, _) => position.as_ref().and_then(|position| sheets.get(position.as_u64()? as usize)),
    };
    let names = || sheets.iter().map(|sheet| json!(plain(&sheet.name)).to_string()).collect::<Vec<_>>().join(", ");
    records(split(&sheet.ok_or_else(|| RowsError::Sheet(names()))?.csv, b',').collect::<Result<_, _>>()?, options)
}

/// A list, an object with one list in it, or one value a line.
pub fn of_json(text: &str, options: &RowOptions) -> Result<Records, RowsError> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter().collect::<Result<Vec<Value>, _>>()?;
    let mut notes = Vec::new();
    let mut rows = match values.as_mut_slice() {
        [Value::Array(rows)] => std::mem::take(rows),
        [Value::Object(members)] => {
            let mut lists = members.iter_mut().filter_map(|(name, value)| Some((name, value.as_array_mut()?)));
            let (Some((name, rows)), None) = (lists.next(), lists.next()) else { return Err(RowsError::NotAList) };
            notes.push(format!("the rows are those of its list {}.", shown(std::slice::from_ref(name))));
            std::mem::take(rows)
        }
        [_] => return Err(RowsError::NotAList),
        _ => values,
    };
    if rows.iter().all(Value::is_array) {
        let cell = |cell: &Value| match cell {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            other => other.to_string(),
        };
        let cells = rows.iter().filter_map(Value::as_array).map(|row| row.iter().map(cell).collect());
        return records(cells.collect(), options);
    }
    rows.iter_mut().for_each(quote_long_integers);
    Ok(Records { rows, notes })
}

fn quote_long_integers(value: &mut Value) {
    match value {
        Value::Number(number) if number.as_i128().is_some_and(|n| n.unsigned_abs() > MAX_SAFE_INTEGER.into()) => {
            *value = number.to_string().into();
        }
        Value::Array(items) => items.iter_mut().for_each(quote_long_integers),
        Value::Object(members) => members.values_mut().for_each(quote_long_integers),
        _ => {}
    }
}

fn split(text: &str, separator: u8) -> impl Iterator<Item = csv::Result<Row>> {
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder.has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes());
    reader.into_records().map(|record| Ok(record?.iter().map(|cell| cell.trim().to_owned()).collect()))
}

/// The one that splits the most rows into the same number of cells. At a tie it is not the comma, which is the
/// likeliest to be part of a cell.
fn separator_of(text: &str) -> u8 {
    let score = |separator: &u8| {
        let widths: Vec<_> = split(text, *separator).take(SAMPLE_ROWS).flatten().map(|row| row.len()).collect();
        let (width, count) = commonest(widths.iter().copied().filter(|width| *width > 1))?;
        // In a file of one column, a few cells may hold any of them.
        (widths[0] > 1 || (count > 1 && count * 3 > widths.len())).then_some((count, width))
    };
    [b',', b'|', b';', b'\t']
        .into_iter()
        .filter(|separator| score(separator).is_some())
        .max_by_key(score)
        .unwrap_or(b',')
}

/// With how often it occurs. At a tie, the larger.
fn commonest(numbers: impl Iterator<Item = usize>) -> Option<(usize, usize)> {
    let mut counts = HashMap::new();
    numbers.for_each(|number| *counts.entry(number).or_default() += 1);
    counts.into_iter().max_by_key(|(number, count)| (*count, *number))
}

fn records(mut rows: Vec<Row>, options: &RowOptions) -> Result<Records, RowsError> {
    rows.retain(|row| filled(row) > 0);
    let start = match &options.header {
        Some(Value::Bool(false)) => {
            return Ok(Records { rows: rows.into_iter().map(Value::from).collect(), notes: Vec::new() });
        }
        _ if rows.is_empty() => return Ok(Records::default()),
        Some(Value::Bool(true)) => 0,
        Some(cell) => {
            let text = cell.as_str().map_or_else(|| cell.to_string(), |text| text.trim().into());
            rows.iter().position(|row| row.contains(&text)).ok_or_else(|| RowsError::UnknownHeader(shown(&[text])))?
        }
        None => find_header(&rows)?,
    };
    let mut body = rows.split_off(start + 1);
    let (header, mut notes) = (&rows[start], Vec::new());
    if start > 0 {
        notes.push(format!("the header is {}, and what stands above it is left out.", shown(header)));
    }
    let count = body.len();
    body.retain(|row| row != header || filled(header) == 1);
    if body.len() < count {
        notes.push("rows that repeat the header are left out.".into());
    }
    if let Some(long) = body.iter().find(|row| extent(row) > header.len()) {
        return Err(RowsError::LongRow(shown(long)));
    }
    if let Some(short) = body.iter().find(|row| row.len() < extent(header)) {
        notes.push(format!("the row {} has fewer cells than the header.", shown(short)));
    }
    notes.extend(
        doubtful_ends(&body).map(|row| format!("the row {} is included, but may hold units or totals.", shown(row))),
    );
    let columns = column_names(header, &body, &mut notes);
    let record = |mut row: Row| {
        row.resize(header.len(), String::new());
        let cells = columns.iter().map(|(index, name)| (name.clone(), std::mem::take(&mut row[*index]).into()));
        Value::Object(cells.collect::<Map<_, _>>())
    };
    Ok(Records { rows: body.into_iter().map(record).collect(), notes })
}

/// The first row that is as wide as the table and mostly filled. What stands above it is a title.
fn find_header(rows: &[Row]) -> Result<usize, RowsError> {
    let sample = &rows[..rows.len().min(SAMPLE_ROWS)];
    let used: HashSet<_> =
        sample.iter().flat_map(|row| (0..row.len()).filter(|index| !row[*index].is_empty())).collect();
    let width =
        commonest(sample.iter().map(|row| extent(row)).filter(|extent| *extent > 1)).map_or(1, |(width, _)| width);
    let columns = used.iter().filter(|index| **index < width).count();
    let is_wide = |row: &Row| extent(row) >= width && filled(row) * 2 >= columns;
    let start = sample.iter().position(is_wide).unwrap_or(0);
    // A title has one cell, or a few beside a wide table. Anything more may be a header that lacks some names.
    if let Some(rival) = sample[..start].iter().rfind(|row| filled(row) > 1 && filled(row) * 2 > columns) {
        return Err(RowsError::TwoHeaders(shown(rival), shown(&rows[start])));
    }
    let is_year = |cell: &str| cell.parse().is_ok_and(|year| (1900..=2100).contains(&year));
    let is_number = |cell: &str| {
        cell.contains(|c: char| c.is_ascii_digit()) && cell.replace(',', ".").parse::<f64>().is_ok() && !is_year(cell)
    };
    if rows[start].iter().any(|cell| is_number(cell)) {
        return Err(RowsError::NoHeader(shown(&rows[start])));
    }
    Ok(start)
}

/// The first and the last row, if they leave empty what all others fill, or are called a total.
fn doubtful_ends(body: &[Row]) -> impl Iterator<Item = &Row> {
    let (ends, middle) = match body {
        [first, middle @ .., last] => (vec![first, last], middle),
        _ => (Vec::new(), body),
    };
    let least = middle.iter().map(|row| filled(row)).min().unwrap_or_default();
    let is_total = |cell: &String| {
        let name = cell.to_lowercase();
        ["total", "totals", "grand total", "sum"].contains(&name.trim_end_matches(':'))
    };
    ends.into_iter().filter(move |row| filled(row) + 1 < least || row.iter().any(is_total))
}

/// Each column that has a header or a cell, with a name of its own.
fn column_names(header: &Row, body: &[Row], notes: &mut Vec<String>) -> Vec<(usize, String)> {
    let mut taken = HashSet::new();
    let mut columns = Vec::new();
    for (index, cell) in header.iter().enumerate() {
        if cell.is_empty() && body.iter().all(|row| row.get(index).is_none_or(String::is_empty)) {
            continue;
        }
        let given = cell.split_whitespace().collect::<Vec<_>>().join(" ");
        let mut name = if given.is_empty() { format!("Column {}", index + 1) } else { given.clone() };
        let mut number = 1;
        while taken.contains(&name) || (name != given && header.contains(&name)) {
            number += 1;
            name = format!("{given} ({number})");
        }
        if name != given {
            notes.push(format!("column {} has no header of its own, and is called {}.", index + 1, json!(name)));
        }
        taken.insert(name.clone());
        columns.push((index, name));
    }
    columns
}

fn filled(row: &[String]) -> usize {
    row.iter().filter(|cell| !cell.is_empty()).count()
}

/// How many cells it has up to its last filled one.
fn extent(row: &[String]) -> usize {
    row.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
}

fn shown(row: &[String]) -> String {
    format!("“{}”", plain(&shorten(&row[..extent(row)].join(", "), 80)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(options: Value) -> RowOptions {
        serde_json::from_value(options).unwrap()
    }

    fn read(text: &str, given: Value) -> String {
        let records = of_separated(text, &options(given));
        records.map_or_else(|error| error.to_string(), |records| json!(records.rows).to_string())
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_laid_out() {
        for text in [
            "sku,unit price\n007,\"3,50\"\nB,\n",
            "sku;unit price\n007;3,50\nB;",
            "sku\tunit price\n007\t3,50\nB\t\n",
            "sep=|\nsku|unit price\n007|3,50\nB|\n",
            "Prices, May\n\nsku;unit price\n007;3,50\n;\n\nB;\n",
            "Prices;;;\n;;;\n;sku;unit price;\n;007;3,50;\n;B;;\n",
            " sku ;\"unit\nprice\"\n007 ; 3,50\n sku ;\"unit\nprice\"\nB\n",
        ] {
            assert_eq!(
                read(text, json!({})),
                r#"[{"sku":"007","unit price":"3,50"},{"sku":"B","unit price":""}]"#,
                "{text}"
            );
        }
    }

    #[test]
    fn no_column_is_lost() {
        assert_eq!(read(",a,a,a (2)\n1,2,3,4", json!({})), r#"[{"Column 1":"1","a":"2","a (3)":"3","a (2)":"4"}]"#);
    }

    #[test]
    fn one_column_keeps_its_separators() {
        let rows = r#"[{"note":"a;b"},{"note":"c, d"},{"note":"e"}]"#;
        assert_eq!(read("note\na;b\n\"c, d\"\ne\n", json!({})), rows);
    }

    #[test]
    fn rows_of_units_and_totals_are_pointed_out() {
        let notes = of_separated("a,b,c\n,,kg\nA,x,1\nB,y,2\nTotal,,3", &RowOptions::default()).unwrap().notes;
        assert!(matches!(&notes[..], [units, total] if units.contains("kg") && total.contains("Total")), "{notes:?}");
    }

    #[test]
    fn an_empty_file_has_no_rows() {
        ["", "\n", "sku,price\n"].into_iter().for_each(|text| assert_eq!(read(text, json!({})), "[]"));
    }

    #[test]
    fn what_is_ambiguous_is_named() {
        for (text, cause) in [
            ("A,3.50\nB,4", "the row “A, 3.50” looks like data"),
            ("price\n3,50\n4,20", "the row “3, 50” looks like data"),
            ("By,Ada\nsku,name,price\nA,Tea,1", "could be “By, Ada” or “sku, name, price”"),
            ("sku,name\nA,Tea\nB,Jam, red\nC,Oil", "the row “B, Jam, red” has more cells"),
            ("sku,name\nA,\"Tea\nB,Jam", "never closed"),
        ] {
            assert!(read(text, json!({})).contains(cause), "{text}: {}", read(text, json!({})));
        }
    }

    #[test]
    fn an_option_settles_the_header() {
        assert_eq!(read("A,3.50", json!({"header": false})), r#"[["A","3.50"]]"#);
        assert_eq!(read("By,Ada\nsize,38\nA,1", json!({"header": "size"})), r#"[{"size":"A","38":"1"}]"#);
    }

    #[test]
    fn one_of_several_sheets_must_be_named() {
        let sheet = |name: &str| Sheet { name: name.into(), csv: format!("a\n{name}\n") };
        let read = |given| of_workbook(&[sheet("May"), sheet("June")], &options(given));
        assert!(read(json!({})).unwrap_err().to_string().ends_with(r#"It has "May", "June""#));
        for sheet in [json!("june"), json!(1)] {
            assert_eq!(read(json!({"sheet": sheet})).unwrap().rows, [json!({"a": "June"})]);
        }
    }

    #[test]
    fn json_gives_its_one_list() {
        for text in [
            r#"[{"id": 9007199254740993}, {"id": "b"}]"#,
            r#"{"count": 2, "items": [{"id": 9007199254740993}, {"id": "b"}]}"#,
            "{\"id\": 9007199254740993}\n{\"id\": \"b\"}\n",
            r#"[["id"], [9007199254740993], ["b"]]"#,
        ] {
            let rows = of_json(text, &RowOptions::default()).unwrap().rows;
            assert_eq!(json!(rows), json!([{"id": "9007199254740993"}, {"id": "b"}]), "{text}");
        }
    }
}
