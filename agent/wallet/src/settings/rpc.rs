//! The key of an RPC provider: read from its variable, and left out of `Debug`.

use std::fmt;

use http::{HeaderMap, HeaderName, HeaderValue};
use stellarsight_rejection::Rejection;

use super::{Env, Settings, name::RPC_HEADERS};

/// The headers of every request to the RPC. It needs no other setting.
pub fn rpc_headers(env: &Env) -> Result<HeaderMap, Rejection> {
    Ok(env.parse(RPC_HEADERS, parse)?.unwrap_or_default())
}

/// One `Name: value` a line, as in the Stellar CLI. A message gives the line's number only, since any part may be the key.
fn parse(text: &str) -> Result<HeaderMap, String> {
    let mut headers = HeaderMap::new();
    for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
        let expected = || format!("expected `Name: value` in its line {}", index + 1);
        let (name, value) = line.split_once(':').ok_or_else(expected)?;
        let name = HeaderName::try_from(name.trim()).map_err(|_| expected())?;
        let mut value = HeaderValue::try_from(value.trim()).map_err(|_| expected())?;
        value.set_sensitive(true);
        headers.try_append(name, value).map_err(|_| "it has too many headers")?;
    }
    Ok(headers)
}

/// A provider's key may be anywhere in the URL but its origin, or in any header's value.
impl fmt::Debug for Settings {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Settings")
            .field("policy", &self.policy)
            .field("rpc_url", &self.rpc_url.origin().ascii_serialization())
            .field("rpc_headers", &self.rpc_headers.keys().collect::<Vec<_>>())
            .field("home", &self.home)
            .field("guard", &self.guard)
            .field("proxies", &self.proxies)
            .field("upload_folders", &self.upload_folders)
            .field("answer_bytes_max", &self.answer_bytes_max)
            .field("answer_store_bytes_max", &self.answer_store_bytes_max)
            .field("credentials", &self.credentials)
            .field("secret", &self.secret)
            .field("key_file", &self.key_file)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_are_lines_of_name_and_value() {
        let headers = parse("X-Key: a:b\r\n\n Authorization:Bearer c ").unwrap();
        assert_eq!([&headers["x-key"], &headers["authorization"]], ["a:b", "Bearer c"]);
        for (text, line) in [("s3cret", 1), ("a: b\nmy s3cret: c", 2), ("a: s3cret\u{7}", 1)] {
            assert_eq!(parse(text), Err(format!("expected `Name: value` in its line {line}")));
        }
    }

    #[test]
    fn debug_output_has_no_key() {
        let env = Env::from_pairs([
            ("STELLAR_RPC_URL", "https://s3cret:s3cret@rpc.example/s3cret?key=s3cret"),
            ("STELLARSIGHT_HOME", "/wallet"),
            (RPC_HEADERS, "X-Key: s3cret"),
        ]);
        let shown = format!("{env:?} {:?}", Settings::from_env(&env).unwrap());
        assert!(shown.contains("https://rpc.example") && !shown.contains("s3cret"), "{shown}");
    }
}
