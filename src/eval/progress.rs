//! A batch's progress on stderr: a line for each task that ends, and on a terminal a bar below those.

use std::{
    io::{self, IsTerminal, Write},
    time::Instant,
};

use super::{
    record::{ResultRecord, Setup, TaskGrade},
    score::Score,
};
use crate::protocol::{Cost, Usd, plain, printable, shorten};

const BAR: usize = 16;
const CLEAR: &str = "\r\x1b[K";

pub struct BatchProgress {
    all: usize,
    skipped: usize,
    cap: Option<Usd>,
    score: Score,
    since: Instant,
    has_bar: bool,
}

/// For a line that comes after the bar is gone.
pub fn print_line(line: &str) {
    _ = writeln!(io::stderr(), "{}", printable(line));
}

impl BatchProgress {
    pub fn begin(all: usize, due: usize, setup: &Setup, cap: Option<Usd>) -> Self {
        let has_bar = io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        let progress = Self { all, skipped: all - due, cap, score: Score::default(), since: Instant::now(), has_bar };
        let skipped = if due < all { format!(" The other {} are skipped.", all - due) } else { String::new() };
        progress.print_line(&format!("Running {due} of {all} tasks with {setup}.{skipped}"));
        progress
    }

    pub fn ended(&mut self, record: &ResultRecord) {
        self.score.add(record);
        let all = self.all;
        let done = self.skipped + self.score.all();
        let width = all.to_string().len();
        let why = if matches!(record.grade, TaskGrade::Fail | TaskGrade::Unfinished) {
            &record.reason
        } else {
            &record.answer
        };
        let line = format!("{done:width$}/{all} {:10} {}  {}", record.grade, record.id, shorten(&plain(why), 160));
        self.print_line(&line);
    }

    pub fn print_line(&self, line: &str) {
        _ = writeln!(io::stderr(), "{}{}", if self.has_bar { CLEAR } else { "" }, printable(line));
    }

    pub fn draw(&self, spent: Cost) {
        if !self.has_bar {
            return;
        }
        let Self { all, score: Score { pass, fail, .. }, .. } = *self;
        let ended = self.score.all();
        let done = self.skipped + ended;
        let bar: String = (0..BAR).map(|cell| if cell < BAR * done / all { '█' } else { '░' }).collect();
        let cap = self.cap.map(|cap| format!(" of {cap}")).unwrap_or_default();
        let left = match (self.since.elapsed().as_secs() * (all - done) as u64).checked_div(ended as u64) {
            None => String::new(),
            Some(seconds @ ..90) => format!(" · {seconds} s left"),
            Some(seconds) => format!(" · {} min left", seconds.div_ceil(60)),
        };
        // A line that wraps could not be drawn over.
        let width = crossterm::terminal::size().ok().map(|(width, _)| width).filter(|width| *width > 0).unwrap_or(80);
        let line = format!("{bar} {done}/{all} · {pass} pass, {fail} fail · {spent}{cap}{left}");
        _ = write!(io::stderr(), "\r{}\x1b[K", shorten(&line, usize::from(width) - 1));
    }

    /// Gives the score of the tasks that ran this time.
    pub fn end(self) -> Score {
        if self.has_bar {
            _ = write!(io::stderr(), "{CLEAR}");
        }
        self.score
    }
}
