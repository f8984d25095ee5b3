//! What a URL's own form says. Where it leads is the [`Guard`](crate::Guard)'s to judge.

use url::Url;

/// Reads an absolute http or https URL.
pub fn parse_web(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(is_web)
}

pub fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

pub fn has_credentials(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

/// Whether the host is one of the three usual names of the loopback interface.
pub fn is_localhost(url: &Url) -> bool {
    matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
}
