//! The headers by which a load balancer routes a 2026 request without reading its body.

use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::{Map, Value};

pub(super) const METHOD: HeaderName = HeaderName::from_static("mcp-method");
pub(super) const NAME: HeaderName = HeaderName::from_static("mcp-name");
/// Marks a property of a tool's input schema whose value is repeated in a header.
const ANNOTATION: &str = "x-mcp-header";
const PARAM_HEADERS_MAX: usize = 64;

/// Adds an `Mcp-Param-*` header for each argument that `schema` marks, at any depth.
pub(super) fn add_params(headers: &mut HeaderMap, schema: &Value, arguments: &Map<String, Value>) {
    for (name, argument) in arguments {
        let property = &schema["properties"][name];
        let text = match argument {
            Value::Object(nested) => {
                add_params(headers, property, nested);
                continue;
            }
            Value::Null | Value::Array(_) => continue,
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        if headers.len() < PARAM_HEADERS_MAX
            && let Some(suffix) = property[ANNOTATION].as_str().filter(|it| !it.is_empty())
            && let Ok(name) = HeaderName::try_from(format!("mcp-param-{suffix}"))
        {
            add(headers, name, &text);
        }
    }
}

/// A text that a header would not carry unchanged goes in base64.
pub(super) fn add(headers: &mut HeaderMap, name: HeaderName, text: &str) {
    let looks_encoded = text.starts_with("=?base64?") && text.ends_with("?=");
    let is_printable = text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    let value = if is_printable && text.trim() == text && !looks_encoded {
        HeaderValue::try_from(text)
    } else {
        HeaderValue::try_from(format!("=?base64?{}?=", STANDARD.encode(text)))
    };
    if let Ok(value) = value {
        headers.insert(name, value);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn marked_arguments_become_headers() {
        let marked = |name: &str| json!({ ANNOTATION: name });
        let schema = json!({ "properties": {
            "city": marked("City"), "odd": marked("no good"), "none": marked("None"), "plain": {},
            "page": { "properties": { "size": marked("Size") } },
        }});
        let arguments =
            json!({ "city": "Belém", "odd": 1, "none": null, "plain": 2, "page": { "size": 5 } });
        let mut headers = HeaderMap::new();
        add_params(&mut headers, &schema, arguments.as_object().expect("an object"));

        assert_eq!(headers["mcp-param-city"], "=?base64?QmVsw6lt?=");
        assert_eq!(headers["mcp-param-size"], "5");
        assert_eq!(headers.len(), 2);
    }
}
