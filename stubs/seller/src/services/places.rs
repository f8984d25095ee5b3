//! Postal codes, distances and daylight.

use std::f64::consts::{PI, TAU};

use jiff::civil::Date;
use serde_json::{Value, json};

use super::{About, rounded};
use crate::{
    call::Arguments,
    route::{Param, Route},
};

const EARTH_RADIUS_KM: f64 = 6371.0088;
const EARTH_TILT_DEGREES: f64 = 23.44;
/// The sun counts as up until its centre is this far below the horizon.
const SUNSET_DEGREES: f64 = -0.833;

/// The first five digits at which each state's postal codes begin.
#[rustfmt::skip]
const CEP_RANGES: [(u32, &str); 30] = [
    (1000, "São Paulo"), (20000, "Rio de Janeiro"), (29000, "Espírito Santo"),
    (30000, "Minas Gerais"), (40000, "Bahia"), (49000, "Sergipe"), (50000, "Pernambuco"),
    (57000, "Alagoas"), (58000, "Paraíba"), (59000, "Rio Grande do Norte"), (60000, "Ceará"),
    (64000, "Piauí"), (65000, "Maranhão"), (66000, "Pará"), (68900, "Amapá"), (69000, "Amazonas"),
    (69300, "Roraima"), (69400, "Amazonas"), (69900, "Acre"), (70000, "Distrito Federal"),
    (72800, "Goiás"), (73000, "Distrito Federal"), (73700, "Goiás"), (76800, "Rondônia"),
    (77000, "Tocantins"), (78000, "Mato Grosso"), (79000, "Mato Grosso do Sul"), (80000, "Paraná"),
    (88000, "Santa Catarina"), (90000, "Rio Grande do Sul"),
];

pub(super) fn postal_code() -> Route {
    About {
        name: "Brazilian postal codes",
        description: "Looks up the state of a Brazilian postal code (CEP, or zip code) to check \
                      a shipping address.",
        tags: &["address", "postal", "cep", "brazil"],
        params: vec![Param::required("cep", "Eight digits, with or without a hyphen", "01310-100")],
    }
    .get("/v1/cep/:cep", find_state)
}

fn find_state(given: &Arguments) -> Result<Value, String> {
    let cep = given.text("cep")?.replacen('-', "", 1);
    let is_cep = cep.len() == 8 && cep.bytes().all(|byte| byte.is_ascii_digit());
    let prefix = cep.get(..5).filter(|_| is_cep).and_then(|digits| digits.parse::<u32>().ok());
    let range = CEP_RANGES.iter().rfind(|(first, _)| Some(*first) <= prefix);
    let (_, state) = range.ok_or("`cep` must be eight digits, from 01000-000 up")?;
    Ok(json!({ "cep": format!("{}-{}", &cep[..5], &cep[5..]), "state": state, "country": "BR" }))
}

pub(super) fn distance() -> Route {
    About {
        name: "Great-circle distance",
        description: "The distance between two places on Earth, in kilometres and miles, with the \
                      compass bearing to set out on.",
        tags: &["geo", "distance", "navigation"],
        params: vec![
            Param::required("from", "Start, as latitude,longitude in degrees", "-23.55,-46.63"),
            Param::required("to", "End, as latitude,longitude in degrees", "38.72,-9.14"),
        ],
    }
    .get("/v1/geo/distance", measure_distance)
}

fn measure_distance(given: &Arguments) -> Result<Value, String> {
    let ((lat1, lon1), (lat2, lon2)) = (point(given, "from")?, point(given, "to")?);
    let east = lat2.cos() * (lon2 - lon1).sin();
    let north = lat1.cos() * lat2.sin() - lat1.sin() * lat2.cos() * (lon2 - lon1).cos();
    let up = lat1.sin() * lat2.sin() + lat1.cos() * lat2.cos() * (lon2 - lon1).cos();
    let km = EARTH_RADIUS_KM * east.hypot(north).atan2(up);
    let bearing = east.atan2(north).to_degrees().rem_euclid(360.0);
    Ok(
        json!({ "km": rounded(km, 1), "miles": rounded(km / 1.609344, 1), "bearing": rounded(bearing, 0) }),
    )
}

/// Latitude and longitude in radians.
fn point(given: &Arguments, name: &str) -> Result<(f64, f64), String> {
    let radians = |text: &str, max: f64| {
        text.trim().parse().ok().filter(|degrees: &f64| degrees.abs() <= max).map(f64::to_radians)
    };
    let halves = given.text(name)?.split_once(',');
    halves
        .and_then(|(latitude, longitude)| radians(latitude, 90.0).zip(radians(longitude, 180.0)))
        .ok_or(format!("`{name}` must be latitude,longitude in degrees"))
}

pub(super) fn daylight() -> Route {
    About {
        name: "Daylight hours",
        description: "Hours of daylight from sunrise to sunset at any latitude on any date, for \
                      solar panels, farming and travel.",
        tags: &["sun", "daylight", "astronomy"],
        params: vec![
            Param::required("latitude", "Degrees north; negative for south", 59.9),
            Param::required("date", "The day, as YYYY-MM-DD", "2027-06-21"),
        ],
    }
    .get("/v1/sun/daylight", measure_daylight)
}

fn measure_daylight(given: &Arguments) -> Result<Value, String> {
    let latitude = given.number("latitude", -90.0, 90.0)?.to_radians();
    let date: Date = given.text("date")?.parse().map_err(|_| "`date` must be YYYY-MM-DD")?;
    let since_solstice = TAU * f64::from(date.day_of_year() + 10) / 365.25;
    let declination = (-EARTH_TILT_DEGREES * since_solstice.cos()).to_radians();
    let sunset = (SUNSET_DEGREES.to_radians().sin() - latitude.sin() * declination.sin())
        / (latitude.cos() * declination.cos());
    let hours = sunset.clamp(-1.0, 1.0).acos() / PI * 24.0;
    Ok(json!({ "date": date.to_string(), "daylightHours": rounded(hours, 1) }))
}
