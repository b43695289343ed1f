//! Days and times in the user's own time zone. A time is in milliseconds since the Unix epoch.

use std::ops::Range;

use chrono::{DateTime, Local, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};

const UNITS: [(&[&str], u64); 4] = [
    (&["m", "min", "minute", "minutes"], 60),
    (&["h", "hour", "hours"], 3600),
    (&["d", "day", "days"], 86_400),
    (&["w", "week", "weeks"], 7 * 86_400),
];

pub fn now() -> u64 {
    millis(Local::now())
}

pub fn local(at: u64) -> DateTime<Local> {
    i64::try_from(at).ok().and_then(DateTime::from_timestamp_millis).unwrap_or_default().into()
}

pub fn range_of_day(day: NaiveDate) -> Range<u64> {
    start_of(day)..day.succ_opt().map_or(u64::MAX, start_of)
}

/// The start of the day that lies `days` before that of `now`.
pub fn days_back(now: u64, days: u32) -> u64 {
    local(now).date_naive().checked_sub_days(chrono::Days::new(days.into())).map_or(0, start_of)
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("must be today, yesterday, a span such as 12h, 7d or 4w, or a date such as 2026-12-01")]
pub struct InvalidSince;

/// Parses the value of `--since`.
pub fn since(text: &str, now: u64) -> Result<u64, InvalidSince> {
    let text = text.trim().to_lowercase();
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let ago = || {
        let (_, seconds) = UNITS.iter().find(|(names, _)| names.contains(&unit.trim()))?;
        Some(now.saturating_sub(digits.parse::<u64>().ok()?.saturating_mul(seconds * 1000)))
    };
    let local_time = || {
        let text = text.replacen('t', " ", 1);
        let read = |form| NaiveDateTime::parse_from_str(&text, form).ok();
        Some(millis(["%F %R", "%F %T"].into_iter().find_map(read)?.and_local_timezone(Local).earliest()?))
    };
    let time = match text.as_str() {
        "today" => Some(days_back(now, 0)),
        "yesterday" => Some(days_back(now, 1)),
        // `01-02-24` would parse as a date in the year 1.
        _ if digits.len() != 4 => ago(),
        _ => (text.parse().ok().map(start_of))
            .or_else(local_time)
            .or_else(|| Some(millis(DateTime::parse_from_rfc3339(&text).ok()?.into())))
            .or_else(ago),
    };
    time.ok_or(InvalidSince)
}

/// Midnight, or the first hour that exists where the clocks skip it.
fn start_of(day: NaiveDate) -> u64 {
    let hour = |hour| (day.and_time(NaiveTime::MIN) + TimeDelta::hours(hour)).and_local_timezone(Local).earliest();
    (0..24).find_map(hour).map_or(0, millis)
}

fn millis(time: DateTime<Local>) -> u64 {
    time.timestamp_millis().try_into().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn since_reads_each_form_of_time() {
        let now = since("2026-12-25 15:30", 0).unwrap();
        for (text, time) in [
            (" Today ", "2026-12-25 00:00"),
            ("yesterday", "2026-12-24 00:00"),
            ("90m", "2026-12-25 14:00"),
            ("1440 min", "2026-12-24 15:30"),
            ("7D", "2026-12-18 15:30"),
            ("2 weeks", "2026-12-11 15:30"),
            ("2026-12-01", "2026-12-01 00:00"),
            ("2026-12-01T08:15:00", "2026-12-01 08:15"),
        ] {
            assert_eq!(local(since(text, now).unwrap()).format("%F %R").to_string(), time, "{text}");
        }
        assert_eq!(since("1970-01-02T01:00:00+01:00", now), Ok(86_400_000));
        assert_eq!(since("9999999999999999w", now), Ok(0));
    }

    #[test]
    fn since_refuses_what_is_ambiguous() {
        for text in ["", "7", "d", "-1d", "01/02/2026", "01-02-24", "2026-13-01", "東京"] {
            assert!(since(text, 0).is_err(), "{text}");
        }
    }
}
