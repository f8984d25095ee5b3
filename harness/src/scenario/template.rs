//! Placeholders: `{seller}/fx`, `{account.payer}`, `{last.items.0.id}`.

use serde::Serialize;
use serde_json::Value;

/// Room for a body past every limit of the agent's, yet no threat to the machine.
const REPEAT_BYTES_MAX: usize = 64 << 20;

/// Gives the value of a placeholder, or says why there is none.
pub type Lookup<'a> = &'a dyn Fn(&str) -> Result<Value, String>;

/// A part of a scenario as JSON, with its placeholders as they were written.
pub fn to_json(written: &impl Serialize) -> Value {
    serde_json::to_value(written).expect("the model has string keys only")
}

/// A part of a scenario as JSON, with every placeholder filled in.
pub fn fill(written: &impl Serialize, lookup: Lookup) -> Result<Value, String> {
    let mut value = to_json(written);
    fill_in_place(&mut value, lookup)?;
    Ok(value)
}

/// A text with every placeholder filled in.
pub fn fill_text(text: &str, lookup: Lookup) -> Result<String, String> {
    let mut filled = String::new();
    let mut rest = text;
    while let Some((before, name, after)) = next_placeholder(rest) {
        // Doubled braces stand for themselves.
        if let (Some(before), Some(after)) = (before.strip_suffix('{'), after.strip_prefix('}')) {
            filled.extend([before, "{", name, "}"]);
            rest = after;
        } else {
            filled.extend([before, &plain(resolve(name, lookup)?)]);
            rest = after;
        }
    }
    Ok(filled + rest)
}

/// A string without its quotes; anything else as JSON.
pub fn plain(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

/// Follows keys and list positions into a value.
pub fn follow(value: &Value, path: impl IntoIterator<Item = impl AsRef<str>>) -> Option<&Value> {
    path.into_iter().try_fold(value, |value, key| match value {
        Value::Array(items) => items.get(key.as_ref().parse::<usize>().ok()?),
        _ => value.get(key.as_ref()),
    })
}

fn fill_in_place(value: &mut Value, lookup: Lookup) -> Result<(), String> {
    match value {
        Value::String(text) => {
            // A placeholder that stands alone keeps its type.
            *value = match next_placeholder(text) {
                None => return Ok(()),
                Some(("", name, "")) => resolve(name, lookup)?,
                Some(_) => fill_text(text, lookup)?.into(),
            };
            Ok(())
        }
        Value::Array(items) => items.iter_mut().try_for_each(|item| fill_in_place(item, lookup)),
        Value::Object(fields) => {
            fields.values_mut().try_for_each(|field| fill_in_place(field, lookup))
        }
        _ => Ok(()),
    }
}

fn resolve(name: &str, lookup: Lookup) -> Result<Value, String> {
    if let Some(optional) = name.strip_suffix('?').filter(|_| !name.starts_with("repeat:")) {
        return Ok(lookup(optional).unwrap_or_default());
    }
    let Some(repeat) = name.strip_prefix("repeat:") else {
        return if name == "null" { Ok(Value::Null) } else { lookup(name) };
    };
    let (count, text) = repeat.split_once(':').unwrap_or((repeat, ""));
    match count.parse::<usize>() {
        Ok(count) if count.saturating_mul(text.len()) <= REPEAT_BYTES_MAX => {
            Ok(text.repeat(count).into())
        }
        _ => Err("write `{repeat:COUNT:TEXT}`, for 64 MiB at most".into()),
    }
}

/// Splits around the first `{name}`. Braces around anything else, such as JSON, are text.
fn next_placeholder(text: &str) -> Option<(&str, &str, &str)> {
    text.match_indices('{').find_map(|(open, _)| {
        let inside = &text[open + 1..];
        let (name, after) = inside.split_at(inside.find(['{', '}'])?);
        let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name
                .trim_end_matches('?')
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "._-/".contains(c));
        let after = after.strip_prefix('}')?;
        (is_name || name.starts_with("repeat:")).then_some((&text[..open], name, after))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn filled(text: &str) -> Result<Value, String> {
        fill(&text, &|name| if name == "n" { Ok(json!(7)) } else { Err(name.to_owned()) })
    }

    #[test]
    fn a_placeholder_keeps_its_type_only_when_alone() {
        assert_eq!(filled("{n}"), Ok(json!(7)));
        assert_eq!((filled("{n?}"), filled("{m?}")), (Ok(json!(7)), Ok(json!(null))));
        assert_eq!(filled("{null}"), Ok(json!(null)));
        assert_eq!(filled("/item/{n}?{repeat:3:€}"), Ok(json!("/item/7?€€€")));
    }

    #[test]
    fn json_and_doubled_braces_are_text() {
        assert_eq!(filled(r#"{"a":{n},"b":{}}"#), Ok(json!(r#"{"a":7,"b":{}}"#)));
        assert_eq!(filled("/fx/{{pair}}"), Ok(json!("/fx/{pair}")));
    }

    #[test]
    fn an_unknown_name_or_a_huge_repeat_is_refused() {
        assert_eq!(filled("{seler}/fx"), Err("seler".to_owned()));
        assert!(filled("{repeat:99999999999:ab}").is_err());
    }
}
