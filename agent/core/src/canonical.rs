//! One spelling for equal JSON, whichever features `serde_json` was built with.
//!
//! Journals hold digests of this text, so it can never change.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

/// `serde_json`'s own limit on nesting.
const DEPTH_MAX: usize = 127;

/// Compact, with keys in order and numbers digit for digit. `None` where it is not JSON.
pub(crate) fn json(bytes: &[u8]) -> Option<String> {
    let mut text = String::with_capacity(bytes.len());
    write(serde_json::from_slice(bytes).ok()?, 0, &mut text)?;
    Some(text)
}

fn write(value: &RawValue, depth: usize, out: &mut String) -> Option<()> {
    let text = value.get();
    match text.bytes().next()? {
        b'{' | b'[' if depth == DEPTH_MAX => return None,
        b'{' => {
            let entries: BTreeMap<String, &RawValue> = serde_json::from_str(text).ok()?;
            out.push('{');
            for (index, (key, entry)) in entries.into_iter().enumerate() {
                out.extend((index > 0).then_some(','));
                out.push_str(&serde_json::to_string(&key).ok()?);
                out.push(':');
                write(entry, depth + 1, out)?;
            }
            out.push('}');
        }
        b'[' => {
            let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
            out.push('[');
            for (index, item) in items.into_iter().enumerate() {
                out.extend((index > 0).then_some(','));
                write(item, depth + 1, out)?;
            }
            out.push(']');
        }
        b'"' if text.contains('\\') => {
            let string: String = serde_json::from_str(text).ok()?;
            out.push_str(&serde_json::to_string(&string).ok()?);
        }
        b'-' | b'0'..=b'9' => match text.split_once(['e', 'E']) {
            Some((digits, exponent)) => {
                let sign = if exponent.starts_with(['+', '-']) { "" } else { "+" };
                out.extend([digits, "e", sign, exponent]);
            }
            None => out.push_str(text),
        },
        _ => out.push_str(text),
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_spacing_and_escapes_go_and_digits_stay() {
        for (written, canonical) in [
            (
                r#" { "b" : [1, {"z": null, "y": true}], "a": "x" } "#,
                r#"{"a":"x","b":[1,{"y":true,"z":null}]}"#,
            ),
            (r#"["\u00e9\/\n", "é"]"#, r#"["é/\n","é"]"#),
            ("[5.4300, -0, 1E5, -2e-3, 3e+1]", "[5.4300,-0,1e+5,-2e-3,3e+1]"),
            ("123456789012345678901234567891", "123456789012345678901234567891"),
            (r#"{"a":1,"a":2}"#, r#"{"a":2}"#),
        ] {
            assert_eq!(json(written.as_bytes()).as_deref(), Some(canonical));
        }
    }

    #[test]
    fn what_serde_json_cannot_hold_is_not_json() {
        let lists = |depth| "[".repeat(depth) + &"]".repeat(depth);
        let objects = |depth| r#"{"a":"#.repeat(depth) + "1" + &"}".repeat(depth);
        for text in
            [lists(127), lists(128), objects(127), objects(128), r#""\ud83c""#.into(), "{".into()]
        {
            let is_json = serde_json::from_str::<serde_json::Value>(&text).is_ok();
            assert_eq!(json(text.as_bytes()).is_some(), is_json, "{text}");
        }
    }
}
