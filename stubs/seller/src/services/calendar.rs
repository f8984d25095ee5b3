//! Holidays and the time.

use jiff::{Timestamp, ToSpan, civil::date, tz::Offset};
use serde_json::{Value, json};

use super::About;
use crate::{
    call::Arguments,
    route::{Param, Route},
};

/// The last second of the year 8999, well within what dates can hold.
const UNIX_SECONDS_MAX: i64 = 221_845_391_999;

enum Day {
    Fixed { month: i8, day: i8 },
    FromEaster(i32),
}

const fn on(month: i8, day: i8) -> Day {
    Day::Fixed { month, day }
}

const BRAZIL: [(&str, Day); 10] = [
    ("New Year's Day", on(1, 1)),
    ("Good Friday", Day::FromEaster(-2)),
    ("Tiradentes", on(4, 21)),
    ("Labour Day", on(5, 1)),
    ("Independence Day", on(9, 7)),
    ("Our Lady of Aparecida", on(10, 12)),
    ("All Souls' Day", on(11, 2)),
    ("Republic Day", on(11, 15)),
    ("Black Consciousness Day", on(11, 20)),
    ("Christmas Day", on(12, 25)),
];

const GERMANY: [(&str, Day); 9] = [
    ("New Year's Day", on(1, 1)),
    ("Good Friday", Day::FromEaster(-2)),
    ("Easter Monday", Day::FromEaster(1)),
    ("Labour Day", on(5, 1)),
    ("Ascension Day", Day::FromEaster(39)),
    ("Whit Monday", Day::FromEaster(50)),
    ("German Unity Day", on(10, 3)),
    ("Christmas Day", on(12, 25)),
    ("Second Day of Christmas", on(12, 26)),
];

pub(super) fn holidays() -> Route {
    About {
        name: "Public holidays",
        description: "The national public holidays of a year in Brazil or Germany, when banks \
                      and offices are closed.",
        tags: &["calendar", "holidays", "dates"],
        params: vec![
            Param::required("country", "ISO 3166 country code", "BR").one_of(["BR", "DE"]),
            Param::required("year", "From 2024 to 2100", 2027),
        ],
    }
    .get("/v1/holidays/:country", list_holidays)
}

fn list_holidays(given: &Arguments) -> Result<Value, String> {
    let (country, year) = (given.text("country")?, given.integer("year", 2024, 2100)? as i16);
    let rules: &[_] = if country == "BR" { &BRAZIL } else { &GERMANY };
    let date_of = |day: &Day| match *day {
        Day::Fixed { month, day } => date(year, month, day),
        Day::FromEaster(days) => date(year, 3, 22) + (easter_after_march_22(year) + days).days(),
    };
    let mut days: Vec<_> = rules.iter().map(|(name, day)| (date_of(day), name)).collect();
    days.sort();
    let days = days.iter().map(|(date, name)| json!({ "date": date.to_string(), "name": name }));
    Ok(json!({ "country": country, "year": year, "holidays": Value::from_iter(days) }))
}

/// The Gregorian computus.
fn easter_after_march_22(year: i16) -> i32 {
    let year = i32::from(year);
    let (golden, century, rest) = (year % 19, year / 100, year % 100);
    let lunar_drift = (century - (century + 8) / 25 + 1) / 3;
    let full_moon = (19 * golden + century - century / 4 - lunar_drift + 15) % 30;
    let to_sunday = (32 + 2 * (century % 4) + 2 * (rest / 4) - full_moon - rest % 4) % 7;
    full_moon + to_sunday - 7 * ((golden + 11 * full_moon + 22 * to_sunday) / 451)
}

pub(super) fn time() -> Route {
    About {
        name: "UTC clock",
        description: "The current time in UTC, or the date and weekday of a Unix timestamp. Free.",
        tags: &["time", "clock", "free"],
        params: vec![Param::optional("unix", "Seconds since 1970; now if left out", 1_800_000_000)],
    }
    .get("/v1/time", tell_time)
}

fn tell_time(given: &Arguments) -> Result<Value, String> {
    let instant = if given.has("unix") {
        Timestamp::from_second(given.integer("unix", 0, UNIX_SECONDS_MAX)?)
    } else {
        Timestamp::try_from(given.now)
    };
    let instant = instant.map_err(|error| error.to_string())?;
    let weekday = format!("{:?}", Offset::UTC.to_datetime(instant).weekday());
    Ok(json!({ "unix": instant.as_second(), "utc": format!("{instant:.0}"), "weekday": weekday }))
}
