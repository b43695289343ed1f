//! Reads an XLSX workbook as text, and writes rows as one.

use std::{collections::BTreeMap, io::Cursor};

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use rust_xlsxwriter::{Format, Workbook};

use super::{FormatError, Sheet};

/// Excel keeps no more digits than this.
const MAX_DIGITS: usize = 15;
const MAX_CELLS: usize = 2_000_000;

#[derive(Debug, thiserror::Error)]
pub enum WorkbookError {
    #[error("the workbook is encrypted and needs a password")]
    Locked,
    #[error("the workbook is broken, or in a form that cannot be read")]
    Broken,
    #[error("the workbook has over {MAX_CELLS} cells")]
    TooLarge,
}

impl From<XlsxError> for WorkbookError {
    fn from(error: XlsxError) -> Self {
        if matches!(error, XlsxError::Password) { Self::Locked } else { Self::Broken }
    }
}

/// Each visible sheet. Empty rows and columns are left out, so that one far cell costs nothing.
pub fn sheets_of(bytes: &[u8]) -> Result<Vec<Sheet>, WorkbookError> {
    let mut workbook = Xlsx::new(Cursor::new(bytes))?;
    let sheets = workbook.sheets_metadata().iter();
    let sheets = sheets.filter(|sheet| sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet);
    let mut read = Vec::new();
    for name in sheets.map(|sheet| sheet.name.clone()).collect::<Vec<_>>() {
        let mut rows = BTreeMap::<u32, BTreeMap<u32, String>>::new();
        let mut reader = workbook.worksheet_cells_reader(&name)?;
        while let Some((cell, style)) = reader.next_cell_with_style_id()? {
            let format = reader.styles().get(style).and_then(|style| style.number_format.as_ref());
            let shown = cell_text(cell.get_value(), format.map_or("", |format| &format.format_code));
            if !shown.is_empty() {
                let (row, column) = cell.get_position();
                rows.entry(row).or_default().insert(column, shown);
            }
        }
        let columns: std::collections::BTreeSet<_> = rows.values().flat_map(BTreeMap::keys).collect();
        if rows.len() * columns.len() > MAX_CELLS {
            return Err(WorkbookError::TooLarge);
        }
        let mut writer = csv::Writer::from_writer(Vec::new());
        for row in rows.values() {
            let cells = columns.iter().map(|column| row.get(column).map_or("", String::as_str));
            writer.write_record(cells).map_err(|_| WorkbookError::Broken)?;
        }
        let csv = writer.into_inner().map_err(|_| WorkbookError::Broken)?;
        read.push(Sheet { name: name.clone(), csv: String::from_utf8_lossy(&csv).into() });
    }
    Ok(read)
}

/// A value in full. Of its `format`, only percent and leading and trailing zeros are kept.
fn cell_text(value: &DataRef, format: &str) -> String {
    let number = match value {
        DataRef::Int(number) => *number as f64,
        DataRef::Float(number) => *number,
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => return text.clone(),
        DataRef::SharedString(text) => return (*text).into(),
        DataRef::Bool(value) => return value.to_string().to_uppercase(),
        DataRef::DateTime(time) => return time_text(time),
        DataRef::Error(error) => return error.to_string(),
        DataRef::Empty => return String::new(),
    };
    // Rounding takes off what binary arithmetic added, as in 0.30000000000000004.
    let rounded = |number: f64| format!("{number:.*e}", MAX_DIGITS - 1).parse().unwrap_or(number);
    match format {
        _ if format.ends_with('%') && !format.ends_with("\\%") => format!("{}%", rounded(number * 100.0)),
        _ if number.fract() == 0.0 && format.chars().all(|c| c == '0') => {
            format!("{number:0width$}", width = format.len())
        }
        _ if number.fract() == 0.0 => with_decimals(number, format),
        _ => with_decimals(rounded(number), format),
    }
}

/// With at least the decimal places that `format` shows, so that a price of 12.50 is not 12.5.
fn with_decimals(number: f64, format: &str) -> String {
    let after_point = format.split_once("0.").filter(|_| !format.contains("E+")).map_or("", |(_, after)| after);
    let places = after_point.chars().take_while(|c| *c == '0').count();
    let text = number.to_string();
    let has = text.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    if has < places { format!("{number:.places$}") } else { text }
}

fn time_text(time: &ExcelDateTime) -> String {
    let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    let clock = format!("{hour:02}:{minute:02}:{second:02}");
    match time.as_f64() {
        days if time.is_duration() => {
            let seconds = (days.abs() * 86_400.0).round() as u64;
            let sign = if days < 0.0 { "-" } else { "" };
            format!("{sign}{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        days if days < 1.0 => clock,
        days if days.fract() == 0.0 => date,
        _ => format!("{date} {clock}"),
    }
}

/// Plain decimal numbers become numbers. All else is text, so an identifier keeps its zeros and no cell is a formula.
pub fn write(rows: &[Vec<String>]) -> Result<Vec<u8>, FormatError> {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    for (row, cells) in (0..).zip(rows) {
        for (column, cell) in (0..=u16::MAX).zip(cells) {
            match plain_number(cell) {
                Some((number, decimals)) => {
                    let format = Format::new().set_num_format(format!("{:.decimals$}", 0.0));
                    sheet.write_number_with_format(row, column, number, &format)?
                }
                None => sheet.write_string(row, column, cell)?,
            };
        }
    }
    sheet.autofit();
    Ok(workbook.save_to_buffer()?)
}

/// The number and its decimal places, if it would show exactly as `cell` does.
fn plain_number(cell: &str) -> Option<(f64, usize)> {
    let number = cell.parse::<f64>().ok().filter(|number| number.is_finite())?;
    let decimals = cell.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    let digits = cell.chars().filter(char::is_ascii_digit).count();
    (digits <= MAX_DIGITS && format!("{number:.decimals$}") == cell).then_some((number, decimals))
}
