//! CSV as spreadsheets save it, into rows that know their line.
//!
//! The csv crate would misread three things in a file typed by hand, all without an error. A quote that is never closed
//! would make one task of all the rest, a space before a quoted cell would keep its quotes as text, and a cell that only
//! begins with a quoted word would lose them.

/// A longer row keeps so many cells, and the next that has any text.
pub const MAX_CELLS: usize = 200;

pub struct CsvRow {
    pub line: usize,
    pub cells: Vec<String>,
}

/// Gives each row that has any text, or the line of a quote that does not close. Lines end in `\n`.
pub fn rows(text: &str, separator: char) -> impl Iterator<Item = Result<CsvRow, usize>> {
    let mut rest = text;
    let mut line = 1;
    let rows = std::iter::from_fn(move || {
        let mut row = (!rest.is_empty()).then_some(CsvRow { line, cells: Vec::new() })?;
        loop {
            let Some((cell, after)) = cell(rest, separator) else {
                rest = "";
                return Some(Err(line));
            };
            line += cell.matches('\n').count();
            if row.cells.len() < MAX_CELLS + usize::from(!cell.trim().is_empty()) {
                row.cells.push(cell.trim().into());
            }
            let Some(more) = after.strip_prefix(separator) else {
                rest = after.strip_prefix('\n').unwrap_or(after);
                line += 1;
                return Some(Ok(row));
            };
            rest = more;
        }
    });
    rows.filter(|row| row.as_ref().ok().is_none_or(|row| row.cells.iter().any(|cell| !cell.is_empty())))
}

/// The first cell, and what follows it.
fn cell(text: &str, separator: char) -> Option<(String, &str)> {
    let (bare, after) = text.split_at(text.find([separator, '\n']).unwrap_or(text.len()));
    let Some(quoted) = text.trim_start_matches(' ').strip_prefix('"') else { return Some((bare.into(), after)) };
    let mut end = quoted.find('"')?;
    while quoted[end + 1..].starts_with('"') {
        end += 2 + quoted[end + 2..].find('"')?;
    }
    let beyond = quoted[end + 1..].trim_start_matches(' ');
    if beyond.is_empty() || beyond.starts_with([separator, '\n']) {
        return Some((quoted[..end].replace("\"\"", "\""), beyond));
    }
    // Typed by hand, as in `"Dune" is by whom?`.
    (bare.matches('"').count() % 2 == 0).then(|| (bare.into(), after))
}
