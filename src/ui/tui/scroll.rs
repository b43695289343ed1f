//! A window on a list of items that each take some rows. Only the items in view are laid out, so
//! a long chat draws as fast as a short one.

use super::text::Row;

/// An item, and a row in it.
type Place = (usize, usize);

pub struct Items<'a> {
    pub count: usize,
    pub rows: Box<dyn Fn(usize) -> Vec<Row> + 'a>,
}

impl Items<'_> {
    fn onward(&self, (first, skip): Place) -> impl Iterator<Item = (Place, Row)> {
        (first..self.count).flat_map(|item| self.placed(item)).filter(move |(place, _)| *place >= (first, skip))
    }

    fn backward(&self, from: Place) -> impl Iterator<Item = (Place, Row)> {
        let rows = (0..self.count.min(from.0 + 1)).rev().flat_map(|item| self.placed(item).rev());
        rows.filter(move |(place, _)| *place < from)
    }

    fn placed(&self, item: usize) -> impl DoubleEndedIterator<Item = (Place, Row)> + use<> {
        (self.rows)(item).into_iter().enumerate().map(move |(row, line)| ((item, row), line))
    }

    fn moved(&self, from: Place, by: isize) -> Place {
        let to = if by < 0 {
            self.backward(from).take(by.unsigned_abs()).last()
        } else {
            self.onward(from).take(by.unsigned_abs() + 1).last()
        };
        to.map_or(from, |(place, _)| place)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Rows(isize),
    Pages(isize),
    Top,
    Bottom,
}

/// Which match to bring into view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seek {
    Nearest,
    Next,
    Previous,
}

/// Moves are kept until the next frame, since only then is the width known.
#[derive(Debug, Default)]
pub struct Scroll {
    /// The first row in view. With none, the view follows the end.
    top: Option<Place>,
    rows: isize,
    pages: isize,
    found: Option<Place>,
    pub more_above: bool,
    pub more_below: bool,
}

impl Scroll {
    pub fn at_top() -> Self {
        Self { top: Some((0, 0)), ..Self::default() }
    }

    pub fn go(&mut self, to: Move) {
        match to {
            Move::Rows(rows) => self.rows += rows,
            Move::Pages(pages) => self.pages += pages,
            Move::Top => *self = Self::at_top(),
            Move::Bottom => *self = Self::default(),
        }
    }

    /// Brings a row that is `wanted` into view, going round at the ends. False if there is none.
    pub fn seek(&mut self, items: &Items, height: usize, seek: Seek, wanted: impl Fn(&Row) -> bool) -> bool {
        let end = (items.count, 0);
        let top = self.top.unwrap_or_else(|| items.moved(end, -height.cast_signed()));
        let hit = |(place, row): (Place, Row)| wanted(&row).then_some(place);
        self.found = match (seek, self.found) {
            (Seek::Previous, Some(at)) => items.backward(at).chain(items.backward(end)).find_map(hit),
            (Seek::Next, Some((item, row))) => items.onward((item, row + 1)).chain(items.onward((0, 0))).find_map(hit),
            _ => items.onward(top).chain(items.backward(top)).find_map(hit),
        };
        let Some(found) = self.found else { return false };
        if !items.onward(top).take(height).any(|(place, _)| place == found) {
            self.top = Some(items.moved(found, -(height / 2).cast_signed()));
        }
        true
    }

    /// The rows in view.
    pub fn window(&mut self, items: &Items, height: usize) -> Vec<Row> {
        let page = height.saturating_sub(1).max(1).cast_signed();
        let by = std::mem::take(&mut self.rows) + std::mem::take(&mut self.pages) * page;
        let last_top = items.backward((items.count, 0)).take(height).last().map_or((0, 0), |(place, _)| place);
        let top = items.moved(self.top.unwrap_or(last_top).min(last_top), by).min(last_top);
        if top < last_top {
            self.top = Some(top);
        } else if by > 0 {
            self.top = None;
        }
        (self.more_above, self.more_below) = (top > (0, 0), top < last_top);
        items.onward(top).take(height).map(|(_, row)| row).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    fn pairs(count: usize, laid_out: &Cell<usize>) -> Items<'_> {
        let rows = |item| {
            laid_out.set(laid_out.get() + 1);
            vec![format!("{item}a").into(), format!("{item}b").into()]
        };
        Items { count, rows: Box::new(rows) }
    }

    fn seen(scroll: &mut Scroll, items: &Items) -> String {
        scroll.window(items, 3).iter().map(Row::to_string).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn scrolling_up_stops_following_and_the_end_resumes_it() {
        let (mut scroll, work) = (Scroll::default(), Cell::new(0));
        assert_eq!(seen(&mut scroll, &pairs(5, &work)), "3b 4a 4b");
        scroll.go(Move::Rows(-2));
        assert_eq!(seen(&mut scroll, &pairs(5, &work)), "2b 3a 3b");
        assert_eq!(seen(&mut scroll, &pairs(9, &work)), "2b 3a 3b");
        scroll.go(Move::Bottom);
        assert_eq!(seen(&mut scroll, &pairs(9, &work)), "7b 8a 8b");
    }

    #[test]
    fn only_what_is_in_view_is_laid_out() {
        let work = Cell::new(0);
        assert_eq!(seen(&mut Scroll::default(), &pairs(1_000_000, &work)), "999998b 999999a 999999b");
        assert!(work.get() < 10, "{work:?}");
    }

    #[test]
    fn seeking_goes_round() {
        let (mut scroll, work) = (Scroll::at_top(), Cell::new(0));
        let items = pairs(20, &work);
        for (seek, view) in [(Seek::Nearest, "4b 5a 5b"), (Seek::Next, "14b 15a 15b"), (Seek::Next, "4b 5a 5b")] {
            assert!(scroll.seek(&items, 3, seek, |row| row.to_string().ends_with("5a")));
            assert_eq!(seen(&mut scroll, &items), view);
        }
        assert!(!scroll.seek(&items, 3, Seek::Nearest, |_| false));
    }
}
