//! Compares what a task has used with its limits, and works out a raise. No I/O.

use std::time::Duration;

use super::cost_caps::{Cap, CapSpending};
use crate::protocol::Limits;

#[derive(Clone, Copy)]
pub struct Used {
    pub steps: u32,
    /// Absent when the next call is free, and so passes any cap.
    pub spent: Option<CapSpending>,
    pub worked: Duration,
}

/// A limit that forbids another call.
#[derive(Debug, PartialEq)]
pub struct LimitReached {
    /// The answer of a task that ends here.
    pub message: String,
    pub offer: String,
    pub raised: Limits,
    /// It is the run's or the day's cap.
    pub holds_for_other_tasks: bool,
}

/// A raise adds the `configured` limit once more.
pub fn reached(limits: &Limits, configured: &Limits, Used { steps, spent, worked }: Used) -> Option<LimitReached> {
    let task_limit = |what, flag, old: String, new: String, raised| {
        let message = format!("Stopped at the {what} limit of {old} ({flag}).");
        let offer = format!("raise this task's {what} limit from {old} to {new}");
        Some(LimitReached { message, offer, raised, holds_for_other_tasks: false })
    };
    if steps >= limits.max_steps {
        let max_steps = steps.saturating_add(configured.max_steps);
        let raised = Limits { max_steps, ..*limits };
        return task_limit("step", "--max-steps", limits.max_steps.to_string(), max_steps.to_string(), raised);
    }
    for cap in Cap::ALL {
        let (Some(most), Some(spent)) = (cap.of(limits), spent.map(|spent| spent.of(cap))) else { continue };
        let Some(message) = cap.refusal(most, spent) else { continue };
        let more = cap.of(configured).filter(|cap| cap.nanos > 0).unwrap_or(Limits::default().max_cost);
        // Other runs may have taken the day far past its cap, and a raise must still leave room.
        let new = if most + more > spent.charged() { most } else { spent.charged() } + more;
        let offer = format!("raise {} cost limit from {most} to {new}", cap.owner());
        return Some(LimitReached {
            message,
            offer,
            raised: cap.set(*limits, new),
            holds_for_other_tasks: cap != Cap::Task,
        });
    }
    let seconds = limits.max_seconds.filter(|&seconds| worked.as_secs_f64() >= seconds)?;
    let new = (worked.as_secs_f64() + configured.max_seconds.unwrap_or(seconds)).ceil();
    let raised = Limits { max_seconds: Some(new), ..*limits };
    task_limit("time", "--max-time", format!("{seconds} s"), format!("{new} s"), raised)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::{Cost, Usd};

    const LIMITS: Limits = Limits {
        max_steps: 3,
        max_cost: Usd { nanos: 50 },
        max_seconds: Some(1.5),
        max_run_cost: Some(Usd { nanos: 70 }),
        max_day_cost: None,
    };

    fn used(steps: u32, nanos: [u64; 3], millis: u64) -> Used {
        let [task, run, day] = nanos.map(|nanos| Cost { priced: Usd { nanos }, ..Cost::default() });
        Used { steps, spent: Some(CapSpending { task, run, day }), worked: Duration::from_millis(millis) }
    }

    fn at_limits() -> [(Used, &'static str); 5] {
        [
            (used(3, [49, 69, 0], 1499), "--max-steps"),
            (used(2, [50, 69, 0], 1499), "--max-cost"),
            (used(2, [5000, 69, 0], 1499), "--max-cost"),
            (used(2, [49, 70, 0], 1499), "--max-run-cost"),
            (used(2, [49, 69, 0], 1500), "--max-time"),
        ]
    }

    #[test]
    fn nothing_stops_just_below_the_limits() {
        assert_eq!(reached(&LIMITS, &LIMITS, used(2, [49, 69, 9000], 1499)), None);
    }

    #[test]
    fn a_limit_that_is_reached_names_its_flag() {
        for (used, flag) in at_limits() {
            assert!(reached(&LIMITS, &LIMITS, used).unwrap().message.contains(flag), "{flag}");
        }
    }

    #[test]
    fn a_raise_is_enough_to_go_on() {
        let no_money = Cap::Day.set(LIMITS, Usd::default());
        let cases = at_limits().map(|(used, _)| (LIMITS, used)).into_iter().chain([(no_money, used(0, [0; 3], 0))]);
        for (limits, used) in cases {
            let found = reached(&limits, &limits, used).unwrap();
            assert_eq!(reached(&found.raised, &limits, used), None, "{} is not enough", found.offer);
        }
    }

    #[test]
    fn a_cap_of_nothing_stops_only_a_paid_model() {
        let limits = Cap::Day.set(LIMITS, Usd::default());
        let paid = used(0, [0; 3], 0);
        assert!(reached(&limits, &limits, paid).unwrap().message.contains("--max-day-cost"));
        assert_eq!(reached(&limits, &limits, Used { spent: None, ..paid }), None);
    }
}
