//! Records added up, with how far the rate of success can be trusted.

use super::record::{ResultRecord, TaskGrade};
use crate::protocol::Cost;

/// Of the normal distribution, for 95%.
const Z: f64 = 1.959_964;

#[derive(Clone, Copy, Debug, Default)]
pub struct Score {
    pub pass: usize,
    pub fail: usize,
    pub ungraded: usize,
    pub unfinished: usize,
    /// With unfinished and earlier tries.
    pub spent: Cost,
    /// These are of the finished tasks.
    steps: f64,
    seconds: f64,
    cost: Cost,
}

/// The share of graded tasks that passed, with its 95% interval, in percent.
pub struct Rate {
    pub low: f64,
    pub share: f64,
    pub high: f64,
}

/// Of a finished task, ready to print.
pub struct Means {
    pub steps: String,
    pub time: String,
    pub cost: String,
}

impl Score {
    pub fn of<'a>(records: impl IntoIterator<Item = &'a ResultRecord>) -> Self {
        let mut score = Self::default();
        records.into_iter().for_each(|record| score.add(record));
        score
    }

    pub fn add(&mut self, record: &ResultRecord) {
        *match record.grade {
            TaskGrade::Pass => &mut self.pass,
            TaskGrade::Fail => &mut self.fail,
            TaskGrade::Ungraded => &mut self.ungraded,
            TaskGrade::Unfinished => &mut self.unfinished,
        } += 1;
        self.spent = self.spent.plus(record.spent());
        if record.grade != TaskGrade::Unfinished {
            self.cost = self.cost.plus(record.cost());
            self.steps += f64::from(record.steps);
            self.seconds += record.seconds;
        }
    }

    pub fn graded(&self) -> usize {
        self.pass + self.fail
    }

    pub fn all(&self) -> usize {
        self.graded() + self.ungraded + self.unfinished
    }

    /// The interval is Wilson's, which also holds for few tasks and for rates near 0 or 100.
    pub fn rate(&self) -> Option<Rate> {
        let count = Some(self.graded() as f64).filter(|count| *count > 0.0)?;
        let share = self.pass as f64 / count;
        let correction = Z * Z / count;
        let margin = Z * ((share * (1.0 - share) + correction / 4.0) / count).sqrt();
        let end = |margin: f64| 100.0 * ((share + correction / 2.0 + margin) / (1.0 + correction)).clamp(0.0, 1.0);
        Some(Rate { low: end(-margin), share: 100.0 * share, high: end(margin) })
    }

    pub fn success(&self) -> String {
        match self.rate() {
            Some(Rate { low, share, high }) => {
                format!("{} of {} passed: {share:.1}% (95% interval {low:.1} to {high:.1}%)", self.pass, self.graded())
            }
            None => "No task was graded".into(),
        }
    }

    pub fn means(&self) -> Means {
        let count = self.all() - self.unfinished;
        let mut cost = self.cost;
        let Some(nanos) = cost.priced.nanos.checked_div(count as u64) else {
            return Means { steps: "-".into(), time: "-".into(), cost: "-".into() };
        };
        cost.priced.nanos = nanos;
        let count = count as f64;
        Means {
            steps: format!("{:.1}", self.steps / count),
            time: format!("{:.1} s", self.seconds / count),
            cost: format!("{cost:#}"),
        }
    }
}

/// McNemar's exact test: the chance of a split of the changed tasks at least this uneven, if neither side is better.
pub fn mcnemar_p_value(one: usize, other: usize) -> f64 {
    let count = (one + other) as f64;
    // In logarithms, since a half to the power of thousands is zero.
    let (mut term, mut tail) = (-count * 2f64.ln(), 0.0);
    for taken in 0..=one.min(other) {
        tail += term.exp();
        term += ((count - taken as f64) / (taken as f64 + 1.0)).ln();
    }
    (2.0 * tail).min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_leaves_out_the_ungraded() {
        for (pass, all, ends) in [(81, 263, "25.53 36.62"), (0, 20, "0.00 16.11"), (1, 29, "0.61 17.18")] {
            let Rate { low, high, .. } =
                Score { pass, fail: all - pass, ungraded: 7, ..Score::default() }.rate().unwrap();
            assert_eq!(format!("{low:.2} {high:.2}"), ends);
        }
    }

    #[test]
    fn mcnemars_test_is_two_sided() {
        assert!((mcnemar_p_value(1, 9) - 22.0 / 1024.0).abs() < 1e-12);
        assert_eq!((mcnemar_p_value(0, 0), mcnemar_p_value(5000, 5000)), (1.0, 1.0));
    }
}
