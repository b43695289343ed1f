//! Rows of cells, to and from separated text.

use super::FormatError;

pub struct Table {
    pub rows: Vec<Vec<String>>,
    pub separator: u8,
}

/// The separator is the comma, semicolon or tab that splits the first row into the most cells. At a tie it is
/// not the comma, which is the likeliest to be part of a cell. Every row must have as
/// many cells as the first, which is what tells rows from prose.
pub fn parse(text: &str) -> Result<Table, FormatError> {
    let text = text.trim_start_matches(['\n', ' ', '\u{feff}']).trim_end_matches(['\n', ' ']);
    if text.lines().any(|line| line.contains("|") && line.contains("--") && line.chars().all(|c| "|-: ".contains(c))) {
        return Err(FormatError::MarkdownTable);
    }
    // The csv crate reads an unclosed cell to the end of the text. A last line that stays its own row shows none is.
    let closed = format!("{text}\nend");
    let records = |separator| {
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(separator).from_reader(closed.as_bytes()).into_records()
    };
    let width = |separator: &u8| records(*separator).next().and_then(Result::ok).map_or(0, |record| record.len());
    let separator = [b',', b';', b'\t'].into_iter().filter(|it| width(it) > 1).max_by_key(width).unwrap_or(b',');
    let mut records = records(separator).collect::<Result<Vec<_>, _>>()?;
    records.pop().filter(|last| *last == vec!["end"]).ok_or(FormatError::OpenQuote)?;
    if records.len() == 1 && text.ends_with(['.', '!']) {
        return Err(FormatError::Sentence);
    }
    let expected = records.first().ok_or(FormatError::NoRows)?.len();
    if let Some(ragged) = records.iter().find(|record| record.len() != expected) {
        let line = ragged.position().map_or(0, csv::Position::line);
        return Err(FormatError::Ragged { line, found: ragged.len(), expected });
    }
    Ok(Table { rows: records.iter().map(|record| record.iter().map(str::to_owned).collect()).collect(), separator })
}

pub fn write(rows: &[Vec<String>], separator: u8) -> Result<Vec<u8>, FormatError> {
    let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
    for row in rows {
        writer
            .write_record(row.iter().map(|cell| if is_number(cell) { cell.clone() } else { escape_formula(cell) }))?;
    }
    Ok(writer.into_inner().map_err(|error| csv::Error::from(error.into_error()))?)
}

/// Puts `'` wherever a spreadsheet could see a formula begin: at the start, and after anything at which one that
/// expects another separator would split the cell whatever its quotes.
pub fn escape_formula(text: &str) -> String {
    let begins_formula = |part: &str| {
        part.trim_start_matches(|c: char| c.is_whitespace() || c == '"')
            .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
    };
    let mut escaped = String::new();
    let mut separator = None;
    for part in text.split_inclusive([';', '\t', ',', '\n']) {
        // After a comma or a line break, a sign is most often a list's dash or a number's. It stays unless it could
        // begin a call.
        let is_list = matches!(separator, Some(',' | '\n')) && !part.contains(['=', '＝', '(', '|']);
        if begins_formula(part) && !is_list {
            escaped.push('\'');
        }
        escaped.push_str(part);
        separator = part.chars().next_back();
    }
    escaped
}

/// A sign and digits with their separators cannot call a function, and must stay a number.
fn is_number(cell: &str) -> bool {
    let digits = cell.trim().strip_prefix('-').unwrap_or_default().trim_end_matches('%');
    !digits.is_empty() && digits.chars().all(|c| c.is_ascii_digit() || matches!(c, '.' | ','))
}
