//! `-H`, `--data-binary` and `-F`, which are written as for curl, as the pay tool's arguments.

use serde_json::{Map, Value, json};
use stellarsight_core::text;
use stellarsight_rejection::Rejection;

use super::{args::Attached, params::read_text};
use crate::tools::bad_request;

/// What curl sends with `--data-binary`, unless a header says otherwise.
const RAW_TYPE: &str = "application/x-www-form-urlencoded";

impl Attached {
    /// Adds its arguments to `target`, and a form's plain fields to `params`.
    pub(super) fn add_to(
        &self,
        target: &mut Value,
        params: &mut Map<String, Value>,
    ) -> Result<(), Rejection> {
        let mut headers = Map::new();
        for given in &self.headers {
            let lines = match given.strip_prefix('@') {
                Some(path) => read_text(path)
                    .map_err(|why| bad_request(format!("`--header` cannot be read: {why}.")))?,
                None => given.clone(),
            };
            for line in lines.lines().map(str::trim).filter(|line| !line.is_empty()) {
                let (name, value) = header(line)?;
                append(&mut headers, name, value.into());
            }
        }
        let (mut files, mut fields) = (Map::new(), Map::new());
        for field in &self.form {
            match form_field(field)? {
                (name, Value::String(text)) => append(&mut fields, name, text.into()),
                (name, file) => append(&mut files, name, file),
            }
        }
        params.extend(fields);

        target["headers"] = headers.into();
        target["files"] = files.into();
        target["bodyType"] =
            json!(self.body_type.as_deref().or((!self.form.is_empty()).then_some("form-data")));
        if let Some(data) = &self.data_binary {
            target["body"] = match data.strip_prefix('@') {
                Some(path) => json!({"path": path, "type": RAW_TYPE}),
                None => json!({"text": data, "type": RAW_TYPE}),
            };
        }
        Ok(())
    }
}

/// A name that comes again makes a list.
fn append(all: &mut Map<String, Value>, name: &str, value: Value) {
    match all.get_mut(name) {
        Some(Value::Array(values)) => values.push(value),
        Some(first) => *first = json!([first.take(), value]),
        None => drop(all.insert(name.into(), value)),
    }
}

/// `Name: value`, or `Name;` for an empty one. The line may be a secret, so it is never quoted.
fn header(line: &str) -> Result<(&str, &str), Rejection> {
    let pair = line.split_once(':').or_else(|| Some((line.strip_suffix(';')?, "")));
    pair.ok_or_else(|| bad_request("Each `--header` must be `Name: value`, and one has no colon."))
}

/// A text, or an entry of the tool's `files`.
fn form_field(field: &str) -> Result<(&str, Value), Rejection> {
    let wrong = || {
        bad_request(format!("`--form` {} must be NAME=VALUE or NAME=@FILE.", text::quote(field)))
    };
    let (name, mut value) =
        field.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or_else(wrong)?;
    let mut entry = Map::new();
    let last_option = |value: &str| {
        let found = [(";type=", "type"), (";filename=", "name")]
            .map(|(mark, key)| Some((value.rfind(mark)?, mark, key)));
        found.into_iter().flatten().max()
    };
    while let Some((at, mark, key)) = last_option(value) {
        entry.insert(key.into(), unquoted(&value[at + mark.len()..]).into());
        value = &value[..at];
    }
    let (key, content, is_file) = match (value.strip_prefix('@'), value.strip_prefix('<')) {
        (Some(path), _) => ("path", unquoted(path), true),
        (_, Some(path)) => ("path", unquoted(path), false),
        _ if entry.is_empty() => return Ok((name, value.into())),
        _ => ("text", value, false),
    };
    if !is_file {
        entry.entry("name").or_insert("".into());
    }
    entry.insert(key.into(), content.into());
    Ok((name, entry.into()))
}

fn unquoted(text: &str) -> &str {
    text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_form_field_reads_as_for_curl() {
        for (written, meant) in [
            ("a=1; b", json!("1; b")),
            ("a=@scan.pdf", json!({"path": "scan.pdf"})),
            (
                r#"a=@"my scan";type=a/b; v=1;filename=x.pdf"#,
                json!({"path": "my scan", "type": "a/b; v=1", "name": "x.pdf"}),
            ),
            ("a=<notes.txt", json!({"path": "notes.txt", "name": ""})),
            (
                "a={};type=application/json",
                json!({"text": "{}", "type": "application/json", "name": ""}),
            ),
        ] {
            assert_eq!(form_field(written).unwrap(), ("a", meant));
        }
    }
}
