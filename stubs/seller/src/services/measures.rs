//! Statistics, colours and units.

use serde_json::{Value, json};

use super::{About, rounded};
use crate::{
    call::Arguments,
    route::{Param, Route},
};

const MAGNITUDE_MAX: f64 = 1e15;

/// Each unit's quantity, and the scale and offset that turn it into metres, kilograms or kelvin.
const UNITS: [(&str, &str, f64, f64); 9] = [
    ("m", "length", 1.0, 0.0),
    ("km", "length", 1000.0, 0.0),
    ("ft", "length", 0.3048, 0.0),
    ("mi", "length", 1609.344, 0.0),
    ("kg", "mass", 1.0, 0.0),
    ("lb", "mass", 0.453_592_37, 0.0),
    ("celsius", "temperature", 1.0, 273.15),
    ("fahrenheit", "temperature", 5.0 / 9.0, 459.67 * 5.0 / 9.0),
    ("kelvin", "temperature", 1.0, 0.0),
];

pub(super) fn statistics() -> Route {
    About {
        name: "Descriptive statistics",
        description: "Mean, median, standard deviation, minimum and maximum of a series of numbers.",
        tags: &["statistics", "math", "analytics"],
        params: vec![Param::required("values", "The series", vec![2.5, 4.25, 4.75, 9.5])],
    }
    .post("/v1/stats/describe", describe_series)
}

fn describe_series(given: &Arguments) -> Result<Value, String> {
    let number = |value: &Value| value.as_f64().filter(|number| number.abs() <= MAGNITUDE_MAX);
    let listed = given.values.get("values").and_then(Value::as_array);
    let mut values: Vec<f64> = listed
        .filter(|values| !values.is_empty())
        .and_then(|values| values.iter().map(number).collect())
        .ok_or("`values` must be an array of one or more numbers")?;
    values.sort_by(f64::total_cmp);
    let count = values.len();
    let mean = values.iter().sum::<f64>() / count as f64;
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count as f64;
    Ok(json!({
        "count": count,
        "mean": rounded(mean, 6),
        "median": rounded(values[(count - 1) / 2].midpoint(values[count / 2]), 6),
        "standardDeviation": rounded(variance.sqrt(), 6),
        "min": rounded(values[0], 6),
        "max": rounded(values[count - 1], 6),
    }))
}

pub(super) fn contrast() -> Route {
    About {
        name: "Colour contrast",
        description: "The WCAG contrast ratio of a text color on a background color, and whether \
                      it passes the accessibility levels AA and AAA.",
        tags: &["design", "accessibility", "color"],
        params: vec![
            Param::required("text", "The text's colour, as six hex digits", "767676"),
            Param::optional("background", "Six hex digits; white if left out", "ffffff"),
        ],
    }
    .get("/v1/colors/contrast", measure_contrast)
}

fn measure_contrast(given: &Arguments) -> Result<Value, String> {
    let text = luminance(given, "text")?;
    let background = if given.has("background") { luminance(given, "background")? } else { 1.0 };
    let ratio = (text.max(background) + 0.05) / (text.min(background) + 0.05);
    Ok(json!({ "ratio": rounded(ratio, 2), "aa": ratio >= 4.5, "aaa": ratio >= 7.0 }))
}

/// The relative luminance of an sRGB colour, as WCAG 2 defines it.
fn luminance(given: &Arguments, name: &str) -> Result<f64, String> {
    let mut channels = [0; 3];
    hex::decode_to_slice(given.text(name)?.trim_start_matches('#'), &mut channels)
        .map_err(|_| format!("`{name}` must be six hex digits"))?;
    let [red, green, blue] = channels.map(|channel| match f64::from(channel) / 255.0 {
        dark @ ..=0.04045 => dark / 12.92,
        light => ((light + 0.055) / 1.055).powf(2.4),
    });
    Ok(0.2126 * red + 0.7152 * green + 0.0722 * blue)
}

pub(super) fn convert_units() -> Route {
    let units = UNITS.map(|(unit, ..)| unit);
    About {
        name: "Unit converter",
        description: "Converts a length, weight or temperature between metric and imperial units.",
        tags: &["units", "conversion", "mcp"],
        params: vec![
            Param::required("value", "The number to convert", 26.2),
            Param::required("from", "Its unit", "mi").one_of(units),
            Param::required("to", "The unit wanted", "km").one_of(units),
        ],
    }
    .serve(Route::tool("convert_units"), convert)
}

fn convert(given: &Arguments) -> Result<Value, String> {
    let unit = |name| {
        let wanted = given.text(name)?;
        UNITS.into_iter().find(|(unit, ..)| *unit == wanted).ok_or(format!("unknown `{name}` unit"))
    };
    let (_, quantity, scale, offset) = unit("from")?;
    let (to, to_quantity, to_scale, to_offset) = unit("to")?;
    if quantity != to_quantity {
        return Err(format!("a {quantity} cannot be converted to a {to_quantity}"));
    }
    let base = given.number("value", -MAGNITUDE_MAX, MAGNITUDE_MAX)? * scale + offset;
    Ok(json!({ "value": rounded((base - to_offset) / to_scale, 4), "unit": to }))
}
