//! How an actual value is compared with what a file expects.

use std::fmt;

use serde_json::Value;

use super::template::plain;

/// The keys that make a table a comparison rather than a path into the value.
const OPERATORS: [&str; 8] = ["is", "not", "contains", "lacks", "min", "max", "len", "absent"];

/// One comparison.
#[derive(Clone, Debug, PartialEq)]
pub enum Matcher {
    Is(Value),
    Not(Value),
    /// A part of a text or of a value's JSON. Each of a list.
    Contains(Vec<String>),
    Lacks(Vec<String>),
    Min(f64),
    Max(f64),
    /// Of a list, a table, or a text in characters.
    Len(usize),
    /// Missing or null, or neither.
    Absent(bool),
}

impl Matcher {
    pub(super) fn is_operator(key: &str) -> bool {
        OPERATORS.contains(&key)
    }

    pub(super) fn new(operator: &str, operand: &Value) -> Result<Self, String> {
        let (matcher, wanted) = match operator {
            "not" => (Some(Self::Not(operand.clone())), ""),
            "contains" => (texts(operand).map(Self::Contains), "a text or a list of texts"),
            "lacks" => (texts(operand).map(Self::Lacks), "a text or a list of texts"),
            "min" => (number(operand).map(Self::Min), "a number"),
            "max" => (number(operand).map(Self::Max), "a number"),
            "len" => (operand.as_u64().map(|len| Self::Len(len as usize)), "a count"),
            "absent" => (operand.as_bool().map(Self::Absent), "true or false"),
            _ => (Some(Self::Is(operand.clone())), ""),
        };
        matcher.ok_or_else(|| format!("`{operator}` takes {wanted}"))
    }

    /// Only `absent` accepts a missing value, so a misspelt path cannot pass by `not` or `lacks`.
    pub fn accepts(&self, actual: Option<&Value>) -> bool {
        let Some(actual) = actual else { return *self == Self::Absent(true) };
        let text = || plain(actual.clone());
        match self {
            Self::Is(expected) => actual == expected,
            Self::Not(unwanted) => actual != unwanted,
            Self::Contains(parts) => parts.iter().all(|part| text().contains(part)),
            Self::Lacks(parts) => !parts.iter().any(|part| text().contains(part)),
            Self::Min(min) => number(actual).is_some_and(|number| number >= *min),
            Self::Max(max) => number(actual).is_some_and(|number| number <= *max),
            Self::Len(len) => length(actual) == Some(*len),
            Self::Absent(absent) => actual.is_null() == *absent,
        }
    }
}

impl fmt::Display for Matcher {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Is(expected) => write!(out, "{expected}"),
            Self::Not(unwanted) => write!(out, "anything but {unwanted}"),
            Self::Contains(parts) => write!(out, "text with {parts:?}"),
            Self::Lacks(parts) => write!(out, "text without {parts:?}"),
            Self::Min(min) => write!(out, "at least {min}"),
            Self::Max(max) => write!(out, "at most {max}"),
            Self::Len(len) => write!(out, "a length of {len}"),
            Self::Absent(true) => out.write_str("nothing"),
            Self::Absent(false) => out.write_str("a value"),
        }
    }
}

fn texts(value: &Value) -> Option<Vec<String>> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().map(|item| item.as_str().map(str::to_owned)).collect()
}

/// Amounts travel as strings, so those count too.
fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

fn length(value: &Value) -> Option<usize> {
    match value {
        Value::Array(items) => Some(items.len()),
        Value::Object(fields) => Some(fields.len()),
        Value::String(text) => Some(text.chars().count()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_operator_accepts_one_value_and_refuses_another() {
        let cases = [
            ("is", json!(1), json!(1), json!("1")),
            ("not", json!("a"), json!("b"), json!("a")),
            ("contains", json!(["a", "c"]), json!("abc"), json!("ab")),
            ("lacks", json!("key"), json!({"a": 1}), json!({"key": 1})),
            ("min", json!(2), json!("2"), json!(1)),
            ("max", json!(2), json!(2), json!(2.5)),
            ("len", json!(2), json!("€€"), json!([1])),
            ("absent", json!(true), json!(null), json!(false)),
        ];
        assert_eq!(cases.clone().map(|case| case.0), OPERATORS);
        for (operator, operand, good, bad) in cases {
            let matcher = Matcher::new(operator, &operand).unwrap();
            assert!(matcher.accepts(Some(&good)) && !matcher.accepts(Some(&bad)), "{operator}");
            assert_eq!(matcher.accepts(None), operator == "absent", "{operator}");
        }
    }
}
