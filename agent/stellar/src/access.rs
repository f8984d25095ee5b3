//! A provider's key: how it is sent, and how it is kept out of every message.

use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderMap, HeaderValue, header::AUTHORIZATION};
use percent_encoding::percent_decode_str;
use stellarsight_core::text;
use url::Url;

/// Anything shorter is no key, and blanking it would garble every message.
const KEY_CHARS_MIN: usize = 4;
/// A path also has plain words, such as `soroban` or `testnet`.
const KEY_IN_PATH_CHARS_MIN: usize = 10;

/// Where the RPC is, and what each request shows to be let in. It has no `Debug` on purpose.
#[derive(Clone)]
pub struct Access {
    url: Url,
    headers: HeaderMap,
    /// Longest first, so that none leaves a part of another behind.
    secrets: Vec<String>,
}

impl Access {
    /// A `user:key@` in the URL becomes basic authentication, unless `headers` has an `Authorization`.
    pub fn new(mut url: Url, mut headers: HeaderMap) -> Self {
        let (user, password) = (url.username(), url.password().unwrap_or_default());
        if !headers.contains_key(AUTHORIZATION) && (user, password) != ("", "") {
            let pair: Vec<u8> = percent_decode_str(&format!("{user}:{password}")).collect();
            if let Ok(basic) = HeaderValue::try_from(format!("Basic {}", STANDARD.encode(pair))) {
                headers.insert(AUTHORIZATION, basic);
            }
        }
        headers.values_mut().for_each(|value| value.set_sensitive(true));
        let secrets = secrets(&url, &headers);
        // These fail only for a URL without a host, which has no user either.
        let _ = (url.set_password(None), url.set_username(""));
        Self { url, headers, secrets }
    }

    /// Without its user and password.
    pub fn url(&self) -> &Url {
        &self.url
    }

    pub fn headers(&self) -> &HeaderMap {
        &self.headers
    }

    /// The provider's words without the key, which some of them quote.
    pub fn redact(&self, said: &str) -> String {
        let mut said: String = said.chars().filter(|c| !text::is_hidden(*c)).collect();
        for secret in &self.secrets {
            said = said.replace(secret, "[redacted]");
        }
        said
    }

    pub(crate) fn quote(&self, said: &str) -> String {
        text::quote(&self.redact(said))
    }
}

fn secrets(url: &Url, headers: &HeaderMap) -> Vec<String> {
    let mut in_url = vec![url.username(), url.password().unwrap_or_default()];
    in_url.extend(url.path().split('/').filter(|segment| segment.len() >= KEY_IN_PATH_CHARS_MIN));
    for pair in url.query().unwrap_or_default().split('&') {
        in_url.push(pair.split_once('=').map_or(pair, |(_, value)| value));
    }
    let mut secrets = Vec::new();
    for part in in_url {
        secrets.push(part.to_owned());
        secrets.push(percent_decode_str(part).decode_utf8_lossy().into_owned());
    }
    for value in headers.values() {
        // A provider quotes the token of `Bearer TOKEN` alone, and may decode a `Basic` one.
        let value = String::from_utf8_lossy(value.as_bytes());
        secrets.extend(value.split([' ', ';', ',', '=']).map(str::to_owned));
        if let Some(Ok(pair)) = value.strip_prefix("Basic ").map(|pair| STANDARD.decode(pair)) {
            secrets.extend(String::from_utf8_lossy(&pair).splitn(2, ':').map(str::to_owned));
        }
    }
    secrets.retain(|secret| secret.len() >= KEY_CHARS_MIN);
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    secrets
}

#[cfg(test)]
mod tests {
    use super::*;

    fn access(url: &str, authorization: Option<&'static str>) -> Access {
        let header = authorization.map(|value| (AUTHORIZATION, HeaderValue::from_static(value)));
        Access::new(url.parse().unwrap(), header.into_iter().collect())
    }

    #[test]
    fn a_urls_user_is_sent_as_basic_authentication_unless_a_header_says_otherwise() {
        for (url, given, sent) in [
            ("https://me:p%40ss@rpc.example/", None, Some("Basic bWU6cEBzcw==")),
            ("https://:key@rpc.example/", None, Some("Basic OmtleQ==")),
            ("https://key@rpc.example/", None, Some("Basic a2V5Og==")),
            ("https://me:pass@rpc.example/", Some("Bearer token"), Some("Bearer token")),
            ("https://rpc.example/", None, None),
        ] {
            let access = access(url, given);
            assert_eq!(access.url().as_str(), "https://rpc.example/");
            assert_eq!(access.headers().get(AUTHORIZATION).map(|it| it.to_str().unwrap()), sent);
        }
    }

    #[test]
    fn a_key_is_redacted_wherever_it_was_given() {
        for (url, header, quoted) in [
            ("https://me:p%40ss@rpc.example/", None, "p@ss"),
            ("https://me:p%40ss@rpc.example/", None, "p%40ss"),
            ("https://me:pass123@rpc.example/", None, "bWU6cGFzczEyMw"),
            ("https://rpc.example/testnet/0123456789ab", None, "0123456789ab"),
            ("https://rpc.example/?apikey=k-123", None, "k-123"),
            ("https://rpc.example/", Some("Bearer t0ken"), "t0\u{200B}ken"),
            ("https://rpc.example/", Some("Basic bWU6cEBzcw=="), "p@ss"),
        ] {
            let redacted = access(url, header).redact(&format!("{quoted} is not for testnet"));
            assert_eq!(redacted, "[redacted] is not for testnet");
        }
    }
}
