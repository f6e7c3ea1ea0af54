//! The ways in which a date gets written. One with no zone is in UTC, so that every machine reads it alike.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::strtime;
use jiff::tz::Offset;

const DAYS: [&str; 11] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%d.%m.%Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%B %d, %Y",
    "%b %d, %Y",
    "%d %B %Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%Y.%m.%d",
];
const TIMES: [&str; 8] = [
    "",
    " %H:%M",
    " %H:%M:%S%.f",
    "T%H:%M:%S%.f",
    " %I:%M %p",
    " %I:%M:%S %p",
    ", %H:%M:%S",
    ", %I:%M:%S %p",
];
const ZONES: [&str; 7] = ["", "Z", " UTC", "%:z", " %:z", " %z", " %z UTC"];

pub fn parse(typed: &str) -> Result<Timestamp, &'static str> {
    if let Some(time) = standard(typed) {
        return Ok(time);
    }
    let layouts = DAYS.iter().flat_map(|day| TIMES.iter().map(move |time| format!("{day}{time}")));
    let layouts = layouts.flat_map(|layout| ZONES.iter().map(move |zone| format!("{layout}{zone}")));
    let mut readings = layouts.filter_map(|layout| {
        let parts = strtime::parse(layout, typed).ok()?;
        // A year of two digits would be read as one in antiquity.
        let time = parts.to_datetime().ok().filter(|time| time.year() >= 1000)?;
        parts.offset().unwrap_or(Offset::UTC).to_timestamp(time).ok()
    });
    let first = readings.next().ok_or("which is no date")?;
    if readings.all(|other| other == first) {
        Ok(first)
    } else {
        Err("where day and month could be either way round")
    }
}

fn standard(typed: &str) -> Option<Timestamp> {
    let civil = || Offset::UTC.to_timestamp(typed.parse::<DateTime>().ok()?).ok();
    let since_epoch = || match typed.len() {
        10 => Timestamp::from_second(typed.parse().ok()?).ok(),
        13 => Timestamp::from_millisecond(typed.parse().ok()?).ok(),
        _ => None,
    };
    let mail = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(typed).ok();
    typed.parse().ok().or_else(since_epoch).or_else(civil).or_else(mail)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_moment_has_many_spellings() {
        for typed in [
            "2026-03-14T09:00:00Z",
            "2026-03-14 10:00:00+01:00",
            "2026-03-14 10:00:00 +0100",
            "2026-03-14 09:00",
            "2026/3/14 9:00:00",
            "14.03.2026 09:00",
            "3/14/2026 9:00 AM",
            "14/03/2026 09:00",
            "March 14, 2026 09:00",
            "Sat, 14 Mar 2026 09:00:00 +0000",
            "1773478800",
        ] {
            assert_eq!(
                parse(typed).map(|time| time.to_string()),
                Ok("2026-03-14T09:00:00Z".into()),
                "{typed}"
            );
        }
    }

    #[test]
    fn nothing_is_guessed() {
        assert!(parse("01/02/2026").unwrap_err().contains("either way"));
        assert!(parse("14.03.26").is_err() && parse("soon").is_err());
    }
}
